/* A ConnectX's queues, worked by hand. Every field is big-endian, and the CPU is not. mlx5dv.h's
 * own helpers need htobe32, which -std=c11 hides. */
#ifndef GCOLL_TRANSPORT_MLX5_RINGS_H
#define GCOLL_TRANSPORT_MLX5_RINGS_H

#include <infiniband/mlx5dv.h>

#include "../verbs/path.h"
#include "fence.h"

enum { GCOLL_MLX5_UNIT_ = 16 }; /* A work entry is made of these, in whole blocks of four. */
enum { GCOLL_MLX5_CONSUMED_, GCOLL_MLX5_ARMED_ }; /* The words of a completion queue's record. */

typedef struct gcoll_mlx5_ {
    struct mlx5dv_cq cq;
    uint32_t consumed, events;
    /* The register of the thread domain, which all our queue pairs share and nobody else's do. Its
     * two halves take turns. */
    char *doorbell;
    uint32_t half, half_bytes;
    uint32_t flame_bytes; /* The longest entry that is copied to it. */
    struct ibv_td *thread;
    struct ibv_pd *domain;
    __typeof__(mlx5dv_is_supported) *is_supported;
    __typeof__(mlx5dv_create_qp) *create_qp;
    __typeof__(mlx5dv_init_obj) *init_obj;
} gcoll_mlx5_;

/* The eight bytes of two fields, as one store takes them. */
static inline uint64_t gcoll_mlx5_pair_(uint32_t first, uint32_t second)
{
    return __builtin_bswap64((uint64_t)first << 32 | second);
}

static inline void gcoll_mlx5_put_(char *unit, uint64_t first, uint64_t second)
{
    memcpy(unit, &first, 8);
    memcpy(unit + 8, &second, 8);
}

static inline void gcoll_mlx5_put_span_(char *unit, gcoll_verbs_span_ span)
{
    gcoll_mlx5_put_(unit, gcoll_mlx5_pair_(span.bytes, span.key), __builtin_bswap64(span.address));
}

static inline void gcoll_mlx5_record_(uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, __builtin_bswap32(value), __ATOMIC_RELAXED);
}

/* So far into the next work entry, which may wrap. The protocol never has more entries under way
 * than the ring was made for. */
static inline char *gcoll_mlx5_entry_(const gcoll_verbs_qp_ *qp, uint32_t offset)
{
    return qp->sends + ((qp->blocks * MLX5_SEND_WQE_BB + offset) & qp->send_mask);
}

/* Copies a block to the register in whole words and in order, which memcpy does not promise. Some
 * Arm cores combine the writes only if one instruction makes them all. */
static inline void gcoll_mlx5_flame_(char *to, const char *from)
{
#ifdef __aarch64__
    __asm__ volatile("ld1 {v0.16b-v3.16b}, [%1]\n\tst1 {v0.16b-v3.16b}, [%0]" ::"r"(to), "r"(from)
                     : "memory", "v0", "v1", "v2", "v3");
#else
    typedef uint64_t word __attribute__((vector_size(16), may_alias));
    volatile word *words = (volatile word *)(void *)to;
    const word *source = (const word *)(const void *)from;
    words[0] = source[0];
    words[1] = source[1];
    words[2] = source[2];
    words[3] = source[3];
#endif
}

/* Puts the control unit before an entry of so many, and hands it over: by BlueFlame if it fits,
 * which spares the NIC a read of the ring. */
