/* What the protocol costs, in bytes and in simulated time, and how it ends when a rank fails. */
#include <gcoll/peers.h>

#include "net.h"

TestSuite(repair, .timeout = 120);

enum { KIB = 1 << 10, MIB = 1 << 20, TRIP_NS = 4000, MIB_NS = MIB * 8 / 100 };

static const gcoll_config defaults = {0};

Test(repair, the_root_sends_the_message_once_whatever_the_team)
{
    for (int size = 4; size <= 64; size *= 4) {
        cluster c = net_cluster(size, net_fast(), defaults);
        const uint64_t before = gcoll_sim_traffic_of(c.sim, 1).sent;
        const uint64_t ns = net_time(&c, net_bcast(MIB, 1, 0));
        const uint64_t sent = gcoll_sim_traffic_of(c.sim, 1).sent - before;
        cr_assert(sent > MIB && sent < MIB + MIB / 50, "%d ranks: %llu", size,
                  (unsigned long long)sent);
        cr_assert(ns > MIB_NS && ns < MIB_NS + 5 * TRIP_NS, "%llu ns", (unsigned long long)ns);
        cluster_free(&c);
    }
}

/* The window is a quarter of a slice here, so it has to slide to keep the line busy. */
Test(repair, a_little_loss_costs_little_time_and_burdens_no_root)
{
    uint64_t ns[2];
    for (int i = 0; i < 2; i++) {
        gcoll_sim_config network = net_fast();
        network.loss = i * 0.002;
        cluster c = net_cluster(10, network, defaults);
        ns[i] = net_time(&c, net_bcast((size_t)4 * MIB, 0, 0));
        cr_assert_lt(net_unicast(&c, 0), (uint64_t)20 * 4096);
        cluster_free(&c);
    }
    cr_assert(ns[0] < 4 * MIB_NS + 5 * TRIP_NS, "%llu ns", (unsigned long long)ns[0]);
    cr_assert(ns[1] > ns[0] && ns[1] < ns[0] + ns[0] / 20, "%llu ns", (unsigned long long)ns[1]);
}

typedef struct cost {
    uint64_t ns, repaired; /* Beyond a run with no loss; and packets that rank 0 sent again. */
} cost;

static cost cost_of(victim v, size_t bytes, gcoll_config config)
{
    cost runs[2];
    for (int i = 0; i < 2; i++) {
        victim now = {v.rank, v.spared, i * v.count};
        cluster c = net_cluster(4, net_against(&now), config);
        runs[i].ns = net_time(&c, net_bcast(bytes, 0, 0));
        runs[i].repaired = net_unicast(&c, 0);
        cr_assert_eq(now.count, 0);
        cluster_free(&c);
    }
    return (cost){runs[1].ns - runs[0].ns, (runs[1].repaired - runs[0].repaired) / PAYLOAD};
}

Test(repair, any_one_packet_is_repaired_within_a_few_round_trips)
{
    for (long packet = 0; packet < 17; packet++) {
        const cost c = cost_of((victim){2, packet, 1}, (size_t)17 * PAYLOAD, defaults);
        cr_assert(c.ns <= (uint64_t)2 * TRIP_NS && c.repaired == 1, "packet %ld", packet);
    }
    cr_assert_leq(cost_of((victim){2, 0, 1}, 1, defaults).ns, (uint64_t)2 * TRIP_NS);
}

/* One by one, they would take a round trip each. */
Test(repair, a_burst_is_asked_for_as_a_range)
{
    const cost c = cost_of((victim){2, 3, 50}, (size_t)60 * PAYLOAD, defaults);
    cr_assert(c.ns < 50 * 330 + 2 * TRIP_NS && c.repaired == 50, "%llu ns",
              (unsigned long long)c.ns);
}

/* The first slice has 8 packets and its empty one. */
Test(repair, the_next_slice_shows_that_the_end_of_one_was_lost)
{
    const gcoll_config config = {.slice_bytes = PAYLOAD};
    const cost c = cost_of((victim){2, 6, 3}, (size_t)32 * PAYLOAD, config);
    cr_assert(c.ns <= (uint64_t)3 * TRIP_NS && c.repaired == 2, "%llu ns",
              (unsigned long long)c.ns);
}

Test(repair, only_a_lost_tail_waits_for_the_timer)
{
    for (uint64_t timer = TIMER_NS / 10; timer <= TIMER_NS; timer *= 10) {
        const gcoll_config config = {.multicast_timer = timer < TIMER_NS ? 1e-4 : 0};
        const cost c = cost_of((victim){2, 15, 3}, (size_t)17 * PAYLOAD, config);
        cr_assert(c.ns >= timer && c.ns < timer + (uint64_t)3 * TRIP_NS && c.repaired == 2);
    }
}

