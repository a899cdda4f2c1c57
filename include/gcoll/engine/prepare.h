/* From arguments to a request that is ready to run. Nothing here talks to a peer. */
#ifndef GCOLL_ENGINE_PREPARE_H
#define GCOLL_ENGINE_PREPARE_H

#include "layout.h"
#include "select.h"

static inline gcoll_status gcoll_find_buffer_(gcoll_request *r, const gcoll_extent_ *x, int which)
{
    gcoll_device_ *device = r->team->engine->device;
    gcoll_buffer_ *b = &r->buffers[which];
    gcoll_memory memory = r->args.memory;
    const uintptr_t start = which == GCOLL_IN_ ? (uintptr_t)r->args.in : (uintptr_t)r->args.out;
    b->start = x->used[which] ? (char *)start : NULL;
    b->on_device = false;
    if (!b->start || memory == GCOLL_MEMORY_HOST)
        return GCOLL_OK;
    if (!device)
        return memory == GCOLL_MEMORY_CUDA ? gcoll_open_device_(r->team, -1) : GCOLL_OK;
    GCOLL_TRY_(gcoll_from_device_(r->team, device->locate(device, b->start, &memory)));
    b->on_device = memory == GCOLL_MEMORY_CUDA;
    if (r->args.memory == GCOLL_MEMORY_CUDA && !b->on_device)
        return GCOLL_REFUSE_(r, "%s", "a buffer declared as GCOLL_MEMORY_CUDA is host memory");
    return GCOLL_OK;
}

static inline bool gcoll_uses_device_(const gcoll_request *r)
{
    return r->buffers[GCOLL_IN_].on_device || r->buffers[GCOLL_OUT_].on_device;
}

/* Whether transfers must keep off the caller's memory, since they could not be called back. */
static inline bool gcoll_must_shield_(const gcoll_request *r)
{
    const gcoll_engine_ *e = r->team->engine;
    return !e->transport.cancel && !e->config.zero_copy && r->schedule->messages;
}

/* Steps run on the device when kernels can do them and nothing has to come down for the transport.
 * Otherwise they run on the host, where a slice crosses the bus once each way in all. */
static inline bool gcoll_runs_on_device_(const gcoll_request *r)
{
    const gcoll_buffer_ *in = &r->buffers[GCOLL_IN_], *out = &r->buffers[GCOLL_OUT_];
    if (!gcoll_uses_device_(r) || (r->args.reducer && r->schedule->operands > 1) ||
        r->schedule->operands > GCOLL_DEVICE_OPERANDS_)
        return false;
    if (!r->schedule->messages && !r->schedule->plan.banks_)
        return out->on_device;
    return r->team->engine->transport.device_memory && !gcoll_must_shield_(r) &&
           (in->on_device || !in->start) && (out->on_device || !out->start);
}

static inline bool gcoll_needs_shadow_(const gcoll_request *r, int which)
{
    const gcoll_buffer_ *b = &r->buffers[which];
    return b->start && (b->on_device != r->on_device || gcoll_must_shield_(r));
}

/* Decides where the steps run, and lays out the slices and a lane's memory. */
static inline void gcoll_arrange_(gcoll_request *r, const gcoll_extent_ *x)
{
    const gcoll_schedule_ *s = r->schedule;
    r->on_device = gcoll_runs_on_device_(r);
    const bool shadows[2] = {gcoll_needs_shadow_(r, GCOLL_IN_), gcoll_needs_shadow_(r, GCOLL_OUT_)};
    const bool alone = !s->messages && !s->plan.banks_ && !shadows[0] && !shadows[1];
    gcoll_cut_blocks_(r, x);
    /* While the team is made, its settings are not yet known to agree. */
    gcoll_cut_slices_(r, alone || r->team->status != GCOLL_OK ? SIZE_MAX : gcoll_slice_limit_(r));

    const size_t slot = r->layout.slot, vector = (size_t)s->plan.blocks * slot;
    const bool moves_to_front = r->args.collective == GCOLL_REDUCE_SCATTER && x->in_place;
    r->staging = (size_t)s->plan.banks_ * vector;
    r->spare = r->staging + s->rooms * slot;
    r->lane_bytes = r->spare + (s->messages && (r->args.reducer || moves_to_front) ? slot : 0);
    for (int b = 0; b < 2; b++) {
        r->buffers[b].shadow = shadows[b] ? r->lane_bytes : GCOLL_NO_SHADOW_;
        r->lane_bytes += shadows[b] ? vector : 0;
    }
}

