/* An allreduce over reliable connections, on a device and a protection domain of the program's own.
 * Run it with: gcoll-run -n 4 example-verbs-allreduce [DEVICE] */
#include <stdio.h>

#include <infiniband/verbs.h>

#include <gcoll/transport/verbs.h>

#include "runtime_allgather.h"

enum { COUNT = 100000 };

/* The device of that name, or the first. */
static struct ibv_context *open_device(const char *name)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    struct ibv_context *context = NULL;
    for (int i = 0; list && list[i] && !context; i++)
        if (!name || !strcmp(name, ibv_get_device_name(list[i])))
            context = ibv_open_device(list[i]);
    if (list)
        ibv_free_device_list(list);
    return context;
}

int main(int argc, char **argv)
{
    static float data[COUNT];
    struct ibv_context *context = open_device(argc > 1 ? argv[1] : NULL);
    struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
    if (!pd)
        return fprintf(stderr, "There is no such RDMA device to open\n"), 1;

    const gcoll_bootstrap bootstrap = runtime_bootstrap();
    gcoll_transport transport;
    gcoll_team *team;
    if (gcoll_verbs_open(&bootstrap, &(gcoll_verbs_options){.pd = pd}, NULL, &transport) ||
        gcoll_team_create(&transport, bootstrap.rank, bootstrap.size, NULL, &team))
        return 1; /* The log has said why. */

    for (int i = 0; i < COUNT; i++)
        data[i] = (float)(bootstrap.rank + i % 2);
    /* The NIC reads a registered buffer where it lies. */
    if (gcoll_register(team, data, sizeof data) ||
        gcoll_allreduce(team, GCOLL_IN_PLACE, data, COUNT, GCOLL_F32, GCOLL_SUM))
        return fprintf(stderr, "%s\n", gcoll_team_error(team)), 1;
    if (bootstrap.rank == 0)
        printf("%d ranks summed %d floats over %s: %g, ..., %g\n", bootstrap.size, COUNT,
               ibv_get_device_name(context->device), data[0], data[COUNT - 1]);

    gcoll_team_destroy(team);
    gcoll_team_destroy(bootstrap.context);
    return ibv_dealloc_pd(pd) || ibv_close_device(context);
}