__attribute__((always_inline)) static inline int gcoll_mlx5_ring_(gcoll_verbs_path_ *path,
                                                                  gcoll_verbs_qp_ *qp, char *entry,
                                                                  uint32_t opcode, uint32_t units,
                                                                  uint32_t blocks)
{
    gcoll_mlx5_ *m = (gcoll_mlx5_ *)path->direct;
    const uint32_t index = qp->blocks, half = m->half, bytes = blocks * MLX5_SEND_WQE_BB;
    const uint64_t control =
        gcoll_mlx5_pair_((index & 0xffff) << 8 | opcode, qp->number << 8 | units);
    gcoll_mlx5_put_(entry, control, gcoll_mlx5_pair_(MLX5_WQE_CTRL_CQ_UPDATE, 0));
    gcoll_mlx5_publish_(); /* The entry, before the record that counts it, */
    gcoll_mlx5_record_(&qp->record[MLX5_SND_DBR], (index + blocks) & 0xffff);
    gcoll_mlx5_flush_(); /* and that before the doorbell, */
    char *doorbell = m->doorbell + half;
    if (bytes > m->flame_bytes)
        *(volatile uint64_t *)(void *)doorbell = control;
    else
        for (uint32_t at = 0; at < bytes; at += MLX5_SEND_WQE_BB)
            gcoll_mlx5_flame_(doorbell + at, at ? gcoll_mlx5_entry_(qp, at) : entry);
    gcoll_mlx5_flush_(); /* which leaves now, and before the next. */
    m->half = half ^ m->half_bytes;
    qp->blocks = index + blocks;
    return 0;
}

/* Inline bytes follow a word that has their length. They are copied in whole blocks. */
static inline int gcoll_mlx5_send_(gcoll_verbs_path_ *path, gcoll_verbs_qp_ *qp,
                                   gcoll_verbs_span_ from)
{
    enum { lead = GCOLL_MLX5_UNIT_ + 4, block = MLX5_SEND_WQE_BB };
    char *entry = gcoll_mlx5_entry_(qp, 0);
    if (from.bytes > qp->inline_bytes) {
        gcoll_mlx5_put_span_(entry + GCOLL_MLX5_UNIT_, from);
        return gcoll_mlx5_ring_(path, qp, entry, MLX5_OPCODE_SEND, 2, 1);
    }
    const char *bytes = (const char *)(uintptr_t)from.address;
    const uint32_t word = __builtin_bswap32(from.bytes | MLX5_INLINE_SEG), end = lead + from.bytes;
    const uint32_t units = (end + GCOLL_MLX5_UNIT_ - 1) / GCOLL_MLX5_UNIT_;
    memcpy(entry + GCOLL_MLX5_UNIT_, &word, sizeof word);
    memcpy(entry + lead, bytes, block - lead);
    if (end <= block)
        return gcoll_mlx5_ring_(path, qp, entry, MLX5_OPCODE_SEND, units, 1);
    for (uint32_t at = block; at < end; at += block)
        memcpy(gcoll_mlx5_entry_(qp, at), bytes + at - lead, block);
    return gcoll_mlx5_ring_(path, qp, entry, MLX5_OPCODE_SEND, units, (end + block - 1) / block);
}

static inline int gcoll_mlx5_read_(gcoll_verbs_path_ *path, gcoll_verbs_qp_ *qp,
                                   gcoll_verbs_span_ to, gcoll_verbs_span_ from)
{
    char *entry = gcoll_mlx5_entry_(qp, 0), *second = entry + GCOLL_MLX5_UNIT_;
    gcoll_mlx5_put_(second, __builtin_bswap64(from.address), gcoll_mlx5_pair_(from.key, 0));
    gcoll_mlx5_put_span_(second + GCOLL_MLX5_UNIT_, to);
    return gcoll_mlx5_ring_(path, qp, entry, MLX5_OPCODE_RDMA_READ, 3, 1);
}

static inline int gcoll_mlx5_expect_(gcoll_verbs_qp_ *qp, gcoll_verbs_span_ to)
{
    gcoll_mlx5_put_span_(qp->receives + (qp->expected++ * GCOLL_MLX5_UNIT_ & qp->receive_mask), to);
    gcoll_mlx5_publish_(); /* The entry, before the record that counts it. */
    gcoll_mlx5_record_(&qp->record[MLX5_RCV_DBR], qp->expected & 0xffff);
    return 0;
}

