/* Jobs of real processes, of which one dies at a random moment. GCOLL_TRANSPORTS says over what.
 * The survivors must name it. In half the jobs they then shrink and go on, and in the rest they
 * exit at once, as most programs do. The seed draws all but the machine's own timing. */
#include <sys/resource.h>

#include <gcoll/shrink.h>

#include "seeded.h"
#include "support/crowd.h"
#include "support/heap.h"

enum { RANKS = 6, DEVICE_BYTES = 1 << 20 };

static struct job {
    uint64_t seed;
    int size, victim;
    int signal; /* On SIGTERM, the victim exits without destroying its team. */
    bool early; /* It dies in start-up, so perhaps before the others know of it. */
    bool shrinks, fused;
} job;

static bool device, own_ports;
static int most_ranks = RANKS;

static struct board {
    int made;
    uint64_t knew[RANKS];
} * board;

static struct {
    int rank;
    gcoll_team *world, *alone;
    void *mirrors[2]; /* On the device. */
} me;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "FAILED with --seed %llu, on rank %d of %d, after rank %d: %s: %s\n",
            (unsigned long long)job.seed, me.rank, job.size, job.victim, what,
            gcoll_team_error(me.world));
    _exit(1);
}

static void copy(void *to, const void *from, size_t bytes)
{
    require(!gcoll_permute(me.alone, from, to, bytes, GCOLL_U8, 0, 0), "a copy");
}

/* Gives the call's status. Success must mean right data. */
static gcoll_status run_call(gcoll_team *team, uint64_t step)
{
    const int rank = gcoll_team_rank(team), size = gcoll_team_size(team);
    trial t = any_trial(job.seed << 20 | step, size, device ? 2000 : 100000);
    trial_make(&t, size);
    gcoll_args args = t.args[rank];
    const trial_buffer *buffers[2] = {&t.in[rank], &t.out[rank]};
    for (int b = 0; b < 2 && device; b++) {
        copy(me.mirrors[b], buffers[b]->start, buffers[b]->bytes);
        args.in = args.in == buffers[b]->start ? me.mirrors[b] : args.in;
        args.out = args.out == buffers[b]->start ? me.mirrors[b] : args.out;
        args.memory = GCOLL_MEMORY_CUDA;
    }
    const gcoll_status status = gcoll_run(team, &args);
    if (device && status == GCOLL_OK)
        copy(buffers[1]->start, me.mirrors[1], buffers[1]->bytes);
    require(status != GCOLL_OK || !trial_fault(&t, rank), "a wrong result");
    trial_free(&t);
    return status;
}

/* Ends with the first failure. */
static gcoll_status work(void)
{
    require(!gcoll_team_subset(me.world, 1, &me.rank, 1, &me.alone) || job.early, "a team of one");
    for (int b = 0; b < 2 && device; b++)
        GCOLL_TRY_(gcoll_alloc(me.world, DEVICE_BYTES, GCOLL_MEMORY_CUDA, &me.mirrors[b]));
    __atomic_add_fetch(&board->made, 1, __ATOMIC_RELAXED);
    for (uint64_t step = 0;; step++)
        GCOLL_TRY_(run_call(me.world, step));
}

static void check_naming(gcoll_status status)
{
    int failed[RANKS];
    char name[16];
    bool listed = false;
    snprintf(name, sizeof name, "rank %d", job.victim);
    const int count = gcoll_team_failed(me.world, failed, RANKS);
    for (int i = 0; i < count; i++)
        listed |= failed[i] == job.victim;
    require(status == GCOLL_ERR_PEER && listed && (count == 1 || !job.shrinks) &&
                strstr(gcoll_team_error(me.world), name),
            "the dead rank is not named");
}

static void carry_on(void)
{
    gcoll_team *team = NULL;
    int ranks[RANKS];
    const int size = list_survivors(me.world, ranks);
    require(!gcoll_team_shrink(me.world, 2, ranks, size, &team), "shrinking");
    for (uint64_t step = 0; step < 10; step++)
        require(!run_call(team, step), gcoll_team_error(team));
    require(!gcoll_team_destroy(team), "destroying");
}

static void exit_quietly(int signal)
{
    (void)signal;
    _exit(0);
}

static void keep_quiet(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level, (void)sentence, (void)context;
}

