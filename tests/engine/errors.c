/* Bad input, deadlines and ranks that disagree. */
#include "support/trial.h"

TestSuite(errors, .timeout = 120);

static void self_send(gcoll_plan *p)
{
    gcoll_send(p, p->rank, gcoll_in(0));
}

static void far_peer(gcoll_plan *p)
{
    gcoll_send(p, 100 * p->size + 1, gcoll_in(0));
}

static void far_block(gcoll_plan *p)
{
    gcoll_recv(p, p->rank + 1, gcoll_out(100));
}

Test(errors, a_bad_argument_is_named_and_changes_nothing)
{
    static const gcoll_algorithm broken = {.name = "broken", .write = self_send},
                                 astray = {.name = "astray", .write = far_peer},
                                 greedy = {.name = "greedy", .write = far_block};
    static const gcoll_reducer hollow = {.element_size = 4};
    static const size_t vast[2] = {SIZE_MAX, 2}, few[2] = {1, 1};
    static int32_t in[8], out[8];
    const struct {
        gcoll_args args;
        const char *sentence;
    } refusals[] = {
        {{.count = 1, .out = out}, "input is null"},
        {{.count = 1, .in = in}, "output is null"},
        {{.collective = GCOLL_BCAST, .count = 1, .in = in}, "output is null"},
        {{.collective = GCOLL_BCAST, .root = 2}, "root 2"},
        {{.collective = GCOLL_REDUCE, .root = -1}, "root -1"},
        {{.collective = GCOLL_REDUCE, .root = 1, .count = 1, .in = GCOLL_IN_PLACE, .out = out},
         "root alone"},
        {{.collective = 999999999}, "999999999 is not a gcoll_collective"},
        {{.type = GCOLL_TYPE_COUNT}, "14 is not a gcoll_type"},
        {{.op = 999}, "999 is not a gcoll_op"},
        {{.type = GCOLL_F32, .op = GCOLL_BAND}, "band is for integers"},
        {{.type = GCOLL_I32, .op = GCOLL_AVG}, "avg is for floats"},
        {{.collective = GCOLL_REDUCE_LOCAL, .type = GCOLL_F32, .op = GCOLL_AVG}, "avg is over all"},
        {{.collective = GCOLL_SCAN, .type = GCOLL_F32, .op = GCOLL_AVG}, "scan: avg is over all"},
        {{.collective = GCOLL_EXSCAN, .type = GCOLL_F16, .op = GCOLL_AVG}, "exscan: avg is over"},
        {{.collective = GCOLL_SCATTER, .root = 2}, "root 2"},
        {{.reducer = &hollow}, "needs `apply`"},
        {{.count = 8, .in = out, .out = out}, "GCOLL_IN_PLACE"},
        {{.count = 8, .in = out + 1, .out = out}, "overlap"},
        {{.collective = GCOLL_ALLGATHER, .count = 4, .in = out + 1, .out = out}, "overlap"},
        {{.collective = GCOLL_REDUCE_LOCAL, .count = 8, .in = out, .out = out + 1}, "overlap"},
        {{.count = 8, .in = in, .out = out, .scratch = out + 1, .scratch_bytes = 9}, "scratch"},
        {{.type = GCOLL_I32, .count = 1, .in = (char *)in + 1, .out = out}, "not aligned"},
        {{.type = GCOLL_F64, .count = SIZE_MAX / 4, .in = in, .out = out}, "more than memory"},
        {{.collective = GCOLL_ALLTOALL, .count = SIZE_MAX / 2 + 2, .in = in, .out = out},
         "more than memory"},
        {{.collective = GCOLL_ALLGATHERV, .out_counts = vast, .in = in, .out = out},
         "more than memory"},
        {{.in_counts = few}, "are for the v forms"},
        {{.tag = UINT64_MAX}, "above this transport's limit"},
        {{.radix = 1}, "radix 1"},
        {{.memory = 5}, "5 is not a gcoll_memory"},
        {{.algorithm = &gcoll_ring_allgather}, "not an algorithm for this collective"},
        {{.collective = GCOLL_BCAST, .algorithm = &gcoll_multicast_bcast}, "can multicast"},
        {{.algorithm = &astray, .count = 8, .in = in, .out = out},
         "astray names a peer that is out of range"},
        {{.algorithm = &greedy, .count = 8, .in = in, .out = out},
         "greedy names a block that is out of range"},
        {{.algorithm = &broken}, "broken names a rank as its own peer"}};
    cluster c = cluster_sim(2, NULL, NULL);
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        gcoll_request *request = NULL;
        memset(in, 1, sizeof in);
        cr_assert_eq(gcoll_start(c.teams[0], &refusals[i].args, &request), GCOLL_ERR_ARGUMENT,
                     "%zu", i);
        assert_says(gcoll_team_error(c.teams[0]), refusals[i].sentence);
        cr_assert_null(request);
        cr_assert_arr_eq(out, (int32_t[8]){0}, sizeof out);
        trial_run(&c,
                  (trial){.seed = i, .call = {.type = GCOLL_I32, .op = GCOLL_BAND, .count = 3}});
    }
    cr_assert_eq(gcoll_run(c.teams[0], NULL), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_barrier(NULL), GCOLL_ERR_ARGUMENT);
    cr_assert(gcoll_team_rank(NULL) == -1 && gcoll_team_size(NULL) == 0);
    cr_assert_eq(gcoll_wait(NULL), GCOLL_ERR_ARGUMENT);
    cluster_free(&c);
}

