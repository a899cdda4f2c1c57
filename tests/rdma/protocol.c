/* The verbs protocol over both data paths, on the model NIC. */
#include <sys/mman.h>

#include <gcoll/lab/conform.h>
#include <gcoll/transport/mixed.h>

#include "model.h"
#include "support/loss.h"
#include "support/trial.h"

_Static_assert(sizeof(gcoll_gid_entry_) == sizeof(struct ibv_gid_entry) &&
                   offsetof(gcoll_gid_entry_, type) == offsetof(struct ibv_gid_entry, gid_type) &&
                   (int)GCOLL_GID_ROCE_V2_ == (int)IBV_GID_TYPE_ROCE_V2,
               "struct ibv_gid_entry differs");
_Static_assert(__builtin_types_compatible_p(__typeof__(&ibv_reg_dmabuf_mr),
                                            __typeof__((gcoll_ibv_){0}.reg_dmabuf_mr)),
               "ibv_reg_dmabuf_mr differs");
_Static_assert(__builtin_types_compatible_p(__typeof__(&_ibv_query_gid_ex),
                                            __typeof__((gcoll_ibv_){0}.query_gid_ex)),
               "_ibv_query_gid_ex differs");

TestSuite(protocol, .init = model_reset, .fini = model_check_leaks, .timeout = 120);

static const int nodes[ENDS] = {0, 0, 1, 2, 1, 0};
static char source[1 << 20], target[1 << 20];

static gcoll_status open_alone(void *context, int size, gcoll_transport *opened)
{
    (void)context;
    model_open(size, opened);
    return GCOLL_OK;
}

static gcoll_status open_mixed(void *context, int size, gcoll_transport *opened)
{
    (void)context;
    model_open(size, opened);
    cluster_mix(opened, size, nodes);
    return GCOLL_OK;
}

static bool sleepers;

/* One pass; but once ranks may sleep, as many as it takes. */
static gcoll_status stepped(gcoll_status status)
{
    while (nic_run() && sleepers)
        continue;
    return status;
}

static gcoll_status stepped_send(void *context, gcoll_transfer *t)
{
    return stepped(gcoll_verbs_send_(context, t));
}

static gcoll_status stepped_recv(void *context, gcoll_transfer *t)
{
    return stepped(gcoll_verbs_recv_(context, t));
}

static gcoll_status stepped_progress(void *context)
{
    return stepped(gcoll_verbs_progress_(context));
}

static gcoll_status stepped_arm(void *context, int *descriptor)
{
    sleepers = true;
    return stepped(gcoll_verbs_arm_(context, descriptor));
}

static gcoll_status stepped_close(void *context)
{
    return stepped(gcoll_verbs_close_(context));
}

/* The NIC moves only with the ranks. The model then also checks each doorbell. */
static gcoll_status open_stepped(void *context, int size, gcoll_transport *opened)
{
    open_alone(context, size, opened);
    nic.manual = true;
    nic_set(&nic);
    for (int r = 0; r < size; r++) {
        opened[r].send = stepped_send;
        opened[r].recv = stepped_recv;
        opened[r].progress = stepped_progress;
        opened[r].arm = stepped_arm;
        opened[r].close = stepped_close;
    }
    return GCOLL_OK;
}

static void conforms(gcoll_status (*open)(void *, int, gcoll_transport *))
{
    const gcoll_conformance c = gcoll_conform(&(gcoll_candidate){.open = open});
    cr_assert_eq(c.status, GCOLL_OK, "%s", c.text);
    cr_assert_eq(nic_count().direct_posts > 0, direct, "%s", logged.text);
}

Test(protocol, conforms_through_the_provider)
{
    conforms(open_alone);
    cr_assert(nic_count().inline_sends && nic_count().reads);
}

Test(protocol, conforms_directly_on_an_awkward_nic)
{
    direct = nic.roce = nic.big_cqes = true;
    nic.delay = 3;
    nic.max_message = 100000;
    options.register_bytes = 2000;
    conforms(open_stepped);
    cr_assert(nic_count().events && nic_count().blueflame_posts);
}

Test(protocol, conforms_mixed_with_shm)
{
    nic.max_inline = 0;
    nic.grh_required = true;
    conforms(open_mixed);
}

Test(protocol, all_learn_of_a_lost_rank_and_go_on)
{
    loss_endure(model_cluster(ENDS), true);
    direct = true;
    settings.nodes = nodes;
    loss_endure(model_cluster(ENDS), true);
}

