/* How a failure comes to stick to a team. notices.h tells the other ranks of it. */
#ifndef GCOLL_ENGINE_FAILURE_H
#define GCOLL_ENGINE_FAILURE_H

#include "state.h"

/* Makes a failure stick, unless one has, and tells nobody. The team's error is its sentence. */
static inline void gcoll_team_stop_(gcoll_team *team, gcoll_status status, int peer)
{
    gcoll_links_ *links = gcoll_fuser_(team);
    if (team->status < 0)
        return;
    team->status = status;
    team->peer = peer;
    team->failure = team->error;
    if (links)
        links->stop(links);
}

/* Likewise, for a failure that the other ranks are to hear of. */
static inline void gcoll_team_fail_(gcoll_team *team, gcoll_status status, int peer)
{
    if (team->status >= 0)
        team->engine->code.fail(team, status, peer);
}

/* The team's status, counting what comes from outside its calls: an abort, or a kernel's fault. */
static inline gcoll_status gcoll_team_look_(gcoll_team *team)
{
    gcoll_links_ *links = gcoll_fuser_(team);
    int peer = -1;
    if (team->status < 0)
        return team->status;
    gcoll_status status = links ? gcoll_from_device_(team, links->fault(links, &peer)) : GCOLL_OK;
    if (status == GCOLL_OK && (__atomic_load_n(&team->aborted, __ATOMIC_RELAXED) ||
                               gcoll_is_aborted_(&team->engine->config)))
        status = GCOLL_FAIL_(&team->error, GCOLL_ERR_CANCELLED, "the team was aborted");
    if (status < 0)
        gcoll_team_fail_(team, status, peer);
    return team->status;
}

#endif
