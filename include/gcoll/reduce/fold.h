/* The loop of a host kernel and its operators, for vectors of any width and lane type. These are
 * macros because C has no other way to be generic in a type. kernels.h expands them. */
#ifndef GCOLL_REDUCE_FOLD_H
#define GCOLL_REDUCE_FOLD_H

#include "pass.h"

/* Runs a pass on bytes [at, end) of its buffers: one or more whole vectors. */
typedef void (*gcoll_kernel_)(const gcoll_pass_ *pass, size_t at, size_t end);

/* A float narrower than f32. */
typedef struct gcoll_format_ {
    unsigned bits;
    unsigned fraction; /* Bits after the point. */
    unsigned bias;     /* Of the exponent. */
    unsigned largest;  /* The largest finite number; all above it are infinity or NaN. */
} gcoll_format_;

/* gcc can optimize a function whatever the command line says. */
#if defined(__clang__)
#define GCOLL_FUNCTION_ GCOLL_TARGET_ static inline
#else
#define GCOLL_FUNCTION_ __attribute__((optimize("O2", "peel-loops"))) GCOLL_TARGET_ static inline
#endif
#define GCOLL_INLINE_ __attribute__((always_inline)) GCOLL_FUNCTION_

/* Declares a vector type that may lie anywhere. It has at least one lane. */
#define GCOLL_VECTOR_(name, lane, bytes)                                                           \
    typedef lane name __attribute__((vector_size((bytes) > sizeof(lane) ? (bytes) : sizeof(lane)), \
                                     aligned(1), may_alias))

/* Lanes of `a` where the comparison `mask` holds, and of `b` elsewhere. */
#define GCOLL_PICK_(vector, mask, a, b) (((vector)(mask) & (a)) | (~(vector)(mask) & (b)))

/* Operators on floats, as statements that update `a`. */
#define GCOLL_ADD_(a, b)                                                                           \
    (a) += (b);                                                                                    \
    GCOLL_SETTLE_(a)
#define GCOLL_MULTIPLY_(a, b)                                                                      \
    (a) *= (b);                                                                                    \
    GCOLL_SETTLE_(a)

/* MIN and MAX of floats need no arithmetic, only their bits as signed lanes. Those order as the
 * floats do, with -0 below +0, except that two negatives are reversed. */
#define GCOLL_IS_NAN_(a, lane, infinity)                                                           \
    (((a) & (lane)(~0ULL >> (65 - 8 * sizeof(lane)))) > (infinity))
#define GCOLL_EXTREME_(beats, lane, infinity)                                                      \
    a = GCOLL_PICK_(vector,                                                                        \
                    GCOLL_IS_NAN_(a, lane, infinity) |                                             \
                        (~GCOLL_IS_NAN_(b, lane, infinity) & ((beats) ^ ((a & b) < 0))),           \
                    a, b)

/* Folds the operands at byte `at` into the vector `a`. `load(v, p)` reads a vector, `weigh(v, k)`
 * prepares operand k, and the statement `combine` joins `b` to `a`. The first two operands'
 * addresses stay in registers, since most passes have no more. */
#define GCOLL_FOLD_(load, weigh, combine)                                                          \
    load(a, first + at);                                                                           \
    load(b, second + at);                                                                          \
    weigh(a, 0);                                                                                   \
    weigh(b, 1);                                                                                   \
    combine;                                                                                       \
    for (int k = 2; k < operands; k++) {                                                           \
        load(b, (const char *)in[k] + at);                                                         \
        weigh(b, k);                                                                               \
        combine;                                                                                   \
    }

/* What GCOLL_FOLD_ reads of the pass. As locals, they cannot be changed by a store to `out`. */
#define GCOLL_UNPACK_(pass)                                                                        \
    const void *const *const in = (pass)->in;                                                      \
    const char *const first = (const char *)in[0], *const second = (const char *)in[1];            \
    char *const out = (char *)(pass)->out;                                                         \
    const int operands = (pass)->operands

#define GCOLL_LOAD_(v, p) (v) = *(const vector *)(p)
#define GCOLL_AS_IS_(v, k) (void)0
#define GCOLL_SHARE_(v, k)                                                                         \
    if (pass->raw[k]) {                                                                            \
        GCOLL_MULTIPLY_(v, share);                                                                 \
    }

/* 1/ranks. Volatile keeps -ffast-math from estimating it, or from dividing by `ranks` instead.
 * Rounded again to f32 it is still the nearest, as a double has over twice the digits. */
static inline double gcoll_share_(const gcoll_pass_ *pass)
{
    const volatile double share = 1.0 / pass->ranks;
    return share;
}

/* Defines a kernel for elements that are combined in their own width. */
#define GCOLL_KERNEL_WITH_(name, lane, prepare, weigh, combine)                                    \
    GCOLL_FUNCTION_ void GCOLL_OWN_(name)(const gcoll_pass_ *pass, size_t at, size_t end)          \
    {                                                                                              \
        GCOLL_VECTOR_(vector, lane, GCOLL_WIDTH_);                                                 \
        GCOLL_UNPACK_(pass);                                                                       \
        prepare;                                                                                   \
        do {                                                                                       \
            vector a, b;                                                                           \
            GCOLL_FOLD_(GCOLL_LOAD_, weigh, combine)                                               \
            *(vector *)(out + at) = a;                                                             \
        } while ((at += sizeof(vector)) < end);                                                    \
    }
#define GCOLL_KERNEL_(name, lane, combine)                                                         \
    GCOLL_KERNEL_WITH_(name, lane, (void)0, GCOLL_AS_IS_, combine)

