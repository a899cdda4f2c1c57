/* Ranks that really run side by side, as processes that meet by gcoll_world_create. */
#include "support/crowd.h"
#include "support/trial.h"

TestSuite(processes, .timeout = 120);

static void run_job(int size, bool (*body)(gcoll_team *))
{
    const crowd c = crowd_start(size, body);
    cr_expect(crowd_ends_well(&c, -1));
}

static bool run_trial(gcoll_team *team, trial t)
{
    return !trial_run_rank(team, t);
}

static bool every_algorithm(gcoll_team *team)
{
    const int size = gcoll_team_size(team);
    bool good = true;
    uint64_t seed = 0;
    gcoll_args call;
    for (size_t n = 0; series_nth(n, size, true, &call); n++)
        for (call.count = 1; call.count < 50000 && good; call.count *= 35, seed++) {
            call.type = GCOLL_I32;
            call.root = (int)seed % size;
            good = series_skips(&call, n + seed, 2) ||
                   run_trial(team, (trial){.call = call,
                                           .seed = seed,
                                           .in_place = seed,
                                           .persistent = seed % 3 == 0 && !call.algorithm});
        }
    return good;
}

Test(processes, run_every_algorithm)
{
    run_job(2, every_algorithm);
    run_job(5, every_algorithm);
}

static bool fixed_calls(gcoll_team *team)
{
    const int32_t r = gcoll_team_rank(team), in[2] = {r + 1, 10 * (r + 1)};
    int32_t sum[2], most[2], mine, all[2], swapped[2], cast = r, local = 5;
    const int failed = gcoll_allreduce(team, in, sum, 2, GCOLL_I32, GCOLL_SUM) ||
                       gcoll_reduce(team, in, r ? most : NULL, 2, GCOLL_I32, GCOLL_MAX, 1) ||
                       gcoll_reduce_scatter(team, in, &mine, 1, GCOLL_I32, GCOLL_PROD) ||
                       gcoll_reduce_local(team, in, &local, 1, GCOLL_I32, GCOLL_SUM) ||
                       gcoll_bcast(team, &cast, 1, GCOLL_I32, 1) ||
                       gcoll_allgather(team, in, all, 1, GCOLL_I32) ||
                       gcoll_alltoall(team, in, swapped, 1, GCOLL_I32) || gcoll_barrier(team);
    return !failed && sum[1] == 30 && (!r || most[1] == 20) && mine == (r ? 200 : 2) &&
           local == 6 + r && cast == 1 && all[0] == 1 && all[1] == 2 &&
           swapped[0] == (r ? 10 : 1) && swapped[1] == (r ? 20 : 2);
}

/* The wrappers for the rest. No two lists are alike, so none can stand in for another. */
static bool more_fixed_calls(gcoll_team *team)
{
    const int r = gcoll_team_rank(team);
    const char *in = r ? "wxyz" : "abcd";
    const size_t counts[] = {1, 2}, starts[] = {3, 0}, sent[2][2] = {{1, 2}, {0, 1}};
    const size_t taken[2][2] = {{1, 0}, {2, 1}}, places[] = {2, 0};
    char out[11][5];
    for (int i = 0; i < 11; i++)
        strcpy(out[i], "....");
    const int failed =
        gcoll_gather(team, in, out[0], 2, GCOLL_U8, 1) ||
        gcoll_scatter(team, in, out[1], 2, GCOLL_U8, 1) ||
        gcoll_scan(team, in, out[2], 3, GCOLL_U8, GCOLL_MAX) ||
        gcoll_exscan(team, in, out[3], 3, GCOLL_U8, GCOLL_MAX) ||
        gcoll_allgatherv(team, in, out[4], counts, starts, GCOLL_U8) ||
        gcoll_reduce_scatterv(team, in, counts, starts, out[5], GCOLL_U8, GCOLL_MAX) ||
        gcoll_alltoallv(team, in, sent[r], starts, out[6], taken[r], places, GCOLL_U8) ||
        gcoll_gatherv(team, in, counts[r], out[7], r ? counts : NULL, starts, GCOLL_U8, 1) ||
        gcoll_scatterv(team, in, r ? counts : NULL, starts, out[8], counts[r], GCOLL_U8, 1) ||
        (r ? gcoll_send_to(team, in, 3, GCOLL_U8, 0)
           : gcoll_recv_from(team, out[9], 3, GCOLL_U8, 1)) ||
        gcoll_permute(team, in, out[10], 2, GCOLL_U8, r ? GCOLL_NO_RANK : 1, r ? 0 : GCOLL_NO_RANK);
    static const char wanted[2][11][5] = {
        {"....", "wx..", "abc.", "....", "wx.a", "z...", "..d.", "....", "z...", "wxy.", "...."},
        {"abwx", "yz..", "wxy.", "abc.", "wx.a", "wx..", "w.ab", "wx.a", "wx..", "....", "ab.."}};
    return !failed && !memcmp(out, wanted[r], sizeof out);
}

static bool more_worlds(gcoll_team *first)
{
    bool good = true;
    for (int i = 0; i < 20 && good; i++) {
        gcoll_team *team = NULL;
        good = gcoll_world_create(NULL, &team) == GCOLL_OK && fixed_calls(team) &&
               fixed_calls(first) && more_fixed_calls(team);
        gcoll_team_destroy(team);
    }
    return good;
}

Test(processes, make_the_world_again_and_again)
{
    run_job(2, more_worlds);
}

