/* A lane's work on memory: copies, reductions and shadows, on the host or queued on the device. */
#ifndef GCOLL_ENGINE_MOVE_H
#define GCOLL_ENGINE_MOVE_H

#include "../reduce/custom.h"
#include "layout.h"

/* `device` says whether either end is device memory. */
static inline gcoll_status gcoll_move_(gcoll_request *r, gcoll_lane_ *lane, bool device, void *to,
                                       const void *from, size_t bytes)
{
    gcoll_device_ *d = r->team->engine->device;
    if (to == from || !bytes)
        return GCOLL_OK;
    if (!device) {
        memcpy(to, from, bytes);
        return GCOLL_OK;
    }
    lane->queued = true;
    return gcoll_from_device_(r->team, d->copy(d, lane->queue, to, from, bytes));
}

/* Writes a step's result from the request's list of operands. */
static inline gcoll_status gcoll_apply_(gcoll_request *r, gcoll_lane_ *lane, void *to, int operands,
                                        size_t bytes)
{
    const gcoll_engine_ *e = r->team->engine;
    if (operands == 1)
        return gcoll_move_(r, lane, r->on_device, to, r->operands[0], bytes);
    const gcoll_pass_ pass = {to,           r->operands,   r->raw,
                              operands,     r->team->size, bytes / r->layout.element,
                              r->args.type, r->args.op};
    if (r->on_device) {
        lane->queued = true;
        return gcoll_from_device_(r->team, e->device->reduce(e->device, lane->queue, &pass));
    }
    if (r->args.reducer)
        gcoll_reduce_custom_(&r->reducer, &pass, (void *)((uintptr_t)lane->memory + r->spare));
    else
        e->reduce(&pass);
    return GCOLL_OK;
}

/* Whether the plan reads what block `i` of a caller's buffer holds at the start. */
static inline bool gcoll_is_read_(const gcoll_plan *p, int buffer, int i)
{
    if (buffer == GCOLL_OUT_ && !p->in_place)
        return p->collective == GCOLL_REDUCE_LOCAL;
    return gcoll_plan_has_(p, GCOLL_IN_, i);
}

/* Whether the plan leaves something new in block `i` of the output. */
static inline bool gcoll_is_written_(const gcoll_plan *p, int i)
{
    return gcoll_plan_has_(p, GCOLL_OUT_, i) &&
           (!p->in_place || gcoll_collective_reduces(p->collective) ||
            p->collective == GCOLL_ALLTOALL || !gcoll_plan_has_(p, GCOLL_IN_, i));
}

/* Copies a slice into a buffer's shadow, or the result out of it. */
static inline gcoll_status gcoll_mirror_(gcoll_request *r, gcoll_lane_ *lane, int buffer, bool load)
{
    const gcoll_plan *p = &r->schedule->plan;
    if (r->buffers[buffer].shadow == GCOLL_NO_SHADOW_)
        return GCOLL_OK;
    for (int i = 0; i < p->blocks; i++) {
        const gcoll_place_ place = {buffer, i};
        const size_t bytes = gcoll_slice_bytes_(r, lane, i);
        if (!bytes || !(load ? gcoll_is_read_(p, buffer, i) : gcoll_is_written_(p, i)))
            continue;
        char *callers = gcoll_callers_(r, lane, place), *shadow = gcoll_address_(r, lane, place);
        GCOLL_TRY_(gcoll_move_(r, lane, r->buffers[buffer].on_device, load ? shadow : callers,
                               load ? callers : shadow, bytes));
    }
    return GCOLL_OK;
}

/* The end of an in-place reduce-scatter, once no slice needs the input any more. */
static inline gcoll_status gcoll_move_to_front_(gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_buffer_ *out = &r->buffers[GCOLL_OUT_];
    const size_t offset = gcoll_block_offset_(&r->layout, r->team->rank);
    const size_t bytes = gcoll_block_bytes_(&r->layout, r->team->rank);
    if (!offset || offset >= bytes)
        return gcoll_move_(r, lane, out->on_device, out->start, out->start + offset, bytes);
    char *spare = lane->memory + r->spare; /* Uneven blocks overlap, and a device has no memmove. */
    for (size_t done = 0; done < bytes; done += r->layout.slice) {
        const size_t part = gcoll_min_(bytes - done, r->layout.slice);
        GCOLL_TRY_(gcoll_move_(r, lane, out->on_device, spare, out->start + offset + done, part));
        GCOLL_TRY_(gcoll_move_(r, lane, out->on_device, out->start + done, spare, part));
    }
    return GCOLL_OK;
}

#endif
