/* A lane's way through its slices and rounds, and its way out when the team has failed. */
#ifndef GCOLL_ENGINE_LANE_H
#define GCOLL_ENGINE_LANE_H

#include "prepare.h"
#include "round.h"

static inline gcoll_status gcoll_lane_begin_(gcoll_request *r, gcoll_lane_ *lane)
{
    gcoll_device_ *d = r->team->engine->device;
    lane->offset = (size_t)(lane - r->lanes) * r->layout.slice;
    lane->round = lane->made = lane->posted = 0;
    lane->queued = gcoll_uses_device_(r);
    lane->phase = lane->queued ? GCOLL_FOLLOW_ : GCOLL_LOAD_;
    if (!lane->queued)
        return GCOLL_OK;
    if (!lane->queue)
        GCOLL_TRY_(gcoll_from_device_(r->team, d->make_queue(d, &lane->queue)));
    return gcoll_from_device_(r->team, d->follow(d, lane->queue, r->args.stream));
}

static inline gcoll_status gcoll_lane_drain_(gcoll_request *r, gcoll_lane_ *lane)
{
    gcoll_device_ *d = r->team->engine->device;
    if (!lane->queued)
        return GCOLL_OK;
    const gcoll_status status = d->poll(d, lane->queue);
    lane->queued = status == GCOLL_IN_PROGRESS;
    return status;
}

/* Does what it can of one phase, and moves to the next if that is all of it. */
static inline gcoll_status gcoll_lane_step_(gcoll_request *r, gcoll_lane_ *lane)
{
    switch (lane->phase) {
    case GCOLL_LOAD_:
        GCOLL_TRY_(gcoll_mirror_(r, lane, GCOLL_IN_, true));
        GCOLL_TRY_(gcoll_mirror_(r, lane, GCOLL_OUT_, true));
        lane->round = 0;
        break;
    case GCOLL_OPEN_:
        if (lane->round < r->schedule->plan.rounds_.count) {
            GCOLL_TRY_(gcoll_open_round_(r, lane));
            break;
        }
        GCOLL_TRY_(gcoll_mirror_(r, lane, GCOLL_OUT_, false));
        lane->offset += (size_t)r->lane_count * r->layout.slice;
        lane->phase = lane->offset < r->layout.longest ? GCOLL_LOAD_ : GCOLL_DONE_;
        return GCOLL_OK;
    case GCOLL_POST_:
        GCOLL_TRY_(gcoll_post_round_(r, lane));
        break;
    case GCOLL_RUN_:
        GCOLL_TRY_(gcoll_run_steps_(r, lane));
        break;
    case GCOLL_RETURN_:
        gcoll_end_loans_(r, lane);
        break;
    case GCOLL_CLOSE_:
        GCOLL_TRY_(gcoll_messages_status_(r, lane));
        lane->round++;
        lane->phase = GCOLL_OPEN_;
        return GCOLL_OK;
    default:
        break;
    }
    lane->phase = (gcoll_phase_)(lane->phase + 1);
    return GCOLL_OK;
}

/* Runs until the lane must wait, or has ended a slice: then the other lanes get their turn. */
static inline gcoll_status gcoll_lane_advance_(gcoll_request *r, gcoll_lane_ *lane, bool *moved)
{
    for (;;) {
        GCOLL_TRY_(gcoll_from_device_(r->team, gcoll_lane_drain_(r, lane)));
        if (lane->phase == GCOLL_DONE_)
            return GCOLL_OK;
        const int before = lane->posted + lane->step;
        const gcoll_status status = gcoll_lane_step_(r, lane);
        *moved |= status == GCOLL_OK || lane->posted + lane->step != before;
        if (status == GCOLL_IN_PROGRESS && lane->phase != GCOLL_CLOSE_) {
            const gcoll_status others = gcoll_messages_status_(r, lane);
            return others < 0 ? others : status;
        }
        if (status != GCOLL_OK)
            return status;
        if (lane->phase == GCOLL_LOAD_ && r->lane_count > 1)
            return GCOLL_IN_PROGRESS;
    }
}

/* A message that the lane waits for, a receive if there is one; null if it waits for none. */
static inline const gcoll_message_ *gcoll_lane_awaited_(const gcoll_lane_ *lane)
{
    const gcoll_message_ *awaited = NULL;
    for (int i = 0; i < lane->posted; i++) {
        const gcoll_message_ *m = &lane->messages[i];
        if (m->transfer.status == GCOLL_IN_PROGRESS && (!awaited || awaited->verb < GCOLL_RECV_))
            awaited = m;
    }
    return awaited;
}

/* Calls back what the lane has under way. True once nothing that can be called back is left. */
static inline bool gcoll_lane_abandon_(gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_transport *t = &r->team->engine->transport;
    if (lane->phase == GCOLL_FOLLOW_) { /* The queue has no buffer yet, and may never move. */
        lane->queue = NULL;
        lane->queued = false;
    }
    if (gcoll_lane_drain_(r, lane) == GCOLL_IN_PROGRESS)
        return false;
    gcoll_end_loans_(r, lane);
    bool clear = true;
    for (int i = 0; i < lane->posted && t->cancel; i++) {
        gcoll_message_ *m = &lane->messages[i];
        if (m->transfer.status != GCOLL_IN_PROGRESS)
            continue;
        if (!m->cancelled)
            t->cancel(t->context, &m->transfer);
        m->cancelled = true;
        clear = false;
    }
    return clear;
}

#endif
