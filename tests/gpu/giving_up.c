/* How a fused kernel ends a call that cannot finish, and what the ranks are told. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "node.h"

TestSuite(giving_up, .init = use_gpu, .timeout = 300);

static const call sum = {{.type = GCOLL_I32, .count = 2000, .memory = GCOLL_MEMORY_CUDA},
                         .size = 2};

/* Frees the parts of a call that failed. */
static void free_failed(node *n, part *parts)
{
    free_node(n);
    for (int r = 0; r < n->c.size; r++) {
        parts[r].undefined = true;
        check_part(&parts[r]);
    }
}

Test(giving_up, a_timeout_comes_late_names_the_rank_and_reaches_it_when_it_comes)
{
    node n = make_node(2, 1, named);
    const call c = {{.type = GCOLL_I32, .count = 10000, .timeout = 0.05}, .size = 2};
    part parts[2];
    make_parts(&n, &c, DEVICE, all_ranks, parts);
    enqueue(&n, 0, &parts[0].args);
    enqueue(&n, 0, &parts[0].args); /* It must not hide the first one's reason. */
    cr_assert_eq(finish_rank(&n, 0), GCOLL_ERR_TIMEOUT);
    assert_says(gcoll_team_error(n.c.teams[0]), "timed out waiting for rank 1");
    cr_assert_eq(gcoll_enqueue(n.c.teams[0], &parts[0].args), GCOLL_ERR_TIMEOUT);

    parts[1].args.timeout = 0;
    enqueue(&n, 1, &parts[1].args); /* What rank 0 lent is no longer to be trusted. */
    cr_assert_eq(finish_rank(&n, 1), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(n.c.teams[1]), "rank 0 timed out waiting for rank 1");
    free_failed(&n, parts);
}

Test(giving_up, a_blocking_call_times_out_and_names_the_rank)
{
    node n = make_node(3, 1, named);
    part parts[3];
    gcoll_request *request = NULL;
    make_parts(&n, &(call){sum.args, .size = 3}, DEVICE, 0, parts);
    parts[0].args.timeout = 1;
    enqueue(&n, 1, &parts[1].args);
    cr_assert_eq(gcoll_start(n.c.teams[0], &parts[0].args, &request), GCOLL_OK);
    cr_assert_eq(gcoll_wait(request), GCOLL_ERR_TIMEOUT);
    cr_assert_eq(gcoll_request_peer(request), 2);
    cr_assert_eq(finish_rank(&n, 1), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(n.c.teams[1]), "rank 0 timed out waiting for rank 2");
    free_failed(&n, parts);
}

/* Rank 0's host has not looked, so it has sent no notice. */
Test(giving_up, a_kernel_learns_from_its_peer_that_that_gave_up)
{
    node n = make_node(2, 1, named);
    part parts[2];
    make_parts(&n, &(call){{.type = GCOLL_I32, .count = 10000}, .size = 2}, DEVICE, all_ranks,
               parts);
    parts[0].args.timeout = 0.01;
    enqueue(&n, 0, &parts[0].args);
    CU(cuStreamSynchronize(n.streams[0]));
    enqueue(&n, 1, &parts[1].args);
    cr_assert_eq(finish_rank(&n, 1), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(n.c.teams[1]), "rank 0 had given up");
    free_failed(&n, parts);
}

Test(giving_up, calls_that_differ_fail_on_both_ranks)
{
    for (int i = 0; i < 3; i++) {
        node n = make_node(2, 1, named);
        part parts[2];
        make_parts(&n, &(call){{.type = GCOLL_I32, .count = 20000}, .size = 2}, DEVICE, 0, parts);
        parts[1].args.count = i == 0 ? 10 : parts[1].args.count;
        parts[1].args.op = i == 1 ? GCOLL_MAX : GCOLL_SUM;
        parts[1].args.type = i == 2 ? GCOLL_F32 : GCOLL_I32;
        for (int r = 0; r < 2; r++)
            enqueue(&n, r, &parts[r].args);
        const gcoll_status first = finish_rank(&n, 0), second = finish_rank(&n, 1);
        cr_assert(first < 0 && second < 0);
        cr_assert(first == GCOLL_ERR_MISMATCH || second == GCOLL_ERR_MISMATCH);
        free_failed(&n, parts);
    }
}

static void *abort_soon(void *team)
{
    usleep(20000);
    gcoll_team_abort(team);
    return NULL;
}

