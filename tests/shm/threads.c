/* Ranks as threads, under the rules of docs/failure.md. A plain program, since Criterion cannot
 * start under ThreadSanitizer. */
#include <pthread.h>

#include <gcoll/shrink.h>
#include <gcoll/world.h>

#include "../support/series.h"
#include "../support/shape.h"

enum { THREADS = 3, MOST = 50000 };

static pthread_barrier_t meeting;
static gcoll_team *teams[THREADS];
static gcoll_abort_flag flag;
static const gcoll_config config = {.abort_flag = &flag};
static uint32_t data[THREADS * THREADS * MOST];

static gcoll_status meet(void *rank, const void *mine, void *all, size_t bytes)
{
    static char board[THREADS * sizeof(gcoll_report_)];
    memcpy(board + (uintptr_t)rank * bytes, mine, bytes);
    pthread_barrier_wait(&meeting);
    memcpy(all, board, THREADS * bytes);
    pthread_barrier_wait(&meeting);
    return GCOLL_OK;
}

/* The sanitizer sees a race only between accesses to one address, so all use one rank's mapping. */
static void use_mapping(int rank, int owner)
{
    pthread_barrier_wait(&meeting);
    const gcoll_shm_ *shm = teams[owner]->engine->transport.context;
    gcoll_shm_lay_out_(teams[rank]->engine->transport.context, shm->segment);
    pthread_barrier_wait(&meeting);
}

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static void run_call(const shape *s, int rank)
{
    static uint32_t buffers[THREADS][4][THREADS * MOST];
    uint32_t *sums = buffers[rank][3];
    char *in = (char *)buffers[rank][0], *out = (char *)buffers[rank][1];
    char *wanted = (char *)buffers[rank][2];
    seat *p = seat_make(s, rank);
    const size_t bytes = p->out.length * sizeof *data, first = shape_offset(s, rank);
    const gcoll_args args = seat_args(p, in, out);
    memset(sums + first, 0, p->reduced * sizeof *sums);
    for (size_t r = 0, vector = shape_vector(s); r < (size_t)p->operands; r++)
        for (size_t i = first; i < first + p->reduced; i++)
            sums[i] += data[r * vector + i];
    seat_load(p, (char *)data, in, memset(out, 0x7d, bytes));
    seat_expect(p, (char *)data, (char *)sums, memcpy(wanted, out, bytes));
    require(gcoll_run(teams[rank], &args) == GCOLL_OK, gcoll_team_error(teams[rank]));
    require(!memcmp(out, wanted, bytes),
            args.algorithm ? args.algorithm->name : gcoll_collective_name(args.collective));
    free(p);
}

static void run_every_algorithm(int rank, size_t turn)
{
    shape s = {.size = THREADS};
    for (size_t n = 0; series_nth(n, THREADS, true, &s.call); n++) {
        s.call.type = GCOLL_U32;
        for (s.call.count = 1; s.call.count < MOST; s.call.count *= 6, s.seed++)
            if (!series_skips(&s.call, s.seed + turn, 3))
                run_call(&s, rank);
    }
}

/* Rank 0 waits for the others, until the last thread aborts it. Then all shrink. */
static void abort_and_carry_on(int rank)
{
    gcoll_team *next = NULL;
    if (rank == THREADS - 1) {
        usleep(50000);
        require(gcoll_team_rank(teams[0]) == 0 && gcoll_team_size(teams[0]) == THREADS, "the size");
        gcoll_team_abort(teams[0]);
    } else {
        require(gcoll_barrier(teams[rank]) == (rank ? GCOLL_ERR_PEER : GCOLL_ERR_CANCELLED),
                "the abort");
    }
    require(!gcoll_team_shrink(teams[rank], 1, (int[]){2, 1, 0}, THREADS, &next) &&
                !gcoll_barrier(next) && !gcoll_team_destroy(next),
            "shrinking");
}

/* Teams on different transports share only a config. */
static void work_alone(void)
{
    gcoll_team *team = NULL;
    require(!gcoll_world_join(&(gcoll_bootstrap){.size = 1}, &config, &team), "a team of one");
    pthread_barrier_wait(&meeting);
    gcoll_abort(&flag);
    require(gcoll_barrier(team) == GCOLL_ERR_CANCELLED && !gcoll_team_destroy(team), "the flag");
}

static void *run_rank(void *number)
{
    const int rank = (int)(uintptr_t)number;
    const gcoll_bootstrap bootstrap = {
        .rank = rank, .size = THREADS, .allgather = meet, .context = number};
    require(gcoll_world_join(&bootstrap, NULL, &teams[rank]) == GCOLL_OK, "making the team");
    use_mapping(rank, 0);
    for (size_t turn = 0; turn < 3; turn++) { /* A team may pass from thread to thread. */
        run_every_algorithm((rank + (int)turn) % THREADS, turn);
        pthread_barrier_wait(&meeting);
    }
    abort_and_carry_on(rank);
    use_mapping(rank, rank);
    gcoll_team_destroy(teams[rank]);
    work_alone();
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    uint64_t seed = 1;
    reference_fill(GCOLL_U32, data, sizeof data / sizeof *data, &seed);
    pthread_barrier_init(&meeting, NULL, THREADS);
    for (uintptr_t r = 0; r < THREADS; r++)
        require(!pthread_create(&threads[r], NULL, run_rank, (void *)r), "starting a thread");
    for (int r = 0; r < THREADS; r++)
        pthread_join(threads[r], NULL);
    return 0;
}
