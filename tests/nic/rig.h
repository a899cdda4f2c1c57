/* Two connected QPs on the model NIC, and posting to them through verbs. */
#ifndef NIC_RIG_H
#define NIC_RIG_H

#include <criterion/criterion.h>
#include <infiniband/mlx5dv.h>
#include <string.h>

#include "nic.h"

enum { DEPTH = 4, INLINE = 128, ROOM = 4096, NONE = -1 };
enum { ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE };

typedef struct side {
    struct ibv_context *context;
    struct ibv_pd *base, *pd;
    struct ibv_td *td;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    struct ibv_ah_attr path; /* To this side. */
    struct mlx5dv_qp rings;
    struct mlx5dv_cq cqes;
    uint32_t sent, received, polled, half;
    char bytes[ROOM];
} side;

static nic_settings model;
static side a, b;

static inline void set_up(void)
{
    model = nic_defaults();
    model.manual = model.survive = model.tight_rings = true;
}

/* Asserts a violation with those words, and forgets it. */
#define CAUGHT(words)                                                                              \
    do {                                                                                           \
        const char *said = nic_violation() ? nic_violation() : "nothing";                          \
        cr_assert(strstr(said, words), "the model said: %s", said);                                \
        nic_set(&model);                                                                           \
    } while (0)

static inline void open_side(side *s, enum ibv_qp_type type, uint32_t mlx5_flags)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    *s = (side){.context = ibv_open_device(list[s == &b && model.devices > 1])};
    ibv_free_device_list(list);
    s->base = ibv_alloc_pd(s->context);
    s->td = ibv_alloc_td(s->context, &(struct ibv_td_init_attr){0});
    s->pd = ibv_alloc_parent_domain(
        s->context, &(struct ibv_parent_domain_init_attr){.pd = s->base, .td = s->td});
    s->channel = ibv_create_comp_channel(s->context);
    s->cq = ibv_create_cq(s->context, 2 * DEPTH, s, s->channel, 0);
    s->mr = (ibv_reg_mr)(s->base, s->bytes, ROOM, ACCESS);
    s->qp = mlx5dv_create_qp(
        s->context,
        &(struct ibv_qp_init_attr_ex){.send_cq = s->cq,
                                      .recv_cq = s->cq,
                                      .cap = {DEPTH, DEPTH, 1, 1, INLINE},
                                      .qp_type = type,
                                      .comp_mask = IBV_QP_INIT_ATTR_PD,
                                      .pd = s->pd},
        &(struct mlx5dv_qp_init_attr){.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
                                      .create_flags = mlx5_flags});
    cr_assert(s->qp);
    struct ibv_port_attr port = {0};
    cr_assert(!ibv_query_port(s->context, 1, &port));
    s->path = (struct ibv_ah_attr){.grh = {.sgid_index = NIC_GID_IPV4, .hop_limit = 255},
                                   .dlid = port.lid,
                                   .is_global = model.roce,
                                   .port_num = 1};
    cr_assert(!ibv_query_gid(s->context, 1, NIC_GID_IPV4, &s->path.grh.dgid));
}

/* The sides agree on PSNs if `psn` is 0. */
static inline void connect_side(side *s, const side *peer, uint32_t psn)
{
    const int rc[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
                      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT};
    const int ud[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN};
    struct ibv_qp_attr attr = {.path_mtu = IBV_MTU_1024,
                               .qkey = 7,
                               .sq_psn = psn,
                               .dest_qp_num = peer->qp->qp_num,
                               .qp_access_flags = ACCESS,
                               .ah_attr = peer->path,
                               .max_rd_atomic = 1,
                               .max_dest_rd_atomic = 1,
                               .port_num = 1,
                               .timeout = 14,
                               .rnr_retry = 7};
    for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++) {
        const int *masks = s->qp->qp_type == IBV_QPT_RC ? rc : ud;
        cr_assert(!ibv_modify_qp(s->qp, &attr, IBV_QP_STATE | masks[attr.qp_state - 1]));
    }
}

static inline void open_both(enum ibv_qp_type type, uint32_t mlx5_flags)
{
    nic_set(&model);
    open_side(&a, type, mlx5_flags);
    open_side(&b, type, mlx5_flags);
    connect_side(&a, &b, 0);
    connect_side(&b, &a, 0);
}

static inline int export_side(side *s)
{
    struct mlx5dv_obj objects = {.qp = {s->qp, &s->rings}, .cq = {s->cq, &s->cqes}};
    return mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ);
}

static inline void open_exported(uint32_t mlx5_flags)
{
    open_both(IBV_QPT_RC, mlx5_flags);
    cr_assert(!export_side(&a) && !export_side(&b));
}

static inline void close_side(side *s)
{
    cr_assert(!((s->qp && ibv_destroy_qp(s->qp)) || ibv_dereg_mr(s->mr) || ibv_destroy_cq(s->cq) ||
                ibv_destroy_comp_channel(s->channel) || ibv_dealloc_pd(s->pd) ||
                (s->td && ibv_dealloc_td(s->td)) || ibv_dealloc_pd(s->base) ||
                ibv_close_device(s->context)));
}

static inline void close_both(void)
{
    close_side(&a);
    close_side(&b);
    cr_assert(!nic_count().live && !nic_count().locked_bytes);
}

static inline struct ibv_sge range(const side *s, uint32_t bytes)
{
    return (struct ibv_sge){(uintptr_t)s->mr->addr, bytes, s->mr->lkey};
}

static inline int post_receive(side *s, struct ibv_sge to)
{
    struct ibv_recv_wr *bad;
    return ibv_post_recv(s->qp, &(struct ibv_recv_wr){.sg_list = &to, .num_sge = 1}, &bad);
}

/* A signalled request. `remote` is for a read or a write. */
static inline int post(side *s, enum ibv_wr_opcode opcode, struct ibv_sge local, unsigned flags,
                       const struct ibv_mr *remote)
{
    struct ibv_send_wr wr = {.sg_list = &local,
                             .num_sge = 1,
                             .opcode = opcode,
                             .send_flags = IBV_SEND_SIGNALED | flags},
                       *bad;
    wr.wr.rdma.remote_addr = remote ? (uintptr_t)remote->addr : 0;
    wr.wr.rdma.rkey = remote ? remote->rkey : 0;
    return ibv_post_send(s->qp, &wr, &bad);
}

/* Runs the NIC, and gives the status of the next completion, or NONE. */
static inline int next_status(side *s)
{
    struct ibv_wc wc;
    while (nic_run()) {
    }
    return ibv_poll_cq(s->cq, 1, &wc) == 1 ? (int)wc.status : NONE;
}

#endif
