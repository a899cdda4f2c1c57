/* The general form of a call: start, test, wait, restart. */
#ifndef GCOLL_REQUEST_H
#define GCOLL_REQUEST_H

#include "engine/blocking.h"

/* GCOLL_OK if a team takes calls. */
static inline gcoll_status gcoll_team_usable_(gcoll_team *team)
{
    if (!team)
        return GCOLL_ERR_ARGUMENT;
    if (team->status == GCOLL_IN_PROGRESS)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT,
                           "the team is not made yet; call gcoll_team_%s_test until it is",
                           team->id ? "shrink" : "create");
    if (gcoll_team_look_(team) != GCOLL_OK)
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

static inline bool gcoll_team_running_(const gcoll_team *team)
{
    const gcoll_request *r = team->engine->running.first;
    while (r && r->team != team)
        r = r->next;
    return r != NULL;
}

/* Whether a team has failed, and its calls still hold buffers or its notices have yet to leave. */
static inline bool gcoll_team_failing_(const gcoll_team *team)
{
    return team->status < 0 && (gcoll_team_running_(team) || gcoll_lingers_(team));
}

static inline gcoll_status gcoll_adopt_args_(gcoll_team *team, gcoll_args *ours,
                                             const gcoll_args *args)
{
    gcoll_adopt_(ours, sizeof *ours, args);
    return gcoll_team_accepts_(team, args, "args");
}

static inline void gcoll_set_deadline_(gcoll_request *r)
{
    if (r->status == GCOLL_IN_PROGRESS && !r->deadline)
        r->deadline = gcoll_deadline_(gcoll_engine_now_(r->team->engine), gcoll_timeout_(r));
}

/** Starts a call, without blocking. An error means that it was never made. `args` is copied, with
 *  its reducer and counts. `request` may be null if the callback is all that is wanted. */
GCOLL_API gcoll_status gcoll_start(gcoll_team *team, const gcoll_args *args,
                                   gcoll_request **request)
{
    gcoll_args ours;
    gcoll_request *r = NULL;
    GCOLL_TRY_(gcoll_adopt_args_(team, &ours, args));
    GCOLL_TRY_(team->engine->code.begin(team, &ours, &r));
    gcoll_set_deadline_(r);
    r->handed_out = request != NULL;
    if (request)
        *request = r;
    else
        gcoll_request_drop_(r);
    return GCOLL_OK;
}

/** Advances all calls on the team's transport, and runs the callbacks that are due. Gives the
 *  team's status: GCOLL_OK, until a failure has stuck and has ended all of its calls. */
GCOLL_API gcoll_status gcoll_team_progress(gcoll_team *team)
{
    if (!team || team->status == GCOLL_IN_PROGRESS || team->engine->stage == GCOLL_CONNECT_)
        return gcoll_team_usable_(team);
    gcoll_team_look_(team);
    team->engine->code.turn(team->engine);
    return gcoll_team_failing_(team) ? GCOLL_OK : team->status;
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
    const gcoll_status status = request->team->engine->code.await(request);
    gcoll_request_drop_(request);
    return status;
}

/** Starts a finished call again, on what its buffers now hold. It checks and allocates nothing. */
GCOLL_API gcoll_status gcoll_restart(gcoll_request *request)
{
    GCOLL_TRY_(gcoll_team_usable_(request ? request->team : NULL));
    if (request->status == GCOLL_IN_PROGRESS)
        return GCOLL_REFUSE_(request, "%s", "cannot restart a call that has not ended");
    GCOLL_TRY_(request->team->engine->code.launch(request));
    gcoll_set_deadline_(request);
    return GCOLL_OK;
}

/** Gives up the handle, which may be null. A call that is still running goes on. */
GCOLL_API void gcoll_request_free(gcoll_request *request)
{
    if (!request || !request->handed_out)
        return;
    request->handed_out = false;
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

/** The radix that its plan has; 0 if the algorithm has none. */
GCOLL_API int gcoll_request_radix(const gcoll_request *request)
{
    return gcoll_request_radix_(request);
}

/** Whether it runs as one fused kernel. */
GCOLL_API bool gcoll_request_fused(const gcoll_request *request)
{
    return request->fused;
}

/** Starts a call and waits for it. */
GCOLL_API gcoll_status gcoll_run(gcoll_team *team, const gcoll_args *args)
{
    gcoll_args ours;
    GCOLL_TRY_(gcoll_adopt_args_(team, &ours, args));
    return team->engine->code.run(team, &ours, false);
}

/** The scratch that a call on host buffers needs on this rank. Of the buffers, all that counts is
 *  whether `in` is GCOLL_IN_PLACE. */
GCOLL_API gcoll_status gcoll_scratch_size(gcoll_team *team, const gcoll_args *args, size_t *bytes)
{
    gcoll_args ours;
    GCOLL_TRY_(gcoll_adopt_args_(team, &ours, args));
    GCOLL_TRY_(gcoll_team_accepts_(team, bytes, "bytes"));
    return team->engine->code.size_scratch(team, &ours, bytes);
}

/** For an event loop: sleep until `descriptor` (unless it is -1) turns readable or `nanoseconds`
 *  have passed, then call gcoll_team_progress. GCOLL_AGAIN means: call it now. */
GCOLL_API gcoll_status gcoll_team_arm(gcoll_team *team, int *descriptor, uint64_t *nanoseconds)
{
    if (team && gcoll_team_failing_(team))
        return GCOLL_AGAIN;
    GCOLL_TRY_(gcoll_team_accepts_(team, descriptor, "descriptor"));
    GCOLL_TRY_(gcoll_team_accepts_(team, nanoseconds, "nanoseconds"));
    return team->engine->code.arm(team->engine, descriptor, nanoseconds);
}

#endif
