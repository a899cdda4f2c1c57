/* Ranks that are dead, gone, late or aborted, and what the others are told. */
#include "stage.h"

TestSuite(absence, .timeout = 120);

Test(absence, a_death_reaches_ranks_that_do_not_wait_for_the_dead)
{
    for (int size = 2; size <= 62; size += 20) {
        open_stage(size, false, (gcoll_config){0});
        kill_rank(1);
        gcoll_request *request = start(
            0, (gcoll_args){.collective = GCOLL_RECV, .from = 1, .out = &(char){0}, .count = 1});
        pass(0.5);
        cr_assert_eq(gcoll_test(request), GCOLL_ERR_PEER);
        cr_assert_eq(gcoll_request_peer(request), 1);
        for (int r = 0, failed[2] = {-1, -1}; r < size; r += r ? 1 : 2) {
            assert_failure(c.teams[r], GCOLL_ERR_PEER, "rank 1 has died");
            cr_assert_eq(gcoll_team_failed(c.teams[r], NULL, 0), 1);
            cr_assert_eq(gcoll_team_failed(c.teams[r], failed, 2), 1);
            cr_assert(failed[0] == 1 && failed[1] == -1);
        }
        close_stage();
    }
}

Test(absence, a_death_spares_the_teams_without_the_dead)
{
    gcoll_team *with = NULL, *without = NULL;
    open_stage(4, false, (gcoll_config){0});
    cr_assert_eq(gcoll_team_subset(c.teams[0], 1, (int[]){3, 0}, 2, &with), GCOLL_OK);
    cr_assert_eq(gcoll_team_subset(c.teams[0], 2, (int[]){0, 1}, 2, &without), GCOLL_OK);
    kill_rank(3);
    start(0, barrier);
    pass(0.5);
    assert_failure(with, GCOLL_ERR_PEER, "rank 0 has died");
    cr_assert_eq(gcoll_team_status(without), GCOLL_OK);
    destroy(&with);
    destroy(&without);
    close_stage();
}

Test(absence, a_rank_that_has_finished_is_no_failure_until_it_is_waited_for)
{
    for (int shm = 0; shm < 2; shm++) {
        char data[2] = {7, 0};
        const gcoll_args cast = {.collective = GCOLL_BCAST, .out = data + 1, .count = 1};
        open_stage(2, shm, (gcoll_config){0});
        gcoll_request *sent =
            start(0, (gcoll_args){.collective = GCOLL_BCAST, .out = data, .count = 1});
        cr_assert_eq(cluster_finish(&sent, 1), GCOLL_OK);
        destroy(&c.teams[0]);
        pass(2);
        cr_assert_eq(gcoll_run(c.teams[1], &cast), GCOLL_OK);
        cr_assert_eq(data[1], 7);
        cr_assert_eq(gcoll_team_failed(c.teams[1], NULL, 0), 0);
        start(1, cast);
        pass(0.5);
        assert_failure(c.teams[1], GCOLL_ERR_PEER, "rank 0 has died or left; here, bcast");
        close_stage();
    }
}

Test(absence, a_slow_rank_is_not_dead)
{
    for (int shm = 0; shm < 2; shm++) {
        open_stage(3, shm, (gcoll_config){0});
        gcoll_request *requests[3] = {start(0, barrier), start(1, barrier)};
        absent = 4;
        pass(40);
        requests[2] = start(2, barrier);
        cr_assert_eq(cluster_finish(requests, 3), GCOLL_OK);
        close_stage();
    }
}

Test(absence, a_timeout_and_a_dump_say_what_waits_for_whom)
{
    char text[400], data[5] = {0};
    gcoll_args gather = {.collective = GCOLL_GATHER, .in = &(char){0}, .out = data, .count = 1};
    open_stage(5, true, (gcoll_config){.timeout = 1});
    gather.algorithm = &gcoll_direct_gather;
    gather.tag = 7;
    gather.label = "losses";
    cr_assert_eq(gcoll_team_dump(c.teams[0], text, sizeof text), 0);
    start(0, gather);
    start(2, gather);
    start(0, barrier);
    pass(0.5);
    const size_t length = gcoll_team_dump(c.teams[0], text, sizeof text);
    cr_assert_str_eq(text, "gather (direct) 'losses' with tag 7 of 1 bytes is in round 0, waiting "
                           "for ranks 1, 3-4\n"
                           "barrier (ring) of 0 bytes is in round 0, waiting for rank 4\n");
    cr_assert(length == strlen(text) && gcoll_team_dump(c.teams[0], NULL, 0) == length);
    cr_assert(gcoll_team_dump(c.teams[0], data, sizeof data) == length && !strcmp(data, "gath"));
    pass(1);
    assert_failure(c.teams[0], GCOLL_ERR_TIMEOUT,
                   "gather (direct) timed out after 1 s in round 0, waiting for ranks 1, 3-4");
    assert_failure(c.teams[2], GCOLL_ERR_PEER, "rank 0 timed out waiting for rank");
    cr_assert_eq(gcoll_team_failed(c.teams[0], NULL, 0), 0);
    close_stage();
}

Test(absence, the_others_hear_of_an_abort_or_of_a_call_left_undone)
{
    for (int kind = 0; kind < 4; kind++) {
        open_stage(4, kind % 2, (gcoll_config){0});
        for (int r = 0; r < 3; r++)
            start(r, barrier);
        if (kind < 2)
            gcoll_team_abort(c.teams[2]);
        else
            destroy(&c.teams[2]);
        pass(0.5);
        if (kind < 2)
            assert_failure(c.teams[2], GCOLL_ERR_CANCELLED, "aborted");
        for (int r = 0; r < 4; r += r == 1 ? 2 : 1)
            assert_failure(c.teams[r], GCOLL_ERR_PEER, "rank 2 aborted or destroyed the team");
        close_stage();
    }
}
