/* Bruck's algorithms in any radix: a round for each digit of the distance between two ranks
 * (Bruck, Ho, Kipnis, Upfal and Weathersby, 1997). Blocks are addressed where they lie, so the
 * paper's rotations cost nothing. In the costs, n is the team's size, k the radix, M the vector. */
#ifndef GCOLL_ALGO_BRUCK_H
#define GCOLL_ALGO_BRUCK_H

#include "radix.h"

/* Where the block that travels distance `i` lies, once its digits below weight `w` have moved it.
 * A round cannot write what it sends, so it alternates between scratch and its last place. In
 * place, that may hold input that has yet to leave, and a second bank stands in for it. */
static inline gcoll_block gcoll_bruck_slot_(const gcoll_plan *p, int i, int w)
{
    const int source = p->rank - i;
    int hops_left = 0;
    if (i % w == 0)
        return gcoll_in(p->rank + i);
    for (int digits = i / w; digits; digits /= p->radix)
        hops_left += digits % p->radix != 0;
    if (hops_left % 2)
        return gcoll_scratch(0, source);
    return p->in_place ? gcoll_scratch(1, source) : gcoll_out(source);
}

/** ceil(log_k n) rounds of k-1 messages, with about M(k-1)/k bytes sent in each round. Needs equal
 *  blocks, and a scratch bank; two in place. */
GCOLL_API void gcoll_bruck_alltoall_plan(gcoll_plan *p)
{
    const int n = p->size, r = p->rank;
    gcoll_copy(p, gcoll_in(r), gcoll_out(r));
    for (int w = 1; w < n; w = gcoll_next_weight_(p, w)) {
        for (int i = w; i < n; i++) {
            const int hop = i / w % p->radix * w;
            if (hop) {
                gcoll_send(p, r + hop, gcoll_bruck_slot_(p, i, w));
                gcoll_recv(p, r - hop, gcoll_bruck_slot_(p, i, gcoll_next_weight_(p, w)));
            }
        }
        gcoll_round(p);
    }
    for (int i = 1; i < n; i++)
        gcoll_copy(p, gcoll_bruck_slot_(p, i, n), gcoll_out(r - i));
}

/** ceil(log_k n) rounds of k-1 messages, M(n-1)/n bytes sent in all. */
GCOLL_API void gcoll_bruck_allgather_plan(gcoll_plan *p)
{
    const int n = p->size, r = p->rank;
    gcoll_copy(p, gcoll_in(r), gcoll_out(r));
    for (int w = 1; w < n; w = gcoll_next_weight_(p, w)) {
        for (int hop = w; hop < gcoll_next_weight_(p, w); hop += w) {
            const int count = w < n - hop ? w : n - hop;
            gcoll_send(p, r - hop, w > 1 ? gcoll_range(gcoll_out(r), count, 1) : gcoll_in(r));
            gcoll_recv(p, r + hop, gcoll_range(gcoll_out(r + hop), count, 1));
        }
        gcoll_round(p);
    }
}

/** The all-to-all "bruck". */
static const gcoll_algorithm gcoll_bruck_alltoall =
    GCOLL_ALGORITHM_("bruck", GCOLL_ALLTOALL, gcoll_bruck_alltoall_plan, GCOLL_NEEDS_EQUAL_BLOCKS,
                     2, "Bruck et al., 1997", "ceil(logk(n))", "<= M ceil(logk(n)) (k-1)/k");

/** The allgather "bruck". */
static const gcoll_algorithm gcoll_bruck_allgather =
    GCOLL_ALGORITHM_("bruck", GCOLL_ALLGATHER, gcoll_bruck_allgather_plan, 0, 2,
                     "Bruck et al., 1997", "ceil(logk(n))", "M(n-1)/n");

#endif
