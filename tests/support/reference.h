/* What a reduction must give, computed slowly and plainly. It shares no code with the library's
 * kernels, and needs the default floating-point flags and environment. */
#ifndef GCOLL_TESTS_REFERENCE_H
#define GCOLL_TESTS_REFERENCE_H

#include <math.h>
#include <string.h>

#include <gcoll/reduce/pass.h>

/* Elements as bits. The machine is little-endian. */

/* Constant sizes spare a call, which is most of the time under an emulator. */
static inline void reference_copy(void *to, const void *from, size_t size)
{
    if (size == 1)
        memcpy(to, from, 1);
    else if (size == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, size);
}

static inline uint64_t reference_bits(gcoll_type type, const void *p, size_t i)
{
    uint64_t bits = 0;
    reference_copy(&bits, (const char *)p + i * gcoll_type_size(type), gcoll_type_size(type));
    return bits;
}

static inline void reference_set_bits(gcoll_type type, void *p, size_t i, uint64_t bits)
{
    reference_copy((char *)p + i * gcoll_type_size(type), &bits, gcoll_type_size(type));
}

static inline uint64_t reference_top_bit(gcoll_type type)
{
    return UINT64_C(1) << ((8 * gcoll_type_size(type) - 1) & 63);
}

/* Floats. */

typedef struct reference_format {
    int fraction;     /* Bits after the point. */
    int bias;         /* Of the exponent. */
    uint64_t largest; /* The bits of the largest finite number. */
} reference_format;

static inline reference_format reference_format_of(gcoll_type type)
{
    static const reference_format formats[] = {{10, 15, 0x7bff},               /* f16 */
                                               {7, 127, 0x7f7f},               /* bf16 */
                                               {23, 127, 0x7f7fffff},          /* f32 */
                                               {52, 1023, 0x7fefffffffffffff}, /* f64 */
                                               {3, 7, 0x7e},                   /* e4m3 */
                                               {2, 15, 0x7b}};                 /* e5m2 */
    return formats[type - GCOLL_F16];
}

static inline double reference_decode(gcoll_type type, uint64_t bits)
{
    const reference_format f = reference_format_of(type);
    const uint64_t top = reference_top_bit(type), one = UINT64_C(1) << f.fraction;
    const uint64_t magnitude = bits & (top - 1), fraction = magnitude % one;
    const int exponent = (int)(magnitude / one);
    double v;
    if (magnitude > f.largest)
        v = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        v = ldexp((double)fraction, 1 - f.bias - f.fraction);
    else
        v = ldexp((double)(one + fraction), exponent - f.bias - f.fraction);
    return bits & top ? -v : v;
}

/* Overflow gives the code after the largest number: infinity, or for E4M3 NaN. */
static inline uint64_t reference_encode(gcoll_type type, double v)
{
    const reference_format f = reference_format_of(type);
    const uint64_t top = reference_top_bit(type), sign = signbit(v) ? top : 0;
    if (isnan(v))
        return top - 1;
    if (isinf(v))
        return sign | (f.largest + 1);
    const int exponent = fabs(v) < ldexp(1, 1 - f.bias) ? 1 - f.bias : ilogb(v);
    const uint64_t units = (uint64_t)nearbyint(ldexp(fabs(v), f.fraction - exponent));
    const uint64_t magnitude = ((uint64_t)(exponent + f.bias - 1) << f.fraction) + units;
    return sign | (magnitude > f.largest ? f.largest + 1 : magnitude);
}

/* Integers. */

static inline bool reference_is_signed(gcoll_type type)
{
    return type == GCOLL_I8 || type == GCOLL_I16 || type == GCOLL_I32 || type == GCOLL_I64;
}

/* Element i, extended to 64 bits. */
static inline uint64_t reference_integer(gcoll_type type, const void *p, size_t i)
{
    const uint64_t bits = reference_bits(type, p, i), top = reference_top_bit(type);
    return reference_is_signed(type) && bits & top ? bits | ~(top - 1) : bits;
}

/* Element i of `p`. A 64-bit integer may be rounded. */
static inline double reference_load(gcoll_type type, const void *p, size_t i)
{
    if (gcoll_type_is_float(type))
        return reference_decode(type, reference_bits(type, p, i));
    const uint64_t v = reference_integer(type, p, i);
    return reference_is_signed(type) ? (double)(int64_t)v : (double)v;
}

/* Sets element i of `p` to `v`, rounded to nearest even. Integers wrap. */
static inline void reference_store(gcoll_type type, void *p, size_t i, double v)
{
    if (gcoll_type_is_float(type)) {
        reference_set_bits(type, p, i, reference_encode(type, v));
        return;
    }
    const uint64_t magnitude = isfinite(v) ? (uint64_t)fmod(nearbyint(fabs(v)), 0x1p64) : 0;
    reference_set_bits(type, p, i, v < 0 ? 0 - magnitude : magnitude);
}

/* Reductions. */

