/* Teams: what they know, and destroying them. */
#ifndef GCOLL_TEAM_H
#define GCOLL_TEAM_H

#include "request.h"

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
 * null. */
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

/* A team of an engine's, with its tables to be filled in; null if memory ran out. */
static inline gcoll_team *gcoll_team_make_(gcoll_engine_ *e, uint64_t id, int rank, int size)
{
    gcoll_team *team = (gcoll_team *)gcoll_allocate_zeroed_(
        &e->config.allocator, sizeof *team + 3 * (size_t)size * (sizeof(int) + sizeof(bool)));
    if (!team)
        return NULL;
    team->engine = e;
    team->next = e->teams;
    team->id = id;
    team->rank = rank;
    team->size = size;
    team->ranks = (int *)(team + 1);
    team->others = team->ranks + size;
    team->nodes = team->others + size;
    team->suspects = (bool *)(team->nodes + size);
    team->failed = team->suspects + size;
    team->marks = team->failed + size;
    return e->teams = team;
}

static inline void gcoll_team_seat_(gcoll_team *team, int rank, int transport_rank, int node)
{
    team->ranks[rank] = transport_rank;
    team->others[gcoll_wrap_(rank - team->rank - 1, team->size)] = transport_rank;
    team->nodes[rank] = node;
}

/* Team ids from here up are for splits, and as many below for subsets. */
static inline uint64_t gcoll_first_split_id_(const gcoll_engine_ *e)
{
    return (uint64_t)1 << (e->transport.tag_bits - GCOLL_CALL_SHIFT_ - e->call_bits - 1);
}

/* A transport that cannot cancel may still use the table, which the engine frees when it closes. */
static inline void gcoll_split_abandon_(gcoll_splitting_ *s)
{
    s->parent = NULL;
    s->table.start = NULL;
    s->table.bytes = 0;
}

/* The first step in destroying a team. The other ranks are told if it leaves a collective undone.
 * A split's id may be given again, unless messages with it may still be on their way. */
static inline void gcoll_team_resign_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    const uint64_t bit = team->id - gcoll_first_split_id_(e);
    bool undone = false;
    for (const gcoll_request *r = e->running.first; r; r = r->next)
        undone |= r->team == team && !r->channel;
    team->ended_well = team->status == GCOLL_OK && !gcoll_team_running_(team);
    if (team->ended_well && team->id >= gcoll_first_split_id_(e))
        e->splitting.ids.taken[bit / 64] &= ~(UINT64_C(1) << bit % 64);
    gcoll_write_error_(&team->error, "the team is being destroyed");
    (undone ? gcoll_team_fail_ : gcoll_team_stop_)(team, GCOLL_ERR_CANCELLED, -1);
}

/* Calls back the team's requests, and makes them spare. False while some are under way. */
static inline bool gcoll_team_disband_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    if (gcoll_team_look_(team) >= 0)
        gcoll_team_resign_(team);
    if (e->splitting.parent == team)
        gcoll_split_abandon_(&e->splitting);
    if (e->running.first || e->meeting.team || gcoll_lingers_(team)) {
        gcoll_engine_poll_(e);
        gcoll_engine_advance_(e);
    }
    if (gcoll_team_failing_(team))
        return false;
    for (gcoll_memo_ *m = e->memos; m; m = m->next)
        m->team = m->team == team ? NULL : m->team;
    for (gcoll_request **link = &e->finished.first; *link;) {
        if ((*link)->team == team)
            gcoll_delist_(&e->finished, link);
        else
            link = &(*link)->next;
    }
    for (gcoll_request *r = e->all; r; r = r->sibling) {
        if (r->team != team)
            continue;
        if (r->holders) {
            r->holders = 1;
            gcoll_request_drop_(r);
        }
        r->team = NULL;
    }
    return true;
}

/* Frees a team that has disbanded. A subset that may have left messages stays, to bar its id. */
static inline void gcoll_team_free_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    gcoll_team **link = &e->teams;
    while (*link != team)
        link = &(*link)->next;
    *link = team->next;
    for (int i = 0; i < GCOLL_BUCKETS_; i++) {
        for (gcoll_schedule_ *s = team->schedules[i], *next; s; s = next) {
            next = s->next;
            gcoll_schedule_free_(&e->config.allocator, s);
        }
    }
    if (team->ended_well || team->id >= gcoll_first_split_id_(e)) {
        gcoll_release_(&e->config.allocator, team);
        return;
    }
    team->next = e->retired;
    e->retired = team;
}

/* A transport that has begun to close may still get progress, but nothing else. */
static inline gcoll_status gcoll_engine_close_(gcoll_engine_ *e)
{
    e->transport.peek = NULL;
    e->transport.probe = NULL;
    e->transport.find_dead = NULL;
    return e->transport.close(e->transport.context);
}

/* Frees an engine whose transport has closed. */
static inline void gcoll_engine_free_(gcoll_engine_ *e)
{
    const gcoll_allocator allocator = e->config.allocator;
    e->transport.release = NULL;
    e->transport.unpin = NULL;
    e->transport.links_ = NULL;
    while (e->holdings)
        gcoll_let_go_(e, &e->holdings);
    for (gcoll_request *r = e->all, *sibling; r; r = sibling) {
        sibling = r->sibling;
        gcoll_release_(&allocator, r);
    }
    for (gcoll_memo_ *m = e->memos, *next; m; m = next) {
        next = m->next;
        gcoll_release_(&allocator, m);
    }
    for (gcoll_team *team = e->retired, *next; team; team = next) {
        next = team->next;
        gcoll_release_(&allocator, team);
    }
    if (e->device)
        e->device->close(e->device);
    if (e->observer.save)
        e->observer.save(e->observer.context, true);
    gcoll_rulebook_free_(&e->rules, &allocator);
    gcoll_count_holders_(e->config.keeper_, -1);
    gcoll_release_(&allocator, e);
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
