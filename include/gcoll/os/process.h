/* Naming a process to others on its machine, and learning that it has ended. */
#ifndef GCOLL_OS_PROCESS_H
#define GCOLL_OS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "linux.h"

enum { GCOLL_PIDFD_OPEN_ = 434 };

/* This one's number, below that of its PID namespace, or of 0 if that is unknown. Containers can
 * give two processes one number, but not in one namespace. */
static inline uint64_t gcoll_process_name_(void)
{
    struct stat space;
    const uint64_t inode = stat("/proc/self/ns/pid", &space) ? 0 : space.st_ino;
    return inode << 32 | (uint32_t)getpid();
}

/* False also if this process, whose name is `own`, cannot tell. Unlike kill, a pidfd tells of one
 * that has not been waited for. */
static inline bool gcoll_has_exited_(uint64_t name, uint64_t own)
{
    if (!(own >> 32) || name >> 32 != own >> 32 || name == own)
        return false;
    struct pollfd process = {(int)gcoll_syscall_(GCOLL_PIDFD_OPEN_, (long)(uint32_t)name, 0L),
                             POLLIN, 0};
    if (process.fd < 0)
        return errno == ESRCH;
    const bool exited = poll(&process, 1, 0) == 1;
    close(process.fd);
    return exited;
}

#endif
