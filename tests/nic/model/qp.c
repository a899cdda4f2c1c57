/* The model's queue pairs: their sizes and states. */
#include "model.h"

queue_pair *queue_pairs;

queue_pair *find_qp(uint32_t number)
{
    queue_pair *q = queue_pairs;
    while (q && q->ibv.qp_num != number)
        q = q->next;
    return q;
}

static uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* Gives the blocks of the send ring, and raises the capacities to what the rings hold. The provider
 * leaves room in every WQE to bind a memory window, which tight rings do not. */
static uint32_t size_rings(struct ibv_qp_cap *cap, bool reliable)
{
    const uint32_t head = !reliable ? 64 : settings.tight_rings ? 32 : 192;
    const uint32_t body = cap->max_inline_data > 12 ? cap->max_inline_data + 4 : 16;
    const uint32_t each = (head + body + BLOCK - 1) / BLOCK;
    const uint32_t blocks = power_of_two(cap->max_send_wr * each);
    if (!settings.tight_rings) {
        cap->max_inline_data = least(each * BLOCK - head - 4, settings.max_inline);
        cap->max_send_wr = cap->max_send_wr ? blocks / each : 0;
        cap->max_recv_wr = cap->max_recv_wr ? power_of_two(cap->max_recv_wr) : 0;
    }
    return blocks;
}

struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, uint32_t mlx5_flags)
{
    static uint32_t numbers = 0x810000;
    const bool reliable = attr->qp_type == IBV_QPT_RC;
    struct ibv_qp_cap cap = attr->cap;
    if ((!reliable && attr->qp_type != IBV_QPT_UD) || attr->srq || cap.max_send_sge > 1 ||
        cap.max_recv_sge > 1)
        return refuse(violate("the model has only RC and UD, with one SGE and no SRQ"));
    if (!attr->send_cq || !attr->recv_cq || attr->send_cq->context != pd->context ||
        attr->recv_cq->context != pd->context)
        return refuse(violate("a QP needs a send CQ and a receive CQ of its context"));
    if (settings.clamp_inline)
        cap.max_inline_data = least(cap.max_inline_data, settings.max_inline);
    if (cap.max_inline_data > settings.max_inline && settings.mute_inline)
        return refuse(0);
    if (cap.max_inline_data > settings.max_inline ||
        cap.max_send_wr > (uint32_t)settings.max_qp_wr ||
        cap.max_recv_wr > (uint32_t)settings.max_qp_wr)
        return refuse(EINVAL);
    const uint32_t blocks = size_rings(&cap, reliable), receives = power_of_two(cap.max_recv_wr);
    if (blocks > 1 << 15)
        return refuse(EINVAL);
    const size_t bytes = (size_t)blocks * BLOCK + receives * sizeof(struct mlx5_wqe_data_seg);
    queue_pair *q = create(sizeof *q, bytes, pd, attr->send_cq, attr->recv_cq);
    if (!q)
        return NULL;
    const bool scatters = reliable && !device_of(pd->context)->not_mlx5 &&
                          !(mlx5_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE);
    const bool allowed = attr->sq_sig_all || mlx5_flags & MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE;
    *q = (queue_pair){.ibv = {.context = pd->context,
                              .qp_context = attr->qp_context,
                              .pd = pd,
                              .send_cq = attr->send_cq,
                              .recv_cq = attr->recv_cq,
                              .qp_num = ++numbers,
                              .qp_type = attr->qp_type},
                      .cap = cap,
                      .signal_all = attr->sq_sig_all,
                      .scatter_receives = scatters,
                      .scatter_reads = scatters && allowed,
                      .sq.slots = blocks,
                      .rq.slots = cap.max_recv_wr ? receives : 0,
                      .next = queue_pairs};
    attr->cap = cap;
    queue_pairs = q;
    counts.rc_qps += reliable;
    return &q->ibv;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    LOCK();
    return call_fails(__func__) ? NULL : create_qp(pd, qp_init_attr, 0);
}

static void empty(work_queue *queue, struct ibv_cq *cq)
{
    while (queue->first)
        pop(queue);
    purge(cq, queue);
    queue->posted = queue->freed = 0;
}

