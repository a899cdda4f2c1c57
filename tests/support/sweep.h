/* Takes two ranks through a team's life again and again, with a later call failing each time: one
 * of a vendor's library, or of the allocator. One thread drives both.
 *
 * A life costs milliseconds. So a call is passed over if one from the same place has failed, unless
 * TEST_STRESS is set. */
#ifndef GCOLL_TESTS_SWEEP_H
#define GCOLL_TESTS_SWEEP_H

#include "cluster.h"

enum { SWEEP_RANKS = 2 };

typedef struct sweep_subject {
    void (*life)(void);
    bool allocations;                             /* They fail, and the vendor's calls do not. */
    void (*before)(int rank), (*after)(int rank); /* Each call of gcoll's. They may be null. */
} sweep_subject;

typedef gcoll_status (*sweep_action)(int rank);

extern gcoll_team *sweep_teams[SWEEP_RANKS];
extern gcoll_status sweep_outcomes[SWEEP_RANKS]; /* Of the last step. */
extern size_t sweep_point;                       /* The number of the call that fails, */
extern const char *sweep_failed;                 /* and its name; "" until it has. */

/* Ends with a life in which nothing fails, and which must have no error. Gives how many had one. */
size_t sweep_run(const sweep_subject *given);

/* Whether a vendor's call is to fail. Its place is its stack, or for a routine one its name. */
bool sweep_fails(const char *function);
bool sweep_fails_routine(const char *function);

/* The steps of a life, outside which nothing fails. Each gives whether it went well on all ranks.
 * An error must have a sentence, and be no timeout. `test`, if any, is polled after `start`. */
bool sweep_step(sweep_action start, sweep_action test);
bool sweep_call(const gcoll_args args[SWEEP_RANKS]);

/* The first. If the config names a device, each rank names its own. */
bool sweep_create(cluster_opener open, const gcoll_config *config);

/* The last. It must go well, and leave nothing of the allocator's. */
void sweep_destroy(void);

/* A whole life on host memory. A call that a rank is told went well must give it the right data. */
void sweep_host_life(cluster_opener open, const gcoll_config *config);

#endif
