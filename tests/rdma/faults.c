/* Finding a port, and all that can go wrong with one, on the model NIC. */
#include "model.h"
#include "support/heap.h"
#include "support/sweep.h"

TestSuite(faults, .init = model_reset, .fini = model_check_leaks, .timeout = 120);

static char source[1 << 20], target[1 << 20];

static void refused(gcoll_status status, const char *phrase)
{
    cr_assert_eq(model_connect(3), status, "%s", model_error(0));
    for (int r = 0; r < 3; r++)
        assert_says(model_error(r), phrase);
    model_close(3);
    model_reset();
}

static void works(void)
{
    cr_assert_eq(model_connect(2), GCOLL_OK, "%s", model_error(0));
    model_pass(source, target, 100);
    model_close(2);
    model_reset();
}

Test(faults, all_ranks_learn_why_one_has_no_port)
{
    nic.devices = 0;
    refused(GCOLL_ERR_UNSUPPORTED,
            "verbs is unavailable on rank 0, because there is no RDMA device");
    nic.no_list = true;
    refused(GCOLL_ERR_UNSUPPORTED, "there is no RDMA device");
    nic.device[2].ports_down = 1;
    refused(GCOLL_ERR_UNSUPPORTED, "on rank 2, because mlx5_2:1 is not up (");
    settings.verbs_device = "mlx5_";
    refused(GCOLL_ERR_UNSUPPORTED, "no RDMA device 'mlx5_'; the first is mlx5_0");
    settings.verbs_device = "mlx5_0:2";
    refused(GCOLL_ERR_UNSUPPORTED, "mlx5_0 has no port 2");
    nic.roce = true;
    settings.verbs_gid = GCOLL_GID(2);
    refused(GCOLL_ERR_UNSUPPORTED, "mlx5_0:1 has no GID 2");
    nic.device[2].subnet = 1;
    refused(GCOLL_ERR_MISMATCH, "ranks 0 and 2 are neither both on RoCE nor in one InfiniBand");
    nic.max_cqe = 100;
    refused(GCOLL_ERR_UNSUPPORTED, "has completion queues for at most 2 ranks");
}

Test(faults, bad_settings_are_named)
{
    settings.verbs_device = "mlx5_0:x";
    refused(GCOLL_ERR_ARGUMENT, "verbs_device must be");
    settings.verbs_gid = -1;
    refused(GCOLL_ERR_ARGUMENT, "verbs_gid must be");
    settings.verbs_service_level = 16;
    refused(GCOLL_ERR_ARGUMENT, "verbs_service_level must be a whole number from 0 to 15");
    options.eager_bytes = 1 << 20;
    refused(GCOLL_ERR_ARGUMENT, "eager_bytes must be");
}

/* The model carries packets only from the right port, GID and partition. */
Test(faults, the_scan_finds_what_works_unless_told_otherwise)
{
    nic.devices = 1;
    nic.device[0] = (nic_device){.ports = 2, .ports_down = 1, .mtu = 2048};
    works();
    nic.roce = true;
    works();
    nic.roce = nic.no_ipv4 = true;
    nic.gid_index = NIC_GID_IPV6;
    works();
    nic.roce = true;
    settings.verbs_gid = GCOLL_GID(nic.gid_index = NIC_GID_LINK_LOCAL);
    works();
    settings.verbs_pkey_index = nic.pkey_index = 3;
    works();
}

Test(faults, a_device_may_have_any_way_to_limit_inline_data)
{
    for (int i = 0; i < 3; i++) {
        nic.max_inline = 32;
        nic.mute_inline = i == 1;
        nic.clamp_inline = i == 2;
        works();
    }
}

/* Three changes of state for each greeter and one for each link come before the first to RTR. */
Test(faults, a_peer_whose_address_is_slow_to_come_is_looked_for_again)
{
    for (int i = 0; i < 2; i++) {
        const size_t before = nic_count().faults;
        nic.fail_verb = i ? "ibv_create_ah" : "ibv_modify_qp";
        nic.fail_call = i ? 1 : 9;
        nic.roce = nic.fail_late = true;
        works();
        cr_assert_eq(nic_count().faults, before + 1);
    }
}

