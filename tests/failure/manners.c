/* Ranks as real processes, with signals, children and strangers about them. */
#include <sched.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "seeded.h"
#include "support/crowd.h"

TestSuite(manners, .timeout = 120);

static void run_job(int size, bool (*body)(gcoll_team *))
{
    const crowd c = crowd_start(size, body);
    cr_assert(crowd_ends_well(&c, -1));
}

static bool mixed_calls(gcoll_team *team)
{
    bool good = true;
    for (uint64_t seed = 0; seed < 40 && good; seed++)
        good = !trial_run_rank(
            team, any_trial(seed + 100 * (uint64_t)crowd_job, gcoll_team_size(team), 30000));
    return good;
}

static gcoll_team *volatile doomed;
static gcoll_abort_flag flag;
static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
    signals += signal == SIGUSR1;
}

static void abort_by_flag(int signal)
{
    (void)signal;
    gcoll_abort(&flag);
}

static void abort_team(int signal)
{
    (void)signal;
    gcoll_team_abort(doomed);
}

/* The handler interrupts system calls, which are not started again. */
static void signal_every(long microseconds, void (*handler)(int))
{
    const struct timespec period = {0, 1000 * microseconds};
    timer_t timer;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

static bool weather_a_storm(int rank)
{
    signal_every(200, count_signal);
    while (rank == 1 && signals < 100)
        pause();
    return crowd_live_in_a_team(rank) && signals;
}

Test(manners, a_storm_of_signals_is_harmless)
{
    crowd_body = mixed_calls;
    const crowd c = crowd_fork(3, weather_a_storm);
    cr_assert(crowd_ends_well(&c, -1));
}

/* Rank 1 never comes to the barrier. */
static bool abort_a_wait(gcoll_team *team)
{
    if (gcoll_team_rank(team)) {
        while (gcoll_team_progress(team) == GCOLL_OK)
            usleep(1000);
        return strstr(gcoll_team_error(team), "rank 0 aborted");
    }
    doomed = team;
    signal_every(50000, abort_team);
    const gcoll_status status = gcoll_barrier(team);
    signal(SIGUSR1, SIG_IGN);
    return status == GCOLL_ERR_CANCELLED;
}

Test(manners, a_signal_handler_aborts_a_wait)
{
    run_job(2, abort_a_wait);
}

Test(manners, a_signal_handler_aborts_the_making_of_a_world)
{
    const gcoll_config config = {.abort_flag = &flag, .timeout = GCOLL_NO_TIMEOUT};
    signal_every(50000, abort_by_flag);
    for (int rank = 0; rank < 2; rank++) {
        gcoll_team *team = NULL;
        flag = (gcoll_abort_flag){0};
        crowd_place(rank, 2);
        cr_assert_eq(gcoll_world_create(&config, &team), GCOLL_ERR_CANCELLED);
        cr_assert_null(team);
    }
}

static int lifeline[2];

/* Rank 1 leaves a child, which has all its descriptors and lives until the test ends. */
static bool die_after_a_fork(gcoll_team *team)
{
    close(lifeline[1]);
    if (gcoll_team_rank(team) == 1 && !fork())
        _exit((int)read(lifeline[0], &(char){0}, 1));
    if (gcoll_team_rank(team) == 1)
        raise(SIGKILL);
    return gcoll_barrier(team) == GCOLL_ERR_PEER &&
           strstr(gcoll_team_error(team), "rank 1 has died");
}

Test(manners, a_child_does_not_hide_a_death)
{
    cr_assert_eq(pipe(lifeline), 0);
    const crowd c = crowd_start(3, die_after_a_fork);
    cr_assert(crowd_ends_well(&c, 1));
}

static bool stop_and_go_on(gcoll_team *team)
{
    if (gcoll_team_rank(team) == 1)
        raise(SIGSTOP);
    return gcoll_barrier(team) == GCOLL_OK;
}

Test(manners, a_stopped_process_is_not_dead)
{
    const crowd c = crowd_start(2, stop_and_go_on);
    cr_assert_eq(waitpid(c.pids[1], NULL, WUNTRACED), c.pids[1]);
    usleep(400000);
    kill(c.pids[1], SIGCONT);
    cr_assert(crowd_ends_well(&c, -1));
}

Test(manners, two_jobs_share_one_core)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    const crowd first = crowd_start(8, mixed_calls);
    crowd_job++;
    run_job(8, mixed_calls);
    cr_assert(crowd_ends_well(&first, -1));
}

