/* The Linux calls that -std=c11 hides. A header may not define a feature-test macro, so they are
 * declared here under private names, bound to libc's symbols. 64-bit targets only. */
#ifndef GCOLL_OS_LINUX_H
#define GCOLL_OS_LINUX_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

int gcoll_clock_gettime_(int clock, struct timespec *time) __asm__("clock_gettime");
int gcoll_ppoll_(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                 const void *signals) __asm__("ppoll");
int gcoll_posix_fallocate_(int descriptor, off_t offset, off_t bytes) __asm__("posix_fallocate");
int gcoll_madvise_(void *address, size_t bytes, int advice) __asm__("madvise");
int gcoll_accept4_(int socket, void *address, void *bytes, int flags) __asm__("accept4");
int gcoll_getentropy_(void *buffer, size_t bytes) __asm__("getentropy");
int gcoll_sched_getaffinity_(pid_t pid, size_t bytes, void *mask) __asm__("sched_getaffinity");
ssize_t gcoll_process_vm_readv_(pid_t pid, const struct iovec *local, unsigned long locals,
                                const struct iovec *remote, unsigned long remotes,
                                unsigned long flags) __asm__("process_vm_readv");
long gcoll_syscall_(long number, ...) __asm__("syscall");
/* This one's header clashes with linux/if.h. */
unsigned gcoll_if_nametoindex_(const char *name) __asm__("if_nametoindex");
extern char **gcoll_environ_ __asm__("environ");

#ifdef __cplusplus
}
#endif

enum { GCOLL_CLOCK_MONOTONIC_ = 1, GCOLL_MADV_REMOVE_ = 9, GCOLL_F_DUPFD_CLOEXEC_ = 1030 };

#ifdef O_TMPFILE
enum { GCOLL_O_NAMELESS_ = O_TMPFILE | O_CLOEXEC };
#else
enum { GCOLL_O_NAMELESS_ = __O_TMPFILE | __O_CLOEXEC };
#endif

#endif
