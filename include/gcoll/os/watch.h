/* One descriptor to sleep on in place of two. Off Linux there is none, and waits nap. */
#ifndef GCOLL_OS_WATCH_H
#define GCOLL_OS_WATCH_H

#include <string.h>

#ifdef __linux__
#include <sys/epoll.h>

#include "linux.h"
#endif

/* Gives a descriptor that is readable when either of two is, or -1. It is kept in `*both`, which
 * starts as -1. */
static inline int gcoll_watch_both_(int *both, int one, int other)
{
#ifdef __linux__
    struct epoll_event event;
    memset(&event, 0, sizeof event);
    event.events = EPOLLIN;
    if (*both < 0)
        *both = epoll_create1(EPOLL_CLOEXEC);
    if ((!epoll_ctl(*both, EPOLL_CTL_ADD, one, &event) || errno == EEXIST) &&
        (!epoll_ctl(*both, EPOLL_CTL_ADD, other, &event) || errno == EEXIST))
        return *both;
#endif
    return (void)both, (void)one, (void)other, -1;
}

static inline void gcoll_unwatch_(int both)
{
#ifdef __linux__
    if (both >= 0)
        close(both);
#endif
    (void)both;
}

#endif
