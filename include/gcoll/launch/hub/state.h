/* A hub's state, what its ranks say to each other, and how they wait.
 *
 * A visitor sends a hello. Rank 0 answers one that has the job's token with the token's complement,
 * which no echo gives. The visitor then sends its hello again, and only that seats it: until then
 * either side may hang up, and the visitor tries again. From there on both send frames. */
#ifndef GCOLL_LAUNCH_HUB_STATE_H
#define GCOLL_LAUNCH_HUB_STATE_H

#include "../../config.h"
#include "../../os/tcp.h"
#include "../../os/time.h"
#include "../environment.h"

enum {
    GCOLL_HUB_MAGIC_ = 0x316c6367, /* "gcl1" */
    GCOLL_HUB_NAP_MS_ = 20,
    GCOLL_HUB_ABORT_MS_ = 100,
    GCOLL_POLLRDHUP_ = 0x2000,
    /* Ranks whose torchrun restart counts differ shun each other, but not for ever: each node
     * counts only its own failures, so two that have both lived this long belong to one attempt. */
    GCOLL_HUB_SHUN_MS_ = 10000
};

typedef struct gcoll_hello_ {
    uint64_t token;
    int32_t magic, rank, size;
    int32_t attempt, any_attempt, unused;
} gcoll_hello_;

/* Before an allgather's bytes; or, with an error, before rank 0's gcoll_error_. */
typedef struct gcoll_frame_ {
    int64_t status;
    uint64_t bytes;
} gcoll_frame_;

typedef struct gcoll_hub_ {
    gcoll_launch_ launch;
    const gcoll_config *config;
    uint64_t opened, deadline;
    struct pollfd *links; /* By rank. Rank 0 has one to every other, and the others one to it. */
    int link_count;
    gcoll_status status; /* A failure sticks. */
    gcoll_error_ error;
} gcoll_hub_;

/* After an abort, every deadline has passed. */
static inline uint64_t gcoll_hub_now_(const gcoll_hub_ *hub)
{
    if (gcoll_is_aborted_(hub->config))
        return UINT64_MAX;
    return gcoll_config_now_(hub->config);
}

static inline uint64_t gcoll_hub_age_ms_(const gcoll_hub_ *hub)
{
    return (gcoll_hub_now_(hub) - hub->opened) / 1000000;
}

/* Waits for news, until `deadline` at the latest, and says whether it saw any. Only rank 0 has more
 * to watch and naps: thousands of ranks that did so would leave it no core. */
static inline bool gcoll_hub_pause_(const gcoll_hub_ *hub, struct pollfd *watched, nfds_t count,
                                    uint64_t deadline)
{
    if (hub->config->idle) {
        hub->config->idle(hub->config->context);
        return false;
    }
    const uint64_t now = gcoll_hub_now_(hub), left = deadline > now ? deadline - now : 0;
    const size_t most = !hub->launch.rank || hub->config->clock ? GCOLL_HUB_NAP_MS_
                        : hub->config->abort_flag               ? GCOLL_HUB_ABORT_MS_
                                                                : INT32_MAX;
    const int ready = poll(watched, count, (int)gcoll_min_(left / 1000000 + 1, most));
    if (ready < 0) /* Such as for more entries than `ulimit -n`. */
        poll(NULL, 0, 1);
    return ready > 0;
}

/* On rank 0, a rank that has hung up. Otherwise 0. */
static inline int gcoll_hub_leaver_(const gcoll_hub_ *hub)
{
    if (hub->link_count > 1 && poll(hub->links, (nfds_t)hub->link_count, 0) > 0)
        for (int rank = 1; rank < hub->link_count; rank++)
            if (hub->links[rank].revents)
                return rank;
    return 0;
}

/* Sends `out`, or if that is null receives into `in`. It writes no sentence. */
static inline gcoll_status gcoll_hub_pass_(const gcoll_hub_ *hub, int link, const void *out,
                                           void *in, size_t bytes, uint64_t deadline)
{
    struct pollfd watched = {link, (short)(out ? POLLOUT : POLLIN), 0};
    for (size_t done = 0; done < bytes;) {
        const ssize_t passed =
            out ? send(link, (const char *)out + done, bytes - done, MSG_NOSIGNAL)
                : recv(link, (char *)in + done, bytes - done, 0);
        if (passed > 0) {
            done += (size_t)passed;
            continue;
        }
        if (!passed || !gcoll_is_transient_(errno))
            return GCOLL_ERR_PEER;
        if (gcoll_hub_now_(hub) >= deadline)
            return GCOLL_ERR_TIMEOUT;
        /* A rank that has its result may leave while rank 0 still sends to the others. */
        if (!gcoll_hub_pause_(hub, &watched, 1, deadline) && !out && gcoll_hub_leaver_(hub))
            return GCOLL_ERR_PEER;
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_hub_send_(const gcoll_hub_ *hub, int link, gcoll_status status,
                                           const void *data, size_t bytes, uint64_t deadline)
{
    const gcoll_frame_ frame = {status, bytes};
    GCOLL_TRY_(gcoll_hub_pass_(hub, link, &frame, NULL, sizeof frame, deadline));
    return gcoll_hub_pass_(hub, link, data, NULL, bytes, deadline);
}

static inline gcoll_status gcoll_hub_timed_out_(gcoll_hub_ *hub, const char *awaited,
                                                const char *hint)
{
    if (!*hint && hub->launch.by_process)
        hint = "; with no job id, ranks meet only if one process started them all";
    if (!*hint && getenv("SLURM_PTY_PORT"))
        hint = "; to run alone in a shell from srun --pty, set GCOLL_LAUNCHER=none";
    return GCOLL_FAIL_(&hub->error, GCOLL_ERR_TIMEOUT,
                       "making the team timed out after %g s, waiting for %.120s%.200s",
                       hub->config->timeout, awaited, hint);
}

/* Where the ranks of one node meet. */
static inline gcoll_socket_name_ gcoll_hub_name_(const gcoll_hub_ *hub)
{
    char job[24];
    snprintf(job, sizeof job, "-%llx", (unsigned long long)hub->launch.token);
    return gcoll_name_socket_(geteuid(), job);
}

#endif
