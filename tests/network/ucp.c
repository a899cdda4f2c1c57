/* The UCP transport on real UCX, over the loopback interface. */
#include <dirent.h>
#include <signal.h>

#include <gcoll/lab/conform.h>
#include <gcoll/world.h>

#include "ends.h"
#include "support/crowd.h"
#include "support/loss.h"
#include "support/trial.h"

TestSuite(ucp, .init = ends_confine, .timeout = 120);

static gcoll_status open_form(void *context, int size, gcoll_transport *ends)
{
    ends_open(*(form *)context, size, ends);
    return GCOLL_OK;
}

static void conforms(form f)
{
    const gcoll_conformance c = gcoll_conform(&(gcoll_candidate){.open = open_form, .context = &f});
    cr_assert_eq(c.status, GCOLL_OK, "%s", c.text);
}

Test(ucp, conforms_on_its_own_worker)
{
    conforms(OWN);
}

Test(ucp, conforms_on_a_borrowed_one)
{
    conforms(BORROWED);
}

Test(ucp, conforms_on_one_that_only_its_owner_progresses)
{
    conforms(PASSIVE);
}

Test(ucp, conforms_mixed_with_shm)
{
    conforms(MIXED);
}

Test(ucp, runs_every_algorithm_in_every_form)
{
    for (form f = OWN; f < FORMS; f++) {
        const int size = f == MIXED ? ENDS : 2 + (int)f;
        cluster c = ends_cluster(f, size, (gcoll_config){.zero_copy = f % 2});
        trial_run_all(&c);
        cluster_free(&c);
    }
}

/* The receiver's kernel alone must hold them, as the sender makes no further call. */
Test(ucp, sends_that_finish_while_the_receiver_is_away_have_left)
{
    enum { MOST = 4096 };
    static char data[40000];
    static gcoll_transfer sends[MOST];
    gcoll_transport ends[2];
    for (size_t bytes = 8; bytes < sizeof data; bytes *= 8) {
        cluster c = ends_cluster(OWN, 2, (gcoll_config){0});
        int finished = 0;
        for (int r = 0; r < 2; r++)
            ends[r] = c.teams[r]->engine->transport;
        for (gcoll_status answer = GCOLL_OK; answer == GCOLL_OK; finished += answer == GCOLL_OK) {
            cr_assert_lt(finished, MOST);
            sends[finished] = (gcoll_transfer){.peer = 1, .tag = 9, .data = data, .bytes = bytes};
            answer = ends[0].send(ends[0].context, &sends[finished]);
        }
        for (int i = 0; i < finished; i++) {
            gcoll_transfer t = {.tag = 9, .data = data, .bytes = bytes};
            t.status = ends[1].recv(ends[1].context, &t);
            while (t.status == GCOLL_IN_PROGRESS)
                ends[1].progress(ends[1].context);
            cr_assert_eq(t.status, GCOLL_OK);
        }
        cluster_free(&c);
    }
}

Test(ucp, credit_comes_back)
{
    cluster c = ends_cluster(OWN, 2, (gcoll_config){0});
    char data[2][1000] = {{0}};
    gcoll_request *requests[2];
    for (int i = 0; i < 2000; i++) {
        for (int r = 0; r < 2; r++) {
            const gcoll_args args = {.collective = GCOLL_BCAST, .out = data[r], .count = 1000};
            cr_assert_eq(gcoll_start(c.teams[r], &args, &requests[r]), GCOLL_OK);
            for (int turn = 0; turn < 10000 && gcoll_test(requests[r]) != GCOLL_OK;)
                turn++;
            cr_assert_eq(gcoll_test(requests[r]), GCOLL_OK, "call %d waits for rank %d", i, !r);
            gcoll_request_free(requests[r]);
        }
    }
    cluster_free(&c);
}

static int endpoints_of(const gcoll_team *team)
{
    const gcoll_ucp_ *u = team->engine->transport.context;
    int count = 0;
    for (int i = 0; i < team->size; i++)
        count += u->peers[i].endpoint != NULL;
    return count;
}

