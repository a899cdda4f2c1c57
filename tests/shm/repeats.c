/* Blocking calls that repeat an earlier one, and so take the engine's short cuts. */
#include "support/crowd.h"
#include "support/trial.h"

TestSuite(repeats, .timeout = 120);

static void run_job(int size, bool (*body)(gcoll_team *))
{
    const crowd c = crowd_start(size, body);
    cr_expect(crowd_ends_well(&c, -1));
}

static gcoll_express_ real;
static unsigned asked, taken, every;

static bool put_at_times(void *context, const int *peers, int count, uint64_t tag, const void *data,
                         size_t bytes)
{
    return ++asked % every && real.put(context, peers, count, tag, data, bytes);
}

static gcoll_status take_at_times(void *context, int peer, uint64_t tag, void *data, size_t bytes)
{
    const gcoll_status status =
        ++asked % every ? real.take(context, peer, tag, data, bytes) : GCOLL_ERR_UNSUPPORTED;
    taken += status == GCOLL_OK;
    return status;
}

static bool sprint_every_algorithm(gcoll_team *team)
{
    static const gcoll_express_ fickle = {.put = put_at_times, .take = take_at_times};
    const int size = gcoll_team_size(team);
    bool good = true;
    uint64_t seed = 0;
    gcoll_args call;
    real = *team->engine->transport.express_;
    team->engine->transport.express_ = &fickle;
    for (size_t n = 0; series_nth(n, size, true, &call) && good; n++) {
        call.type = GCOLL_I32;
        call.count = n % 2 ? 3 : 70;
        call.root = (int)n % size;
        for (every = 2; every < 12 && good && !series_skips(&call, n, 1); every++)
            good = !trial_run_rank(team, (trial){.call = call, .seed = seed++, .in_place = n / 2});
    }
    return good && taken > 20;
}

Test(repeats, a_sprint_may_stop_at_any_message)
{
    run_job(2, sprint_every_algorithm);
    run_job(5, sprint_every_algorithm);
}

static bool gather_every_length(gcoll_team *team)
{
    bool good = true;
    for (size_t n = 0; n < 3 * (size_t)(GCOLL_SHM_INLINE_ + 2) && good; n++)
        good = !trial_run_rank(
            team, (trial){.call = {.collective = GCOLL_ALLGATHER, .count = 1 + n / 3}, .seed = n});
    return good;
}

Test(repeats, a_cell_holds_every_length_up_to_its_own)
{
    run_job(2, gather_every_length);
    run_job(3, gather_every_length);
}

static bool sums(gcoll_team *team, const void *in, int32_t *out, int32_t wanted)
{
    return gcoll_allreduce(team, in, out, 1, GCOLL_I32, GCOLL_SUM) == GCOLL_OK && *out == wanted;
}

static bool change_one_argument(gcoll_team *team)
{
    int32_t in[3] = {1, 2, 3}, out[3] = {0};
    bool good = true;
    for (int i = 0; i < 30; i++)
        good &= sums(team, in + i / 2 % 3, out + i / 5 % 3, 2 * in[i / 2 % 3]);
    good &= gcoll_allreduce(team, NULL, out, 1, GCOLL_I32, GCOLL_SUM) == GCOLL_ERR_ARGUMENT;
    good &= gcoll_allreduce(team, NULL, out, 1, GCOLL_I32, GCOLL_SUM) == GCOLL_ERR_ARGUMENT;
    good &= sums(team, in, out, 2) && sums(team, GCOLL_IN_PLACE, out, 4) &&
            sums(team, GCOLL_IN_PLACE, out, 8) && sums(team, in, out, 2);
    *in = 0x180;
    return good && gcoll_allreduce(team, in, out, 1, GCOLL_U8, GCOLL_SUM) == GCOLL_OK && *out == 0;
}

Test(repeats, each_call_has_its_own_arguments)
{
    run_job(2, change_one_argument);
}

