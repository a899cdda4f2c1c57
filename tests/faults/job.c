/* Runs a job again and again, and judges how its ranks end. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "board.h"

struct board *board;
long job_stride;

int holdings(void)
{
    int count = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        abort();
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "/dev/shm/") != NULL;
    fclose(maps);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

/* What is wrong with how the ranks ended, or null. */
static const char *judge(bool harmless)
{
    const gcoll_status own = board->ends[board->victim].status;
    for (int r = 0; r < JOB_RANKS; r++) {
        if (harmless && *board->ends[r].sentence.text)
            return "a rank failed or warned for no good reason";
        if (board->ends[r].status == GCOLL_ERR_TIMEOUT && !board->stranded)
            return "a rank waited for its timeout";
        if (board->ends[r].status && !own)
            return "a rank failed, though the one whose call failed did not";
    }
    if (own && !board->unmade && own != GCOLL_ERR_MEMORY)
        return "a team that has been made failed, and not for want of memory";
    return NULL;
}

/* Gives whether the call came to be made. How often a rank polls differs from run to run. */
static bool run(const job *j, int victim, calls fault, int held)
{
    pid_t pids[JOB_RANKS];
    *board = (struct board){.victim = victim, .holdings = held};
    board->calls[victim] = fault;
    if (j->prepare)
        j->prepare();
    for (int r = 0; r < JOB_RANKS; r++) {
        board->calls[r].refused = j->refused;
        board->calls[r].interrupted = fault.interrupted;
        if (!(pids[r] = fork())) {
            rank_live(j, r);
            _exit(0);
        }
    }
    if (j->started)
        j->started();
    bool well = true;
    for (int r = 0, how; r < JOB_RANKS; r++)
        well &= pids[r] > 0 && waitpid(pids[r], &how, 0) > 0 && !how;
    const char *wrong = well ? judge(!fault.nth || call_error(fault.failing) == EINTR)
                             : "a rank crashed, hung or found a fault";
    cr_assert_null(wrong, "%s, with rank %d's %s number %ld failing. The ranks said:\n%s\n%s\n%s",
                   wrong, victim, fault.interrupted ? "sleeps" : call_name(fault.failing),
                   fault.nth, board->ends[0].sentence.text, board->ends[1].sentence.text,
                   board->ends[2].sentence.text);
    return board->calls[victim].failed[fault.failing];
}

static bool is_taken(const job *j, int victim, call_kind c, long n)
{
    if (!call_error(c) || (j->refused | j->spared) >> c & 1)
        return false;
    return (n <= 2 && j->needed >> c & 1) || (victim + (long)c + n) % job_stride == 0;
}

/* Gives the CALL_BITs of the calls that it made fail. */
static uint64_t sweep(const job *j, int victim, int held)
{
    long count = 0;
    uint64_t failed = 0;
    run(j, victim, (calls){0}, held);
    const calls clean = board->calls[victim];
    for (call_kind c = 0; c < CALL_COUNT; c++)
        /* A profile is dozens of pieces, all written by one line. */
        for (long n = 1; n <= clean.made[c]; n = c == CALL_fputs ? 4 * n : n + 1) {
            if (!is_taken(j, victim, c, n))
                continue;
            if (!run(j, victim, (calls){.failing = c, .nth = n, .severs = j->severs}, held))
                break;
            failed |= UINT64_C(1) << c;
            count++;
        }
    cr_log_info("%ld calls failed on rank %d", count, victim);
    return failed;
}

void job_sweep(const job *j)
{
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(board, MAP_FAILED);
    const int held = holdings();
    run(j, 0, (calls){.interrupted = true}, held);
    const uint64_t missed = j->needed & ~(sweep(j, 0, held) | sweep(j, 1, held));
    cr_assert(!missed, "there was no %s", call_name((call_kind)__builtin_ctzll(missed)));
    munmap(board, sizeof *board);
}
