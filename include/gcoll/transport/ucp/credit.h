/* UCX keeps any amount of data that comes before its receive. So a small message takes credit,
 * which its receiver gives back in steps, and one that finds too little finishes only once it is
 * matched. The credit is about what a new TCP socket takes at once, so that UCX holds back none of
 * it. */
#ifndef GCOLL_TRANSPORT_UCP_CREDIT_H
#define GCOLL_TRANSPORT_UCP_CREDIT_H

#include "connect.h"

enum {
    GCOLL_UCP_SMALL_ = 16 << 10,
    GCOLL_UCP_CREDIT_ = 64 << 10, /* For each peer. */
    GCOLL_UCP_STEP_ = GCOLL_UCP_CREDIT_ / 2,
    GCOLL_UCP_HEADERS_ = 64 /* What a message takes besides its bytes. */
};

/* Makes progress until UCX has nothing more to do, which a busy owner's worker may never have. */
static inline void gcoll_ucp_settle_(const gcoll_ucp_ *u)
{
    for (int turn = 0; turn < 1024 && !u->passive && u->ucx.ucp_worker_progress(u->worker); turn++)
        continue;
}

/* Collects what a peer has given back. True if all that was spent is then covered. */
static inline bool gcoll_ucp_collect_(gcoll_ucp_ *u, int peer)
{
    size_t *spent = &u->peers[peer].spent;
    while (gcoll_ucp_discard_(u, gcoll_ucp_tag_(u, peer, GCOLL_UCP_REPAYMENT_, 0), UINT64_MAX))
        *spent -= gcoll_min_(*spent, GCOLL_UCP_STEP_);
    return *spent <= GCOLL_UCP_CREDIT_;
}

/* False if a small send must wait for its match. */
static inline bool gcoll_ucp_spend_(gcoll_ucp_ *u, const gcoll_transfer *t)
{
    size_t *spent = &u->peers[t->peer].spent;
    *spent += t->bytes + GCOLL_UCP_HEADERS_;
    if (*spent <= GCOLL_UCP_CREDIT_ || gcoll_ucp_collect_(u, t->peer))
        return true;
    gcoll_ucp_settle_(u); /* A rank that only sends makes no other progress. */
    return gcoll_ucp_collect_(u, t->peer);
}

/* Sends an empty message. */
static inline ucs_status_ptr_t gcoll_ucp_signal_(gcoll_ucp_ *u, int peer, int kind, uint64_t tag)
{
    const ucp_request_param_t param = gcoll_ucp_param_(0);
    ucp_ep_h endpoint;
    if (gcoll_ucp_reach_(u, peer, &endpoint) != GCOLL_OK)
        return UCS_STATUS_PTR(UCS_ERR_UNREACHABLE);
    return u->ucx.ucp_tag_send_nbx(endpoint, NULL, 0,
                                   gcoll_ucp_tag_(u, u->bootstrap.rank, kind, tag), &param);
}

/* Follows a small receive. Nobody waits for credit, so it does not matter if that fails to leave.
 * But UCX drops a connection on which a write fails, as one does once the peer has closed, so all
 * that has come is read first. */
static inline void gcoll_ucp_repay_(gcoll_ucp_ *u, const gcoll_transfer *t)
{
    size_t *owed = &u->peers[t->peer].owed;
    *owed += t->length + GCOLL_UCP_HEADERS_;
    if (*owed < GCOLL_UCP_STEP_)
        return;
    *owed -= GCOLL_UCP_STEP_;
    gcoll_ucp_settle_(u);
    gcoll_ucp_forget_(u, gcoll_ucp_signal_(u, t->peer, GCOLL_UCP_REPAYMENT_, 0));
}

#endif
