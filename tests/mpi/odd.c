/* Calls that are unusual, or wrong. */
#include <limits.h>

#include "suite.h"

static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    memcpy(inout, in, (size_t)*count * (size_t)bytes);
}

static void check_foreign_reductions(void)
{
    MPI_Op op;
    int first = rank + 5, other = 0;
    long double wide = 1;
    double complex_unit[2] = {rank != 0, rank == 0};
    MPI_Op_create(keep_left, false, &op);
    PASSED_ON(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, op, MPI_COMM_WORLD));
    PASSED_ON(MPI_Reduce_local(&first, &other, 1, MPI_INT, op));
    PASSED_ON(MPI_Scan(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    PASSED_ON(MPI_Allreduce(MPI_IN_PLACE, complex_unit, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD,
                            MPI_COMM_WORLD));
    CHECK(other == 5 && wide == rank + 1 && complex_unit[0] == 0 && complex_unit[1] == 1);
    MPI_Op_free(&op);
}

static void check_signs(void)
{
    long number = rank ? 1 : -1;
    unsigned long natural = rank ? 1 : ULONG_MAX;
    SERVED(MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_LONG, MPI_MIN, MPI_COMM_WORLD));
    SERVED(MPI_Allreduce(MPI_IN_PLACE, &natural, 1, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD));
    CHECK(number == -1 && natural == ULONG_MAX);
}

static void check_padding_is_kept(void)
{
    struct {
        double value;
        int index, beside;
    } best = {-rank, rank, rank + 9};
    SERVED(MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD));
    CHECK(best.value == 1 - size && best.index == size - 1 && best.beside == rank + 9);
}

/* Such a datatype is predefined though it has no name, and may not be freed. */
static void check_fortran_kind(void)
{
    MPI_Datatype real, pair;
    float two[2] = {(float)rank, 1};
    MPI_Type_create_f90_real(6, 30, &real);
    MPI_Type_contiguous(2, real, &pair);
    MPI_Type_commit(&pair);
    SERVED(MPI_Bcast(two, 1, pair, 1, MPI_COMM_WORLD));
    CHECK(two[0] == 1);
    MPI_Type_free(&pair);
}

/* Only rank 0's buffers are of a kind that gcoll refuses: misaligned, and then overlapping. */
static void check_awkward_buffers(void)
{
    _Alignas(double) char bytes[1 + sizeof(double)];
    double sum = 1;
    int all[MOST_RANKS] = {rank + 1}, own = rank + 1;
    char *place = memcpy(bytes + (rank == 0), &sum, sizeof sum);
    SERVED(MPI_Allreduce(MPI_IN_PLACE, place, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    memcpy(&sum, place, sizeof sum);
    SERVED(MPI_Allgather(rank ? &own : all, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD));
    CHECK(sum == size && all[0] == 1 && all[size - 1] == size);
}

/* The root sends from absolute addresses, and the others receive packed bytes. */
static void check_bottom_and_packed(void)
{
    static double real = 2.5;
    int whole = 7, position = 0;
    char packed[sizeof real + sizeof whole];
    MPI_Aint addresses[2];
    MPI_Datatype both;
    MPI_Get_address(&real, &addresses[0]);
    MPI_Get_address(&whole, &addresses[1]);
    MPI_Type_create_struct(2, (const int[]){1, 1}, addresses,
                           (const MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &both);
    MPI_Type_commit(&both);
    if (rank == 0) {
        SERVED(MPI_Bcast(MPI_BOTTOM, 1, both, 0, MPI_COMM_WORLD));
    } else {
        real = whole = 0;
        SERVED(MPI_Bcast(packed, sizeof packed, MPI_PACKED, 0, MPI_COMM_WORLD));
        MPI_Unpack(packed, sizeof packed, &position, &real, 1, MPI_DOUBLE, MPI_COMM_WORLD);
        MPI_Unpack(packed, sizeof packed, &position, &whole, 1, MPI_INT, MPI_COMM_WORLD);
    }
    CHECK(real == 2.5 && whole == 7);
    MPI_Type_free(&both);
}

/* The displacements are negative, and what only the root needs is missing elsewhere. */
static void check_ignored_arguments(void)
{
    int all[MOST_RANKS] = {0}, ones[MOST_RANKS], offsets[MOST_RANKS], own = rank + 1;
    for (int i = 0; i < size; i++)
        ones[i] = 1, offsets[i] = -i;
    if (rank == 0)
        SERVED(MPI_Gatherv(&own, 1, MPI_INT, &all[size - 1], ones, offsets, MPI_INT, 0,
                           MPI_COMM_WORLD));
    else
        SERVED(
            MPI_Gatherv(&own, 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD));
    CHECK(rank || (all[0] == size && all[size - 1] == 1));
#if MPI_VERSION >= 4 /* One rank's large-count call meets the others' plain one. */
    MPI_Count wide_ones[MOST_RANKS];
    MPI_Aint wide_offsets[MOST_RANKS];
    for (int i = 0; i < size; i++)
        wide_ones[i] = 1, wide_offsets[i] = offsets[i] = i;
    if (rank == 0)
        SERVED(MPI_Allgatherv_c(&own, 1, MPI_INT, all, wide_ones, wide_offsets, MPI_INT,
                                MPI_COMM_WORLD));
    else
        SERVED(MPI_Allgatherv(&own, 1, MPI_INT, all, ones, offsets, MPI_INT, MPI_COMM_WORLD));
    CHECK(all[0] == 1 && all[size - 1] == size);
#endif
}

void check_odd_calls(void)
{
    check_foreign_reductions();
    check_signs();
    check_fortran_kind();
    check_padding_is_kept();
    check_awkward_buffers();
    check_bottom_and_packed();
    check_ignored_arguments();
}

static int class_of(int error, atomic_int *tally)
{
    int class;
    ++*tally;
    MPI_Error_class(error, &class);
    return class;
}

void check_errors(void)
{
    MPI_Comm comm;
    MPI_Datatype uncommitted;
    int in[2] = {0}, out[2 * MOST_RANKS];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
    CHECK(class_of(MPI_Bcast(in, 1, MPI_INT, size, comm), &passed_on) == MPI_ERR_ROOT);
    CHECK(class_of(MPI_Bcast(in, -1, MPI_INT, 0, comm), &passed_on) == MPI_ERR_COUNT);
    CHECK(class_of(MPI_Bcast(out, 1, uncommitted, 0, comm), &passed_on) == MPI_ERR_TYPE);
    CHECK(class_of(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, comm), &passed_on) == MPI_ERR_TYPE);
    CHECK(class_of(MPI_Scan(in, out, 1, MPI_FLOAT, MPI_BAND, comm), &passed_on) == MPI_ERR_OP);
    SERVED(MPI_Barrier(comm));
    PMPI_Barrier(comm);
    /* Rank 0 sends more than it receives. The others, which have no deadline, must hear of it. */
    CHECK(class_of(MPI_Allgather(in, rank ? 1 : 2, MPI_INT, out, 1, MPI_INT, comm), &served) ==
          (rank ? MPI_ERR_OTHER : MPI_ERR_TRUNCATE));
    PMPI_Barrier(comm);
    MPI_Type_free(&uncommitted);
    MPI_Comm_free(&comm);
}
