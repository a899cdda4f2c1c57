/* One rank of a job: what it does with its team, and what it checks. */
#include <gcoll/gcoll.h>
#include <gcoll/shrink.h>

#include "board.h"

/* The clock runs HASTE times too fast, so that ranks soon sleep and look for the dead. */
enum { HASTE = 50, ALARM = 20, TIMEOUT = ALARM / 2 * HASTE };
enum { SMALL = 4000, LARGE = (128 << 10) + 1 }; /* The second is too large for shm's slots. */

static int rank;

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "rank %d: %s\n", rank, otherwise);
        _exit(1);
    }
}

static void note(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level, (void)context;
    gcoll_write_error_(&board->ends[rank].sentence, "%s", sentence);
}

/* A rank that fails before it has met another looks like one that is late. So only the timeout can
 * end that wait, and this brings it on. */
static uint64_t hasty_clock(void *context)
{
    static long knocks_before;
    static uint64_t ahead;
    const long *made = board->calls[rank].made, knocks = made[CALL_accept4] + made[CALL_socket];
    if (!board->unmade)
        knocks_before = knocks;
    if (knocks > knocks_before && !board->ends[rank].created) {
        board->stranded = true;
        ahead += TIMEOUT * UINT64_C(1000000000);
    }
    return (void)context, gcoll_now_() * HASTE + ahead;
}

static void require_all(const char *data, size_t bytes, int value)
{
    require(*data == value && !memcmp(data, data + 1, bytes - 1), "success came with wrong data");
}

static gcoll_status add(gcoll_team *team)
{
    int sum = 1 << rank;
    GCOLL_TRY_(gcoll_allreduce(team, GCOLL_IN_PLACE, &sum, 1, GCOLL_I32, GCOLL_SUM));
    require(sum == (1 << JOB_RANKS) - 1, "success came with a wrong sum");
    return GCOLL_OK;
}

/* The sender is the root, by its rank in the world. */
static gcoll_status broadcast(gcoll_team *team, int root, int sender)
{
    char data[SMALL];
    memset(data, 1 + rank, sizeof data);
    GCOLL_TRY_(gcoll_bcast(team, data, sizeof data, GCOLL_U8, root));
    require_all(data, sizeof data, 1 + sender);
    return GCOLL_OK;
}

/* Each rank reads the memory of the one before. */
static gcoll_status rotate(gcoll_team *team, void *mine)
{
    static char got[LARGE];
    const int from = (rank + JOB_RANKS - 1) % JOB_RANKS;
    memset(mine, 1 + rank, LARGE);
    memset(got, 0, LARGE);
    GCOLL_TRY_(gcoll_permute(team, mine, got, LARGE, GCOLL_U8, (rank + 1) % JOB_RANKS, from));
    require_all(got, LARGE, 1 + from);
    return GCOLL_OK;
}

/* What is allocated is left for destroy to free. */
static gcoll_status rotate_both_kinds(gcoll_team *team)
{
    static char plain[LARGE];
    void *allocated = NULL;
    GCOLL_TRY_(rotate(team, plain));
    GCOLL_TRY_(gcoll_alloc(team, LARGE, GCOLL_MEMORY_HOST, &allocated));
    return rotate(team, allocated);
}

/* A barrier that owes nothing to the library. */
static void meet(_Atomic int *come)
{
    for (++*come; *come < JOB_RANKS && !board->over;)
        usleep(100);
}

/* The last rank sends once the victim has slept, and then the first does. */
static gcoll_status broadcast_late(gcoll_team *team)
{
    const volatile long *sleeps = &board->calls[board->victim].made[CALL_ppoll];
    meet(&board->at_broadcast);
    for (const long enough = *sleeps + 2; rank == LAST && *sleeps < enough && !board->over;)
        usleep(100);
    GCOLL_TRY_(broadcast(team, LAST, LAST));
    return broadcast(team, 0, 0);
}

static gcoll_status use_and_destroy(gcoll_team *child, int first)
{
    const gcoll_status status = broadcast(child, 0, first);
    if (status)
        note(GCOLL_LOG_ERROR, gcoll_team_error(child), NULL);
    require(!gcoll_team_destroy(child), "destroying a sub-team failed");
    return status;
}

static gcoll_status split(gcoll_team *team)
{
    gcoll_team *reversed = NULL;
    GCOLL_TRY_(gcoll_team_split(team, 0, -rank, &reversed));
    return use_and_destroy(reversed, LAST);
}

/* The last rank leaves, which fails the others' next call, and they go on without it. */
static gcoll_status shrink(gcoll_team *team)
{
    static int listed[] = {1, 0};
    gcoll_team *survivors = NULL;
    meet(&board->at_shrink);
    if (rank == LAST)
        return GCOLL_OK;
    require(add(team), "a call succeeded without one of its ranks");
    GCOLL_TRY_(gcoll_team_shrink(team, 1, listed, 2, &survivors));
    return use_and_destroy(survivors, 1);
}

/* A rank gives up at its first error. */
static gcoll_status use(gcoll_team *team, unsigned uses)
{
    static gcoll_status (*const steps[])(gcoll_team *) = {add, rotate_both_kinds, broadcast_late,
                                                          split, shrink};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (uses >> i & 1)
            GCOLL_TRY_(steps[i](team));
    return GCOLL_OK;
}

void rank_live(const job *j, int own)
{
    const gcoll_config config = {
        .timeout = TIMEOUT, .allocator = calls_allocator, .log = note, .clock = hasty_clock};
    const char *sentence = board->ends[own].sentence.text;
    gcoll_team *team = NULL;
    alarm(ALARM);
    own_calls = &board->calls[rank = own];
    gcoll_status status = j->create(rank, &config, &team);
    require(!team == (status != GCOLL_OK), "a team must come with success, and only then");
    if (status)
        board->unmade = true;
    board->ends[rank].created = !status;
    if (team && (status = use(team, j->uses)) && *gcoll_team_error(team))
        note(GCOLL_LOG_ERROR, gcoll_team_error(team), NULL);
    board->over = true;
    require(!status || *sentence, "an error has no sentence");
    require(!gcoll_team_destroy(team), "destroy failed");
    own_calls = NULL;
    require(!calls_left_something(&board->calls[rank]), "memory or a file is left");
    require(holdings() == board->holdings, "a descriptor or a mapping is left");
    require(*sentence || !j->left_well || j->left_well(rank), "a failure went unreported");
    board->ends[rank].status = status;
}