static bool live(int rank)
{
    char port[16];
    snprintf(port, sizeof port, "rxe%d", rank);
    const gcoll_config config = {.timeout = job.early ? 1 : GCOLL_NO_TIMEOUT,
                                 .allocator = {allocate, release, NULL},
                                 .log = job.early ? keep_quiet : NULL,
                                 .device = job.fused ? GCOLL_CUDA_DEVICE(0) : 0,
                                 .fused = GCOLL_FUSED_ALWAYS,
                                 .verbs_device = own_ports ? port : NULL};
    const int descriptors = crowd_count("/proc/self/fd", "");
    signal(SIGTERM, exit_quietly);
    signal(SIGABRT, SIG_DFL);
    me.rank = rank;
    gcoll_status status = gcoll_world_create(&config, &me.world);
    status = status == GCOLL_OK ? work() : status;
    board->knew[rank] = gcoll_now_();
    if (!job.early) {
        check_naming(status);
        if (!job.shrinks)
            return true;
        carry_on();
    }
    require(!gcoll_team_destroy(me.alone) && !gcoll_team_destroy(me.world), "destroying");
    me.world = NULL;
    require(!heap.live, "memory is left");
    /* A vendor's library keeps some of its own. */
    require(getenv("GCOLL_TRANSPORTS") || device || crowd_count("/proc/self/fd", "") == descriptors,
            "descriptors are left");
    return true;
}

/* Gives the seconds from the signal until the last survivor knew; 0 after an early death. */
static double run_job(uint64_t seed)
{
    static const int signals[] = {SIGKILL, SIGKILL, SIGABRT, SIGTERM};
    job = (struct job){.seed = seed};
    job.size = 2 + below(&seed, most_ranks - 1);
    job.victim = below(&seed, job.size);
    job.signal = signals[below(&seed, 4)];
    job.early = !below(&seed, 10);
    job.shrinks = below(&seed, 2);
    job.fused = device && below(&seed, 2);
    *board = (struct board){0};
    const crowd c = crowd_fork(job.size, live);
    for (int naps = 0; !job.early && __atomic_load_n(&board->made, __ATOMIC_RELAXED) < job.size &&
                       naps < 1000 * CROWD_SECONDS;
         naps++)
        usleep(1000);
    usleep((unsigned)below(&seed, 30000));
    const uint64_t struck = gcoll_now_();
    kill(c.pids[job.victim], job.early ? SIGKILL : job.signal);
    me.rank = -1;
    require(crowd_ends_well(&c, job.victim), "a survivor failed or hung");
    uint64_t last = struck;
    for (int r = 0; r < job.size && !job.early; r++)
        last = gcoll_max_(last, board->knew[r]);
    return (double)(last - struck) / 1e9;
}

static int by_time(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'}, {"ranks", required_argument, NULL, 'r'},
        {"device", no_argument, NULL, 'd'},     {"roce", no_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},       {0}};
    static const cli command = {"test-kills",
                                "Usage: test-kills [-n JOBS] [--seed FIRST] [--ranks MOST]\n"
                                "  --device  on device memory\n"
                                "  --roce    rank r takes the RDMA device rxe<r>\n",
                                ":hn:", options};
    static double times[10000];
    size_t jobs = 1, seed = 0, timed = 0;
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;) {
        jobs = flag == 'n' ? cli_number(&command, "-n", optarg, 1, 10000) : jobs;
        seed = flag == 's' ? cli_number(&command, "--seed", optarg, 0, UINT32_MAX) : seed;
        if (flag == 'r')
            most_ranks = (int)cli_number(&command, "--ranks", optarg, 2, RANKS);
        device |= flag == 'd';
        own_ports |= flag == 'o';
    }
    cli_end(&command, argc, argv);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    board = crowd_share(sizeof *board);
    const int files = crowd_count("/dev/shm", "gcoll-");
    for (size_t i = 0; i < jobs; i++) {
        times[timed] = run_job(seed + i);
        timed += !job.early;
    }
    require(crowd_count("/dev/shm", "gcoll-") <= files, "files are left");
    qsort(times, timed, sizeof *times, by_time);
    printf(
        "%zu kills, %zu of them in start-up. After the others, all survivors knew in %.3f s at the "
        "median, and %.3f s at worst\n",
        jobs, jobs - timed, times[timed / 2], times[timed - (timed > 0)]);
    return 0;
}
