/* Private helpers: allocation, error sentences and structs that grow. */
#ifndef GCOLL_UTIL_H
#define GCOLL_UTIL_H

#include "collective.h"
#include "os/libc.h"

/* Returns from the caller unless `call` gives GCOLL_OK. */
#define GCOLL_TRY_(call)                                                                           \
    do {                                                                                           \
        const gcoll_status tried_ = (call);                                                        \
        if (tried_ != GCOLL_OK)                                                                    \
            return tried_;                                                                         \
    } while (0)

enum { GCOLL_LINE_ = 64 }; /* Bytes in a cache line. */

/* A sentence on a failure. */
typedef struct gcoll_error_ {
    char text[400];
} gcoll_error_;

__attribute__((format(printf, 2, 3))) static inline void gcoll_write_error_(gcoll_error_ *error,
                                                                            const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

/* Writes the sentence and gives `status`. A macro, so that compilers see which status it is. */
#define GCOLL_FAIL_(error, status, ...) (gcoll_write_error_((error), __VA_ARGS__), (status))

static inline size_t gcoll_min_(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t gcoll_max_(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline size_t gcoll_round_up_(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & ~(unit - 1);
}

/* Whether a range holds the whole of a part. */
static inline bool gcoll_holds_(const void *start, size_t bytes, const void *part,
                                size_t part_bytes)
{
    const size_t into = (uintptr_t)part - (uintptr_t)start;
    return into < bytes && part_bytes <= bytes - into;
}

/* FNV-1a. */
static inline uint64_t gcoll_hash_(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

static inline void *gcoll_allocate_(const gcoll_allocator *allocator, size_t bytes)
{
    return allocator->allocate ? allocator->allocate(bytes, allocator->context)
                               : GCOLL_IF_HOSTED_(malloc(bytes), NULL);
}

/* From calloc, pages that are never used take no memory. */
static inline void *gcoll_allocate_zeroed_(const gcoll_allocator *allocator, size_t bytes)
{
    if (!allocator->allocate)
        return GCOLL_IF_HOSTED_(calloc(1, bytes), NULL);
    void *pointer = gcoll_allocate_(allocator, bytes);
    return pointer ? memset(pointer, 0, bytes) : NULL;
}

static inline void gcoll_release_(const gcoll_allocator *allocator, void *pointer)
{
    if (!allocator->allocate)
        GCOLL_IF_HOSTED_(free(pointer), (void)0);
    else if (pointer && allocator->release)
        allocator->release(pointer, allocator->context);
}

/* Copies a public struct that begins with its size. Fields that `theirs` lacks become zero, and
 * so does everything if it is null. */
static inline void gcoll_adopt_(void *ours, size_t bytes, const void *theirs)
{
    const size_t stated = theirs ? *(const size_t *)theirs : 0;
    if (theirs && (stated == 0 || stated >= bytes)) {
        memcpy(ours, theirs, bytes);
        return;
    }
    memset(ours, 0, bytes);
    if (theirs)
        memcpy(ours, theirs, stated);
}

#endif
