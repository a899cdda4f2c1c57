/* Wire tags. From its low bits up, one has the lane, the way in which the call is matched, its
 * number or the caller's tag, and the team's id. */
#ifndef GCOLL_ENGINE_TAGS_H
#define GCOLL_ENGINE_TAGS_H

#include "state.h"

enum { GCOLL_CALL_SHIFT_ = GCOLL_LANE_BITS_ + 2 };

typedef enum gcoll_matching_ {
    GCOLL_IN_TURN_,
    GCOLL_BY_TAG_,
    GCOLL_BY_PEER_, /* And by tag: a send or a receive, which the other ranks know nothing of. */
    GCOLL_UNASKED_  /* A notice. */
} gcoll_matching_;

static inline uint64_t gcoll_max_tag_(const gcoll_engine_ *e)
{
    return ((uint64_t)1 << e->call_bits) - 1;
}

static inline uint64_t gcoll_wire_tag_(const gcoll_team *team, gcoll_matching_ matching,
                                       uint64_t call)
{
    return (team->id << team->engine->call_bits | call) << GCOLL_CALL_SHIFT_ |
           (uint64_t)matching << GCOLL_LANE_BITS_;
}

/* Fused calls all take the tag that making the team had. */
static inline gcoll_matching_ gcoll_matching_of_(const gcoll_request *r)
{
    if (r->args.collective == GCOLL_SEND || r->args.collective == GCOLL_RECV)
        return GCOLL_BY_PEER_;
    return r->args.tag || r->fused || r->team->status == GCOLL_IN_PROGRESS ? GCOLL_BY_TAG_
                                                                           : GCOLL_IN_TURN_;
}

static inline void gcoll_address_call_(gcoll_request *r, gcoll_matching_ matching)
{
    const gcoll_team *team = r->team;
    const gcoll_args *a = &r->args;
    const uint64_t call =
        matching == GCOLL_IN_TURN_ ? team->calls & gcoll_max_tag_(team->engine) : a->tag;
    r->tag = gcoll_wire_tag_(team, matching, call);
    r->channel = a->collective == GCOLL_SEND   ? 1 + a->to
                 : a->collective == GCOLL_RECV ? -1 - a->from
                                               : 0;
}

/* The first running request from `other` on that must keep its order with `r`. */
static inline gcoll_request *gcoll_twin_(const gcoll_request *r, gcoll_request *other)
{
    while (other && (other->tag != r->tag || other->channel != r->channel || other->passed))
        other = other->next;
    return r->passed ? NULL : other;
}

#endif
