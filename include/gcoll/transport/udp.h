/* A datagram service over IPv4 UDP, for gcoll_multicast_open. Its packets cross no router. */
#ifndef GCOLL_TRANSPORT_UDP_H
#define GCOLL_TRANSPORT_UDP_H

#include <netinet/in.h>

#include "../config.h"
#include "../datagrams.h"
#include "../os/socket.h"

enum {
    GCOLL_UDP_PORT_ = 29471, /* Jobs share it, and are kept apart by their groups. */
    GCOLL_UDP_HEADERS_ = 28, /* IP's and UDP's. */
    GCOLL_UDP_MTU_ = 9000,   /* The most that is used: larger datagrams make the queue too short. */
    GCOLL_UDP_BUFFER_ = 8 << 20 /* What is asked for. The kernel caps it at net.core.rmem_max. */
};

/* struct ip_mreqn, which -std=c11 hides. */
typedef struct gcoll_udp_membership_ {
    struct in_addr group, address;
    int interface;
} gcoll_udp_membership_;

typedef struct gcoll_udp_ {
    int in, out; /* The second is connected to the group, and so knows its route's MTU. */
    gcoll_allocator allocator;
    gcoll_error_ error;
    char interface[64];
    char datagram[GCOLL_UDP_MTU_];
} gcoll_udp_;

static inline gcoll_status gcoll_udp_check_(gcoll_udp_ *u, const char *what, int result)
{
    if (result >= 0)
        return GCOLL_OK;
    const bool routeless = errno == ENETUNREACH || errno == ENODEV;
    return GCOLL_FAIL_(&u->error, GCOLL_ERR_SYSTEM, "UDP could not %s: %s%s", what, strerror(errno),
                       routeless ? "; name a multicast interface that is up, or add a route" : "");
}

static inline gcoll_status gcoll_udp_socket_(gcoll_udp_ *u, int *made)
{
    *made = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    gcoll_lift_(made);
    return gcoll_udp_check_(u, "open a socket", *made);
}

static inline int gcoll_udp_option_(int socket, int level, int name)
{
    int value = 0;
    socklen_t bytes = sizeof value;
    return getsockopt(socket, level, name, &value, &bytes) ? -1 : value;
}

/* The kernel charges a datagram for its whole buffer, which may be twice its size and more. */
static inline gcoll_status gcoll_udp_measure_(gcoll_udp_ *u, gcoll_datagram_limits *limits)
{
    const int mtu = gcoll_udp_option_(u->out, IPPROTO_IP, IP_MTU);
    GCOLL_TRY_(gcoll_udp_check_(u, "learn the MTU", mtu));
    const int buffer = gcoll_udp_option_(u->in, SOL_SOCKET, SO_RCVBUF);
    GCOLL_TRY_(gcoll_udp_check_(u, "learn its buffer's size", buffer));
    limits->bytes = gcoll_min_((size_t)mtu, GCOLL_UDP_MTU_) - GCOLL_UDP_HEADERS_;
    limits->depth = (size_t)buffer / (2 * limits->bytes + 1024);
    return GCOLL_OK;
}

