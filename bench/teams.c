/* Makes the programs' teams. */
#include "teams.h"

#include <gcoll/world.h>

#include "fail.h"
#include "table.h"

gcoll_launch_ teams_launch(void)
{
    gcoll_launch_ launch;
    gcoll_error_ error;
    if (gcoll_read_launch_(&launch, &error) != GCOLL_OK)
        fail_with(FAIL_ERROR, "%s", error.text);
    return launch;
}

gcoll_team *teams_world(const gcoll_config *config)
{
    gcoll_team *team;
    if (gcoll_world_create(config, &team) != GCOLL_OK)
        exit(FAIL_ERROR);
    return team;
}

gcoll_status teams_over_shm(const gcoll_bootstrap *bootstrap, const gcoll_config *config,
                            gcoll_team **team)
{
    gcoll_transport transport;
    const gcoll_status status = gcoll_shm_open(bootstrap, config, &transport);
    if (status != GCOLL_OK)
        return status;
    return gcoll_team_create(&transport, bootstrap->rank, bootstrap->size, config, team);
}

static void settle(gcoll_team **teams, int size)
{
    for (int ready = 0; ready < size;) {
        ready = 0;
        for (int r = 0; r < size; r++) {
            const gcoll_status status = gcoll_team_create_test(teams[r]);
            if (status != GCOLL_IN_PROGRESS)
                must(teams[r], status);
            ready += status == GCOLL_OK;
        }
    }
}

void teams_on(const gcoll_transport *transports, const gcoll_config *config, int size,
              gcoll_team **teams)
{
    for (int r = 0; r < size; r++)
        if (gcoll_team_create_start(&transports[r], r, size, config, &teams[r]) != GCOLL_OK)
            exit(FAIL_ERROR);
    settle(teams, size);
}

void teams_siblings(const gcoll_config *config, int size, gcoll_team **teams)
{
    table_seat table[TEAMS_MOST_SIBLINGS];
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, size);
        if (gcoll_world_join_start(&bootstrap, config, &teams[r]) != GCOLL_OK)
            exit(FAIL_ERROR);
    }
    settle(teams, size);
}
