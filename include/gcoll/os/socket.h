/* Unix sockets with abstract names, which vanish with their process and leave no file. */
#ifndef GCOLL_OS_SOCKET_H
#define GCOLL_OS_SOCKET_H

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "../util.h"
#include "linux.h"

/* SO_PEERCRED, which -std=c11 hides. */
#ifdef __powerpc__
enum { GCOLL_SO_PEERCRED_ = 21 };
#else
enum { GCOLL_SO_PEERCRED_ = 17 };
#endif

typedef struct gcoll_socket_name_ {
    struct sockaddr_un address;
    socklen_t bytes;
} gcoll_socket_name_;

/* "gcoll-", the number in hexadecimal, then the text. */
static inline gcoll_socket_name_ gcoll_name_socket_(uint64_t number, const char *text)
{
    gcoll_socket_name_ name;
    char *path = name.address.sun_path + 1;
    memset(&name, 0, sizeof name);
    name.address.sun_family = AF_UNIX;
    snprintf(path, sizeof name.address.sun_path - 1, "gcoll-%llx%.80s", (unsigned long long)number,
             text);
    name.bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(path));
    return name;
}

static inline int gcoll_socket_(int type)
{
    return socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Whether an errno asks for another try. A lack of the kernel's buffers leaves a link as it was. */
static inline bool gcoll_is_transient_(int error)
{
    return error == EAGAIN || error == ENOBUFS || error == ENOMEM;
}

static inline void gcoll_close_(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Moves a descriptor off the standard streams' numbers, where a stray print would write to it. */
static inline void gcoll_lift_(int *descriptor)
{
    if (*descriptor < 0 || *descriptor > STDERR_FILENO)
        return;
    const int lifted = fcntl(*descriptor, GCOLL_F_DUPFD_CLOEXEC_, STDERR_FILENO + 1);
    close(*descriptor);
    *descriptor = lifted;
}

/* Whether the other end of a connection belongs to this process's user. */
static inline bool gcoll_same_user_(int connection)
{
    struct {
        pid_t pid;
        uid_t uid;
        gid_t gid;
    } peer;
    socklen_t bytes = sizeof peer;
    return !getsockopt(connection, SOL_SOCKET, GCOLL_SO_PEERCRED_, &peer, &bytes) &&
           peer.uid == geteuid();
}

/* Has the kernel drop the datagrams that do not begin with a word. An abstract name has no
 * permissions, so this is what keeps strangers out of the queue. */
static inline void gcoll_admit_only_(int socket, uint64_t word)
{
    enum { attach_filter = 26, load = 0x20, jump_if_equal = 0x15, keep_bytes = 0x06 };
    uint32_t halves[2];
    memcpy(halves, &word, sizeof halves);
    const struct {
        uint16_t code;
        uint8_t then, otherwise;
        uint32_t operand;
    } steps[] = {{load, 0, 0, 0},
                 {jump_if_equal, 0, 3, ntohl(halves[0])},
                 {load, 0, 0, 4},
                 {jump_if_equal, 0, 1, ntohl(halves[1])},
                 {keep_bytes, 0, 0, sizeof word},
                 {keep_bytes, 0, 0, 0}};
    const struct {
        unsigned short count;
        const void *steps;
    } filter = {sizeof steps / sizeof *steps, steps};
    setsockopt(socket, SOL_SOCKET, attach_filter, &filter, sizeof filter);
}

/* A datagram of one word, with room for one descriptor. */
typedef struct gcoll_envelope_ {
    uint64_t word;
    struct iovec part;
    struct msghdr header;
    size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)];
} gcoll_envelope_;

static inline void gcoll_envelope_init_(gcoll_envelope_ *e, uint64_t word)
{
    memset(e, 0, sizeof *e);
    e->word = word;
    e->part.iov_base = &e->word;
    e->part.iov_len = sizeof e->word;
    e->header.msg_iov = &e->part;
    e->header.msg_iovlen = 1;
    e->header.msg_control = e->control;
    e->header.msg_controllen = sizeof e->control;
}

/* Sends a word, and a descriptor unless it is -1. Gives 0 or an errno. */
static inline int gcoll_send_word_(int from, gcoll_socket_name_ to, uint64_t word, int descriptor)
{
    gcoll_envelope_ e;
    gcoll_envelope_init_(&e, word);
    e.header.msg_name = &to.address;
    e.header.msg_namelen = to.bytes;
    struct cmsghdr rights;
    memset(&rights, 0, sizeof rights);
    rights.cmsg_len = CMSG_LEN(sizeof descriptor);
    rights.cmsg_level = SOL_SOCKET;
    rights.cmsg_type = SCM_RIGHTS;
    memcpy(e.control, &rights, sizeof rights);
    memcpy((char *)e.control + CMSG_LEN(0), &descriptor, sizeof descriptor);
    if (descriptor < 0)
        e.header.msg_controllen = 0;
    return sendmsg(from, &e.header, MSG_NOSIGNAL) < 0 ? errno : 0;
}

/* Takes a datagram, if there is one. `descriptor` is -1 if none came with it. */
static inline bool gcoll_receive_word_(int at, uint64_t *word, int *descriptor)
{
    gcoll_envelope_ e;
    gcoll_envelope_init_(&e, 0);
    e.header.msg_controllen = CMSG_LEN(sizeof *descriptor);
    if (recvmsg(at, &e.header, MSG_CMSG_CLOEXEC) < 0)
        return false;
    *word = e.word;
    *descriptor = -1;
    if (e.header.msg_controllen >= CMSG_LEN(sizeof *descriptor))
        memcpy(descriptor, (char *)e.control + CMSG_LEN(0), sizeof *descriptor);
    return true;
}

#endif
