/* The collectives that the layer replaces. intercept.c includes this for each width of count, with
 * NAME, COUNT and OFFSET defined. */

/* clang-format off */
#define PLAIN(base, count, type) {base, count, type, {NULL, NULL, NULL, 0}}
#define NO_BUFFER PLAIN(NULL, 0, MPI_DATATYPE_NULL)
#define LISTED(base, counts, displacements, type, types) \
    {base, 0, type, {counts, displacements, types, sizeof(COUNT)}}
/* clang-format on */

int NAME(MPI_Bcast)(void *data, COUNT count, MPI_Datatype type, int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_BCAST, root, MPI_OP_NULL, NO_BUFFER, PLAIN(data, count, type)};
    SERVE_OR(NAME(PMPI_Bcast)(data, count, type, root, comm));
}

int NAME(MPI_Allreduce)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLREDUCE, 0, op, PLAIN(in, count, type), PLAIN(out, count, type)};
    SERVE_OR(NAME(PMPI_Allreduce)(in, out, count, type, op, comm));
}

int NAME(MPI_Reduce)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op, int root,
                     MPI_Comm comm)
{
    const mpi_call c = {GCOLL_REDUCE, root, op, PLAIN(in, count, type), PLAIN(out, count, type)};
    SERVE_OR(NAME(PMPI_Reduce)(in, out, count, type, op, root, comm));
}

int NAME(MPI_Reduce_scatter_block)(const void *in, void *out, COUNT count, MPI_Datatype type,
                                   MPI_Op op, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_REDUCE_SCATTER, 0, op, PLAIN(in, count, type),
                        PLAIN(out, count, type)};
    SERVE_OR(NAME(PMPI_Reduce_scatter_block)(in, out, count, type, op, comm));
}

int NAME(MPI_Reduce_scatter)(const void *in, void *out, const COUNT counts[], MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_REDUCE_SCATTERV, 0, op, LISTED(in, counts, NULL, type, NULL),
                        LISTED(out, counts, NULL, type, NULL)};
    SERVE_OR(NAME(PMPI_Reduce_scatter)(in, out, counts, type, op, comm));
}

int NAME(MPI_Scan)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    const mpi_call c = {GCOLL_SCAN, 0, op, PLAIN(in, count, type), PLAIN(out, count, type)};
    SERVE_OR(NAME(PMPI_Scan)(in, out, count, type, op, comm));
}

int NAME(MPI_Exscan)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op,
                     MPI_Comm comm)
{
    const mpi_call c = {GCOLL_EXSCAN, 0, op, PLAIN(in, count, type), PLAIN(out, count, type)};
    SERVE_OR(NAME(PMPI_Exscan)(in, out, count, type, op, comm));
}

int NAME(MPI_Reduce_local)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op)
{
    const mpi_call c = {GCOLL_REDUCE_LOCAL, 0, op, PLAIN(in, count, type), PLAIN(out, count, type)};
    const int error = tally(serve_local(&c));
    return error != PASS_ON ? error : NAME(PMPI_Reduce_local)(in, out, count, type, op);
}

int NAME(MPI_Allgather)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                        COUNT out_count, MPI_Datatype out_type, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLGATHER, 0, MPI_OP_NULL, PLAIN(in, in_count, in_type),
                        PLAIN(out, out_count, out_type)};
    SERVE_OR(NAME(PMPI_Allgather)(in, in_count, in_type, out, out_count, out_type, comm));
}

int NAME(MPI_Allgatherv)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                         const COUNT counts[], const OFFSET offsets[], MPI_Datatype out_type,
                         MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLGATHERV, 0, MPI_OP_NULL, PLAIN(in, in_count, in_type),
                        LISTED(out, counts, offsets, out_type, NULL)};
    SERVE_OR(NAME(PMPI_Allgatherv)(in, in_count, in_type, out, counts, offsets, out_type, comm));
}

int NAME(MPI_Gather)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                     COUNT out_count, MPI_Datatype out_type, int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_GATHER, root, MPI_OP_NULL, PLAIN(in, in_count, in_type),
                        PLAIN(out, out_count, out_type)};
    SERVE_OR(NAME(PMPI_Gather)(in, in_count, in_type, out, out_count, out_type, root, comm));
}

int NAME(MPI_Gatherv)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                      const COUNT counts[], const OFFSET offsets[], MPI_Datatype out_type, int root,
                      MPI_Comm comm)
{
    const mpi_call c = {GCOLL_GATHERV, root, MPI_OP_NULL, PLAIN(in, in_count, in_type),
                        LISTED(out, counts, offsets, out_type, NULL)};
    SERVE_OR(NAME(PMPI_Gatherv)(in, in_count, in_type, out, counts, offsets, out_type, root, comm));
}

int NAME(MPI_Scatter)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                      COUNT out_count, MPI_Datatype out_type, int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_SCATTER, root, MPI_OP_NULL, PLAIN(in, in_count, in_type),
                        PLAIN(out, out_count, out_type)};
    SERVE_OR(NAME(PMPI_Scatter)(in, in_count, in_type, out, out_count, out_type, root, comm));
}

int NAME(MPI_Scatterv)(const void *in, const COUNT counts[], const OFFSET offsets[],
                       MPI_Datatype in_type, void *out, COUNT out_count, MPI_Datatype out_type,
                       int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_SCATTERV, root, MPI_OP_NULL,
                        LISTED(in, counts, offsets, in_type, NULL),
                        PLAIN(out, out_count, out_type)};
    SERVE_OR(
        NAME(PMPI_Scatterv)(in, counts, offsets, in_type, out, out_count, out_type, root, comm));
}

int NAME(MPI_Alltoall)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                       COUNT out_count, MPI_Datatype out_type, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLTOALL, 0, MPI_OP_NULL, PLAIN(in, in_count, in_type),
                        PLAIN(out, out_count, out_type)};
    SERVE_OR(NAME(PMPI_Alltoall)(in, in_count, in_type, out, out_count, out_type, comm));
}

int NAME(MPI_Alltoallv)(const void *in, const COUNT in_counts[], const OFFSET in_offsets[],
                        MPI_Datatype in_type, void *out, const COUNT out_counts[],
                        const OFFSET out_offsets[], MPI_Datatype out_type, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLTOALLV, 0, MPI_OP_NULL,
                        LISTED(in, in_counts, in_offsets, in_type, NULL),
                        LISTED(out, out_counts, out_offsets, out_type, NULL)};
    SERVE_OR(NAME(PMPI_Alltoallv)(in, in_counts, in_offsets, in_type, out, out_counts, out_offsets,
                                  out_type, comm));
}

int NAME(MPI_Alltoallw)(const void *in, const COUNT in_counts[], const OFFSET in_offsets[],
                        const MPI_Datatype in_types[], void *out, const COUNT out_counts[],
                        const OFFSET out_offsets[], const MPI_Datatype out_types[], MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLTOALLV, 0, MPI_OP_NULL,
                        LISTED(in, in_counts, in_offsets, MPI_DATATYPE_NULL, in_types),
                        LISTED(out, out_counts, out_offsets, MPI_DATATYPE_NULL, out_types)};
    SERVE_OR(NAME(PMPI_Alltoallw)(in, in_counts, in_offsets, in_types, out, out_counts, out_offsets,
                                  out_types, comm));
}

#undef PLAIN
#undef NO_BUFFER
#undef LISTED
#undef NAME
#undef COUNT
#undef OFFSET
