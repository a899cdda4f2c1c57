/* Serves the calls whose buffers gcoll cannot take where they lie. */
#include <stdio.h>
#include <stdlib.h>

#include "serve.h"

/* Runs a call, with copies of the sides that are not direct. */
static int run_staged(member *m, job j, gcoll_status *status)
{
    const gcoll_collective collective = j.call->collective;
    const bool sends = collective == GCOLL_BCAST && m->rank == j.call->root;
    const bool reads_out =
        sends || j.in.start == GCOLL_IN_PLACE || collective == GCOLL_REDUCE_LOCAL;
    const bool copy_in = j.in.blocks && !j.in.direct, copy_out = j.out.blocks && !j.out.direct;
    const int in_error = copy_in ? side_stage(m, &j.in, true) : MPI_SUCCESS;
    const int out_error = copy_out ? side_stage(m, &j.out, reads_out) : MPI_SUCCESS;
    int error = in_error ? in_error : out_error;
    *status = error ? GCOLL_OK : job_run(m, &j);
    if (!error && *status == GCOLL_OK && copy_out && !sends)
        error = side_unstage(m, &j.out);
    if (copy_in)
        free(j.in.start);
    if (copy_out)
        free(j.out.start);
    return error;
}

/* gcoll refuses misaligned and overlapping buffers, on which MPIs often work. A refused call was
 * never made, and the other ranks wait for it, so it is made again with both sides copied. */
int serve_slowly(member *m, mpi_call c, gcoll_status status)
{
    job j;
    int error = MPI_SUCCESS;
    if (!job_plan(m, &c, &j))
        return MPI_ERR_INTERN;
    if (!job_adds_up(&j)) {
        fprintf(stderr, "gcoll-mpi: %s: rank %d sends itself %zu bytes, but expects %zu\n",
                gcoll_collective_name(c.collective), m->rank, j.in.own, j.out.own);
        return MPI_ERR_TRUNCATE;
    }
    if (status == GCOLL_IN_PROGRESS)
        error = run_staged(m, j, &status);
    if (status == GCOLL_ERR_ARGUMENT) {
        j.in.direct = j.out.direct = false;
        error = run_staged(m, j, &status);
    }
    return status == GCOLL_OK ? error : error_of(m->team, status);
}
