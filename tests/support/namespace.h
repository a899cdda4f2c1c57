/* A network namespace of a test's own, whose loopback carries multicast. */
#ifndef GCOLL_TESTS_NAMESPACE_H
#define GCOLL_TESTS_NAMESPACE_H

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <criterion/criterion.h>

static inline void set_mtu(int mtu)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_MULTICAST};
    const int s = socket(AF_INET, SOCK_DGRAM, 0);
    cr_assert(!ioctl(s, SIOCSIFFLAGS, &request));
    request.ifr_mtu = mtu;
    cr_assert(!ioctl(s, SIOCSIFMTU, &request));
    close(s);
}

static inline void isolate(void)
{
    if (unshare(CLONE_NEWNET) && unshare(CLONE_NEWUSER | CLONE_NEWNET))
        cr_skip_test("this process may not make a network namespace");
    set_mtu(1500);
}

#endif
