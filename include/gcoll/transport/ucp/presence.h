/* Whether UCP's ranks are still there, and whether they have sent notices. */
#ifndef GCOLL_TRANSPORT_UCP_PRESENCE_H
#define GCOLL_TRANSPORT_UCP_PRESENCE_H

#include "transfers.h"

static inline bool gcoll_ucp_peek_(void *context, int peer, uint64_t tag)
{
    const gcoll_ucp_ *u = (const gcoll_ucp_ *)context;
    ucp_tag_recv_info_t info;
    return u->ucx.ucp_tag_probe_nb(u->worker, gcoll_ucp_tag_(u, peer, GCOLL_UCP_DATA_, tag),
                                   UINT64_MAX, 0, &info) != NULL;
}

/* Receives belong to the worker, and UCX watches only the peers that it has endpoints for. */
static inline bool gcoll_ucp_probe_(void *context, int peer)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    ucp_ep_h endpoint;
    if (!gcoll_ucp_has_lost_(u, peer))
        gcoll_ucp_reach_(u, peer, &endpoint);
    return gcoll_ucp_has_lost_(u, peer);
}

#endif
