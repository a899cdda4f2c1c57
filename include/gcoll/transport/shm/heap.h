/* gcoll_alloc's memory. Each rank's heap is a sparse stretch of the segment's file, which a peer
 * maps when it first needs to. Offsets name file pages, so a peer's mapping is never stale. */
#ifndef GCOLL_TRANSPORT_SHM_HEAP_H
#define GCOLL_TRANSPORT_SHM_HEAP_H

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "state.h"

enum { GCOLL_SHM_HEAP_BITS_ = 40 };

static inline size_t gcoll_shm_heap_start_(int rank)
{
    return (size_t)(rank + 1) << GCOLL_SHM_HEAP_BITS_;
}

/* Takes the pages now, since a touch of one that cannot be had is a bus error. Gives an errno. */
static inline int gcoll_shm_reserve_(const gcoll_shm_ *shm, size_t offset, size_t bytes)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + bytes > limit.rlim_cur)
        return EFBIG; /* Rather than SIGXFSZ. */
    for (size_t done = 0;
         done < bytes;) { /* In parts, or frequent signals would undo it for ever. */
        const size_t part = gcoll_min_(bytes - done, (size_t)1 << 20);
        const int error = gcoll_posix_fallocate_(shm->file, (off_t)(offset + done), (off_t)part);
        if (error && error != EINTR)
            return error;
        done += error ? 0 : part;
    }
    return 0;
}

/* Maps a part of a rank's heap, and puts it in a list before `*link`. Null sets errno. */
static inline gcoll_shm_span_ *gcoll_shm_map_(gcoll_shm_ *shm, int rank, size_t offset,
                                              size_t bytes, gcoll_shm_span_ **link)
{
    const int access = rank == shm->bootstrap.rank ? PROT_READ | PROT_WRITE : PROT_READ;
    void *start = mmap(NULL, bytes, access, MAP_SHARED, shm->file,
                       (off_t)(gcoll_shm_heap_start_(rank) + offset));
    if (start == MAP_FAILED)
        return NULL;
    const gcoll_shm_span_ mapped = {*link, (char *)start, bytes, offset};
    gcoll_shm_span_ *span = (gcoll_shm_span_ *)gcoll_allocate_(&shm->allocator, sizeof *span);
    if (!span) {
        munmap(start, bytes);
        errno = ENOMEM;
        return NULL;
    }
    *span = mapped;
    return *link = span;
}

static inline void gcoll_shm_unmap_(gcoll_shm_ *shm, gcoll_shm_span_ **link)
{
    gcoll_shm_span_ *span = *link;
    *link = span->next;
    munmap(span->start, span->bytes);
    gcoll_release_(&shm->allocator, span);
}

static inline void gcoll_shm_release_(void *context, void *pointer)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    gcoll_shm_span_ **link = &shm->heap;
    while (*link && (*link)->start != pointer)
        link = &(*link)->next;
    if (!*link)
        return;
    if (getpid() == shm->owner)
        gcoll_madvise_(pointer, (*link)->bytes, GCOLL_MADV_REMOVE_);
    gcoll_shm_unmap_(shm, link);
}

/* Asked first, so that a hopeless request does not fill memory to find out. */
static inline bool gcoll_shm_fits_(const gcoll_shm_ *shm, size_t offset, size_t bytes)
{
    struct statvfs space;
    const bool limited = !fstatvfs(shm->file, &space) && space.f_blocks;
    return offset + bytes <= (size_t)1 << GCOLL_SHM_HEAP_BITS_ &&
           (!limited || bytes / space.f_frsize <= space.f_bavail);
}

/* Takes the first gap that fits. */
static inline gcoll_status gcoll_shm_allocate_(void *context, size_t bytes, void **pointer)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    const int rank = shm->bootstrap.rank;
    const size_t whole =
        gcoll_round_up_(gcoll_min_(bytes, SIZE_MAX / 2), (size_t)sysconf(_SC_PAGESIZE));
    size_t offset = 0;
    gcoll_shm_span_ **link = &shm->heap;
    for (; *link && (*link)->offset - offset < whole; link = &(*link)->next)
        offset = (*link)->offset + (*link)->bytes;
    int error = gcoll_shm_fits_(shm, offset, whole) ? 0 : ENOSPC;
    const gcoll_shm_span_ *span = error ? NULL : gcoll_shm_map_(shm, rank, offset, whole, link);
    if (span)
        error = gcoll_shm_reserve_(shm, gcoll_shm_heap_start_(rank) + offset, whole);
    else if (!error)
        error = errno;
    if (span && !error) {
        *pointer = span->start;
        return GCOLL_OK;
    }
    if (span)
        gcoll_shm_release_(shm, span->start);
    return GCOLL_FAIL_(&shm->error, GCOLL_ERR_MEMORY, "could not take %zu bytes of /dev/shm: %s",
                       bytes, strerror(error));
}

/* Where a buffer lies in this rank's heap, or GCOLL_SHM_NO_HEAP_. */
static inline uint64_t gcoll_shm_heap_offset_(const gcoll_shm_ *shm, const void *data, size_t bytes)
{
    for (const gcoll_shm_span_ *span = shm->heap; span; span = span->next) {
        if (gcoll_holds_(span->start, span->bytes, data, bytes))
            return span->offset + ((uintptr_t)data - (uintptr_t)span->start);
    }
    return GCOLL_SHM_NO_HEAP_;
}

/* An offer's bytes in a peer's heap; null if they are not there or cannot be mapped. A window that
 * is outgrown stays, since there may be loans in it. */
static inline const char *gcoll_shm_view_(gcoll_shm_ *shm, int rank, const gcoll_shm_note_ *offer)
{
    gcoll_shm_span_ **windows = &shm->peers[rank].windows;
    if (offer->offset == GCOLL_SHM_NO_HEAP_)
        return NULL;
    const size_t end = offer->offset + offer->bytes;
    if ((!*windows || (*windows)->bytes < end) && !gcoll_shm_map_(shm, rank, 0, 2 * end, windows))
        return NULL;
    return (*windows)->start + offer->offset;
}

#endif
