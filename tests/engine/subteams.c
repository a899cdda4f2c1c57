/* Splitting teams. */
#include "support/trial.h"

TestSuite(subteams, .timeout = 120);

/* Gives rank 0's status. */
static gcoll_status split(const cluster *c, const int *colours, const int *keys, gcoll_team **made)
{
    gcoll_status statuses[CLUSTER_RANKS] = {GCOLL_OK};
    for (int r = 0; r < c->size; r++) {
        cr_assert_eq(gcoll_team_split_start(c->teams[r], colours[r], keys[r]), GCOLL_OK);
        statuses[r] = GCOLL_IN_PROGRESS;
    }
    for (int ended = 0, r = 0; ended < c->size; r = (r + 1) % c->size)
        if (statuses[r] == GCOLL_IN_PROGRESS)
            ended +=
                (statuses[r] = gcoll_team_split_test(c->teams[r], &made[r])) != GCOLL_IN_PROGRESS;
    for (int r = 1; r < c->size; r++)
        cr_assert_eq(statuses[r], statuses[0]);
    return statuses[0];
}

/* The team that should have these of the parent's ranks, in this order. */
static cluster members(gcoll_team **made, const int *ranks, int size)
{
    cluster c = {.size = size};
    for (int r = 0; r < size; r++) {
        c.teams[r] = made[ranks[r]];
        cr_assert(gcoll_team_rank(c.teams[r]) == r && gcoll_team_size(c.teams[r]) == size);
    }
    return c;
}

/* Has a call in flight on each team at once. Neighbours start them in different orders. */
static void run_together(const cluster *teams, int count)
{
    static trial trials[5];
    gcoll_request *requests[5 * 7] = {0};
    for (int t = 0; t < count; t++) {
        trials[t] =
            (trial){.seed = (uint64_t)t, .call = {.collective = GCOLL_ALLTOALL, .count = 9}};
        trial_make(&trials[t], teams[t].size);
    }
    for (int i = 0; i < 7 * count; i++) {
        const int r = i / count, t = (i + r) % count;
        if (r < teams[t].size)
            cr_assert(!gcoll_start(teams[t].teams[r], &trials[t].args[r], &requests[i]));
    }
    cr_assert_eq(cluster_finish(requests, 7 * count), GCOLL_OK);
    for (int t = 0; t < count; t++) {
        trial_check(&trials[t]);
        trial_free(&trials[t]);
    }
}

Test(subteams, a_split_orders_each_colour_by_key_and_then_by_rank)
{
    static const int nodes[] = {0, 0, 0, 0, 1, 1, 1}, zeros[7];
    const gcoll_sim_config network = cluster_awkward(4);
    for (int shm = 0; shm < 2; shm++) {
        const gcoll_config config = {.nodes = nodes};
        cluster teams[5] = {shm ? cluster_shm(7, &config) : cluster_sim(7, &network, &config)};
        gcoll_team *made[7];
        cr_assert(!split(teams,
                         (int[]){INT32_MAX, 0, INT32_MAX, GCOLL_NO_COLOUR, 0, INT32_MAX, INT32_MAX},
                         (int[]){5, 1, INT32_MIN, 0, -1, INT32_MAX, 5}, made));
        cr_assert_null(made[3]);
        teams[1] = members(made, (int[]){2, 0, 6, 5}, 4);
        teams[2] = members(made, (int[]){4, 1}, 2);
        cr_assert(gcoll_team_node(made[1], 0) == 1 && gcoll_team_node(made[1], 1) == 0);

        /* Only some ranks see this split, and the next must still give another id. */
        cr_assert(!split(&teams[1], zeros, zeros, made));
        teams[3] = members(made, (int[]){0, 1, 2, 3}, 4);
        cr_assert(!split(teams, zeros, (int[]){6, 5, 4, 3, 2, 1, 0}, made));
        teams[4] = members(made, (int[]){6, 5, 4, 3, 2, 1, 0}, 7);
        run_together(teams, 5);
        for (int t = 4; t >= 0; t--)
            cluster_free(&teams[t]);
    }
}

