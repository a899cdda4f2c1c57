/* The loop of a host kernel, for vectors of any width and lane type, and the kernels that combine
 * elements in their own width. They are macros because C has no other way to be generic in a type.
 * kernels.h expands them. */
#ifndef GCOLL_REDUCE_FOLD_H
#define GCOLL_REDUCE_FOLD_H

#include "pass.h"

enum { GCOLL_AHEAD_ = 4096 }; /* Bytes by which a prefetch leads. */

/* A float narrower than f32. */
typedef struct gcoll_format_ {
    unsigned bits;
    unsigned fraction; /* Bits after the point. */
    unsigned bias;     /* Of the exponent. */
    unsigned largest;  /* The largest finite number; all above it are infinity or NaN. */
} gcoll_format_;

/* 1/ranks. Volatile keeps -ffast-math from estimating it, or from dividing by `ranks` instead.
 * Rounded again to f32 it is still the nearest, as a double has over twice the digits. */
static inline double gcoll_share_(const gcoll_pass_ *pass)
{
    const volatile double share = 1.0 / pass->ranks;
    return share;
}

/* gcc can optimize a function whatever the command line says. The loops are short enough to run
 * at half speed when they straddle a fetch block. */
#ifdef __clang__
#define GCOLL_FUNCTION_ GCOLL_TARGET_ static inline
#else
#define GCOLL_FUNCTION_                                                                            \
    __attribute__((optimize("O2", "align-loops=32", "align-jumps=32"))) GCOLL_TARGET_ static inline
#endif
#define GCOLL_IN_KERNEL_ __attribute__((always_inline)) GCOLL_FUNCTION_

/* clang needs no telling, and nvcc knows no such pragma. */
#if defined(__clang__) || defined(__NVCC__)
#define GCOLL_UNROLL_TWICE_
#else
#define GCOLL_UNROLL_TWICE_ _Pragma("GCC unroll 2")
#endif

/* Declares a vector type that may lie anywhere. It has at least one lane. */
#define GCOLL_VECTOR_(name, lane, bytes)                                                           \
    typedef lane name __attribute__((vector_size((bytes) > sizeof(lane) ? (bytes) : sizeof(lane)), \
                                     aligned(1), may_alias))

/* Lanes of `a` where the comparison `mask` holds, and of `b` elsewhere. */
#define GCOLL_PICK_(vector, mask, a, b) (((vector)(mask) & (a)) | (~(vector)(mask) & (b)))

/* One operation on floats, such as `a += b`. The asm hides where `a` came from, so that no flag
 * lets the compiler fuse or reorder this operation and the next. */
#define GCOLL_ALONE_(a, assign, b)                                                                 \
    do {                                                                                           \
        (a) assign(b);                                                                             \
        __asm__("" : "+" GCOLL_REGISTER_(a));                                                      \
    } while (0)

/* Opens a kernel. As locals, these cannot be changed by a store to `out`, and stay in registers. */
#define GCOLL_UNPACK_(pass)                                                                        \
    const void *const *const in = (pass)->in;                                                      \
    const char *const first = (const char *)in[0], *const second = (const char *)in[1];            \
    char *const out = (char *)(pass)->out;                                                         \
    const int operands = (pass)->operands

/* Folds the operands at byte `at` into the vector `a`. `load(v, p, k)` reads operand k from `p`,
 * and the statement `combine` joins `b` to `a`. Most passes have two operands. */
#define GCOLL_FOLD_(load, combine)                                                                 \
    load(a, first + at, 0);                                                                        \
    load(b, second + at, 1);                                                                       \
    combine;                                                                                       \
    for (int k = 2; __builtin_expect(k < operands, 0); k++) {                                      \
        load(b, (const char *)in[k] + at, k);                                                      \
        combine;                                                                                   \
    }

/* Folds and stores each vector of bytes [at, end), and returns. There is at least one. */
#define GCOLL_SWEEP_(load, combine)                                                                \
    do {                                                                                           \
        GCOLL_FOLD_(load, combine)                                                                 \
        *(vector *)(out + at) = a;                                                                 \
    } while ((at += sizeof a) < end);                                                              \
    return

#define GCOLL_READ_(v, p, k) (v) = *(const vector *)(p)
#define GCOLL_READ_SHARE_(v, p, k)                                                                 \
    GCOLL_READ_(v, p, k);                                                                          \
    GCOLL_WEIGH_(v, k)
#define GCOLL_WEIGH_(v, k)                                                                         \
    if (pass->raw[k])                                                                              \
    GCOLL_ALONE_(v, *=, share)

