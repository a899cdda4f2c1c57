/* Making a team with multicast, its switches, and what the layer keeps of the transport beneath. */
#include <gcoll/lab/conform.h>

#include "net.h"
#include "support/heap.h"

TestSuite(setup, .timeout = 120);

static struct {
    int count;
    char last[400];
} logged;

static void keep(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level;
    (void)context;
    logged.count++;
    snprintf(logged.last, sizeof logged.last, "%s", sentence);
}

static cluster start(gcoll_sim_config network, gcoll_config config, gcoll_config odd)
{
    cluster c = net_make(4, network);
    config.log = odd.log = keep;
    logged.count = 0;
    while (c.size < 4)
        net_add(&c, 4, c.size == 2 ? odd : config);
    return c;
}

static void assert_all_fail(cluster *c, gcoll_status status, const char *phrase)
{
    cr_assert_eq(cluster_settle(c), status);
    for (int r = 0; r < c->size; r++) {
        cr_assert_eq(gcoll_team_create_test(c->teams[r]), status);
        cr_assert_str_eq(gcoll_team_error(c->teams[r]), gcoll_team_error(c->teams[0]));
    }
    assert_says(gcoll_team_error(c->teams[0]), phrase);
    cluster_free(c);
}

static void assert_all_do_without(cluster *c, const char *phrase)
{
    cr_assert_eq(cluster_settle(c), GCOLL_OK);
    cr_assert_eq(logged.count, phrase != NULL);
    assert_says(logged.last, phrase ? phrase : "");
    trial_run(c, (trial){.call = {.collective = GCOLL_BCAST, .count = 1 << 16}});
    for (int r = 0; r < c->size; r++) {
        cr_assert_eq(c->teams[r]->engine->transport.context, &c->sim->ports_[r]);
        cr_assert(!c->sim->ports_[r].group && !gcoll_sim_traffic_of(c->sim, r).datagrams);
    }
    cluster_free(c);
}

Test(setup, if_one_rank_cannot_join_all_fail_or_all_fall_back)
{
    for (uint64_t run = 0; run < 48; run++) {
        const gcoll_config config = {.multicast = (gcoll_switch)(run % 4),
                                     .multicast_group = "239.1.2.3"};
        cluster c = start(cluster_awkward(run), config, config);
        char why[100];
        const int rank = (int)run / 4 % 4;
        snprintf(why, sizeof why,
                 "rank %d could not join the multicast group 239.1.2.3: the simulator bars it",
                 rank);
        gcoll_sim_bar(c.sim, rank);
        if (config.multicast == GCOLL_TRY || config.multicast == GCOLL_OFF)
            assert_all_do_without(&c, config.multicast == GCOLL_TRY ? why : NULL);
        else
            assert_all_fail(&c, GCOLL_ERR_SYSTEM, why);
    }
}

static gcoll_status never_join(void *context, uint32_t group, gcoll_datagram_limits *limits)
{
    (void)group, (void)limits;
    gcoll_sim_progress_(context); /* So that time passes. */
    return GCOLL_IN_PROGRESS;
}

Test(setup, so_with_no_answer_no_service_or_too_little_room)
{
    const gcoll_config config = {.multicast = GCOLL_TRY, .timeout = 0.01};
    cluster c = start(net_fast(), config, config);
    net_layer(&c, 3)->datagrams.join = never_join;
    assert_all_do_without(&c, "no answer in half of the timeout");
    c = start(net_fast(), config, config);
    net_layer(&c, 3)->datagrams = (gcoll_datagrams){0};
    assert_all_do_without(&c, "no whole datagram service");
    c = start((gcoll_sim_config){.tag_bits = 19}, config, config);
    assert_all_do_without(&c, "has 20 tag bits");
    c = start((gcoll_sim_config){.packet_bytes = 2 * HEAD - 1}, config, config);
    assert_all_do_without(&c, "datagrams of 95 bytes are too small");
}