Test(protocol, a_peer_that_refuses_a_link_has_not_gone)
{
    gcoll_transfer send;
    cr_assert_eq(model_connect(2), GCOLL_OK);
    model_post(0, &send, 1, source, 8);
    nic.locked_limit = nic_count().locked_bytes;
    nic_set(&nic);
    cr_assert_eq(model_await(&send), GCOLL_ERR_PEER);
    cr_assert_not(ends[0].probe(ends[0].context, 1));
    model_close(2);
}

Test(protocol, runs_every_algorithm)
{
    nic.device[1].mtu = 1024;
    options.register_bytes = 100000;
    for (int size = 3; size <= 5; size++) {
        direct = size == 4;
        settings.nodes = size == 5 ? nodes : NULL;
        options.eager_bytes = direct ? 0 : 2000;
        cluster c = model_cluster(size);
        trial_run_all(&c);
        cluster_free(&c);
    }
}

Test(protocol, the_direct_path_outlasts_its_16_bit_counters)
{
    direct = true;
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (char)(i % 251);
    for (int plain_doorbell = 0; plain_doorbell < 3; plain_doorbell++) {
        nic.manual = false;
        nic.no_blueflame = nic.big_cqes = plain_doorbell == 1;
        setenv("MLX5_SHUT_UP_BF", plain_doorbell == 2 ? "1" : "0", 1);
        cr_assert_eq(model_connect(2), GCOLL_OK);
        nic.manual = true;
        nic_set(&nic);
        const nic_counts before = nic_count();
        const size_t count = plain_doorbell ? 1000 : 70000;
        for (size_t i = 0; i < count; i++)
            model_pass(source + i, target, i % 300);
        cr_assert_geq(nic_count().direct_posts - before.direct_posts, count);
        cr_assert_eq(nic_count().blueflame_posts - before.blueflame_posts >= count,
                     !plain_doorbell);
        model_close(2);
    }
}

Test(protocol, connects_on_first_use_whatever_happens_to_the_greetings)
{
    nic.loss = 40;
    nic.duplicate = 30;
    for (nic.seed = 1; nic.seed <= 10; nic.seed++) {
        const size_t before = nic_count().rc_qps;
        cr_assert_eq(model_connect(ENDS), GCOLL_OK);
        cr_assert_eq(nic_count().rc_qps, before);
        model_pass(source, target, 10);
        cr_assert_eq(nic_count().rc_qps, before + 2);
        model_close(ENDS);
    }
}

Test(protocol, an_address_that_is_mapped_anew_sends_its_new_bytes)
{
    const size_t bytes = sizeof target;
    char *at = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(model_connect(2), GCOLL_OK);
    for (int i = 1; i <= 4; i++) {
        const size_t reads = nic_count().reads;
        cr_assert_eq(
            mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
            at);
        nic_unmapped(at, bytes);
        if (i % 2)
            ends[0].pin(ends[0].context, at, bytes);
        model_pass(memset(at, i, bytes), target, bytes);
        if (i % 2)
            ends[0].unpin(ends[0].context, at, bytes);
        cr_assert_gt(nic_count().reads, reads);
    }
    model_close(2);
}

Test(protocol, a_teams_own_memory_is_registered_once)
{
    enum { BYTES = 100000 };
    cluster c = model_cluster(2);
    gcoll_args args[2] = {{.collective = GCOLL_BCAST, .count = BYTES, .type = GCOLL_U8}};
    args[1] = args[0];
    args[1].out = target;
    cr_assert_eq(gcoll_alloc(c.teams[0], BYTES, GCOLL_MEMORY_HOST, &args[0].out), GCOLL_OK);
    cr_assert_eq(gcoll_register(c.teams[1], target, sizeof target), GCOLL_OK);
    const nic_counts before = nic_count();
    for (int i = 1; i <= 5; i++) {
        memset(args[0].out, i, BYTES);
        cluster_run(&c, args);
        cr_assert_arr_eq(args[0].out, target, BYTES);
    }
    cr_assert_eq(nic_count().registrations, before.registrations + 2);
    cr_assert_eq(nic_count().reads, before.reads + 10);
    cr_assert_eq(gcoll_free(c.teams[0], args[0].out), GCOLL_OK);
    cr_assert_eq(gcoll_deregister(c.teams[1], target), GCOLL_OK);
    cr_assert_eq(nic_count().live, before.live);
    cluster_free(&c);
}

