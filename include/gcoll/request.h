/* The general form of a call: start, test, wait, restart. */
#ifndef GCOLL_REQUEST_H
#define GCOLL_REQUEST_H

#include "engine/wait.h"

/* GCOLL_OK if a team takes calls. */
static inline gcoll_status gcoll_team_usable_(gcoll_team *team)
{
    if (!team)
        return GCOLL_ERR_ARGUMENT;
    if (team->status == GCOLL_IN_PROGRESS)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT,
                           "the team is not made yet; call gcoll_team_create_test until it is");
    if (team->status != GCOLL_OK)
        team->error = team->failure;
    return team->status;
}

/* Refuses a null argument, unless the team has a better reason to refuse. */
static inline gcoll_status gcoll_team_accepts_(gcoll_team *team, const void *argument,
                                               const char *name)
{
    GCOLL_TRY_(gcoll_team_usable_(team));
    return argument ? GCOLL_OK
                    : GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT, "`%s` is null", name);
}

/* Gives a running or finished request, which the caller holds. */
static inline gcoll_status gcoll_begin_(gcoll_team *team, const gcoll_args *args,
                                        gcoll_request **out)
{
    gcoll_request *r;
    GCOLL_TRY_(gcoll_request_take_(team, &r));
    gcoll_status status = gcoll_prepare_(r, args);
    if (status == GCOLL_OK)
        status = gcoll_request_launch_(r);
    if (status == GCOLL_OK)
        *out = r;
    else
        gcoll_request_drop_(r);
    return status;
}

static inline void gcoll_set_deadline_(gcoll_request *r)
{
    if (r->status == GCOLL_IN_PROGRESS)
        r->deadline = gcoll_deadline_(gcoll_engine_now_(r->team->engine), gcoll_timeout_(r));
}

/** Starts a call, without blocking. An error means that it was never made. `args` is copied, with
 *  its reducer and counts. `request` may be null if the callback is all that is wanted. */
GCOLL_API gcoll_status gcoll_start(gcoll_team *team, const gcoll_args *args,
                                   gcoll_request **request)
{
    gcoll_request *r;
    GCOLL_TRY_(gcoll_team_accepts_(team, args, "args"));
    GCOLL_TRY_(gcoll_begin_(team, args, &r));
    gcoll_set_deadline_(r);
    if (request)
        *request = r;
    else
        gcoll_request_drop_(r);
    return GCOLL_OK;
}

/** Advances all calls on the team's transport, and runs the callbacks that are due. Gives the
 *  team's status: GCOLL_OK unless a failure has stuck. */
GCOLL_API gcoll_status gcoll_team_progress(gcoll_team *team)
{
    if (!team || team->status == GCOLL_IN_PROGRESS)
        return gcoll_team_usable_(team);
    gcoll_engine_progress_(team->engine);
    if (team->engine->running.first)
        gcoll_engine_expire_(team->engine, gcoll_engine_now_(team->engine));
    return team->status;
}

/** Makes progress once. Gives GCOLL_IN_PROGRESS, or how the call ended. */
GCOLL_API gcoll_status gcoll_test(gcoll_request *request)
{
    if (!request)
        return GCOLL_ERR_ARGUMENT;
    request->holders++; /* Its callback may free it. */
    if (request->status == GCOLL_IN_PROGRESS)
        gcoll_team_progress(request->team);
    const gcoll_status status = request->status;
    gcoll_request_drop_(request);
    return status;
}

/** Makes progress until the call has ended, and gives how it did. */
GCOLL_API gcoll_status gcoll_wait(gcoll_request *request)
{
    if (!request)
        return GCOLL_ERR_ARGUMENT;
    request->holders++; /* Its callback may free it. */
    const gcoll_status status = gcoll_request_await_(request);
    gcoll_request_drop_(request);
    return status;
}

/** Starts a finished call again, on what its buffers now hold. It checks and allocates nothing. */
GCOLL_API gcoll_status gcoll_restart(gcoll_request *request)
{
    GCOLL_TRY_(gcoll_team_usable_(request ? request->team : NULL));
    if (request->status == GCOLL_IN_PROGRESS)
        return GCOLL_REFUSE_(request, "%s", "cannot restart a call that has not ended");
    GCOLL_TRY_(gcoll_request_launch_(request));
    gcoll_set_deadline_(request);
    return GCOLL_OK;
}

/** Gives up the handle, which may be null. A call that is still running goes on. */
GCOLL_API void gcoll_request_free(gcoll_request *request)
{
    if (request)
        gcoll_request_drop_(request);
}

/** The rank that a failed call was waiting for or talking to; -1 if there is none. */
GCOLL_API int gcoll_request_peer(const gcoll_request *request)
{
    return request->peer;
}

/** The algorithm that a call runs. */
GCOLL_API const gcoll_algorithm *gcoll_request_algorithm(const gcoll_request *request)
{
    return request->schedule->algorithm;
}

/** Starts a call and waits for it. */
GCOLL_API gcoll_status gcoll_run(gcoll_team *team, const gcoll_args *args)
{
    gcoll_request *r;
    GCOLL_TRY_(gcoll_team_accepts_(team, args, "args"));
    GCOLL_TRY_(gcoll_begin_(team, args, &r));
    const gcoll_status status = gcoll_request_await_(r);
    gcoll_request_drop_(r);
    return status;
}

/** The scratch that a call on host buffers needs on this rank. Of the buffers, all that counts is
 *  whether `in` is GCOLL_IN_PLACE. */
GCOLL_API gcoll_status gcoll_scratch_size(gcoll_team *team, const gcoll_args *args, size_t *bytes)
{
    gcoll_request r;
    gcoll_extent_ x;
    GCOLL_TRY_(gcoll_team_accepts_(team, args, "args"));
    GCOLL_TRY_(gcoll_team_accepts_(team, bytes, "bytes"));
    memset(&r, 0, sizeof r);
    r.team = team;
    gcoll_take_args_(&r, args);
    GCOLL_TRY_(gcoll_check_call_(&r, &x));
    GCOLL_TRY_(gcoll_select_(&r, &x));
    gcoll_arrange_(&r, &x);
    *bytes = gcoll_must_shield_(&r) ? 0 : gcoll_scratch_bytes_(&r);
    return GCOLL_OK;
}

/** For an event loop: sleep until `descriptor` (unless it is -1) turns readable or `nanoseconds`
 *  have passed, then call gcoll_team_progress. GCOLL_AGAIN means: call it now. */
GCOLL_API gcoll_status gcoll_team_arm(gcoll_team *team, int *descriptor, uint64_t *nanoseconds)
{
    GCOLL_TRY_(gcoll_team_accepts_(team, descriptor, "descriptor"));
    GCOLL_TRY_(gcoll_team_accepts_(team, nanoseconds, "nanoseconds"));
    return gcoll_engine_arm_(team->engine, descriptor, nanoseconds);
}

#endif
