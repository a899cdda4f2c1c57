/* Polling, sleeping, probing and cancelling. */
#ifndef GCOLL_TRANSPORT_VERBS_PROGRESS_H
#define GCOLL_TRANSPORT_VERBS_PROGRESS_H

#include "receive.h"

enum {
    GCOLL_VERBS_BATCH_ = 64, /* The most completions or greetings in one call. */
    GCOLL_VERBS_TURNS_ = 16  /* Calls between two looks for greetings, unless one is awaited. */
};

/* The first failure on a link is its cause; the rest are flushed by it. */
__attribute__((cold)) static inline void
gcoll_verbs_on_failure_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, const gcoll_verbs_completion_ *c)
{
    const bool silent = c->status == IBV_WC_RETRY_EXC_ERR;
    const bool theirs = silent || c->status == IBV_WC_REM_ACCESS_ERR ||
                        c->status == IBV_WC_REM_OP_ERR || c->status == IBV_WC_RNR_RETRY_EXC_ERR;
    if (l->status != GCOLL_OK)
        return;
    gcoll_write_error_(
        &v->port.error,
        "the connection from %s to rank %d failed: %s (status %d, vendor code %#x)%s",
        gcoll_port_name_(&v->port), l->rank, v->port.ibv.wc_status_str(c->status), (int)c->status,
        c->vendor, silent ? "; the rank has gone, or the fabric drops its packets" : "");
    gcoll_verbs_break_(v, l, theirs ? GCOLL_ERR_PEER : GCOLL_ERR_SYSTEM);
}

static inline void gcoll_verbs_complete_(gcoll_verbs_ *v, const gcoll_verbs_completion_ *c)
{
    gcoll_verbs_link_ *l = *gcoll_verbs_seat_(v, c->qp_number);
    if (!l)
        return;
    if (c->status != IBV_WC_SUCCESS)
        gcoll_verbs_on_failure_(v, l, c);
    if (!c->receive) {
        const unsigned work = l->completed++;
        gcoll_transfer *reader = l->readers[work % GCOLL_VERBS_SENDS_];
        l->readers[work % GCOLL_VERBS_SENDS_] = NULL;
        if (reader)
            gcoll_verbs_on_read_(v, l, reader, gcoll_verbs_send_slot_(v, l, work, 0));
    } else if (l->status == GCOLL_OK) {
        gcoll_verbs_on_receive_(v, l, c->bytes);
    }
    if (l->ready.first || gcoll_verbs_owes_receipt_(l))
        gcoll_verbs_pump_(v, l);
}

/* These two give how much they found to do, or an error. */
static inline int gcoll_verbs_poll_(gcoll_verbs_ *v)
{
    gcoll_verbs_completion_ c;
    int found = 0, count = 0;
    for (; count < GCOLL_VERBS_BATCH_ && (found = v->path.poll(&v->path, &c)) > 0; count++)
        gcoll_verbs_complete_(v, &c);
    return found < 0 ? gcoll_port_fail_(&v->port, "poll a completion queue", EIO) : count;
}

static inline int gcoll_verbs_poll_greetings_(gcoll_verbs_ *v)
{
    gcoll_status status = v->greeting ? gcoll_verbs_greet_all_(v) : GCOLL_OK;
    const void *data;
    size_t bytes;
    int count = 0;
    for (; status == GCOLL_OK && count < GCOLL_VERBS_BATCH_; count++) {
        if ((status = gcoll_ud_recv_(&v->greeter, &data, &bytes)) != GCOLL_OK)
            break;
        gcoll_verbs_link_ *l = gcoll_verbs_hear_(v, data, bytes);
        if (l)
            gcoll_verbs_pump_(v, l);
    }
    return status < 0 ? status : count;
}

static inline gcoll_status gcoll_verbs_progress_(void *context)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    if (v->closing)
        return GCOLL_OK;
    int found = gcoll_verbs_poll_(v);
    if (found >= 0 && (++v->turns % GCOLL_VERBS_TURNS_ == 0 || v->greeting))
        found = gcoll_verbs_poll_greetings_(v);
    return found < 0 ? (gcoll_status)found : GCOLL_OK;
}

/* What completed before the queues were armed makes no event, so they are polled once more.
 * No descriptor tells that a greeting is due again. */
static inline gcoll_status gcoll_verbs_arm_(void *context, int *descriptor)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    *descriptor = -1;
    if (v->closing)
        return GCOLL_OK;
    const unsigned events = gcoll_port_take_events_(&v->port, v->path.cq);
    const bool armed = !v->path.arm(&v->path, events) && gcoll_ud_arm_(&v->greeter) == GCOLL_OK;
    if (armed && !v->greeting)
        *descriptor = v->port.channel->fd;
    return gcoll_verbs_poll_(v) || gcoll_verbs_poll_greetings_(v) ? GCOLL_AGAIN : GCOLL_OK;
}

static inline bool gcoll_verbs_peek_(void *context, int peer, uint64_t tag)
{
    const gcoll_verbs_link_ *l = ((const gcoll_verbs_ *)context)->links[peer];
    return l && gcoll_earlies_have_(&l->early, tag);
}

/* A rank that only receives never learns that its peer has gone. So this keeps an idle link at work
 * with a read, which takes only the peer's NIC. A peer that has refused a link is still there. */
static inline bool gcoll_verbs_probe_(void *context, int peer)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    gcoll_verbs_link_ *l = v->links[peer];
    if (l && l->heard && l->posted == l->completed) {
        const gcoll_verbs_span_ to = gcoll_verbs_send_slot_(v, l, l->posted, l->revoked.bytes);
        gcoll_verbs_posted_(v, l, v->path.read(&v->path, &l->qp, to, l->revoked));
    }
    return l && l->joined && l->status == GCOLL_ERR_PEER;
}

/* The peer may be reading an offer's buffer, and would break the link if that were deregistered.
 * So its job keeps that until the end, and the peer finds out from the link's first word. */
static inline void gcoll_verbs_revoke_(gcoll_verbs_link_ *l, gcoll_transfer *t)
{
    const gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    uint64_t *revoked = (uint64_t *)(void *)l->area.start;
    if (job->step != GCOLL_VERBS_OFFERED_ || !job->pin)
        return;
    /* Sequentially consistent: the NIC sees this before anything that the caller then writes. */
    __atomic_store_n(revoked, gcoll_max_(*revoked, job->number), __ATOMIC_SEQ_CST);
    t->own[0] = 0;
}

/* The peer is not told. A read that is under way must end first, which takes only the two NICs. */
static inline void gcoll_verbs_cancel_(void *context, gcoll_transfer *t)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    gcoll_verbs_link_ *l = v->links[t->peer], *own = v->links[v->bootstrap.rank];
    if (t->status != GCOLL_IN_PROGRESS)
        return;
    if (gcoll_transfers_remove_(&l->waiting, t)) {
        gcoll_verbs_revoke_(l, t);
    } else if (!gcoll_transfers_remove_(&l->ready, t) &&
               !gcoll_transfers_remove_(&l->unmatched, t) &&
               !(own && gcoll_transfers_remove_(&own->ready, t))) {
        gcoll_verbs_job_of_(t)->cancelled = true;
        return;
    }
    gcoll_verbs_finish_(v, t, GCOLL_ERR_CANCELLED);
}

#endif