Test(ucp, makes_endpoints_on_first_use)
{
    cluster c = ends_cluster(OWN, ENDS, (gcoll_config){0});
    cr_assert_eq(endpoints_of(c.teams[0]), 3, "making the team takes one for each doubling");
    trial_run(&c, (trial){.call = {.collective = GCOLL_ALLTOALL, .count = 1000}});
    cr_assert_eq(endpoints_of(c.teams[0]), ENDS - 1);
    cr_assert_neq(gcoll_team_node(c.teams[0], 0), gcoll_team_node(c.teams[0], 1));
    cluster_free(&c);
}

static void on_signal(int signal)
{
    _exit(signal);
}

Test(ucp, leaves_the_signal_handlers_and_the_environment_alone)
{
    struct sigaction before[32] = {0}, after;
    stack_t stacks[2];
    size_t variables = 0;
    signal(SIGFPE, on_signal);
    for (int i = 1; i < 32; i++)
        sigaction(i, NULL, &before[i]);
    sigaltstack(NULL, &stacks[0]);
    while (environ[variables])
        variables++;
    cr_assert_null(dlopen("libucs.so.0", RTLD_NOW | RTLD_NOLOAD));
    cluster c = ends_cluster(OWN, 2, (gcoll_config){0});
    for (int i = 1; i < 32; i++)
        cr_expect(!sigaction(i, NULL, &after) && after.sa_handler == before[i].sa_handler, "%d", i);
    cr_assert(!sigaltstack(NULL, &stacks[1]) && stacks[0].ss_sp == stacks[1].ss_sp);
    cr_assert_null(environ[variables]);
    cluster_free(&c);
}

Test(ucp, a_longer_message_is_a_mismatch_and_overruns_nothing)
{
    cluster c = ends_cluster(OWN, 2, (gcoll_config){.zero_copy = true});
    char data[2][9] = {"abcdefgh", "........"};
    gcoll_request *requests[2];
    for (int r = 0; r < 2; r++)
        gcoll_start(c.teams[r],
                    &(gcoll_args){.collective = GCOLL_BCAST, .out = data[r], .count = r ? 4 : 8},
                    &requests[r]);
    cr_assert_eq(cluster_finish(requests, 2), GCOLL_ERR_MISMATCH);
    assert_says(gcoll_team_error(c.teams[1]), "rank 0 failed: it sent more than the 4 bytes");
    cr_assert_str_eq(data[1] + 4, "....");
    cluster_free(&c);
}

Test(ucp, a_call_times_out_and_the_team_is_destroyed_with_no_peer)
{
    static char data[1 << 20];
    for (form f = OWN; f < FORMS; f += MIXED) {
        cluster c = ends_cluster(f, 3, (gcoll_config){0});
        const gcoll_args args = {
            .in = GCOLL_IN_PLACE, .out = data, .count = sizeof data, .timeout = 0.05};
        cr_assert_eq(gcoll_run(c.teams[0], &args), GCOLL_ERR_TIMEOUT);
        cr_assert_eq(gcoll_team_destroy(c.teams[0]), GCOLL_OK);
        c.teams[0] = NULL;
        cluster_free(&c);
    }
}

/* Without `handles_errors` they only time out. */
Test(ucp, all_learn_of_a_lost_rank_and_go_on)
{
    setenv("UCX_LOG_LEVEL", "fatal", 1); /* It logs each refused connection as an error. */
    for (form f = OWN; f < FORMS; f++)
        loss_endure(ends_cluster(f, ENDS, (gcoll_config){0}), f != BORROWED);
}

static int *arrived, *departed;

static void wait_until(const int *count, int wanted)
{
    while (__atomic_load_n(count, __ATOMIC_RELAXED) < wanted)
        usleep(1000);
    usleep(50000);
}

/* Rank 2 dies, and rank 0 comes after the rest have left. It has never talked to rank 3. */
static bool come_late(int rank)
{
    static char in[6 * 3000], out[sizeof in];
    gcoll_team *team;
    if (gcoll_world_create(NULL, &team) != GCOLL_OK)
        return false;
    __atomic_fetch_add(arrived, 1, __ATOMIC_RELAXED);
    wait_until(rank ? arrived : departed, rank ? 6 : 4);
    if (rank == 2)
        return true;
    const gcoll_status status = gcoll_alltoall(team, in, out, sizeof in / 6, GCOLL_U8);
    __atomic_fetch_add(departed, 1, __ATOMIC_RELAXED);
    return status == GCOLL_ERR_PEER && (rank || strstr(gcoll_team_error(team), "rank 2 has died"));
}

