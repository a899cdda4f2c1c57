/* In place of the adapter: LightGBM's own sockets, on loopback. The team only numbers the ranks.
 * The ports are fixed, so this is for a network namespace of its own. */
#include <stdio.h>

#include <LightGBM/c_api.h>

#include "lightgbm/adapter.h"

enum { FIRST_PORT = 12400, MOST_RANKS = 8, MINUTES = 1 };

int lightgbm_attach(gcoll_team *team)
{
    char machines[MOST_RANKS * sizeof "127.0.0.1:12400,"], *end = machines;
    const int size = gcoll_team_size(team);
    for (int rank = 0; rank < size && rank < MOST_RANKS; rank++)
        end += sprintf(end, "127.0.0.1:%d,", FIRST_PORT + rank);
    return LGBM_NetworkInit(machines, FIRST_PORT + gcoll_team_rank(team), MINUTES, size);
}

int lightgbm_detach(void)
{
    return LGBM_NetworkFree();
}
