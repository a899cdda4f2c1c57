/* Reading the clock and giving up the core. Off Linux, ISO C's clock serves and waits spin. A
 * freestanding build has only the config's clock. */
#ifndef GCOLL_OS_TIME_H
#define GCOLL_OS_TIME_H

#include <stdint.h>

#if __STDC_HOSTED__
#include <time.h>
#ifdef __linux__
#include "linux.h"
#endif
#endif

static inline uint64_t gcoll_now_(void)
{
#if __STDC_HOSTED__
    struct timespec now;
#ifdef __linux__
    gcoll_clock_gettime_(GCOLL_CLOCK_MONOTONIC_, &now);
#else
    timespec_get(&now, TIME_UTC);
#endif
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
#else
    return 0;
#endif
}

/* Lets the core's other hardware thread run. */
static inline void gcoll_relax_(void)
{
#if defined(__x86_64__)
    __asm__ volatile("pause");
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static inline void gcoll_yield_(void)
{
#if __STDC_HOSTED__ && defined(__linux__)
    sched_yield();
#endif
}

/* Ends early on a signal, or when `descriptor`, which may be -1, turns readable. */
static inline void gcoll_sleep_(int descriptor, uint64_t nanoseconds)
{
#if __STDC_HOSTED__ && defined(__linux__)
    struct pollfd watched = {descriptor, POLLIN, 0};
    const struct timespec time = {(time_t)(nanoseconds / 1000000000),
                                  (long)(nanoseconds % 1000000000)};
    gcoll_ppoll_(&watched, 1, &time, NULL);
#else
    (void)descriptor, (void)nanoseconds;
#endif
}

#endif
