/* Looking for failures elsewhere. A rank does so only while it is idle or a call of its is stalled,
 * which is one that has not moved from one look to the next. */
#ifndef GCOLL_ENGINE_VIGIL_H
#define GCOLL_ENGINE_VIGIL_H

#include "notices.h"

enum { GCOLL_LOOK_NS_ = 40000000 }; /* From one look to the next, at least. */

/* A rank that has closed is no failure unless a call still waits for it. That takes a second look,
 * since it may have sent its last message just now. */
static inline void gcoll_probe_awaited_(gcoll_team *team)
{
    const gcoll_transport *t = &team->engine->transport;
    int lost = -1;
    for (const gcoll_request *r = team->engine->running.first; r; r = r->next)
        if (r->team == team && r->looks > 1)
            gcoll_mark_awaited_(r);
    for (int rank = 0; rank < team->size; rank++) {
        if (!team->marks[rank])
            continue;
        const bool gone = t->probe(t->context, team->ranks[rank]);
        lost = gone && team->suspects[rank] ? rank : lost;
        team->suspects[rank] = gone;
        team->marks[rank] = false;
    }
    if (lost >= 0)
        gcoll_mourn_(team->engine, team->ranks[lost], NULL);
}

static inline void gcoll_listen_to_all_(gcoll_engine_ *e)
{
    for (gcoll_team *team = e->teams; team; team = team->next)
        gcoll_listen_to_team_(team);
}

/* Notices come first, since a rank that has gone may have left because of another. */
__attribute__((cold)) static inline void gcoll_engine_look_(gcoll_engine_ *e, uint64_t now,
                                                            bool idle)
{
    const gcoll_transport *t = &e->transport;
    bool stalled = false;
    e->next_look = now + GCOLL_LOOK_NS_;
    for (gcoll_request *r = e->running.first; r; r = r->next)
        stalled |= ++r->looks > 1;
    if (!stalled && !idle)
        return;
    for (gcoll_memo_ *m = e->memos; m && t->probe; m = m->next)
        if (!m->dropped && t->probe(t->context, m->peer))
            gcoll_drop_memo_(t, m);
    gcoll_listen_to_all_(e);
    for (int dead; t->find_dead && (dead = t->find_dead(t->context)) >= 0;) {
        gcoll_listen_to_all_(e);
        gcoll_mourn_(e, dead, NULL);
    }
    for (gcoll_team *team = e->teams; team && stalled && t->probe; team = team->next)
        if (team->status >= 0 && !gcoll_expects_(team, -1))
            gcoll_probe_awaited_(team);
}

#endif
