/* Plans that pay only on a transport that can multicast. */
#ifndef GCOLL_ALGO_MULTICAST_H
#define GCOLL_ALGO_MULTICAST_H

#include "../algorithm.h"

/** One round, in which the root sends the vector once. Needs multicast. */
GCOLL_API void gcoll_multicast_bcast_plan(gcoll_plan *p)
{
    if (p->rank == p->root)
        gcoll_multicast(p, gcoll_out(0));
    else
        gcoll_recv(p, p->root, gcoll_out(0));
}

/** The broadcast "multicast". */
static const gcoll_algorithm gcoll_multicast_bcast = {0,
                                                      "multicast",
                                                      GCOLL_BCAST,
                                                      gcoll_multicast_bcast_plan,
                                                      GCOLL_NEEDS_MULTICAST | (int)GCOLL_FUSES_,
                                                      0};

#endif
