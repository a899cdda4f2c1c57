/* The engine's own allreduce, by which ranks agree. It needs no algorithm and no rule. */
#ifndef GCOLL_ENGINE_SPREAD_H
#define GCOLL_ENGINE_SPREAD_H

#include "state.h"

enum { GCOLL_MAX_RANKS_ = 1 << 24 };

/* An allreduce for operators that may count an input twice: a rank passes on all that it knows. */
static inline void gcoll_spread_(gcoll_plan *p, bool ring)
{
    int bank = 0;
    gcoll_copy(p, gcoll_in(0), gcoll_scratch(bank, 0));
    gcoll_round(p);
    for (int64_t known = 1, hop = 1; known < p->size; known += hop, bank = !bank) {
        hop = ring ? 1 : known;
        gcoll_send(p, p->rank + (int)hop, gcoll_scratch(bank, 0));
        gcoll_recv_reduce(p, p->rank - (int)hop, GCOLL_PARTIAL, gcoll_scratch(bank, 0),
                          gcoll_scratch(!bank, 0));
        gcoll_round(p);
    }
    gcoll_copy(p, gcoll_scratch(bank, 0), gcoll_out(0));
}

static inline void gcoll_spread_by_doubling_(gcoll_plan *p)
{
    gcoll_spread_(p, false);
}

static inline void gcoll_spread_by_ring_(gcoll_plan *p)
{
    gcoll_spread_(p, true);
}

/* A call that gives every rank the maximum or the union of each word, whatever the team's rules. */
static inline gcoll_args gcoll_spreading_(const gcoll_team *team, void *words, size_t count,
                                          gcoll_op op)
{
    static const gcoll_algorithm ways[2] = {
        {0, "agreement", GCOLL_ALLREDUCE, gcoll_spread_by_doubling_, 0, 0, NULL, NULL, NULL},
        {0, "agreement", GCOLL_ALLREDUCE, gcoll_spread_by_ring_, GCOLL_RING_ONLY, 0, NULL, NULL,
         NULL}};
    gcoll_args args;
    memset(&args, 0, sizeof args);
    args.collective = GCOLL_ALLREDUCE;
    args.in = GCOLL_IN_PLACE;
    args.out = words;
    args.count = count;
    args.type = GCOLL_U64;
    args.op = op;
    args.memory = GCOLL_MEMORY_HOST;
    args.algorithm = &ways[team->engine->transport.ring_only];
    return args;
}

/* A pair of words has a value's hash and that hash's complement, each above the rank's complement.
 * The largest of each show whether all ranks have the same value, and name two that do not. */
static inline void gcoll_pair_(uint64_t *pair, const void *value, size_t bytes, int rank)
{
    const uint64_t low = GCOLL_MAX_RANKS_ - 1, hash = gcoll_hash_(1, value, bytes);
    pair[0] = (hash & ~low) | (low - (uint64_t)rank);
    pair[1] = (~hash & ~low) | (low - (uint64_t)rank);
}

/* If so, `a` and `b` are two such ranks, in order. */
static inline bool gcoll_pair_differs_(const uint64_t *pair, int *a, int *b)
{
    const uint64_t low = GCOLL_MAX_RANKS_ - 1;
    *a = (int)gcoll_min_(~pair[0] & low, ~pair[1] & low);
    *b = (int)gcoll_max_(~pair[0] & low, ~pair[1] & low);
    return (pair[0] ^ ~pair[1]) > low;
}

#endif