__attribute__((cold)) static inline gcoll_status gcoll_udp_join_(void *context, uint32_t group,
                                                                 gcoll_datagram_limits *limits)
{
    gcoll_udp_ *u = (gcoll_udp_ *)context;
    const int on = 1, buffer = GCOLL_UDP_BUFFER_;
    gcoll_udp_membership_ member = {{htonl(group)}, {0}, 0};
    struct sockaddr_in to;
    memset(&to, 0, sizeof to);
    to.sin_family = AF_INET;
    to.sin_port = htons(GCOLL_UDP_PORT_);
    to.sin_addr = member.group;
    const struct sockaddr *address = (const struct sockaddr *)&to;
    if (u->interface[0] && !(member.interface = (int)gcoll_if_nametoindex_(u->interface)))
        return GCOLL_FAIL_(&u->error, GCOLL_ERR_SYSTEM, "there is no network interface '%s'",
                           u->interface);
    GCOLL_TRY_(gcoll_udp_socket_(u, &u->in));
    GCOLL_TRY_(gcoll_udp_socket_(u, &u->out));
    setsockopt(u->in, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(u->in, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
    GCOLL_TRY_(gcoll_udp_check_(u, "bind to the group", bind(u->in, address, sizeof to)));
    GCOLL_TRY_(gcoll_udp_check_(
        u, "join", setsockopt(u->in, IPPROTO_IP, IP_ADD_MEMBERSHIP, &member, sizeof member)));
    GCOLL_TRY_(
        gcoll_udp_check_(u, "choose the interface",
                         setsockopt(u->out, IPPROTO_IP, IP_MULTICAST_IF, &member, sizeof member)));
    GCOLL_TRY_(gcoll_udp_check_(u, "reach the group", connect(u->out, address, sizeof to)));
    return gcoll_udp_measure_(u, limits);
}

static inline gcoll_status gcoll_udp_send_(void *context, const void *head, size_t head_bytes,
                                           const void *body, size_t body_bytes)
{
    gcoll_udp_ *u = (gcoll_udp_ *)context;
    const struct iovec parts[2] = {{(void *)(uintptr_t)head, head_bytes},
                                   {(void *)(uintptr_t)body, body_bytes}};
    if (writev(u->out, parts, 2) >= 0)
        return GCOLL_OK;
    return errno == EAGAIN || errno == ENOBUFS ? GCOLL_AGAIN : gcoll_udp_check_(u, "send", -1);
}

static inline gcoll_status gcoll_udp_recv_(void *context, const void **data, size_t *bytes)
{
    gcoll_udp_ *u = (gcoll_udp_ *)context;
    const ssize_t got = recv(u->in, u->datagram, sizeof u->datagram, 0);
    if (got < 0)
        return errno == EAGAIN ? GCOLL_AGAIN : gcoll_udp_check_(u, "receive", -1);
    *data = u->datagram;
    *bytes = (size_t)got;
    return GCOLL_OK;
}

/* The socket stays readable while a datagram waits. */
static inline gcoll_status gcoll_udp_arm_(void *context, int *descriptor)
{
    *descriptor = ((const gcoll_udp_ *)context)->in;
    return GCOLL_OK;
}

static inline const char *gcoll_udp_error_(void *context)
{
    return ((const gcoll_udp_ *)context)->error.text;
}

static inline void gcoll_udp_close_(void *context)
{
    gcoll_udp_ *u = (gcoll_udp_ *)context;
    const gcoll_allocator allocator = u->allocator;
    gcoll_close_(&u->in);
    gcoll_close_(&u->out);
    gcoll_release_(&allocator, u);
}

/** Gives the service, which opens no socket until it joins a group. Of `config`, which may be null,
 *  it uses multicast_interface, the allocator and the log. */
GCOLL_API gcoll_status gcoll_udp_open(const gcoll_config *config, gcoll_datagrams *datagrams)
{
    const gcoll_config c = gcoll_config_complete_(config);
    if (!datagrams)
        return gcoll_log_(&c, "opening UDP needs `datagrams`"), GCOLL_ERR_ARGUMENT;
    gcoll_udp_ *u = (gcoll_udp_ *)gcoll_allocate_zeroed_(&c.allocator, sizeof *u);
    if (!u)
        return gcoll_log_(&c, "no memory for UDP"), GCOLL_ERR_MEMORY;
    const gcoll_datagrams made = {sizeof made,
                                  u,
                                  gcoll_udp_join_,
                                  gcoll_udp_send_,
                                  gcoll_udp_recv_,
                                  gcoll_udp_arm_,
                                  gcoll_udp_error_,
                                  gcoll_udp_close_,
                                  {NULL}};
    u->in = u->out = -1;
    u->allocator = c.allocator;
    if (c.multicast_interface)
        snprintf(u->interface, sizeof u->interface, "%s", c.multicast_interface);
    *datagrams = made;
    return GCOLL_OK;
}

#endif