__attribute__((cold)) static inline enum ibv_wc_status gcoll_mlx5_status_(uint8_t syndrome)
{
    static const struct {
        uint8_t syndrome;
        enum ibv_wc_status status;
    } known[] = {{MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, IBV_WC_LOC_LEN_ERR},
                 {MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, IBV_WC_LOC_QP_OP_ERR},
                 {MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, IBV_WC_LOC_PROT_ERR},
                 {MLX5_CQE_SYNDROME_WR_FLUSH_ERR, IBV_WC_WR_FLUSH_ERR},
                 {MLX5_CQE_SYNDROME_BAD_RESP_ERR, IBV_WC_BAD_RESP_ERR},
                 {MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR, IBV_WC_REM_INV_REQ_ERR},
                 {MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR, IBV_WC_REM_ACCESS_ERR},
                 {MLX5_CQE_SYNDROME_REMOTE_OP_ERR, IBV_WC_REM_OP_ERR},
                 {MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR, IBV_WC_RETRY_EXC_ERR},
                 {MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR, IBV_WC_RNR_RETRY_EXC_ERR}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].syndrome == syndrome)
            return known[i].status;
    return IBV_WC_GENERAL_ERR;
}

/* An entry's fields are in its last 64 bytes. Its owner bit flips with each lap of the ring. */
static inline int gcoll_mlx5_poll_(gcoll_verbs_path_ *path, gcoll_verbs_completion_ *c)
{
    gcoll_mlx5_ *m = (gcoll_mlx5_ *)path->direct;
    const size_t end = (size_t)((m->consumed & (m->cq.cqe_cnt - 1)) + 1) * m->cq.cqe_size;
    const struct mlx5_cqe64 *entry = (struct mlx5_cqe64 *)(void *)((char *)m->cq.buf + end) - 1;
    const unsigned last = __atomic_load_n(&entry->op_own, __ATOMIC_RELAXED), opcode = last >> 4;
    if (opcode == MLX5_CQE_INVALID ||
        !(last & MLX5_CQE_OWNER_MASK) != !(m->consumed & m->cq.cqe_cnt))
        return 0;
    gcoll_mlx5_observe_(); /* The owner, before the rest of the entry and the bytes received. */
    c->qp_number = __builtin_bswap32(entry->sop_drop_qpn) & 0xffffff;
    c->bytes = __builtin_bswap32(entry->byte_cnt);
    c->receive = opcode != MLX5_CQE_REQ && opcode != MLX5_CQE_REQ_ERR;
    c->status = IBV_WC_SUCCESS;
    if (opcode >= MLX5_CQE_REQ_ERR) {
        const unsigned char *bytes = (const unsigned char *)entry;
        c->status = gcoll_mlx5_status_(bytes[offsetof(struct mlx5_err_cqe, syndrome)]);
        c->vendor = bytes[offsetof(struct mlx5_err_cqe, vendor_err_synd)];
    }
    /* No fence: the queue has room for all work, so only later work can overwrite the entry. */
    gcoll_mlx5_record_(&m->cq.dbrec[GCOLL_MLX5_CONSUMED_], ++m->consumed & 0xffffff);
    return 1;
}

/* The provider would arm the queue from its own count of what was consumed, which stays 0. */
static inline int gcoll_mlx5_arm_(gcoll_verbs_path_ *path, unsigned events)
{
    gcoll_mlx5_ *m = (gcoll_mlx5_ *)path->direct;
    m->events += events;
    const uint32_t request = (m->events & 3) << 28 | MLX5_CQ_DB_REQ_NOT | (m->consumed & 0xffffff);
    gcoll_mlx5_record_(&m->cq.dbrec[GCOLL_MLX5_ARMED_], request);
    gcoll_mlx5_flush_(); /* The record, before the doorbell, */
    *(volatile uint64_t *)(void *)((char *)m->cq.cq_uar + MLX5_CQ_DOORBELL) =
        gcoll_mlx5_pair_(request, m->cq.cqn);
    gcoll_mlx5_flush_(); /* which leaves now. */
    return 0;
}

#endif
