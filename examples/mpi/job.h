/* Turns an MPI call into one of gcoll's. A correct call is turned down only for a reduction's
 * datatype and operator, which MPI requires to be the same on all ranks. A faulty one is left for
 * MPI to report. */
#ifndef JOB_H
#define JOB_H

#include <gcoll/calls.h>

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

INLINED bool is_scatter(gcoll_collective c)
{
    return c == GCOLL_SCATTER || c == GCOLL_SCATTERV;
}

INLINED bool is_reduce_scatter(gcoll_collective c)
{
    return c == GCOLL_REDUCE_SCATTER || c == GCOLL_REDUCE_SCATTERV;
}

INLINED int blocks_of(const member *m, const mpi_call *c, unsigned shape)
{
    return shape & AT_ROOT && m->rank != c->root ? 0 : shape & EACH ? m->size : (int)(shape & ONE);
}

/* Finds which sides this rank uses. One that MPI_IN_PLACE stands for is left out. */
INLINED bool assign(const member *m, const mpi_call *c, side *in, side *out)
{
    const bool may_be_in_place = c->collective != GCOLL_REDUCE_LOCAL &&
                                 (m->rank == c->root || !gcoll_collective_has_root(c->collective));
    in->blocks = blocks_of(m, c, shapes[c->collective].in);
    out->blocks = blocks_of(m, c, shapes[c->collective].out);
    if (may_be_in_place && is_scatter(c->collective) && c->out.base == MPI_IN_PLACE) {
        out->blocks = 0;
        out->start = GCOLL_IN_PLACE;
    } else if (is_reduce_scatter(c->collective) && c->in.base == MPI_IN_PLACE) {
        in->given = &c->out; /* Programs expect all but the result to stay; gcoll would use it. */
        out->direct = false;
    } else if (may_be_in_place && !is_scatter(c->collective) && c->in.base == MPI_IN_PLACE) {
        in->blocks = 0;
        in->start = GCOLL_IN_PLACE;
    } else if (c->collective == GCOLL_EXSCAN && m->rank == 0) {
        out->blocks = 0;
    }
    return c->root >= 0 && c->root < m->size;
}

/* gcoll's displacements are not negative, so they count from the lowest block. */
INLINED bool survey_listed(const member *m, side *s, size_t *room)
{
    const listing *l = &s->given->listing;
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
INLINED bool survey(const member *m, side *s, size_t *room)
{
    const mpi_buffer *given = s->given;
    if (!s->blocks)
        return true;
    if (given->base == MPI_IN_PLACE)
        return false;
    if (s->operand)
        s->layout = s->operand->layout;
    else if ((given->listing.width ? given->type != MPI_DATATYPE_NULL : given->count != 0) &&
             !describe(m, given->type, &s->layout))
        return false;
    if (given->listing.width)
        return survey_listed(m, s, room);
    block b = {.count = given->count, .layout = s->layout};
    if (!block_count_elements(&b, s->operand))
        return false;
    s->start = (void *)(uintptr_t)given->base;
    s->own = b.elements;
    s->direct &= s->layout.dense || !s->own;
    return s->start || !s->own || !(s->layout.dense || s->operand);
}

/* False if the call is not for gcoll. */
INLINED bool job_plan(const member *m, const mpi_call *c, job *j)
{
    const basic *operand = NULL;
    j->call = c;
    j->op = GCOLL_SUM;
    if (gcoll_collective_reduces(c->collective)) {
        operand = datatypes_find(c->in.type);
        j->op = datatypes_operator(c->op);
        if (!operand || !(operand->ops >> j->op & 1))
            return false;
    }
    j->in = (side){&c->in, operand, .direct = true};
    j->out = (side){&c->out, operand, .direct = true};
    return assign(m, c, &j->in, &j->out) && survey(m, &j->in, m->lists) &&
           survey(m, &j->out, m->lists + 2 * (size_t)m->size);
}

/* Whether this rank's own block has one length on both sides. */
INLINED bool job_adds_up(const job *j)
{
    return !j->in.blocks || !j->out.blocks || j->in.own == j->out.own;
}

/* A call by name is quicker to repeat than gcoll_run. */
INLINED gcoll_status job_run(member *m, const job *j)
{
    const side *from = &j->in, *to = &j->out;
    const void *in = from->start;
    void *out = to->start;
    const size_t count = from->blocks ? from->own : to->own;
    const gcoll_type type = from->operand ? from->operand->type : GCOLL_U8;
    const int root = j->call->root;
    gcoll_team *team = m->team;
    member_begin(m);
    switch (j->call->collective) {
    case GCOLL_ALLREDUCE:
        return gcoll_allreduce(team, in, out, count, type, j->op);
    case GCOLL_REDUCE:
        return gcoll_reduce(team, in, out, count, type, j->op, root);
    case GCOLL_REDUCE_SCATTER:
        return gcoll_reduce_scatter(team, in, out, count, type, j->op);
    case GCOLL_REDUCE_SCATTERV:
        return gcoll_reduce_scatterv(team, in, from->counts, NULL, out, type, j->op);
    case GCOLL_SCAN:
        return gcoll_scan(team, in, out, count, type, j->op);
    case GCOLL_EXSCAN:
        return gcoll_exscan(team, in, out, count, type, j->op);
    case GCOLL_REDUCE_LOCAL:
        return gcoll_reduce_local(team, in, out, count, type, j->op);
    case GCOLL_BCAST:
        return gcoll_bcast(team, out, count, type, root);
    case GCOLL_ALLGATHER:
        return gcoll_allgather(team, in, out, count, type);
    case GCOLL_ALLGATHERV:
        return gcoll_allgatherv(team, in, out, to->counts, to->displacements, type);
    case GCOLL_ALLTOALL:
        return gcoll_alltoall(team, in, out, count, type);
    case GCOLL_ALLTOALLV:
        return gcoll_alltoallv(team, in, from->counts, from->displacements, out, to->counts,
                               to->displacements, type);
    case GCOLL_GATHER:
        return gcoll_gather(team, in, out, count, type, root);
    case GCOLL_GATHERV:
        return gcoll_gatherv(team, in, count, out, to->counts, to->displacements, type, root);
    case GCOLL_SCATTER:
        return gcoll_scatter(team, in, out, count, type, root);
    case GCOLL_SCATTERV:
        return gcoll_scatterv(team, in, from->counts, from->displacements, out, count, type, root);
    default:
        return gcoll_barrier(team);
    }
}

#endif
