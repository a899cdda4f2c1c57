/* The formats in exported rings: decodes WQEs and encodes CQEs. */
#include "model.h"

enum { UNIT = 16, FLAGS = MLX5_WQE_CTRL_CQ_UPDATE | MLX5_WQE_CTRL_SOLICITED | MLX5_WQE_CTRL_FENCE };

typedef union unit {
    struct mlx5_wqe_ctrl_seg control;
    struct mlx5_wqe_raddr_seg remote;
    struct mlx5_wqe_data_seg data;
} unit;

static uint32_t read_record(const __be32 *record)
{
    return be32toh(__atomic_load_n(record, __ATOMIC_ACQUIRE));
}

void copy_wqe(const queue_pair *q, uint32_t index, size_t bytes, void *out)
{
    for (size_t at = 0; at < bytes; at += BLOCK, index++)
        memcpy((char *)out + at, q->sq.ring + (size_t)(index % q->sq.slots) * BLOCK,
               bytes - at < BLOCK ? bytes - at : BLOCK);
}

static struct ibv_sge decode_data(const struct mlx5_wqe_data_seg *data)
{
    return (struct ibv_sge){be64toh(data->addr), be32toh(data->byte_count), be32toh(data->lkey)};
}

/* Those before the data. */
static unsigned leading_units(uint8_t opcode)
{
    return opcode == MLX5_OPCODE_RDMA_READ || opcode == MLX5_OPCODE_RDMA_WRITE ? 2 : 1;
}

/* Decodes a WQE, and builds in `right` what should stand for that request, but for inline bytes.
 * Gives the bytes that it built. */
static size_t decode(const queue_pair *q, const unit *wqe, unsigned units, work *w, unit *right)
{
    const uint8_t flags = wqe->control.fm_ce_se & FLAGS;
    *w = (work){.opcode = (uint8_t)be32toh(wqe->control.opmod_idx_opcode),
                .signalled = flags & MLX5_WQE_CTRL_CQ_UPDATE,
                .solicited = flags & MLX5_WQE_CTRL_SOLICITED};
    w->immediate = w->opcode == MLX5_OPCODE_SEND_IMM ? wqe->control.imm : 0;
    unsigned used = leading_units(w->opcode);
    if (used == 2) {
        w->remote_address = be64toh(wqe[1].remote.raddr);
        w->rkey = be32toh(wqe[1].remote.rkey);
        right[1].remote =
            (struct mlx5_wqe_raddr_seg){htobe64(w->remote_address), htobe32(w->rkey), 0};
    }
    size_t built = (size_t)used * UNIT;
    if (units > used) {
        w->local = decode_data(&wqe[used].data);
        w->inlined = w->local.length & MLX5_INLINE_SEG;
        w->local.length &= ~(uint32_t)MLX5_INLINE_SEG;
        mlx5dv_set_data_seg(&right[used].data, be32toh(wqe[used].data.byte_count), w->local.lkey,
                            w->local.addr);
        built += w->inlined ? 4 : UNIT;
        used += w->inlined ? (w->local.length + 4 + UNIT - 1) / UNIT : 1;
    }
    mlx5dv_set_ctrl_seg(&right->control, (uint16_t)q->sq.posted, w->opcode, 0, q->ibv.qp_num, flags,
                        (uint8_t)used, 0, w->immediate);
    return built;
}

static const char *field_at(size_t byte)
{
    return byte == 0    ? "opmod"
           : byte < 3   ? "index"
           : byte < 7   ? "QP number"
           : byte == 7  ? "ds"
           : byte == 11 ? "flags"
                        : "unused field";
}

/* Takes the next WQE, which must lie within so many blocks. */
static int fetch_send(queue_pair *q, uint32_t most_blocks)
{
    unit wqe[MOST_WQE_BYTES / UNIT], right[3] = {0};
    const uint32_t index = q->sq.posted, number = q->ibv.qp_num;
    work w;
    copy_wqe(q, index, BLOCK, wqe);
    const unsigned units = be32toh(wqe->control.qpn_ds) & 0x3f, blocks = (units + 3) / 4;
    if (!units || blocks > most_blocks)
        return violate("WQE %u of QP %#x has ds %u, but the doorbell record is %u blocks on", index,
                       number, units, most_blocks);
    copy_wqe(q, index, (size_t)units * UNIT, wqe);
    const size_t built = decode(q, wqe, units, &w, right);
    const uint8_t *got = (const uint8_t *)wqe, *wanted = (const uint8_t *)right;
    for (size_t i = 0; i < built; i++)
        if (got[i] != wanted[i])
            return violate("WQE %u of QP %#x has a wrong %s: byte %zu is %#x, not %#x", index,
                           number, field_at(i), i, got[i], wanted[i]);
    if (!w.inlined && !w.local.length && units > leading_units(w.opcode))
        return violate("WQE %u of QP %#x has a data segment of length 0, or 2 GiB", index, number);
    if (check_send(q, &w))
        return EINVAL;
    memcpy(&q->last_head, wqe, sizeof q->last_head);
    q->heads[index % (2 * q->sq.slots)] = q->last_head;
    push(&q->sq, &w, blocks, got + built);
    counts.direct_posts++;
    return 0;
}

