/* The programs' teams. A file that makes one compiles the whole engine, so only teams.c does. */
#ifndef TEAMS_H
#define TEAMS_H

#include <gcoll/args.h>
#include <gcoll/config.h>
#include <gcoll/launch/environment.h>
#include <gcoll/transport.h>

enum { TEAMS_MOST_SIBLINGS = 16 };

/* The rank and size that teams_world will have. */
gcoll_launch_ teams_launch(void);

/* gcoll_world_create. It ends the program if it fails. */
gcoll_team *teams_world(const gcoll_config *config);

/* A team over plain shm, which stages device buffers through the host. */
gcoll_status teams_over_shm(const gcoll_bootstrap *bootstrap, const gcoll_config *config,
                            gcoll_team **team);

/* Makes a team of `size` ranks on their transports. It ends the program if it fails. */
void teams_on(const gcoll_transport *transports, const gcoll_config *config, int size,
              gcoll_team **teams);

/* All the ranks of one team, for this thread to drive. It ends the program if it fails. */
void teams_siblings(const gcoll_config *config, int size, gcoll_team **teams);

#endif
