/* Every built-in algorithm, as a list and by name. */
#ifndef GCOLL_ALGO_CATALOGUE_H
#define GCOLL_ALGO_CATALOGUE_H

#include "all_pairs.h"
#include "bine.h"
#include "bruck.h"
#include "chain.h"
#include "circulant.h"
#include "circulant_blocks.h"
#include "dissemination.h"
#include "double_tree.h"
#include "knomial.h"
#include "knomial_blocks.h"
#include "multicast.h"
#include "node_aggregated.h"
#include "node_bruck.h"
#include "node_leaders.h"
#include "ordered_tree.h"
#include "pairwise.h"
#include "pat.h"
#include "rabenseifner.h"
#include "recursive_doubling.h"
#include "reproducible.h"
#include "ring.h"
#include "ring_rooted.h"
#include "scan.h"
#include "swing.h"

/** The built-in algorithms, grouped by collective. The list ends with null. */
GCOLL_API const gcoll_algorithm *const *gcoll_algorithms(void)
{
    static const gcoll_algorithm *const all[] = {
        &gcoll_ring_allreduce,
        &gcoll_recursive_doubling_allreduce,
        &gcoll_rabenseifner_allreduce,
        &gcoll_circulant_allreduce,
        &gcoll_circulant_short_allreduce,
        &gcoll_swing_allreduce,
        &gcoll_swing_short_allreduce,
        &gcoll_one_shot_allreduce,
        &gcoll_two_shot_allreduce,
        &gcoll_gathered_allreduce,
        &gcoll_double_tree_allreduce,
        &gcoll_chain_allreduce,
        &gcoll_node_doubling_allreduce,
        &gcoll_node_bruck_allreduce,
        &gcoll_knomial_reduce,
        &gcoll_circulant_reduce,
        &gcoll_direct_reduce,
        &gcoll_two_shot_reduce,
        &gcoll_ordered_tree_reduce,
        &gcoll_chain_reduce,
        &gcoll_ring_reduce_scatter,
        &gcoll_circulant_reduce_scatter,
        &gcoll_pat_reduce_scatter,
        &gcoll_direct_reduce_scatter,
        &gcoll_node_bruck_reduce_scatter,
        &gcoll_knomial_bcast,
        &gcoll_scatter_allgather_bcast,
        &gcoll_chain_bcast,
        &gcoll_circulant_bcast,
        &gcoll_bine_bcast,
        &gcoll_multicast_bcast,
        &gcoll_node_knomial_bcast,
        &gcoll_node_circulant_bcast,
        &gcoll_ring_allgather,
        &gcoll_recursive_doubling_allgather,
        &gcoll_bruck_allgather,
        &gcoll_circulant_allgather,
        &gcoll_pat_allgather,
        &gcoll_direct_allgather,
        &gcoll_multicast_allgather,
        &gcoll_node_bruck_allgather,
        &gcoll_bruck_alltoall,
        &gcoll_pairwise_alltoall,
        &gcoll_direct_alltoall,
        &gcoll_node_aggregated_alltoall,
        &gcoll_dissemination_barrier,
        &gcoll_ring_barrier,
        &gcoll_node_dissemination_barrier,
        &gcoll_direct_gather,
        &gcoll_knomial_gather,
        &gcoll_ring_gather,
        &gcoll_direct_scatter,
        &gcoll_knomial_scatter,
        &gcoll_ring_scatter,
        &gcoll_direct_scan,
        &gcoll_recursive_doubling_scan,
        &gcoll_chain_scan,
        &gcoll_direct_exscan,
        &gcoll_recursive_doubling_exscan,
        &gcoll_chain_exscan,
        NULL,
    };
    return all;
}

/** The built-in algorithm of that name for `collective`, or null if there is none. */
GCOLL_API const gcoll_algorithm *gcoll_algorithm_find(gcoll_collective collective, const char *name)
{
    return gcoll_algorithm_among_(gcoll_algorithms(), collective, name);
}

#endif
