/* The template of the host's kernels: every type and operator for one instruction set. It is
 * included once for each set, with these defined, and undefines them:
 *
 *   GCOLL_OWN_(name)           the set's own spelling of a name
 *   GCOLL_WIDTH_               bytes in a vector, or 1 for an element at a time
 *   GCOLL_TARGET_              the attribute that enables the set
 *   GCOLL_REGISTER_            the asm constraint that holds a vector
 *   GCOLL_TAIL_                a narrower set's kernel, for what fills no vector; none at width 1
 *   GCOLL_FROM_F16_, _TO_F16_  optional: instructions that convert %1 into %0
 *
 * It defines GCOLL_OWN_(reduce), a gcoll_host_reduce_. */
#include "fold.h"
#include "run.h"

#ifdef GCOLL_OWN_

/* A vector of one float fits no register, but a float does. */
#if GCOLL_WIDTH_ == 1
#define GCOLL_FLOAT_VECTOR_(name, lane) typedef lane name __attribute__((may_alias))
#else
#define GCOLL_FLOAT_VECTOR_(name, lane) GCOLL_VECTOR_(name, lane, GCOLL_WIDTH_)
#endif

#define GCOLL_WORDS_ GCOLL_OWN_(words)
#define GCOLL_FLOATS_ GCOLL_OWN_(floats)
GCOLL_VECTOR_(GCOLL_WORDS_, uint32_t, GCOLL_WIDTH_);
GCOLL_FLOAT_VECTOR_(GCOLL_FLOATS_, float);
GCOLL_VECTOR_(GCOLL_OWN_(halves), uint16_t, GCOLL_WIDTH_ / 2);

/* A mask of the lanes above `limit`. All are under 2^31, and AVX2 compares only signed lanes. */
GCOLL_IN_KERNEL_ GCOLL_WORDS_ GCOLL_OWN_(above)(GCOLL_WORDS_ words, uint32_t limit)
{
    GCOLL_VECTOR_(signed_words, int32_t, GCOLL_WIDTH_);
    return (GCOLL_WORDS_)((signed_words)words > (int32_t)limit);
}

GCOLL_IN_KERNEL_ GCOLL_FLOATS_ GCOLL_OWN_(as_floats)(GCOLL_WORDS_ words)
{
    return *(const GCOLL_FLOATS_ *)&words;
}

GCOLL_IN_KERNEL_ GCOLL_WORDS_ GCOLL_OWN_(as_words)(GCOLL_FLOATS_ floats)
{
    return *(const GCOLL_WORDS_ *)&floats;
}

/* Adds two f32 that are given as bits. */
GCOLL_IN_KERNEL_ GCOLL_WORDS_ GCOLL_OWN_(add)(GCOLL_WORDS_ words, uint32_t addend)
{
    const GCOLL_WORDS_ zero = {0};
    GCOLL_FLOATS_ sum = GCOLL_OWN_(as_floats)(words);
    GCOLL_ALONE_(sum, +=, GCOLL_OWN_(as_floats)(zero + addend));
    return GCOLL_OWN_(as_words)(sum);
}

/* Converts the narrow floats in the lanes' top bits to f32. The other bits must be zero. */
GCOLL_IN_KERNEL_ GCOLL_WORDS_ GCOLL_OWN_(widen)(gcoll_format_ format, GCOLL_WORDS_ words)
{
    if (format.bias == 127)
        return words;
    const uint32_t sign = 0x80000000, least_normal = (128 - format.bias) << 23;
    const GCOLL_WORDS_ magnitude = (words & ~sign) >> (9 + format.fraction - format.bits);
    const GCOLL_WORDS_ normal = magnitude + ((127 - format.bias) << 23);
    /* A subnormal is 1.fraction less 1, both scaled as the least normal number. */
    const GCOLL_WORDS_ subnormal = GCOLL_OWN_(add)(magnitude | least_normal, sign | least_normal);
    const GCOLL_WORDS_ is_normal = GCOLL_OWN_(above)(magnitude, (1 << 23) - 1);
    const GCOLL_WORDS_ is_special =
        GCOLL_OWN_(above)(magnitude, format.largest << (23 - format.fraction));
    return GCOLL_PICK_(GCOLL_WORDS_, is_normal, normal, subnormal) | (is_special & 0x7f800000) |
           (words & sign);
}