/* The root's note comes several timers before the last of its packets. */
Test(repair, packets_that_keep_coming_put_the_timer_off)
{
    const gcoll_sim_config slow = {.delay_percent = 90};
    cluster c = net_cluster(2, slow, (gcoll_config){.multicast_timer = 3e-4});
    const uint64_t before = net_unicast(&c, 0);
    cr_assert_gt(net_time(&c, net_bcast((size_t)100 * PAYLOAD, 0, 0)), TIMER_NS);
    cr_assert_lt(net_unicast(&c, 0) - before, PAYLOAD);
    cluster_free(&c);
}

Test(repair, total_loss_costs_one_timer_and_multicast_is_used_again_after_it)
{
    gcoll_sim_config network = net_fast();
    network.loss = 1;
    cluster c = net_cluster(22, network, defaults);
    cr_assert_lt(net_time(&c, net_bcast((size_t)3 * MIB, 0, 0)), (uint64_t)3 * TIMER_NS);
    cr_assert_lt(net_time(&c, net_bcast((size_t)64 * KIB, 0, 1)), TIMER_NS / 5);
    c.sim->config_.loss = 0;
    trial_run(&c, net_bcast((size_t)64 * KIB, 0, 2));
    cr_assert_not(net_layer(&c, 21)->roots[0].silent);
    cluster_free(&c);
}

static gcoll_status refusal;

static gcoll_status refuse(void *context, const void *head, size_t head_bytes, const void *body,
                           size_t body_bytes)
{
    (void)context, (void)head, (void)head_bytes, (void)body, (void)body_bytes;
    return refusal;
}

Test(repair, a_service_that_fails_or_stays_full_counts_as_loss)
{
    for (int i = 0; i < 2; i++) {
        cluster c = net_cluster(6, net_fast(), defaults);
        refusal = i ? GCOLL_AGAIN : GCOLL_ERR_SYSTEM;
        net_layer(&c, 3)->datagrams.send = refuse;
        cr_assert_lt(net_time(&c, net_bcast((size_t)64 * KIB, 3, 0)), (uint64_t)3 * TIMER_NS);
        cluster_free(&c);
    }
}

/* Runs a broadcast that one rank starts after five timers. It makes progress meanwhile. */
static void run_with_a_late_rank(const cluster *c, int late, size_t bytes)
{
    gcoll_request *requests[CLUSTER_RANKS] = {0};
    trial t = net_bcast(bytes, 0, 0);
    trial_make(&t, c->size);
    for (int r = 0; r < c->size; r++)
        cr_assert(r == late || gcoll_start(c->teams[r], &t.args[r], &requests[r]) == GCOLL_OK);
    for (const uint64_t end = gcoll_sim_clock(c->sim) + (uint64_t)5 * TIMER_NS;
         gcoll_sim_clock(c->sim) < end;)
        for (int r = 0; r < c->size; r++)
            gcoll_team_progress(c->teams[r]);
    cr_assert_eq(gcoll_start(c->teams[late], &t.args[late], &requests[late]), GCOLL_OK);
    cr_assert_eq(cluster_finish(requests, c->size), GCOLL_OK);
    trial_check(&t);
    trial_free(&t);
}

/* The message is many times what a receiver can hold. */
Test(repair, a_late_root_relay_or_leaf_causes_no_repair)
{
    for (int late = 0; late <= 5; late += late ? 4 : 1) {
        gcoll_sim_config network = net_fast();
        network.depth = 64;
        cluster c = net_cluster(6, network, defaults);
        const uint64_t before = net_unicast(&c, 0) + net_unicast(&c, 1);
        run_with_a_late_rank(&c, late, MIB);
        const uint64_t notes = (uint64_t)6 * (MIB / PAYLOAD / 4 + 1) * sizeof(gcoll_mc_note_);
        cr_assert_leq(net_unicast(&c, 0) + net_unicast(&c, 1) - before, notes, "rank %d", late);
        cluster_free(&c);
    }
}

