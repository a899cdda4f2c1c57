/* The model's completion queues and their events. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

completion_queue *completion_queues;

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    LOCK();
    const int fd = call_fails(__func__) ? -1 : eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    if (fd < 0)
        return NULL;
    struct ibv_comp_channel *channel = create(sizeof *channel, 0, opened_of(context), NULL, NULL);
    *channel = (struct ibv_comp_channel){.context = context, .fd = fd};
    return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    LOCK();
    if (still_used(channel, "a completion channel"))
        return EBUSY;
    if (close(channel->fd))
        violate("a completion channel's file was closed by its user");
    return destroy(channel);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    static uint32_t numbers = 0x400;
    LOCK();
    if (call_fails(__func__))
        return NULL;
    if (cqe < 1 || cqe > settings.max_cqe)
        return refuse(EINVAL);
    if (comp_vector || (channel && channel->context != context))
        return refuse(violate("a CQ with a vector or a channel that its context lacks"));
    const uint32_t slots = power_of_two((uint32_t)cqe + 1), each = settings.big_cqes ? 128 : 64;
    completion_queue *c =
        create(sizeof *c, (size_t)slots * each, opened_of(context), channel, NULL);
    if (!c)
        return NULL;
    *c = (completion_queue){.ibv = {.context = context,
                                    .channel = channel,
                                    .cq_context = cq_context,
                                    .cqe = settings.tight_rings ? cqe : (int)slots - 1},
                            .entries = zeroed(slots * sizeof(completion)),
                            .slots = slots,
                            .cqe_bytes = each,
                            .number = ++numbers,
                            .next = completion_queues};
    completion_queues = c;
    return &c->ibv;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    completion_queue *c = (completion_queue *)cq, **link = &completion_queues;
    LOCK();
    if (still_used(c, "a CQ"))
        return EBUSY;
    if (c->taken != c->acknowledged)
        return violate("destroying a CQ hangs: %u events were taken and %u acknowledged", c->taken,
                       c->acknowledged);
    for (eventfd_t one; c->taken != c->fired; c->taken++)
        eventfd_read(cq->channel->fd, &one);
    while (*link != c)
        link = &(*link)->next;
    *link = c->next;
    free(c->entries);
    free(c->ring);
    return destroy(c);
}

void fire(completion_queue *c)
{
    c->armed = UNARMED;
    if (!c->ibv.channel)
        return;
    c->fired++;
    counts.events++;
    eventfd_write(c->ibv.channel->fd, 1);
}

/* Completions that are there already cause no event. */
int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    completion_queue *c = (completion_queue *)cq;
    LOCK();
    if (named_call_fails("ibv_req_notify_cq"))
        return errno;
    if (c->ring)
        return violate("ibv_req_notify_cq on an exported CQ, whose index the provider lacks");
    c->armed = solicited_only && c->armed != FOR_ANY ? FOR_SOLICITED : FOR_ANY;
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    eventfd_t one;
    if (eventfd_read(channel->fd, &one))
        return -1;
    LOCK();
    for (completion_queue *c = completion_queues; c; c = c->next)
        if (c->ibv.channel == channel && c->taken != c->fired) {
            answer_arming(c); /* An earlier doorbell is judged by the earlier count. */
            c->taken++;
            *cq = &c->ibv;
            *cq_context = c->ibv.cq_context;
            return 0;
        }
    errno = EAGAIN;
    return -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned nevents)
{
    completion_queue *c = (completion_queue *)cq;
    LOCK();
    if (nevents > c->taken - c->acknowledged)
        violate("more events are acknowledged than were taken");
    else
        c->acknowledged += nevents;
}

