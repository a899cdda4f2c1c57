/* Carries out the requests of a send queue: finds the peer, checks keys and moves the bytes. */
#include "model.h"

enum { GRH_BYTES = 40, FOR_EVER = 7 };

/* Not a status that the model gives: the request stays at the head of its queue. */
static const enum ibv_wc_status WAITS = IBV_WC_TM_RNDV_INCOMPLETE;

static work *next_receive(queue_pair *q)
{
    if (q->exported && !q->rq.first)
        fetch_receive(q);
    return q->rq.first;
}

/* Puts a payload in its place, or gives it back if it goes into the CQE. The provider would copy it
 * from there while polling, which makes no difference unless the CPU cannot reach the place. */
static const char *land(queue_pair *q, bool scatters, struct ibv_cq *cq, const place *to,
                        const char *data, uint32_t bytes)
{
    scatters = scatters && bytes && bytes <= ((completion_queue *)cq)->cqe_bytes / 2;
    if (scatters && to->on_gpu)
        violate("%u bytes for device memory are scattered to a CQE, for the CPU to copy", bytes);
    if (scatters && q->exported)
        return data;
    store(opened_of(q->ibv.context), to, data, bytes);
    return NULL;
}

/* Gives the status of the peer's next receive, which takes the message after `skip` bytes. */
static enum ibv_wc_status deliver(const queue_pair *q, const work *w, const char *data,
                                  queue_pair *peer, uint32_t skip)
{
    const work *r = peer->rq.first;
    outcome result = {.bytes = skip + w->local.length, .message = w, .from = q};
    const struct ibv_sge range = {r->local.addr, result.bytes, r->local.lkey};
    place to;
    if (result.bytes > r->local.length) {
        result.status = IBV_WC_LOC_LEN_ERR;
    } else if (!resolve(peer, range, IBV_ACCESS_LOCAL_WRITE, &to)) {
        result.status = IBV_WC_LOC_PROT_ERR;
    } else {
        if (skip) {
            memset(to.data, POISON, skip);
            to.data += skip;
            to.address += skip;
        }
        result.scattered =
            land(peer, peer->scatter_receives, peer->ibv.recv_cq, &to, data, w->local.length);
    }
    complete(peer, r, result);
    pop(&peer->rq);
    if (result.status)
        peer->ibv.state = IBV_QPS_ERR;
    return result.status;
}

static enum ibv_wc_status send_datagram(const queue_pair *q, const work *w, const char *data)
{
    queue_pair *peer = find_qp(w->remote_qpn);
    if (w->local.length > device_of(q->ibv.context)->mtu)
        return IBV_WC_LOC_LEN_ERR;
    const bool arrives = peer && reaches(q, &w->ah->path, peer) && peer->attr.qkey == w->qkey &&
                         w->local.length <= device_of(peer->ibv.context)->mtu;
    for (int n = draw(100) < settings.loss ? 0 : 1 + (draw(100) < settings.duplicate); n; n--)
        if (arrives && peer->ibv.state != IBV_QPS_ERR && next_receive(peer))
            deliver(q, w, data, peer, GRH_BYTES);
        else
            counts.drops++;
    return IBV_WC_SUCCESS;
}

/* Null unless packets get there and answers get back. */
static queue_pair *find_peer(const queue_pair *q)
{
    queue_pair *peer = find_qp(q->attr.dest_qp_num);
    if (!peer || !reaches(q, &q->attr.ah_attr, peer) || !reaches(peer, &peer->attr.ah_attr, q))
        return NULL;
    const char *odd = peer->attr.dest_qp_num != q->ibv.qp_num   ? "QP numbers"
                      : peer->attr.rq_psn != q->attr.sq_psn     ? "PSNs"
                      : peer->attr.path_mtu != q->attr.path_mtu ? "path MTUs"
                                                                : NULL;
    if (odd)
        violate("the %s of QPs %#x and %#x do not match", odd, q->ibv.qp_num, peer->ibv.qp_num);
    return odd ? NULL : peer;
}

static enum ibv_wc_status send_message(queue_pair *q, work *w, const char *data, queue_pair *peer)
{
    if (!next_receive(peer)) {
        if (!w->rnrs && settings.rnr_violates)
            violate("a send from QP %#x finds no receive", q->ibv.qp_num);
        counts.rnrs += !w->rnrs;
        w->rnrs += w->rnrs <= FOR_EVER;
        const bool retries = q->attr.rnr_retry == FOR_EVER || w->rnrs <= q->attr.rnr_retry;
        return retries ? WAITS : IBV_WC_RNR_RETRY_EXC_ERR;
    }
    const enum ibv_wc_status status = deliver(q, w, data, peer, 0);
    return !status                        ? IBV_WC_SUCCESS
           : status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR
                                          : IBV_WC_REM_OP_ERR;
}

