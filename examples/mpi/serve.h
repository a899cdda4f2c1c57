/* What the entry points ask of the layer. */
#ifndef SERVE_H
#define SERVE_H

#include "job.h"

/* In place of an MPI error code: nothing was done, and the call is for MPI. */
enum { PASS_ON = -1 };

/* Ends a call that needs copies, or has failed. `status` is that of an attempt without them, or
 * GCOLL_IN_PROGRESS if there was none. */
int serve_slowly(member *m, mpi_call c, gcoll_status status);

INLINED int serve_on(member *m, const mpi_call *c)
{
    job j;
    if (!job_plan(m, c, &j))
        return PASS_ON;
    const gcoll_status status =
        j.in.direct && j.out.direct && job_adds_up(&j) ? job_run(m, &j) : GCOLL_IN_PROGRESS;
    return status == GCOLL_OK ? MPI_SUCCESS : serve_slowly(m, *c, status);
}

/* Gives an MPI error code, which the communicator's handler has seen, or PASS_ON. Of a correct
 * program's ranks, all get PASS_ON or none does. */
INLINED int serve(MPI_Comm comm, const mpi_call *c)
{
    member *m = member_of(comm);
    const int error = m ? serve_on(m, c) : PASS_ON;
    if (error != MPI_SUCCESS && error != PASS_ON) {
        member_abort(m);
        PMPI_Comm_call_errhandler(comm, error);
    }
    return error;
}

/* The same for MPI_Reduce_local. */
INLINED int serve_local(const mpi_call *c)
{
    member *m = member_borrow();
    if (!m)
        return PASS_ON;
    const int error = serve_on(m, c);
    member_give_back();
    if (error != MPI_SUCCESS && error != PASS_ON)
        PMPI_Comm_call_errhandler(MPI_VERSION >= 4 ? MPI_COMM_SELF : MPI_COMM_WORLD, error);
    return error;
}

#endif
