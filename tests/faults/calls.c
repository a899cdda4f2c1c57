#include "calls.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>

#include "support/heap.h"

#define ROW(name, failure, error) {#name, failure, error},
static const struct {
    const char *name;
    long failure;
    int error;
} rows[] = {{"allocate", 0, ENOMEM}, CALLS(ROW)};

calls *own_calls;

const char *call_name(call_kind c)
{
    return rows[c].name;
}

int call_error(call_kind c)
{
    return rows[c].error;
}

static long unpaired(const calls *c, call_kind take, call_kind give_back)
{
    return c->made[take] - c->failed[take] - c->made[give_back];
}

bool calls_left_something(const calls *c)
{
    return heap.live || unpaired(c, CALL_getaddrinfo, CALL_freeaddrinfo) ||
           unpaired(c, CALL_shm_open, CALL_shm_unlink);
}

/* The library's sockets never block, so calls on them are not among these. */
static bool is_interrupted(call_kind c)
{
    return own_calls && own_calls->interrupted &&
           (rows[c].error == EINTR || c == CALL_posix_fallocate || c == CALL_close);
}

static bool fails(call_kind c)
{
    if (!own_calls)
        return false;
    const long n = ++own_calls->made[c];
    const bool failing = (c == own_calls->failing && n == own_calls->nth) ||
                         own_calls->refused >> c & 1 || (is_interrupted(c) && n % 2);
    own_calls->failed[c] += failing;
    return failing;
}

static void *allocate_or_fail(size_t bytes, void *context)
{
    return fails(CALL_allocate) ? NULL : allocate(bytes, context);
}

const gcoll_allocator calls_allocator = {allocate_or_fail, release, NULL};

/* No failure may make rank 0 listen on more than the address in GCOLL_ROOT. */
static void refuse_wildcard(const struct sockaddr_in *a)
{
    if (a->sin_family != AF_UNIX && (a->sin_family != AF_INET || !a->sin_addr.s_addr))
        abort();
}

/* Shortens a sleep, and takes only the last page of a reservation, which saves most of the time. */
static void hasten(call_kind c, long *a)
{
    static const struct timespec longest = {0, 1000000};
    if (c == CALL_ppoll)
        a[2] = (long)&longest;
    if (c == CALL_poll && (int)a[2] > 1)
        a[2] = 1;
    if (c == CALL_posix_fallocate) {
        a[1] += a[2] - 1;
        a[2] = 1;
    }
}

/* On 64-bit Linux each of the calls takes at most six words, and gives one. */
typedef long function(long, ...);

static long pass(call_kind c, function *real, long *a)
{
    const bool failing = fails(c);
    const bool frees = c == CALL_close || c == CALL_fclose || c == CALL_munmap ||
                       c == CALL_shm_unlink; /* Even if it fails, as nothing else could. */
    if (c == CALL_bind)
        refuse_wildcard((const struct sockaddr_in *)a[1]);
    if (own_calls)
        hasten(c, a);
    const long result = !failing || frees ? real(a[0], a[1], a[2], a[3], a[4], a[5]) : 0;
    if (!failing)
        return result;
    if (c == CALL_fread)
        fputc(0, (FILE *)a[3]); /* The file is not for writing, so this sets its error flag. */
    const bool severs = own_calls && own_calls->severs && (c == CALL_send || c == CALL_recv);
    if (severs)
        shutdown((int)a[0], SHUT_RDWR);
    errno = severs ? ECONNRESET : is_interrupted(c) ? EINTR : rows[c].error;
    return c == CALL_posix_fallocate ? errno : rows[c].failure;
}

#define WRAP(name, ...)                                                                            \
    function __real_##name;                                                                        \
    long __wrap_##name(long a, long b, long c, long d, long e, long f)                             \
    {                                                                                              \
        return pass(CALL_##name, __real_##name, (long[]){a, b, c, d, e, f});                       \
    }
CALLS(WRAP)
