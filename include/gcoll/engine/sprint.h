/* A sprint runs a short program from end to end on the transport's express, with no transfers and
 * no turn for the engine. Where it cannot go on at once, it hands its place to the lane. */
#ifndef GCOLL_ENGINE_SPRINT_H
#define GCOLL_ENGINE_SPRINT_H

#include "progress.h"

enum {
    GCOLL_SPRINT_BYTES_ = 4 << 10, /* A longer block had better be reduced where it lies. */
    GCOLL_SPRINT_YIELDS_ = 8       /* For a message, when ranks outnumber cores. */
};

/* Whether a request that has run could be sprinted the next time. */
static inline bool gcoll_is_brief_(const gcoll_request *r)
{
    const gcoll_engine_ *e = r->team->engine;
    return e->transport.express_ && r->layout.longest <= GCOLL_SPRINT_BYTES_ &&
           r->lane_count == 1 && r->layout.longest <= r->layout.slice &&
           r->schedule->needs.messages && gcoll_matching_of_(r) == GCOLL_IN_TURN_ &&
           !gcoll_follows_(r) && !r->moves_to_front && !e->config.check && !e->observer.note;
}

/* Leaves the lane as if it had run the round up to `stop` itself. */
static inline void gcoll_sprint_hand_over_(gcoll_request *r, const gcoll_instruction_ *stop)
{
    gcoll_lane_ *lane = r->lanes;
    lane->tag = r->tag;
    lane->next = stop;
    lane->posted = lane->round = 0;
    for (const gcoll_instruction_ *i = lane->program.instructions; i < stop; i++) {
        if (i->verb == GCOLL_DO_END_ROUND_) {
            lane->posted = 0;
            lane->round++;
        } else if (i->verb == GCOLL_DO_RECV_ || i->verb == GCOLL_DO_LEND_) {
            gcoll_draft_(r, lane, i, i->wire)->length = i->bytes;
            gcoll_keep_(lane, i, GCOLL_OK);
        }
    }
    gcoll_request_set_off_(r, true);
}

static inline bool gcoll_sprint_take_(gcoll_request *r, const gcoll_engine_ *e,
                                      const gcoll_instruction_ *i)
{
    char *to = gcoll_address_(r->lanes, i->at);
    r->lanes->bases[GCOLL_ARRIVED_ + i->receive] = (uintptr_t)to;
    for (int yields = 0;; yields++) {
        const gcoll_status status =
            e->transport.express_->take(e->transport.context, i->wire, r->tag, to, i->bytes);
        if (status != GCOLL_AGAIN || !e->crowded || e->config.idle ||
            yields == GCOLL_SPRINT_YIELDS_)
            return status == GCOLL_OK;
        gcoll_yield_();
    }
}

/* As gcoll_lane_execute_, but false if the instruction cannot be done now. */
static inline bool gcoll_sprint_execute_(gcoll_request *r, const gcoll_engine_ *e,
                                         const gcoll_instruction_ **next)
{
    const gcoll_express_ *express = e->transport.express_;
    const gcoll_instruction_ *i = *next;
    void *context = e->transport.context;
    gcoll_lane_ *lane = r->lanes;
    if (i->verb == GCOLL_DO_SEND_)
        return express->put(context, &i->wire, 1, r->tag, gcoll_address_(lane, i->at), i->bytes);
    if (i->verb == GCOLL_DO_RECV_ || i->verb == GCOLL_DO_LEND_)
        return gcoll_sprint_take_(r, e, i);
    if (i->verb == GCOLL_DO_REDUCE_) {
        e->reduce(gcoll_lane_pass_(r, lane, i));
    } else if (i->verb == GCOLL_DO_COPY_) {
        gcoll_lane_copy_on_host_(lane, i);
    } else if (i->verb == GCOLL_DO_MULTICAST_) {
        const int others = r->team->size - 1;
        if (express->put(context, r->team->others, others, r->tag, gcoll_address_(lane, i->at),
                         i->bytes))
            *next += others;
    } else {
        return i->verb == GCOLL_DO_AWAIT_ || i->verb >= GCOLL_DO_END_LOANS_;
    }
    return true;
}

/* Starts a brief request, while no other is running. True if it has also ended, and well. */
static inline bool gcoll_sprint_(gcoll_request *r)
{
    gcoll_team *team = r->team;
    const gcoll_engine_ *e = team->engine;
    r->tag = gcoll_wire_tag_(team, GCOLL_IN_TURN_, team->calls++ & gcoll_max_tag_(e));
    for (int b = 0; b < 2; b++)
        r->lanes->bases[b] = (uintptr_t)r->buffers[b].start;
    for (const gcoll_instruction_ *i = r->lanes->program.instructions;
         i->verb != GCOLL_DO_END_SLICE_; i++) {
        if (!gcoll_sprint_execute_(r, e, &i)) {
            gcoll_sprint_hand_over_(r, i);
            return false;
        }
    }
    return true;
}

#endif