/* Blocks are free once a CQE has been written for their WQE or a later one. */
unsigned fetch_sends(queue_pair *q)
{
    const uint32_t record = read_record(&q->record[MLX5_SND_DBR]);
    const uint32_t end = q->sq.posted + (uint16_t)(record - q->sq.posted);
    unsigned count = 0;
    if (record > UINT16_MAX || end - q->sq.freed > q->sq.slots)
        violate("the send ring of QP %#x overflows: it has %u blocks, is free up to %u, and its "
                "doorbell record is %u",
                q->ibv.qp_num, q->sq.slots, q->sq.freed & UINT16_MAX, record);
    else
        while (q->sq.posted != end && !fetch_send(q, end - q->sq.posted))
            count++;
    return count;
}

/* As late as can be: when a message has come for it. */
void fetch_receive(queue_pair *q)
{
    const uint32_t record = read_record(&q->record[MLX5_RCV_DBR]);
    const uint16_t waiting = (uint16_t)(record - q->rq.posted);
    if (record > UINT16_MAX || waiting > q->rq.slots) {
        violate("the receive ring of QP %#x overflows: it has %u WQEs, is free up to %u, and its "
                "doorbell record is %u",
                q->ibv.qp_num, q->rq.slots, q->rq.posted & UINT16_MAX, record);
    } else if (waiting) {
        const unit *wqe = (const unit *)q->rq.ring + q->rq.posted % q->rq.slots;
        const work w = {.receive = true, .local = decode_data(&wqe->data)};
        if (!w.local.length != (w.local.lkey == MLX5_INVALID_LKEY))
            violate("receive WQE %u of QP %#x has only one of length 0 and the invalid lkey",
                    q->rq.posted, q->ibv.qp_num);
        push(&q->rq, &w, 1, NULL);
    }
}

static uint8_t syndrome_of(enum ibv_wc_status status)
{
    static const uint8_t syndromes[] = {
        [IBV_WC_LOC_LEN_ERR] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
        [IBV_WC_LOC_QP_OP_ERR] = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
        [IBV_WC_LOC_PROT_ERR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
        [IBV_WC_WR_FLUSH_ERR] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
        [IBV_WC_MW_BIND_ERR] = MLX5_CQE_SYNDROME_MW_BIND_ERR,
        [IBV_WC_BAD_RESP_ERR] = MLX5_CQE_SYNDROME_BAD_RESP_ERR,
        [IBV_WC_LOC_ACCESS_ERR] = MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR,
        [IBV_WC_REM_INV_REQ_ERR] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
        [IBV_WC_REM_ACCESS_ERR] = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
        [IBV_WC_REM_OP_ERR] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
        [IBV_WC_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
        [IBV_WC_RNR_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
        [IBV_WC_REM_ABORT_ERR] = MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR,
    };
    return status < sizeof syndromes && syndromes[status] ? syndromes[status] : 0xff;
}

/* Fills an entry but for its last byte, and gives that without the owner bit. */
static unsigned encode(struct mlx5_cqe64 *cqe, const queue_pair *q, const work *w, outcome result)
{
    cqe->sop_drop_qpn = htobe32((uint32_t)(w->receive ? POISON : w->opcode) << 24 | q->ibv.qp_num);
    cqe->wqe_counter = htobe16((uint16_t)w->index);
    if (result.status) {
        ((uint8_t *)cqe)[offsetof(struct mlx5_err_cqe, syndrome)] = syndrome_of(result.status);
        return w->receive ? MLX5_CQE_RESP_ERR << 4 : MLX5_CQE_REQ_ERR << 4;
    }
    unsigned last = MLX5_CQE_REQ << 4;
    if (w->receive || w->opcode == MLX5_OPCODE_RDMA_READ)
        cqe->byte_cnt = htobe32(result.bytes);
    if (result.message) {
        const bool immediate = result.message->opcode == MLX5_OPCODE_SEND_IMM;
        cqe->imm_inval_pkey = immediate ? result.message->immediate : cqe->imm_inval_pkey;
        last = immediate ? MLX5_CQE_RESP_SEND_IMM << 4 : MLX5_CQE_RESP_SEND << 4;
        last |= result.message->solicited ? 2 : 0;
    }
    if (result.scattered) {
        memcpy(result.bytes <= 32 ? cqe : cqe - 1, result.scattered, result.bytes);
        last |= result.bytes <= 32 ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
    }
    return last;
}

void write_cqe(completion_queue *c, const queue_pair *q, const work *w, outcome result)
{
    const uint32_t consumed = read_record(&c->record[0]);
    if (consumed > MASK_24 || ((c->produced - consumed) & MASK_24) >= c->slots) {
        violate("a CQ of %u entries overruns: entry %u is due, and its doorbell record is %u",
                c->slots, c->produced & MASK_24, consumed);
        return;
    }
    char *entry = c->ring + (size_t)(c->produced % c->slots) * c->cqe_bytes;
    struct mlx5_cqe64 *cqe = (struct mlx5_cqe64 *)(entry + c->cqe_bytes) - 1;
    memset(entry, POISON, c->cqe_bytes - 1);
    const unsigned last = encode(cqe, q, w, result) | ((c->produced++ & c->slots) != 0);
    __atomic_store_n(&cqe->op_own, (uint8_t)last, __ATOMIC_RELEASE);
}
