/* MINLOC and MAXLOC. Values are compared by their bits, so no floating-point mode bears on them. */
#ifndef GCOLL_REDUCE_LOCATE_H
#define GCOLL_REDUCE_LOCATE_H

#include "../os/libc.h"
#include "pass.h"

/* How to turn a value's bits, moved to the top of a word, into a key: the least key wins. */
typedef struct gcoll_ordering_ {
    size_t bytes;
    uint64_t flips[2]; /* Of a value whose top bit is clear, and set. */
    uint64_t largest;  /* A magnitude above this is a NaN. */
} gcoll_ordering_;

static inline gcoll_ordering_ gcoll_ordering_of_(gcoll_type type, gcoll_op op)
{
    /* The top 16 bits of each float's infinity, or of its largest number if it has none. */
    static const uint16_t largest[] = {0x7c00, 0x7f80, 0x7f80, 0x7ff0, 0x7e00, 0x7c00};
    const bool real = gcoll_type_is_float(type);
    const uint64_t sign = real || type % 2 == GCOLL_I8 ? UINT64_C(1) << 63 : 0;
    const uint64_t reverse = op == GCOLL_MAXLOC ? UINT64_MAX : 0;
    const gcoll_ordering_ ordering = {gcoll_type_size(type),
                                      {sign ^ reverse, (real ? UINT64_MAX : sign) ^ reverse},
                                      real ? (uint64_t)largest[type - GCOLL_F16] << 48
                                           : UINT64_MAX};
    return ordering;
}

static inline uint64_t gcoll_top_bits_(const char *value, size_t bytes)
{
    uint64_t bits = 0;
    memcpy((char *)&bits + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0 : 8 - bytes), value, bytes);
    return bits;
}

/* The element at `at` of the operand that wins: by its value, and then by the lower index. */
__attribute__((always_inline)) static inline const char *
gcoll_winner_(const gcoll_pass_ *pass, const gcoll_ordering_ *o, size_t bytes, size_t at)
{
    const char *winner = NULL;
    uint64_t least = 0;
    int32_t lowest = 0;
    for (int k = 0; k < pass->operands; k++) {
        const char *pair = (const char *)pass->in[k] + at;
        const uint64_t bits = gcoll_top_bits_(pair, bytes);
        const uint64_t key = (bits << 1 >> 1) > o->largest ? 0 : bits ^ o->flips[bits >> 63];
        int32_t index;
        memcpy(&index, pair + (bytes > 4 ? 8 : 4), sizeof index);
        if (!winner || key < least || (key == least && index < lowest)) {
            winner = pair;
            least = key;
            lowest = index;
        }
    }
    return winner;
}

__attribute__((always_inline)) static inline void
gcoll_locate_each_(const gcoll_pass_ *pass, const gcoll_ordering_ *o, size_t bytes)
{
    const size_t element = bytes > 4 ? 16 : 8;
    for (size_t at = 0; at < pass->count * element; at += element)
        memmove((char *)pass->out + at, gcoll_winner_(pass, o, bytes, at), element);
}

/* Runs a pass of either operator on host memory, with a loop for each width. */
static inline void gcoll_reduce_locations_(const gcoll_pass_ *pass)
{
    const gcoll_ordering_ o = gcoll_ordering_of_(pass->type, pass->op);
    if (o.bytes == 1)
        gcoll_locate_each_(pass, &o, 1);
    else if (o.bytes == 2)
        gcoll_locate_each_(pass, &o, 2);
    else if (o.bytes == 4)
        gcoll_locate_each_(pass, &o, 4);
    else
        gcoll_locate_each_(pass, &o, 8);
}

#endif
