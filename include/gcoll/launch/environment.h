/* A rank's place in its job, from the variables that gcoll-run sets. */
#ifndef GCOLL_LAUNCH_ENVIRONMENT_H
#define GCOLL_LAUNCH_ENVIRONMENT_H

#include "../util.h"

enum { GCOLL_JOB_BYTES_ = 64 };

typedef struct gcoll_launch_ {
    int rank, size;
    const char *job;
} gcoll_launch_;

static inline gcoll_status gcoll_read_number_(const char *name, long least, long most,
                                              gcoll_error_ *error, int *number)
{
    const char *text = getenv(name);
    char *end = NULL;
    const long value = text ? strtol(text, &end, 10) : 0;
    if (!text || end == text || end[strspn(end, " \t\r\n")] || value < least || value > most)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "%s must be a whole number from %ld to %ld, and is '%.40s'", name, least,
                           most, text ? text : "");
    *number = (int)value;
    return GCOLL_OK;
}

/* Under another launcher, each process would take itself for a team of one and get wrong sums. */
static inline gcoll_status gcoll_check_alone_(gcoll_error_ *error)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        "WORLD_SIZE"};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        const char *text = getenv(sizes[i]);
        if (text && strtol(text, NULL, 10) > 1)
            return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED,
                               "%s shows a launcher other than gcoll-run; call gcoll_world_join "
                               "with its allgather, or set GCOLL_RANK, GCOLL_SIZE and GCOLL_JOB",
                               sizes[i]);
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_read_launch_(gcoll_launch_ *launch, gcoll_error_ *error)
{
    launch->rank = 0;
    launch->size = 1;
    launch->job = getenv("GCOLL_JOB");
    if (!getenv("GCOLL_RANK") && !getenv("GCOLL_SIZE"))
        return gcoll_check_alone_(error);
    GCOLL_TRY_(gcoll_read_number_("GCOLL_SIZE", 1, INT32_MAX, error, &launch->size));
    GCOLL_TRY_(gcoll_read_number_("GCOLL_RANK", 0, launch->size - 1, error, &launch->rank));
    if (launch->size > 1 &&
        (!launch->job || !*launch->job || strlen(launch->job) > GCOLL_JOB_BYTES_))
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "GCOLL_JOB must name the job in 1 to 64 bytes, alike on all its ranks");
    return GCOLL_OK;
}

#endif