Test(setup, bad_or_different_settings_fail_all_ranks)
{
    static const char *const groups[] = {"",          "10.0.0.1",    "239.1.2",  "239.1.2.3.4",
                                         "239.1.2.x", "239.1.2.256", "239..2.3", "240.0.0.1"};
    const gcoll_config tries = {.multicast = GCOLL_TRY};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        cluster c = start(net_fast(), tries,
                          (gcoll_config){.multicast = GCOLL_TRY, .multicast_group = groups[i]});
        assert_all_fail(&c, GCOLL_ERR_ARGUMENT, "rank 2's multicast group");
    }
    cluster c = start(net_fast(), tries, (gcoll_config){.multicast = GCOLL_ON});
    assert_all_fail(&c, GCOLL_ERR_MISMATCH, "ranks 0 and 2 differ in their multicast");
    c = start(net_fast(), (gcoll_config){0}, (gcoll_config){.multicast_group = "224.0.1.9"});
    assert_all_fail(&c, GCOLL_ERR_MISMATCH, "ranks 0 and 2 differ in their multicast");
    c = start(net_fast(), (gcoll_config){0}, (gcoll_config){.node_alltoall = GCOLL_OFF});
    assert_all_fail(&c, GCOLL_ERR_MISMATCH, "node_alltoall");
}

static void assert_refused(const gcoll_transport *unicast, gcoll_config config, const char *phrase)
{
    const gcoll_bootstrap alone = {.size = 1};
    gcoll_transport made;
    config.log = keep;
    cr_assert_eq(gcoll_multicast_open(&alone, unicast, NULL, &config, &made), GCOLL_ERR_ARGUMENT);
    assert_says(logged.last, phrase);
}

Test(setup, bad_arguments_are_refused)
{
    cluster c = net_make(1, net_fast());
    const gcoll_transport t = gcoll_sim_transport(c.sim, 0);
    assert_refused(&t, (gcoll_config){.multicast = (gcoll_switch)4},
                   "multicast must be one of off, try, on");
    assert_refused(&t, (gcoll_config){.multicast_timer = -1}, "multicast_timer must");
    assert_refused(NULL, (gcoll_config){0}, "a whole unicast transport");
    cluster_free(&c);
}

static gcoll_status join_narrowly(void *context, uint32_t group, gcoll_datagram_limits *limits)
{
    const gcoll_status status = gcoll_sim_join_(context, group, limits);
    limits->bytes = 1024;
    limits->depth = 32;
    return status;
}

Test(setup, all_take_the_least_limits_and_each_team_its_own_group)
{
    uint32_t groups[4];
    for (int i = 0; i < 4; i++) {
        cluster c = start(net_fast(), (gcoll_config){0}, (gcoll_config){0});
        net_layer(&c, i)->datagrams.join = join_narrowly;
        cr_assert_eq(cluster_settle(&c), GCOLL_OK);
        for (int r = 0; r < 4; r++)
            cr_assert(net_layer(&c, r)->payload == 1024 - HEAD && net_layer(&c, r)->window == 8);
        groups[i] = c.sim->ports_[i].group;
        cr_assert_eq(groups[i] >> 18, 0xefc00000 >> 18);
        cluster_free(&c);
    }
    cr_assert(groups[0] != groups[1] || groups[2] != groups[3]);
}

Test(setup, a_repeated_call_allocates_nothing_and_no_stash_is_a_failure_to_join)
{
    const gcoll_config config = {.multicast = GCOLL_TRY, .allocator = {allocate, release, NULL}};
    cluster c = start(net_fast(), config, config);
    heap.failing = heap.calls + 2;
    assert_all_do_without(&c, "memory ran out");
    c = net_cluster(4, net_fast(), config);
    trial_run(&c, net_bcast(100000, 1, 0));
    const long before = heap.calls;
    trial_run(&c, net_bcast(100000, 1, 1));
    cr_assert_eq(heap.calls, before);
    cluster_free(&c);
    cr_assert_eq(heap.live, 0);
}

