/* What the entry points ask of the layer: an MPI call, as its caller described it. */
#ifndef LAYER_H
#define LAYER_H

#include <mpi.h>

#include <gcoll/collective.h>

/* In place of an MPI error code: nothing was done, and the call is for MPI. */
enum { PASS_ON = -1 };

/* The blocks of a v or w form's buffer, one for each rank. */
typedef struct listing {
    const void *counts;
    const void *displacements; /* Null if the blocks lie end to end. */
    const MPI_Datatype *types; /* Of a w form, whose displacements are in bytes. */
    bool wide;                 /* The numbers have 64 bits, and are not ints. */
} listing;

typedef struct mpi_buffer {
    const void *base;
    MPI_Count count; /* Of each block, if there is no listing. */
    MPI_Datatype type;
    const listing *listing;
} mpi_buffer;

typedef struct mpi_call {
    gcoll_collective collective;
    mpi_buffer in, out;
    MPI_Op op;
    int root;
} mpi_call;

/* Gives an MPI error code, which the communicator's handler has seen, or PASS_ON. Of a correct
 * program's ranks, all get PASS_ON or none does. */
int serve(MPI_Comm comm, const mpi_call *c);

/* The same for MPI_Reduce_local. */
int serve_local(const mpi_call *c);

#endif