/* Defines the kernel for integers of n bits, for every operator but MIN and MAX. */
#define GCOLL_INTEGER_KERNEL_(n)                                                                   \
    GCOLL_FUNCTION_ void GCOLL_OWN_(int##n)(const gcoll_pass_ *pass, size_t at, size_t end)        \
    {                                                                                              \
        GCOLL_VECTOR_(vector, uint##n##_t, GCOLL_WIDTH_);                                          \
        GCOLL_UNPACK_(pass);                                                                       \
        vector a, b;                                                                               \
        switch (pass->op) {                                                                        \
        case GCOLL_PROD:                                                                           \
            GCOLL_SWEEP_(GCOLL_READ_, a *= b);                                                     \
        case GCOLL_BAND:                                                                           \
            GCOLL_SWEEP_(GCOLL_READ_, a &= b);                                                     \
        case GCOLL_BOR:                                                                            \
            GCOLL_SWEEP_(GCOLL_READ_, a |= b);                                                     \
        case GCOLL_BXOR:                                                                           \
            GCOLL_SWEEP_(GCOLL_READ_, a ^= b);                                                     \
        case GCOLL_LAND:                                                                           \
            GCOLL_SWEEP_(GCOLL_READ_, a = ~(vector)((a == 0) | (b == 0)) & 1);                     \
        case GCOLL_LOR:                                                                            \
            GCOLL_SWEEP_(GCOLL_READ_, a = ~(vector)((a | b) == 0) & 1);                            \
        case GCOLL_LXOR:                                                                           \
            GCOLL_SWEEP_(GCOLL_READ_, a = (vector)((a == 0) ^ (b == 0)) & 1);                      \
        default:                                                                                   \
            GCOLL_SWEEP_(GCOLL_READ_, a += b);                                                     \
        }                                                                                          \
    }

/* Defines the kernel for SUM, PROD and AVG of f32 or f64. */
#define GCOLL_FLOAT_KERNEL_(name, lane)                                                            \
    GCOLL_FUNCTION_ void GCOLL_OWN_(name)(const gcoll_pass_ *pass, size_t at, size_t end)          \
    {                                                                                              \
        GCOLL_FLOAT_VECTOR_(vector, lane);                                                         \
        GCOLL_UNPACK_(pass);                                                                       \
        vector a, b;                                                                               \
        if (pass->op == GCOLL_SUM) {                                                               \
            GCOLL_SWEEP_(GCOLL_READ_, GCOLL_ALONE_(a, +=, b));                                     \
        }                                                                                          \
        if (pass->op == GCOLL_PROD) {                                                              \
            GCOLL_SWEEP_(GCOLL_READ_, GCOLL_ALONE_(a, *=, b));                                     \
        }                                                                                          \
        const lane share = (lane)gcoll_share_(pass);                                               \
        GCOLL_SWEEP_(GCOLL_READ_SHARE_, GCOLL_ALONE_(a, +=, b));                                   \
    }

/* Defines a kernel for MIN and MAX. `wins`, if given, corrects a comparison of `a` with `b`. */
#define GCOLL_EXTREME_KERNEL_(name, lane, prepare, wins)                                           \
    GCOLL_FUNCTION_ void GCOLL_OWN_(name)(const gcoll_pass_ *pass, size_t at, size_t end)          \
    {                                                                                              \
        GCOLL_VECTOR_(vector, lane, GCOLL_WIDTH_);                                                 \
        GCOLL_UNPACK_(pass);                                                                       \
        vector a, b;                                                                               \
        prepare;                                                                                   \
        if (pass->op == GCOLL_MIN) {                                                               \
            GCOLL_SWEEP_(GCOLL_READ_, a = GCOLL_PICK_(vector, wins(a < b), a, b));                 \
        }                                                                                          \
        GCOLL_SWEEP_(GCOLL_READ_, a = GCOLL_PICK_(vector, wins(a > b), a, b));                     \
    }

/* Floats are compared as signed integers. Those order as the floats do, with -0 below +0, except
 * that two negatives are reversed. A NaN always wins. */
#define GCOLL_FLOAT_WINS_(beats)                                                                   \
    (((a & magnitude) > last) | (~((b & magnitude) > last) & ((beats) ^ ((a & b) < 0))))

/* The bits of a float type's last magnitude that is not a NaN. */
static inline int64_t gcoll_last_number_(gcoll_type type)
{
    static const int64_t last[] = {0x7c00, 0x7f80, 0x7f800000, 0x7ff0000000000000, 0x7e, 0x7c};
    return last[type - GCOLL_F16];
}

/* Defines MIN and MAX for the signed, unsigned and floating types of n bits. */
#define GCOLL_EXTREME_KERNELS_(n)                                                                  \
    GCOLL_EXTREME_KERNEL_(extreme_i##n, int##n##_t, , )                                            \
    GCOLL_EXTREME_KERNEL_(extreme_u##n, uint##n##_t, , )                                           \
    GCOLL_EXTREME_KERNEL_(extreme_f##n, int##n##_t, const int##n##_t magnitude = INT##n##_MAX;     \
                          const int##n##_t last = (int##n##_t)gcoll_last_number_(pass->type),      \
                          GCOLL_FLOAT_WINS_)

#endif
