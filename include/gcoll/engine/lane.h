/* A lane runs a program on each of its slices in turn. */
#ifndef GCOLL_ENGINE_LANE_H
#define GCOLL_ENGINE_LANE_H

#include "../reduce/custom.h"
#include "../reduce/locate.h"
#include "compile.h"
#include "fuse.h"
#include "observe.h"

/* Slices in which every block is full have the same program. */
static inline void gcoll_lane_take_slice_(const gcoll_request *r, gcoll_lane_ *lane, size_t offset)
{
    const size_t like = offset + r->layout.slice <= r->layout.shortest ? 0 : offset;
    if (lane->program.offset != like)
        gcoll_compile_(r, &lane->program, like);
    lane->offset = offset;
    lane->next = lane->program.instructions;
    lane->round = 0;
    for (int b = 0; b < 2; b++)
        lane->bases[b] = (uintptr_t)r->buffers[b].start + offset;
}

static inline gcoll_status gcoll_lane_begin_(gcoll_request *r, int number)
{
    gcoll_device_ *d = r->team->engine->device;
    gcoll_lane_ *lane = &r->lanes[number];
    gcoll_lane_take_slice_(r, lane, (size_t)number * r->layout.slice);
    lane->tag = r->tag | (uint64_t)number;
    lane->posted = 0;
    lane->queued = lane->following = gcoll_follows_(r);
    if (!lane->queued)
        return GCOLL_OK;
    if (!lane->queue)
        GCOLL_TRY_(gcoll_from_device_(r->team, d->make_queue(d, &lane->queue)));
    return gcoll_from_device_(r->team, d->follow(d, lane->queue, r->args.stream));
}

static inline gcoll_status gcoll_lane_drain_(const gcoll_request *r, gcoll_lane_ *lane)
{
    gcoll_device_ *d = r->team->engine->device;
    const gcoll_status status = lane->queued ? d->poll(d, lane->queue) : GCOLL_OK;
    lane->queued = status == GCOLL_IN_PROGRESS;
    lane->following &= lane->queued;
    return status;
}

/* `device` says whether either end is device memory. */
static inline gcoll_status gcoll_lane_copy_(gcoll_request *r, gcoll_lane_ *lane, bool device,
                                            void *to, const void *from, size_t bytes)
{
    gcoll_device_ *d = r->team->engine->device;
    if (!device) {
        memcpy(to, from, bytes);
        return GCOLL_OK;
    }
    lane->queued = true;
    return gcoll_from_device_(r->team, d->copy(d, lane->queue, to, from, bytes));
}

static inline void gcoll_lane_copy_on_host_(const gcoll_lane_ *lane, const gcoll_instruction_ *i)
{
    const char *from = gcoll_address_(lane, lane->program.operands[i->first]);
    gcoll_copy_bytes_(gcoll_address_(lane, i->at), from, i->bytes, i->cold);
}

static inline char *gcoll_lane_spare_(const gcoll_request *r, const gcoll_lane_ *lane)
{
    return (char *)(lane->bases[GCOLL_LANE_MEMORY_] + r->spare);
}

static inline const gcoll_pass_ *gcoll_lane_pass_(gcoll_request *r, const gcoll_lane_ *lane,
                                                  const gcoll_instruction_ *i)
{
    const gcoll_spot_ *spots = lane->program.operands + i->first;
    for (int k = 0; k < i->operands; k++)
        r->operands[k] = gcoll_address_(lane, spots[k]);
    r->pass.out = gcoll_address_(lane, i->at);
    r->pass.raw = lane->program.raw + i->first;
    r->pass.operands = i->operands;
    r->pass.count = i->count;
    return &r->pass;
}

static inline gcoll_status gcoll_lane_reduce_other_(gcoll_request *r, gcoll_lane_ *lane,
                                                    const gcoll_pass_ *pass)
{
    gcoll_device_ *d = r->team->engine->device;
    if (r->on_device) {
        lane->queued = true;
        return gcoll_from_device_(r->team, d->reduce(d, lane->queue, pass));
    }
    if (r->args.reducer)
        gcoll_reduce_custom_(&r->reducer, pass, gcoll_lane_spare_(r, lane));
    else
        gcoll_reduce_locations_(pass);
    return GCOLL_OK;
}

/* Tries the instruction at `*next`. GCOLL_OK once it is done; `*next` is then the last that it
 * stands for. */
