/* A rank's place in its job, and where the job's ranks meet, from its launcher's variables. */
#ifndef GCOLL_LAUNCH_ENVIRONMENT_H
#define GCOLL_LAUNCH_ENVIRONMENT_H

#include "launchers.h"

/* With no GCOLL_ROOT, a job has a few ports in a row, of which rank 0 takes the first that is free.
 * They lie below torchrun's usual ports and those that Linux hands out. */
enum { GCOLL_LEAST_PORT_ = 20000, GCOLL_PORT_RANGE_ = 9000, GCOLL_PORTS_ = 8 };

typedef struct gcoll_launch_ {
    int rank, size;
    uint64_t token;  /* The same on all ranks of the job, and as unique as its id. */
    bool by_process; /* For want of a job id, the token comes from the launcher's process. */
    int attempt;     /* How often this node's torchrun has restarted its ranks. */
    char host[GCOLL_VALUE_BYTES_];
    int port, ports; /* The first, and how many. None on one node. */
} gcoll_launch_;

static inline gcoll_status gcoll_read_root_(int by, gcoll_launch_ *launch, gcoll_error_ *error)
{
    const char *given = getenv("GCOLL_ROOT");
    if (!strncmp(launch->host, "tcp://", 6))
        memmove(launch->host, launch->host + 6, sizeof launch->host - 6);
    launch->port = gcoll_split_port_(launch->host);
    launch->ports = 1;
    if (launch->port < 1)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "GCOLL_ROOT must be host:port or [IPv6 address]:port, with a port from "
                           "1 to 65535, and is '%.80s'",
                           given ? given : "");
    if (by == GCOLL_BY_TORCHRUN_ && launch->port == gcoll_peek_number_("MASTER_PORT"))
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "GCOLL_ROOT needs a port other than MASTER_PORT, which is torchrun's");
    return GCOLL_OK;
}

/* Where its variables do not say, a launcher that names a host is taken to span nodes. */
static inline bool gcoll_spans_nodes_(const gcoll_launcher_ *l, int size)
{
    const int local_size = gcoll_peek_number_(l->local_size), nodes = gcoll_peek_number_(l->nodes);
    if (local_size > 0)
        return local_size < size;
    return nodes > 0 ? nodes > 1 : l->host && getenv(l->host);
}

static inline gcoll_status gcoll_derive_root_(int by, gcoll_launch_ *launch, gcoll_error_ *error)
{
    const gcoll_launcher_ *l = gcoll_launcher_at_(by);
    const int taken = gcoll_peek_number_("MASTER_PORT");
    if (!gcoll_read_text_(l->host, launch->host))
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED,
                           "the job spans nodes, and %s does not say where rank 0 is: set "
                           "GCOLL_ROOT=host:port on all ranks, with rank 0's host, or give "
                           "gcoll_world_join an allgather callback, such as gcoll_mpi_bootstrap's",
                           l->program);
    if (by == GCOLL_BY_SLURM_)
        gcoll_first_host_(launch->host);
    else
        gcoll_unbracket_(launch->host);
    launch->port = GCOLL_LEAST_PORT_ + (int)(launch->token % GCOLL_PORT_RANGE_);
    launch->ports = GCOLL_PORTS_;
    if (taken >= launch->port && taken < launch->port + launch->ports)
        launch->port = taken + 1;
    return GCOLL_OK;
}

static inline uint64_t gcoll_job_token_(const gcoll_launcher_ *l)
{
    const char *const names[] = {"GCOLL_JOB", l->job, l->job_too};
    uint64_t token = 0xcbf29ce484222325;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = names[i] ? getenv(names[i]) : NULL;
        token = gcoll_hash_(token, value ? value : "", value ? strlen(value) + 1 : 1);
    }
    return token;
}

/* Adds to the token what the ranks have in common only on one node. */
static inline void gcoll_narrow_token_(int by, const gcoll_ancestor_ *process,
                                       gcoll_launch_ *launch)
{
    char job[GCOLL_VALUE_BYTES_], text[64];
    launch->by_process = !gcoll_read_text_(gcoll_launcher_at_(by)->job, job) ||
                         (by == GCOLL_BY_TORCHRUN_ && !strcmp(job, "none"));
    const int length = snprintf(text, sizeof text, "%d %ld %llu", launch->attempt,
                                launch->by_process ? process->pid : 0,
                                launch->by_process ? (unsigned long long)process->started : 0);
    launch->token = gcoll_hash_(launch->token, text, (size_t)length);
}

static inline gcoll_status gcoll_read_launch_(gcoll_launch_ *launch, gcoll_error_ *error)
{
    int by;
    gcoll_ancestor_ process = {0, 0, 0, ""};
    memset(launch, 0, sizeof *launch);
    launch->size = 1;
    GCOLL_TRY_(gcoll_find_launcher_(error, &by, &process));
    if (by == GCOLL_BY_NONE_)
        return GCOLL_OK;
    const gcoll_launcher_ *l = gcoll_launcher_at_(by);
    GCOLL_TRY_(gcoll_read_number_(l->size, 1, 1 << 24, error, &launch->size));
    GCOLL_TRY_(gcoll_read_number_(l->rank, 0, launch->size - 1, error, &launch->rank));
    launch->token = gcoll_job_token_(l);
    if (by == GCOLL_BY_TORCHRUN_)
        launch->attempt = gcoll_peek_number_("TORCHELASTIC_RESTART_COUNT");
    if (gcoll_read_text_("GCOLL_ROOT", launch->host))
        return gcoll_read_root_(by, launch, error);
    if (gcoll_spans_nodes_(l, launch->size))
        return gcoll_derive_root_(by, launch, error);
    gcoll_narrow_token_(by, &process, launch);
    return GCOLL_OK;
}

/** This process's number among those that its launcher started on its node, for picking a GPU
 *  before there is a team. It is the rank if the launcher does not say, and 0 if nothing does. */
GCOLL_API int gcoll_local_rank(void)
{
    int by;
    gcoll_error_ error;
    gcoll_ancestor_ process;
    if (gcoll_find_launcher_(&error, &by, &process) != GCOLL_OK)
        return 0;
    const gcoll_launcher_ *l = gcoll_launcher_at_(by);
    const int local = gcoll_peek_number_(l->local_rank), rank = gcoll_peek_number_(l->rank);
    return local >= 0 ? local : rank >= 0 ? rank : 0;
}

#endif
