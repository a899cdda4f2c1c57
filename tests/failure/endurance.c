/* One rank of a job that runs for long: many calls, many teams, or a long wait. What it holds after
 * the first half is what it must hold at the end. */
#include <gcoll/shrink.h>

#include "seeded.h"
#include "support/crowd.h"
#include "support/heap.h"
#include "support/job.h"

enum { TRIALS = 251 };

static const gcoll_config config = {.allocator = {allocate, release, NULL}};

typedef struct holdings {
    long allocations, descriptors, mappings, resident;
} holdings;

static holdings take_stock(void)
{
    char text[128], *rest = NULL;
    holdings h = {heap.live, crowd_count("/proc/self/fd", ""),
                  crowd_count("/proc/self/map_files", ""), 0};
    FILE *file = fopen("/proc/self/statm", "r");
    job_require(file && fgets(text, sizeof text, file) && !fclose(file), "reading statm");
    strtol(text, &rest, 10);
    h.resident = strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
    return h;
}

static void repeat(size_t count, const char *what, void (*once)(size_t))
{
    holdings before = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == count / 2)
            before = take_stock();
        once(i);
    }
    const holdings after = take_stock();
    if (gcoll_team_rank(world) == 0)
        printf("%zu %s. Halfway, and at the end: %ld and %ld allocations, %ld and %ld "
               "descriptors, %ld and %ld mapped files, %ld and %ld KiB resident\n",
               count, what, before.allocations, after.allocations, before.descriptors,
               after.descriptors, before.mappings, after.mappings, before.resident, after.resident);
    job_require(after.allocations <= before.allocations && after.mappings <= before.mappings &&
                    after.descriptors <= before.descriptors,
                "something grows");
}

static trial trials[TRIALS];
static char *fresh[TRIALS]; /* Each one's output before the call. */

static void call(size_t i)
{
    const int rank = gcoll_team_rank(world);
    const trial *t = &trials[i % TRIALS];
    memcpy(t->out[rank].start, fresh[i % TRIALS], t->out[rank].bytes);
    job_require(gcoll_run(world, &t->args[rank]) == GCOLL_OK && !trial_fault(t, rank), "a call");
}

static void make_calls(size_t count)
{
    const int rank = gcoll_team_rank(world), size = gcoll_team_size(world);
    for (size_t i = 0; i < TRIALS; i++) {
        trials[i] = any_trial(i, size, i % 50 ? 100 : 50000);
        trial_make(&trials[i], size);
        const trial_buffer *out = &trials[i].out[rank];
        fresh[i] = memcpy(malloc(out->bytes + 1), out->start, out->bytes);
    }
    repeat(count, "mixed collectives", call);
}

/* A world, a split of it, and a shrink of the lasting world. */
static void make_teams(size_t i)
{
    const int size = gcoll_team_size(world);
    gcoll_team *teams[3] = {0};
    int ranks[CLUSTER_RANKS];
    job_require(
        !gcoll_world_create(&config, &teams[0]) &&
            !gcoll_team_split(teams[0], gcoll_team_rank(world) % 2, 0, &teams[1]) &&
            !gcoll_team_shrink(world, 1 + i, ranks, list_survivors(world, ranks), &teams[2]),
        "making teams");
    for (int k = 0; k < 3; k++) {
        job_run(teams[k], (trial){.call.count = 100 * (size_t)size, .seed = i});
        job_require(!gcoll_team_destroy(teams[k]), "destroying");
    }
}

/* Rank 0 waits for the others, and says for how much of that time it had a core. */
static void wait_for(size_t seconds, const char *what, gcoll_status (*meet)(void))
{
    const uint64_t start = gcoll_now_();
    const clock_t used = clock();
    if (gcoll_team_rank(world))
        sleep((unsigned)seconds);
    job_require(meet() == GCOLL_OK, what);
    const double waited = (double)(gcoll_now_() - start) / 1e9;
    if (gcoll_team_rank(world) == 0)
        printf("Waiting %.0f s %s took %.2f%% of a core\n", waited, what,
               100.0 * (double)(clock() - used) / CLOCKS_PER_SEC / waited);
}

static gcoll_status meet_in_a_call(void)
{
    return gcoll_barrier(world);
}

static gcoll_status meet_in_a_new_world(void)
{
    gcoll_team *team = NULL;
    GCOLL_TRY_(gcoll_world_create(&config, &team));
    return gcoll_team_destroy(team);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"calls", required_argument, NULL, 'c'},
                                            {"teams", required_argument, NULL, 't'},
                                            {"wait", required_argument, NULL, 'w'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static const cli command = {"test-endurance",
                                "Usage: test-endurance [--calls N] [--teams N] [--wait SECONDS]\n",
                                ":h", options};
    job_require(gcoll_world_create(&config, &world) == GCOLL_OK, "making the world");
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;) {
        const size_t count = cli_number(&command, "each flag", optarg, 1, UINT32_MAX);
        if (flag == 'c') {
            make_calls(count);
        } else if (flag == 't') {
            repeat(count, "worlds, each with a split and a shrink", make_teams);
        } else {
            wait_for(count, "in a call", meet_in_a_call);
            wait_for(count, "to make a world", meet_in_a_new_world);
        }
    }
    cli_end(&command, argc, argv);
    return gcoll_team_destroy(world) != GCOLL_OK || heap.live;
}
