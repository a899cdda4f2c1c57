/* The other ranks' side of opening a hub: they try every place where rank 0 may be, again and
 * again, until something answers as it does. */
#ifndef GCOLL_LAUNCH_HUB_VISIT_H
#define GCOLL_LAUNCH_HUB_VISIT_H

#include "state.h"

static inline uint64_t gcoll_hub_after_(const gcoll_hub_ *hub, uint64_t milliseconds)
{
    return gcoll_min_(gcoll_hub_now_(hub) + milliseconds * 1000000, hub->deadline);
}

/* Greets whoever is at the other end of the link. Silence gets a second, and more as time goes on.
 * If it fails, errno is the connection's error, or 0 for a stranger. */
static inline bool gcoll_hub_greet_(const gcoll_hub_ *hub)
{
    const gcoll_launch_ *l = &hub->launch;
    const int link = hub->links->fd;
    const uint64_t age = gcoll_hub_age_ms_(hub);
    const uint64_t until = gcoll_hub_after_(hub, 1000 + age / 4);
    const gcoll_hello_ hello = {l->token,   GCOLL_HUB_MAGIC_,          l->rank, l->size,
                                l->attempt, age >= GCOLL_HUB_SHUN_MS_, 0};
    uint64_t answer = 0;
    const gcoll_status sent = gcoll_hub_pass_(hub, link, &hello, NULL, sizeof hello, until);
    if (sent != GCOLL_OK) {
        errno = sent == GCOLL_ERR_TIMEOUT ? ETIMEDOUT : errno;
        return false;
    }
    if (gcoll_hub_pass_(hub, link, NULL, &answer, sizeof answer, until) != GCOLL_OK ||
        answer != ~l->token) {
        errno = 0;
        return false;
    }
    /* Should this fail, the first frame will say why. */
    gcoll_hub_pass_(hub, link, &hello, NULL, sizeof hello, hub->deadline);
    return true;
}

/* One try on this node. */
static inline gcoll_status gcoll_hub_visit_here_(gcoll_hub_ *hub)
{
    const gcoll_socket_name_ name = gcoll_hub_name_(hub);
    const int link = hub->links->fd = gcoll_socket_(SOCK_STREAM);
    if (link < 0 || connect(link, (const struct sockaddr *)&name.address, name.bytes)) {
        if (errno == ECONNREFUSED || gcoll_is_transient_(errno))
            return GCOLL_AGAIN;
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM,
                           "could not connect to the job's socket: %s", strerror(errno));
    }
    if (!gcoll_same_user_(link))
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM, "another user has the job's socket");
    return gcoll_hub_greet_(hub) ? GCOLL_OK : GCOLL_AGAIN;
}

static inline gcoll_status gcoll_hub_visit_port_(gcoll_hub_ *hub, const gcoll_addrinfo_ *at,
                                                 int port, const char **why)
{
    gcoll_set_port_(at->address, port);
    gcoll_close_(&hub->links->fd);
    const int link = hub->links->fd = gcoll_tcp_socket_(at->family);
    if (link >= 0 && (!connect(link, at->address, at->bytes) || errno == EINPROGRESS) &&
        gcoll_hub_greet_(hub))
        return GCOLL_OK;
    if (!errno)
        *why = "what listens there is not this job's rank 0; is GCOLL_JOB alike on all?";
    else if (!*why)
        *why = strerror(errno);
    return GCOLL_AGAIN;
}

/* One try at each address and port. GCOLL_AGAIN comes with what to add if the time runs out. */
static inline gcoll_status gcoll_hub_visit_host_(gcoll_hub_ *hub, gcoll_addrinfo_ **found)
{
    const gcoll_launch_ *l = &hub->launch;
    const int unknown = *found ? 0 : gcoll_resolve_(l->host, 0, found);
    const char *why = unknown ? gcoll_gai_strerror_(unknown) : NULL;
    if (unknown && unknown != GCOLL_EAI_AGAIN_)
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM,
                           "could not look up rank 0's host '%.80s': %s; GCOLL_ROOT can give its "
                           "address",
                           l->host, why);
    for (int port = l->port; port < l->port + l->ports; port++)
        for (const gcoll_addrinfo_ *at = *found; at; at = at->next)
            if (gcoll_hub_visit_port_(hub, at, port, &why) == GCOLL_OK)
                return GCOLL_OK;
    if (*hub->error.text && gcoll_hub_now_(hub) >= hub->deadline)
        return GCOLL_AGAIN; /* A try that was cut short shows nothing. */
    return GCOLL_FAIL_(&hub->error, GCOLL_AGAIN, " at %.80s, port %d%s: %s", l->host, l->port,
                       l->ports > 1 ? " and up" : "", why ? why : "");
}

static inline gcoll_status gcoll_hub_visit_(gcoll_hub_ *hub)
{
    gcoll_addrinfo_ *found = NULL;
    gcoll_status status;
    for (;;) {
        status =
            hub->launch.ports ? gcoll_hub_visit_host_(hub, &found) : gcoll_hub_visit_here_(hub);
        if (status != GCOLL_AGAIN || gcoll_hub_now_(hub) >= hub->deadline)
            break;
        gcoll_close_(&hub->links->fd);
        /* The longer the wait and the larger the job, the more seldom each rank tries. */
        const uint64_t rest = gcoll_hub_age_ms_(hub) / 8 + (uint64_t)hub->launch.size / 8;
        gcoll_hub_pause_(hub, NULL, 0, gcoll_hub_after_(hub, gcoll_min_(rest, 1000)));
    }
    if (found)
        gcoll_freeaddrinfo_(found);
    const gcoll_error_ last = hub->error;
    if (status == GCOLL_OK)
        *hub->error.text = 0;
    return status == GCOLL_AGAIN ? gcoll_hub_timed_out_(hub, "rank 0", last.text) : status;
}

#endif
