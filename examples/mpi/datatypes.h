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

/* Null for a derived datatype, and for some rare ones that gcoll cannot reduce. */
const basic *datatypes_find(MPI_Datatype type);

/* Of any datatype. The size is negative if MPI refuses it on `quiet`, which returns its errors. */
layout datatypes_measure(MPI_Datatype type, MPI_Comm quiet);

/* GCOLL_OP_COUNT if gcoll has no such operator. */
gcoll_op datatypes_operator(MPI_Op op);

#endif
