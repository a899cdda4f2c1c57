/* Carrying on after a failure, in a team of the survivors. gcoll runs no consensus: the caller says
 * who is left, and gcoll confirms that all of those say the same. */
#ifndef GCOLL_SHRINK_H
#define GCOLL_SHRINK_H

#include "subteam.h"

/* Starts to compare the ranks' lists, unless this rank's has one that it knows to have gone. A rank
 * hears of every other's list, by way of ranks that have the same and so follow the same plan. */
static inline void gcoll_confirm_survivors_(const gcoll_team *parent, const int *ranks, int size,
                                            gcoll_team *team)
{
    team->status = GCOLL_IN_PROGRESS;
    for (int i = 0; i < size; i++)
        if (parent->failed[ranks[i]])
            gcoll_mourn_(team->engine, team->ranks[i], NULL);
    gcoll_pair_(team->confirmed, team->ranks, (size_t)team->size * sizeof *team->ranks,
                parent->rank);
    const gcoll_args args = gcoll_spreading_(team, team->confirmed, 2, GCOLL_MAX);
    const gcoll_status status = team->engine->code.begin(team, &args, &team->confirmation);
    if (status != GCOLL_OK)
        gcoll_team_fail_(team, status, -1);
    else
        gcoll_set_deadline_(team->confirmation);
}

/** Starts gcoll_team_shrink, which gcoll_team_shrink_test finishes. After an error there is no
 *  team, and the parent's error says why. */
GCOLL_API gcoll_status gcoll_team_shrink_start(gcoll_team *parent, uint64_t id, const int *ranks,
                                               int size, gcoll_team **team)
{
    if (team)
        *team = NULL;
    if (!parent)
        return GCOLL_ERR_ARGUMENT;
    if (!ranks || !team || parent->confirmation || parent->engine->stage <= GCOLL_JUDGE_)
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                           "shrinking needs `ranks`, `team`, and a parent that has been made");
    GCOLL_TRY_(gcoll_check_subset_(parent, id, ranks, size));
    GCOLL_TRY_(gcoll_team_derive_(parent, id, ranks, size, team));
    gcoll_confirm_survivors_(parent, ranks, size, *team);
    return GCOLL_OK;
}

/** Advances the making of a team by shrinking. Once it stops answering GCOLL_IN_PROGRESS the team
 *  is ready, or has failed and is to be destroyed. */
GCOLL_API gcoll_status gcoll_team_shrink_test(gcoll_team *team)
{
    int a, b;
    if (!team || !team->confirmation)
        return gcoll_team_usable_(team);
    if (team->confirmation->status == GCOLL_IN_PROGRESS)
        team->engine->code.turn(team->engine);
    if (team->confirmation->status == GCOLL_IN_PROGRESS)
        return GCOLL_IN_PROGRESS;
    gcoll_request_drop_(team->confirmation);
    team->confirmation = NULL;
    if (team->status >= 0 && gcoll_pair_differs_(team->confirmed, &a, &b)) {
        gcoll_write_error_(&team->error, "the parent's ranks %d and %d list different survivors", a,
                           b);
        gcoll_team_fail_(team, GCOLL_ERR_MISMATCH, -1);
    }
    team->status = team->status < 0 ? team->status : GCOLL_OK;
    return gcoll_team_usable_(team);
}

/* The new team's sentences count ranks by their places in the list. */
static inline void gcoll_explain_shrink_(gcoll_team *parent, const int *ranks,
                                         const gcoll_team *team)
{
    gcoll_write_error_(&parent->error, "shrinking failed: ");
    if (team->peer < 0)
        gcoll_say_(&parent->error, "%s", team->failure.text);
    else if (team->failed[team->peer])
        gcoll_say_(&parent->error, "rank %d has died or left", ranks[team->peer]);
    else
        gcoll_say_(&parent->error, "rank %d held it up or gave up; by places in the list, %s",
                   ranks[team->peer], team->failure.text);
}

/** Makes a team of the parent's ranks that are listed, in that order, whether or not the parent has
 *  failed. Only they call this, with one list, and with an `id` as for gcoll_team_subset that none
 *  of them has had before. If a listed rank dies or the lists differ, it fails within the team's
 *  timeout, and the parent's error says why; try again with another id. An abort of the parent ends
 *  it. The parent stays the caller's to destroy. */
GCOLL_API gcoll_status gcoll_team_shrink(gcoll_team *parent, uint64_t id, const int *ranks,
                                         int size, gcoll_team **team)
{
    if (team)
        *team = NULL;
    if (!parent)
        return GCOLL_ERR_ARGUMENT;
    if (gcoll_team_look_(parent) < 0) /* An earlier abort has had its effect. */
        __atomic_store_n(&parent->aborted, false, __ATOMIC_RELAXED);
    GCOLL_TRY_(gcoll_team_shrink_start(parent, id, ranks, size, team));
    gcoll_status status;
    while ((status = gcoll_team_shrink_test(*team)) == GCOLL_IN_PROGRESS) {
        if (__atomic_load_n(&parent->aborted, __ATOMIC_RELAXED))
            gcoll_team_abort(*team);
        gcoll_engine_idle_(parent->engine, GCOLL_YIELD_NS_);
    }
    if (status == GCOLL_OK || !*team)
        return status;
    gcoll_explain_shrink_(parent, ranks, *team);
    gcoll_team_destroy(*team);
    *team = NULL;
    return status;
}

#endif
