/* A side is a call's input or its output: where its blocks lie, and how gcoll is to see them. */
#ifndef SIDES_H
#define SIDES_H

#include "call.h"
#include "datatypes.h"
#include "members.h"

typedef struct side {
    const mpi_buffer *given;
    const basic *operand; /* Of a reduction. Otherwise gcoll's elements are bytes. */
    int blocks;           /* 0 if this rank does not use the side, 1, or one for each rank. */
    bool direct;          /* gcoll can take the blocks where they lie. */
    layout layout;
    void *start;
    size_t own;                     /* gcoll's elements in this rank's own block. */
    size_t *counts, *displacements; /* The same of each block, or null if all are alike. */
} side;

typedef struct block {
    uintptr_t address; /* It may count from MPI_BOTTOM. */
    MPI_Count count;
    MPI_Datatype type;
    layout layout;
    size_t elements;
} block;

/* False if MPI would refuse the datatype. */
INLINED bool describe(const member *m, MPI_Datatype type, layout *l)
{
    const basic *b = datatypes_find(type);
    *l = b ? b->layout : datatypes_measure(type, m->aside);
    return l->size >= 0;
}

/* Finds gcoll's elements in a block. False if its count cannot be. */
INLINED bool block_count_elements(block *b, const basic *operand)
{
    const size_t each = operand ? operand->elements : (size_t)b->layout.size;
    return b->count >= 0 && !__builtin_mul_overflow((size_t)b->count, each, &b->elements);
}

INLINED MPI_Count listed(const listing *l, const void *numbers, int i)
{
    return l->width > sizeof(int) ? ((const MPI_Count *)numbers)[i] : ((const int *)numbers)[i];
}

/* Moves `b` on to block i, from the block before. False if MPI would refuse the block. */
INLINED bool block_next(const member *m, const side *s, int i, block *b)
{
    const listing *l = &s->given->listing;
    const uintptr_t base = (uintptr_t)s->given->base;
    const uintptr_t end = i ? b->address + (uintptr_t)b->count * (uintptr_t)b->layout.extent : base;
    *b = (block){end, s->given->count, s->given->type, s->layout, 0};
    if (l->width)
        b->count = listed(l, l->counts, s->blocks == m->size ? i : m->rank);
    if (l->types) {
        b->type = l->types[i];
        if (b->count && !describe(m, b->type, &b->layout))
            return false;
    }
    if (l->displacements)
        b->address = base + (uintptr_t)listed(l, l->displacements, i) *
                                (l->types ? 1 : (uintptr_t)b->layout.extent);
    return block_count_elements(b, s->operand);
}

/* Gives a side host memory of its own as its `start`, for the caller to free, in which the blocks
 * lie end to end. With `fill` it copies them there. These two give MPI error codes. */
int side_stage(const member *m, side *s, bool fill);

/* Copies the blocks back. */
int side_unstage(const member *m, const side *s);

#endif
