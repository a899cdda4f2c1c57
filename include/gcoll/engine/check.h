/* Refusing bad arguments, before anything moves. */
#ifndef GCOLL_ENGINE_CHECK_H
#define GCOLL_ENGINE_CHECK_H

#include "extent.h"
#include "paired.h"
#include "tags.h"

#define GCOLL_REFUSE_(r, format, ...)                                                              \
    GCOLL_FAIL_(&(r)->team->error, GCOLL_ERR_ARGUMENT, "%s: " format,                              \
                gcoll_collective_name((r)->args.collective), __VA_ARGS__)

static inline gcoll_status gcoll_check_choices_(gcoll_request *r)
{
    const gcoll_args *a = &r->args;
    if ((unsigned)a->collective >= GCOLL_COLLECTIVE_COUNT)
        return GCOLL_REFUSE_(r, "%d is not a gcoll_collective", (int)a->collective);
    if (gcoll_collective_has_root(a->collective) && (a->root < 0 || a->root >= r->team->size))
        return GCOLL_REFUSE_(r, "root %d is not a rank from 0 to %d", a->root, r->team->size - 1);
    if ((unsigned)a->memory > GCOLL_MEMORY_CUDA)
        return GCOLL_REFUSE_(r, "%d is not a gcoll_memory", (int)a->memory);
    if (a->radix < 0 || a->radix == 1)
        return GCOLL_REFUSE_(r, "radix %d is below 2", a->radix);
    if (gcoll_lists_of_(a) && !gcoll_is_v_form_(a->collective))
        return GCOLL_REFUSE_(r, "%s", "counts and displacements are for the v forms");
    return GCOLL_OK;
}

