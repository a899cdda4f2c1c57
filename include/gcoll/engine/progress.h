/* The life of requests: starting, advancing, failing, and running their callbacks. */
#ifndef GCOLL_ENGINE_PROGRESS_H
#define GCOLL_ENGINE_PROGRESS_H

#include "compare.h"
#include "lane.h"
#include "meeting.h"
#include "notices.h"
#include "pool.h"
#include "prepare.h"

static inline gcoll_status gcoll_request_abandon_(gcoll_request *r)
{
    bool clear = true;
    for (int i = 0; i < r->lane_count; i++)
        clear &= gcoll_lane_abandon_(r, &r->lanes[i]);
    if (!clear || gcoll_lingers_(r->team))
        return GCOLL_IN_PROGRESS;
    for (int i = 0; i < r->lane_count; i++)
        r->stranded |= gcoll_awaited_peer_(&r->lanes[i]) >= 0;
    r->peer = r->team->peer;
    r->team->error = r->team->failure;
    return r->team->status;
}

static inline gcoll_status gcoll_request_work_(gcoll_request *r, bool *moved)
{
    gcoll_status all = GCOLL_OK;
    for (int i = 0; i < r->lane_count; i++) {
        const gcoll_status status = gcoll_lane_advance_(r, &r->lanes[i], moved);
        if (status < 0)
            return status;
        all = status != GCOLL_OK ? status : all;
    }
    if (all == GCOLL_OK && r->compares)
        return gcoll_judge_ledger_(r);
    if (all != GCOLL_OK || !r->moves_to_front)
        return all;
    if (!r->fronted)
        GCOLL_TRY_(gcoll_move_to_front_(r, r->lanes));
    r->fronted = true;
    return gcoll_from_device_(r->team, gcoll_lane_drain_(r, r->lanes));
}

enum { GCOLL_LAST_TURNS_ = 16 }; /* A turn may end at the first thing that it finds. */

/* Whether a notice is coming in, which may tell why a peer has failed a call. A late rank can fail
 * at its first send, before the transport has had a turn to read one. */
__attribute__((cold)) static inline bool gcoll_awaits_news_(gcoll_team *team)
{
    const gcoll_transport *t = &team->engine->transport;
    for (int turn = 0; turn < GCOLL_LAST_TURNS_ && gcoll_has_notices_(team->engine); turn++)
        t->progress(t->context);
    gcoll_listen_to_team_(team);
    return team->status >= 0 && gcoll_expects_(team, -1);
}

/* GCOLL_IN_PROGRESS, or how the request ended. */
static inline gcoll_status gcoll_request_advance_(gcoll_request *r, bool *moved)
{
    if (r->team->status >= 0) {
        const gcoll_status status = r->behind ? GCOLL_IN_PROGRESS : gcoll_request_work_(r, moved);
        if (status >= 0)
            return status;
        if (status == GCOLL_ERR_PEER && gcoll_awaits_news_(r->team))
            return GCOLL_IN_PROGRESS;
        gcoll_team_fail_(r->team, status, r->peer);
    }
    return gcoll_request_abandon_(r);
}

/* Lets the next twin of a running request go, after which that request has none. */
static inline void gcoll_let_pass_(gcoll_request *r)
{
    gcoll_request *twin = gcoll_twin_(r, r->next);
    if (twin)
        twin->behind = false;
    r->passed = true;
}

/* Whether a send or a receive has posted its last slices, whose order the transport keeps. */
static inline bool gcoll_is_all_posted_(const gcoll_request *r)
{
    for (const gcoll_lane_ *lane = r->lanes; r->channel && lane < r->lanes + r->lane_count; lane++)
        if (gcoll_lane_next_slice_(r, lane) < r->layout.longest || !(lane->posted || lane->round))
            return false;
    return r->channel && !r->behind;
}

/* Ends a request that is in no list. One with a callback counts as running until that is called. */
static inline void gcoll_request_end_(gcoll_request *r, gcoll_status outcome)
{
    if (__builtin_expect(r->team->engine->observer.note != NULL, 0))
        gcoll_observe_end_(r, GCOLL_EVENT_CALL, outcome);
    r->outcome = outcome;
    if (r->args.callback) {
        gcoll_enlist_(&r->team->engine->finished, r);
        return;
    }
    r->status = outcome;
    gcoll_request_drop_(r);
}

/* Sets a request going, whose lanes have begun. Calls that share a wire tag, because the caller
 * reused a tag or the sequence wrapped, run one after the other, so in-order delivery keeps them
 * apart. One that is not `ordered` need not wait for its turn. */
