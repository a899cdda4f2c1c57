/* Inputs whose reduction does not depend on the order of its operands, for checking any algorithm.
 * The tests and gcoll-bench share them. */
#ifndef GCOLL_TESTS_EXACT_H
#define GCOLL_TESTS_EXACT_H

#include "reference.h"

static inline bool exact_may_round(gcoll_type type, gcoll_op op)
{
    return gcoll_type_is_float(type) && op != GCOLL_MIN && op != GCOLL_MAX;
}

/* Fills `count` elements for each rank, end to end. Where a result may be rounded, all but four
 * ranks hold the operator's identity, so that every partial result is exact even in 8 bits. */
static inline void exact_fill(gcoll_type type, gcoll_op op, int ranks, void *inputs, size_t count,
                              uint64_t *seed)
{
    static const double values[] = {1, 2, -1, -2};
    const size_t n = (size_t)ranks;
    if (!exact_may_round(type, op)) {
        reference_fill(type, inputs, n * count, seed);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t random = reference_random(seed);
        for (size_t r = 0; r < n; r++)
            reference_store(type, inputs, r * count + i, op == GCOLL_PROD);
        for (int k = 0; k < 4; k++, random >>= 16)
            reference_store(type, inputs, (random >> 2 & 0x3fff) % n * count + i,
                            values[random & 3]);
    }
}

/* Reduces up to 256 ranks' inputs, which lie end to end, in one pass. */
static inline void exact_reduce(gcoll_type type, gcoll_op op, int ranks, const void *inputs,
                                size_t count, void *out)
{
    const size_t bytes = count * gcoll_type_size(type);
    const void *operands[256];
    bool raw[256];
    for (int r = 0; r < ranks; r++) {
        operands[r] = (const char *)inputs + (size_t)r * bytes;
        raw[r] = true;
    }
    const gcoll_pass_ pass = {out, operands, raw, ranks, ranks, count, type, op};
    if (ranks > 1)
        reference_reduce(&pass);
    else
        memcpy(out, inputs, bytes);
}

/* How many elements of a reduction of such inputs are wrong. All that may differ is the sign of a
 * zero, and an average by the rounding of its partial sums, which are at most 8/ranks. */
static inline size_t exact_wrong(gcoll_type type, gcoll_op op, int ranks, const void *got,
                                 const void *wanted, size_t count)
{
    if (!count || !memcmp(got, wanted, count * gcoll_type_size(type)))
        return 0;
    const double slack =
        op == GCOLL_AVG ? ldexp(16.0 / ranks, -reference_format_of(type).fraction) : 0;
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t at = i * gcoll_type_size(type);
        if (exact_may_round(type, op))
            wrong +=
                !(fabs(reference_load(type, got, i) - reference_load(type, wanted, i)) <= slack);
        else
            wrong += !reference_differs(type, (const char *)got + at, (const char *)wanted + at, 1);
    }
    return wrong;
}

#endif
