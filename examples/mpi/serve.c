/* Turns an MPI call into one of gcoll's. A correct call is passed on only for its communicator, or
 * for a reduction's datatype and operator, which MPI requires to be the same on all ranks. A faulty
 * one is passed on for MPI to report. */
#include "sides.h"

/* What a rank has of a buffer. */
enum { ONE = 1, EACH = 2, AT_ROOT = 4 };

static const struct {
    unsigned char in, out;
} shapes[GCOLL_COLLECTIVE_COUNT] = {[GCOLL_ALLREDUCE] = {ONE, ONE},
                                    [GCOLL_REDUCE] = {ONE, ONE | AT_ROOT},
                                    [GCOLL_REDUCE_SCATTER] = {EACH, ONE},
                                    [GCOLL_REDUCE_SCATTERV] = {EACH, ONE},
                                    [GCOLL_SCAN] = {ONE, ONE},
                                    [GCOLL_EXSCAN] = {ONE, ONE},
                                    [GCOLL_REDUCE_LOCAL] = {ONE, ONE},
                                    [GCOLL_BCAST] = {0, ONE},
                                    [GCOLL_ALLGATHER] = {ONE, EACH},
                                    [GCOLL_ALLGATHERV] = {ONE, EACH},
                                    [GCOLL_ALLTOALL] = {EACH, EACH},
                                    [GCOLL_ALLTOALLV] = {EACH, EACH},
                                    [GCOLL_GATHER] = {ONE, EACH | AT_ROOT},
                                    [GCOLL_GATHERV] = {ONE, EACH | AT_ROOT},
                                    [GCOLL_SCATTER] = {EACH | AT_ROOT, ONE},
                                    [GCOLL_SCATTERV] = {EACH | AT_ROOT, ONE}};

typedef struct job {
    const mpi_call *call;
    gcoll_op op;
    side in, out;
} job;

static bool is_scatter(gcoll_collective c)
{
    return c == GCOLL_SCATTER || c == GCOLL_SCATTERV;
}

static int blocks_of(const member *m, const mpi_call *c, unsigned shape)
{
    return shape & AT_ROOT && m->rank != c->root ? 0 : shape & EACH ? m->size : (int)(shape & ONE);
}

/* Finds which sides this rank uses. One that MPI_IN_PLACE stands for is left out. */
static bool assign(const member *m, const mpi_call *c, side *in, side *out)
{
    const bool may_be_in_place = c->collective != GCOLL_REDUCE_LOCAL &&
                                 (m->rank == c->root || !gcoll_collective_has_root(c->collective));
    in->blocks = blocks_of(m, c, shapes[c->collective].in);
    out->blocks = blocks_of(m, c, shapes[c->collective].out);
    side *other = is_scatter(c->collective) ? in : out, *stand_in = other == in ? out : in;
    if (stand_in->given->base == MPI_IN_PLACE && may_be_in_place) {
        if (stand_in->blocks > other->blocks) /* A reduce-scatter's output holds the whole input. */
            other->blocks = stand_in->blocks;
        stand_in->blocks = 0;
        stand_in->start = GCOLL_IN_PLACE;
    } else if (c->collective == GCOLL_EXSCAN && m->rank == 0) {
        out->blocks = 0;
    }
    return c->root >= 0 && c->root < m->size;
}

/* gcoll's displacements are not negative, so they count from the lowest block. */
static bool survey_listed(const member *m, side *s, size_t *room)
{
    const listing *l = s->given->listing;
    size_t *counts = room, *addresses = room + m->size;
    uintptr_t lowest = UINTPTR_MAX;
    block b = {0};
    if (!l->counts || (!l->displacements && !s->operand))
        return false;
    for (int i = 0; i < s->blocks; i++) {
        if (!block_next(m, s, i, &b) || (b.count && b.type == MPI_DATATYPE_NULL))
            return false;
        counts[i] = b.elements;
        addresses[i] = b.address;
        if (!b.elements)
            continue;
        if (b.layout.dense && !b.address)
            return false;
        s->direct &= b.layout.dense;
        lowest = b.address < lowest ? b.address : lowest;
    }
    for (int i = 0; i < s->blocks; i++)
        addresses[i] = counts[i] ? addresses[i] - lowest : 0;
    s->start = lowest == UINTPTR_MAX ? NULL : (void *)lowest;
    s->own = counts[s->blocks == m->size ? m->rank : 0];
    s->counts = s->blocks == m->size ? counts : NULL;
    s->displacements = l->displacements ? addresses : NULL;
    return true;
}