/* Rounds f32 to nearest even, into the lanes' low bits. */
GCOLL_IN_KERNEL_ GCOLL_WORDS_ GCOLL_OWN_(narrow)(gcoll_format_ format, GCOLL_WORDS_ words)
{
    const unsigned dropped = 23 - format.fraction;
    const GCOLL_WORDS_ nudge = (words >> dropped & 1) + ((1U << (dropped - 1)) - 1);
    /* A NaN made from bf16 operands has its low half zero, so rounding leaves it a NaN. */
    if (format.bias == 127)
        return (words + nudge) >> dropped;
    const uint32_t sign = 0x80000000, least_normal = (128 - format.bias) << 23;
    const GCOLL_WORDS_ magnitude = words & ~sign;
    const GCOLL_WORDS_ normal = (magnitude + nudge - ((127 - format.bias) << 23)) >> dropped;
    /* The adder rounds a subnormal, given a number whose last place is the least subnormal. */
    const uint32_t anchor = least_normal + (dropped << 23);
    const GCOLL_WORDS_ subnormal = GCOLL_OWN_(add)(magnitude, anchor) - anchor;
    const GCOLL_WORDS_ is_normal = GCOLL_OWN_(above)(magnitude, least_normal);
    const GCOLL_WORDS_ rounded = GCOLL_PICK_(GCOLL_WORDS_, is_normal, normal, subnormal);
    const GCOLL_WORDS_ overflows = GCOLL_OWN_(above)(rounded, format.largest);
    const GCOLL_WORDS_ is_nan = GCOLL_OWN_(above)(magnitude, 0x7f800000);
    return GCOLL_PICK_(GCOLL_WORDS_, overflows, format.largest + 1, rounded) |
           (is_nan >> 1 | (words & sign)) >> (32 - format.bits);
}

/* A vector of narrow floats is widened in parts. A part is one element from each 32-bit lane,
 * which takes shifts and no shuffles; or, where an instruction converts f16, a half. */
GCOLL_IN_KERNEL_ unsigned GCOLL_OWN_(parts)(gcoll_format_ format)
{
    return GCOLL_WIDTH_ == 1 ? 1 : 32 / format.bits;
}

/* Reads a part of the vector at `p`. */
GCOLL_IN_KERNEL_ GCOLL_FLOATS_ GCOLL_OWN_(load)(gcoll_format_ format, const char *p, unsigned part)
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
    const GCOLL_WORDS_ words = {format.bits == 8 ? (uint32_t)(uint8_t)p[0]
                                                 : (*(const GCOLL_OWN_(halves) *)p)[0]};
#else
    const GCOLL_WORDS_ words = *(const GCOLL_WORDS_ *)p;
#endif
    const unsigned rest = 32 - format.bits;
    return GCOLL_OWN_(as_floats)(GCOLL_OWN_(widen)(format, words >> part * format.bits << rest));
}

