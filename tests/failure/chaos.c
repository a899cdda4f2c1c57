/* Whole jobs on the simulator, with delay, reordering, loss, pauses, aborts and deaths. Each rank
 * makes some calls and leaves; after a failure it shrinks the team and begins again. */
#include <gcoll/shrink.h>

#include "../../bench/fabric.h"
#include "seeded.h"

enum { RANKS = 24, CALLS = 5, KEPT = 64 * CALLS, MILLISECOND = 1000000, SCRIBBLE = 0x5a };

typedef enum phase { MAKING, CALLING, SHRINKING, LEAVING, GONE, DEAD } phase;

typedef struct rank {
    phase phase;
    gcoll_team *world, *team; /* The latter is the world, or was shrunk from it. */
    gcoll_team *discard;      /* One that is being destroyed. */
    uint64_t id, awake;
    int step;
    gcoll_request *request;
    trial *calls[KEPT]; /* All that it has started; null once one has ended well. */
    int seats[KEPT], started;
    bool finished;
} rank;

static struct job {
    uint64_t seed, random, now;
    int size;
    gcoll_sim_config network;
    gcoll_config config;
    bool troubled; /* By a death or an abort. */
    rank ranks[RANKS];
} job;

static struct {
    size_t deaths, aborts, shrinks, calls;
} totals;

static void require(bool condition, const rank *r, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "FAILED with --seed %llu, on rank %d of %d: %s: %s\n",
            (unsigned long long)job.seed, (int)(r - job.ranks), job.size, what,
            gcoll_team_error(r->team));
    exit(1);
}

static uint64_t read_clock(void *context)
{
    (void)context;
    return job.now;
}

/* Checks a failure, and goes on to shrink if that can work. */
static void recover(rank *r, gcoll_status status)
{
    int ranks[RANKS];
    require(job.troubled, r, "a failure with no cause");
    require(status != GCOLL_ERR_TIMEOUT || !job.network.notices, r, "a timeout");
    for (int i = 0, count = gcoll_team_failed(r->world, ranks, RANKS); i < count; i++)
        require(job.ranks[ranks[i]].phase >= LEAVING, r, "a live rank counts as dead");
    const bool gives_up = r->phase == MAKING || !job.network.notices;
    r->phase = gives_up ? LEAVING : SHRINKING;
    r->discard = r->team == r->world ? NULL : r->team;
    r->team = NULL;
    r->step = 0;
}

static void shrink(rank *r)
{
    int ranks[RANKS];
    if (!r->team) {
        const int size = list_survivors(r->world, ranks);
        require(!gcoll_team_shrink_start(r->world, ++r->id, ranks, size, &r->team), r, "a refusal");
    }
    const gcoll_status status = gcoll_team_shrink_test(r->team);
    if (status < 0)
        recover(r, status);
    else if (status == GCOLL_OK)
        r->phase = CALLING, totals.shrinks++;
}

static gcoll_status start_call(rank *r)
{
    const int size = gcoll_team_size(r->team), me = gcoll_team_rank(r->team);
    require(r->started < KEPT, r, "failures without end");
    trial *t = r->calls[r->started] = malloc(sizeof *t);
    *t = any_trial(job.seed * 1000 + r->id * CALLS + (uint64_t)r->step, size, 600);
    if (job.config.multicast && r->step % 2)
        t->call = (gcoll_args){.collective = GCOLL_BCAST, .count = 9000, .root = t->call.root};
    trial_make(t, size);
    r->seats[r->started++] = me;
    return gcoll_start(r->team, &t->args[me], &r->request);
}

/* A call that has failed keeps its buffers, filled with a mark, to show that they are left alone.
 */
static void call(rank *r)
{
    gcoll_status status = r->request ? GCOLL_OK : start_call(r);
    status = status == GCOLL_OK ? gcoll_test(r->request) : status;
    if (status == GCOLL_IN_PROGRESS)
        return;
    trial **t = &r->calls[r->started - 1];
    const int me = gcoll_team_rank(r->team);
    gcoll_request_free(r->request);
    r->request = NULL;
    if (status != GCOLL_OK) {
        memset((*t)->in[me].start, SCRIBBLE, (*t)->in[me].bytes);
        memset((*t)->out[me].start, SCRIBBLE, (*t)->out[me].bytes);
        recover(r, status);
        return;
    }
    require(!trial_fault(*t, me), r, "a wrong result");
    trial_free(*t);
    free(*t);
    *t = NULL;
    totals.calls++;
    r->finished = ++r->step == CALLS;
    if (r->finished) {
        r->phase = LEAVING;
        r->discard = r->team == r->world ? NULL : r->team;
    }
}

static void take_turn(rank *r)
{
    if (r->discard) {
        r->discard = gcoll_team_destroy_test(r->discard) == GCOLL_OK ? NULL : r->discard;
    } else if (r->phase == MAKING) {
        const gcoll_status status = gcoll_team_create_test(r->world);
        if (status < 0)
            recover(r, status);
        else if (status == GCOLL_OK)
            r->phase = CALLING;
    } else if (r->phase == CALLING) {
        call(r);
    } else if (r->phase == SHRINKING) {
        shrink(r);
    } else if (gcoll_team_destroy_test(r->world) == GCOLL_OK) {
        r->phase = GONE;
    }
}