Test(faults, a_low_limit_on_locked_memory_is_printed)
{
    gcoll_transfer send, receive;
    cr_assert(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, 64 << 10}));
    nic.locked_limit = 64 << 10;
    refused(GCOLL_ERR_MEMORY, "the limit on locked memory is 64 KiB, so raise it with ulimit -l");

    /* With room for one end of the connection, the rank that has none tells the other. */
    cr_assert_eq(model_connect(2), GCOLL_OK);
    nic.locked_limit = nic_count().locked_bytes + (500 << 10);
    nic_set(&nic);
    model_post(0, &send, 1, source, 1);
    model_post(1, &receive, 1, target, 1);
    cr_assert_eq(receive.status, GCOLL_ERR_MEMORY);
    assert_says(model_error(1), "the limit on locked memory is 64 KiB");
    cr_assert_eq(model_await(&send), GCOLL_ERR_PEER);
    assert_says(model_error(0), "rank 1 could not set up its end");
    model_close(2);
}

Test(faults, a_failed_completion_fails_its_transfers_and_names_the_cause)
{
    gcoll_transfer send, receive;
    for (int i = 0; i < 4; i++) {
        const int reader = i % 2; /* The offer fails, or the read that follows it. */
        direct = i / 2;
        cr_assert_eq(model_connect(2), GCOLL_OK);
        model_pass(source, target, 1);
        nic.fail_request = 1 + (size_t)reader;
        nic.fail_status = reader ? IBV_WC_LOC_PROT_ERR : IBV_WC_RETRY_EXC_ERR;
        nic_set(&nic);
        model_post(0, &send, 1, source, sizeof source);
        model_post(1, &receive, 1, target, sizeof target);
        cr_assert_eq(model_await(reader ? &receive : &send),
                     reader ? GCOLL_ERR_SYSTEM : GCOLL_ERR_PEER);
        assert_says(model_error(reader),
                    reader ? "from mlx5_1 to rank 0" : "from mlx5_0 to rank 1");
        assert_says(model_error(reader), ibv_wc_status_str((enum ibv_wc_status)nic.fail_status));
        model_post(reader, &(gcoll_transfer){0}, 2, source, 1);
        assert_says(model_error(reader), ibv_wc_status_str((enum ibv_wc_status)nic.fail_status));
        model_close(2);
        model_reset();
    }
}

Test(faults, a_frame_that_makes_no_sense_is_not_acted_on)
{
    static const struct {
        gcoll_verbs_header_ header;
        size_t bytes;
    } frames[] = {{{.kind = 99}, 0},
                  {{.kind = GCOLL_VERBS_OFFER_}, 3},
                  {{.kind = GCOLL_VERBS_RECEIPT_, .slots = 1}, 0},
                  {{.kind = GCOLL_VERBS_RECEIPT_, .credit = 1}, 0},
                  {{.kind = GCOLL_VERBS_WHOLE_}, 8200}};
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++) {
        gcoll_transfer receive;
        cr_assert_eq(model_connect(2), GCOLL_OK);
        model_pass(source, target, 1);
        gcoll_verbs_ *v = ends[0].context;
        gcoll_verbs_link_ *l = v->links[1];
        const gcoll_verbs_span_ slot =
            gcoll_verbs_send_slot_(v, l, l->posted, 16 + frames[i].bytes);
        memcpy(gcoll_verbs_bytes_(slot), &frames[i].header, 16);
        gcoll_verbs_posted_(v, l, v->path.send(&v->path, &l->qp, slot));
        model_post(1, &receive, 0, target, sizeof target);
        cr_assert_eq(model_await(&receive), GCOLL_ERR_MISMATCH, "frame %zu", i);
        assert_says(model_error(1), "rank 0 sent a frame that makes no sense");
        model_close(2);
    }
}

Test(faults, a_greeting_that_is_not_of_the_job_makes_no_connection)
{
    cr_assert_eq(model_connect(3), GCOLL_OK);
    model_pass(source, target, 1);
    nic.manual = true;
    nic_set(&nic);
    gcoll_verbs_ *v = ends[0].context;
    const size_t before = nic_count().rc_qps;
    for (int flaw = 0; flaw <= 3; flaw++) { /* The last has none. */
        gcoll_verbs_greeting_ g = gcoll_verbs_greeting_for_(v, v->links[1]);
        g.secret += flaw == 0;
        g.rank = flaw == 1 ? 3 : 2;
        cr_assert_eq(gcoll_ud_send_(&v->greeter, v->links[1]->route, v->cards[1].qp_number, &g,
                                    sizeof g - (flaw == 2), NULL, 0),
                     GCOLL_OK);
        for (int i = 0; i < 2 * GCOLL_VERBS_TURNS_; i++)
            model_turn();
        cr_assert_eq(nic_count().rc_qps, before + (flaw == 3));
    }
    model_close(3);
}

