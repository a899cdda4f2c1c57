/* A reduce for operators that do not commute. A k-nomial tree numbers ranks from the root, so one
 * of its subtrees may wrap from the last rank to the first. This tree keeps the ranks' own numbers:
 * they form aligned groups of k, k^2..., each led by the root if it is there, or else by its first.
 * In the costs, n is the team's size, k the radix and M the vector. */
#ifndef GCOLL_ALGO_ORDERED_TREE_H
#define GCOLL_ALGO_ORDERED_TREE_H

#include "radix.h"

typedef struct gcoll_subtree_ {
    int first, end; /* The largest group that a rank leads. */
    int parent;     /* The leader of the next larger. The root is its own. */
} gcoll_subtree_;

static inline gcoll_subtree_ gcoll_subtree_of_(const gcoll_plan *p, int rank)
{
    gcoll_subtree_ tree = {rank, rank + 1, rank};
    for (int w = 1; w < p->size;) {
        w = gcoll_next_weight_(p, w);
        const int first = rank - rank % w;
        tree.parent = p->root / w == rank / w ? p->root : first;
        if (tree.parent != rank)
            break;
        tree.first = first;
        tree.end = w < p->size - first ? first + w : p->size;
    }
    return tree;
}

/** At most ceil(log_k n) rounds for any root, and M bytes sent. A parent combines all its children
 *  in one step, in rank order. Needs a scratch bank between the leaves and the root. */
GCOLL_API void gcoll_ordered_tree_reduce_plan(gcoll_plan *p)
{
    const gcoll_subtree_ tree = gcoll_subtree_of_(p, p->rank);
    gcoll_block *operands = gcoll_operands(p, tree.end - tree.first);
    int count = 0;
    if (!operands)
        return;
    for (int child = tree.first, end; child < tree.end; child = end) {
        end = child == p->rank ? child + 1 : gcoll_subtree_of_(p, child).end;
        const gcoll_mark mark = end == child + 1 ? GCOLL_RAW : GCOLL_PARTIAL;
        operands[count++] = child == p->rank ? gcoll_in(0) : gcoll_from(child, mark);
    }
    if (p->rank == p->root) {
        gcoll_combine(p, operands, count, gcoll_out(0));
        return;
    }
    if (count > 1)
        gcoll_combine(p, operands, count, gcoll_scratch(0, 0));
    gcoll_round(p);
    gcoll_send(p, tree.parent, count > 1 ? gcoll_scratch(0, 0) : gcoll_in(0));
}

/** The reduce "ordered_tree". */
static const gcoll_algorithm gcoll_ordered_tree_reduce =
    GCOLL_ALGORITHM_("ordered_tree", GCOLL_REDUCE, gcoll_ordered_tree_reduce_plan,
                     GCOLL_KEEPS_ORDER, 4, "folklore", "<= ceil(logk(n))", "M");

#endif
