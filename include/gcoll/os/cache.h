/* The size of the last cache, copies that go round it, and a prefetch. */
#ifndef GCOLL_OS_CACHE_H
#define GCOLL_OS_CACHE_H

#include "../util.h"

#if __STDC_HOSTED__ && defined(__linux__)
#include <unistd.h>
#endif

/* The usual size, unless the C library knows of a smaller one. A larger one is the sum of several,
 * as glibc gives for AMD's processors, or serves many more cores. */
static inline size_t gcoll_cache_bytes_(void)
{
    const size_t usual = 32 << 20;
#ifdef _SC_LEVEL3_CACHE_SIZE
    const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (bytes > 0)
        return gcoll_min_((size_t)bytes, usual);
#endif
    return usual;
}

/* Fetches a line in order to write it. */
static inline void gcoll_claim_line_(const void *line)
{
#ifdef __x86_64__ /* The builtin would fetch it only to read, unless the includer has -mprfchw. */
    __asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Copies with streaming stores, which do not first fetch the lines that they write. */
static inline void gcoll_copy_uncached_(char *to, const char *from, size_t bytes)
{
#ifdef __x86_64__
    const size_t head = gcoll_min_(-(uintptr_t)to % GCOLL_LINE_, bytes);
    memcpy(to, from, head);
    for (to += head, from += head, bytes -= head; bytes >= GCOLL_LINE_;
         to += GCOLL_LINE_, from += GCOLL_LINE_, bytes -= GCOLL_LINE_)
        __asm__ volatile("movups (%1), %%xmm0\n movups 16(%1), %%xmm1\n"
                         "movups 32(%1), %%xmm2\n movups 48(%1), %%xmm3\n"
                         "movntps %%xmm0, (%0)\n movntps %%xmm1, 16(%0)\n"
                         "movntps %%xmm2, 32(%0)\n movntps %%xmm3, 48(%0)"
                         :
                         : "r"(to), "r"(from)
                         : "xmm0", "xmm1", "xmm2", "xmm3", "memory");
    /* Nothing else orders these stores before later ones. */
    __asm__ volatile("sfence" : : : "memory");
#endif
    memcpy(to, from, bytes);
}

static inline void gcoll_copy_bytes_(void *to, const void *from, size_t bytes, bool streams)
{
    if (streams)
        gcoll_copy_uncached_((char *)to, (const char *)from, bytes);
    else if (bytes)
        memcpy(to, from, bytes);
}

#endif