Test(faults, if_one_rank_cannot_go_direct_none_does)
{
    static const char *const reasons[] = {
        "on rank 1 mlx5_1 is not an mlx5 device", "on rank 0 mlx5_0 could not give a doorbell",
        "on rank 1 the self-test of mlx5 failed: a message did not arrive",
        "on rank 1 the self-test of mlx5 failed"};
    direct = true;
    for (int i = 0; i < 4; i++) {
        model_reset();
        nic.device[1].not_mlx5 = i == 0;
        nic.no_thread_domains = i == 1;
        nic.device[1].direct = i == 2 ? NIC_DIRECT_DEAD : i == 3 ? NIC_DIRECT_CORRUPTS : 0;
        cr_assert_eq(model_connect(2), GCOLL_OK);
        assert_says(logged.text, "using plain verbs, because");
        assert_says(logged.text, reasons[i]);
        const size_t before = nic_count().direct_posts;
        model_pass(source, target, sizeof source);
        cr_assert_eq(nic_count().direct_posts, before);
        model_close(2);
    }
}

/* Whether a message gave an error. A failure that is none, as of a query or of the direct path,
 * must leave all working. */
static bool passing_fails(void)
{
    gcoll_transfer send, receive;
    model_post(0, &send, 1, source, sizeof source);
    model_post(1, &receive, 1, target, sizeof target);
    while (send.status >= 0 && receive.status >= 0 && (send.status || receive.status))
        model_turn();
    return send.status || receive.status;
}

Test(faults, any_verb_may_fail_and_nothing_is_left)
{
    size_t errors = 0;
    direct = true;
    for (size_t faults = SIZE_MAX; faults != nic_count().faults;) {
        faults = nic_count().faults;
        nic.fail_call++;
        const bool connected = model_connect(2) == GCOLL_OK;
        if (!connected)
            assert_says(model_error(0), "verbs is unavailable on rank ");
        errors += !connected || passing_fails();
        model_close(2);
        cr_assert_eq(nic_count().live, 0, "call %zu", nic.fail_call);
    }
    cr_assert_gt(errors, 30);
}

Test(faults, any_allocation_of_an_open_transport_may_fail_and_nothing_is_left)
{
    size_t errors = 0;
    settings.allocator = (gcoll_allocator){.allocate = allocate, .release = release};
    for (long nth = 1; heap.failing <= heap.calls; nth++) {
        cr_assert_eq(model_connect(2), GCOLL_OK);
        heap.failing = heap.calls + nth;
        errors += passing_fails();
        model_close(2);
        cr_assert(!heap.live && !nic_count().live, "allocation %ld", nth);
    }
    cr_assert_geq(errors, 6);
}

static gcoll_status open_end(const gcoll_bootstrap *bootstrap, const gcoll_config *config,
                             gcoll_transport *transport)
{
    gcoll_config own = *config;
    own.verbs_device = bootstrap->rank ? "mlx5_1" : "mlx5_0";
    return (direct ? gcoll_mlx5_open : gcoll_verbs_open)(bootstrap, &options, &own, transport);
}

static void team_life(void)
{
    nic_set(&nic);
    sweep_host_life(open_end, &settings);
    cr_assert_eq(nic_count().live, 0, "call %zu, %s", sweep_point, sweep_failed);
}

Test(faults, any_verb_may_fail_in_a_team_and_no_data_is_wrong)
{
    nic.fails = sweep_fails;
    for (int i = 0; i < 2; i++) {
        direct = i;
        cr_assert_gt(sweep_run(&(sweep_subject){.life = team_life}), 0);
    }
}

/* Most on the direct path are its self-test's, so there it takes only some. */
Test(faults, so_may_any_request)
{
    for (int i = 0; i < 2; i++) {
        direct = i;
        nic.fail_request = 0;
        for (size_t faults = SIZE_MAX; faults != nic_count().faults;) {
            faults = nic_count().faults;
            sweep_point = nic.fail_request += direct && !getenv("TEST_STRESS") ? 23 : 1;
            team_life();
        }
        cr_assert_gt(nic.fail_request, 10);
    }
}
