/* An MPI call, as its caller described it. */
#ifndef CALL_H
#define CALL_H

#include <mpi.h>

#include <gcoll/collective.h>

/* For the way from an entry point to gcoll. Each gets a copy from which the compiler has dropped
 * what its collective does not need. */
#define INLINED __attribute__((always_inline)) static inline

/* The blocks of a v or w form's buffer, one for each rank. */
typedef struct listing {
    const void *counts;
    const void *displacements; /* Null if the blocks lie end to end. */
    const MPI_Datatype *types; /* Of a w form, whose displacements are in bytes. */
    size_t width;              /* The bytes of each number; 0 if the buffer has no listing. */
} listing;

typedef struct mpi_buffer {
    const void *base;
    MPI_Count count; /* Of each block, if there is no listing. */
    MPI_Datatype type;
    listing listing;
} mpi_buffer;

typedef struct mpi_call {
    gcoll_collective collective;
    int root;
    MPI_Op op;
    mpi_buffer in, out;
} mpi_call;

#endif
