/* The data path under the protocol: how work reaches the NIC, and completions come back. This one
 * goes through the provider; mlx5.h is the other.
 *
 * All work is signalled, and each queue completes in order. So a completion needs to say only which
 * queue it is from. */
#ifndef GCOLL_TRANSPORT_VERBS_PATH_H
#define GCOLL_TRANSPORT_VERBS_PATH_H

#include "port.h"

/* Of a reliable connection's two queues. */
enum { GCOLL_VERBS_SENDS_ = 16, GCOLL_VERBS_RECEIVES_ = 32 };

/* A reliable queue pair. */
typedef struct gcoll_verbs_qp_ {
    struct ibv_qp *qp;
    uint32_t inline_bytes;
    /* For a direct path. */
    uint32_t number, *record;
    char *sends, *receives;
    uint32_t send_mask, receive_mask; /* The bytes of each ring, less one. */
    uint32_t blocks, expected;        /* Posted so far, on each. */
} gcoll_verbs_qp_;

/* Registered memory, here or at the peer. */
typedef struct gcoll_verbs_span_ {
    uint64_t address;
    uint32_t bytes, key;
} gcoll_verbs_span_;

typedef struct gcoll_verbs_completion_ {
    uint32_t qp_number, bytes; /* The latter, of a receive that went well. */
    bool receive;
    enum ibv_wc_status status;
    uint32_t vendor; /* The vendor's code for a failure. */
} gcoll_verbs_completion_;

/* The posts and `arm` give an error number. */
typedef struct gcoll_verbs_path_ gcoll_verbs_path_;
struct gcoll_verbs_path_ {
    /* Leaves `qp->qp` null, and errno set, if it fails. */
    void (*make_qp)(gcoll_verbs_path_ *, struct ibv_qp_init_attr *wanted, gcoll_verbs_qp_ *qp);
    /* It may read up to a cache line past the end. */
    int (*send)(gcoll_verbs_path_ *, gcoll_verbs_qp_ *, gcoll_verbs_span_ from);
    int (*read)(gcoll_verbs_path_ *, gcoll_verbs_qp_ *, gcoll_verbs_span_ to,
                gcoll_verbs_span_ from);
    int (*expect)(gcoll_verbs_qp_ *, gcoll_verbs_span_ to);
    /* How many completions it gives, 1 or 0; negative if the queue is broken. */
    int (*poll)(gcoll_verbs_path_ *, gcoll_verbs_completion_ *);
    /* Has the next completion make an event. `events` have come since the last call. */
    int (*arm)(gcoll_verbs_path_ *, unsigned events);
    /* Frees what is the path's own, once its queue pairs are gone. It may be null. */
    void (*stop)(gcoll_verbs_path_ *);
    gcoll_port_ *port;
    struct ibv_cq *cq;
    void *direct; /* The state of a direct path. */
};

static inline void gcoll_plain_make_qp_(gcoll_verbs_path_ *path, struct ibv_qp_init_attr *wanted,
                                        gcoll_verbs_qp_ *qp)
{
    qp->qp = path->port->ibv.create_qp(path->port->pd, wanted);
}

static inline int gcoll_plain_post_(gcoll_verbs_qp_ *qp, gcoll_verbs_span_ local,
                                    const gcoll_verbs_span_ *remote)
{
    struct ibv_sge piece = {local.address, local.bytes, local.key};
    struct ibv_send_wr work, *bad;
    memset(&work, 0, sizeof work);
    work.sg_list = &piece;
    work.num_sge = 1;
    work.opcode = remote ? IBV_WR_RDMA_READ : IBV_WR_SEND;
    work.send_flags = IBV_SEND_SIGNALED;
    if (remote) {
        work.wr.rdma.remote_addr = remote->address;
        work.wr.rdma.rkey = remote->key;
    } else if (local.bytes <= qp->inline_bytes) {
        work.send_flags |= IBV_SEND_INLINE;
    }
    return ibv_post_send(qp->qp, &work, &bad);
}

static inline int gcoll_plain_send_(gcoll_verbs_path_ *path, gcoll_verbs_qp_ *qp,
                                    gcoll_verbs_span_ from)
{
    (void)path;
    return gcoll_plain_post_(qp, from, NULL);
}

static inline int gcoll_plain_read_(gcoll_verbs_path_ *path, gcoll_verbs_qp_ *qp,
                                    gcoll_verbs_span_ to, gcoll_verbs_span_ from)
{
    (void)path;
    return gcoll_plain_post_(qp, to, &from);
}

/* A failed completion has no opcode, so its id tells a receive. */
static inline int gcoll_plain_expect_(gcoll_verbs_qp_ *qp, gcoll_verbs_span_ to)
{
    struct ibv_sge piece = {to.address, to.bytes, to.key};
    struct ibv_recv_wr work = {true, NULL, &piece, 1}, *bad;
    return ibv_post_recv(qp->qp, &work, &bad);
}

static inline int gcoll_plain_poll_(gcoll_verbs_path_ *path, gcoll_verbs_completion_ *c)
{
    struct ibv_wc done;
    const int count = ibv_poll_cq(path->cq, 1, &done);
    if (count > 0) {
        c->qp_number = done.qp_num;
        c->bytes = done.byte_len;
        c->receive = done.wr_id;
        c->status = done.status;
        c->vendor = done.vendor_err;
    }
    return count;
}

static inline int gcoll_plain_arm_(gcoll_verbs_path_ *path, unsigned events)
{
    (void)events;
    return ibv_req_notify_cq(path->cq, 0);
}

/* Fills in a path that has its port and its queue. A failure's sentence is the port's. */
typedef gcoll_status (*gcoll_verbs_path_maker_)(gcoll_verbs_path_ *path);

static inline gcoll_status gcoll_plain_path_(gcoll_verbs_path_ *path)
{
    path->make_qp = gcoll_plain_make_qp_;
    path->send = gcoll_plain_send_;
    path->read = gcoll_plain_read_;
    path->expect = gcoll_plain_expect_;
    path->poll = gcoll_plain_poll_;
    path->arm = gcoll_plain_arm_;
    return GCOLL_OK;
}

#endif