/* Multicast's ranks are spared while any is in the bootstrap, which would wait for ever. */
static void strike(gcoll_sim *sim)
{
    const int victim = below(&job.random, job.size);
    rank *r = &job.ranks[victim];
    for (int i = 0; i < job.size && job.config.multicast; i++)
        if (job.ranks[i].phase == MAKING)
            return;
    if (r->phase >= LEAVING)
        return;
    job.troubled = true;
    if (below(&job.random, 5)) {
        gcoll_sim_kill(sim, victim);
        r->phase = DEAD;
        totals.deaths++;
    } else {
        gcoll_team_abort(r->team);
        totals.aborts++;
    }
}

static void clear_up(rank *r)
{
    if (r->phase == DEAD) {
        gcoll_team *teams[] = {r->discard, r->team == r->world ? NULL : r->team, r->world};
        for (int i = 0; i < 3; i++)
            while (gcoll_team_destroy_test(teams[i]) == GCOLL_IN_PROGRESS)
                job.now += MILLISECOND;
    }
    r->team = NULL;
    require(r->finished || job.troubled, r, "calls that were not made");
    for (int i = 0; i < r->started; i++) {
        const trial_buffer *out = r->calls[i] ? &r->calls[i]->out[r->seats[i]] : NULL;
        const bool struck = r->phase == DEAD && r->request && i == r->started - 1;
        for (size_t at = 0; out && !struck && at < out->bytes; at++)
            require(out->start[at] == SCRIBBLE, r,
                    "a buffer was written after its call had failed");
        if (r->calls[i])
            trial_free(r->calls[i]);
        free(r->calls[i]);
    }
}

static void draw_job(uint64_t seed)
{
    uint64_t *random = &job.random;
    job = (struct job){.seed = seed, .random = seed, .network = cluster_awkward(seed)};
    job.size = 2 + below(random, seed % 50 ? 7 : RANKS - 1);
    job.network.credits = below(random, 2) * below(random, 40);
    job.network.cancel = below(random, 2);
    job.network.lend = below(random, 2);
    job.network.multicast = below(random, 2);
    job.network.notices = below(random, 8);
    job.network.find_dead = job.network.notices && below(random, 2);
    job.network.loss = job.network.reordering = job.network.duplication = 0.1 * below(random, 4);
    if (seed % 3 == 1) /* A broadcast is then several windows long. */
        job.network.packet_bytes = 300, job.network.depth = 32;
    job.config = (gcoll_config){.clock = read_clock, .timeout = job.network.notices ? 100 : 10};
    job.config.slice_bytes = below(random, 2) ? 0 : 1000;
    job.config.check = !below(random, 4);
    job.config.multicast = below(random, 3) ? GCOLL_DEFAULT : GCOLL_ON;
}

static void run_job(uint64_t seed)
{
    static table_seat table[RANKS];
    gcoll_sim *sim = NULL;
    draw_job(seed);
    require(!gcoll_sim_create(job.size, &job.network, &sim), job.ranks, "the network");
    for (int i = 0; i < job.size; i++) {
        rank *r = &job.ranks[i];
        gcoll_transport t = gcoll_sim_transport(sim, i);
        require(!job.config.multicast || !fabric_open(sim, table, i, job.size, &job.config, &t), r,
                "multicast");
        require(!gcoll_team_create_start(&t, i, job.size, &job.config, &r->world), r, "the team");
        r->team = r->world;
    }
    int strikes = below(&job.random, 4);
    for (bool busy = true; busy; job.now += MILLISECOND) {
        if (strikes && !below(&job.random, 60))
            strike(sim), strikes--;
        busy = false;
        for (rank *r = job.ranks; r < job.ranks + job.size; r++) {
            if (!below(&job.random, 400))
                r->awake = job.now + (uint64_t)below(&job.random, 300) * MILLISECOND;
            if (r->phase < GONE && job.now >= r->awake)
                take_turn(r);
            busy |= r->phase < GONE;
            require(r->phase >= GONE || job.now < 1000000 * (uint64_t)MILLISECOND, r, "a hang");
        }
    }
    for (int i = 0; i < job.size; i++)
        clear_up(&job.ranks[i]);
    gcoll_sim_destroy(sim);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'}, {"help", no_argument, NULL, 'h'}, {0}};
    static const cli command = {"test-chaos", "Usage: test-chaos [-n JOBS] [--seed FIRST]\n",
                                ":hn:", options};
    size_t jobs = 1, seed = 0;
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;)
        *(flag == 'n' ? &jobs : &seed) = cli_number(&command, "each flag", optarg, 0, UINT32_MAX);
    cli_end(&command, argc, argv);
    for (size_t i = 0; i < jobs; i++)
        run_job(seed + i);
    printf("%zu simulated jobs were right: %zu deaths, %zu aborts, %zu ranks' shrinks and %zu "
           "ranks' calls\n",
           jobs, totals.deaths, totals.aborts, totals.shrinks, totals.calls);
    return 0;
}