/* Its requests vanish without completions. */
static void reset(queue_pair *q)
{
    if (q->exported)
        answer_doorbell(((domain *)q->ibv.pd)->td);
    empty(&q->sq, q->ibv.send_cq);
    empty(&q->rq, q->ibv.recv_cq);
    q->record[MLX5_RCV_DBR] = q->record[MLX5_SND_DBR] = 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    queue_pair *q = (queue_pair *)qp, **link = &queue_pairs;
    LOCK();
    while (*link && *link != q)
        link = &(*link)->next;
    if (!*link)
        return violate("%p is destroyed, but is no QP", (void *)qp);
    reset(q);
    *link = q->next;
    free(q->sq.ring);
    free(q->rq.ring);
    free(q->heads);
    return destroy(q);
}

/* What a transition takes besides the state, or -1 if there is none such. */
static int mask_of(enum ibv_qp_state from, enum ibv_qp_state to, bool reliable)
{
    const int rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    const int rts = IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;
    if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
        return 0;
    if (from == IBV_QPS_RESET && to == IBV_QPS_INIT)
        return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (reliable ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
    if (from == IBV_QPS_INIT && to == IBV_QPS_RTR)
        return reliable ? rtr : 0;
    if (from == IBV_QPS_RTR && to == IBV_QPS_RTS)
        return IBV_QP_SQ_PSN | (reliable ? rts : 0);
    return -1;
}

static int check_attributes(const queue_pair *q, const struct ibv_qp_attr *a, int mask)
{
    struct ibv_context *context = q->ibv.context;
    if (mask & IBV_QP_PORT && check_port(context, a->port_num))
        return EINVAL;
    if (mask & IBV_QP_AV && check_path(context, &a->ah_attr))
        return EINVAL;
    if (mask & IBV_QP_AV && a->ah_attr.port_num != a->port_num)
        return violate("a QP on port %u has a path from port %u", a->port_num, a->ah_attr.port_num);
    if (mask & IBV_QP_PATH_MTU &&
        (!mtu_bytes(a->path_mtu) || mtu_bytes(a->path_mtu) > device_of(context)->mtu))
        return violate("path_mtu %u is invalid, or more than the port's", a->path_mtu);
    if (a->pkey_index >= PKEYS || (a->dest_qp_num | a->rq_psn | a->sq_psn) > MASK_24 ||
        (a->min_rnr_timer | a->timeout) > 31 || (a->retry_cnt | a->rnr_retry) > 7 ||
        a->max_rd_atomic > MOST_READS || a->max_dest_rd_atomic > MOST_READS ||
        a->qp_access_flags > 15)
        return violate("an attribute of QP %#x is out of range", q->ibv.qp_num);
    return a->qkey >> 31 ? EPERM : 0;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    queue_pair *q = (queue_pair *)qp;
    LOCK();
    if (attr->qp_state != IBV_QPS_ERR && attr->qp_state != IBV_QPS_RESET && call_fails(__func__))
        return errno;
    const int wanted = mask_of(qp->state, attr->qp_state, qp->qp_type == IBV_QPT_RC);
    if (wanted < 0)
        return violate("a QP cannot go from state %u to %u", qp->state, attr->qp_state);
    if (attr_mask != (wanted | IBV_QP_STATE))
        return violate("going to state %u takes the mask %#x, not %#x", attr->qp_state,
                       (unsigned)wanted | IBV_QP_STATE, (unsigned)attr_mask);
    struct ibv_qp_attr next = q->attr;
#define TAKE(bit, field) (next.field = attr_mask & IBV_QP_##bit ? attr->field : next.field)
    TAKE(PKEY_INDEX, pkey_index);
    TAKE(PORT, port_num);
    TAKE(ACCESS_FLAGS, qp_access_flags);
    TAKE(QKEY, qkey);
    TAKE(AV, ah_attr);
    TAKE(PATH_MTU, path_mtu);
    TAKE(DEST_QPN, dest_qp_num);
    TAKE(RQ_PSN, rq_psn);
    TAKE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
    TAKE(MIN_RNR_TIMER, min_rnr_timer);
    TAKE(SQ_PSN, sq_psn);
    TAKE(MAX_QP_RD_ATOMIC, max_rd_atomic);
    TAKE(RETRY_CNT, retry_cnt);
    TAKE(RNR_RETRY, rnr_retry);
    TAKE(TIMEOUT, timeout);
    const int error = check_attributes(q, &next, attr_mask);
    if (error)
        return error;
    if (attr->qp_state == IBV_QPS_RESET)
        reset(q);
    q->attr = next;
    qp->state = attr->qp_state;
    return 0;
}