/* Three times over, rank 0 gives "ab" and rank 1 "cd". */
static bool gathers(gcoll_team *team, const size_t *counts, const size_t *displacements,
                    const char *wanted)
{
    bool good = true;
    for (int i = 0; i < 3; i++) {
        char out[] = ".....";
        good &= gcoll_allgatherv(team, gcoll_team_rank(team) ? "cd" : "ab", out, counts,
                                 displacements, GCOLL_U8) == GCOLL_OK &&
                !strcmp(out, wanted);
    }
    return good;
}

static bool change_the_lists(gcoll_team *team)
{
    size_t counts[2] = {1, 1}, places[2] = {3, 0};
    char both[5] = {0};
    bool good = gathers(team, counts, places, "c..a.");
    counts[1] = 2;
    good &= gathers(team, counts, places, "cd.a.");
    places[1] = 1;
    good &= gathers(team, counts, places, ".cda.") && gathers(team, counts, NULL, "acd..") &&
            gathers(team, counts, places, ".cda.");
    good &= gcoll_allgatherv(team, both + 2, both, counts, places, GCOLL_U8) == GCOLL_ERR_ARGUMENT;
    good &= gcoll_allgatherv(team, "ab", both, NULL, places, GCOLL_U8) == GCOLL_ERR_ARGUMENT;
    good &= gathers(team, counts, places, ".cda.");
    places[1] = 2;
    for (int i = 0; i < 2; i++)
        good &= gcoll_allgatherv(team, "ab", both, counts, places, GCOLL_U8) == GCOLL_ERR_ARGUMENT;
    return good;
}

Test(repeats, a_v_form_reads_its_lists_each_time)
{
    run_job(2, change_the_lists);
}

static gcoll_status take_counted(void *context, int peer, uint64_t tag, void *data, size_t bytes)
{
    asked++;
    return real.take(context, peer, tag, data, bytes);
}

static bool alternate_v_forms(gcoll_team *team)
{
    static const size_t ones[] = {1, 1};
    static gcoll_express_ counting;
    char out[2];
    bool good = true;
    counting = real = *team->engine->transport.express_;
    counting.take = take_counted;
    team->engine->transport.express_ = &counting;
    for (int i = 0; i < 10; i++)
        good &= gcoll_allgatherv(team, "a", out, ones, NULL, GCOLL_U8) == GCOLL_OK &&
                gcoll_alltoallv(team, "ab", ones, NULL, out, ones, NULL, GCOLL_U8) == GCOLL_OK;
    return good && asked >= 2 * 9;
}

Test(repeats, v_forms_that_take_turns_each_sprint)
{
    run_job(2, alternate_v_forms);
}

static bool fall_out_of_step(gcoll_team *team)
{
    int32_t in[2] = {1, 1}, out[2];
    const size_t count = 1 + (size_t)gcoll_team_rank(team);
    bool good = true;
    for (size_t i = 0; i < 6; i++)
        good &= gcoll_allreduce(team, in, out, 1 + i % 2, GCOLL_I32, GCOLL_SUM) == GCOLL_OK;
    out[1] = -1;
    return good && gcoll_allreduce(team, in, out, count, GCOLL_I32, GCOLL_SUM) < 0 && out[1] == -1;
}

Test(repeats, another_length_is_an_error)
{
    run_job(2, fall_out_of_step);
}

static gcoll_status send_counted(void *context, gcoll_transfer *t)
{
    asked++;
    return real.send(context, t);
}

static gcoll_status gather_alone(void *context, const void *mine, void *all, size_t bytes)
{
    (void)context;
    memcpy(all, mine, bytes);
    return GCOLL_OK;
}

Test(repeats, a_wrapped_transport_is_not_gone_round)
{
    const gcoll_bootstrap alone = {.size = 1, .allgather = gather_alone};
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        gcoll_transport t;
        gcoll_team *team;
        cr_assert_eq(gcoll_shm_open(&alone, NULL, &t), GCOLL_OK);
        real.send = t.send;
        t.send = wrapped ? send_counted : t.send;
        cr_assert_eq(gcoll_team_create(&t, 0, 1, NULL, &team), GCOLL_OK);
        cr_expect_eq(!team->engine->transport.express_, wrapped);
        gcoll_team_destroy(team);
    }
}
