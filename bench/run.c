/* gcoll-run: starts the ranks of a job on this machine. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "pin.h"

enum { MAX_RANKS = 256, GRACE_SECONDS = 2 };

static const struct option options[] = {{"ranks", required_argument, NULL, 'n'},
                                        {"bind", no_argument, NULL, 'b'},
                                        {"survive", no_argument, NULL, 's'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

static const cli command = {
    "gcoll-run",
    "Usage: gcoll-run -n N [--bind] [--survive] PROGRAM [ARG...]\n"
    "Starts N ranks of PROGRAM on this machine, with GCOLL_RANK, GCOLL_SIZE and GCOLL_JOB set.\n"
    "It exits with 0 only if all of them do. When one fails, the others get two seconds to\n"
    "end, then SIGTERM, then SIGKILL. Standard input goes to rank 0.\n"
    "\n"
    "  -n, --ranks N  from 1 to 256\n"
    "      --bind     pin each rank to one of the allowed CPUs, in turn\n"
    "      --survive  a rank that a signal kills is no failure, unless all are killed\n"
    "  -h, --help     print this\n",
    "+:hn:", options};

static void set_number(const char *name, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(name, text, 1);
}

static pid_t start(int rank, bool bind, char **argv, const sigset_t *mask)
{
    const pid_t parent = getpid(), child = fork();
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || (rank && !freopen("/dev/null", "r", stdin)))
        _exit(1);
    sigprocmask(SIG_SETMASK, mask, NULL);
    set_number("GCOLL_RANK", rank);
    if (bind)
        pin(rank);
    execvp(argv[0], argv);
    if (!rank)
        fprintf(stderr, "gcoll-run: cannot run %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

typedef struct job {
    pid_t ranks[MAX_RANKS]; /* 0 once a rank has ended. */
    int size, running;
    int expendable; /* How many more may be killed. */
    int status;     /* The first failure's. */
} job;

static void signal_all(const job *j, int signal)
{
    for (int rank = 0; rank < j->size; rank++)
        if (j->ranks[rank] > 0)
            kill(j->ranks[rank], signal);
}

static void fail(job *j, int status)
{
    if (!j->status) {
        j->status = status;
        alarm(GRACE_SECONDS);
    }
}

static void reap(job *j)
{
    for (int rank = 0, how; rank < j->size; rank++) {
        if (j->ranks[rank] <= 0 || waitpid(j->ranks[rank], &how, WNOHANG) <= 0)
            continue;
        j->ranks[rank] = 0;
        j->running--;
        if (!how || j->status)
            continue;
        if (WIFSIGNALED(how))
            fprintf(stderr, "gcoll-run: rank %d died: %s\n", rank, strsignal(WTERMSIG(how)));
        else
            fprintf(stderr, "gcoll-run: rank %d exited with %d\n", rank, WEXITSTATUS(how));
        if (!WIFSIGNALED(how) || j->expendable-- <= 0)
            fail(j, WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how));
    }
}

static void supervise(job *j, const sigset_t *signals)
{
    for (int next = SIGTERM; j->running;) {
        const int signal = sigwaitinfo(signals, NULL);
        if (signal == SIGCHLD) {
            reap(j);
        } else if (signal == SIGALRM) {
            signal_all(j, next);
            next = SIGKILL;
            alarm(GRACE_SECONDS);
        } else if (signal > 0) {
            signal_all(j, signal);
            fail(j, 128 + signal);
        }
    }
}

/* A signal that was to be ignored, as under nohup, stays so. */
static void choose_signals(sigset_t *signals)
{
    static const int handled[] = {SIGCHLD, SIGALRM, SIGINT, SIGTERM, SIGHUP};
    signal(SIGCHLD, SIG_DFL);
    signal(SIGALRM, SIG_DFL);
    sigemptyset(signals);
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++) {
        struct sigaction action;
        if (!sigaction(handled[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(signals, handled[i]);
    }
}

int main(int argc, char **argv)
{
    job j = {0};
    bool bind = false, survive = false;
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;) {
        if (flag == 'n')
            j.size = (int)cli_number(&command, "-n", optarg, 1, MAX_RANKS);
        bind |= flag == 'b';
        survive |= flag == 's';
    }
    j.expendable = survive ? j.size - 1 : 0;
    if (!j.size || optind == argc)
        cli_refuse(&command, j.size ? "name a program to run" : "say how many ranks, with -n");

    char name[48];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "%d.%lx.%lx", getpid(), (long)now.tv_sec, now.tv_nsec);
    setenv("GCOLL_JOB", name, 1);
    if (getenv("GCOLL_RANK")) /* This is a rank of another job, and the root is that job's. */
        unsetenv("GCOLL_ROOT");
    set_number("GCOLL_SIZE", j.size);

    sigset_t signals, mask;
    choose_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    for (int rank = 0; rank < j.size && !j.status; rank++) {
        j.ranks[rank] = start(rank, bind, argv + optind, &mask);
        if (j.ranks[rank] > 0) {
            j.running++;
        } else {
            fprintf(stderr, "gcoll-run: cannot start rank %d: %s\n", rank, strerror(errno));
            fail(&j, 1);
        }
    }
    supervise(&j, &signals);
    return j.status;
}
