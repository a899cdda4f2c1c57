/* Carrying on in a team of the survivors. */
#include <gcoll/shrink.h>

#include "stage.h"

TestSuite(shrinking, .timeout = 120);

static cluster shrunk;

/* The members are the list's first `starters`. */
static void start_shrink(uint64_t id, const int *ranks, int size, int starters)
{
    for (int i = 0; i < starters; i++)
        cr_assert_eq(gcoll_team_shrink_start(c.teams[ranks[i]], id, ranks, size, &shrunk.teams[i]),
                     GCOLL_OK, "%s", gcoll_team_error(c.teams[ranks[i]]));
    shrunk.size = starters;
}

/* All must have ended after so long, and none well unless all have. Gives the first's status. */
static gcoll_status settle(double seconds)
{
    for (int turn = 0; turn < (int)(seconds * 200); turn++, nanoseconds += 5000000)
        for (int i = 0; i < shrunk.size; i++)
            gcoll_team_shrink_test(shrunk.teams[i]);
    const gcoll_status first = gcoll_team_shrink_test(shrunk.teams[0]);
    for (int i = 0; i < shrunk.size; i++) {
        const gcoll_status status = gcoll_team_shrink_test(shrunk.teams[i]);
        cr_assert(first == GCOLL_OK ? status == GCOLL_OK : status < 0, "place %d has %s", i,
                  gcoll_status_name(status));
    }
    return first;
}

static void discard(void)
{
    for (int i = 0; i < shrunk.size; i++)
        destroy(&shrunk.teams[i]);
}

static void carry_on(uint64_t id, const int *ranks, int size)
{
    start_shrink(id, ranks, size, size);
    cr_assert_eq(settle(0.5), GCOLL_OK, "%s", gcoll_team_error(shrunk.teams[0]));
    for (int n = 0; n < SERIES_COLLECTIVES; n++)
        trial_run(&shrunk, (trial){.call = {.collective = series_collective(n), .count = 9}});
    for (int i = 0; i < size; i++)
        cr_assert_eq(gcoll_team_rank(shrunk.teams[i]), i);
    discard();
}

Test(shrinking, no_message_of_the_failed_team_reaches_the_new_one)
{
    for (int shm = 0; shm < 2; shm++) {
        char stale[9] = "stale";
        open_stage(4, shm, (gcoll_config){0});
        for (int i = 0; i < 8; i++)
            start(0, (gcoll_args){.collective = GCOLL_BCAST, .out = stale, .count = 9});
        gcoll_team_abort(c.teams[2]);
        pass(0.5);
        cr_assert_eq(gcoll_team_status(c.teams[0]), GCOLL_ERR_PEER);
        carry_on(1, (int[]){0, 3, 1}, 3);
        close_stage();
    }
}

Test(shrinking, lists_that_differ_fail_on_all_and_the_next_try_works)
{
    static const int others[][4] = {{0, 1, 3, 2}, {0, 1, 2}, {2, 1}, {1, 0, 2, 3}};
    static const int sizes[] = {4, 3, 2, 4};
    open_stage(4, true, (gcoll_config){.timeout = 1});
    for (uint64_t i = 0; i < 4; i++) {
        start_shrink(1 + i, (int[]){0, 3, 1, 2}, 4, 3);
        cr_assert_eq(gcoll_team_shrink_start(c.teams[2], 1 + i, others[i], sizes[i],
                                             &shrunk.teams[shrunk.size++]),
                     GCOLL_OK);
        cr_assert_lt(settle(1.5), 0);
        discard();
    }
    carry_on(5, (int[]){0, 1, 2, 3}, 4);
    close_stage();
}

Test(shrinking, a_further_death_fails_it_and_is_known_to_the_parent)
{
    gcoll_team *team = NULL;
    open_stage(5, false, (gcoll_config){0});
    kill_rank(4);
    start(0, barrier);
    pass(0.5);
    start_shrink(1, (int[]){0, 1, 2, 3}, 4, 3);
    kill_rank(3);
    cr_assert_eq(settle(0.5), GCOLL_ERR_PEER);
    discard();
    for (int r = 0, failed[2]; r < 3; r++)
        cr_assert(gcoll_team_failed(c.teams[r], failed, 2) == 2 && failed[0] == 3);

    cr_assert_eq(gcoll_team_shrink(c.teams[0], 1, (int[]){0}, 1, &team), GCOLL_ERR_ARGUMENT);
    assert_says(gcoll_team_error(c.teams[0]), "take a fresh one");
    cr_assert_eq(gcoll_team_shrink(c.teams[0], 9, (int[]){4, 0}, 2, &team), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(c.teams[0]), "shrinking failed: rank 4 has died");
    cr_assert_null(team);
    carry_on(2, (int[]){0, 1, 2}, 3);
    close_stage();
}

static void tick(void *context)
{
    (void)context;
    nanoseconds += 5000000;
}

static void abort_rank_0(void *context)
{
    tick(context);
    gcoll_team_abort(c.teams[0]);
}

Test(shrinking, a_wait_for_a_missing_rank_ends_by_the_deadline_or_an_abort)
{
    for (int aborts = 0; aborts < 2; aborts++) {
        gcoll_team *team = NULL;
        open_stage(2, false, (gcoll_config){.timeout = 1, .idle = aborts ? abort_rank_0 : tick});
        gcoll_team_abort(c.teams[0]); /* One from before does not count. */
        cr_assert_eq(gcoll_team_shrink(c.teams[0], 1, (int[]){0, 1}, 2, &team),
                     aborts ? GCOLL_ERR_CANCELLED : GCOLL_ERR_TIMEOUT);
        assert_says(gcoll_team_error(c.teams[0]), aborts ? "aborted" : "waiting for rank 1");
        cr_assert_null(team);
        close_stage();
    }
}

Test(shrinking, a_bad_list_is_refused)
{
    static const int lists[][2] = {{0, 0}, {0, 3}, {-1, 0}, {1, 2}};
    gcoll_team *team = NULL;
    open_stage(3, false, (gcoll_config){0});
    for (int i = 0; i < 4; i++)
        cr_assert_eq(gcoll_team_shrink(c.teams[0], 1, lists[i], 2, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_shrink(c.teams[0], 1, NULL, 1, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_shrink(c.teams[0], 1, lists[0], 0, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_shrink(c.teams[0], 0, lists[0], 1, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_shrink(c.teams[0], 1, lists[0], 1, NULL), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_shrink(NULL, 1, lists[0], 1, &team), GCOLL_ERR_ARGUMENT);
    carry_on(1, (int[]){0, 1, 2}, 3);
    close_stage();
}
