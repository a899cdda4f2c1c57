/* Closing. Receives are cancelled, but UCX takes back a send, or a receive that is matched, only
 * with its endpoint. So endpoints of our own get a moment to deliver what has been sent and are
 * then cut, and on borrowed ones closing waits. */
#ifndef GCOLL_TRANSPORT_UCP_CLOSE_H
#define GCOLL_TRANSPORT_UCP_CLOSE_H

#include "../../os/time.h"
#include "transfers.h"

enum { GCOLL_UCP_FLUSHING_ = GCOLL_UCP_READY_ + 1, GCOLL_UCP_CUTTING_ };
enum { GCOLL_UCP_GRACE_NS_ = 1000000000 };

/* Whether the endpoints' requests have all ended. */
static inline bool gcoll_ucp_quiet_(const gcoll_ucp_ *u)
{
    for (int i = 0; i < u->bootstrap.size; i++)
        if (UCS_PTR_IS_PTR(u->peers[i].request) &&
            u->ucx.ucp_request_check_status(u->peers[i].request) == UCS_INPROGRESS)
            return false;
    return true;
}

/* Goes on to flush the endpoints, or to cut them. */
static inline void gcoll_ucp_wind_down_(gcoll_ucp_ *u)
{
    const bool cut = ++u->stage == GCOLL_UCP_CUTTING_;
    ucp_request_param_t param = gcoll_ucp_param_(cut ? UCP_OP_ATTR_FIELD_FLAGS : 0);
    param.flags = UCP_EP_CLOSE_FLAG_FORCE;
    u->grace = gcoll_now_() + GCOLL_UCP_GRACE_NS_;
    for (gcoll_ucp_peer_ *peer = u->peers; peer < u->peers + u->bootstrap.size; peer++) {
        if (!peer->endpoint)
            continue;
        gcoll_ucp_forget_(u, peer->request);
        peer->request =
            (cut ? u->ucx.ucp_ep_close_nbx : u->ucx.ucp_ep_flush_nbx)(peer->endpoint, &param);
    }
}

static inline gcoll_status gcoll_ucp_hang_up_(gcoll_ucp_ *u)
{
    if (u->stage == GCOLL_UCP_READY_) {
        for (const gcoll_transfer *t = u->active.first; t; t = t->next)
            if (gcoll_ucp_listens_(t))
                u->ucx.ucp_request_cancel(u->worker, gcoll_ucp_request_(t));
        gcoll_ucp_wind_down_(u);
    }
    gcoll_ucp_settle_(u);
    gcoll_ucp_reap_(u);
    if (u->endpoints)
        return u->active.first ? GCOLL_IN_PROGRESS : GCOLL_OK;
    const bool cut = u->stage == GCOLL_UCP_CUTTING_;
    if ((!gcoll_ucp_quiet_(u) || (cut && u->active.first)) && gcoll_now_() < u->grace)
        return GCOLL_IN_PROGRESS;
    if (!cut)
        gcoll_ucp_wind_down_(u);
    return cut ? GCOLL_OK : GCOLL_IN_PROGRESS;
}

/* UCX warns of requests and messages that are left in a worker. */
static inline void gcoll_ucp_clear_up_(gcoll_ucp_ *u)
{
    for (const gcoll_transfer *t = u->active.first; t; t = t->next)
        gcoll_ucp_forget_(u, gcoll_ucp_request_(t));
    for (int i = 0; u->worker && i < u->bootstrap.size; i++) {
        gcoll_ucp_forget_(u, u->peers[i].request);
        gcoll_ucp_collect_(u, i);
    }
    while (u->context && u->worker && gcoll_ucp_discard_(u, 0, 0))
        continue;
    if (u->context && u->worker)
        u->ucx.ucp_worker_destroy(u->worker);
    if (u->context)
        u->ucx.ucp_cleanup(u->context);
}

__attribute__((cold)) static inline gcoll_status gcoll_ucp_close_(void *context)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    const gcoll_allocator allocator = u->allocator;
    const bool entered = gcoll_ucp_enter_(u, u->met_device);
    const gcoll_status status = u->stage < GCOLL_UCP_READY_ ? GCOLL_OK : gcoll_ucp_hang_up_(u);
    if (status == GCOLL_OK)
        gcoll_ucp_clear_up_(u);
    GCOLL_TRY_(gcoll_ucp_leave_(u, entered, status));
    gcoll_release_(&allocator, u->reports);
    gcoll_release_(&allocator, u->addresses);
    gcoll_release_(&allocator, u);
    return GCOLL_OK;
}

#endif
