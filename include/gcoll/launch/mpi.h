/* A bootstrap over an MPI communicator. Without mpi.h on the include path, this offers nothing. */
#ifndef GCOLL_LAUNCH_MPI_H
#define GCOLL_LAUNCH_MPI_H

#include "../transport.h"

#if __has_include(<mpi.h>)
#include <limits.h>
#include <mpi.h>

/* A communicator is a pointer in some MPIs and an integer in others; the context holds either. */
static inline gcoll_status gcoll_mpi_allgather_(void *context, const void *mine, void *all,
                                                size_t bytes)
{
    MPI_Comm comm = (MPI_Comm)(intptr_t)context;
    if (bytes > INT_MAX)
        return GCOLL_ERR_ARGUMENT;
    const int error = MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, comm);
    return error == MPI_SUCCESS ? GCOLL_OK : GCOLL_ERR_SYSTEM;
}

/** A bootstrap for the ranks of an intracommunicator, which is needed only while teams are made.
 *  It blocks in MPI_Allgather, where no timeout applies. Outside MPI_Init and MPI_Finalize, or for
 *  any other communicator, it has no ranks and is refused. */
GCOLL_API gcoll_bootstrap gcoll_mpi_bootstrap(MPI_Comm comm)
{
    gcoll_bootstrap bootstrap = {sizeof bootstrap, 0, 0, gcoll_mpi_allgather_,
                                 (void *)(intptr_t)comm};
    int begun = 0, ended = 0, inter = 0;
    MPI_Initialized(&begun);
    MPI_Finalized(&ended);
    if (!begun || ended || comm == MPI_COMM_NULL ||
        MPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS || inter)
        return bootstrap;
    MPI_Comm_rank(comm, &bootstrap.rank);
    MPI_Comm_size(comm, &bootstrap.size);
    return bootstrap;
}
#endif

#endif
