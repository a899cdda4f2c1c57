/* A team's life in its engine: setting it up, and the steps of taking it apart. */
#ifndef GCOLL_LIFETIME_H
#define GCOLL_LIFETIME_H

#include "request.h"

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

#endif