static inline gcoll_status gcoll_lane_execute_(gcoll_request *r, gcoll_lane_ *lane,
                                               const gcoll_instruction_ **next)
{
    const gcoll_instruction_ *i = *next;
    switch (i->verb) {
    case GCOLL_DO_SEND_:
    case GCOLL_DO_RECV_:
    case GCOLL_DO_LEND_:
        return gcoll_post_(r, lane, i) ? GCOLL_OK
                                       : gcoll_messages_status_(r, lane, GCOLL_IN_PROGRESS);
    case GCOLL_DO_MULTICAST_:
    case GCOLL_DO_BROADCAST_:
    case GCOLL_DO_RELAY_: {
        const bool posted = gcoll_post_to_all_(r, lane, i),
                   multicast = i->verb == GCOLL_DO_MULTICAST_;
        *next += posted && multicast ? r->team->size - 1 : 0;
        return posted || multicast ? GCOLL_OK : gcoll_messages_status_(r, lane, GCOLL_IN_PROGRESS);
    }
    case GCOLL_DO_AWAIT_: {
        const gcoll_message_ *m = &lane->receives[i->receive];
        if (gcoll_message_status_(r, m) != GCOLL_OK)
            return gcoll_messages_status_(r, lane, GCOLL_IN_PROGRESS);
        lane->bases[GCOLL_ARRIVED_ + i->receive] =
            (uintptr_t)(m->transfer.loan ? m->transfer.loan : m->transfer.data);
        return GCOLL_OK;
    }
    case GCOLL_DO_COPY_:
        gcoll_lane_copy_on_host_(lane, i);
        return GCOLL_OK;
    case GCOLL_DO_QUEUE_COPY_:
        return gcoll_lane_copy_(r, lane, true, gcoll_address_(lane, i->at),
                                gcoll_address_(lane, lane->program.operands[i->first]), i->bytes);
    case GCOLL_DO_REDUCE_:
        r->team->engine->reduce(gcoll_lane_pass_(r, lane, i));
        return GCOLL_OK;
    case GCOLL_DO_REDUCE_OTHER_:
        return gcoll_lane_reduce_other_(r, lane, gcoll_lane_pass_(r, lane, i));
    case GCOLL_DO_DRAIN_:
        return gcoll_from_device_(r->team, gcoll_lane_drain_(r, lane));
    case GCOLL_DO_FUSE_:
        return gcoll_lane_fuse_(r, lane);
    case GCOLL_DO_CONFIRM_:
        return gcoll_team_look_(r->team);
    case GCOLL_DO_END_LOANS_:
        gcoll_end_loans_(r, lane);
        return GCOLL_OK;
    default:
        GCOLL_TRY_(gcoll_messages_status_(r, lane, GCOLL_OK));
        lane->posted = 0;
        lane->round++;
        return GCOLL_OK;
    }
}

static inline size_t gcoll_lane_next_slice_(const gcoll_request *r, const gcoll_lane_ *lane)
{
    return lane->offset + (size_t)r->lane_count * r->layout.slice;
}

/* Runs until the lane must wait, or has ended a slice: then the other lanes get their turn. */
static inline gcoll_status gcoll_lane_advance_(gcoll_request *r, gcoll_lane_ *lane, bool *moved)
{
    const gcoll_instruction_ *const first = lane->next, *i = first;
    gcoll_status status = GCOLL_OK;
    for (; i->verb != GCOLL_DO_END_SLICE_; i++) {
        status = gcoll_lane_execute_(r, lane, &i);
        if (__builtin_expect(r->traced, 0)) {
            lane->next = i;
            gcoll_observe_step_(r, lane, status);
        }
        if (status != GCOLL_OK)
            break;
    }
    lane->next = i;
    *moved |= i != first;
    const size_t offset = gcoll_lane_next_slice_(r, lane);
    if (status != GCOLL_OK || offset >= r->layout.longest)
        return status;
    gcoll_lane_take_slice_(r, lane, offset);
    *moved = true;
    return GCOLL_IN_PROGRESS;
}

/* The end of an in-place reduce-scatter, once no slice needs the input any more. Uneven blocks may
 * overlap and a device has no memmove, so those go by way of the spare slot. */
static inline gcoll_status gcoll_move_to_front_(gcoll_request *r, gcoll_lane_ *lane)
{
    char *out = r->buffers[GCOLL_OUT_].start, *spare = gcoll_lane_spare_(r, lane);
    const bool device = r->buffers[GCOLL_OUT_].on_device;
    const gcoll_place_ own = {GCOLL_OUT_, r->team->rank};
    const size_t offset = gcoll_span_of_(&r->layout, own).start;
    const size_t bytes = gcoll_span_of_(&r->layout, own).bytes;
    if (!offset || !bytes)
        return GCOLL_OK;
    if (offset >= bytes)
        return gcoll_lane_copy_(r, lane, device, out, out + offset, bytes);
    for (size_t done = 0; done < bytes; done += r->layout.slice) {
        const size_t part = gcoll_min_(bytes - done, r->layout.slice);
        GCOLL_TRY_(gcoll_lane_copy_(r, lane, device, spare, out + offset + done, part));
        GCOLL_TRY_(gcoll_lane_copy_(r, lane, device, out + done, spare, part));
    }
    return GCOLL_OK;
}

/* Calls back what the lane has under way. True once nothing that can be called back is left. */
static inline bool gcoll_lane_abandon_(const gcoll_request *r, gcoll_lane_ *lane)
{
    if (lane->following) { /* The queue has no buffer yet, and may never move. */
        lane->queue = NULL;
        lane->queued = false;
    }
    return gcoll_lane_drain_(r, lane) != GCOLL_IN_PROGRESS && gcoll_cancel_messages_(r, lane);
}

#endif
