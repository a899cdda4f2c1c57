#include "bare.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include <gcoll/os/cache.h>

enum { LINES = 64, INLINE = 56, SLOTS = 4, SLOT = 128 << 10, PIECE = 32 << 10 };
enum { STREAM_FROM = 4 << 10, READ_FROM = 256 << 10 };

/* What one process writes. */
typedef struct side {
    struct {
        char data[INLINE];
        uint64_t number;
    } lines[LINES];
    uint64_t taken, padding[15];
    char slots[SLOTS][SLOT];
} side;

static side *mine, *theirs;
static size_t me;
static uint64_t sent, seen; /* The latter is their `taken`, as last read. */
static bool streams;

size_t bare_bytes(void)
{
    return 2 * sizeof(side);
}

void bare_start(void *shared, int rank)
{
    me = (size_t)rank;
    mine = (side *)shared + rank;
    theirs = (side *)shared + !rank;
}

static void put(const void *data, size_t bytes)
{
    while (sent - seen >= (bytes > INLINE ? SLOTS : LINES))
        seen = __atomic_load_n(&theirs->taken, __ATOMIC_ACQUIRE);
    char *to = bytes > INLINE ? mine->slots[sent % SLOTS] : mine->lines[sent % LINES].data;
    gcoll_copy_bytes_(to, data, bytes, streams && bytes >= STREAM_FROM);
    __atomic_store_n(&mine->lines[sent % LINES].number, sent + 1, __ATOMIC_RELEASE);
    sent++;
}

/* Copies the next message to `out`, or with `own` adds the two. */
static void take(void *restrict out, const float *restrict own, size_t bytes)
{
    const uint64_t n = mine->taken;
    while (__atomic_load_n(&theirs->lines[n % LINES].number, __ATOMIC_ACQUIRE) != n + 1)
        continue;
    const void *from = bytes > INLINE ? theirs->slots[n % SLOTS] : theirs->lines[n % LINES].data;
    if (!own)
        memcpy(out, from, bytes);
    for (size_t i = 0; own && i < bytes / sizeof *own; i++)
        ((float *)out)[i] = own[i] + ((const float *)from)[i];
    __atomic_store_n(&mine->taken, n + 1, __ATOMIC_RELEASE);
}

/* Any of the three may be null. */
static void swap(const char *in, char *out, const char *own, size_t bytes, size_t piece)
{
    for (size_t at = 0; at < bytes; at += piece) {
        const size_t part = gcoll_min_(bytes - at, piece);
        if (in)
            put(in + at, part);
        if (out)
            take(out + at, own ? (const void *)(own + at) : NULL, part);
    }
}

static void barrier(void)
{
    char nothing = 0;
    swap(&nothing, &nothing, NULL, 1, 1);
}

/* Each reads the other's bytes where they lie. */
static void read_across(const char *in, char *out, size_t bytes)
{
    const uintptr_t here[2] = {(uintptr_t)getpid(), (uintptr_t)in};
    uintptr_t there[2];
    put(here, sizeof here);
    take(there, NULL, sizeof there);
    if (process_vm_readv((pid_t)there[0], &(struct iovec){out, bytes}, 1,
                         &(struct iovec){(void *)there[1], bytes}, 1, 0) != (ssize_t)bytes)
        swap(in, out, NULL, bytes, SLOT);
    barrier();
}

static void run(const gcoll_args *a)
{
    const size_t bytes = a->count * sizeof(float), own = me * bytes, other = bytes - own;
    const char *in = a->in;
    char *out = a->out;
    const bool gathers = a->collective == GCOLL_ALLGATHER, leads = a->root == (int)me;
    if (a->collective == GCOLL_BARRIER) {
        barrier();
    } else if (a->collective == GCOLL_ALLREDUCE) {
        swap(in, out, in, bytes, SLOT);
    } else if (a->collective == GCOLL_REDUCE_SCATTER) {
        swap(in + other, out, in + own, bytes, SLOT);
    } else if (a->collective == GCOLL_BCAST) {
        swap(leads ? out : NULL, leads ? NULL : out, NULL, bytes, PIECE);
    } else {
        if (bytes >= READ_FROM)
            read_across(gathers ? in : in + other, out + other, bytes);
        else
            swap(gathers ? in : in + other, out + other, NULL, bytes, SLOT);
        memcpy(out + own, gathers ? in : in + own, bytes);
    }
}

void bare_plain(const gcoll_args *a)
{
    streams = false;
    run(a);
}

void bare_streaming(const gcoll_args *a)
{
    streams = true;
    run(a);
}