static inline uint64_t reference_combine_integers(gcoll_type type, gcoll_op op, uint64_t a,
                                                  uint64_t b)
{
    const bool less = reference_is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
    switch (op) {
    case GCOLL_PROD:
        return a * b;
    case GCOLL_MIN:
        return less ? a : b;
    case GCOLL_MAX:
        return less ? b : a;
    case GCOLL_BAND:
        return a & b;
    case GCOLL_BOR:
        return a | b;
    case GCOLL_BXOR:
        return a ^ b;
    case GCOLL_LAND:
        return a && b;
    case GCOLL_LOR:
        return a || b;
    case GCOLL_LXOR:
        return !a != !b;
    default:
        return a + b;
    }
}

/* Rounds to the accumulator: f64 for f64, else f32. A double has over twice a float's digits, so
 * one operation rounded to double and then to float is rounded right. Volatile forbids fusing. */
static inline double reference_round(gcoll_type type, double v)
{
    const volatile double rounded = type == GCOLL_F64 ? v : (float)v;
    return rounded;
}

static inline double reference_combine_floats(gcoll_type type, gcoll_op op, double a, double b)
{
    if (op != GCOLL_MIN && op != GCOLL_MAX)
        return reference_round(type, op == GCOLL_PROD ? a * b : a + b);
    if (isnan(a) || isnan(b))
        return NAN;
    const bool less = a < b || (a == b && signbit(a));
    return less == (op == GCOLL_MIN) ? a : b;
}

static inline double reference_operand(const gcoll_pass_ *pass, int k, size_t i)
{
    const double v = reference_load(pass->type, pass->in[k], i);
    if (pass->op != GCOLL_AVG || !pass->raw[k])
        return v;
    return reference_round(pass->type, v * reference_round(pass->type, 1.0 / pass->ranks));
}

/* Runs `pass` on host memory. */
static inline void reference_reduce(const gcoll_pass_ *pass)
{
    const gcoll_type type = pass->type;
    for (size_t i = 0; i < pass->count; i++) {
        if (gcoll_type_is_float(type)) {
            double v = reference_operand(pass, 0, i);
            for (int k = 1; k < pass->operands; k++)
                v = reference_combine_floats(type, pass->op, v, reference_operand(pass, k, i));
            reference_store(type, pass->out, i, v);
        } else {
            uint64_t v = reference_integer(type, pass->in[0], i);
            for (int k = 1; k < pass->operands; k++)
                v = reference_combine_integers(type, pass->op, v,
                                               reference_integer(type, pass->in[k], i));
            reference_set_bits(type, pass->out, i, v);
        }
    }
}

/* The index of the first element that differs, or `count`. Any NaN equals any NaN. */
static inline size_t reference_differs(gcoll_type type, const void *a, const void *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (reference_bits(type, a, i) != reference_bits(type, b, i) &&
            !(isnan(reference_load(type, a, i)) && isnan(reference_load(type, b, i))))
            return i;
    return count;
}

/* Test data. */

/* The next of a sequence of random numbers (SplitMix64). Any seed will do. */
static inline uint64_t reference_random(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint64_t reference_random_integer(gcoll_type type, uint64_t *seed)
{
    const uint64_t pick = reference_random(seed), bits = reference_random(seed);
    switch (pick % 8) {
    case 0:
        return 0;
    case 1:
        return bits % 7 - 3;
    case 2:
        return reference_top_bit(type) + bits % 3 - 1;
    case 3:
        return UINT64_C(1) << bits % 64;
    default:
        return bits;
    }
}

static inline uint64_t reference_random_float(gcoll_type type, uint64_t *seed)
{
    const reference_format f = reference_format_of(type);
    const uint64_t pick = reference_random(seed), bits = reference_random(seed);
    const uint64_t top = reference_top_bit(type), sign = pick & 32 ? top : 0;
    const uint64_t unit = UINT64_C(1) << f.fraction, one = (uint64_t)f.bias * unit;
    const uint64_t edges[] = {1, unit - 1, unit, one, f.largest, f.largest + 1, top - 1};
    switch (pick % 32) {
    case 0:
    case 1:
        return sign;
    case 2:
    case 3:
        return sign | edges[bits % (sizeof edges / sizeof *edges)];
    case 4:
    case 5: /* Subnormal, or nearly. */
        return sign | bits % (2 * unit);
    case 6: /* Sums overflow. */
        return sign | (f.largest - bits % unit);
    case 7: /* Added to a number between 1 and 2, a tie. */
        return sign | reference_encode(type, ldexp(bits & 1 ? 1 : 3, -f.fraction - 1));
    case 8:
    case 9:
    case 10:
    case 11:
        return bits;
    default: /* From 1/4 to 4. */
        return sign | (one - 2 * unit + bits % (4 * unit));
    }
}

/* Fills `p` with ordinary numbers, random bits and edge values, and advances `seed`. */
static inline void reference_fill(gcoll_type type, void *p, size_t count, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++)
        reference_set_bits(type, p, i,
                           gcoll_type_is_float(type) ? reference_random_float(type, seed)
                                                     : reference_random_integer(type, seed));
}

#endif