/* Ranks 1 and 3 are roots of both teams, and the others hear far more than their stash holds. */
Test(repair, subsets_share_the_group)
{
    static const int members[2][4] = {{3, 0, 1, 5}, {4, 3, 2, 1}};
    gcoll_sim_config network = cluster_awkward(1);
    network.loss = network.duplication = 0.05;
    network.depth = 32;
    cluster c = net_cluster(6, network, defaults), parts[2] = {{.size = 4}, {.size = 4}};
    for (int i = 0; i < 8; i++)
        cr_assert_eq(gcoll_team_subset(c.teams[members[i / 4][i % 4]], 1 + (uint64_t)i / 4,
                                       members[i / 4], 4, &parts[i / 4].teams[i % 4]),
                     GCOLL_OK);
    for (int turn = 0; turn < 8; turn++) {
        static trial t[2];
        gcoll_request *requests[8];
        for (int i = 0; i < 2; i++) {
            t[i] = net_bcast(300000, (turn + i) % 4, 2 * (uint64_t)turn + (uint64_t)i);
            trial_make(&t[i], 4);
        }
        for (int i = 0; i < 8; i++)
            cr_assert_eq(
                gcoll_start(parts[i / 4].teams[i % 4], &t[i / 4].args[i % 4], &requests[i]),
                GCOLL_OK);
        cr_assert_eq(cluster_finish(requests, 8), GCOLL_OK);
        for (int i = 0; i < 2; i++) {
            trial_check(&t[i]);
            trial_free(&t[i]);
        }
    }
    trial_run(&c, net_bcast(300000, 1, 99));
    cluster_free(&parts[0]);
    cluster_free(&parts[1]);
    cluster_free(&c);
}

static gcoll_post plain_send;
static bool talked[CLUSTER_RANKS][CLUSTER_RANKS];

static gcoll_status noting_send(void *context, gcoll_transfer *transfer)
{
    const gcoll_sim_port_ *port = context;
    talked[port - port->sim->ports_][transfer->peer] = true;
    return plain_send(context, transfer);
}

Test(repair, a_rank_has_the_same_five_peers_for_every_root_and_a_query_names_them)
{
    enum { size = 30 };
    gcoll_sim_config network = net_fast();
    network.loss = 0.1;
    cluster c = net_cluster(size, network, (gcoll_config){.multicast_timer = 1e-5});
    plain_send = net_layer(&c, 0)->unicast.send;
    for (int r = 0; r < size; r++)
        net_layer(&c, r)->unicast.send = noting_send;
    for (int root = 0; root < size; root++)
        trial_run(&c, net_bcast(20000, root, (uint64_t)root));
    for (int r = 0; r < size; r++) {
        const gcoll_peer_query query = {
            .algorithm = &gcoll_multicast_allgather, .rank = r, .size = size, .multicast = true};
        bool peers[size] = {0};
        int count = 0;
        cr_assert_eq(gcoll_peers(&query, NULL, peers), GCOLL_OK);
        cr_assert_arr_eq(peers, talked[r], sizeof peers);
        for (int peer = 0; peer < size; peer++)
            count += peers[peer];
        cr_assert_leq(count, 5);
    }
    cluster_free(&c);
}

/* Rank 5 is below rank 1. */
Test(repair, a_wrong_length_is_an_error_and_no_overrun)
{
    for (int i = 0; i < 4; i++) {
        gcoll_sim_config network = net_fast();
        network.cancel = i % 2;
        cluster c = net_cluster(6, network, (gcoll_config){.timeout = 0.002, .zero_copy = true});
        gcoll_request *requests[6];
        char *buffers[6];
        for (int r = 0; r < 6; r++) {
            gcoll_args args = net_bcast(r < 5 ? 20000 : i < 2 ? 19999 : 30000, 0, 0).call;
            args.out = buffers[r] = memset(malloc(30000), r, 30000);
            cr_assert_eq(gcoll_start(c.teams[r], &args, &requests[r]), GCOLL_OK);
        }
        cluster_finish(requests, 6);
        cr_assert_eq(gcoll_test(requests[5]), GCOLL_ERR_MISMATCH);
        assert_says(gcoll_team_error(c.teams[5]), "rank 1 failed: it has a broadcast of 20000");
        cr_assert(buffers[5][0] == 5 && !memcmp(buffers[5], buffers[5] + 1, 29999));
        cr_assert_eq(gcoll_test(requests[0]), GCOLL_ERR_TIMEOUT);
        cluster_free(&c);
        for (int r = 0; r < 6; r++)
            free(buffers[r]);
    }
}

static gcoll_status cut_off_5(void *context, gcoll_transfer *transfer)
{
    return transfer->peer == 5 ? GCOLL_ERR_PEER : plain_send(context, transfer);
}

