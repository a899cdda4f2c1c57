/* An allocator that counts, spoils what it gives, and can be told to fail. */
#ifndef GCOLL_TESTS_HEAP_H
#define GCOLL_TESTS_HEAP_H

#include <stdlib.h>
#include <string.h>

static struct {
    long calls, live;
    long failing; /* The number of the call that fails; 0 for none. */
} heap;

static inline void *allocate(size_t bytes, void *context)
{
    (void)context;
    if (++heap.calls == heap.failing)
        return NULL;
    heap.live++;
    return memset(malloc(bytes), 0xa5, bytes);
}

static inline void release(void *pointer, void *context)
{
    (void)context;
    heap.live--;
    free(pointer);
}

#endif