/* One child destroys its copy of the team, and then another carries on in the parent's stead. */
static bool fork_twice(gcoll_team *team)
{
    char *kept = NULL;
    if (gcoll_alloc(team, 1, GCOLL_MEMORY_HOST, (void **)&kept) != GCOLL_OK)
        return false;
    *kept = 7;
    pid_t child = fork();
    if (!child)
        _exit(gcoll_team_destroy(team));
    if (crowd_reap(child) || *kept != 7)
        return false;
    static char data[1 << 19];
    if ((child = fork()))
        return !crowd_reap(child);
    memset(data, gcoll_team_rank(team) ? 0 : 7, sizeof data);
    _exit(gcoll_bcast(team, data, sizeof data, GCOLL_U8, 0) || data[sizeof data - 1] != 7);
}

Test(processes, a_rank_may_fork)
{
    run_job(2, fork_twice);
}

Test(processes, the_segment_never_becomes_a_standard_stream)
{
    gcoll_team *team = NULL;
    const pid_t child = fork();
    if (!child) {
        for (int stream = 0; stream < 3; stream++)
            close(stream);
        _exit(gcoll_world_join(&(gcoll_bootstrap){.size = 1}, NULL, &team) ||
              ((gcoll_shm_ *)team->engine->transport.context)->file < 3);
    }
    cr_assert_eq(crowd_reap(child), 0);
}

static long turns;

static uint64_t counting_clock(void *context)
{
    (void)context;
    turns++;
    return gcoll_now_();
}

/* Every turn of a wait reads the clock, so one that sleeps reads it seldom. */
static bool sleep_for_a_latecomer(gcoll_team *team)
{
    team->engine->config.clock = counting_clock;
    if (gcoll_team_rank(team) == 1)
        usleep(700000);
    return gcoll_barrier(team) == GCOLL_OK && turns < 50000;
}

Test(processes, a_long_wait_sleeps)
{
    run_job(2, sleep_for_a_latecomer);
}

static bool event_loop(gcoll_team *team)
{
    gcoll_request *request = NULL;
    bool slept = gcoll_team_rank(team) == 1;
    if (slept)
        usleep(300000);
    gcoll_start(team, &(gcoll_args){.collective = GCOLL_BARRIER}, &request);
    while (gcoll_test(request) == GCOLL_IN_PROGRESS) {
        struct pollfd watched = {.events = POLLIN};
        uint64_t nanoseconds = 0;
        if (gcoll_team_arm(team, &watched.fd, &nanoseconds) != GCOLL_OK)
            continue;
        if (poll(&watched, 1, 30000) != 1 || !nanoseconds)
            return false;
        slept = true;
    }
    return gcoll_test(request) == GCOLL_OK && slept;
}

Test(processes, an_event_loop_is_woken_through_the_descriptor)
{
    run_job(2, event_loop);
}

static volatile int *laps; /* Shared with the ranks. */

static bool loop_for_ever(gcoll_team *team)
{
    while (run_trial(team, (trial){.call.count = 3000}))
        ++*laps;
    return false;
}

static void share_laps(void)
{
    laps = crowd_share(sizeof *laps);
}

Test(processes, a_killed_job_leaves_nothing_and_its_name_is_free, .init = share_laps)
{
    const int before = crowd_count("/dev/shm", "gcoll-");
    for (unsigned delay = 0; delay <= 12; delay++) { /* Through start-up, and last in mid-run. */
        const crowd c = crowd_start(4, loop_for_ever);
        usleep(delay * 1000);
        while (delay == 12 && !*laps)
            usleep(1000);
        for (int r = 0; r < 4; r++) /* So that none lives to complain of another's death. */
            kill(c.pids[r], SIGSTOP);
        for (int r = 0; r < 4; r++) {
            kill(c.pids[r], SIGKILL);
            crowd_reap(c.pids[r]);
        }
    }
    cr_assert_leq(crowd_count("/dev/shm", "gcoll-"), before);
    run_job(2, fixed_calls);
}

/* Rank 2 sends for ever, until it is killed; ranks 0 and 1 then go on without it. */
static bool outlive_a_sender(gcoll_team *team)
{
    static char data[100000];
    const gcoll_args cast = {
        .collective = GCOLL_BCAST, .root = 2, .count = sizeof data, .out = data};
    gcoll_team *pair = NULL;
    if (gcoll_team_rank(team) < 2 &&
        gcoll_team_subset(team, 1, (int[]){0, 1}, 2, &pair) != GCOLL_OK)
        return false;
    while (gcoll_run(team, &cast) == GCOLL_OK)
        ++*laps;
    const bool good =
        pair && strstr(gcoll_team_error(team), "rank 2 has died") && every_algorithm(pair);
    gcoll_team_destroy(pair);
    return good;
}

Test(processes, a_killed_sender_is_named_and_blocks_nobody_else, .init = share_laps)
{
    const crowd c = crowd_start(3, outlive_a_sender);
    while (*laps < 100)
        usleep(1000);
    kill(c.pids[2], SIGKILL);
    cr_assert(crowd_ends_well(&c, 2));
}

static void count_sentence(gcoll_log_level level, const char *sentence, void *count)
{
    (void)level;
    *(int *)count += strstr(sentence, "GCOLL_RANK") || strstr(sentence, "waiting for rank 1");
}

Test(processes, a_world_that_fails_is_null_and_the_log_says_why)
{
    int said = 0;
    const gcoll_config config = {.log = count_sentence, .context = &said, .timeout = 0.05};
    for (int late = 0; late < 2; late++) {
        gcoll_team *team = (gcoll_team *)&said;
        crowd_place(late ? 0 : 2, 2);
        cr_assert_eq(gcoll_world_create(&config, &team),
                     late ? GCOLL_ERR_TIMEOUT : GCOLL_ERR_ARGUMENT);
        cr_assert(!team && said == late + 1);
    }
}