/* The root goes as far as the transport lets it, before the others begin. */
static bool run_ahead(gcoll_team *team)
{
    bool good = true;
    if (gcoll_team_rank(team))
        usleep(200000);
    for (int i = 0, data[500]; i < 20000 && good; i++) {
        const size_t count = i % 7 ? 1 : 500;
        data[count - 1] = gcoll_team_rank(team) ? -1 : i;
        good = gcoll_bcast(team, data, count, GCOLL_I32, 0) == GCOLL_OK && data[count - 1] == i;
    }
    return good;
}

Test(manners, one_rank_may_run_far_ahead)
{
    run_job(3, run_ahead);
}

Test(manners, the_segment_and_the_sockets_are_the_owners_alone)
{
    struct stat segment;
    uint64_t word;
    cluster c = cluster_shm(2, NULL);
    const gcoll_shm_ *shm = c.teams[0]->engine->transport.context;
    cr_assert(!fstat(shm->file, &segment) && !(segment.st_mode & 077) && !segment.st_nlink);
    for (int i = 0, own[] = {shm->file, shm->socket, shm->prober}; i < 3; i++)
        cr_assert_eq(fcntl(own[i], F_GETFD), FD_CLOEXEC);
    const int stranger = socket(AF_UNIX, SOCK_DGRAM, 0);
    for (int guess = 0; guess < 3; guess++) { /* Half of the secret, the other half, and all. */
        const uint64_t flaws[] = {1, UINT64_C(1) << 40, 0};
        gcoll_send_word_(stranger, gcoll_shm_socket_name_(&shm->card),
                         shm->card.secret ^ flaws[guess], -1);
        cr_assert_eq(recv(shm->socket, &word, sizeof word, MSG_DONTWAIT), guess < 2 ? -1 : 8);
    }
    cluster_free(&c);
}

static void keep_sentence(gcoll_log_level level, const char *sentence, void *text)
{
    (void)level;
    snprintf(text, 512, "%s", sentence);
}

static gcoll_status never_gather(void *context, const void *mine, void *all, size_t bytes)
{
    (void)context, (void)mine, (void)all, (void)bytes;
    return GCOLL_ERR_SYSTEM;
}

Test(manners, too_many_ranks_or_too_large_a_tag_are_refused)
{
    char text[512] = "";
    const gcoll_config config = {.log = keep_sentence, .context = text};
    cluster c = cluster_sim(1, NULL, NULL);
    const gcoll_args tagged = {.collective = GCOLL_BARRIER,
                               .tag = gcoll_team_max_tag(c.teams[0]) + 1};
    cr_assert_eq(gcoll_run(c.teams[0], &tagged), GCOLL_ERR_ARGUMENT);
    assert_says(gcoll_team_error(c.teams[0]), "tag");

    gcoll_transport transport = gcoll_sim_transport(c.sim, 0);
    gcoll_team *team = NULL;
    cr_assert_eq(gcoll_team_create(&transport, 0, (1 << 24) + 1, &config, &team),
                 GCOLL_ERR_ARGUMENT);
    assert_says(text, "2^24");
    const gcoll_bootstrap crowded = {.size = 257, .allgather = never_gather};
    cr_assert_lt(gcoll_shm_open(&crowded, &config, &transport), 0);
    assert_says(text, "256");
    cluster_free(&c);
}
