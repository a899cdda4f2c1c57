/* gcoll for an embedder: the core, the built-in algorithms and device memory. */
#ifndef GCOLL_GCOLL_H
#define GCOLL_GCOLL_H

#include "core.h"
#include "defaults.h"
#include "enqueue.h"

#if __STDC_HOSTED__ && defined(__linux__)
#include "cuda/device.h"
#endif

/** Starts to make a team, which gcoll_team_create_test finishes. The transport is the team's from
 *  here on, and is closed even if this fails; the log then says why. */
GCOLL_API gcoll_status gcoll_team_create_start(const gcoll_transport *transport, int rank, int size,
                                               const gcoll_config *config, gcoll_team **team)
{
    gcoll_builtins_ builtins = {gcoll_fill_rulebook_, NULL};
#if __STDC_HOSTED__ && defined(__linux__)
    builtins.make_device = gcoll_cuda_make_device_;
#endif
    return gcoll_create_start_(transport, rank, size, config, &builtins, team);
}

/** Makes a team over a transport, in which this is `rank` of `size`. All ranks call it. If it
 *  fails, the transport is closed and the log says why. */
GCOLL_API gcoll_status gcoll_team_create(const gcoll_transport *transport, int rank, int size,
                                         const gcoll_config *config, gcoll_team **team)
{
    GCOLL_TRY_(gcoll_team_create_start(transport, rank, size, config, team));
    return gcoll_create_wait_(team);
}

/** The algorithm of that name for `collective`: one of the config's, or else a built-in one. If
 *  there is none it gives GCOLL_ERR_ARGUMENT, and the team's error says so. */
GCOLL_API gcoll_status gcoll_team_algorithm(gcoll_team *team, gcoll_collective collective,
                                            const char *name, const gcoll_algorithm **algorithm)
{
    GCOLL_TRY_(gcoll_team_accepts_(team, name, "name"));
    GCOLL_TRY_(gcoll_team_accepts_(team, algorithm, "algorithm"));
    const gcoll_algorithm *found =
        gcoll_algorithm_among_(team->engine->config.algorithms, collective, name);
    found = found ? found : gcoll_algorithm_find(collective, name);
    if (!found)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT,
                           "%s has no algorithm called '%.64s', built in or in the config's list",
                           gcoll_collective_name(collective), name);
    *algorithm = found;
    return GCOLL_OK;
}

#endif