static inline void gcoll_request_set_off_(gcoll_request *r, bool ordered)
{
    gcoll_engine_ *e = r->team->engine;
    r->passed = !ordered;
    r->behind = gcoll_twin_(r, e->running.first) != NULL;
    r->fronted = false;
    r->status = GCOLL_IN_PROGRESS;
    r->peer = -1;
    r->looks = 0;
    r->deadline = 0;
    r->holders++;
    if (__builtin_expect(e->observer.note != NULL, 0))
        gcoll_observe_start_(r);
    bool moved = false;
    const gcoll_status status = gcoll_request_advance_(r, &moved);
    if (status != GCOLL_IN_PROGRESS) {
        gcoll_request_end_(r, status);
        return;
    }
    r->passed = r->passed || gcoll_is_all_posted_(r);
    gcoll_enlist_(&e->running, r);
}

static inline gcoll_status gcoll_begin_lanes_(gcoll_request *r)
{
    for (int i = 0; i < r->lane_count; i++)
        GCOLL_TRY_(gcoll_lane_begin_(r, i));
    return GCOLL_OK;
}

/* Prepares `r` to compare `call`, whose deadline serves for both. */
static inline gcoll_status gcoll_prepare_comparison_(gcoll_request *r, const gcoll_request *call)
{
    const size_t words = (size_t)r->team->size * GCOLL_FACTS_;
    GCOLL_TRY_(gcoll_reserve_(r->team, &r->ledger, GCOLL_ALLOCATOR_, words * sizeof(uint64_t)));
    uint64_t *ledger = (uint64_t *)memset(r->ledger.start, 0, words * sizeof(uint64_t));
    gcoll_fill_row_(call, ledger + (size_t)r->team->rank * GCOLL_FACTS_);
    gcoll_args args = gcoll_spreading_(r->team, ledger, words, GCOLL_BOR);
    args.timeout = GCOLL_NO_TIMEOUT;
    args.label = "check";
    GCOLL_TRY_(gcoll_take_args_(r, &args));
    GCOLL_TRY_(gcoll_prepare_(r));
    r->compares = true;
    r->tag = call->tag;
    r->channel = 0;
    return gcoll_begin_lanes_(r);
}

__attribute__((cold)) static inline gcoll_status gcoll_launch_comparison_(const gcoll_request *call)
{
    gcoll_request *r = NULL;
    GCOLL_TRY_(gcoll_request_take_(call->team, &call->team->engine->spare[1], &r));
    const gcoll_status status = gcoll_prepare_comparison_(r, call);
    if (status == GCOLL_OK)
        gcoll_request_set_off_(r, true);
    gcoll_request_drop_(r);
    return status;
}

/* Starts a prepared request. */
static inline gcoll_status gcoll_request_launch_(gcoll_request *r)
{
    gcoll_team *team = r->team;
    /* A meeting may wait for the device, while the kernel waits for a peer at that meeting. */
    if (r->fused)
        GCOLL_TRY_(gcoll_refuse_while_meeting_(team));
    const gcoll_matching_ matching = gcoll_matching_of_(r);
    const bool compared = gcoll_is_compared_(r);
    gcoll_address_call_(r, matching);
    GCOLL_TRY_(gcoll_begin_lanes_(r));
    if (compared)
        GCOLL_TRY_(gcoll_launch_comparison_(r));
    team->calls += matching == GCOLL_IN_TURN_ && r->args.collective != GCOLL_REDUCE_LOCAL;
    gcoll_request_set_off_(r, compared || r->schedule->needs.messages);
    return GCOLL_OK;
}

/* Gives a prepared request, which the caller holds. */
static inline gcoll_status gcoll_request_make_(gcoll_team *team, const gcoll_args *args,
                                               gcoll_request **out)
{
    gcoll_request *r = NULL;
    GCOLL_TRY_(gcoll_request_take_(team, gcoll_home_(team, args), &r));
    gcoll_status status = gcoll_take_args_(r, args);
    if (status == GCOLL_OK)
        status = gcoll_prepare_(r);
    if (status == GCOLL_OK)
        *out = r;
    else
        gcoll_request_drop_(r);
    return status;
}

