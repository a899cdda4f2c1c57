/* A blocking allgather for the ranks of a job, through rank 0. On one node they meet at a Unix
 * socket that is named after the user and the job, and across nodes at a TCP port. */
#ifndef GCOLL_LAUNCH_HUB_H
#define GCOLL_LAUNCH_HUB_H

#include "hub/host.h"
#include "hub/visit.h"

/* Reads the launch. Whatever it answers, close the hub; `config` must last until then. */
__attribute__((cold)) static inline gcoll_status gcoll_hub_init_(gcoll_hub_ *hub,
                                                                 const gcoll_config *config)
{
    memset(hub, 0, sizeof *hub);
    hub->config = config;
    return gcoll_read_launch_(&hub->launch, &hub->error);
}

static inline gcoll_status gcoll_hub_open_(gcoll_hub_ *hub)
{
    const int count = hub->launch.rank ? 1 : hub->launch.size;
    const struct pollfd none = {-1, GCOLL_POLLRDHUP_, 0};
    hub->opened = gcoll_hub_now_(hub);
    hub->deadline = gcoll_deadline_(hub->opened, hub->config->timeout);
    hub->links =
        (struct pollfd *)gcoll_allocate_(&hub->config->allocator, (size_t)count * sizeof none);
    if (!hub->links)
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_MEMORY, "no memory to meet the other ranks");
    while (hub->link_count < count)
        hub->links[hub->link_count++] = none;
    if (hub->launch.size == 1)
        return GCOLL_OK;
    return hub->launch.rank ? gcoll_hub_visit_(hub) : gcoll_hub_host_(hub);
}

/* Says why rank 0 could not pass a frame to or from `rank`. */
static inline gcoll_status gcoll_hub_lost_(gcoll_hub_ *hub, gcoll_status status, int rank)
{
    char awaited[24];
    const int leaver = status == GCOLL_ERR_PEER ? gcoll_hub_leaver_(hub) : 0;
    if (status == GCOLL_ERR_PEER && (!leaver || leaver == rank))
        return GCOLL_FAIL_(&hub->error, status, "rank %d left while the team was made", rank);
    snprintf(awaited, sizeof awaited, "rank %d", rank);
    return gcoll_hub_give_up_(hub, leaver, awaited, ", which had come");
}

static inline gcoll_status gcoll_hub_collect_(gcoll_hub_ *hub, int rank, void *in, size_t bytes)
{
    const int link = hub->links[rank].fd;
    gcoll_frame_ frame = {0, 0};
    gcoll_status status = gcoll_hub_pass_(hub, link, NULL, &frame, sizeof frame, hub->deadline);
    if (status == GCOLL_OK && frame.bytes != bytes)
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_MISMATCH,
                           "rank %d gave %llu bytes to the making of the team, and rank 0 gave "
                           "%zu: do they have the same version of gcoll, and the same settings?",
                           rank, (unsigned long long)frame.bytes, bytes);
    if (status == GCOLL_OK)
        status = gcoll_hub_pass_(hub, link, NULL, in, bytes, hub->deadline);
    return status == GCOLL_OK ? status : gcoll_hub_lost_(hub, status, rank);
}

static inline gcoll_status gcoll_hub_lead_(gcoll_hub_ *hub, const void *mine, char *all,
                                           size_t bytes)
{
    const int size = hub->launch.size;
    memmove(all, mine, bytes);
    for (int rank = 1; rank < size; rank++)
        GCOLL_TRY_(gcoll_hub_collect_(hub, rank, all + (size_t)rank * bytes, bytes));
    for (int rank = 1; rank < size; rank++) {
        int *link = &hub->links[rank].fd;
        const gcoll_status status =
            gcoll_hub_send_(hub, *link, GCOLL_OK, all, (size_t)size * bytes, hub->deadline);
        if (status != GCOLL_OK) {
            gcoll_close_(link); /* In mid-frame, it would take the reason for data. */
            return gcoll_hub_lost_(hub, status, rank);
        }
    }
    return GCOLL_OK;
}