Test(errors, an_algorithm_that_does_not_take_the_size_is_refused_or_passed_over)
{
    static const struct {
        unsigned trait;
        int size;
        const char *sentence;
    } cases[] = {{GCOLL_NEEDS_POWER_OF_TWO, 6, "picky needs a power of two of ranks"},
                 {GCOLL_NEEDS_EVEN_SIZE, 3, "picky needs an even number of ranks"}};
    for (int i = 0; i < 2; i++) {
        const gcoll_algorithm picky = {
            .name = "picky", .write = self_send, .traits = cases[i].trait};
        const gcoll_rule rules[] = {{.algorithm = &picky}, {0}};
        cluster c = cluster_sim(cases[i].size, NULL, &(gcoll_config){.rules = rules});
        cr_assert_eq(gcoll_run(c.teams[0], &(gcoll_args){.algorithm = &picky}), GCOLL_ERR_ARGUMENT);
        assert_says(gcoll_team_error(c.teams[0]), cases[i].sentence);
        trial_run(&c, (trial){.call.count = 9});
        cluster_free(&c);
    }
}

Test(errors, a_bad_subset_is_refused)
{
    cluster c = cluster_sim(3, &(gcoll_sim_config){.tag_bits = 16}, NULL);
    gcoll_team *parent = c.teams[0], *team = NULL, *other = NULL;
    cr_assert_eq(gcoll_team_subset(parent, 1, (int[]){0}, 1, &other), GCOLL_OK);
    cr_assert_eq(gcoll_team_subset(parent, 1, (int[]){0}, 1, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_subset(parent, 8, (int[]){0}, 1, &team), GCOLL_ERR_ARGUMENT);
    assert_says(gcoll_team_error(parent), "from 1 to 7");
    cr_assert_eq(gcoll_team_subset(parent, 2, (int[]){0, 0}, 2, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_subset(parent, 2, (int[]){0, 3}, 2, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_subset(parent, 2, (int[]){1, 2}, 2, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_null(team);
    gcoll_team_destroy(other);
    cluster_free(&c);
}

static uint64_t nanoseconds;

static uint64_t read_clock(void *context)
{
    (void)context;
    return nanoseconds;
}

/* Rank 1 comes a second late. Gives how rank 0's call ended. */
static gcoll_status wait_for_a_latecomer(const cluster *c, trial *t)
{
    gcoll_request *requests[2] = {0};
    gcoll_status status = GCOLL_IN_PROGRESS;
    trial_make(t, 2);
    cr_assert_eq(gcoll_start(c->teams[0], &t->args[0], &requests[0]), GCOLL_OK);
    for (int i = 0; i < 100; i++, nanoseconds += 10000000)
        status = gcoll_test(requests[0]);
    if (status != GCOLL_IN_PROGRESS) {
        cr_assert_eq(gcoll_request_peer(requests[0]), 1);
        return status;
    }
    cr_assert_eq(gcoll_start(c->teams[1], &t->args[1], &requests[1]), GCOLL_OK);
    status = cluster_finish(requests, 2);
    trial_check(t);
    return status;
}

Test(errors, every_collective_keeps_its_deadline)
{
    static const struct {
        double team, call;
        gcoll_status status;
    } limits[] = {
        {5, 0, GCOLL_OK},      {0.2, 0, GCOLL_ERR_TIMEOUT},       {5, 0.2, GCOLL_ERR_TIMEOUT},
        {0.2, 3600, GCOLL_OK}, {0.2, GCOLL_NO_TIMEOUT, GCOLL_OK}, {GCOLL_NO_TIMEOUT, 0, GCOLL_OK}};
    for (int n = 0; n < SERIES_COLLECTIVES; n++) {
        for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
            const gcoll_sim_config network = {.cancel = i % 2};
            cluster c = cluster_sim(
                2, &network, &(gcoll_config){.timeout = limits[i].team, .clock = read_clock});
            /* With this seed, rank 0 has a message in every collective. */
            trial t = {.seed = 2, .call = {.collective = series_collective(n), .count = 4}};
            t.call.timeout = limits[i].call;
            cr_assert_eq(wait_for_a_latecomer(&c, &t), limits[i].status);
            if (limits[i].status != GCOLL_OK) {
                cr_assert_eq(gcoll_barrier(c.teams[0]), GCOLL_ERR_TIMEOUT, "it sticks");
                assert_says(gcoll_team_error(c.teams[0]),
                            gcoll_collective_name(t.args[0].collective));
                assert_says(gcoll_team_error(c.teams[0]), "0.2 s in round 0, waiting for rank 1");
            }
            cluster_free(&c);
            trial_free(&t);
        }
    }
}

/* After rank 0's error its buffers are freed and reused; rank 1 comes only then. */
Test(errors, buffers_are_the_callers_again_after_a_timeout)
{
    for (int kind = 0; kind < 3; kind++) {
        /* One slice, too long for shm to copy at once. */
        const gcoll_config config = {.timeout = 0.2, .clock = read_clock, .slice_bytes = 1 << 20};
        cluster c = kind == 2 ? cluster_shm(2, &config)
                              : cluster_sim(2, &(gcoll_sim_config){.cancel = kind}, &config);
        trial t = {.call = {.collective = GCOLL_ALLGATHER, .count = 200000}};
        gcoll_request *late = NULL;
        cr_assert_eq(wait_for_a_latecomer(&c, &t), GCOLL_ERR_TIMEOUT);
        memset(t.in[0].start, 7, t.in[0].bytes);
        memset(t.out[0].start, 7, t.out[0].bytes);
        cr_assert_eq(gcoll_start(c.teams[1], &t.args[1], &late), GCOLL_OK);
        for (; gcoll_test(late) == GCOLL_IN_PROGRESS; nanoseconds += 1000000)
            gcoll_team_progress(c.teams[0]);
        cr_assert(gcoll_test(late) != GCOLL_OK || !trial_fault(&t, 1), "success means right data");
        cr_assert_eq(gcoll_test(late), kind ? GCOLL_ERR_PEER : GCOLL_OK);
        cr_assert_arr_eq(t.out[0].start + t.in[0].bytes, t.in[0].start, t.in[0].bytes);
        cluster_free(&c);
        trial_free(&t);
    }
}

Test(errors, progress_reports_a_failure_only_once_the_buffers_are_free)
{
    cluster c = cluster_shm(2, &(gcoll_config){.timeout = 0.2, .clock = read_clock});
    trial t = {.call = {.collective = GCOLL_BCAST, .count = 200000}};
    trial_make(&t, 2);
    cr_assert_eq(gcoll_start(c.teams[0], &t.args[0], NULL), GCOLL_OK);
    while (gcoll_team_progress(c.teams[0]) == GCOLL_OK)
        nanoseconds += 100000000;
    cr_assert_eq(gcoll_run(c.teams[1], &t.args[1]), GCOLL_ERR_PEER);
    cluster_free(&c);
    trial_free(&t);
}

Test(errors, zero_copy_without_cancel_is_polled_for_release)
{
    const gcoll_config config = {.timeout = 0.2, .clock = read_clock, .zero_copy = true};
    cluster c = cluster_sim(2, NULL, &config);
    trial t = {.call = {.collective = GCOLL_BCAST, .root = 1, .count = 4}};
    cr_assert_eq(wait_for_a_latecomer(&c, &t), GCOLL_ERR_TIMEOUT);
    cr_assert_eq(gcoll_team_released(c.teams[0]), GCOLL_IN_PROGRESS);
    cr_assert_eq(gcoll_start(c.teams[1], &t.args[1], NULL), GCOLL_OK);
    cr_assert_eq(gcoll_team_released(c.teams[0]), GCOLL_OK);
    cluster_free(&c);
    trial_free(&t);
}

Test(errors, a_blocking_call_times_out_in_real_time)
{
    cluster c = cluster_shm(2, NULL);
    const gcoll_args barrier = {.collective = GCOLL_BARRIER, .timeout = 0.05};
    gcoll_request *other = NULL;
    cr_assert_eq(
        gcoll_start(c.teams[1], &(gcoll_args){.collective = GCOLL_BARRIER, .tag = 1}, &other),
        GCOLL_OK);
    const uint64_t start = gcoll_now_();
    cr_assert_eq(gcoll_run(c.teams[1], &barrier), GCOLL_ERR_TIMEOUT);
    cr_assert_geq(gcoll_now_() - start, 50000000);
    cr_assert_eq(gcoll_wait(other), GCOLL_ERR_TIMEOUT, "the failure reaches every call");
    assert_says(gcoll_team_error(c.teams[1]), "waiting for rank 0");
    cluster_free(&c);
}

Test(errors, counts_that_differ_are_an_error_and_never_an_overrun)
{
    for (size_t count = 3; count < 200000; count *= 40) {
        for (int longer = 0; longer < 2; longer++) {
            cluster c = cluster_shm(2, NULL);
            trial root = {.call = {.collective = GCOLL_BCAST, .count = count << longer}};
            trial leaf = {.call = {.collective = GCOLL_BCAST, .count = count << !longer}};
            gcoll_request *requests[2];
            trial_make(&root, 2);
            trial_make(&leaf, 2);
            cr_assert_eq(gcoll_start(c.teams[0], &root.args[0], &requests[0]), GCOLL_OK);
            cr_assert_eq(gcoll_start(c.teams[1], &leaf.args[1], &requests[1]), GCOLL_OK);
            cr_assert_eq(cluster_finish(requests, 2), GCOLL_ERR_MISMATCH);
            assert_says(gcoll_team_error(c.teams[1]), "rank 0 sent");
            const char *fault = trial_fault(&leaf, 1);
            cr_assert(!fault || !strstr(fault, "outside"));
            cluster_free(&c);
            trial_free(&root);
            trial_free(&leaf);
        }
    }
}

Test(errors, settings_that_differ_fail_creation_on_all_ranks)
{
    static const gcoll_rule ring[] = {{.algorithm = &gcoll_ring_allreduce}, {0}};
    const struct {
        gcoll_config config;
        const char *name;
    } odd[] = {{{.slice_bytes = 8}, "slice_bytes"},
               {{.scratch_bytes = 8}, "scratch_bytes"},
               {{.pack_bytes = 8}, "pack_bytes"},
               {{.lanes = 3}, "lanes"},
               {{.rules = ring}, "rules"},
               {{.nodes = (int[]){0, 0, 1, 1, 1}}, "nodes"},
               {{.reproducible = true}, "reproducible"}};
    for (int i = 0; i < 7; i++) {
        cluster c = {0};
        cr_assert_eq(gcoll_sim_create(5, NULL, &c.sim), GCOLL_OK);
        for (int r = 0; r < 5; r++) {
            gcoll_transport transport = gcoll_sim_transport(c.sim, r);
            transport.ring_only = i % 2;
            cluster_add(&c, &transport, 5, r == i % 5 ? &odd[i].config : NULL);
        }
        cr_assert_eq(gcoll_barrier(c.teams[0]), GCOLL_ERR_ARGUMENT, "it is not made yet");
        cr_assert_eq(cluster_settle(&c), GCOLL_ERR_MISMATCH);
        for (int r = 0; r < 5; r++)
            assert_says(gcoll_team_error(c.teams[r]), odd[i].name);
        cluster_free(&c);
    }
}

static char logged[400];

static void keep(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level;
    (void)context;
    snprintf(logged, sizeof logged, "%s", sentence);
}

Test(errors, creation_says_why_it_failed)
{
    gcoll_sim *sim = NULL;
    gcoll_team *team = NULL;
    const gcoll_config config = {.log = keep, .timeout = 0.02};
    cr_assert_eq(gcoll_sim_create(2, NULL, &sim), GCOLL_OK);
    gcoll_transport transport = gcoll_sim_transport(sim, 0);
    cr_assert_eq(gcoll_team_create(&transport, 0, 2, &config, &team), GCOLL_ERR_TIMEOUT);
    assert_says(logged, "waiting for rank 1");
    cr_assert_eq(gcoll_team_create(&transport, 2, 2, &config, &team), GCOLL_ERR_ARGUMENT);
    const gcoll_config odd = {.log = keep, .node_alltoall = (gcoll_switch)4};
    cr_assert_eq(gcoll_team_create(&transport, 0, 2, &odd, &team), GCOLL_ERR_ARGUMENT);
    assert_says(logged, "node_alltoall");
    transport.tag_bits = 15;
    cr_assert_eq(gcoll_team_create(&transport, 0, 2, &config, &team), GCOLL_ERR_ARGUMENT);
    assert_says(logged, "16 to 64 tag bits");
    transport.recv = NULL;
    cr_assert_eq(gcoll_team_create(&transport, 0, 2, &config, &team), GCOLL_ERR_ARGUMENT);
    assert_says(logged, "needs send, recv");
    cr_assert_null(team);
    gcoll_sim_destroy(sim);
}

static gcoll_status refuse(void *context)
{
    (void)context;
    return GCOLL_ERR_SYSTEM;
}

static gcoll_status trip(void *context)
{
    (void)context;
    abort();
}

Test(errors, a_team_that_never_connected_leaves_its_transport_alone)
{
    gcoll_sim *sim = NULL;
    gcoll_team *team = NULL;
    int descriptor;
    uint64_t patience;
    cr_assert(gcoll_team_released(NULL) == GCOLL_OK && gcoll_team_max_tag(NULL) == 0);
    cr_assert_eq(gcoll_sim_create(2, NULL, &sim), GCOLL_OK);
    gcoll_transport transport = gcoll_sim_transport(sim, 0);
    transport.connect = refuse;
    transport.progress = trip;
    cr_assert_eq(gcoll_team_create_start(&transport, 0, 2, NULL, &team), GCOLL_OK);
    cr_assert_eq(gcoll_team_create_test(team), GCOLL_ERR_SYSTEM);
    cr_assert_eq(gcoll_team_progress(team), GCOLL_ERR_SYSTEM);
    cr_assert_eq(gcoll_sharing_test(team), GCOLL_ERR_SYSTEM);
    cr_assert_eq(gcoll_team_arm(team, &descriptor, &patience), GCOLL_ERR_SYSTEM);
    cr_assert_eq(gcoll_barrier(team), GCOLL_ERR_SYSTEM);
    cr_assert_eq(gcoll_team_released(team), GCOLL_OK);
    cr_assert_eq(gcoll_team_destroy(team), GCOLL_OK);
    gcoll_sim_destroy(sim);
}