/* The kernels of one width of integer. Only MIN and MAX tell signed from unsigned. */
#define GCOLL_INTEGER_KERNELS_(n)                                                                  \
    GCOLL_KERNEL_(sum_##n, uint##n##_t, a += b)                                                    \
    GCOLL_KERNEL_(prod_##n, uint##n##_t, a *= b)                                                   \
    GCOLL_KERNEL_(min_i##n, int##n##_t, a = GCOLL_PICK_(vector, a < b, a, b))                      \
    GCOLL_KERNEL_(max_i##n, int##n##_t, a = GCOLL_PICK_(vector, a > b, a, b))                      \
    GCOLL_KERNEL_(min_u##n, uint##n##_t, a = GCOLL_PICK_(vector, a < b, a, b))                     \
    GCOLL_KERNEL_(max_u##n, uint##n##_t, a = GCOLL_PICK_(vector, a > b, a, b))                     \
    GCOLL_KERNEL_(band_##n, uint##n##_t, a &= b)                                                   \
    GCOLL_KERNEL_(bor_##n, uint##n##_t, a |= b)                                                    \
    GCOLL_KERNEL_(bxor_##n, uint##n##_t, a ^= b)                                                   \
    GCOLL_KERNEL_(land_##n, uint##n##_t, a = ~(vector)((a == 0) | (b == 0)) & 1)                   \
    GCOLL_KERNEL_(lor_##n, uint##n##_t, a = ~(vector)((a | b) == 0) & 1)                           \
    GCOLL_KERNEL_(lxor_##n, uint##n##_t, a = (vector)((a == 0) ^ (b == 0)) & 1)

/* MIN and MAX of a float type, whose bits above `infinity` are NaN. */
#define GCOLL_EXTREME_KERNELS_(type, lane, infinity)                                               \
    GCOLL_KERNEL_(min_##type, lane, GCOLL_EXTREME_(a < b, lane, infinity))                         \
    GCOLL_KERNEL_(max_##type, lane, GCOLL_EXTREME_(a > b, lane, infinity))

/* SUM, PROD and AVG of f32 or f64. */
#define GCOLL_FLOAT_KERNELS_(type, lane)                                                           \
    GCOLL_KERNEL_(sum_##type, lane, GCOLL_ADD_(a, b))                                              \
    GCOLL_KERNEL_(prod_##type, lane, GCOLL_MULTIPLY_(a, b))                                        \
    GCOLL_KERNEL_WITH_(avg_##type, lane, const lane share = (lane)gcoll_share_(pass),              \
                       GCOLL_SHARE_, GCOLL_ADD_(a, b))

/* Defines a kernel for a narrow float, whose gcoll_format_ comes last. A 32-bit lane holds several
 * elements, its parts; taking one part of every lane at a time needs shifts and no shuffles. */
#define GCOLL_LOAD_PART_(v, p) (v) = GCOLL_OWN_(load)(format, p, part)
#define GCOLL_NARROW_KERNEL_(name, prepare, weigh, combine, ...)                                   \
    GCOLL_FUNCTION_ void GCOLL_OWN_(name)(const gcoll_pass_ *pass, size_t at, size_t end)          \
    {                                                                                              \
        const gcoll_format_ format = {__VA_ARGS__};                                                \
        const unsigned parts = GCOLL_OWN_(parts)(format);                                          \
        GCOLL_UNPACK_(pass);                                                                       \
        prepare;                                                                                   \
        do {                                                                                       \
            GCOLL_OWN_(words) packed = {0};                                                        \
            for (unsigned part = 0; part < parts; part++) {                                        \
                GCOLL_OWN_(floats) a, b;                                                           \
                GCOLL_FOLD_(GCOLL_LOAD_PART_, weigh, combine)                                      \
                GCOLL_OWN_(store)(format, out + at, part, a, &packed);                             \
            }                                                                                      \
        } while ((at += sizeof(GCOLL_OWN_(words)) / 4 * parts * format.bits / 8) < end);           \
    }

/* SUM, PROD and AVG of a narrow float. */
#define GCOLL_NARROW_KERNELS_(type, ...)                                                           \
    GCOLL_NARROW_KERNEL_(sum_##type, (void)0, GCOLL_AS_IS_, GCOLL_ADD_(a, b), __VA_ARGS__)         \
    GCOLL_NARROW_KERNEL_(prod_##type, (void)0, GCOLL_AS_IS_, GCOLL_MULTIPLY_(a, b), __VA_ARGS__)   \
    GCOLL_NARROW_KERNEL_(avg_##type, const float share = (float)gcoll_share_(pass), GCOLL_SHARE_,  \
                         GCOLL_ADD_(a, b), __VA_ARGS__)

/* Rows of a table of kernels, in the order of gcoll_op. */
#define GCOLL_INTEGER_ROW_(sign, n)                                                                \
    {                                                                                              \
        GCOLL_OWN_(sum_##n), GCOLL_OWN_(prod_##n), GCOLL_OWN_(min_##sign##n),                      \
            GCOLL_OWN_(max_##sign##n), NULL, GCOLL_OWN_(band_##n), GCOLL_OWN_(bor_##n),            \
            GCOLL_OWN_(bxor_##n), GCOLL_OWN_(land_##n), GCOLL_OWN_(lor_##n), GCOLL_OWN_(lxor_##n)  \
    }
#define GCOLL_FLOAT_ROW_(type)                                                                     \
    {                                                                                              \
        GCOLL_OWN_(sum_##type), GCOLL_OWN_(prod_##type), GCOLL_OWN_(min_##type),                   \
            GCOLL_OWN_(max_##type), GCOLL_OWN_(avg_##type)                                         \
    }

#endif
