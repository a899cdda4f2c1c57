/* The file that makes the team, and so compiles the kernels, the algorithms and the transport. */
#include <gcoll/world.h>

int count_ranks(gcoll_team *team);

int main(void)
{
    gcoll_team *team;
    if (gcoll_world_create(NULL, &team) != GCOLL_OK)
        return 1;
    const bool right = count_ranks(team) == gcoll_team_size(team) && !gcoll_barrier(team);
    gcoll_team_destroy(team);
    return !right;
}
