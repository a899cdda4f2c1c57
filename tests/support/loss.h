/* A team that loses a rank, on any transport whose ends one thread drives in real time. */
#ifndef GCOLL_TESTS_LOSS_H
#define GCOLL_TESTS_LOSS_H

#include "cluster.h"

/* Rank 2 broadcasts down a chain and leaves, which must not fail the slower ranks. They then wait
 * for it again: rank 3 only to receive from it, and the rest for ranks that live. All must learn
 * who is lost, or time out if that cannot be `found`, and must shrink to a team that works.
 * It frees the cluster. */
void loss_endure(cluster c, bool found);

#endif
