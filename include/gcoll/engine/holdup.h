/* What a running call waits for, and the words for it. */
#ifndef GCOLL_ENGINE_HOLDUP_H
#define GCOLL_ENGINE_HOLDUP_H

#include "../text.h"
#include "messages.h"
#include "tags.h"

/* Marks the ranks that a call cannot go on without. */
static inline void gcoll_mark_awaited_(const gcoll_request *r)
{
    for (const gcoll_lane_ *lane = r->lanes; !r->behind && lane < r->lanes + r->lane_count;
         lane++) {
        for (const gcoll_message_ *m = lane->messages; m < lane->messages + lane->posted; m++)
            if (m->transfer.status == GCOLL_IN_PROGRESS &&
                m->instruction->verb != GCOLL_DO_MULTICAST_)
                r->team->marks[gcoll_message_peer_(m)] = true;
        if (lane->next->verb == GCOLL_DO_SEND_) /* The transport is full. */
            r->team->marks[lane->next->peer] = true;
    }
    r->team->marks[r->team->rank] = false;
}

/* As in "allreduce (ring)". */
__attribute__((cold)) static inline void gcoll_say_call_(gcoll_error_ *s, const gcoll_request *r)
{
    const gcoll_engine_ *e = r->team->engine;
    const char *name = gcoll_collective_name(r->args.collective);
    if (r == e->agreement || r == r->team->confirmation)
        name = r->team->id ? "shrinking the team" : "making the team";
    else if (e->splitting.parent && r == e->splitting.request)
        name = "splitting the team";
    gcoll_say_(s, "%s (%s)", name, r->schedule->algorithm->name);
}

/* As in "in round 2, waiting for ranks 1, 5". Gives the one that comes first, or -1. */
__attribute__((cold)) static inline int gcoll_say_holdup_(gcoll_error_ *s, const gcoll_request *r)
{
    const gcoll_request *ahead = r->behind ? gcoll_twin_(r, r->team->engine->running.first) : r;
    int peer = -1, round = 0;
    r = ahead->compares ? ahead : r;
    for (int i = 0; i < r->lane_count && peer < 0 && !r->behind; i++) {
        peer = gcoll_lane_holdup_(&r->lanes[i]);
        round = r->lanes[i].round;
    }
    gcoll_say_(s, "in round %d%s, waiting for ", round, r->compares ? " of its check" : "");
    if (peer >= 0) {
        gcoll_mark_awaited_(r);
        r->team->marks[peer] = true;
        gcoll_say_ranks_(s, r->team->marks, r->team->size);
    } else if (r->behind) {
        gcoll_say_(s, "an earlier %s", r->fused ? "fused call" : "call with its tag");
    } else {
        gcoll_say_(s, r->fused || gcoll_follows_(r) ? "the device" : "its next poll");
    }
    return peer;
}

/* The team's oldest call that is running, or null. */
static inline const gcoll_request *gcoll_first_running_(const gcoll_team *team)
{
    const gcoll_request *r = team->engine->running.first;
    while (r && (r->team != team || r->compares))
        r = r->next;
    return r;
}

#endif