Test(ucp, a_late_rank_reads_its_notices_before_it_blames_one_that_left)
{
    setenv("UCX_LOG_LEVEL", "fatal", 1);
    setenv("GCOLL_TRANSPORTS", "ucp", 1);
    arrived = crowd_share(2 * sizeof *arrived);
    departed = arrived + 1;
    const crowd c = crowd_fork(6, come_late);
    cr_assert(crowd_ends_well(&c, -1));
}

static int connections;

static ucs_status_t time_out(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *made)
{
    (void)worker, (void)params, (void)made;
    return connections++, UCS_ERR_TIMED_OUT;
}

/* What UCX makes of a socket's "no route to host". */
static ucs_status_t find_no_route(void *request)
{
    (void)request;
    return UCS_ERR_IO_ERROR;
}

static void keep_request(void *request)
{
    (void)request;
}

Test(ucp, a_dead_host_is_to_blame_and_is_called_once)
{
    gcoll_ucp_peer_ peers[2] = {{0}};
    gcoll_ucp_ u = {.ucx = {.ucp_ep_create = time_out,
                            .ucp_request_check_status = find_no_route,
                            .ucp_request_free = keep_request},
                    .peers = peers,
                    .addresses = (char *)peers};
    gcoll_ucx_ real;
    gcoll_transfer t = {.peer = 1, .own = {(uintptr_t)&u}};
    cr_assert_eq(gcoll_ucx_load_(&real, false, &u.error), GCOLL_OK);
    u.ucx.ucs_status_string = real.ucs_status_string;
    cr_assert_eq(gcoll_ucp_advance_(&u, &t), GCOLL_ERR_SYSTEM);
    cr_assert(gcoll_ucp_probe_(&u, 1));
    cr_assert_eq(gcoll_ucp_advance_(&u, &t), GCOLL_ERR_PEER);
    cr_assert(gcoll_ucp_send_(&u, &t) == GCOLL_ERR_PEER && connections == 1);
}

Test(ucp, closing_ends_a_receive_that_is_under_way)
{
    static char data[2][32 << 20];
    gcoll_transport ends[2];
    gcoll_transfer t[2];
    data[0][0] = 1;
    ends_open(OWN, 2, ends);
    cr_assert_eq(cluster_connect(ends, 2), GCOLL_OK);
    for (int r = 0; r < 2; r++) {
        t[r] = (gcoll_transfer){.peer = !r, .data = data[r], .bytes = sizeof data[r]};
        t[r].status = (r ? ends[r].recv : ends[r].send)(ends[r].context, &t[r]);
    }
    for (int r = 0; !data[1][0]; r = !r) {
        const gcoll_ucp_ *u = ends[r].context;
        u->ucx.ucp_worker_progress(u->worker);
    }
    cr_assert_eq(t[1].status, GCOLL_IN_PROGRESS);
    for (int r = 1; r >= 0; r--)
        while (!gcoll_shut_(&ends[r]))
            continue;
    cr_assert_lt(t[1].status, 0);
}

