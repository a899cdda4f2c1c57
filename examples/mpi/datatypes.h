/* MPI's datatypes and operators in gcoll's terms. */
#ifndef DATATYPES_H
#define DATATYPES_H

#include <mpi.h>

#include <gcoll/types.h>

/* How the items of a datatype lie in memory. */
typedef struct layout {
    MPI_Count size, extent;
    bool dense; /* They are their own packed form: no gaps, and in order. */
} layout;

/* A predefined datatype. */
typedef struct basic {
    MPI_Datatype handle;
    layout layout;
    gcoll_type type;
    unsigned ops;    /* A bit for each gcoll_op that MPI defines on it, and that gcoll can do. */
    size_t elements; /* Of gcoll's in one item: 2 in a complex number. */
} basic;

/* Comes before the others, once MPI has started. */
void datatypes_prepare(void);

/* The predefined datatypes, hashed by handle. No handle is zero. */
enum { SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS };
extern basic datatypes_table[SLOTS];

static inline basic *datatypes_slot(MPI_Datatype type)
{
    size_t i = (uint64_t)(uintptr_t)type * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    while (datatypes_table[i].handle != type && datatypes_table[i].handle)
        i = (i + 1) % SLOTS;
    return &datatypes_table[i];
}

/* Null for a derived datatype, and for some rare ones that gcoll cannot reduce. */
static inline const basic *datatypes_find(MPI_Datatype type)
{
    const basic *b = datatypes_slot(type);
    return b->handle ? b : NULL;
}

/* Of any datatype. The size is negative if MPI refuses it on `quiet`, which returns its errors. */
layout datatypes_measure(MPI_Datatype type, MPI_Comm quiet);

/* GCOLL_OP_COUNT if gcoll has no such operator. */
static inline gcoll_op datatypes_operator(MPI_Op op)
{
    static const MPI_Op ops[GCOLL_OP_COUNT] = {
        [GCOLL_SUM] = MPI_SUM,   [GCOLL_PROD] = MPI_PROD,     [GCOLL_MIN] = MPI_MIN,
        [GCOLL_MAX] = MPI_MAX,   [GCOLL_BAND] = MPI_BAND,     [GCOLL_BOR] = MPI_BOR,
        [GCOLL_BXOR] = MPI_BXOR, [GCOLL_LAND] = MPI_LAND,     [GCOLL_LOR] = MPI_LOR,
        [GCOLL_LXOR] = MPI_LXOR, [GCOLL_MINLOC] = MPI_MINLOC, [GCOLL_MAXLOC] = MPI_MAXLOC};
    int i = 0;
    while (i < GCOLL_OP_COUNT && ops[i] != op)
        i++;
    return (gcoll_op)i;
}

#endif
