/* The arithmetic that algorithms with a radix share. */
#ifndef GCOLL_ALGO_RADIX_H
#define GCOLL_ALGO_RADIX_H

#include "../algorithm.h"

/* The weight of the digit above the one of weight `w`, or the team's size if that is less. So the
 * multiples of `w` below it are the distances that one digit can span. */
static inline int gcoll_next_weight_(const gcoll_plan *p, int w)
{
    return w > p->size / p->radix ? p->size : w * p->radix;
}

#endif
