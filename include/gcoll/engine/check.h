/* Refusing bad arguments, before anything moves. */
#ifndef GCOLL_ENGINE_CHECK_H
#define GCOLL_ENGINE_CHECK_H

#include "state.h"

#define GCOLL_REFUSE_(r, format, ...)                                                              \
    GCOLL_FAIL_(&(r)->team->error, GCOLL_ERR_ARGUMENT, "%s: " format,                              \
                gcoll_collective_name((r)->args.collective), __VA_ARGS__)

static inline uint64_t gcoll_max_tag_(const gcoll_engine_ *e)
{
    return ((uint64_t)1 << e->call_bits) - 1;
}

static inline bool gcoll_overlap_(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return a_bytes && b_bytes &&
           ((uintptr_t)b - (uintptr_t)a < a_bytes || (uintptr_t)a - (uintptr_t)b < b_bytes);
}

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
    if (a->counts && a->collective != GCOLL_ALLGATHER && a->collective != GCOLL_REDUCE_SCATTER)
        return GCOLL_REFUSE_(r, "%s", "`counts` is for allgather and reduce_scatter");
    return GCOLL_OK;
}

static inline gcoll_status gcoll_check_element_(gcoll_request *r, size_t *element)
{
    const gcoll_args *a = &r->args;
    const bool reduces = gcoll_collective_reduces(a->collective);
    *element = a->reducer ? r->reducer.element_size : gcoll_type_size(a->type);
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
    if (a->collective == GCOLL_REDUCE_LOCAL && a->op == GCOLL_AVG)
        return GCOLL_REFUSE_(r, "%s", "avg needs a number of ranks; use sum, then scale");
    return GCOLL_OK;
}

/* Sets `unit` and `whole`. */
static inline gcoll_status gcoll_check_size_(gcoll_request *r, gcoll_extent_ *x)
{
    const gcoll_args *a = &r->args;
    const size_t size = (size_t)r->team->size;
    size_t most = a->collective == GCOLL_BARRIER || a->counts ? 0 : a->count, total = most;
    bool overflow = gcoll_per_rank_(a->collective) && __builtin_mul_overflow(most, size, &total);
    for (size_t i = 0; a->counts && i < size; i++) {
        overflow |= __builtin_add_overflow(total, a->counts[i], &total);
        most = gcoll_max_(most, a->counts[i]);
    }
    if (overflow || __builtin_mul_overflow(total, x->element, &x->whole) ||
        x->whole > (size_t)PTRDIFF_MAX / 2)
        return GCOLL_REFUSE_(r, "a count of %zu elements of %zu bytes is more than memory can hold",
                             most, x->element);
    x->unit = most * x->element;
    return GCOLL_OK;
}

/* Checks a call's shape, and sets its extent. */
static inline gcoll_status gcoll_check_shape_(gcoll_request *r)
{
    gcoll_extent_ *x = &r->extent;
    const gcoll_args *a = &r->args;
    GCOLL_TRY_(gcoll_check_choices_(r));
    GCOLL_TRY_(gcoll_check_element_(r, &x->element));
    GCOLL_TRY_(gcoll_check_size_(r, x));
    const size_t mine = a->counts ? a->counts[r->team->rank] * x->element : x->unit;
    const bool no_output = a->collective == GCOLL_REDUCE && a->root != r->team->rank;
    x->in_place = a->in == GCOLL_IN_PLACE || a->collective == GCOLL_BCAST;
    if (x->in_place && x->whole && (no_output || a->collective == GCOLL_REDUCE_LOCAL))
        return GCOLL_REFUSE_(r, "GCOLL_IN_PLACE %s",
                             no_output ? "is for the root alone" : "has no meaning here");
    x->used[GCOLL_IN_] = x->in_place ? 0 : a->collective == GCOLL_ALLGATHER ? mine : x->whole;
    x->used[GCOLL_OUT_] = a->collective == GCOLL_REDUCE_SCATTER && !x->in_place ? mine : x->whole;
    if (no_output)
        x->used[GCOLL_OUT_] = 0;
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
        const char *name = b == GCOLL_IN_ ? "input" : "output";
        if (!x->used[b])
            continue;
        if (!buffers[b] || buffers[b] == GCOLL_IN_PLACE)
            return GCOLL_REFUSE_(r, "the %s is %s, and needs %zu bytes", name,
                                 buffers[b] ? "GCOLL_IN_PLACE" : "null", x->used[b]);
        if (!a->reducer && gcoll_collective_reduces(a->collective) &&
            (uintptr_t)buffers[b] & (x->element - 1))
            return GCOLL_REFUSE_(r, "the %s is not aligned to its %zu-byte elements", name,
                                 x->element);
        if (a->scratch && gcoll_overlap_(a->scratch, a->scratch_bytes, buffers[b], x->used[b]))
            return GCOLL_REFUSE_(r, "the scratch overlaps the %s", name);
    }
    if (gcoll_overlap_(a->in, x->used[GCOLL_IN_], a->out, x->used[GCOLL_OUT_]))
        return GCOLL_REFUSE_(r, "the input and the output overlap%s",
                             a->collective == GCOLL_REDUCE_LOCAL
                                 ? ""
                                 : "; to work in place, pass GCOLL_IN_PLACE as the input");
    return GCOLL_OK;
}

#endif