static inline gcoll_status gcoll_check_partners_(gcoll_request *r)
{
    const gcoll_team *team = r->team;
    const int peers[2] = {gcoll_partner_(&r->args, true), gcoll_partner_(&r->args, false)};
    for (int i = 0; i < 2; i++) {
        const int neighbour = gcoll_wrap_(team->rank + (i ? -1 : 1), team->size);
        if (peers[i] < GCOLL_NO_RANK || peers[i] >= team->size)
            return GCOLL_REFUSE_(r, "peer %d is not a rank from 0 to %d, or GCOLL_NO_RANK",
                                 peers[i], team->size - 1);
        if (peers[i] == team->rank && peers[!i] != team->rank)
            return GCOLL_REFUSE_(r, "%s",
                                 "a rank may name itself only in a permute, as both peers");
        if (team->engine->transport.ring_only && peers[i] != GCOLL_NO_RANK &&
            peers[i] != team->rank && peers[i] != neighbour)
            return GCOLL_REFUSE_(r, "the transport is a ring, and has no link %s rank %d",
                                 i ? "from" : "to", peers[i]);
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_check_element_(gcoll_request *r, size_t *element)
{
    const gcoll_args *a = &r->args;
    const bool reduces = gcoll_collective_reduces(a->collective);
    *element = a->reducer ? r->reducer.element_size
                          : gcoll_operand_size(reduces ? a->op : GCOLL_SUM, a->type);
    if (a->reducer && (!*element || (reduces && !r->reducer.apply)))
        return GCOLL_REFUSE_(r, "%s", "a reducer needs `apply` and `element_size`");
    if (!*element)
        return GCOLL_REFUSE_(r, "%d is not a gcoll_type", (int)a->type);
    if (a->reducer || !reduces)
        return GCOLL_OK;
    if ((unsigned)a->op >= GCOLL_OP_COUNT)
        return GCOLL_REFUSE_(r, "%d is not a gcoll_op", (int)a->op);
    if (!gcoll_op_applies(a->op, a->type))
        return GCOLL_REFUSE_(r, "%s is for %s, not for %s", gcoll_op_name(a->op),
                             a->op == GCOLL_AVG ? "floats" : "integers", gcoll_type_name(a->type));
    if (a->op == GCOLL_AVG && (a->collective == GCOLL_REDUCE_LOCAL || a->collective == GCOLL_SCAN ||
                               a->collective == GCOLL_EXSCAN))
        return GCOLL_REFUSE_(r, "%s", "avg is over all of a team's ranks; use sum, then scale");
    return GCOLL_OK;
}

static inline const char *gcoll_buffer_name_(int buffer)
{
    return buffer == GCOLL_IN_ ? "input" : "output";
}

/* Checks that a v form has its counts, and that they give this rank's own block one length. */
static inline gcoll_status gcoll_check_listings_(gcoll_request *r)
{
    const gcoll_extent_ *x = &r->extent;
    const bool stated = gcoll_collective_has_root(r->args.collective);
    size_t own[2];
    for (int b = 0; b < 2; b++) {
        if (x->portions[b] == GCOLL_WHOLE_ && !x->listings[b].counts)
            return GCOLL_REFUSE_(r, "the counts of the %s are null",
                                 x->in_place ? "buffer" : gcoll_buffer_name_(b));
        own[b] = stated && x->portions[b] == GCOLL_OWN_ ? r->args.count
                                                        : gcoll_listed_count_(r, b, r->team->rank);
    }
    if (!x->in_place && own[GCOLL_IN_] != own[GCOLL_OUT_])
        return GCOLL_REFUSE_(
            r, "this rank's own block has %zu elements in the input and %zu in the output",
            own[GCOLL_IN_], own[GCOLL_OUT_]);
    return GCOLL_OK;
}

/* Checks a call's shape, and sets its extent. */
static inline gcoll_status gcoll_check_shape_(gcoll_request *r)
{
    gcoll_extent_ *x = &r->extent;
    const gcoll_args *a = &r->args;
    GCOLL_TRY_(gcoll_check_choices_(r));
    GCOLL_TRY_(gcoll_check_element_(r, &x->element));
    x->misaligned =
        gcoll_collective_reduces(a->collective) && gcoll_uses_kernels_(r) ? x->element - 1 : 0;
    if (gcoll_is_paired_(a->collective))
        GCOLL_TRY_(gcoll_check_partners_(r));
    gcoll_find_portions_(r);
    if (gcoll_is_v_form_(a->collective))
        GCOLL_TRY_(gcoll_check_listings_(r));
    if (!gcoll_find_lengths_(r))
        return GCOLL_REFUSE_(
            r, "a count of %zu elements of %zu bytes%s is more than memory can hold", x->unit,
            x->element, gcoll_is_v_form_(a->collective) ? ", at its displacement," : "");
    if (!x->in_place || !x->unit)
        return GCOLL_OK;
    if (!gcoll_may_be_in_place_(a->collective, r->team->rank, a->root))
        return GCOLL_REFUSE_(r, "%s", "GCOLL_IN_PLACE is for the root alone");
    if (a->collective == GCOLL_REDUCE_LOCAL || a->collective == GCOLL_SEND)
        return GCOLL_REFUSE_(r, "%s", "GCOLL_IN_PLACE has no meaning here");
    return GCOLL_OK;
}

static inline gcoll_status gcoll_refuse_overlap_(gcoll_request *r)
{
    return GCOLL_REFUSE_(r, "the input and the output overlap%s",
                         r->args.collective == GCOLL_REDUCE_LOCAL
                             ? ""
                             : "; to work in place, pass GCOLL_IN_PLACE as the input");
}

/* Checks a v form's blocks, once they are laid out. Those that are only read may overlap. `room`
 * holds a span for each rank. */
static inline gcoll_status gcoll_check_spans_(gcoll_request *r, gcoll_span_ *room)
{
    size_t where;
    if (r->extent.listings[GCOLL_OUT_].displacements && r->args.collective != GCOLL_SCATTERV &&
        gcoll_spans_collide_(r->layout.spans[GCOLL_OUT_], (size_t)r->team->size, room, &where))
        return GCOLL_REFUSE_(r, "two blocks of the output overlap, at element %zu",
                             where / r->extent.element);
    return GCOLL_OK;
}

/* Of a v form's buffers, one's blocks may lie in the other's gaps. */
static inline gcoll_status gcoll_check_gaps_(gcoll_request *r)
{
    const gcoll_extent_ *x = &r->extent;
    const gcoll_span_ *in = r->layout.spans[GCOLL_IN_], *out = r->layout.spans[GCOLL_OUT_];
    const char *input = r->buffers[GCOLL_IN_].start, *output = r->buffers[GCOLL_OUT_].start;
    const int n = r->team->size, me = r->team->rank;
    if (!gcoll_overlap_(input, x->used[GCOLL_IN_], output, x->used[GCOLL_OUT_]))
        return GCOLL_OK;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n && (x->portions[GCOLL_IN_] == GCOLL_WHOLE_ || i == me); j++)
            if ((x->portions[GCOLL_OUT_] == GCOLL_WHOLE_ || j == me) &&
                gcoll_overlap_(input + in[i].start, in[i].bytes, output + out[j].start,
                               out[j].bytes))
                return gcoll_refuse_overlap_(r);
    return GCOLL_OK;
}

/* Checks what may differ between two calls of one shape. */
static inline gcoll_status gcoll_check_particulars_(gcoll_request *r)
{
    const gcoll_extent_ *x = &r->extent;
    const gcoll_args *a = &r->args;
    const void *const buffers[2] = {a->in, a->out};
    if (a->tag > gcoll_max_tag_(r->team->engine))
        return GCOLL_REFUSE_(r, "tag %llu is above this transport's limit of %llu",
                             (unsigned long long)a->tag,
                             (unsigned long long)gcoll_max_tag_(r->team->engine));
    for (int b = 0; b < 2; b++) {
        const char *name = gcoll_buffer_name_(b);
        if (!x->used[b])
            continue;
        if (!buffers[b] || buffers[b] == GCOLL_IN_PLACE)
            return GCOLL_REFUSE_(r, "the %s is %s, and needs %zu bytes", name,
                                 buffers[b] ? "GCOLL_IN_PLACE" : "null", x->used[b]);
        if ((uintptr_t)buffers[b] & x->misaligned)
            return GCOLL_REFUSE_(r, "the %s is not aligned to its %zu-byte elements", name,
                                 x->element);
        if (a->scratch && gcoll_overlap_(a->scratch, a->scratch_bytes, buffers[b], x->used[b]))
            return GCOLL_REFUSE_(r, "the scratch overlaps the %s", name);
    }
    if (gcoll_overlap_(a->in, x->used[GCOLL_IN_], a->out, x->used[GCOLL_OUT_]) &&
        !gcoll_is_v_form_(a->collective))
        return gcoll_refuse_overlap_(r);
    return GCOLL_OK;
}

#endif
