/* An unreliable datagram queue pair, with its buffers. */
#ifndef GCOLL_TRANSPORT_VERBS_UD_H
#define GCOLL_TRANSPORT_VERBS_UD_H

#include "port.h"

enum {
    GCOLL_UD_SENDS_ = 64,
    GCOLL_UD_GAP_ = 40 /* Before each payload, whether or not a routing header came. */
};

typedef struct gcoll_ud_ {
    gcoll_port_ *port;
    struct ibv_cq *sent, *received;
    struct ibv_qp *qp;
    gcoll_port_area_ slots; /* For sends, and then for receives. */
    size_t stride;
    uint32_t key;
    unsigned posted, completed; /* Sends. */
    char *shown;                /* The slot that the caller is reading. */
} gcoll_ud_;

static inline gcoll_status gcoll_ud_expect_(gcoll_ud_ *u, char *slot)
{
    struct ibv_sge piece = {(uintptr_t)slot, (uint32_t)u->stride, u->slots.mr->lkey};
    struct ibv_recv_wr work = {(uintptr_t)slot, NULL, &piece, 1}, *bad;
    return gcoll_port_check_(u->port, "post a receive", ibv_post_recv(u->qp, &work, &bad));
}

/* Has room for `depth` datagrams. A longer one than that room would break the queue pair, so it is
 * always the MTU. It is to be closed even if this fails. */
static inline gcoll_status gcoll_ud_open_(gcoll_ud_ *u, gcoll_port_ *p, uint32_t key, int depth)
{
    struct ibv_qp_init_attr wanted;
    struct ibv_qp_attr a;
    memset(&wanted, 0, sizeof wanted);
    memset(&a, 0, sizeof a);
    u->port = p;
    u->key = a.qkey = key;
    u->stride = GCOLL_LINE_ + ((size_t)128 << p->at.address.mtu);
    GCOLL_TRY_(gcoll_port_make_cq_(p, GCOLL_UD_SENDS_, &u->sent));
    GCOLL_TRY_(gcoll_port_make_cq_(p, depth, &u->received));
    GCOLL_TRY_(
        gcoll_port_area_make_(p, (size_t)(GCOLL_UD_SENDS_ + depth) * u->stride, 0, &u->slots));
    wanted.qp_type = IBV_QPT_UD;
    wanted.send_cq = u->sent;
    wanted.recv_cq = u->received;
    wanted.cap.max_send_wr = GCOLL_UD_SENDS_;
    wanted.cap.max_recv_wr = (uint32_t)depth;
    wanted.cap.max_send_sge = wanted.cap.max_recv_sge = 1;
    u->qp = p->ibv.create_qp(p->pd, &wanted);
    GCOLL_TRY_(gcoll_port_made_(p, "make a datagram queue pair", u->qp));
    GCOLL_TRY_(gcoll_port_bind_qp_(p, u->qp, &a, IBV_QP_QKEY));
    for (int i = 0; i < depth; i++)
        GCOLL_TRY_(gcoll_ud_expect_(u, u->slots.start + (size_t)(GCOLL_UD_SENDS_ + i) * u->stride));
    return gcoll_port_ready_qp_(p, u->qp, &a, 0, 0);
}

/* GCOLL_AGAIN if there is no completion. */
static inline gcoll_status gcoll_ud_poll_(gcoll_ud_ *u, struct ibv_cq *cq, struct ibv_wc *done)
{
    const int count = ibv_poll_cq(cq, 1, done);
    if (count <= 0)
        return count ? gcoll_port_fail_(u->port, "poll a completion queue", EIO) : GCOLL_AGAIN;
    if (done->status == IBV_WC_SUCCESS)
        return GCOLL_OK;
    return GCOLL_FAIL_(&u->port->error, GCOLL_ERR_SYSTEM, "a datagram on %s failed: %s",
                       gcoll_port_name_(u->port), u->port->ibv.wc_status_str(done->status));
}

/* Sends two parts as one datagram, or answers GCOLL_AGAIN. */
static inline gcoll_status gcoll_ud_send_(gcoll_ud_ *u, struct ibv_ah *to, uint32_t qp_number,
                                          const void *head, size_t head_bytes, const void *body,
                                          size_t body_bytes)
{
    struct ibv_wc done;
    if (u->posted - u->completed == GCOLL_UD_SENDS_) {
        GCOLL_TRY_(gcoll_ud_poll_(u, u->sent, &done));
        u->completed++;
    }
    char *slot = u->slots.start + u->posted % GCOLL_UD_SENDS_ * u->stride;
    memcpy(slot, head, head_bytes);
    if (body_bytes)
        memcpy(slot + head_bytes, body, body_bytes);
    struct ibv_sge piece = {(uintptr_t)slot, (uint32_t)(head_bytes + body_bytes),
                            u->slots.mr->lkey};
    struct ibv_send_wr work, *bad;
    memset(&work, 0, sizeof work);
    work.sg_list = &piece;
    work.num_sge = 1;
    work.opcode = IBV_WR_SEND;
    work.send_flags = IBV_SEND_SIGNALED;
    work.wr.ud.ah = to;
    work.wr.ud.remote_qpn = qp_number;
    work.wr.ud.remote_qkey = u->key;
    GCOLL_TRY_(gcoll_port_check_(u->port, "send a datagram", ibv_post_send(u->qp, &work, &bad)));
    u->posted++;
    return GCOLL_OK;
}

/* Shows the next datagram until the next call, or answers GCOLL_AGAIN. */
static inline gcoll_status gcoll_ud_recv_(gcoll_ud_ *u, const void **data, size_t *bytes)
{
    struct ibv_wc done;
    if (u->shown)
        GCOLL_TRY_(gcoll_ud_expect_(u, u->shown));
    u->shown = NULL;
    GCOLL_TRY_(gcoll_ud_poll_(u, u->received, &done));
    u->shown = (char *)(uintptr_t)done.wr_id;
    *data = u->shown + GCOLL_UD_GAP_;
    *bytes = done.byte_len - GCOLL_UD_GAP_;
    return GCOLL_OK;
}

/* Has the next datagram make an event. One that has come already makes none. */
static inline gcoll_status gcoll_ud_arm_(gcoll_ud_ *u)
{
    return gcoll_port_check_(u->port, "arm a completion queue", ibv_req_notify_cq(u->received, 0));
}

static inline void gcoll_ud_close_(gcoll_ud_ *u)
{
    if (u->qp)
        u->port->ibv.destroy_qp(u->qp);
    if (u->sent)
        u->port->ibv.destroy_cq(u->sent);
    if (u->received)
        u->port->ibv.destroy_cq(u->received);
    if (u->port)
        gcoll_port_area_free_(u->port, &u->slots);
}

#endif
