/* What becomes of fused kernels and of shared device memory when a peer's process is killed. This
 * process is rank 0 of several teams, and its child is rank 1. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <gcoll/world.h>

#include "gpu.h"
#include "support/cluster.h"

enum { BLOCKING, ATTENDED, UNATTENDED, SHARING, TEAMS, BYTES = 1 << 16 };

static gcoll_team *teams[TEAMS];
static void *buffers[TEAMS];
static pid_t victim;

static bool join_teams(const char *rank)
{
    const gcoll_config config = {
        .device = GCOLL_CUDA_DEVICE(0), .fused = GCOLL_FUSED_ALWAYS, .timeout = 60};
    setenv("GCOLL_RANK", rank, 1);
    for (int i = 0; i < TEAMS; i++)
        if (gcoll_world_create(&config, &teams[i]) != GCOLL_OK ||
            gcoll_alloc(teams[i], BYTES, GCOLL_MEMORY_CUDA, &buffers[i]) != GCOLL_OK)
            return false;
    return true;
}

/* The child maps this rank's buffers, and then does nothing. */
static void start_victim(void)
{
    char job[32];
    snprintf(job, sizeof job, "dying-%d", getpid());
    setenv("GCOLL_JOB", job, 1);
    setenv("GCOLL_SIZE", "2", 1);
    cr_assert_geq(victim = fork(), 0);
    if (!victim) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (join_teams("1"))
            pause();
        _exit(1);
    }
    cr_assert(join_teams("0"));
}

static void kill_victim(int number)
{
    (void)number;
    kill(victim, SIGKILL);
}

static gcoll_args sum_on(int team, CUstream stream, double timeout)
{
    return (gcoll_args){.in = GCOLL_IN_PLACE,
                        .out = buffers[team],
                        .count = 100,
                        .type = GCOLL_I32,
                        .memory = GCOLL_MEMORY_CUDA,
                        .stream = stream,
                        .timeout = timeout};
}

static CUstream enqueue_on(int team, double timeout)
{
    CUstream stream;
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    const gcoll_args args = sum_on(team, stream, timeout);
    cr_assert_eq(gcoll_enqueue(teams[team], &args), GCOLL_OK, "%s", gcoll_team_error(teams[team]));
    return stream;
}

static void assert_ends(int team, CUstream stream, gcoll_status status, const char *phrase)
{
    CU(cuStreamSynchronize(stream));
    cr_assert_eq(gcoll_team_status(teams[team]), status);
    assert_says(gcoll_team_error(teams[team]), phrase);
}

Test(dying, kernels_end_and_memory_is_kept_until_then, .timeout = 60)
{
    const standin_state *s = standin_or_skip();
    start_victim();
    use_gpu();
    const size_t held = s->device_bytes;
    cr_assert_eq(gcoll_free(teams[SHARING], buffers[SHARING]), GCOLL_OK);
    cr_assert_eq(s->device_bytes, held);

    CUstream stream = enqueue_on(ATTENDED, GCOLL_NO_TIMEOUT);
    const gcoll_args args = sum_on(BLOCKING, NULL, GCOLL_NO_TIMEOUT);
    const size_t launches = s->launches;
    signal(SIGALRM, kill_victim);
    ualarm(100000, 0);
    cr_assert_eq(gcoll_run(teams[BLOCKING], &args), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(teams[BLOCKING]), "rank 1 has died");
    cr_assert_gt(s->launches, launches);
    cr_assert_eq(waitpid(victim, NULL, 0), victim);

    cr_assert_eq(gcoll_team_status(teams[ATTENDED]), GCOLL_OK);
    assert_keeps_running(stream);
    while (gcoll_team_progress(teams[ATTENDED]) == GCOLL_OK)
        usleep(1000);
    assert_ends(ATTENDED, stream, GCOLL_ERR_PEER, "rank 1 has died");
    assert_ends(UNATTENDED, enqueue_on(UNATTENDED, 0.05), GCOLL_ERR_TIMEOUT, "waiting for rank 1");

    for (int i = 0; i < TEAMS; i++)
        cr_assert_eq(gcoll_team_destroy(teams[i]), GCOLL_OK);
    cr_assert(!s->device_bytes && !s->imports && !s->refusals);
}
