/* Pins a rank to one of the allowed CPUs, which the ranks take in turn. */
#ifndef PIN_H
#define PIN_H

#include <sched.h>

static inline void pin(int rank)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    CPU_ZERO(&one);
    int skip = rank % CPU_COUNT(&allowed);
    for (size_t cpu = 0; skip >= 0; cpu++)
        if (CPU_ISSET(cpu, &allowed) && skip-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

#endif
