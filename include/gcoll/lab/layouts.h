/* The ways of putting ranks on nodes that a sweep tries. */
#ifndef GCOLL_LAB_LAYOUTS_H
#define GCOLL_LAB_LAYOUTS_H

#include "../util.h"

enum { GCOLL_ALL_LAYOUTS_ = 7 }; /* Up to this many ranks, every partition is tried. */

/* The kinds of layout for larger teams. */
enum {
    GCOLL_ONE_NODE_,
    GCOLL_NODE_EACH_,
    GCOLL_EVEN_BLOCKS_,
    GCOLL_ROUND_ROBIN_,
    GCOLL_RAGGED_,
    GCOLL_SHUFFLED_,
    GCOLL_LAYOUT_KINDS_
};

/* Partitions are counted through as lists in which no node is above all before it by more than one.
 * The first is all zeros. False after the last. */
static inline bool gcoll_next_partition_(int *nodes, int size)
{
    for (int rank = size - 1; rank > 0; nodes[rank--] = 0) {
        for (int earlier = 0; earlier < rank; earlier++) {
            if (nodes[earlier] >= nodes[rank]) {
                nodes[rank]++;
                return true;
            }
        }
    }
    return false;
}

/* The team's size sets the numbers in each kind, so that they vary along a sweep. */
static inline int gcoll_node_in_layout_(int kind, int size, int rank)
{
    const int k = 2 + size % 7, key[] = {size, rank};
    int node = 0;
    switch (kind) {
    case GCOLL_NODE_EACH_:
        return rank;
    case GCOLL_EVEN_BLOCKS_: /* Of 2 to 8 ranks, and the rest. */
        return rank / (2 + size / 2 % 7);
    case GCOLL_ROUND_ROBIN_:
        return rank % k;
    case GCOLL_RAGGED_: /* Of 1, 2, 3... ranks. */
        while (rank > node)
            rank -= ++node;
        return node;
    case GCOLL_SHUFFLED_: /* Of very different sizes, and labelled from INT32_MIN up. */
        node = (int)(gcoll_hash_(1, key, sizeof key) >> 40 & 0xffff);
        return (int)(INT32_MIN + ((int64_t)(node % (1 + node / 64 % (2 * k))) << 28));
    default:
        return 0;
    }
}

/* Turns layout `i` - 1 of a team into layout `i`, if it has so many. */
static inline bool gcoll_next_layout_(int *nodes, int size, int i)
{
    if (i > 0 && size <= GCOLL_ALL_LAYOUTS_)
        return gcoll_next_partition_(nodes, size);
    for (int rank = 0; rank < size; rank++)
        nodes[rank] = gcoll_node_in_layout_(i, size, rank);
    return i < GCOLL_LAYOUT_KINDS_;
}

#endif
