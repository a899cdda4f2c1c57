/* Reliable connections, made on first use.
 *
 * The bootstrap is gone by then, so ranks swap their queue pairs' numbers in datagrams. A rank that
 * has something to send greets its peer until it hears that the peer's queue pair is ready; a rank
 * answers every greeting that shows that it has not been heard. */
#ifndef GCOLL_TRANSPORT_VERBS_LINK_H
#define GCOLL_TRANSPORT_VERBS_LINK_H

#include "../../os/time.h"
#include "state.h"

enum {
    GCOLL_VERBS_QKEY_ = 0x67636f6c,
    GCOLL_VERBS_INLINE_ = 220,             /* Fills four blocks of a ConnectX's queue. */
    GCOLL_VERBS_FIRST_PAUSE_ = 10000000,   /* Nanoseconds between greetings, doubling */
    GCOLL_VERBS_LONGEST_PAUSE_ = 640000000 /* up to this. */
};

typedef struct gcoll_verbs_greeting_ {
    uint64_t secret; /* The receiver's. */
    gcoll_verbs_span_ revoked;
    uint32_t rank, qp_number;
    uint32_t joined, heard, failed;
} gcoll_verbs_greeting_;

/* Where the hash table has the link with a queue pair, or would have. */
static inline gcoll_verbs_link_ **gcoll_verbs_seat_(const gcoll_verbs_ *v, uint32_t qp_number)
{
    uint32_t i = qp_number & v->mask;
    while (v->by_qp[i] && v->by_qp[i]->qp.number != qp_number)
        i = (i + 1) & v->mask;
    return &v->by_qp[i];
}

static inline gcoll_status gcoll_verbs_expect_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, unsigned slot)
{
    return gcoll_port_check_(&v->port, "post a receive",
                             v->path.expect(&l->qp, gcoll_verbs_slot_(v, l, slot, v->stride)));
}

/* No verb tells how much a device takes inline, so this asks for less until it is granted. Some
 * refuse without an errno, and some grant less than was asked. With sq_sig_all, a ConnectX would
 * have the CPU copy short reads, also into device memory. */
static inline gcoll_status gcoll_verbs_make_qp_(gcoll_verbs_ *v, gcoll_verbs_qp_ *qp)
{
    struct ibv_qp_init_attr wanted;
    for (qp->inline_bytes = GCOLL_VERBS_INLINE_;; qp->inline_bytes /= 4) {
        memset(&wanted, 0, sizeof wanted);
        wanted.qp_type = IBV_QPT_RC;
        wanted.send_cq = wanted.recv_cq = v->path.cq;
        wanted.cap.max_send_wr = GCOLL_VERBS_SENDS_;
        wanted.cap.max_recv_wr = GCOLL_VERBS_RECEIVES_;
        wanted.cap.max_send_sge = wanted.cap.max_recv_sge = 1;
        wanted.cap.max_inline_data = qp->inline_bytes;
        v->path.make_qp(&v->path, &wanted, qp);
        if (qp->qp || !qp->inline_bytes)
            break;
    }
    qp->inline_bytes = (uint32_t)gcoll_min_(qp->inline_bytes, wanted.cap.max_inline_data);
    return gcoll_port_made_(&v->port, "make a queue pair", qp->qp);
}

static inline gcoll_status gcoll_verbs_furnish_(gcoll_verbs_ *v, gcoll_verbs_link_ *l)
{
    gcoll_port_ *p = &v->port;
    struct ibv_qp_attr a;
    memset(&a, 0, sizeof a);
    if (l->rank != v->bootstrap.rank)
        GCOLL_TRY_(
            gcoll_port_make_route_(p, gcoll_port_route_(p, &v->cards[l->rank].address), &l->route));
    GCOLL_TRY_(gcoll_port_area_make_(
        p, (GCOLL_VERBS_RECEIVES_ + GCOLL_VERBS_SENDS_) * v->stride + (size_t)2 * GCOLL_LINE_,
        IBV_ACCESS_REMOTE_READ, &l->area));
    GCOLL_TRY_(gcoll_verbs_make_qp_(v, &l->qp));
    l->qp.number = l->qp.qp->qp_num;
    *gcoll_verbs_seat_(v, l->qp.number) = l;
    a.qp_access_flags = IBV_ACCESS_REMOTE_READ;
    GCOLL_TRY_(gcoll_port_bind_qp_(p, l->qp.qp, &a, IBV_QP_ACCESS_FLAGS));
    for (unsigned slot = 0; slot < GCOLL_VERBS_RECEIVES_; slot++)
        GCOLL_TRY_(gcoll_verbs_expect_(v, l, slot));
    l->room = GCOLL_VERBS_RECEIVES_;
    return GCOLL_OK;
}

static inline gcoll_verbs_greeting_ gcoll_verbs_greeting_for_(const gcoll_verbs_ *v,
                                                              const gcoll_verbs_link_ *l)
{
    gcoll_verbs_greeting_ g;
    memset(&g, 0, sizeof g);
    g.secret = v->cards[l->rank].secret;
    g.rank = (uint32_t)v->bootstrap.rank;
    if ((g.failed = l->status != GCOLL_OK))
        return g;
    g.revoked.address = (uintptr_t)l->area.start;
    g.revoked.bytes = sizeof(uint64_t);
    g.revoked.key = l->area.mr->rkey;
    g.qp_number = l->qp.number;
    g.joined = l->joined;
    g.heard = l->heard;
    return g;
}