static const char *chosen(gcoll_team *team, gcoll_collective collective, size_t bytes)
{
    gcoll_request r = {.team = team};
    const gcoll_args args = {.collective = collective, .type = GCOLL_U8, .count = bytes};
    cr_assert_eq(gcoll_take_args_(&r, &args), GCOLL_OK);
    return r.schedule->algorithm->name;
}

Test(setup, the_built_in_rules_follow_the_switches)
{
    const int nodes[] = {0, 0, 1, 1}, near[] = {0, 1};
    for (gcoll_switch way = GCOLL_DEFAULT; way <= GCOLL_ON; way++) {
        const gcoll_config config = {.nodes = nodes, .multicast = way, .node_alltoall = way};
        const bool off = way == GCOLL_OFF;
        cluster c = net_cluster(4, net_fast(), config);
        gcoll_team *team = c.teams[0], *subset = NULL;
        cr_assert_str_eq(chosen(team, GCOLL_BCAST, 8 << 10), "node_knomial");
        cr_assert_str_eq(chosen(team, GCOLL_BCAST, 9 << 10), off ? "node_knomial" : "multicast");
        cr_assert_str_eq(chosen(team, GCOLL_ALLGATHER, 1 << 20), "node_bruck");
        cr_assert_str_eq(chosen(team, GCOLL_ALLTOALL, 8), off ? "direct" : "node_aggregated");
        cr_assert_str_eq(chosen(team, GCOLL_ALLTOALL, 1 << 20),
                         way == GCOLL_ON ? "node_aggregated" : "direct");
        cr_assert_eq(gcoll_team_subset(team, 1, near, 2, &subset), GCOLL_OK);
        cr_assert_str_eq(chosen(subset, GCOLL_BCAST, 1 << 20), "knomial");
        gcoll_team_destroy(subset);
        cluster_free(&c);
    }
}

Test(setup, every_algorithm_runs_over_the_layer)
{
    gcoll_sim_config network = cluster_awkward(1);
    network.loss = 0.1;
    cluster c = net_cluster(7, network, (gcoll_config){.nodes = (int[]){0, 1, 0, 2, 2, 2, 1}});
    gcoll_args call;
    for (size_t n = 0; series_nth(n, 7, true, &call); n++) {
        call.count = 9000;
        call.root = 3;
        trial_run(&c, (trial){.call = call, .seed = n, .persistent = !call.algorithm});
    }
    cluster_free(&c);
}

static gcoll_status open_layers(void *context, int size, gcoll_transport *ends)
{
    static table_seat table[CLUSTER_RANKS];
    gcoll_sim *sim = context;
    for (int r = 0; r < size; r++)
        cr_assert_eq(fabric_open(sim, table, r, size, NULL, &ends[r]), GCOLL_OK);
    return GCOLL_OK;
}

/* shm has the entries that the simulator lacks, and must be connected. */
static gcoll_status open_over_shm(void *sim, int size, gcoll_transport *ends)
{
    static table_seat table[CLUSTER_RANKS];
    cluster_open_shm(size, NULL, ends);
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, size);
        const gcoll_datagrams datagrams = gcoll_sim_datagrams(sim, r);
        cr_assert_eq(gcoll_multicast_open(&bootstrap, &ends[r], &datagrams, NULL, &ends[r]),
                     GCOLL_OK);
        cr_assert(ends[r].arm && ends[r].crowded && ends[r].allocate && ends[r].lend);
    }
    return GCOLL_OK;
}

Test(setup, the_layer_keeps_the_contract)
{
    for (int i = 0; i < 3; i++) {
        gcoll_sim_config network = cluster_awkward((uint64_t)i);
        network.cancel = i;
        cluster c = net_make(GCOLL_EXAM_RANKS_, network);
        const gcoll_conformance result = gcoll_conform(&(gcoll_candidate){
            .open = i < 2 ? open_layers : open_over_shm, .context = c.sim, .flood = 300});
        cr_assert_eq(result.status, GCOLL_OK, "%s", result.text);
        cluster_free(&c);
    }
}
