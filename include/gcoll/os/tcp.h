/* TCP sockets and host names. -std=c11 hides getaddrinfo and its struct, so they are declared here
 * in the manner of linux.h. */
#ifndef GCOLL_OS_TCP_H
#define GCOLL_OS_TCP_H

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "socket.h"

typedef struct gcoll_addrinfo_ {
    int flags, family, type, protocol;
    socklen_t bytes;
    struct sockaddr *address;
    char *name;
    struct gcoll_addrinfo_ *next;
} gcoll_addrinfo_;

#ifdef __cplusplus
extern "C" {
#endif

int gcoll_getaddrinfo_(const char *host, const char *port, const gcoll_addrinfo_ *hints,
                       gcoll_addrinfo_ **found) __asm__("getaddrinfo");
void gcoll_freeaddrinfo_(gcoll_addrinfo_ *found) __asm__("freeaddrinfo");
const char *gcoll_gai_strerror_(int error) __asm__("gai_strerror");

#ifdef __cplusplus
}
#endif

enum { GCOLL_AI_NUMERICHOST_ = 4, GCOLL_EAI_NONAME_ = -2, GCOLL_EAI_AGAIN_ = -3 };

/* Gives 0 and a list to free, or an error for gcoll_gai_strerror_. */
static inline int gcoll_resolve_(const char *host, int flags, gcoll_addrinfo_ **found)
{
    const gcoll_addrinfo_ hints = {flags, AF_UNSPEC, SOCK_STREAM, 0, 0, NULL, NULL, NULL};
    return gcoll_getaddrinfo_(host, NULL, &hints, found);
}

/* IPv4 and IPv6 addresses have their port at the same place. */
static inline void gcoll_set_port_(struct sockaddr *address, int port)
{
    const uint16_t wire = htons((uint16_t)port);
    memcpy((char *)address + offsetof(struct sockaddr_in, sin_port), &wire, sizeof wire);
}

/* A socket that never blocks or delays, and whose port is free again as soon as it closes. */
static inline int gcoll_tcp_socket_(int family)
{
    const int on = 1, off = 0, made = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0)
        return made;
    setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (family == AF_INET6)
        setsockopt(made, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    return made;
}

#endif
