#include "net.h"

size_t below(uint64_t *seed, size_t n)
{
    return reference_random(seed) % n;
}

gcoll_sim_config net_fast(void)
{
    return (gcoll_sim_config){.cancel = true, .bits_per_second = 100e9, .latency = 2e-6};
}

cluster net_make(int size, gcoll_sim_config network)
{
    cluster c = {0};
    cr_assert_eq(gcoll_sim_create(size, &network, &c.sim), GCOLL_OK);
    return c;
}

void net_add(cluster *c, int size, gcoll_config config)
{
    static table_seat table[CLUSTER_RANKS];
    gcoll_transport transport;
    config.clock = gcoll_sim_clock;
    config.context = c->sim;
    config.timeout = config.timeout != 0 ? config.timeout : 2;
    cr_assert_eq(fabric_open(c->sim, table, c->size, size, &config, &transport), GCOLL_OK);
    cluster_add(c, &transport, size, &config);
}

cluster net_cluster(int size, gcoll_sim_config network, gcoll_config config)
{
    cluster c = net_make(size, network);
    while (c.size < size)
        net_add(&c, size, config);
    cr_assert_eq(cluster_settle(&c), GCOLL_OK, "%s", gcoll_team_error(c.teams[0]));
    return c;
}

gcoll_mc_ *net_layer(const cluster *c, int rank)
{
    return c->teams[rank]->engine->transport.context;
}

void net_near_the_wrap(const cluster *c, uint32_t left)
{
    for (int r = 0; r < c->size; r++) {
        gcoll_mc_ *m = net_layer(c, r);
        m->serial = UINT64_MAX - left;
        for (int root = 0; root < c->size; root++)
            m->roots[root].done = m->roots[root].oldest = m->serial;
    }
}

trial net_bcast(size_t bytes, int root, uint64_t seed)
{
    return (trial){.seed = seed,
                   .call = {.collective = GCOLL_BCAST,
                            .algorithm = &gcoll_multicast_bcast,
                            .type = GCOLL_U8,
                            .count = bytes,
                            .root = root}};
}

uint64_t net_time(const cluster *c, trial t)
{
    const uint64_t start = gcoll_sim_clock(c->sim);
    trial_run(c, t);
    return gcoll_sim_clock(c->sim) - start;
}

uint64_t net_unicast(const cluster *c, int rank)
{
    const gcoll_sim_traffic traffic = gcoll_sim_traffic_of(c->sim, rank);
    return traffic.sent - traffic.datagrams;
}

bool net_drop(int from, int to, const void *datagram, size_t bytes, void *context)
{
    victim *v = context;
    (void)from, (void)datagram, (void)bytes;
    if (to != v->rank || v->spared-- > 0 || !v->count)
        return false;
    v->count--;
    return true;
}

gcoll_sim_config net_against(victim *v)
{
    gcoll_sim_config network = net_fast();
    network.drop = net_drop;
    network.context = v;
    return network;
}