Test(giving_up, abort_or_destroy_ends_a_wait_that_has_no_timeout)
{
    for (int way = 0; way < 3; way++) {
        node n =
            make_node(2, 1, (gcoll_config){.device = named.device, .timeout = GCOLL_NO_TIMEOUT});
        part parts[2];
        pthread_t thread;
        make_parts(&n, &sum, DEVICE, 0, parts);
        for (int i = 0; way && i < 2; i++) /* The second must not hide the first one's reason. */
            enqueue(&n, 0, &parts[0].args);
        if (way < 2) {
            cr_assert_eq(pthread_create(&thread, NULL, abort_soon, n.c.teams[0]), 0);
            cr_assert_eq(way ? finish_rank(&n, 0) : gcoll_run(n.c.teams[0], &parts[0].args),
                         GCOLL_ERR_CANCELLED);
            pthread_join(thread, NULL);
        }
        free_failed(&n, parts);
    }
}

static gcoll_abort_flag flag;

static void raise_flag(int number)
{
    (void)number;
    gcoll_abort(&flag);
}

/* Rank 1 makes no call. A kernel cannot see the flag, so an enqueued one needs its host to look. */
Test(giving_up, so_does_a_flag_that_a_signal_handler_raises)
{
    signal(SIGALRM, raise_flag);
    for (int enqueued = 0; enqueued < 2; enqueued++) {
        flag = (gcoll_abort_flag){0};
        node n = make_node(2, 1,
                           (gcoll_config){.device = named.device,
                                          .timeout = GCOLL_NO_TIMEOUT,
                                          .abort_flag = &flag});
        part parts[2];
        make_parts(&n, &sum, DEVICE, 0, parts);
        if (enqueued) {
            enqueue(&n, 0, &parts[0].args);
            assert_keeps_running(n.streams[0]);
            raise(SIGALRM);
            assert_keeps_running(n.streams[0]);
            cr_assert_eq(gcoll_team_status(n.c.teams[0]), GCOLL_ERR_CANCELLED);
        } else {
            ualarm(50000, 0);
            cr_assert_eq(gcoll_run(n.c.teams[0], &parts[0].args), GCOLL_ERR_CANCELLED);
        }
        cr_assert_eq(finish_rank(&n, 0), GCOLL_ERR_CANCELLED);
        free_failed(&n, parts);
    }
}

Test(giving_up, progress_brings_a_kernel_the_abort_of_a_rank_that_launched_none)
{
    node n = make_node(2, 1, (gcoll_config){.device = named.device, .timeout = GCOLL_NO_TIMEOUT});
    part parts[2];
    make_parts(&n, &sum, DEVICE, 0, parts);
    enqueue(&n, 0, &parts[0].args);
    gcoll_team_abort(n.c.teams[1]);
    cr_assert_eq(gcoll_team_status(n.c.teams[1]), GCOLL_ERR_CANCELLED);
    assert_keeps_running(n.streams[0]);
    while (gcoll_team_progress(n.c.teams[0]) == GCOLL_OK)
        usleep(1000);
    cr_assert_eq(finish_rank(&n, 0), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(n.c.teams[0]), "rank 1 aborted");
    free_failed(&n, parts);
}

Test(giving_up, a_rank_may_call_after_another_is_destroyed)
{
    node n = make_node(2, 1, named);
    part parts[2];
    make_parts(&n, &sum, DEVICE, 0, parts);
    cr_assert_eq(gcoll_team_destroy(n.c.teams[0]), GCOLL_OK);
    n.c.teams[0] = NULL;
    parts[1].args.timeout = 0.05;
    enqueue(&n, 1, &parts[1].args); /* It writes to rank 0's workspace. */
    cr_assert_eq(finish_rank(&n, 1), GCOLL_ERR_TIMEOUT);
    free_failed(&n, parts);
    cr_assert(!standin() || standin()->live == 1);
}

Test(giving_up, a_graph_that_runs_beside_another_call_is_an_error)
{
    node n = make_node(2, 1, named);
    part parts[2];
    make_parts(&n, &sum, DEVICE, 0, parts);
    begin_capture(&n, 0);
    enqueue(&n, 0, &parts[0].args);
    CUgraphExec graph = end_capture(&n, 0);
    enqueue(&n, 0, &parts[0].args);
    replay(&n, 1, graph);
    cr_assert_eq(finish_rank(&n, 0), GCOLL_ERR_DEVICE);
    assert_says(gcoll_team_error(n.c.teams[0]), "ran at once");
    cr_assert_eq(finish_rank(&n, 1), GCOLL_OK);
    free_failed(&n, parts);
}
