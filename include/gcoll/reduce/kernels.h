/* The template of the host's kernels: every type and operator for one instruction set. It is
 * included once for each set, with these defined, and undefines them:
 *
 *   GCOLL_OWN_(name)           the set's own spelling of a name
 *   GCOLL_WIDTH_               bytes in a vector, or 1 for an element at a time
 *   GCOLL_TARGET_              the attribute that enables the set
 *   GCOLL_REGISTER_            the asm constraint that holds a vector
 *   GCOLL_FROM_F16_, _TO_F16_  optional: instructions that convert %1 into %0
 *
 * It defines GCOLL_OWN_(kernel), which finds the kernel for a pass. */
#include "fold.h"

#ifdef GCOLL_OWN_

/* Hides where `a` came from, so that no flag lets the compiler fuse or reorder the arithmetic
 * before and after it. A vector of one lane fits no register, but its lane does. */
#if GCOLL_WIDTH_ == 1
#define GCOLL_SETTLE_(a)                                                                           \
    do {                                                                                           \
        __typeof__((a)[0]) only = (a)[0];                                                          \
        __asm__("" : "+" GCOLL_REGISTER_(only));                                                   \
        const __typeof__(a) settled = {only};                                                      \
        (a) = settled;                                                                             \
    } while (0)
#else
#define GCOLL_SETTLE_(a) __asm__("" : "+" GCOLL_REGISTER_(a))
#endif

#define GCOLL_WORDS_ GCOLL_OWN_(words)
#define GCOLL_FLOATS_ GCOLL_OWN_(floats)
GCOLL_VECTOR_(GCOLL_WORDS_, uint32_t, GCOLL_WIDTH_);
GCOLL_VECTOR_(GCOLL_FLOATS_, float, GCOLL_WIDTH_);
GCOLL_VECTOR_(GCOLL_OWN_(halves), uint16_t, GCOLL_WIDTH_ / 2);

/* A mask of the lanes above `limit`. All are under 2^31, and AVX2 compares only signed lanes. */
GCOLL_INLINE_ GCOLL_WORDS_ GCOLL_OWN_(above)(GCOLL_WORDS_ words, uint32_t limit)
{
    GCOLL_VECTOR_(signed_words, int32_t, GCOLL_WIDTH_);
    return (GCOLL_WORDS_)((signed_words)words > (int32_t)limit);
}

/* Converts the narrow floats in the lanes' top bits; the other bits are zero. */
GCOLL_INLINE_ GCOLL_FLOATS_ GCOLL_OWN_(widen)(gcoll_format_ format, GCOLL_WORDS_ words)
{
    if (format.bias == 127)
        return (GCOLL_FLOATS_)words;
    const GCOLL_WORDS_ zero = {0};
    const GCOLL_WORDS_ magnitude = (words & 0x7fffffff) >> (9 + format.fraction - format.bits);
    const GCOLL_WORDS_ normal = magnitude + ((127 - format.bias) << 23);
    const GCOLL_WORDS_ special =
        GCOLL_OWN_(above)(magnitude, format.largest << (23 - format.fraction)) & 0x7f800000;
    /* A subnormal is 1.fraction less 1, both scaled as the least normal number. */
    GCOLL_FLOATS_ subnormal = (GCOLL_FLOATS_)(normal + (1 << 23));
    GCOLL_ADD_(subnormal, (GCOLL_FLOATS_)(zero + ((256 + 128 - format.bias) << 23)));
    const GCOLL_WORDS_ is_normal = GCOLL_OWN_(above)(magnitude, (1 << 23) - 1);
    return (GCOLL_FLOATS_)(GCOLL_PICK_(GCOLL_WORDS_, is_normal, normal, (GCOLL_WORDS_)subnormal) |
                           special | (words & 0x80000000));
}

/* Rounds to nearest even, into the lanes' low bits. */
GCOLL_INLINE_ GCOLL_WORDS_ GCOLL_OWN_(narrow)(gcoll_format_ format, GCOLL_FLOATS_ floats)
{
    const GCOLL_WORDS_ zero = {0}, words = (GCOLL_WORDS_)floats;
    const unsigned dropped = 23 - format.fraction;
    const GCOLL_WORDS_ nudge = (words >> dropped & 1) + ((1U << (dropped - 1)) - 1);
    /* A NaN made from bf16 operands has its low half zero, so rounding leaves it a NaN. */
    if (format.bias == 127)
        return (words + nudge) >> dropped;
    const GCOLL_WORDS_ magnitude = words & 0x7fffffff;
    const GCOLL_WORDS_ normal = (magnitude + nudge - ((127 - format.bias) << 23)) >> dropped;
    /* The adder rounds a subnormal, given a number whose last place is the least subnormal. */
    const GCOLL_WORDS_ anchor = zero + ((128 - format.bias + dropped) << 23);
    GCOLL_FLOATS_ anchored = (GCOLL_FLOATS_)magnitude;
    GCOLL_ADD_(anchored, (GCOLL_FLOATS_)anchor);
    const GCOLL_WORDS_ is_normal = GCOLL_OWN_(above)(magnitude, (128 - format.bias) << 23);
    GCOLL_WORDS_ result =
        GCOLL_PICK_(GCOLL_WORDS_, is_normal, normal, (GCOLL_WORDS_)anchored - anchor);
    const GCOLL_WORDS_ overflows = GCOLL_OWN_(above)(result, format.largest);
    result = GCOLL_PICK_(GCOLL_WORDS_, overflows, format.largest + 1, result);
    result |= GCOLL_OWN_(above)(magnitude, 0x7f800000) >> (33 - format.bits);
    return result | (words & 0x80000000) >> (32 - format.bits);
}

