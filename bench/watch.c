/* Notes each plan before a user's function writes it, for a signal handler to print. */
#include "watch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const char *const events[NSIG] = {[SIGFPE] = "an arithmetic fault, such as a division by 0",
                                         [SIGSEGV] = "a bad address or a full stack",
                                         [SIGBUS] = "a bad address",
                                         [SIGILL] = "an illegal instruction",
                                         [SIGTRAP] = "a trap",
                                         [SIGABRT] = "an abort",
                                         [SIGINT] = "an interrupt",
                                         [SIGTERM] = "a request to end"};

static struct sigaction earlier[NSIG];
static const gcoll_algorithm *originals[WATCH_MOST + 1];
static char note[320];
static volatile sig_atomic_t writing;

static bool say(const char *text)
{
    return write(STDERR_FILENO, text, strlen(text)) > 0;
}

/* The signal then does what it would have done. */
static void report(int number)
{
    if (writing && say(note) && say(events[number]))
        say("\n");
    sigaction(number, &earlier[number], NULL);
    raise(number);
}

/* On a stack of their own, since endless recursion fills the program's. */
static void catch_signals(void)
{
    static char room[1 << 16];
    const stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
    const struct sigaction action = {.sa_handler = report, .sa_flags = SA_ONSTACK};
    sigaltstack(&stack, NULL);
    for (int s = 1; s < NSIG; s++)
        if (events[s] && !sigaction(s, NULL, &earlier[s]) && earlier[s].sa_handler != SIG_IGN)
            sigaction(s, &action, NULL);
}

static void write_watched(gcoll_plan *p)
{
    const gcoll_algorithm *a = gcoll_algorithm_among_(originals, p->collective, p->name_);
    snprintf(note, sizeof note,
             "%s: %s %s (%d rank%s, root %d, radix %d%s): while rank %d wrote its plan, there was ",
             program_invocation_short_name, gcoll_collective_name(a->collective), a->name, p->size,
             p->size == 1 ? "" : "s", p->root, p->radix, p->in_place ? ", in place" : "", p->rank);
    writing = true;
    a->write(p);
    writing = false;
}

const gcoll_algorithm *watch_algorithm(const gcoll_algorithm *algorithm)
{
    static gcoll_algorithm copies[WATCH_MOST];
    static int count;
    if (count == WATCH_MOST)
        return NULL;
    if (!count)
        catch_signals();
    originals[count] = algorithm;
    copies[count] = *algorithm;
    copies[count].write = write_watched;
    return &copies[count++];
}
