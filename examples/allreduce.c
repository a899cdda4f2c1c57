/* A first allreduce. Run it with: gcoll-run -n 4 example-allreduce */
#include <stdio.h>

#include <gcoll/world.h>

int main(void)
{
    gcoll_team *team;
    if (gcoll_world_create(NULL, &team) != GCOLL_OK)
        return 1; /* It has said why on standard error. */

    const int rank = gcoll_team_rank(team);
    float in[2] = {1, (float)rank}, out[2] = {0};
    const gcoll_status status = gcoll_allreduce(team, in, out, 2, GCOLL_F32, GCOLL_SUM);
    if (status != GCOLL_OK)
        fprintf(stderr, "%s\n", gcoll_team_error(team));
    else if (rank == 0)
        printf("%g ranks, whose numbers add up to %g\n", out[0], out[1]);

    gcoll_team_destroy(team);
    return status != GCOLL_OK;
}
