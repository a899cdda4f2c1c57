/* What the simulator is asked: the shape of a network, its costs, and the call to run on it. */
#ifndef GCOLL_LAB_SIM_MODEL_H
#define GCOLL_LAB_SIM_MODEL_H

#include <float.h>

#include "../../algorithm.h"

/** The largest team that the simulator takes, and the most dimensions of a torus. */
enum { GCOLL_SIMULATOR_MAX_RANKS = 1 << 20, GCOLL_TORUS_MAX_DIMENSIONS = 20 };

/** How nodes are joined. */
typedef enum gcoll_topology {
    GCOLL_FLAT,     /**< One switch, which is never the bottleneck. */
    GCOLL_FAT_TREE, /**< Consecutive nodes share a switch, and so do consecutive switches. */
    GCOLL_TORUS     /**< A grid that wraps. Consecutive nodes lie along its first dimension. */
} gcoll_topology;

/** The shape of a network. All zero is a flat one, with a node for each rank. */
typedef struct gcoll_network {
    size_t struct_size;      /**< sizeof this struct, or 0 for this header's. */
    gcoll_topology topology; /**< Between nodes. */
    int ranks_per_node;      /**< Consecutive ones, which share the node's port; 0 for 1. */
    bool multicast;          /**< A gcoll_broadcast crosses each link once. */
    int radix;               /**< Fat tree: the nodes or switches below each switch. */
    double taper;            /**< Fat tree: a switch's bandwidth down over that up; 0 for 1. */
    int extents[GCOLL_TORUS_MAX_DIMENSIONS]; /**< Torus: nodes along each dimension, then zeros. */
} gcoll_network;

/** What things cost. Times are in seconds and rates in bytes a second. What is 0 costs nothing. */
typedef struct gcoll_costs {
    size_t struct_size;    /**< sizeof this struct, or 0 for this header's. */
    double latency;        /**< Added to a message between nodes. */
    double overhead;       /**< For which a message occupies each of its two ports. */
    double bandwidth;      /**< Of a node's port and of a torus's link, each way. */
    double reduce_rate;    /**< At which a rank combines one operand with another. */
    double hop_latency;    /**< Added for each link between switches. */
    double node_latency;   /**< Added to a message inside a node. */
    double node_bandwidth; /**< Of a rank's port to its own node, each way. */
} gcoll_costs;

/** One call to simulate, for any size of vector and any costs. */
typedef struct gcoll_scenario {
    size_t struct_size;           /**< sizeof this struct, or 0 for this header's. */
    int size;                     /**< Ranks in the team. */
    int root;                     /**< Ignored if the collective has none. */
    int radix;                    /**< 0 for the algorithm's default. */
    const gcoll_network *network; /**< Null for a flat one. */
    size_t max_memory;            /**< Bytes that the simulator may hold; 0 for 2 GiB. */
    gcoll_allocator allocator;    /**< Where it gets them. */
    size_t max_steps; /**< About the most that all ranks' plans may have together; 0 for any. */
} gcoll_scenario;

/* How many nodes a torus has; over GCOLL_SIMULATOR_MAX_RANKS, some number that is too. */
static inline int gcoll_torus_nodes_(const gcoll_network *network)
{
    size_t nodes = 1;
    for (int d = 0; d < GCOLL_TORUS_MAX_DIMENSIONS && network->extents[d]; d++)
        nodes = gcoll_min_(nodes * (unsigned)network->extents[d], GCOLL_SIMULATOR_MAX_RANKS + 1);
    return (int)nodes;
}

static inline int gcoll_network_nodes_(const gcoll_network *network, int size)
{
    return (size - 1) / network->ranks_per_node + 1;
}

static inline bool gcoll_is_cost_(double x)
{
    return x >= 0 && x <= DBL_MAX;
}

/* Also fills in the defaults. */
static inline gcoll_status gcoll_network_check_(gcoll_network *n, int size, gcoll_error_ *error)
{
    n->ranks_per_node += n->ranks_per_node == 0;
    n->taper += n->taper == 0;
    if ((unsigned)n->topology > GCOLL_TORUS)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "the network's topology is unknown");
    if (n->ranks_per_node < 0)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "ranks_per_node is negative");
    if (n->topology == GCOLL_FAT_TREE && (n->radix < 2 || !gcoll_is_cost_(n->taper - 1)))
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "a fat tree needs a radix of 2 or more and a taper of 1 or more");
    if (n->topology == GCOLL_TORUS && gcoll_torus_nodes_(n) != gcoll_network_nodes_(n, size))
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "the torus's extents must multiply to the team's %d nodes",
                           gcoll_network_nodes_(n, size));
    return GCOLL_OK;
}

static inline gcoll_status gcoll_costs_check_(const gcoll_costs *c, gcoll_error_ *error)
{
    const struct {
        const char *name;
        double value;
    } costs[] = {{"latency", c->latency},
                 {"overhead", c->overhead},
                 {"bandwidth", c->bandwidth},
                 {"reduce_rate", c->reduce_rate},
                 {"hop_latency", c->hop_latency},
                 {"node_latency", c->node_latency},
                 {"node_bandwidth", c->node_bandwidth}};
    for (size_t i = 0; i < sizeof costs / sizeof costs[0]; i++)
        if (!gcoll_is_cost_(costs[i].value))
            return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "%s must be finite and not negative",
                               costs[i].name);
    return GCOLL_OK;
}

static inline double gcoll_time_at_(double bytes, double rate)
{
    return rate > 0 ? bytes / rate : 0;
}

#endif