/* In how many parts a vector of narrow floats is taken. */
GCOLL_INLINE_ unsigned GCOLL_OWN_(parts)(gcoll_format_ format)
{
    return GCOLL_WIDTH_ == 1 ? 1 : 32 / format.bits;
}

/* Reads a part of the vector at `p`. Where an instruction converts f16, a part is a half. */
GCOLL_INLINE_ GCOLL_FLOATS_ GCOLL_OWN_(load)(gcoll_format_ format, const char *p, unsigned part)
{
#ifdef GCOLL_FROM_F16_
    if (format.fraction == 10) {
        GCOLL_FLOATS_ floats;
        __asm__(GCOLL_FROM_F16_
                : "=" GCOLL_REGISTER_(floats)
                : GCOLL_REGISTER_(((const GCOLL_OWN_(halves) *)p)[part]));
        return floats;
    }
#endif
#if GCOLL_WIDTH_ == 1
    const GCOLL_WORDS_ words = {format.bits == 8 ? (uint32_t) * (const uint8_t *)p
                                                 : (*(const GCOLL_OWN_(halves) *)p)[0]};
#else
    const GCOLL_WORDS_ words = *(const GCOLL_WORDS_ *)p;
#endif
    const unsigned rest = 32 - format.bits;
    return GCOLL_OWN_(widen)(format, words >> part * format.bits << rest);
}

/* Writes a part of the vector at `p`. Parts that share lanes wait in `packed` for the last. */
GCOLL_INLINE_ void GCOLL_OWN_(store)(gcoll_format_ format, char *p, unsigned part,
                                     GCOLL_FLOATS_ floats, GCOLL_WORDS_ *packed)
{
#ifdef GCOLL_TO_F16_
    if (format.fraction == 10) {
        GCOLL_OWN_(halves) halves;
        __asm__(GCOLL_TO_F16_ : "=" GCOLL_REGISTER_(halves) : GCOLL_REGISTER_(floats));
        ((GCOLL_OWN_(halves) *)p)[part] = halves;
        return;
    }
#endif
    *packed |= GCOLL_OWN_(narrow)(format, floats) << part * format.bits;
#if GCOLL_WIDTH_ == 1
    if (format.bits == 8)
        *(uint8_t *)p = (uint8_t)(*packed)[0];
    else
        (*(GCOLL_OWN_(halves) *)p)[0] = (uint16_t)(*packed)[0];
#else
    if (part == GCOLL_OWN_(parts)(format) - 1)
        *(GCOLL_WORDS_ *)p = *packed;
#endif
}

GCOLL_INTEGER_KERNELS_(8)
GCOLL_INTEGER_KERNELS_(16)
GCOLL_INTEGER_KERNELS_(32)
GCOLL_INTEGER_KERNELS_(64)

GCOLL_FLOAT_KERNELS_(f32, float)
GCOLL_FLOAT_KERNELS_(f64, double)
GCOLL_NARROW_KERNELS_(f16, 16, 10, 15, 0x7bff)
GCOLL_NARROW_KERNELS_(bf16, 16, 7, 127, 0x7f7f)
GCOLL_NARROW_KERNELS_(e4m3, 8, 3, 7, 0x7e)
GCOLL_NARROW_KERNELS_(e5m2, 8, 2, 15, 0x7b)

GCOLL_EXTREME_KERNELS_(f32, int32_t, 0x7f800000)
GCOLL_EXTREME_KERNELS_(f64, int64_t, 0x7ff0000000000000)
GCOLL_EXTREME_KERNELS_(f16, int16_t, 0x7c00)
GCOLL_EXTREME_KERNELS_(bf16, int16_t, 0x7f80)
GCOLL_EXTREME_KERNELS_(e4m3, int8_t, 0x7e)
GCOLL_EXTREME_KERNELS_(e5m2, int8_t, 0x7c)

static inline gcoll_kernel_ GCOLL_OWN_(kernel)(const gcoll_pass_ *pass)
{
    static const gcoll_kernel_ kernels[GCOLL_TYPE_COUNT][GCOLL_OP_COUNT] = {
        GCOLL_INTEGER_ROW_(i, 8),  GCOLL_INTEGER_ROW_(u, 8),  GCOLL_INTEGER_ROW_(i, 16),
        GCOLL_INTEGER_ROW_(u, 16), GCOLL_INTEGER_ROW_(i, 32), GCOLL_INTEGER_ROW_(u, 32),
        GCOLL_INTEGER_ROW_(i, 64), GCOLL_INTEGER_ROW_(u, 64), GCOLL_FLOAT_ROW_(f16),
        GCOLL_FLOAT_ROW_(bf16),    GCOLL_FLOAT_ROW_(f32),     GCOLL_FLOAT_ROW_(f64),
        GCOLL_FLOAT_ROW_(e4m3),    GCOLL_FLOAT_ROW_(e5m2)};
    return kernels[pass->type][pass->op];
}

#undef GCOLL_SETTLE_
#undef GCOLL_WORDS_
#undef GCOLL_FLOATS_
#undef GCOLL_OWN_
#undef GCOLL_WIDTH_
#undef GCOLL_TARGET_
#undef GCOLL_REGISTER_
#undef GCOLL_FROM_F16_
#undef GCOLL_TO_F16_

#endif
