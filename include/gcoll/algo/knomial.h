/* K-nomial trees, the binomial tree in any radix. Ranks are numbered from the root, and a rank's
 * parent is its number with the lowest non-zero digit cleared. In the costs, n is the team's size,
 * k the radix and M the vector. */
#ifndef GCOLL_ALGO_KNOMIAL_H
#define GCOLL_ALGO_KNOMIAL_H

#include "radix.h"

typedef struct gcoll_knomial_ {
    int parent; /* As a rank. The root is its own. */
    int span;   /* The ranks of this subtree follow its top; this many, with the top. */
} gcoll_knomial_;

static inline gcoll_knomial_ gcoll_knomial_of_(const gcoll_plan *p, int rank)
{
    const int v = gcoll_wrap_(rank - p->root, p->size);
    int w = 1;
    while (w < p->size && v / w % p->radix == 0)
        w = gcoll_next_weight_(p, w);
    const gcoll_knomial_ tree = {rank - v / w % p->radix * w, w < p->size - v ? w : p->size - v};
    return tree;
}

/** ceil(log_k n) rounds, M bytes sent to each child: up to k-1 a round, largest subtrees first. */
GCOLL_API void gcoll_knomial_bcast_plan(gcoll_plan *p)
{
    const gcoll_knomial_ tree = gcoll_knomial_of_(p, p->rank);
    int w = 1;
    while (gcoll_next_weight_(p, w) < tree.span)
        w *= p->radix;
    if (p->rank != p->root)
        gcoll_recv(p, tree.parent, gcoll_out(0));
    for (; w > 0; w /= p->radix) {
        gcoll_round(p);
        for (int hop = w; hop < gcoll_next_weight_(p, w) && hop < tree.span; hop += w)
            gcoll_send(p, p->rank + hop, gcoll_out(0));
    }
}

/** At most ceil(log_k n) rounds, M bytes sent. A parent combines all its children in one step.
 *  Needs a commutative operator, and a scratch bank between the leaves and the root. */
GCOLL_API void gcoll_knomial_reduce_plan(gcoll_plan *p)
{
    const gcoll_knomial_ tree = gcoll_knomial_of_(p, p->rank);
    gcoll_block *operands = gcoll_operands(p, tree.span);
    int count = 0;
    if (!operands)
        return;
    operands[count++] = gcoll_in(0);
    for (int child = p->rank + 1, span; child < p->rank + tree.span; child += span) {
        span = gcoll_knomial_of_(p, child).span;
        operands[count++] = gcoll_from(child, span == 1 ? GCOLL_RAW : GCOLL_PARTIAL);
    }
    if (p->rank == p->root) {
        gcoll_combine(p, operands, count, gcoll_out(0));
    } else if (count == 1) {
        gcoll_send(p, tree.parent, gcoll_in(0));
    } else {
        gcoll_combine(p, operands, count, gcoll_scratch(0, 0));
        gcoll_round(p);
        gcoll_send(p, tree.parent, gcoll_scratch(0, 0));
    }
}

/** The broadcast "knomial". */
static const gcoll_algorithm gcoll_knomial_bcast =
    GCOLL_ALGORITHM_("knomial", GCOLL_BCAST, gcoll_knomial_bcast_plan, 0, 4, "folklore",
                     "ceil(logk(n))", "<= M(k-1) ceil(logk(n))");

/** The reduce "knomial". */
static const gcoll_algorithm gcoll_knomial_reduce =
    GCOLL_ALGORITHM_("knomial", GCOLL_REDUCE, gcoll_knomial_reduce_plan, 0, 4, "folklore",
                     "floor(logk((n-1)(k-1) + 1))", "M");

#endif