Test(repair, a_failure_waits_for_a_repair_that_cannot_be_cancelled)
{
    cluster c = net_cluster(6, (gcoll_sim_config){.loss = 1}, (gcoll_config){.zero_copy = true});
    gcoll_mc_ *relay = net_layer(&c, 1);
    gcoll_request *requests[2];
    trial t = net_bcast(100, 0, 0);
    trial_make(&t, 6);
    plain_send = relay->unicast.send;
    relay->unicast.send = cut_off_5;
    relay->roots[0].silent = true; /* So it asks as soon as it hears from the root. */
    for (int r = 0; r < 2; r++)
        cr_assert_eq(gcoll_start(c.teams[r], &t.args[r], &requests[r]), GCOLL_OK);
    for (int i = 0; i < 100; i++)
        cr_assert_eq(gcoll_test(requests[1]), GCOLL_IN_PROGRESS);
    gcoll_test(requests[0]);
    cr_assert_eq(gcoll_test(requests[1]), GCOLL_ERR_PEER);
    cr_assert_eq(gcoll_request_peer(requests[1]), 5);
    cluster_free(&c);
    trial_free(&t);
}

/* The buffers are freed as soon as the calls have failed, while the network goes on. */
Test(repair, when_a_rank_stops_the_others_name_it_and_let_go)
{
    for (uint64_t run = 0; run < 30; run++) {
        gcoll_sim_config network = cluster_awkward(run);
        network.cancel = run % 2;
        network.loss = 0.3;
        network.depth = 32;
        cluster c = net_cluster(6, network, (gcoll_config){.multicast_timer = 1e-5});
        gcoll_request *requests[6];
        trial t = net_bcast(400000, 0, run);
        t.call.timeout = 0.01;
        trial_make(&t, 6);
        for (int r = 0; r < 6; r++)
            cr_assert_eq(gcoll_start(c.teams[r], &t.args[r], &requests[r]), GCOLL_OK);
        for (uint64_t i = 0; i < 6 * run; i++)
            gcoll_test(requests[i % 6]);
        gcoll_request *stopped = requests[1];
        requests[1] = NULL;
        cluster_finish(requests, 6);
        for (int r = 0; r < 6; r += 5) {
            cr_assert_lt(gcoll_test(requests[r]), 0);
            if (gcoll_test(requests[r]) == GCOLL_ERR_TIMEOUT)
                cr_assert_eq(gcoll_request_peer(requests[r]), 1, "%s",
                             gcoll_team_error(c.teams[r]));
        }
        gcoll_team_abort(c.teams[1]);
        cr_assert_lt(cluster_finish(&stopped, 1), 0);
        trial_free(&t);
        for (int i = 0; i < 600; i++)
            gcoll_team_progress(c.teams[i % 6]);
        cluster_free(&c);
    }
}

static gcoll_status broken_progress(void *context)
{
    return gcoll_sim_progress_(context), GCOLL_ERR_SYSTEM;
}

Test(repair, a_broadcast_ends_when_the_transport_beneath_has_failed_for_good)
{
    static char data[20000];
    gcoll_request *request;
    cluster c = net_cluster(4, net_fast(), defaults);
    gcoll_args call = net_bcast(sizeof data, 0, 0).call;
    call.out = data;
    cr_assert_eq(gcoll_start(c.teams[1], &call, &request), GCOLL_OK);
    net_layer(&c, 1)->unicast.progress = broken_progress;
    for (int i = 0; i < 10; i++)
        gcoll_test(request);
    cr_assert_eq(gcoll_test(request), GCOLL_ERR_SYSTEM);
    cluster_free(&c);
}

/* Ranks that were outside the first subset have its packets, with the same root, tag and length. */
Test(repair, a_subset_takes_no_packet_of_an_earlier_one_with_its_id)
{
    static const int members[2][6] = {{0, 7}, {0, 1, 2, 3, 4, 5}};
    cluster c = net_cluster(8, net_fast(), defaults);
    for (int i = 0; i < 2; i++) {
        cluster subset = {.size = i ? 6 : 2};
        for (int r = 0; r < subset.size; r++)
            cr_assert(!gcoll_team_subset(c.teams[members[i][r]], 1, members[i], subset.size,
                                         &subset.teams[r]));
        trial_run(&subset, net_bcast(20000, 0, (uint64_t)i));
        cluster_free(&subset);
        trial_run(&c, (trial){.call.collective = GCOLL_BARRIER});
    }
    cluster_free(&c);
}
