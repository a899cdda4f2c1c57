/* Time: deadlines, and what a wait does while nothing moves. */
#ifndef GCOLL_ENGINE_WAIT_H
#define GCOLL_ENGINE_WAIT_H

#include "progress.h"
#include "vigil.h"

enum {
    GCOLL_POLLS_ = 64,         /* Between two looks at the clock. */
    GCOLL_SPIN_NS_ = 50000,    /* A wait spins for so long, */
    GCOLL_YIELD_NS_ = 2000000, /* yields until so long, and then sleeps. */
    GCOLL_DOZE_NS_ = 1000000,  /* Between polls while a team is made or destroyed. */
    GCOLL_NAP_NS_ = 100000,    /* A sleep that nothing can end early, */
    GCOLL_NAP_DOUBLINGS_ = 5,  /* which doubles at each look that finds the calls stalled. */
    GCOLL_SLEEP_NS_ = 50000000 /* Any other, in case the wake-up could not be sent. */
};

__attribute__((cold)) static inline void gcoll_time_out_(gcoll_request *r)
{
    gcoll_error_ *s = &r->team->error;
    s->text[0] = 0;
    gcoll_say_call_(s, r);
    gcoll_say_(s, " timed out after %g s ", gcoll_timeout_(r));
    const int peer = gcoll_say_holdup_(s, r);
    gcoll_say_(s, "; check that all ranks are alive and make the same calls, or raise the timeout");
    gcoll_team_fail_(r->team, GCOLL_ERR_TIMEOUT, peer);
}

/* Fails the teams that are aborted, have failed elsewhere, or whose calls are overdue. Gives the
 * next deadline. */
static inline uint64_t gcoll_engine_expire_(gcoll_engine_ *e, uint64_t now)
{
    uint64_t next = UINT64_MAX;
    if (now >= e->next_look && e->running.first)
        gcoll_engine_look_(e, now, false);
    for (gcoll_request *r = e->running.first; r; r = r->next) {
        if (!r->deadline)
            r->deadline = gcoll_deadline_(now, gcoll_timeout_(r));
        if (gcoll_team_look_(r->team) >= 0 && now >= r->deadline)
            gcoll_time_out_(r);
        next = gcoll_min_(next, r->team->status < 0 ? now + GCOLL_NAP_NS_ : r->deadline);
    }
    return next;
}

static inline bool gcoll_engine_awaits_device_(const gcoll_engine_ *e)
{
    for (const gcoll_request *r = e->running.first; r; r = r->next)
        for (int i = 0; i < r->lane_count; i++)
            if (r->lanes[i].queued || r->fused)
                return true;
    return false;
}

static inline uint64_t gcoll_nap_(const gcoll_engine_ *e)
{
    size_t doublings = GCOLL_NAP_DOUBLINGS_;
    for (const gcoll_request *r = e->running.first; r; r = r->next)
        doublings = gcoll_min_(doublings, r->looks ? r->looks - 1 : 0);
    return (uint64_t)GCOLL_NAP_NS_ << doublings;
}

/* Says what to sleep on and for how long, or answers GCOLL_AGAIN if there is work now. */
static inline gcoll_status gcoll_engine_arm_(gcoll_engine_ *e, int *descriptor,
                                             uint64_t *nanoseconds)
{
    const gcoll_transport *t = &e->transport;
    int armed = -1;
    if (t->arm && t->arm(t->context, &armed) != GCOLL_OK)
        return GCOLL_AGAIN;
    if (gcoll_engine_advance_(e) || e->finished.first)
        return GCOLL_AGAIN;
    const uint64_t now = gcoll_engine_now_(e), deadline = gcoll_engine_expire_(e, now);
    if (deadline <= now)
        return GCOLL_AGAIN;
    const bool deaf = e->running.first && (armed < 0 || gcoll_engine_awaits_device_(e));
    e->rests++;
    *descriptor = armed;
    *nanoseconds = gcoll_min_(deadline - now, deaf ? gcoll_nap_(e) : (uint64_t)GCOLL_SLEEP_NS_);
    return GCOLL_OK;
}

/* Passes the time between two polls of something that has no descriptor. */
static inline void gcoll_doze_(const gcoll_config *c)
{
    if (c->idle)
        c->idle(c->context);
    else
        gcoll_sleep_(-1, GCOLL_DOZE_NS_);
}

static inline void gcoll_engine_idle_(gcoll_engine_ *e, uint64_t waited)
{
    int descriptor;
    uint64_t nanoseconds;
    e->rests++;
    if (e->config.idle)
        e->config.idle(e->config.context);
    else if (waited < GCOLL_SPIN_NS_ && !e->crowded)
        gcoll_relax_();
    else if (waited < GCOLL_YIELD_NS_)
        gcoll_yield_();
    else if (gcoll_engine_arm_(e, &descriptor, &nanoseconds) == GCOLL_OK)
        gcoll_sleep_(descriptor, nanoseconds);
}

/* Makes progress until a request, which the caller holds, has ended. A short wait never reads the
 * clock; a busy one still does, now and then, so that other calls cannot put its deadline off. */
static inline gcoll_status gcoll_request_await_(gcoll_request *r)
{
    gcoll_engine_ *e = r->team->engine;
    const bool eager = e->crowded || e->config.idle;
    uint64_t since = 0, waited = 0;
    for (unsigned polls = 1; r->status == GCOLL_IN_PROGRESS; polls++) {
        const bool moved = gcoll_engine_progress_(e);
        if (moved)
            since = waited = 0;
        if (polls % GCOLL_POLLS_ && (moved || !(eager || waited >= GCOLL_SPIN_NS_)))
            continue;
        const uint64_t now = gcoll_engine_now_(e);
        gcoll_engine_expire_(e, now);
        since = since ? since : now;
        waited = now - since;
        if (!moved)
            gcoll_engine_idle_(e, waited);
    }
    return r->status;
}

/* One turn that also looks at the deadlines, and for failures elsewhere. */
static inline void gcoll_engine_turn_(gcoll_engine_ *e)
{
    const bool idle = !gcoll_engine_progress_(e) && !e->running.first;
    if (!idle && !e->running.first)
        return;
    const uint64_t now = gcoll_engine_now_(e);
    if (idle && now >= e->next_look)
        gcoll_engine_look_(e, now, true);
    gcoll_engine_expire_(e, now);
}

#endif
