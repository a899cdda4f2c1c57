/* The tree along which a broadcast is acknowledged and repaired. It is one heap over the team's
 * ranks, picked up by whichever is the root, so a rank has the same few neighbours for all roots.
 */
#ifndef GCOLL_TRANSPORT_MULTICAST_TREE_H
#define GCOLL_TRANSPORT_MULTICAST_TREE_H

enum { GCOLL_MC_RADIX_ = 4, GCOLL_MC_NEIGHBOURS_ = GCOLL_MC_RADIX_ + 1 };

static inline int gcoll_mc_above_(int rank)
{
    return (rank - 1) / GCOLL_MC_RADIX_;
}

/* Lists a rank's neighbours, and gives their number. Unless it is the root, its parent is first. */
static inline int gcoll_mc_neighbours_(int rank, int size, int root, int *neighbours)
{
    int count = 0;
    if (rank > 0)
        neighbours[count++] = gcoll_mc_above_(rank);
    while (root > rank && gcoll_mc_above_(root) > rank)
        root = gcoll_mc_above_(root);
    for (int below = GCOLL_MC_RADIX_ * rank + 1; below < size && gcoll_mc_above_(below) == rank;
         below++) {
        neighbours[count++] = below;
        if (below == root) {
            neighbours[count - 1] = neighbours[0];
            neighbours[0] = below;
        }
    }
    return count;
}

#endif
