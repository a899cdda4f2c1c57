/* A job of processes that makes a team, uses it and destroys it, while one rank's calls fail. */
#ifndef GCOLL_TESTS_FAULTS_JOB_H
#define GCOLL_TESTS_FAULTS_JOB_H

#include <gcoll/core.h>

#include "calls.h"

enum { JOB_RANKS = 3 };

/* What the ranks do with their team, in this order. */
enum { USE_SMALL = 1, USE_LARGE = 2, USE_SLEEP = 4, USE_SPLIT = 8, USE_SHRINK = 16 };

typedef struct job {
    void (*prepare)(void); /* Optional: before the ranks start, */
    void (*started)(void); /* and after. */
    gcoll_status (*create)(int rank, const gcoll_config *config, gcoll_team **team);
    unsigned uses;
    /* Optional: whether what a rank leaves behind is right, if it has logged nothing. */
    bool (*left_well)(int rank);
    uint64_t refused; /* As in `calls`, on all ranks. */
    uint64_t needed;  /* Calls that the job is there to reach. */
    uint64_t spared;  /* Calls that are not the library's. */
    bool severs;      /* As in `calls`. */
} job;

/* Runs the job with its sleeps interrupted, and then once for each call that rank 0 or 1 makes,
 * with that call failing. It takes only one call in `job_stride`, and the first two of a needed
 * kind. */
void job_sweep(const job *j);

extern long job_stride;

#endif
