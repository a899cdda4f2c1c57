/* Real UDP multicast, in a network namespace that each test makes for itself. */
#include <gcoll/transport/udp.h>

#include "net.h"
#include "support/namespace.h"

TestSuite(udp, .timeout = 120);

static gcoll_datagrams joined(const char *interface, uint32_t group, gcoll_status wanted,
                              gcoll_datagram_limits *limits)
{
    gcoll_datagrams d;
    cr_assert_eq(gcoll_udp_open(&(gcoll_config){.multicast_interface = interface}, &d), GCOLL_OK);
    cr_assert_eq(d.join(d.context, group, limits), wanted, "%s", d.error(d.context));
    return d;
}

static bool readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, milliseconds) == 1;
}

Test(udp, a_group_holds_as_many_as_it_says_and_hears_no_other)
{
    static const char body[9000];
    isolate();
    for (int mtu = 1500; mtu < 100000; mtu *= 6) {
        gcoll_datagram_limits limits;
        const void *data;
        size_t bytes;
        int descriptor;
        set_mtu(mtu);
        gcoll_datagrams ends[3];
        for (uint32_t i = 0; i < 3; i++)
            ends[i] = joined("lo", 0xef010203 + i / 2, GCOLL_OK, &limits);
        cr_assert(limits.bytes == (mtu == 1500 ? 1472u : 8972u) && limits.depth > 0);
        cr_assert_eq(ends[1].arm(ends[1].context, &descriptor), GCOLL_OK);
        for (size_t i = 0; i < limits.depth; i++)
            cr_assert_eq(ends[0].send(ends[0].context, &i, sizeof i, body, limits.bytes - sizeof i),
                         GCOLL_OK);
        for (size_t i = 0; i < limits.depth; i++) {
            cr_assert(readable(descriptor, 10000), "%zu of %zu", i, limits.depth);
            cr_assert_eq(ends[1].recv(ends[1].context, &data, &bytes), GCOLL_OK);
            cr_assert_eq(bytes, limits.bytes);
        }
        cr_assert_eq(ends[2].recv(ends[2].context, &data, &bytes), GCOLL_AGAIN);
        for (int i = 0; i < 3; i++)
            ends[i].close(ends[i].context);
    }
}

Test(udp, a_join_says_what_it_lacks)
{
    gcoll_datagram_limits limits;
    isolate();
    for (int i = 0; i < 2; i++) {
        const gcoll_datagrams d =
            joined(i ? "absent" : NULL, 0xef010203, GCOLL_ERR_SYSTEM, &limits);
        assert_says(d.error(d.context), i ? "no network interface 'absent'" : "or add a route");
        d.close(d.context);
    }
}

/* Repairs go over shm, which can sleep. */
static cluster over_udp(int size, double timer)
{
    static table_seat table[CLUSTER_RANKS];
    const gcoll_config config = {
        .multicast_interface = "lo", .multicast_timer = timer, .timeout = 60};
    gcoll_transport ends[CLUSTER_RANKS];
    cluster c = {0};
    isolate();
    cluster_open_shm(size, &config, ends);
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, size);
        gcoll_datagrams d;
        cr_assert_eq(gcoll_udp_open(&config, &d), GCOLL_OK);
        cr_assert_eq(gcoll_multicast_open(&bootstrap, &ends[r], &d, &config, &ends[r]), GCOLL_OK);
        cluster_add(&c, &ends[r], size, &config);
    }
    cr_assert_eq(cluster_settle(&c), GCOLL_OK, "%s", gcoll_team_error(c.teams[0]));
    return c;
}

/* A receive buffer too small for the window makes the kernel drop packets for rank 1. */
Test(udp, broadcasts_and_allgathers_with_real_loss)
{
    cluster c = over_udp(6, 0);
    const gcoll_udp_ *u = net_layer(&c, 1)->datagrams.context;
    cr_assert(!setsockopt(u->in, SOL_SOCKET, SO_RCVBUF, &(int){8000}, sizeof(int)));
    for (int root = 0; root < 6; root++) {
        trial t = net_bcast((size_t)3 << 4 * root, root, (uint64_t)root);
        trial_run(&c, t);
        t.call.collective = GCOLL_ALLGATHER;
        t.call.algorithm = &gcoll_multicast_allgather;
        t.call.count /= 8;
        trial_run(&c, t);
    }
    for (int root = 0; root < 5; root++)
        cr_assert_not(net_layer(&c, 5)->roots[root].silent, "multicast never came from %d", root);
    cluster_free(&c);
}

/* Gives the descriptor that the rank would sleep on. */
static int doze(gcoll_team *team, uint64_t *nanoseconds)
{
    int descriptor = -1;
    for (int i = 0; gcoll_team_arm(team, &descriptor, nanoseconds) != GCOLL_OK; i++) {
        cr_assert_lt(i, 1000);
        gcoll_team_progress(team);
    }
    return descriptor;
}

Test(udp, a_sleeper_wakes_for_a_datagram_a_note_and_the_timer)
{
    cluster c = over_udp(2, 30);
    const gcoll_datagrams *d = &net_layer(&c, 0)->datagrams;
    gcoll_request *requests[2];
    uint64_t nanoseconds;
    trial t = net_bcast(100, 0, 0);
    trial_make(&t, 2);
    cr_assert_eq(gcoll_start(c.teams[1], &t.args[1], &requests[1]), GCOLL_OK);
    int descriptor = doze(c.teams[1], &nanoseconds);
    cr_assert(descriptor >= 0 && nanoseconds > TIMER_NS && !readable(descriptor, 0));
    cr_assert_eq(d->send(d->context, "a", 1, "b", 1), GCOLL_OK);
    cr_assert(readable(descriptor, 10000));

    gcoll_team_progress(c.teams[1]);
    descriptor = doze(c.teams[1], &nanoseconds);
    cr_assert_not(readable(descriptor, 0));
    gcoll_close_(&((gcoll_udp_ *)d->context)->out);
    cr_assert_eq(gcoll_start(c.teams[0], &t.args[0], &requests[0]), GCOLL_OK);
    cr_assert(readable(descriptor, 10000));

    gcoll_team_progress(c.teams[1]);
    doze(c.teams[1], &nanoseconds);
    cr_assert_lt(nanoseconds, TIMER_NS);
    net_layer(&c, 1)->casts->alarm = 1;
    cr_assert_eq(cluster_finish(requests, 2), GCOLL_OK);
    trial_check(&t);
    trial_free(&t);
    cluster_free(&c);
}