static struct ibv_wc describe(const queue_pair *q, const work *w, outcome result)
{
    struct ibv_wc wc;
    memset(&wc, POISON, sizeof wc);
    wc.wr_id = w->id;
    wc.status = result.status;
    wc.qp_num = q->ibv.qp_num;
    wc.vendor_err = result.status ? 0x80 + result.status : 0;
    if (result.status)
        return wc;
    wc.wc_flags = 0;
    wc.opcode = w->receive                            ? IBV_WC_RECV
                : w->opcode == MLX5_OPCODE_RDMA_READ  ? IBV_WC_RDMA_READ
                : w->opcode == MLX5_OPCODE_RDMA_WRITE ? IBV_WC_RDMA_WRITE
                                                      : IBV_WC_SEND;
    if (wc.opcode == IBV_WC_RECV || wc.opcode == IBV_WC_RDMA_READ)
        wc.byte_len = result.bytes;
    if (result.message && result.message->opcode == MLX5_OPCODE_SEND_IMM) {
        wc.wc_flags |= IBV_WC_WITH_IMM;
        wc.imm_data = result.message->immediate;
    }
    if (result.message && result.message->ah) {
        wc.wc_flags |= result.message->ah->path.is_global ? IBV_WC_GRH : 0;
        wc.src_qp = result.from->ibv.qp_num;
        wc.slid = lid_of(result.from);
    }
    return wc;
}

void complete(queue_pair *q, const work *w, outcome result)
{
    completion_queue *c = (completion_queue *)(w->receive ? q->ibv.recv_cq : q->ibv.send_cq);
    work_queue *queue = w->receive ? &q->rq : &q->sq;
    counts.errors += result.status && result.status != IBV_WC_WR_FLUSH_ERR;
    if (q->exported != (c->ring != NULL)) {
        violate("of QP %#x and its CQ, only one is exported", q->ibv.qp_num);
    } else if (c->ring) {
        queue->freed = w->end;
        write_cqe(c, q, w, result);
    } else if (c->produced - c->consumed >= (uint32_t)c->ibv.cqe) {
        violate("a CQ of %d entries overruns", c->ibv.cqe);
    } else {
        c->entries[c->produced++ % c->slots] = (completion){describe(q, w, result), queue, w->end};
    }
    const bool solicited = result.status || (result.message && result.message->solicited);
    if (c->armed == FOR_ANY || (c->armed == FOR_SOLICITED && solicited))
        fire(c);
}

void purge(struct ibv_cq *cq, const work_queue *queue)
{
    completion_queue *c = (completion_queue *)cq;
    if (c->ring)
        return;
    const uint32_t end = c->produced;
    for (uint32_t i = c->produced = c->consumed; i != end; i++)
        if (c->entries[i % c->slots].queue != queue)
            c->entries[c->produced++ % c->slots] = c->entries[i % c->slots];
}

int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *out)
{
    completion_queue *c = (completion_queue *)cq;
    int count = 0;
    LOCK();
    if (named_call_fails("ibv_poll_cq") || (c->ring && violate("ibv_poll_cq on an exported CQ")))
        return -1;
    for (; count < most && c->consumed != c->produced; count++) {
        const completion *entry = &c->entries[c->consumed++ % c->slots];
        entry->queue->freed = entry->end;
        out[count] = entry->wc;
    }
    if (!count) /* Afterwards, so that no request completes in the first poll after its post. */
        run_unless_manual();
    return count;
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
    static const char *const names[] = {
        [IBV_WC_SUCCESS] = "success",
        [IBV_WC_LOC_LEN_ERR] = "local length error",
        [IBV_WC_LOC_PROT_ERR] = "local protection error",
        [IBV_WC_WR_FLUSH_ERR] = "Work Request Flushed Error",
        [IBV_WC_REM_INV_REQ_ERR] = "remote invalid request error",
        [IBV_WC_REM_ACCESS_ERR] = "remote access error",
        [IBV_WC_REM_OP_ERR] = "remote operation error",
        [IBV_WC_RETRY_EXC_ERR] = "transport retry counter exceeded",
        [IBV_WC_RNR_RETRY_EXC_ERR] = "RNR retry counter exceeded",
    };
    return status < sizeof names / sizeof *names && names[status] ? names[status] : "unknown";
}
