/* The model's work queues, and posting to them through verbs. */
#include "model.h"

void push(work_queue *queue, const work *w, uint32_t slots, const void *data)
{
    const size_t bytes = w->inlined ? w->local.length : 0;
    work *copy = zeroed(sizeof *w + bytes);
    *copy = *w;
    if (bytes)
        memcpy(copy->data, data, bytes);
    copy->index = queue->posted;
    copy->end = queue->posted += slots;
    copy->delay = w->receive ? 0 : draw(settings.delay + 1);
    use(w->ah, 1);
    *(queue->first ? &queue->last->next : &queue->first) = copy;
    queue->last = copy;
}

void pop(work_queue *queue)
{
    work *w = queue->first;
    queue->first = w->next;
    use(w->ah, -1);
    free(w);
}

int check_send(const queue_pair *q, const work *w)
{
    const bool sends = w->opcode == MLX5_OPCODE_SEND || w->opcode == MLX5_OPCODE_SEND_IMM;
    const bool rdma = w->opcode == MLX5_OPCODE_RDMA_READ || w->opcode == MLX5_OPCODE_RDMA_WRITE;
    if (q->ibv.state != IBV_QPS_RTS && q->ibv.state != IBV_QPS_ERR)
        return violate("QP %#x is not ready to send", q->ibv.qp_num);
    if (!sends && !(rdma && q->ibv.qp_type == IBV_QPT_RC))
        return violate("QP %#x has a request with an unknown opcode", q->ibv.qp_num);
    if (w->inlined && w->opcode == MLX5_OPCODE_RDMA_READ)
        return violate("a read cannot be inline");
    if (w->inlined && w->local.length > q->cap.max_inline_data)
        return violate("%u bytes are inline, but max_inline_data is %u", w->local.length,
                       q->cap.max_inline_data);
    return 0;
}

static uint8_t opcode_of(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_SEND            ? MLX5_OPCODE_SEND
           : opcode == IBV_WR_SEND_WITH_IMM ? MLX5_OPCODE_SEND_IMM
           : opcode == IBV_WR_RDMA_READ     ? MLX5_OPCODE_RDMA_READ
           : opcode == IBV_WR_RDMA_WRITE    ? MLX5_OPCODE_RDMA_WRITE
                                            : MLX5_OPCODE_NOP;
}

static int check_post(const queue_pair *q, const char *verb, int sges, uint32_t most_sges)
{
    if (named_call_fails(verb))
        return errno;
    if (q->exported)
        return violate("%s on an exported QP", verb);
    return (uint32_t)sges <= most_sges ? 0 : violate("%s with %d SGEs", verb, sges);
}

static int post_one_send(queue_pair *q, const struct ibv_send_wr *wr)
{
    if (check_post(q, "ibv_post_send", wr->num_sge, q->cap.max_send_sge))
        return errno;
    work w = {.id = wr->wr_id,
              .opcode = opcode_of(wr->opcode),
              .signalled = q->signal_all || wr->send_flags & IBV_SEND_SIGNALED,
              .solicited = wr->send_flags & IBV_SEND_SOLICITED,
              .inlined = wr->send_flags & IBV_SEND_INLINE,
              .local = wr->num_sge ? wr->sg_list[0] : (struct ibv_sge){0},
              .immediate = wr->imm_data};
    if (q->ibv.qp_type == IBV_QPT_UD) {
        w.ah = (address_handle *)wr->wr.ud.ah;
        w.remote_qpn = wr->wr.ud.remote_qpn;
        w.qkey = wr->wr.ud.remote_qkey >> 31 ? q->attr.qkey : wr->wr.ud.remote_qkey;
        if (!w.ah || ((domain *)w.ah->ibv.pd)->base != ((domain *)q->ibv.pd)->base ||
            w.ah->path.port_num != q->attr.port_num)
            return violate("a datagram needs an address handle of its QP's domain and port");
    } else {
        w.remote_address = wr->wr.rdma.remote_addr;
        w.rkey = wr->wr.rdma.rkey;
    }
    place from;
    if (check_send(q, &w))
        return EINVAL;
    if (w.inlined && w.local.length &&
        (!locate(w.local.addr, w.local.length, &from) || from.on_gpu))
        return violate("an inline send from device memory, which the CPU cannot read");
    if (q->sq.posted - q->sq.freed >= q->cap.max_send_wr)
        return ENOMEM;
    push(&q->sq, &w, 1, (const void *)w.local.addr);
    return 0;
}

static int post_one_receive(queue_pair *q, const struct ibv_recv_wr *wr)
{
    if (check_post(q, "ibv_post_recv", wr->num_sge, q->cap.max_recv_sge))
        return errno;
    if (q->ibv.state == IBV_QPS_RESET)
        return violate("a receive is posted to QP %#x before INIT", q->ibv.qp_num);
    if (q->rq.posted - q->rq.freed >= q->cap.max_recv_wr)
        return ENOMEM;
    const struct ibv_sge local = wr->num_sge ? wr->sg_list[0] : (struct ibv_sge){0};
    push(&q->rq, &(work){.id = wr->wr_id, .receive = true, .local = local}, 1, NULL);
    return 0;
}

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    int error = 0;
    LOCK();
    while (wr && !(error = post_one_send((queue_pair *)qp, wr)))
        wr = wr->next;
    if (error)
        *bad = wr;
    return error;
}

int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    int error = 0;
    LOCK();
    while (wr && !(error = post_one_receive((queue_pair *)qp, wr)))
        wr = wr->next;
    if (error)
        *bad = wr;
    return error;
}
