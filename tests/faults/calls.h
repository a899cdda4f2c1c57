/* The library's allocations and calls of libc, counted, and made to fail. A sleep in one of them
 * lasts a millisecond at most. */
#ifndef GCOLL_TESTS_FAULTS_CALLS_H
#define GCOLL_TESTS_FAULTS_CALLS_H

#include <gcoll/types.h>

/* A name, what the call gives when it fails, and its errno. One with no errno is only counted. */
#define CALLS(X)                                                                                   \
    X(accept4, -1, ENOMEM)                                                                         \
    X(bind, -1, ENOMEM)                                                                            \
    X(close, -1, EIO)                                                                              \
    X(connect, -1, ENOBUFS)                                                                        \
    X(epoll_create1, -1, EMFILE)                                                                   \
    X(epoll_ctl, -1, ENOSPC)                                                                       \
    X(epoll_wait, -1, EINTR)                                                                       \
    X(fclose, EOF, EIO)                                                                            \
    X(fcntl, -1, EMFILE)                                                                           \
    X(fopen, 0, EMFILE)                                                                            \
    X(fputs, EOF, ENOSPC)                                                                          \
    X(fread, 0, EIO)                                                                               \
    X(freeaddrinfo, 0, 0)                                                                          \
    X(fstat, -1, ENOMEM)                                                                           \
    X(fstatvfs, -1, ENOMEM)                                                                        \
    X(getaddrinfo, EAI_MEMORY, ENOMEM)                                                             \
    X(getcwd, 0, ENOENT)                                                                           \
    X(getentropy, -1, ENOSYS)                                                                      \
    X(getrlimit, -1, EPERM)                                                                        \
    X(getsockopt, -1, ENOBUFS)                                                                     \
    X(if_nametoindex, 0, EMFILE)                                                                   \
    X(listen, -1, EADDRINUSE)                                                                      \
    X(madvise, -1, EINVAL)                                                                         \
    X(mmap, -1, ENOMEM)                                                                            \
    X(munmap, -1, ENOMEM)                                                                          \
    X(open, -1, EOPNOTSUPP)                                                                        \
    X(poll, -1, EINTR)                                                                             \
    X(posix_fallocate, ENOSPC, ENOSPC)                                                             \
    X(ppoll, -1, EINTR)                                                                            \
    X(process_vm_readv, -1, ESRCH)                                                                 \
    X(recv, -1, ENOMEM)                                                                            \
    X(recvmsg, -1, ENOMEM)                                                                         \
    X(sched_getaffinity, -1, EINVAL)                                                               \
    X(send, -1, ENOBUFS)                                                                           \
    X(sendmsg, -1, ENOBUFS)                                                                        \
    X(setsockopt, -1, ENOMEM)                                                                      \
    X(shm_open, -1, EMFILE)                                                                        \
    X(shm_unlink, -1, EACCES)                                                                      \
    X(socket, -1, EMFILE)                                                                          \
    X(stat, -1, ENOMEM)                                                                            \
    X(syscall, -1, EMFILE)                                                                         \
    X(uname, -1, EPERM)                                                                            \
    X(writev, -1, ENOMEM)

#define CALL_NUMBER(name, ...) CALL_##name,
typedef enum call_kind { CALL_allocate, CALLS(CALL_NUMBER) CALL_COUNT } call_kind;

#define CALL_BIT(name) (UINT64_C(1) << CALL_##name)

/* One process's calls. */
typedef struct calls {
    call_kind failing;
    long nth;         /* Of those, from 1; 0 for none. */
    uint64_t refused; /* The CALL_BITs of calls that always fail. */
    bool severs;      /* A send or a recv fails with its connection, and not for a moment. */
    bool interrupted; /* Every other call that can sleep ends with EINTR. */
    long made[CALL_COUNT], failed[CALL_COUNT];
} calls;

/* While it is null, calls pass unseen. */
extern calls *own_calls;

extern const gcoll_allocator calls_allocator;

const char *call_name(call_kind c);
int call_error(call_kind c);

/* Whether an allocation, a list of addresses or a name in /dev/shm is left. */
bool calls_left_something(const calls *c);

#endif