/* Measures a side. False if MPI would refuse it. The datatype of no items does not matter. */
static inline bool survey(const member *m, side *s, size_t *room)
{
    const mpi_buffer *given = s->given;
    if (!s->blocks)
        return true;
    if (given->base == MPI_IN_PLACE)
        return false;
    if (s->operand)
        s->layout = s->operand->layout;
    else if ((given->listing ? given->type != MPI_DATATYPE_NULL : given->count != 0) &&
             !datatypes_describe(given->type, m->twin, &s->layout))
        return false;
    if (given->listing)
        return survey_listed(m, s, room);
    block b = {.count = given->count, .layout = s->layout};
    if (!block_count_elements(&b, s->operand))
        return false;
    s->start = (void *)(uintptr_t)given->base;
    s->own = b.elements;
    s->direct = s->layout.dense || !s->own;
    return s->start || !s->own || !(s->layout.dense || s->operand);
}

static gcoll_status run(member *m, const job *j)
{
    const gcoll_collective collective = j->call->collective;
    const side *in = &j->in, *out = &j->out;
    const bool listed = j->call->in.listing || j->call->out.listing;
    const size_t own = in->blocks ? in->own : out->own;
    const gcoll_args args = {.collective = collective,
                             .type = in->operand ? in->operand->type : GCOLL_U8,
                             .op = j->op,
                             .root = j->call->root,
                             .count = listed && !gcoll_collective_has_root(collective) ? 0 : own,
                             .in = in->start,
                             .out = out->start,
                             .in_counts = in->operand && !in->blocks ? out->counts : in->counts,
                             .in_displacements = in->displacements,
                             .out_counts = in->operand ? NULL : out->counts,
                             .out_displacements = out->displacements};
    m->idle_polls = 0;
    return gcoll_run(m->team, &args);
}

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
    *status = error ? GCOLL_OK : run(m, &j);
    if (!error && *status == GCOLL_OK && copy_out && !sends)
        error = side_unstage(m, &j.out);
    if (copy_in)
        free(j.in.start);
    if (copy_out)
        free(j.out.start);
    return error;
}

/* gcoll refuses misaligned and overlapping buffers, on which MPIs often work. A refused call was
 * never made, and the other ranks wait for it, so it is made again on copies. */
static int carry_out(member *m, job *j)
{
    gcoll_status status;
    int error = MPI_SUCCESS;
    if (j->in.blocks && j->out.blocks && j->in.own != j->out.own) {
        fprintf(stderr, "gcoll-mpi: %s: rank %d sends itself %zu bytes, but expects %zu\n",
                gcoll_collective_name(j->call->collective), m->rank, j->in.own, j->out.own);
        return MPI_ERR_TRUNCATE;
    }
    if (j->in.direct && j->out.direct)
        status = run(m, j);
    else
        error = run_staged(m, *j, &status);
    if (status == GCOLL_ERR_ARGUMENT) {
        j->in.direct = j->out.direct = false;
        error = run_staged(m, *j, &status);
    }
    return status == GCOLL_OK ? error : error_of(m->team, status);
}

static int serve_on(member *m, const mpi_call *c)
{
    const basic *operand = NULL;
    gcoll_op op = GCOLL_SUM;
    if (gcoll_collective_reduces(c->collective)) {
        operand = datatypes_find(c->in.type);
        op = datatypes_operator(c->op);
        if (!operand || !(operand->ops >> op & 1))
            return PASS_ON;
    }
    job j = {c, op, {&c->in, operand, .direct = true}, {&c->out, operand, .direct = true}};
    if (!assign(m, c, &j.in, &j.out) || !survey(m, &j.in, m->lists) ||
        !survey(m, &j.out, m->lists + 2 * (size_t)m->size))
        return PASS_ON;
    return carry_out(m, &j);
}

int serve(MPI_Comm comm, const mpi_call *c)
{
    member *m = member_of(comm);
    const int error = m ? serve_on(m, c) : PASS_ON;
    if (error == MPI_SUCCESS || error == PASS_ON)
        return error;
    gcoll_team_abort(m->team); /* With no deadline, the others would wait for ever. */
    while (gcoll_team_progress(m->team) == GCOLL_OK)
        ;
    PMPI_Comm_call_errhandler(comm, error);
    return error;
}

int serve_local(const mpi_call *c)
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
