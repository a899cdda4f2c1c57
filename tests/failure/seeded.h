/* What the seeded programs share. */
#ifndef GCOLL_TESTS_SEEDED_H
#define GCOLL_TESTS_SEEDED_H

#include "../../bench/cli.h"
#include "support/reference.h"
#include "support/trial.h"

static inline int below(uint64_t *seed, int n)
{
    return n > 0 ? (int)(reference_random(seed) % (uint64_t)n) : 0;
}

/* A call that all ranks draw alike from one seed: a third by the rules, and the rest by any
 * algorithm. */
static inline trial any_trial(uint64_t seed, int size, int most)
{
    trial t = {.seed = seed, .in_place = reference_random(&seed)};
    while (!series_nth((size_t)below(&seed, 72), size, false, &t.call))
        continue;
    t.call.algorithm = below(&seed, 3) ? t.call.algorithm : NULL;
    t.call.type = GCOLL_I32;
    t.call.count = (size_t)below(&seed, 1 + (most >> 4 * below(&seed, 3)));
    t.call.root = below(&seed, size);
    return t;
}

/* The ranks of a team that are not known to have gone. Gives how many. */
static inline int list_survivors(const gcoll_team *team, int *ranks)
{
    int failed[CLUSTER_RANKS], size = 0;
    const int count = gcoll_team_failed(team, failed, CLUSTER_RANKS);
    for (int r = 0, i = 0; r < gcoll_team_size(team); r++) {
        if (i < count && failed[i] == r)
            i++;
        else
            ranks[size++] = r;
    }
    return size;
}

#endif
