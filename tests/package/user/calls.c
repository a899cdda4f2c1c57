/* A file that only calls collectives, on a team that another file made. */
#include <gcoll/world.h>

int count_ranks(gcoll_team *team);

int count_ranks(gcoll_team *team)
{
    int32_t ranks = 1;
    const bool failed = gcoll_allreduce(team, GCOLL_IN_PLACE, &ranks, 1, GCOLL_I32, GCOLL_SUM) ||
                        gcoll_bcast(team, &ranks, 1, GCOLL_I32, 0);
    return failed ? -1 : ranks;
}