/* What all lanes take, wherever it starts. */
static inline size_t gcoll_scratch_bytes_(const gcoll_request *r)
{
    const size_t bytes = (size_t)r->lane_count * r->lane_bytes;
    return bytes ? bytes + GCOLL_LINE_ - 1 : 0;
}

static inline gcoll_status gcoll_share_scratch_(gcoll_request *r)
{
    const size_t bytes = gcoll_scratch_bytes_(r);
    char *start = (char *)r->args.scratch;
    if (!start || gcoll_uses_device_(r) || gcoll_must_shield_(r)) {
        const gcoll_source_ source = !gcoll_uses_device_(r) ? GCOLL_ALLOCATOR_
                                     : r->on_device && !gcoll_needs_shadow_(r, GCOLL_IN_)
                                         ? GCOLL_DEVICE_
                                         : GCOLL_PINNED_;
        GCOLL_TRY_(gcoll_reserve_(r->team, &r->scratch[source], source, bytes));
        start = r->scratch[source].start;
    } else if (r->args.scratch_bytes < bytes) {
        return GCOLL_REFUSE_(r, "the scratch has %zu bytes, and gcoll_scratch_size asks for %zu",
                             r->args.scratch_bytes, bytes);
    }
    const uintptr_t aligned = gcoll_round_up_((uintptr_t)start, GCOLL_LINE_);
    for (int i = 0; i < r->lane_count; i++)
        r->lanes[i].memory = (char *)(aligned + (size_t)i * r->lane_bytes);
    return GCOLL_OK;
}

static inline void *gcoll_carve_(char **cursor, size_t bytes)
{
    *cursor += bytes;
    return *cursor - bytes;
}

static inline gcoll_status gcoll_share_tables_(gcoll_request *r)
{
    const gcoll_schedule_ *s = r->schedule;
    const size_t messages = s->messages * sizeof(gcoll_message_);
    const size_t arrivals = s->receives * sizeof(gcoll_arrival_);
    const size_t operands = s->operands * sizeof(void *);
    const size_t offsets = r->args.counts ? ((size_t)r->team->size + 1) * sizeof(size_t) : 0;
    const size_t lanes = (size_t)r->lane_count * (messages + arrivals);
    GCOLL_TRY_(gcoll_reserve_(r->team, &r->tables, GCOLL_ALLOCATOR_,
                              lanes + operands + offsets + s->operands + 1));
    char *cursor = r->tables.start;
    for (int i = 0; i < r->lane_count; i++) {
        r->lanes[i].messages = (gcoll_message_ *)gcoll_carve_(&cursor, messages);
        r->lanes[i].arrivals = (gcoll_arrival_ *)gcoll_carve_(&cursor, arrivals);
    }
    r->operands = (const void **)gcoll_carve_(&cursor, operands);
    if (offsets) {
        size_t *offset = (size_t *)gcoll_carve_(&cursor, offsets);
        offset[0] = 0;
        for (int i = 0; i < r->team->size; i++)
            offset[i + 1] = offset[i] + r->args.counts[i] * r->layout.element;
        r->layout.offsets = offset;
    }
    r->raw = (bool *)cursor;
    return GCOLL_OK;
}

static inline void gcoll_take_args_(gcoll_request *r, const gcoll_args *args)
{
    gcoll_adopt_(&r->args, sizeof r->args, args);
    if (r->args.reducer)
        gcoll_adopt_(&r->reducer, sizeof r->reducer, r->args.reducer);
}

static inline gcoll_status gcoll_prepare_(gcoll_request *r, const gcoll_args *args)
{
    gcoll_extent_ x;
    gcoll_take_args_(r, args);
    GCOLL_TRY_(gcoll_check_call_(r, &x));
    GCOLL_TRY_(gcoll_check_buffers_(r, &x));
    GCOLL_TRY_(gcoll_select_(r, &x));
    GCOLL_TRY_(gcoll_find_buffer_(r, &x, GCOLL_IN_));
    GCOLL_TRY_(gcoll_find_buffer_(r, &x, GCOLL_OUT_));
    gcoll_arrange_(r, &x);
    GCOLL_TRY_(gcoll_share_scratch_(r));
    GCOLL_TRY_(gcoll_share_tables_(r));
    for (int b = 0; b < 2; b++) /* A buffer that is not the whole vector is this rank's block. */
        r->buffers[b].origin =
            x.used[b] && x.used[b] < x.whole ? gcoll_block_offset_(&r->layout, r->team->rank) : 0;
    return GCOLL_OK;
}

#endif
