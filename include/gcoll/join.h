/* gcoll.h, and a team over the shipped transports of the ranks that a bootstrap reaches. */
#ifndef GCOLL_JOIN_H
#define GCOLL_JOIN_H

#include "gcoll.h"
#include "transport/choice.h"

/** Starts to make a team of the ranks that a bootstrap reaches, over the shipped transports.
 *  gcoll_team_create_test finishes it. */
GCOLL_API gcoll_status gcoll_world_join_start(const gcoll_bootstrap *bootstrap,
                                              const gcoll_config *config, gcoll_team **team)
{
    gcoll_transport transport;
    gcoll_config c;
    gcoll_adopt_(&c, sizeof c, config);
    c.struct_size = sizeof c;
    gcoll_no_team_yet_(team);
    GCOLL_TRY_(gcoll_choice_open_(bootstrap, &c, &transport));
    return gcoll_team_create_start(&transport, bootstrap->rank, bootstrap->size, &c, team);
}

/** Makes a team of the ranks that a bootstrap reaches. If it fails, the log says why. */
GCOLL_API gcoll_status gcoll_world_join(const gcoll_bootstrap *bootstrap,
                                        const gcoll_config *config, gcoll_team **team)
{
    GCOLL_TRY_(gcoll_world_join_start(bootstrap, config, team));
    return gcoll_create_wait_(team);
}

#endif