Test(protocol, what_cannot_be_registered_goes_in_pieces)
{
    cr_assert_eq(model_connect(2), GCOLL_OK);
    model_pass(source, target, 1);
    for (size_t buffers = 0; buffers < 2; buffers++) {
        nic.locked_limit = nic_count().locked_bytes + buffers * sizeof source + 50000;
        nic_set(&nic);
        model_pass(memset(source, 1 + (int)buffers, sizeof source), target, sizeof source);
    }
    cr_assert_eq(nic_count().reads, 0);
    model_close(2);
}

/* The earlier offer, which still stands, is read under the same doubt. */
Test(protocol, an_offer_that_is_taken_back_is_not_received_and_harms_no_other)
{
    enum { BYTES = sizeof source / 2 };
    gcoll_transfer sends[2], receives[2];
    options.register_bytes = 1;
    cr_assert_eq(model_connect(2), GCOLL_OK);
    memset(source, 7, sizeof source);
    for (size_t i = 0; i < 2; i++)
        model_post(0, &sends[i], 10 + i, source + i * BYTES, BYTES);
    model_pass(source, target, 1);
    ends[0].cancel(ends[0].context, &sends[1]);
    cr_assert_eq(sends[1].status, GCOLL_ERR_CANCELLED);
    memset(source + BYTES, 8, BYTES);
    for (size_t i = 2; i--;)
        model_post(1, &receives[i], 10 + i, target + i * BYTES, BYTES);
    cr_assert_eq(model_await(&receives[0]), GCOLL_OK);
    cr_assert_eq(model_await(&sends[0]), GCOLL_OK);
    cr_assert_arr_eq(source, target, BYTES);
    cr_assert_eq(receives[1].status, GCOLL_IN_PROGRESS);
    cr_assert_eq(nic_count().errors, 0);
    model_close(2);
}

/* Rank 0 has sent 1,000 fives. */
static void close_and_then_receive(void)
{
    gcoll_transfer t;
    model_close(1);
    ends[0] = ends[1];
    model_post(1, &t, 1, target, 1000);
    for (int i = 0; i < 10; i++)
        model_turn();
    cr_assert(t.status == GCOLL_OK && target[999] == 5);
    model_close(1);
}

Test(protocol, a_rank_that_closes_at_once_has_delivered)
{
    gcoll_transfer t;
    cr_assert_eq(model_connect(2), GCOLL_OK);
    model_pass(source, target, 1);
    nic.manual = true;
    nic_set(&nic);
    model_post(0, &t, 1, memset(source, 5, 1000), 1000);
    cr_assert_eq(t.status, GCOLL_OK);
    close_and_then_receive();
}

/* As an event loop may. The frame that comes meanwhile has another length than the one before. */
Test(protocol, progress_between_two_calls_of_close_loses_nothing)
{
    gcoll_transfer t, back[2];
    cr_assert_eq(model_connect(2), GCOLL_OK);
    model_pass(source, target, 1);
    nic.manual = true;
    nic.delay = 100000;
    nic_set(&nic);
    model_post(0, &t, 1, memset(source, 5, 1000), 1000);
    nic_run();
    nic.delay = 0;
    nic_set(&nic);
    for (size_t i = 0; i < 2; i++) {
        back[i] =
            (gcoll_transfer){.data = source, .bytes = i ? 8 : 100000, .status = GCOLL_IN_PROGRESS};
        ends[1].send(ends[1].context, &back[i]);
        nic_run();
        cr_assert_eq(i ? ends[0].progress(ends[0].context) : ends[0].close(ends[0].context),
                     i ? GCOLL_OK : GCOLL_IN_PROGRESS);
    }
    close_and_then_receive();
}

Test(protocol, works_in_the_callers_domain_and_leaves_it_open)
{
    nic.devices = 1;
    nic_set(&nic);
    struct ibv_device **list = ibv_get_device_list(NULL);
    struct ibv_context *context = ibv_open_device(*list);
    struct ibv_pd *pd = ibv_alloc_pd(context);
    ibv_free_device_list(list);
    for (int i = 0; i < 3; i++) {
        options.context = i != 1 ? context : NULL;
        options.pd = i != 0 ? pd : NULL;
        direct = i == 2;
        cr_assert_eq(model_connect(2), GCOLL_OK);
        const gcoll_port_ *port = &((gcoll_verbs_ *)ends[0].context)->port;
        cr_assert(port->at.context == context && (port->pd == pd) == (i != 0));
        model_pass(source, target, sizeof source);
        model_close(2);
        cr_assert_eq(nic_count().live, 2);
    }
    cr_assert(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
}
