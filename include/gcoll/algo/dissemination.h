/* The dissemination barrier, in any radix (Hensgen, Finkel and Manber, 1988). */
#ifndef GCOLL_ALGO_DISSEMINATION_H
#define GCOLL_ALGO_DISSEMINATION_H

#include "radix.h"

/** For n ranks and radix k, ceil(log_k n) rounds of k-1 empty messages. Each round multiplies by k
 *  the ranks that a rank has heard of. */
GCOLL_API void gcoll_dissemination_barrier_plan(gcoll_plan *p)
{
    for (int w = 1; w < p->size; w = gcoll_next_weight_(p, w)) {
        for (int hop = w; hop < gcoll_next_weight_(p, w); hop += w) {
            gcoll_send(p, p->rank + hop, gcoll_token());
            gcoll_recv(p, p->rank - hop, gcoll_token());
        }
        gcoll_round(p);
    }
}

/** The barrier "dissemination". */
static const gcoll_algorithm gcoll_dissemination_barrier =
    GCOLL_ALGORITHM_("dissemination", GCOLL_BARRIER, gcoll_dissemination_barrier_plan, 0, 2,
                     "Hensgen, Finkel and Manber, 1988", "ceil(logk(n))", "0");

#endif
