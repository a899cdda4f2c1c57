/* The calls on a team itself: asking about it, aborting it and destroying it. */
#ifndef GCOLL_TEAM_H
#define GCOLL_TEAM_H

#include "lifetime.h"

/** This rank, from 0; -1 if the team is null. */
GCOLL_API int gcoll_team_rank(const gcoll_team *team)
{
    return team ? team->rank : -1;
}

/** How many ranks there are; 0 if the team is null. */
GCOLL_API int gcoll_team_size(const gcoll_team *team)
{
    return team ? team->size : 0;
}

/** A number that the ranks on one node share, for a team that has been made; -1 if it has no such
 *  rank. */
GCOLL_API int gcoll_team_node(const gcoll_team *team, int rank)
{
    return team && rank >= 0 && rank < team->size ? team->nodes[rank] : -1;
}

/** The largest tag that a call may have. It depends on the transport's tag bits. 0 if the team is
 *  null. */
GCOLL_API uint64_t gcoll_team_max_tag(const gcoll_team *team)
{
    return team ? gcoll_max_tag_(team->engine) : 0;
}

/** A sentence on the last failure, or "" if there has been none. Later calls overwrite it. */
GCOLL_API const char *gcoll_team_error(const gcoll_team *team)
{
    return team ? team->error.text : "the team is null; if making it failed, the log says why";
}

/** GCOLL_OK, or the failure that has stuck to the team. It tells how the calls that were enqueued
 *  went, once their stream has finished them. It neither waits nor makes progress. */
GCOLL_API gcoll_status gcoll_team_status(gcoll_team *team)
{
    return team && team->status == GCOLL_IN_PROGRESS ? GCOLL_IN_PROGRESS : gcoll_team_usable_(team);
}

/** Gives how many of the team's ranks this one knows to have died, or to have left while they were
 *  waited for, and lists the first `room` of them in order. Progress may find more. */
GCOLL_API int gcoll_team_failed(const gcoll_team *team, int *ranks, int room)
{
    int count = 0;
    for (int rank = 0; team && rank < team->size; rank++) {
        if (team->failed[rank] && ranks && count < room)
            ranks[count] = rank;
        count += team->failed[rank];
    }
    return count;
}

/** Writes a line for each of the team's calls in flight, on what it waits for. As snprintf does, it
 *  keeps within `bytes` and gives the length of the whole. It may be called from `idle`. */
GCOLL_API size_t gcoll_team_dump(gcoll_team *team, char *text, size_t bytes)
{
    size_t length = 0;
    if (text && bytes)
        *text = 0;
    for (const gcoll_request *r = team ? team->engine->running.first : NULL; r; r = r->next) {
        gcoll_error_ line = {""};
        if (r->team != team || r->compares)
            continue;
        gcoll_say_call_(&line, r);
        if (r->args.label)
            gcoll_say_(&line, " '%.100s'", r->args.label);
        if (r->args.tag)
            gcoll_say_(&line, " with tag %llu", (unsigned long long)r->args.tag);
        gcoll_say_(&line, " of %zu bytes is ", r->extent.unit);
        gcoll_say_holdup_(&line, r);
        const size_t room = text && length < bytes ? bytes - length : 0;
        length += (size_t)snprintf(room ? text + length : NULL, room, "%s\n", line.text);
    }
    return length;
}

/** Makes the team's calls and kernels stop waiting, and fail with GCOLL_ERR_CANCELLED; the other
 *  ranks are then told. Any thread or signal handler may call it, until the team's destruction
 *  begins. */
GCOLL_API void gcoll_team_abort(gcoll_team *team)
{
    if (!team)
        return;
    gcoll_links_ *links = gcoll_fuser_(team);
    __atomic_store_n(&team->aborted, true, __ATOMIC_RELAXED);
    if (links)
        links->stop(links);
}

/** After a failure under `zero_copy`: GCOLL_OK once the transport has let go of the caller's
 *  buffers, and GCOLL_IN_PROGRESS until then. It makes progress. */
GCOLL_API gcoll_status gcoll_team_released(gcoll_team *team)
{
    gcoll_team_progress(team);
    for (const gcoll_request *r = team ? team->engine->all : NULL; r; r = r->sibling)
        for (int i = 0; r->team == team && r->stranded && i < r->lane_count; i++)
            if (gcoll_awaited_peer_(&r->lanes[i]) >= 0)
                return GCOLL_IN_PROGRESS;
    return GCOLL_OK;
}

/** Writes the profile of the teams on this one's transport now, as destroying the last of them will
 *  again. If it cannot, the log says why. With no profile file it does nothing. */
GCOLL_API gcoll_status gcoll_team_save_profile(gcoll_team *team)
{
    if (!team)
        return GCOLL_ERR_ARGUMENT;
    const gcoll_observer_ *o = &team->engine->observer;
    const gcoll_status status = o->save ? o->save(o->context, false) : GCOLL_OK;
    return status ? GCOLL_FAIL_(&team->error, status, "the profile could not be written") : status;
}

/** Destroys a team without blocking: call it until it stops answering GCOLL_IN_PROGRESS. It needs
 *  no peer. Calls in flight are cancelled, without their callbacks, and all the team's requests are
 *  freed. The last team on a transport closes it. */
GCOLL_API gcoll_status gcoll_team_destroy_test(gcoll_team *team)
{
    if (!team)
        return GCOLL_OK;
    gcoll_engine_ *e = team->engine;
    if (!gcoll_team_disband_(team))
        return GCOLL_IN_PROGRESS;
    const bool last = e->teams == team && !team->next;
    if (last && e->device && e->device->busy(e->device))
        return GCOLL_IN_PROGRESS;
    const gcoll_status status = last ? gcoll_engine_close_(e) : GCOLL_OK;
    if (status == GCOLL_IN_PROGRESS)
        return status;
    gcoll_team_free_(team);
    if (last)
        gcoll_engine_free_(e);
    return status;
}

/** The blocking form of gcoll_team_destroy_test. Null is fine. If the transport has not let go by
 *  the team's timeout, it gives GCOLL_ERR_TIMEOUT and may be called again. */
GCOLL_API gcoll_status gcoll_team_destroy(gcoll_team *team)
{
    uint64_t deadline = 0;
    gcoll_status status = GCOLL_OK;
    while (team && (status = gcoll_team_destroy_test(team)) == GCOLL_IN_PROGRESS) {
        const uint64_t now = gcoll_engine_now_(team->engine);
        deadline = deadline ? deadline : gcoll_deadline_(now, team->engine->config.timeout);
        if (now >= deadline)
            return GCOLL_FAIL_(&team->error, GCOLL_ERR_TIMEOUT,
                               "timed out waiting for the transport or the device to let go");
        gcoll_doze_(&team->engine->config);
    }
    return status;
}

#endif
