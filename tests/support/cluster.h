/* All the ranks of a team, driven by one thread, over the simulator or over shm. */
#ifndef GCOLL_TESTS_CLUSTER_H
#define GCOLL_TESTS_CLUSTER_H

#include <criterion/criterion.h>

#include <gcoll/gcoll.h>
#include <gcoll/transport/sim.h>

enum { CLUSTER_RANKS = 72 };

typedef struct cluster {
    int size;
    gcoll_team *teams[CLUSTER_RANKS];
    gcoll_sim *sim; /* Null over shm. */
} cluster;

/* A simulated network with every option and every kind of awkwardness. */
gcoll_sim_config cluster_awkward(uint64_t seed);

/* `network` and `config` may be null. Time is the network's, unless `config` has a clock. */
cluster cluster_sim(int size, const gcoll_sim_config *network, const gcoll_config *config);
cluster cluster_shm(int size, const gcoll_config *config);

/* Starts a rank's team on any transport. cluster_settle finishes all that have been started, and
 * gives the worst status. */
void cluster_add(cluster *c, const gcoll_transport *transport, int size,
                 const gcoll_config *config);
gcoll_status cluster_settle(cluster *c);

typedef gcoll_status (*cluster_opener)(const gcoll_bootstrap *, const gcoll_config *,
                                       gcoll_transport *);

/* Opens shm or cuda_ipc for each rank, with a bootstrap that serves one set at a time. */
void cluster_open_shm(int size, const gcoll_config *config, gcoll_transport *transports);
void cluster_open_ipc(int size, const gcoll_config *config, gcoll_transport *transports);

/* Polls each end's `connect` in turn. All must end with the same status, which this gives. */
gcoll_status cluster_connect(const gcoll_transport *ends, int size);

/* Connects the ends, and mixes each with cuda_ipc for its node. Nodes are numbered below `size`. */
void cluster_mix(gcoll_transport *ends, int size, const int *nodes);

/* Tests requests in turn until all have ended, and gives the worst status. Null ones are skipped.
 */
gcoll_status cluster_finish(gcoll_request *const *requests, int count);

/* Runs a call, with arguments for each rank. It must succeed. */
void cluster_run(const cluster *c, const gcoll_args *args);

void cluster_free(cluster *c);

/* Asserts that a text holds a phrase. */
#define assert_says(text, phrase)                                                                  \
    cr_assert_not_null(strstr((text), (phrase)), "'%s' lacks '%s'", (text), (phrase))

#endif
