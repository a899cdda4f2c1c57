#include "cluster.h"

#include <gcoll/transport/cuda_ipc.h>
#include <gcoll/transport/mixed.h>

#include "../../bench/table.h"

gcoll_sim_config cluster_awkward(uint64_t seed)
{
    return (gcoll_sim_config){.seed = seed,
                              .delay_percent = 40,
                              .full_percent = 25,
                              .credits = 4,
                              .cancel = true,
                              .lend = true,
                              .multicast = true};
}

void cluster_add(cluster *c, const gcoll_transport *transport, int size, const gcoll_config *config)
{
    cr_assert_lt(c->size, CLUSTER_RANKS);
    cr_assert_eq(gcoll_team_create_start(transport, c->size, size, config, &c->teams[c->size]),
                 GCOLL_OK);
    c->size++;
}

/* Folds a status into the worst so far, in which one that is in progress counts above all. */
static gcoll_status worse(gcoll_status a, gcoll_status b)
{
    if (a == GCOLL_IN_PROGRESS || b == GCOLL_IN_PROGRESS)
        return GCOLL_IN_PROGRESS;
    return a != GCOLL_OK ? a : b;
}

gcoll_status cluster_settle(cluster *c)
{
    gcoll_status all;
    do {
        all = GCOLL_OK;
        for (int r = 0; r < c->size; r++)
            all = worse(all, gcoll_team_create_test(c->teams[r]));
    } while (all == GCOLL_IN_PROGRESS);
    return all;
}

cluster cluster_sim(int size, const gcoll_sim_config *network, const gcoll_config *config)
{
    cluster c = {0};
    gcoll_config timed = config ? *config : (gcoll_config){0};
    cr_assert_eq(gcoll_sim_create(size, network, &c.sim), GCOLL_OK);
    if (!timed.clock) {
        timed.clock = gcoll_sim_clock;
        timed.context = c.sim;
        timed.timeout = timed.timeout != 0 ? timed.timeout : 20;
    }
    for (int r = 0; r < size; r++) {
        const gcoll_transport transport = gcoll_sim_transport(c.sim, r);
        cluster_add(&c, &transport, size, &timed);
    }
    cr_assert_eq(cluster_settle(&c), GCOLL_OK, "%s", gcoll_team_error(c.teams[0]));
    return c;
}

static void open_all(cluster_opener open_one, int size, const gcoll_config *config,
                     gcoll_transport *transports)
{
    static table_seat table[CLUSTER_RANKS];
    struct statvfs space;
    if (!statvfs("/dev/shm", &space) && space.f_blocks &&
        space.f_blocks * space.f_frsize < (size_t)size * gcoll_shm_region_bytes_())
        cr_skip_test("/dev/shm is too small for %d ranks", size);
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, size);
        cr_assert_eq(open_one(&bootstrap, config, &transports[r]), GCOLL_OK);
    }
}

void cluster_open_shm(int size, const gcoll_config *config, gcoll_transport *transports)
{
    open_all(gcoll_shm_open, size, config, transports);
}

void cluster_open_ipc(int size, const gcoll_config *config, gcoll_transport *transports)
{
    open_all(gcoll_cuda_ipc_open, size, config, transports);
}

gcoll_status cluster_connect(const gcoll_transport *ends, int size)
{
    gcoll_status statuses[CLUSTER_RANKS];
    for (int r = 0; r < size; r++)
        statuses[r] = GCOLL_IN_PROGRESS;
    for (int ended = 0, r = 0; ended < size; r = (r + 1) % size)
        if (statuses[r] == GCOLL_IN_PROGRESS)
            ended += (statuses[r] = ends[r].connect(ends[r].context)) != GCOLL_IN_PROGRESS;
    for (int r = 1; r < size; r++)
        cr_assert_eq(statuses[r], statuses[0], "%s", ends[r].error(ends[r].context));
    return size > 0 ? statuses[0] : GCOLL_OK;
}

void cluster_mix(gcoll_transport *ends, int size, const int *nodes)
{
    const gcoll_allocator heap = {0};
    cr_assert_eq(cluster_connect(ends, size), GCOLL_OK, "%s", ends->error(ends->context));
    for (int node = 0; node < size; node++) {
        gcoll_transport near[CLUSTER_RANKS];
        int count = 0, ranks[CLUSTER_RANKS];
        for (int r = 0; r < size; r++)
            if (nodes[r] == node)
                ranks[count++] = r;
        cluster_open_ipc(count, NULL, near);
        cr_assert_eq(cluster_connect(near, count), GCOLL_OK);
        for (int i = 0; i < count; i++) {
            gcoll_transport *end = &ends[ranks[i]];
            cr_assert_eq(gcoll_mix_(&near[i], end, nodes, ranks[i], size, &heap, end), GCOLL_OK);
        }
    }
}

cluster cluster_shm(int size, const gcoll_config *config)
{
    cluster c = {0};
    gcoll_transport transports[CLUSTER_RANKS];
    gcoll_config timed = config ? *config : (gcoll_config){0};
    timed.timeout = timed.timeout != 0 ? timed.timeout : 60;
    cluster_open_shm(size, &timed, transports);
    for (int r = 0; r < size; r++)
        cluster_add(&c, &transports[r], size, &timed);
    cr_assert_eq(cluster_settle(&c), GCOLL_OK, "%s", gcoll_team_error(c.teams[0]));
    return c;
}

gcoll_status cluster_finish(gcoll_request *const *requests, int count)
{
    gcoll_status all;
    do {
        all = GCOLL_OK;
        for (int i = 0; i < count; i++)
            all = worse(all, requests[i] ? gcoll_test(requests[i]) : GCOLL_OK);
    } while (all == GCOLL_IN_PROGRESS);
    return all;
}

void cluster_run(const cluster *c, const gcoll_args *args)
{
    gcoll_request *requests[CLUSTER_RANKS] = {0};
    for (int r = 0; r < c->size; r++)
        if (gcoll_start(c->teams[r], &args[r], &requests[r]) != GCOLL_OK)
            cr_assert_fail("rank %d: %s", r, gcoll_team_error(c->teams[r]));
    cluster_finish(requests, c->size);
    for (int r = 0; r < c->size; r++) {
        if (gcoll_test(requests[r]) != GCOLL_OK)
            cr_assert_fail("rank %d: %s", r, gcoll_team_error(c->teams[r]));
        gcoll_request_free(requests[r]);
    }
}

void cluster_free(cluster *c)
{
    for (bool waiting = true; waiting;) {
        waiting = false;
        for (int r = 0; r < c->size; r++) {
            const gcoll_status status = gcoll_team_destroy_test(c->teams[r]);
            cr_assert_geq(status, GCOLL_OK);
            c->teams[r] = status == GCOLL_OK ? NULL : c->teams[r];
            waiting |= status != GCOLL_OK;
        }
    }
    gcoll_sim_destroy(c->sim);
}
