/* K-nomial trees that carry a block for each rank. A subtree's ranks follow its top, so its blocks
 * are one range, which is addressed where it lies and needs no rotation for the root. In the costs,
 * n is the team's size, k the radix and M the whole vector. */
#ifndef GCOLL_ALGO_KNOMIAL_BLOCKS_H
#define GCOLL_ALGO_KNOMIAL_BLOCKS_H

#include "knomial.h"

/* Where this rank keeps `count` blocks of other ranks, from block `i` on: in the caller's `buffer`
 * if it has the whole of that, and otherwise in scratch. */
static inline gcoll_block gcoll_knomial_blocks_(const gcoll_plan *p, int buffer, int i, int count)
{
    const bool whole = gcoll_portion_of_(p->collective, buffer, p->rank, p->root) == GCOLL_WHOLE_;
    return gcoll_range(gcoll_block_(whole ? buffer : (int)GCOLL_SCRATCH_, i, GCOLL_PARTIAL), count,
                       1);
}

/** A parent takes from all its children in one round (Chan, Heimlich, Purkayastha and van de Geijn,
 *  2007). At most ceil(log_k n) rounds and M/2 bytes sent. Needs a scratch bank between the leaves
 *  and the root. */
GCOLL_API void gcoll_knomial_gather_plan(gcoll_plan *p)
{
    const gcoll_knomial_ tree = gcoll_knomial_of_(p, p->rank);
    const int r = p->rank;
    for (int child = r + 1, span; child < r + tree.span; child += span) {
        span = gcoll_knomial_of_(p, child).span;
        gcoll_recv(p, child, gcoll_knomial_blocks_(p, GCOLL_OUT_, child, span));
    }
    if (r == p->root) {
        gcoll_copy(p, gcoll_in(r), gcoll_out(r));
        return;
    }
    gcoll_round(p);
    gcoll_send(p, tree.parent, gcoll_in(r));
    gcoll_send(p, tree.parent, gcoll_knomial_blocks_(p, GCOLL_OUT_, r + 1, tree.span - 1));
}

/* Gives each rank its subtree's blocks: its own in the output, and the rest in `buffer`. */
static inline void gcoll_knomial_deal_(gcoll_plan *p, int buffer)
{
    const gcoll_knomial_ tree = gcoll_knomial_of_(p, p->rank);
    const int r = p->rank;
    int w = 1;
    while (gcoll_next_weight_(p, w) < tree.span)
        w *= p->radix;
    if (r != p->root) {
        gcoll_recv(p, tree.parent, gcoll_out(r));
        gcoll_recv(p, tree.parent, gcoll_knomial_blocks_(p, buffer, r + 1, tree.span - 1));
    }
    for (; w > 0; w /= p->radix) {
        gcoll_round(p);
        for (int hop = w; hop < gcoll_next_weight_(p, w) && hop < tree.span; hop += w) {
            const int span = w < tree.span - hop ? w : tree.span - hop;
            gcoll_send(p, r + hop, gcoll_knomial_blocks_(p, buffer, r + hop, span));
        }
    }
}

/** The gather's reverse, largest subtrees first. ceil(log_k n) rounds, M(n-1)/n bytes sent by the
 *  root. Needs a scratch bank between the root and the leaves. */
GCOLL_API void gcoll_knomial_scatter_plan(gcoll_plan *p)
{
    gcoll_knomial_deal_(p, GCOLL_IN_);
    if (p->rank == p->root)
        gcoll_copy(p, gcoll_in(p->rank), gcoll_out(p->rank));
}

/* The blocks that `rank` still lacks after a scatter, of the `w` that begin `hop` past its own. */
static inline gcoll_block gcoll_knomial_lacks_(const gcoll_plan *p, int rank, int hop, int w)
{
    const int held = gcoll_knomial_of_(p, rank).span;
    const int first = held > hop ? held : hop, end = w < p->size - hop ? hop + w : p->size;
    return gcoll_range(gcoll_out(rank + first), first < end ? end - first : 0, 1);
}

/** Van de Geijn's broadcast (Barnett and others, 1994): a scatter, then Bruck's allgather less the
 *  blocks that the scatter left on the way. So each rank receives the vector exactly once, and the
 *  root nothing. 2 ceil(log_k n) rounds, 2M(n-1)/n bytes sent by the root. */
GCOLL_API void gcoll_scatter_allgather_bcast_plan(gcoll_plan *p)
{
    const int r = p->rank;
    gcoll_split(p, p->size);
    gcoll_knomial_deal_(p, GCOLL_OUT_);
    for (int w = 1; w < p->size; w = gcoll_next_weight_(p, w)) {
        gcoll_round(p);
        for (int hop = w; hop < gcoll_next_weight_(p, w); hop += w) {
            gcoll_send(p, r - hop, gcoll_knomial_lacks_(p, r - hop, hop, w));
            gcoll_recv(p, r + hop, gcoll_knomial_lacks_(p, r, hop, w));
        }
    }
}

/** The gather "knomial". */
static const gcoll_algorithm gcoll_knomial_gather = GCOLL_ALGORITHM_(
    "knomial", GCOLL_GATHER, gcoll_knomial_gather_plan, 0, 4,
    "Chan, Heimlich, Purkayastha and van de Geijn, 2007", "floor(logk((n-1)(k-1) + 1))", "<= M/2");

/** The scatter "knomial". */
static const gcoll_algorithm gcoll_knomial_scatter = GCOLL_ALGORITHM_(
    "knomial", GCOLL_SCATTER, gcoll_knomial_scatter_plan, 0, 4,
    "Chan, Heimlich, Purkayastha and van de Geijn, 2007", "ceil(logk(n))", "M(n-1)/n");

/** The broadcast "scatter_allgather". */
static const gcoll_algorithm gcoll_scatter_allgather_bcast = GCOLL_ALGORITHM_(
    "scatter_allgather", GCOLL_BCAST, gcoll_scatter_allgather_bcast_plan, 0, 2,
    "Barnett, Gupta, Payne, Shuler, van de Geijn and Watts, 1994", "2 ceil(logk(n))", "2M(n-1)/n");

#endif
