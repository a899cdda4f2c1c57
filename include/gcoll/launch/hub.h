/* A blocking allgather for the ranks of one job on one machine. They meet at rank 0's socket, which
 * is named after the user and the job. */
#ifndef GCOLL_LAUNCH_HUB_H
#define GCOLL_LAUNCH_HUB_H

#include "../config.h"
#include "../os/socket.h"
#include "../os/time.h"
#include "environment.h"

typedef struct gcoll_hub_ {
    gcoll_launch_ launch;
    const gcoll_config *config;
    uint64_t deadline;
    int *links; /* For each rank. Rank 0 has one to every other, and the others one to it. */
    gcoll_error_ error;
} gcoll_hub_;

/* Waits a moment for `descriptor`, which may be -1, to have news from `rank`. */
static inline gcoll_status gcoll_hub_pause_(gcoll_hub_ *hub, int descriptor, int rank)
{
    if (gcoll_now_() >= hub->deadline)
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_TIMEOUT,
                           "making the team timed out after %g s, waiting for rank %d of job %s",
                           hub->config->timeout, rank, hub->launch.job);
    if (hub->config->idle)
        hub->config->idle(hub->config->context);
    else
        gcoll_sleep_(descriptor, descriptor < 0 ? 2000000 : 20000000);
    return GCOLL_OK;
}

static inline gcoll_status gcoll_hub_failed_(gcoll_hub_ *hub, const char *task)
{
    return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM, "could not %s the socket of job %s: %s", task,
                       hub->launch.job, strerror(errno));
}

/* Sends `out`, or if that is null receives into `in`. A packet goes whole or not at all. */
static inline gcoll_status gcoll_hub_pass_(gcoll_hub_ *hub, int link, int rank, const void *out,
                                           void *in, size_t bytes)
{
    for (;;) {
        const ssize_t passed =
            out ? send(link, out, bytes, MSG_NOSIGNAL) : recv(link, in, bytes, 0);
        if (passed == (ssize_t)bytes)
            return GCOLL_OK;
        if (passed >= 0 || errno != EAGAIN)
            return GCOLL_FAIL_(&hub->error, GCOLL_ERR_PEER, "rank %d left while the team was made",
                               rank);
        GCOLL_TRY_(gcoll_hub_pause_(hub, out ? -1 : link, rank));
    }
}

/* Takes a new connection as the rank that it names. */
static inline gcoll_status gcoll_hub_admit_(gcoll_hub_ *hub, int link, int awaited)
{
    int hello[2] = {0, 0};
    gcoll_status status = gcoll_hub_pass_(hub, link, awaited, NULL, hello, sizeof hello);
    const int rank = hello[0], size = hello[1];
    if (status == GCOLL_OK &&
        (size != hub->launch.size || rank < 1 || rank >= size || hub->links[rank] >= 0))
        status = GCOLL_FAIL_(&hub->error, GCOLL_ERR_MISMATCH,
                             "job %s has %d ranks, and a process came as rank %d of %d: is that "
                             "rank started twice, or with another GCOLL_SIZE?",
                             hub->launch.job, hub->launch.size, rank, size);
    if (status == GCOLL_OK)
        hub->links[rank] = link;
    else
        close(link);
    return status;
}

static inline gcoll_status gcoll_hub_host_(gcoll_hub_ *hub, const gcoll_socket_name_ *name)
{
    const int door = hub->links[0];
    if (bind(door, (const struct sockaddr *)&name->address, name->bytes) ||
        listen(door, hub->launch.size))
        return gcoll_hub_failed_(hub, "open");
    for (int awaited = 1; awaited < hub->launch.size;) {
        if (hub->links[awaited] >= 0) {
            awaited++;
            continue;
        }
        const int link = gcoll_accept4_(door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (link < 0 && errno != EAGAIN)
            return gcoll_hub_failed_(hub, "accept on");
        if (link >= 0 && gcoll_same_user_(link)) {
            GCOLL_TRY_(gcoll_hub_admit_(hub, link, awaited));
            continue;
        }
        if (link >= 0)
            close(link);
        GCOLL_TRY_(gcoll_hub_pause_(hub, door, awaited));
    }
    gcoll_close_(&hub->links[0]); /* Before any rank can come for the job's next team. */
    return GCOLL_OK;
}

static inline gcoll_status gcoll_hub_visit_(gcoll_hub_ *hub, const gcoll_socket_name_ *name)
{
    const int hello[2] = {hub->launch.rank, hub->launch.size};
    while (connect(hub->links[0], (const struct sockaddr *)&name->address, name->bytes)) {
        if (errno != ECONNREFUSED && errno != EAGAIN)
            return gcoll_hub_failed_(hub, "connect to");
        GCOLL_TRY_(gcoll_hub_pause_(hub, -1, 0));
    }
    if (!gcoll_same_user_(hub->links[0]))
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM, "another user has the socket of job %s",
                           hub->launch.job);
    return gcoll_hub_pass_(hub, hub->links[0], 0, hello, NULL, sizeof hello);
}

static inline gcoll_status gcoll_hub_open_(gcoll_hub_ *hub)
{
    const size_t bytes = (size_t)hub->launch.size * sizeof *hub->links;
    char job[GCOLL_JOB_BYTES_ + 2];
    snprintf(job, sizeof job, "-%s", hub->launch.job);
    const gcoll_socket_name_ name = gcoll_name_socket_(geteuid(), job);
    hub->deadline = gcoll_deadline_(gcoll_now_(), hub->config->timeout);
    hub->links = (int *)gcoll_allocate_(&hub->config->allocator, bytes);
    if (!hub->links)
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_MEMORY, "no memory to meet the other ranks");
    memset(hub->links, -1, bytes);
    hub->links[0] = gcoll_socket_(SOCK_SEQPACKET);
    if (hub->links[0] < 0)
        return gcoll_hub_failed_(hub, "make");
    return hub->launch.rank ? gcoll_hub_visit_(hub, &name) : gcoll_hub_host_(hub, &name);
}

/* The first call opens the hub. */
static inline gcoll_status gcoll_hub_allgather_(void *context, const void *mine, void *all,
                                                size_t bytes)
{
    gcoll_hub_ *hub = (gcoll_hub_ *)context;
    const int size = hub->launch.size;
    if (!hub->links)
        GCOLL_TRY_(gcoll_hub_open_(hub));
    if (hub->launch.rank) {
        GCOLL_TRY_(gcoll_hub_pass_(hub, hub->links[0], 0, mine, NULL, bytes));
        return gcoll_hub_pass_(hub, hub->links[0], 0, NULL, all, (size_t)size * bytes);
    }
    memcpy(all, mine, bytes);
    for (int r = 1; r < size; r++)
        GCOLL_TRY_(
            gcoll_hub_pass_(hub, hub->links[r], r, NULL, (char *)all + (size_t)r * bytes, bytes));
    for (int r = 1; r < size; r++)
        GCOLL_TRY_(gcoll_hub_pass_(hub, hub->links[r], r, all, NULL, (size_t)size * bytes));
    return GCOLL_OK;
}

static inline void gcoll_hub_close_(gcoll_hub_ *hub)
{
    for (int i = 0; hub->links && i < hub->launch.size; i++)
        gcoll_close_(&hub->links[i]);
    gcoll_release_(&hub->config->allocator, hub->links);
}

#endif
