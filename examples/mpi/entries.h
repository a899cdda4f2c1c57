/* The collectives that the layer replaces. intercept.c includes this for each width of count, with
 * NAME, COUNT and OFFSET defined. */

/* clang-format off */
#define LISTED(base, counts, displacements, type, types) \
    {base, 0, type, &(const listing){counts, displacements, types, sizeof(COUNT) > sizeof(int)}}
/* clang-format on */

int NAME(MPI_Bcast)(void *data, COUNT count, MPI_Datatype type, int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_BCAST, .out = {data, count, type, NULL}, .root = root};
    SERVE_OR(NAME(PMPI_Bcast)(data, count, type, root, comm));
}

int NAME(MPI_Allreduce)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm)
{
    const mpi_call c = {
        GCOLL_ALLREDUCE, {in, count, type, NULL}, {out, count, type, NULL}, .op = op};
    SERVE_OR(NAME(PMPI_Allreduce)(in, out, count, type, op, comm));
}

int NAME(MPI_Reduce)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op, int root,
                     MPI_Comm comm)
{
    const mpi_call c = {GCOLL_REDUCE, {in, count, type, NULL}, {out, count, type, NULL}, op, root};
    SERVE_OR(NAME(PMPI_Reduce)(in, out, count, type, op, root, comm));
}

int NAME(MPI_Reduce_scatter_block)(const void *in, void *out, COUNT count, MPI_Datatype type,
                                   MPI_Op op, MPI_Comm comm)
{
    const mpi_call c = {
        GCOLL_REDUCE_SCATTER, {in, count, type, NULL}, {out, count, type, NULL}, .op = op};
    SERVE_OR(NAME(PMPI_Reduce_scatter_block)(in, out, count, type, op, comm));
}

int NAME(MPI_Reduce_scatter)(const void *in, void *out, const COUNT counts[], MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_REDUCE_SCATTERV, LISTED(in, counts, NULL, type, NULL),
                        LISTED(out, counts, NULL, type, NULL), .op = op};
    SERVE_OR(NAME(PMPI_Reduce_scatter)(in, out, counts, type, op, comm));
}

int NAME(MPI_Scan)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    const mpi_call c = {GCOLL_SCAN, {in, count, type, NULL}, {out, count, type, NULL}, .op = op};
    SERVE_OR(NAME(PMPI_Scan)(in, out, count, type, op, comm));
}

int NAME(MPI_Exscan)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op,
                     MPI_Comm comm)
{
    const mpi_call c = {GCOLL_EXSCAN, {in, count, type, NULL}, {out, count, type, NULL}, .op = op};
    SERVE_OR(NAME(PMPI_Exscan)(in, out, count, type, op, comm));
}

int NAME(MPI_Reduce_local)(const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op)
{
    const mpi_call c = {
        GCOLL_REDUCE_LOCAL, {in, count, type, NULL}, {out, count, type, NULL}, .op = op};
    const int error = tally(serve_local(&c));
    return error != PASS_ON ? error : NAME(PMPI_Reduce_local)(in, out, count, type, op);
}

int NAME(MPI_Allgather)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                        COUNT out_count, MPI_Datatype out_type, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLGATHER, .in = {in, in_count, in_type, NULL},
                        .out = {out, out_count, out_type, NULL}};
    SERVE_OR(NAME(PMPI_Allgather)(in, in_count, in_type, out, out_count, out_type, comm));
}

int NAME(MPI_Allgatherv)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                         const COUNT counts[], const OFFSET offsets[], MPI_Datatype out_type,
                         MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLGATHERV, .in = {in, in_count, in_type, NULL},
                        .out = LISTED(out, counts, offsets, out_type, NULL)};
    SERVE_OR(NAME(PMPI_Allgatherv)(in, in_count, in_type, out, counts, offsets, out_type, comm));
}

int NAME(MPI_Gather)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                     COUNT out_count, MPI_Datatype out_type, int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_GATHER,
                        {in, in_count, in_type, NULL},
                        {out, out_count, out_type, NULL},
                        .root = root};
    SERVE_OR(NAME(PMPI_Gather)(in, in_count, in_type, out, out_count, out_type, root, comm));
}

int NAME(MPI_Gatherv)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                      const COUNT counts[], const OFFSET offsets[], MPI_Datatype out_type, int root,
                      MPI_Comm comm)
{
    const mpi_call c = {GCOLL_GATHERV,
                        {in, in_count, in_type, NULL},
                        LISTED(out, counts, offsets, out_type, NULL),
                        .root = root};
    SERVE_OR(NAME(PMPI_Gatherv)(in, in_count, in_type, out, counts, offsets, out_type, root, comm));
}

int NAME(MPI_Scatter)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                      COUNT out_count, MPI_Datatype out_type, int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_SCATTER,
                        {in, in_count, in_type, NULL},
                        {out, out_count, out_type, NULL},
                        .root = root};
    SERVE_OR(NAME(PMPI_Scatter)(in, in_count, in_type, out, out_count, out_type, root, comm));
}

int NAME(MPI_Scatterv)(const void *in, const COUNT counts[], const OFFSET offsets[],
                       MPI_Datatype in_type, void *out, COUNT out_count, MPI_Datatype out_type,
                       int root, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_SCATTERV,
                        LISTED(in, counts, offsets, in_type, NULL),
                        {out, out_count, out_type, NULL},
                        .root = root};
    SERVE_OR(
        NAME(PMPI_Scatterv)(in, counts, offsets, in_type, out, out_count, out_type, root, comm));
}

int NAME(MPI_Alltoall)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                       COUNT out_count, MPI_Datatype out_type, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLTOALL, .in = {in, in_count, in_type, NULL},
                        .out = {out, out_count, out_type, NULL}};
    SERVE_OR(NAME(PMPI_Alltoall)(in, in_count, in_type, out, out_count, out_type, comm));
}

int NAME(MPI_Alltoallv)(const void *in, const COUNT in_counts[], const OFFSET in_offsets[],
                        MPI_Datatype in_type, void *out, const COUNT out_counts[],
                        const OFFSET out_offsets[], MPI_Datatype out_type, MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLTOALLV, .in = LISTED(in, in_counts, in_offsets, in_type, NULL),
                        .out = LISTED(out, out_counts, out_offsets, out_type, NULL)};
    SERVE_OR(NAME(PMPI_Alltoallv)(in, in_counts, in_offsets, in_type, out, out_counts, out_offsets,
                                  out_type, comm));
}

int NAME(MPI_Alltoallw)(const void *in, const COUNT in_counts[], const OFFSET in_offsets[],
                        const MPI_Datatype in_types[], void *out, const COUNT out_counts[],
                        const OFFSET out_offsets[], const MPI_Datatype out_types[], MPI_Comm comm)
{
    const mpi_call c = {GCOLL_ALLTOALLV,
                        .in = LISTED(in, in_counts, in_offsets, MPI_DATATYPE_NULL, in_types),
                        .out = LISTED(out, out_counts, out_offsets, MPI_DATATYPE_NULL, out_types)};
    SERVE_OR(NAME(PMPI_Alltoallw)(in, in_counts, in_offsets, in_types, out, out_counts, out_offsets,
                                  out_types, comm));
}

#undef LISTED
#undef NAME
#undef COUNT
#undef OFFSET
