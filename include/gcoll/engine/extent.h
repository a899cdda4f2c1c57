/* From a call's counts to the bytes that it uses of each buffer. */
#ifndef GCOLL_ENGINE_EXTENT_H
#define GCOLL_ENGINE_EXTENT_H

#include "state.h"

#define GCOLL_MOST_BYTES_ ((size_t)PTRDIFF_MAX / 2)

static inline bool gcoll_asks_in_place_(const gcoll_args *a)
{
    return a->in == GCOLL_IN_PLACE || a->collective == GCOLL_BCAST;
}

enum { GCOLL_LISTS_ = 4 };

/* A bit for each list that a call has. */
static inline int gcoll_lists_of_(const gcoll_args *a)
{
    return !!a->in_counts + 2 * !!a->in_displacements + 4 * !!a->out_counts +
           8 * !!a->out_displacements;
}

/* Finds what this rank has of each buffer. In place, the output stands for the larger. */
static inline void gcoll_find_portions_(gcoll_request *r)
{
    const gcoll_args *a = &r->args;
    const gcoll_listing_ given[2] = {{a->in_counts, a->in_displacements},
                                     {a->out_counts, a->out_displacements}};
    const int peers[2] = {a->to, a->from};
    gcoll_extent_ *x = &r->extent;
    for (int b = 0; b < 2; b++) {
        const gcoll_listing_ none = {NULL, NULL};
        const bool idle = gcoll_is_paired_(a->collective) && peers[b] == GCOLL_NO_RANK;
        x->portions[b] =
            idle ? GCOLL_NOBODY_ : gcoll_portion_of_(a->collective, b, r->team->rank, a->root);
        x->listings[b] = x->portions[b] == GCOLL_WHOLE_ ? given[b] : none;
    }
    x->in_place = gcoll_asks_in_place_(a);
    if (!x->in_place)
        return;
    if (x->portions[GCOLL_OUT_] != GCOLL_WHOLE_ && x->portions[GCOLL_IN_] != GCOLL_NOBODY_) {
        x->portions[GCOLL_OUT_] = x->portions[GCOLL_IN_];
        x->listings[GCOLL_OUT_] = x->listings[GCOLL_IN_];
    }
    x->portions[GCOLL_IN_] = GCOLL_NOBODY_;
    x->listings[GCOLL_IN_] = x->listings[GCOLL_OUT_];
}

/* The elements in block `i` of a v form's buffer, as far as this rank knows. */
static inline size_t gcoll_listed_count_(const gcoll_request *r, int buffer, int i)
{
    const gcoll_listing_ *l = r->extent.listings;
    const size_t *counts = l[buffer].counts ? l[buffer].counts : l[!buffer].counts;
    return counts ? counts[i] : i == r->team->rank ? r->args.count : 0;
}

/* Raises `*longest` to a v form's longest block in a buffer, and gives where the last one ends.
 * Both are in elements, and SIZE_MAX stands for more. */
static inline size_t gcoll_listed_end_(const gcoll_request *r, int buffer, size_t *longest)
{
    const gcoll_listing_ *l = &r->extent.listings[buffer];
    size_t furthest = 0;
    for (int i = 0; i < r->team->size; i++) {
        const size_t count = gcoll_listed_count_(r, buffer, i);
        size_t end;
        *longest = gcoll_max_(*longest, count);
        if (__builtin_add_overflow(l->displacements ? l->displacements[i] : furthest, count, &end))
            end = SIZE_MAX;
        furthest = count ? gcoll_max_(furthest, end) : furthest;
    }
    return furthest;
}

/* Sets `unit` and `used`. False if no memory could hold the call; `unit` is then in elements. */
static inline bool gcoll_find_lengths_(gcoll_request *r)
{
    const gcoll_args *a = &r->args;
    const bool listed = gcoll_is_v_form_(a->collective);
    gcoll_extent_ *x = &r->extent;
    const bool idle =
        x->portions[GCOLL_IN_] == GCOLL_NOBODY_ && x->portions[GCOLL_OUT_] == GCOLL_NOBODY_;
    size_t whole = x->unit = listed || idle ? 0 : a->count;
    if (gcoll_per_rank_(a->collective) &&
        __builtin_mul_overflow(x->unit, (size_t)r->team->size, &whole))
        return false;
    for (int b = 0; b < 2; b++) {
        const size_t end = listed ? gcoll_listed_end_(r, b, &x->unit) : whole;
        const size_t own = listed ? gcoll_listed_count_(r, b, r->team->rank) : x->unit;
        if (__builtin_mul_overflow(end, x->element, &x->used[b]) || x->used[b] > GCOLL_MOST_BYTES_)
            return false;
        if (x->portions[b] != GCOLL_WHOLE_)
            x->used[b] = x->portions[b] == GCOLL_OWN_ ? own * x->element : 0;
    }
    x->unit *= x->element;
    return true;
}

/* The counts or the displacements of the input or the output; null if this rank reads none. */
static inline const size_t *gcoll_list_(const gcoll_extent_ *x, size_t which)
{
    return which % 2 ? x->listings[which / 2].displacements : x->listings[which / 2].counts;
}

static inline void gcoll_keep_lists_(gcoll_request *r)
{
    const size_t n = (size_t)r->team->size;
    for (size_t k = 0; k < GCOLL_LISTS_; k++)
        if (gcoll_list_(&r->extent, k))
            memcpy(r->lists + k * n, gcoll_list_(&r->extent, k), n * sizeof *r->lists);
}

/* Whether the lists of a call that is otherwise like the last one hold what they did then. */
static inline bool gcoll_lists_recur_(gcoll_request *r)
{
    const size_t n = (size_t)r->team->size;
    gcoll_find_portions_(r);
    for (size_t k = 0; k < GCOLL_LISTS_; k++)
        if (gcoll_list_(&r->extent, k) &&
            memcmp(r->lists + k * n, gcoll_list_(&r->extent, k), n * sizeof *r->lists) != 0)
            return false;
    return true;
}

/* Fills in where each block of a v form's buffer lies. */
static inline void gcoll_list_spans_(const gcoll_request *r, int buffer, gcoll_span_ *spans)
{
    const gcoll_extent_ *x = &r->extent;
    const size_t *displacements = x->listings[buffer].displacements;
    size_t next = 0;
    for (int i = 0; i < r->team->size; i++) {
        spans[i].bytes = gcoll_listed_count_(r, buffer, i) * x->element;
        spans[i].start = displacements && spans[i].bytes ? displacements[i] * x->element : next;
        next += x->portions[buffer] == GCOLL_WHOLE_ ? spans[i].bytes : 0;
    }
}

#endif