/* Takes rank 0's next frame: a result, or the reason why there is none. */
static inline gcoll_status gcoll_hub_await_(gcoll_hub_ *hub, void *all, size_t bytes,
                                            uint64_t deadline, gcoll_error_ *reason)
{
    const int link = hub->links->fd;
    gcoll_frame_ frame = {0, 0};
    GCOLL_TRY_(gcoll_hub_pass_(hub, link, NULL, &frame, sizeof frame, deadline));
    if (frame.status == GCOLL_OK && frame.bytes == bytes)
        return gcoll_hub_pass_(hub, link, NULL, all, bytes, deadline);
    if (frame.status >= 0 || frame.bytes != sizeof *reason)
        return GCOLL_ERR_PEER;
    GCOLL_TRY_(gcoll_hub_pass_(hub, link, NULL, reason, sizeof *reason, deadline));
    return frame.status == GCOLL_ERR_TIMEOUT    ? GCOLL_ERR_TIMEOUT
           : frame.status == GCOLL_ERR_MISMATCH ? GCOLL_ERR_MISMATCH
                                                : GCOLL_ERR_PEER;
}

static inline gcoll_status gcoll_hub_follow_(gcoll_hub_ *hub, const void *mine, void *all,
                                             size_t bytes)
{
    const size_t total = (size_t)hub->launch.size * bytes;
    gcoll_error_ reason = {""};
    /* If this fails, rank 0 may still have left its reason. */
    gcoll_hub_send_(hub, hub->links->fd, GCOLL_OK, mine, bytes, hub->deadline);
    const gcoll_status status = gcoll_hub_await_(hub, all, total, hub->deadline, &reason);
    if (status == GCOLL_OK)
        return status;
    if (status == GCOLL_ERR_TIMEOUT && !*reason.text) {
        /* Only rank 0 knows who is missing, and it says so when a rank hangs up. */
        shutdown(hub->links->fd, SHUT_WR);
        gcoll_hub_await_(hub, all, total, gcoll_deadline_(gcoll_hub_now_(hub), 0.5), &reason);
        if (!*reason.text)
            return gcoll_hub_timed_out_(hub, "rank 0", ", which had come");
        return GCOLL_FAIL_(&hub->error, status, "making the team timed out after %g s: %.300s",
                           hub->config->timeout, reason.text);
    }
    if (!*reason.text)
        return GCOLL_FAIL_(&hub->error, status, "rank 0 left while the team was made");
    return GCOLL_FAIL_(&hub->error, status, "rank 0 reports: %.380s", reason.text);
}

/* The first call opens the hub, so a creation that is refused locally disturbs no other rank. */
__attribute__((cold)) static inline gcoll_status
gcoll_hub_allgather_(void *context, const void *mine, void *all, size_t bytes)
{
    gcoll_hub_ *hub = (gcoll_hub_ *)context;
    if (hub->status == GCOLL_OK && !hub->links)
        hub->status = gcoll_hub_open_(hub);
    if (hub->status == GCOLL_OK)
        hub->status = hub->launch.rank ? gcoll_hub_follow_(hub, mine, all, bytes)
                                       : gcoll_hub_lead_(hub, mine, (char *)all, bytes);
    if (hub->status != GCOLL_OK && gcoll_is_aborted_(hub->config))
        hub->status = GCOLL_FAIL_(&hub->error, GCOLL_ERR_CANCELLED, "making the team was aborted");
    for (int rank = 1; hub->status != GCOLL_OK && rank < hub->link_count; rank++)
        gcoll_hub_dismiss_(hub, hub->status, &hub->links[rank].fd);
    return hub->status;
}

static inline void gcoll_hub_close_(gcoll_hub_ *hub)
{
    for (int rank = 0; rank < hub->link_count; rank++)
        gcoll_close_(&hub->links[rank].fd);
    gcoll_release_(&hub->config->allocator, hub->links);
}

#endif
