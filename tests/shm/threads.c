/* Ranks as threads. A plain program, since Criterion cannot start under ThreadSanitizer. */
#include <pthread.h>

#include <gcoll/world.h>

#include "../../bench/pattern.h"

enum { THREADS = 3, MOST = 50000 };

static pthread_barrier_t meeting;
static gcoll_team *teams[THREADS];

static gcoll_status meet(void *rank, const void *mine, void *all, size_t bytes)
{
    static char board[THREADS * sizeof(gcoll_report_)];
    memcpy(board + (uintptr_t)rank * bytes, mine, bytes);
    pthread_barrier_wait(&meeting);
    memcpy(all, board, THREADS * bytes);
    pthread_barrier_wait(&meeting);
    return GCOLL_OK;
}

/* The sanitizer sees a race only between accesses to one address, so all use rank 0's mapping. */
static void share_one_mapping(int rank)
{
    pthread_barrier_wait(&meeting);
    const gcoll_shm_ *first = teams[0]->engine->transport.context;
    gcoll_shm_lay_out_(teams[rank]->engine->transport.context, first->segment);
    pthread_barrier_wait(&meeting);
}

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static void run_every_algorithm(gcoll_team *team, const pattern *p, char *in, char *out)
{
    for (const gcoll_algorithm *const *a = gcoll_algorithms(); *a; a++) {
        for (size_t count = 1; count < MOST; count *= 6) {
            gcoll_args call = {.collective = (*a)->collective, .algorithm = *a, .type = p->type};
            call.count = call.collective == GCOLL_BARRIER ? 0 : count;
            call.in = in;
            call.out = out;
            pattern_load(p, &call, in);
            require(gcoll_run(team, &call) == GCOLL_OK, gcoll_team_error(team));
            require(!pattern_check(p, &call), (*a)->name);
        }
    }
}

static void *run_rank(void *number)
{
    const int rank = (int)(uintptr_t)number;
    const gcoll_bootstrap bootstrap = {
        .rank = rank, .size = THREADS, .allgather = meet, .context = number};
    require(gcoll_world_join(&bootstrap, NULL, &teams[rank]) == GCOLL_OK, "making the team");
    share_one_mapping(rank);
    const pattern p = pattern_make(GCOLL_I32, GCOLL_SUM, rank, THREADS);
    char *in = timing_buffer(sizeof(int32_t[THREADS][MOST]));
    char *out = timing_buffer(sizeof(int32_t[THREADS][MOST]));
    for (int turn = 0; turn < 3; turn++)
        run_every_algorithm(teams[rank], &p, in, out);
    pthread_barrier_wait(&meeting);
    gcoll_team_destroy(teams[rank]);
    free(in);
    free(out);
    free(p.periods);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&meeting, NULL, THREADS);
    for (uintptr_t r = 0; r < THREADS; r++)
        require(!pthread_create(&threads[r], NULL, run_rank, (void *)r), "starting a thread");
    for (int r = 0; r < THREADS; r++)
        pthread_join(threads[r], NULL);
    return 0;
}
