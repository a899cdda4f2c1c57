/* A cluster on the simulator or on shm, whose time passes only when a test says so. */
#ifndef GCOLL_TESTS_STAGE_H
#define GCOLL_TESTS_STAGE_H

#include "support/trial.h"

static cluster c;
static uint64_t nanoseconds;
static uint64_t absent; /* A bit for each rank that makes no progress. */

static inline uint64_t read_clock(void *context)
{
    (void)context;
    return nanoseconds;
}

/* Deaths are found only by those who wait for the dead, as between nodes. */
static inline void open_stage(int size, bool shm, gcoll_config config)
{
    const gcoll_sim_config network = {.credits = 64, .cancel = true, .notices = true};
    config.clock = read_clock;
    config.timeout = config.timeout != 0 ? config.timeout : GCOLL_NO_TIMEOUT;
    c = shm ? cluster_shm(size, &config) : cluster_sim(size, &network, &config);
    absent = 0;
}

static inline void pass(double seconds)
{
    for (int turn = 0; turn < (int)(seconds * 200); turn++, nanoseconds += 5000000)
        for (int r = 0; r < c.size; r++)
            if (c.teams[r] && !(absent >> r & 1))
                gcoll_team_progress(c.teams[r]);
}

/* A destruction may linger, so time passes. */
static inline void destroy(gcoll_team **team)
{
    while (gcoll_team_destroy_test(*team) == GCOLL_IN_PROGRESS)
        nanoseconds += 5000000;
    *team = NULL;
}

static inline void close_stage(void)
{
    for (int r = 0; r < c.size; r++)
        destroy(&c.teams[r]);
    cluster_free(&c);
}

static inline void kill_rank(int rank)
{
    gcoll_sim_kill(c.sim, rank);
    absent |= UINT64_C(1) << rank;
}

static inline gcoll_request *start(int rank, gcoll_args args)
{
    gcoll_request *request = NULL;
    cr_assert_eq(gcoll_start(c.teams[rank], &args, &request), GCOLL_OK, "%s",
                 gcoll_team_error(c.teams[rank]));
    return request;
}

static const gcoll_args barrier = {.collective = GCOLL_BARRIER, .algorithm = &gcoll_ring_barrier};

static inline void assert_failure(gcoll_team *team, gcoll_status status, const char *phrase)
{
    cr_assert_eq(gcoll_team_status(team), status, "rank %d has %s: %s", gcoll_team_rank(team),
                 gcoll_status_name(gcoll_team_status(team)), gcoll_team_error(team));
    assert_says(gcoll_team_error(team), phrase);
}

#endif