/* Points our queue pair at the peer's. A retry count of 7 means for ever to Soft-RoCE. */
static inline gcoll_status gcoll_verbs_join_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                             const gcoll_verbs_greeting_ *g)
{
    const gcoll_verbs_card_ *theirs = &v->cards[l->rank];
    struct ibv_qp_attr a;
    memset(&a, 0, sizeof a);
    a.ah_attr = gcoll_port_route_(&v->port, &theirs->address);
    a.path_mtu = (enum ibv_mtu)gcoll_min_(v->card.address.mtu, theirs->address.mtu);
    a.dest_qp_num = g->qp_number;
    a.rq_psn = theirs->secret & 0xffffff;
    a.sq_psn = v->card.secret & 0xffffff;
    a.max_rd_atomic = a.max_dest_rd_atomic = (uint8_t)gcoll_min_(v->card.reads, theirs->reads);
    a.min_rnr_timer = 12;
    a.timeout = (uint8_t)v->port.options.ack_timeout;
    a.retry_cnt = a.rnr_retry = 6;
    l->revoked = g->revoked;
    l->joined = true;
    return gcoll_port_ready_qp_(&v->port, l->qp.qp, &a,
                                IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                                IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                    IBV_QP_TIMEOUT);
}

/* A link that could not be furnished stays, as one that has failed. Null if memory ran out. */
__attribute__((cold)) static inline gcoll_verbs_link_ *gcoll_verbs_make_link_(gcoll_verbs_ *v,
                                                                              int rank)
{
    gcoll_verbs_link_ *l =
        (gcoll_verbs_link_ *)gcoll_allocate_zeroed_(&v->port.config.allocator, sizeof *l);
    if (!l)
        return GCOLL_FAIL_(&v->port.error, l, "no memory for a connection");
    v->links[l->rank = rank] = l;
    gcoll_status status = gcoll_verbs_furnish_(v, l);
    if (status == GCOLL_OK && rank == v->bootstrap.rank) {
        const gcoll_verbs_greeting_ own = gcoll_verbs_greeting_for_(v, l);
        status = gcoll_verbs_join_(v, l, &own);
        l->heard = true;
    }
    if (status != GCOLL_OK)
        gcoll_verbs_break_(v, l, status);
    return l;
}

static inline gcoll_verbs_link_ *gcoll_verbs_link_to_(gcoll_verbs_ *v, int rank)
{
    return v->links[rank] ? v->links[rank] : gcoll_verbs_make_link_(v, rank);
}

static inline gcoll_status gcoll_verbs_greet_(gcoll_verbs_ *v, const gcoll_verbs_link_ *l)
{
    const gcoll_verbs_greeting_ g = gcoll_verbs_greeting_for_(v, l);
    return gcoll_ud_send_(&v->greeter, l->route, v->cards[l->rank].qp_number, &g, sizeof g, NULL,
                          0);
}

/* Sends the greetings that are due. */
static inline gcoll_status gcoll_verbs_greet_all_(gcoll_verbs_ *v)
{
    const uint64_t now = gcoll_now_();
    for (gcoll_verbs_link_ **at = &v->greeting, *l; (l = *at) != NULL;) {
        if (l->heard || !l->ready.first) {
            l->pause = 0;
            *at = l->next;
            continue;
        }
        at = &l->next;
        if (now < l->due)
            continue;
        const gcoll_status status = gcoll_verbs_greet_(v, l);
        if (status != GCOLL_OK)
            return status < 0 ? status : GCOLL_OK;
        l->due = now + l->pause;
        l->pause = gcoll_min_(2 * l->pause, GCOLL_VERBS_LONGEST_PAUSE_);
    }
    return GCOLL_OK;
}

/* Begins to greet a peer, unless that has begun. */
__attribute__((cold)) static inline void gcoll_verbs_call_(gcoll_verbs_ *v, gcoll_verbs_link_ *l)
{
    if (l->pause)
        return;
    l->pause = GCOLL_VERBS_FIRST_PAUSE_;
    l->due = gcoll_verbs_greet_(v, l) == GCOLL_OK ? gcoll_now_() + l->pause : 0;
    l->next = v->greeting;
    v->greeting = l;
}

/* Takes a datagram, and gives the link that it was for; null if it is no greeting of this job's. An
 * answer that cannot leave is as one that is lost. */
__attribute__((cold)) static inline gcoll_verbs_link_ *
gcoll_verbs_hear_(gcoll_verbs_ *v, const void *data, size_t bytes)
{
    gcoll_verbs_greeting_ g;
    if (bytes != sizeof g)
        return NULL;
    memcpy(&g, data, sizeof g);
    if (g.secret != v->card.secret || g.rank >= (uint32_t)v->bootstrap.size)
        return NULL;
    gcoll_verbs_link_ *l = gcoll_verbs_link_to_(v, (int)g.rank);
    if (l && l->status == GCOLL_OK && !l->heard) {
        const gcoll_status status =
            g.failed    ? GCOLL_FAIL_(&v->port.error, GCOLL_ERR_PEER,
                                      "rank %d could not set up its end of the connection", l->rank)
            : l->joined ? GCOLL_OK
                        : gcoll_verbs_join_(v, l, &g);
        l->heard = g.joined;
        if (status != GCOLL_OK)
            gcoll_verbs_break_(v, l, status);
    }
    if (l && l->route && !g.heard && !g.failed)
        gcoll_verbs_greet_(v, l);
    return l;
}

static inline void gcoll_verbs_free_link_(gcoll_verbs_ *v, gcoll_verbs_link_ *l)
{
    if (l->qp.qp)
        v->port.ibv.destroy_qp(l->qp.qp);
    if (l->route)
        v->port.ibv.destroy_ah(l->route);
    gcoll_port_area_free_(&v->port, &l->area);
    gcoll_early_free_(&v->port.config.allocator, l->early.first);
    gcoll_release_(&v->port.config.allocator, l);
}

#endif
