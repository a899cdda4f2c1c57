/* Sockets for tests: a port on loopback, and connections as the stream adapter's streams. */
#ifndef GCOLL_TESTS_SOCKETS_H
#define GCOLL_TESTS_SOCKETS_H

#include <gcoll/os/tcp.h>
#include <gcoll/transport/stream.h>

#include <criterion/criterion.h>

/* Binds a TCP socket to a port on loopback, and gives the address. Port 0 is any that is free. */
static inline struct sockaddr_in bind_loopback(int socket, in_port_t port)
{
    struct sockaddr_in address = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t bytes = sizeof address;
    cr_assert(!bind(socket, (struct sockaddr *)&address, bytes) &&
              !getsockname(socket, (struct sockaddr *)&address, &bytes));
    return address;
}

enum { LINK_RANKS = 24 };

/* One rank's connection to each peer; 0 for none. */
typedef int link_set[LINK_RANKS];

static inline int links_descriptor(void *mine, int peer)
{
    return ((int *)mine)[peer];
}

static inline ptrdiff_t links_read(void *mine, int peer, void *data, size_t bytes)
{
    const ssize_t got = recv(links_descriptor(mine, peer), data, bytes, MSG_DONTWAIT);
    return got > 0 ? got : got < 0 && errno == EAGAIN ? 0 : -1;
}

static inline ptrdiff_t links_write(void *mine, int peer, const void *data, size_t bytes)
{
    const int link = links_descriptor(mine, peer);
    const ssize_t put = send(link, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    return put < 0 && errno == EAGAIN ? 0 : put;
}

static inline gcoll_status links_close(void *mine)
{
    for (int peer = 0; peer < LINK_RANKS; peer++)
        if (links_descriptor(mine, peer))
            close(links_descriptor(mine, peer));
    return GCOLL_OK;
}

static inline gcoll_streams links_streams(link_set mine, int size)
{
    return (gcoll_streams){0, size, mine, links_read, links_write, links_close, links_descriptor};
}

#endif
