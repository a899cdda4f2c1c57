/* Clusters with multicast on the simulator, and the loss of chosen packets. */
#ifndef GCOLL_TESTS_MULTICAST_NET_H
#define GCOLL_TESTS_MULTICAST_NET_H

#include "../../bench/fabric.h"
#include "support/reference.h"
#include "support/trial.h"

enum { HEAD = sizeof(gcoll_mc_head_), PAYLOAD = 4096 - HEAD, TIMER_NS = 1000000 };

size_t below(uint64_t *seed, size_t n);

/* 100 Gb/s and 2 us. */
gcoll_sim_config net_fast(void);

cluster net_make(int size, gcoll_sim_config network);

/* Starts the next rank's team. */
void net_add(cluster *c, int size, gcoll_config config);

cluster net_cluster(int size, gcoll_sim_config network, gcoll_config config);

gcoll_mc_ *net_layer(const cluster *c, int rank);

/* Every root's numbers wrap within its next few broadcasts. */
void net_near_the_wrap(const cluster *c, uint32_t left);

trial net_bcast(size_t bytes, int root, uint64_t seed);

/* Runs and checks a call, and gives its simulated nanoseconds. */
uint64_t net_time(const cluster *c, trial t);

/* What a rank has sent other than in datagrams. */
uint64_t net_unicast(const cluster *c, int rank);

/* A rank misses `count` datagrams, after `spared` that it gets. */
typedef struct victim {
    int rank;
    long spared, count;
} victim;

bool net_drop(int from, int to, const void *datagram, size_t bytes, void *context);

gcoll_sim_config net_against(victim *v);

#endif