/* Likewise, one that is running or has finished. */
static inline gcoll_status gcoll_request_begin_(gcoll_team *team, const gcoll_args *args,
                                                gcoll_request **out)
{
    gcoll_request *r = NULL;
    GCOLL_TRY_(gcoll_request_make_(team, args, &r));
    const gcoll_status status = gcoll_request_launch_(r);
    if (status == GCOLL_OK)
        *out = r;
    else
        gcoll_request_drop_(r);
    return status;
}

static inline gcoll_status gcoll_request_enqueue_(gcoll_request *r, const gcoll_args *args)
{
    gcoll_team *team = r->team;
    const char *collective = gcoll_collective_name(args->collective);
    GCOLL_TRY_(gcoll_take_args_(r, args));
    if (team->engine->barred)
        return gcoll_no_device_(team);
    if (gcoll_unfusable_(r))
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_UNSUPPORTED,
                           "%s cannot be enqueued without a fused kernel: %s", collective,
                           gcoll_unfusable_(r));
    if (!r->fused)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_UNSUPPORTED,
                           "%s (%s) cannot be enqueued: it has no fused kernel", collective,
                           r->schedule->algorithm->name);
    if (args->callback)
        return GCOLL_REFUSE_(r, "%s", "a call that is enqueued takes no callback");
    for (const gcoll_request *other = team->engine->running.first; other; other = other->next)
        if (other->fused)
            return GCOLL_REFUSE_(r, "%s",
                                 "a fused call that was started must end before one is enqueued");
    GCOLL_TRY_(gcoll_refuse_while_meeting_(team));
    GCOLL_TRY_(gcoll_prepare_(r));
    if (team->engine->observer.note)
        gcoll_observe_start_(r);
    const gcoll_status status =
        r->extent.unit ? gcoll_fuse_(r, NULL, gcoll_deadline_(0, gcoll_timeout_(r))) : GCOLL_OK;
    if (team->engine->observer.note)
        gcoll_observe_end_(r, GCOLL_EVENT_ENQUEUE, status);
    return status;
}

/* Checks a call as any other, in a request that is spare again once the kernel is on its stream. */
static inline gcoll_status gcoll_team_enqueue_(gcoll_team *team, const gcoll_args *args)
{
    gcoll_request *r = NULL;
    GCOLL_TRY_(gcoll_request_take_(team, gcoll_home_(team, args), &r));
    const gcoll_status status = gcoll_request_enqueue_(r, args);
    gcoll_request_drop_(r);
    return status;
}

/* Advances every running request with what the transport has already done. True if any moved. */
static inline bool gcoll_engine_advance_(gcoll_engine_ *e)
{
    bool moved = false;
    for (gcoll_request **link = &e->running.first; *link;) {
        bool stirred = false;
        const gcoll_status status = gcoll_request_advance_(*link, &stirred);
        if (stirred)
            (*link)->looks = 0, moved = true;
        if (!(*link)->passed && (status != GCOLL_IN_PROGRESS || gcoll_is_all_posted_(*link)))
            gcoll_let_pass_(*link);
        if (status == GCOLL_IN_PROGRESS) {
            link = &(*link)->next;
            continue;
        }
        gcoll_request_end_(gcoll_delist_(&e->running, link), status);
        moved = true;
    }
    return moved;
}

/* Runs the callbacks that are due now. Those that they make due wait for the next turn. */
static inline void gcoll_engine_call_back_(gcoll_engine_ *e)
{
    size_t due = 0;
    for (const gcoll_request *r = e->finished.first; r; r = r->next)
        due++;
    for (; due && e->finished.first; due--) {
        gcoll_request *r = gcoll_delist_(&e->finished, &e->finished.first);
        r->status = r->outcome;
        r->args.callback(r, r->status, r->args.context);
        gcoll_request_drop_(r);
    }
}

static inline void gcoll_engine_poll_(gcoll_engine_ *e)
{
    const gcoll_status status = e->transport.progress(e->transport.context);
    if (e->meeting.team)
        gcoll_meeting_advance_(e);
    if (e->memos)
        gcoll_handle_memos_(e);
    for (gcoll_team *team = e->teams; status < 0 && team; team = team->next) {
        gcoll_write_error_(&team->error, "the transport failed: %.300s",
                           gcoll_transport_error_(e, status));
        gcoll_team_fail_(team, status, -1);
    }
}

/* One turn for the transport, the requests and their callbacks. True if anything moved. */
static inline bool gcoll_engine_progress_(gcoll_engine_ *e)
{
    gcoll_engine_poll_(e);
    const bool moved = gcoll_engine_advance_(e) || e->finished.first;
    gcoll_engine_call_back_(e);
    return moved;
}

#endif
