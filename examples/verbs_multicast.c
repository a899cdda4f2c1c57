/* A broadcast that the root sends once and the fabric copies, with what is lost repaired over
 * reliable connections. A world does the same under GCOLL_TRANSPORTS=verbs GCOLL_MULTICAST=on.
 * Run it with: gcoll-run -n 4 example-verbs-multicast [DEVICE] */
#include <stdio.h>

#include <gcoll/transport/multicast.h>
#include <gcoll/transport/verbs.h>
#include <gcoll/transport/verbs_group.h>

#include "runtime_allgather.h"

enum { COUNT = 100000 };

int main(int argc, char **argv)
{
    static int32_t weights[COUNT];
    const gcoll_config config = {.verbs_device = argc > 1 ? argv[1] : NULL, .multicast = GCOLL_ON};
    const gcoll_bootstrap bootstrap = runtime_bootstrap();
    gcoll_transport transport;
    gcoll_datagrams group;
    gcoll_team *team;
    /* A rank that cannot join fails all of them, and the log says why. */
    if (gcoll_verbs_open(&bootstrap, NULL, &config, &transport) ||
        gcoll_verbs_group_open(NULL, &config, &group) ||
        gcoll_multicast_open(&bootstrap, &transport, &group, &config, &transport) ||
        gcoll_team_create(&transport, bootstrap.rank, bootstrap.size, &config, &team))
        exit(1);

    for (int i = 0; i < COUNT && bootstrap.rank == 0; i++)
        weights[i] = i;
    if (gcoll_run(team, &(gcoll_args){.collective = GCOLL_BCAST,
                                      .algorithm = &gcoll_multicast_bcast,
                                      .out = weights,
                                      .count = COUNT,
                                      .type = GCOLL_I32}))
        return fprintf(stderr, "%s\n", gcoll_team_error(team)), 1;
    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += weights[i] == i;
    printf("Rank %d has %d of %d weights\n", bootstrap.rank, right, COUNT);

    gcoll_team_destroy(team);
    gcoll_team_destroy(bootstrap.context);
    return right != COUNT;
}