static int entries_in(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void run_owners(void)
{
    for (int r = 0; r < 2; r++)
        owners[r].ucp->ucx.ucp_worker_progress(owners[r].ucp->worker);
}

/* The owner's messages have the tags on either side of the grant, and wait meanwhile. */
Test(ucp, a_borrower_lives_beside_its_owner_and_makes_nothing)
{
    const ucp_tag_t tags[2] = {ends_first_tag - 1, ends_last_tag + 1};
    const ucp_request_param_t param = {0};
    cluster c = {0};
    owners_start(2);
    const gcoll_ucx_ *ucx = &owners[0].ucp->ucx;
    ucp_tag_recv_info_t info;
    for (int i = 0; i < 2; i++)
        gcoll_ucp_forget_(owners[0].ucp, ucx->ucp_tag_send_nbx(owners[0].endpoints[1], &tags[i],
                                                               sizeof *tags, tags[i], &param));
    while (!ucx->ucp_tag_probe_nb(owners[1].ucp->worker, tags[1], UINT64_MAX, 0, &info))
        run_owners();
    const int threads = entries_in("/proc/self/task"), files = entries_in("/proc/self/fd");
    for (int r = 0; r < 2; r++) {
        gcoll_ucp_worker worker = owner_grant(r, 2);
        gcoll_transport transport;
        worker.owner_progresses = true;
        cr_assert_eq(gcoll_ucp_borrow(&worker, NULL, &transport), GCOLL_OK);
        cluster_add(&c, &transport, 2, NULL);
    }
    for (int i = 0; i < 10000; i++)
        cr_assert_eq(gcoll_team_create_test(c.teams[i % 2]), GCOLL_IN_PROGRESS, "it progressed");
    while (gcoll_team_create_test(c.teams[0]) + gcoll_team_create_test(c.teams[1]))
        run_owners();
    cluster_free(&c);
    cr_assert(entries_in("/proc/self/task") == threads && entries_in("/proc/self/fd") <= files);
    for (int i = 0; i < 2; i++)
        cr_assert(gcoll_ucp_discard_(owners[1].ucp, tags[i], UINT64_MAX));
    cr_assert_not(gcoll_ucp_discard_(owners[1].ucp, 0, 0), "gcoll left a message behind");
    for (int r = 0; owners[0].ucp || owners[1].ucp; r = !r)
        if (owners[r].ucp && gcoll_ucp_close_(owners[r].ucp) == GCOLL_OK)
            owners[r].ucp = NULL;
}

Test(ucp, tags_stay_inside_any_grant)
{
    const uint64_t lasts[] = {(7 << 18) - 1, 7 << 18, (14 << 18) - 2, UINT64_MAX - 1, UINT64_MAX};
    for (int i = 0; i < 5 * 7; i++) {
        const int size = 1 + i / 5;
        const gcoll_ucp_ u = {.tag_bits = gcoll_ucp_tag_bits_(lasts[i % 5], size)};
        const __uint128_t used = (__uint128_t)size << (u.tag_bits + 2);
        cr_assert(used - 1 <= lasts[i % 5] && 2 * used - 1 > lasts[i % 5], "case %d", i);
        cr_assert_leq(gcoll_ucp_tag_(&u, size - 1, GCOLL_UCP_REPAYMENT_, 0), lasts[i % 5]);
    }
}

Test(ucp, more_ranks_than_shm_takes_make_several_nodes)
{
    enum { RANKS = 2 * GCOLL_SHM_RANKS_ + 3 };
    static gcoll_report_ reports[RANKS];
    int nodes[RANKS];
    for (int r = 0; r < RANKS; r++)
        reports[r].words[0] = (uint64_t)r % 2;
    cr_assert_eq(gcoll_group_by_leader_(reports, RANKS, nodes), 4);
    for (int r = 0; r < RANKS; r++)
        cr_assert_eq(nodes[r], r % 2 + 2 * (r >= 2 * GCOLL_SHM_RANKS_));
}

static void keep(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level;
    gcoll_write_error_(context, "%s", sentence);
}

Test(ucp, a_bad_grant_is_explained)
{
    gcoll_error_ why;
    gcoll_transport t;
    const gcoll_config config = {.log = keep, .context = &why};
    const ucp_ep_h none[2] = {NULL};
    gcoll_ucp_worker w = {.size = 2, .endpoints = none, .last_tag = (2 << 18) - 2};
    cr_assert_eq(gcoll_ucp_borrow(&w, &config, &t), GCOLL_ERR_ARGUMENT);
    assert_says(why.text, "a worker");
    w.worker = (ucp_worker_h)&why;
    cr_assert_eq(gcoll_ucp_borrow(&w, &config, &t), GCOLL_ERR_ARGUMENT);
    assert_says(why.text, "2 ranks need at least 524288 tags");
    w.last_tag++;
    cr_assert_eq(gcoll_ucp_borrow(&w, &config, &t), GCOLL_ERR_UNSUPPORTED);
    assert_says(why.text, "not from a libucp.so.0");
    owners_start(1);
    w.worker = owners[0].ucp->worker;
    cr_assert_eq(gcoll_ucp_borrow(&w, &config, &t), GCOLL_OK);
    cr_assert_eq(t.send(t.context, &(gcoll_transfer){.peer = 1}), GCOLL_ERR_ARGUMENT);
    assert_says(t.error(t.context), "endpoint is null");
    while (!gcoll_shut_(&t) || gcoll_ucp_close_(owners[0].ucp) != GCOLL_OK)
        continue;
}