/* Writes a part of the vector at `p`. Parts that share lanes wait in `packed` for the last. */
GCOLL_IN_KERNEL_ void GCOLL_OWN_(store)(gcoll_format_ format, char *p, unsigned part,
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
    *packed |= GCOLL_OWN_(narrow)(format, GCOLL_OWN_(as_words)(floats)) << part * format.bits;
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

#define GCOLL_READ_PART_(v, p, k)                                                                  \
    (v) = GCOLL_OWN_(load)(format, p, part);                                                       \
    if (op == GCOLL_AVG)                                                                           \
    GCOLL_WEIGH_(v, k)

GCOLL_IN_KERNEL_ void GCOLL_OWN_(sweep)(gcoll_format_ format, gcoll_op op, const gcoll_pass_ *pass,
                                        size_t at, size_t end)
{
    GCOLL_UNPACK_(pass);
    const unsigned parts = GCOLL_OWN_(parts)(format);
    const float share = op == GCOLL_AVG ? (float)gcoll_share_(pass) : 1;
    do {
        /* Converting takes so many instructions that too few loads would be in flight. */
        if (GCOLL_WIDTH_ > 1 && at + GCOLL_AHEAD_ < end) {
            __builtin_prefetch(first + at + GCOLL_AHEAD_);
            __builtin_prefetch(second + at + GCOLL_AHEAD_);
        }
        GCOLL_WORDS_ packed = {0};
        GCOLL_UNROLL_TWICE_
        for (unsigned part = 0; part < parts; part++) {
            GCOLL_FLOATS_ a, b;
            GCOLL_FOLD_(GCOLL_READ_PART_, GCOLL_ALONE_(a, =, op == GCOLL_PROD ? a * b : a + b))
            GCOLL_OWN_(store)(format, out + at, part, a, &packed);
        }
    } while ((at += GCOLL_WIDTH_ == 1 ? format.bits / 8 : GCOLL_WIDTH_) < end);
}

/* Defines the kernel for SUM, PROD and AVG of a narrow float, given its gcoll_format_. */
#define GCOLL_NARROW_KERNEL_(name, ...)                                                            \
    GCOLL_FUNCTION_ void GCOLL_OWN_(name)(const gcoll_pass_ *pass, size_t at, size_t end)          \
    {                                                                                              \
        const gcoll_format_ format = {__VA_ARGS__};                                                \
        if (pass->op == GCOLL_SUM)                                                                 \
            GCOLL_OWN_(sweep)(format, GCOLL_SUM, pass, at, end);                                   \
        else if (pass->op == GCOLL_PROD)                                                           \
            GCOLL_OWN_(sweep)(format, GCOLL_PROD, pass, at, end);                                  \
        else                                                                                       \
            GCOLL_OWN_(sweep)(format, GCOLL_AVG, pass, at, end);                                   \
    }

GCOLL_NARROW_KERNEL_(f16, 16, 10, 15, 0x7bff)
GCOLL_NARROW_KERNEL_(bf16, 16, 7, 127, 0x7f7f)
GCOLL_NARROW_KERNEL_(e4m3, 8, 3, 7, 0x7e)
GCOLL_NARROW_KERNEL_(e5m2, 8, 2, 15, 0x7b)
GCOLL_FLOAT_KERNEL_(f32, float)
GCOLL_FLOAT_KERNEL_(f64, double)
GCOLL_INTEGER_KERNEL_(8)
GCOLL_INTEGER_KERNEL_(16)
GCOLL_INTEGER_KERNEL_(32)
GCOLL_INTEGER_KERNEL_(64)
GCOLL_EXTREME_KERNELS_(8)
GCOLL_EXTREME_KERNELS_(16)
GCOLL_EXTREME_KERNELS_(32)
GCOLL_EXTREME_KERNELS_(64)

/* The kernel for every pass. The others take only whole vectors. */
static inline void GCOLL_OWN_(kernel)(const gcoll_pass_ *pass, size_t at, size_t end)
{
    static const gcoll_kernel_ kernels[GCOLL_TYPE_COUNT][2] = {
        {GCOLL_OWN_(int8), GCOLL_OWN_(extreme_i8)},   {GCOLL_OWN_(int8), GCOLL_OWN_(extreme_u8)},
        {GCOLL_OWN_(int16), GCOLL_OWN_(extreme_i16)}, {GCOLL_OWN_(int16), GCOLL_OWN_(extreme_u16)},
        {GCOLL_OWN_(int32), GCOLL_OWN_(extreme_i32)}, {GCOLL_OWN_(int32), GCOLL_OWN_(extreme_u32)},
        {GCOLL_OWN_(int64), GCOLL_OWN_(extreme_i64)}, {GCOLL_OWN_(int64), GCOLL_OWN_(extreme_u64)},
        {GCOLL_OWN_(f16), GCOLL_OWN_(extreme_f16)},   {GCOLL_OWN_(bf16), GCOLL_OWN_(extreme_f16)},
        {GCOLL_OWN_(f32), GCOLL_OWN_(extreme_f32)},   {GCOLL_OWN_(f64), GCOLL_OWN_(extreme_f64)},
        {GCOLL_OWN_(e4m3), GCOLL_OWN_(extreme_f8)},   {GCOLL_OWN_(e5m2), GCOLL_OWN_(extreme_f8)},
    };
    const size_t tail = end - (end - at) % GCOLL_WIDTH_;
    if (at < tail)
        kernels[pass->type][pass->op == GCOLL_MIN || pass->op == GCOLL_MAX](pass, at, tail);
#ifdef GCOLL_TAIL_
    if (tail < end)
        GCOLL_TAIL_(pass, tail, end);
#endif
}

static inline void GCOLL_OWN_(reduce)(const gcoll_pass_ *pass)
{
    gcoll_run_pass_(pass, GCOLL_OWN_(kernel));
}

#undef GCOLL_READ_PART_
#undef GCOLL_NARROW_KERNEL_
#undef GCOLL_FLOAT_VECTOR_
#undef GCOLL_WORDS_
#undef GCOLL_FLOATS_
#undef GCOLL_OWN_
#undef GCOLL_WIDTH_
#undef GCOLL_TARGET_
#undef GCOLL_REGISTER_
#undef GCOLL_TAIL_
#undef GCOLL_FROM_F16_
#undef GCOLL_TO_F16_

#endif