/* 16 tag bits leave 8 ids for splits. */
Test(subteams, an_id_is_given_again_unless_a_call_was_cut_short)
{
    static const int zeros[2];
    cluster c = cluster_sim(2, &(gcoll_sim_config){.tag_bits = 16}, NULL), child = {.size = 2};
    cr_assert_eq(gcoll_team_max_id(c.teams[0]), 7);
    for (int i = 0; i < 28; i++) {
        cr_assert_eq(split(&c, zeros, zeros, child.teams), GCOLL_OK);
        if (i >= 20)
            cr_assert(
                !gcoll_start(child.teams[i % 2], &(gcoll_args){.collective = GCOLL_BARRIER}, NULL));
        else
            run_together(&child, 1);
        cluster_free(&child);
        child.size = 2;
    }
    cr_assert_eq(split(&c, zeros, zeros, child.teams), GCOLL_ERR_UNSUPPORTED);
    assert_says(gcoll_team_error(c.teams[1]), "all 8 ids for splits");
    cr_assert_null(child.teams[0]);
    run_together(&c, 1);
    cluster_free(&c);
}

/* Rank 1 leaves out the first team's broadcast. */
Test(subteams, the_next_split_does_not_get_a_message_that_was_left_over)
{
    static const int zeros[2];
    cluster c = cluster_shm(2, NULL), child = {.size = 2};
    int32_t stale = 0;
    cr_assert(!split(&c, zeros, zeros, child.teams));
    cr_assert(!gcoll_bcast(child.teams[0], &stale, 1, GCOLL_I32, 0));
    cluster_free(&child);
    child.size = 2;
    cr_assert(!split(&c, zeros, zeros, child.teams));
    trial_run(&child, (trial){.seed = 3,
                              .call = {.collective = GCOLL_BCAST, .count = 1, .type = GCOLL_I32}});
    cluster_free(&child);
    cluster_free(&c);
}

Test(subteams, a_bad_or_lonely_split_is_an_error)
{
    cluster c = cluster_sim(2, NULL, &(gcoll_config){.timeout = 0.01});
    gcoll_team *parent = c.teams[0], *alone = NULL, *team;
    cr_assert_eq(gcoll_team_split(parent, -2, 0, &team), GCOLL_ERR_ARGUMENT);
    assert_says(gcoll_team_error(parent), "colour -2 is negative");
    cr_assert_eq(gcoll_team_split(parent, 0, 0, NULL), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_split_test(NULL, &team), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_team_split_test(parent, &team), GCOLL_ERR_ARGUMENT);
    assert_says(gcoll_team_error(parent), "no split of this team has started");

    /* Destroying a parent ends its split. */
    cr_assert(!gcoll_team_subset(parent, 1, (int[]){0, 1}, 2, &team));
    cr_assert(!gcoll_team_subset(parent, 2, (int[]){0}, 1, &alone));
    cr_assert(!gcoll_team_split_start(team, 0, 0));
    cr_assert_eq(gcoll_team_split_start(alone, 0, 0), GCOLL_ERR_ARGUMENT);
    assert_says(gcoll_team_error(alone), "has yet to be tested to its end");
    cr_assert(!gcoll_team_destroy(team));
    cr_assert(!gcoll_team_split(alone, 3, 0, &team) && gcoll_team_size(team) == 1);
    cr_assert(!gcoll_team_destroy(team) && !gcoll_team_destroy(alone));

    cr_assert_eq(gcoll_team_split(parent, 0, 0, &team), GCOLL_ERR_TIMEOUT);
    cr_assert_null(team);
    assert_says(gcoll_team_error(parent), "splitting the team (agreement) timed out");
    cluster_free(&c);
}
