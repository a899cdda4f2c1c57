/* gcoll.h, and a team over the shipped transports of the ranks that a bootstrap reaches. */
#ifndef GCOLL_JOIN_H
#define GCOLL_JOIN_H

#include "gcoll.h"
#include "settings.h"
#include "transport/choice.h"

/* A world has no multicast unless it is asked for. */
static inline gcoll_config gcoll_world_config_(const gcoll_reading_ *reading)
{
    gcoll_config c = gcoll_config_complete_(&reading->config);
    c.multicast = c.multicast ? c.multicast : GCOLL_OFF;
    return c;
}

static inline gcoll_status gcoll_join_start_(const gcoll_bootstrap *bootstrap,
                                             const gcoll_reading_ *reading, gcoll_team **team)
{
    const gcoll_config c = gcoll_world_config_(reading);
    gcoll_transport transport;
    GCOLL_TRY_(gcoll_choice_open_(bootstrap, &c, reading->status, reading->error.text, &transport));
    gcoll_tell_settings_(&reading->config, bootstrap->rank);
    return gcoll_team_create_start(&transport, bootstrap->rank, bootstrap->size, &c, team);
}

/** Starts to make a team of the ranks that a bootstrap reaches, over the shipped transports.
 *  gcoll_team_create_test finishes it. */
GCOLL_API gcoll_status gcoll_world_join_start(const gcoll_bootstrap *bootstrap,
                                              const gcoll_config *config, gcoll_team **team)
{
    gcoll_no_team_yet_(team);
    gcoll_reading_ *reading = gcoll_read_settings_(config);
    if (!reading)
        return GCOLL_ERR_MEMORY;
    const gcoll_status status = gcoll_join_start_(bootstrap, reading, team);
    gcoll_count_holders_(&reading->keeper, -1);
    return status;
}

/** Makes a team of the ranks that a bootstrap reaches. If it fails, the log says why. */
GCOLL_API gcoll_status gcoll_world_join(const gcoll_bootstrap *bootstrap,
                                        const gcoll_config *config, gcoll_team **team)
{
    GCOLL_TRY_(gcoll_world_join_start(bootstrap, config, team));
    return gcoll_create_wait_(team);
}

#endif