static enum ibv_wc_status reach_remote(const work *w, queue_pair *peer, unsigned access, place *out)
{
    const struct ibv_sge range = {w->remote_address, w->local.length, w->rkey};
    if (peer->attr.qp_access_flags & access && resolve(peer, range, access, out))
        return IBV_WC_SUCCESS;
    peer->ibv.state = IBV_QPS_ERR;
    return IBV_WC_REM_ACCESS_ERR;
}

/* The payload as it arrives. It lasts until the next call. */
static const char *transmit(const queue_pair *q, const char *data, uint32_t bytes)
{
    static char *spoilt;
    if (!q->exported || !bytes || device_of(q->ibv.context)->direct != NIC_DIRECT_CORRUPTS)
        return data;
    free(spoilt);
    spoilt = memcpy(zeroed(bytes), data, bytes);
    spoilt[bytes - 1] ^= 1;
    return spoilt;
}

static enum ibv_wc_status read_remote(queue_pair *q, const work *w, const place *to,
                                      queue_pair *peer, const char **scattered)
{
    place from;
    if (!q->attr.max_rd_atomic || q->attr.max_rd_atomic > peer->attr.max_dest_rd_atomic) {
        violate("QP %#x reads with max_rd_atomic %u, and its peer takes %u", q->ibv.qp_num,
                q->attr.max_rd_atomic, peer->attr.max_dest_rd_atomic);
        return IBV_WC_REM_INV_REQ_ERR;
    }
    const enum ibv_wc_status status = reach_remote(w, peer, IBV_ACCESS_REMOTE_READ, &from);
    if (status)
        return status;
    if (from.on_gpu)
        flush_writes(opened_of(peer->ibv.context), from.gpu);
    *scattered = land(q, q->scatter_reads && w->signalled, q->ibv.send_cq, to,
                      transmit(q, from.data, w->local.length), w->local.length);
    return IBV_WC_SUCCESS;
}

static enum ibv_wc_status carry_out(queue_pair *q, work *w, const char **scattered)
{
    const bool reads = w->opcode == MLX5_OPCODE_RDMA_READ;
    place local = {.data = w->data}, remote;
    if (w->local.length > settings.max_message)
        return IBV_WC_LOC_LEN_ERR;
    if (!w->inlined && !resolve(q, w->local, reads ? IBV_ACCESS_LOCAL_WRITE : 0, &local))
        return IBV_WC_LOC_PROT_ERR;
    if (w->ah)
        return send_datagram(q, w, local.data);
    queue_pair *peer = find_peer(q);
    if (!peer)
        return q->attr.timeout ? IBV_WC_RETRY_EXC_ERR : WAITS;
    if (reads)
        return read_remote(q, w, &local, peer, scattered);
    const char *data = transmit(q, local.data, w->local.length);
    if (w->opcode != MLX5_OPCODE_RDMA_WRITE)
        return send_message(q, w, data, peer);
    const enum ibv_wc_status status = reach_remote(w, peer, IBV_ACCESS_REMOTE_WRITE, &remote);
    if (!status)
        store(opened_of(peer->ibv.context), &remote, data, w->local.length);
    return status;
}

/* Counts a request at its first try, and says whether it is to fail. */
static bool start(const queue_pair *q, work *w)
{
    w->started = true;
    if (w->opcode == MLX5_OPCODE_RDMA_READ) {
        counts.reads++;
        counts.loopback_reads += q->attr.dest_qp_num == q->ibv.qp_num;
    } else if (w->opcode == MLX5_OPCODE_RDMA_WRITE) {
        counts.writes++;
    } else {
        counts.sends++;
        counts.inline_sends += w->inlined;
        counts.datagrams += w->ah != NULL;
    }
    return request_fails();
}

bool progress(queue_pair *q)
{
    bool busy = false;
    for (work *w; (w = q->sq.first); pop(&q->sq), busy = true) {
        outcome result = {.bytes = w->local.length};
        if (w->delay) {
            w->delay--;
            return true;
        }
        if (q->ibv.state == IBV_QPS_ERR)
            result.status = IBV_WC_WR_FLUSH_ERR;
        else if (!w->started && start(q, w))
            result.status = (enum ibv_wc_status)settings.fail_status;
        else
            result.status = carry_out(q, w, &result.scattered);
        if (result.status == WAITS)
            return busy;
        if (result.status)
            q->ibv.state = IBV_QPS_ERR;
        if (result.status || w->signalled)
            complete(q, w, result);
    }
    for (; q->ibv.state == IBV_QPS_ERR && next_receive(q); pop(&q->rq), busy = true)
        complete(q, q->rq.first, (outcome){.status = IBV_WC_WR_FLUSH_ERR});
    return busy;
}
