/* The verbs transport with a direct data path, for NVIDIA's ConnectX: it writes work entries and
 * reads completions itself. It needs mlx5dv.h, and loads libmlx5 when it is opened. */
#ifndef GCOLL_TRANSPORT_MLX5_H
#define GCOLL_TRANSPORT_MLX5_H

#include "mlx5/rings.h"
#include "verbs.h"

/* Takes over a new queue pair's rings. False if they are not as rings.h takes them to be. */
static inline bool gcoll_mlx5_adopt_qp_(gcoll_mlx5_ *m, gcoll_verbs_qp_ *qp)
{
    struct mlx5dv_qp rings;
    struct mlx5dv_obj asked;
    memset(&rings, 0, sizeof rings);
    memset(&asked, 0, sizeof asked);
    asked.qp.in = qp->qp;
    asked.qp.out = &rings;
    const size_t longest =
        gcoll_round_up_(GCOLL_MLX5_UNIT_ + 4 + qp->inline_bytes, MLX5_SEND_WQE_BB);
    if (m->init_obj(&asked, MLX5DV_OBJ_QP) || rings.sq.stride != MLX5_SEND_WQE_BB ||
        (size_t)rings.sq.wqe_cnt * MLX5_SEND_WQE_BB < GCOLL_VERBS_SENDS_ * longest ||
        rings.rq.stride != GCOLL_MLX5_UNIT_ || (m->doorbell && m->doorbell != rings.bf.reg))
        return false;
    m->doorbell = (char *)rings.bf.reg;
    const char *shut_up = getenv("MLX5_SHUT_UP_BF"); /* The provider's switch for BlueFlame. */
    m->half_bytes = rings.bf.size;
    m->flame_bytes = shut_up && strcmp(shut_up, "0") != 0 ? 0 : rings.bf.size;
    qp->record = rings.dbrec;
    qp->sends = (char *)rings.sq.buf;
    qp->receives = (char *)rings.rq.buf;
    qp->send_mask = rings.sq.wqe_cnt * MLX5_SEND_WQE_BB - 1;
    qp->receive_mask = rings.rq.wqe_cnt * GCOLL_MLX5_UNIT_ - 1;
    return true;
}

/* Left to itself, the NIC would put a short message in its completion and not in its slot. */
__attribute__((cold)) static inline void
gcoll_mlx5_make_qp_(gcoll_verbs_path_ *path, struct ibv_qp_init_attr *wanted, gcoll_verbs_qp_ *qp)
{
    gcoll_mlx5_ *m = (gcoll_mlx5_ *)path->direct;
    struct ibv_qp_init_attr_ex common;
    struct mlx5dv_qp_init_attr own;
    memset(&common, 0, sizeof common);
    memset(&own, 0, sizeof own);
    common.qp_type = wanted->qp_type;
    common.send_cq = common.recv_cq = path->cq;
    common.cap = wanted->cap;
    common.comp_mask = IBV_QP_INIT_ATTR_PD;
    common.pd = m->domain;
    own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
    own.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
    qp->qp = m->create_qp(path->port->at.context, &common, &own);
    if (qp->qp && !gcoll_mlx5_adopt_qp_(m, qp)) {
        path->port->ibv.destroy_qp(qp->qp);
        qp->qp = NULL;
        errno = EOPNOTSUPP;
    }
}

static inline void gcoll_mlx5_stop_(gcoll_verbs_path_ *path)
{
    gcoll_mlx5_ *m = (gcoll_mlx5_ *)path->direct;
    if (m->domain)
        path->port->ibv.dealloc_pd(m->domain);
    if (m->thread)
        ibv_dealloc_td(m->thread);
    gcoll_release_(&path->port->config.allocator, m);
}

/* A thread domain gives a doorbell register that the provider uses for nobody else. */
static inline gcoll_status gcoll_mlx5_take_over_(gcoll_mlx5_ *m, gcoll_port_ *p, struct ibv_cq *cq)
{
    struct ibv_td_init_attr thread = {0};
    struct ibv_parent_domain_init_attr parent;
    struct mlx5dv_obj asked;
    memset(&parent, 0, sizeof parent);
    memset(&asked, 0, sizeof asked);
    parent.pd = p->pd;
    parent.td = m->thread = ibv_alloc_td(p->at.context, &thread);
    GCOLL_TRY_(gcoll_port_made_(p, "give a doorbell of its own", m->thread));
    m->domain = ibv_alloc_parent_domain(p->at.context, &parent);
    GCOLL_TRY_(gcoll_port_made_(p, "make a parent domain", m->domain));
    asked.cq.in = cq;
    asked.cq.out = &m->cq;
    return gcoll_port_check_(p, "show its completion queue", m->init_obj(&asked, MLX5DV_OBJ_CQ));
}

/* A gcoll_verbs_path_maker_. */
__attribute__((cold)) static inline gcoll_status gcoll_mlx5_path_(gcoll_verbs_path_ *path)
{
    static const gcoll_symbol_ symbols[] = {
        {"mlx5dv_is_supported", offsetof(gcoll_mlx5_, is_supported)},
        {"mlx5dv_create_qp", offsetof(gcoll_mlx5_, create_qp)},
        {"mlx5dv_init_obj", offsetof(gcoll_mlx5_, init_obj)},
        {NULL, 0}};
    gcoll_port_ *p = path->port;
    if (!GCOLL_MLX5_HAS_FENCES_)
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_UNSUPPORTED, "the CPU is not x86-64 or Arm64");
    gcoll_mlx5_ *m = (gcoll_mlx5_ *)gcoll_allocate_zeroed_(&p->config.allocator, sizeof *m);
    if (!m)
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_MEMORY, "memory ran out");
    path->direct = m;
    path->make_qp = gcoll_mlx5_make_qp_;
    path->send = gcoll_mlx5_send_;
    path->read = gcoll_mlx5_read_;
    path->expect = gcoll_mlx5_expect_;
    path->poll = gcoll_mlx5_poll_;
    path->arm = gcoll_mlx5_arm_;
    path->stop = gcoll_mlx5_stop_;
    GCOLL_TRY_(gcoll_rdma_load_("libmlx5.so.1", symbols, m, &p->error));
    if (!m->is_supported(p->at.context->device))
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_UNSUPPORTED, "%s is not an mlx5 device",
                           gcoll_port_name_(p));
    return gcoll_mlx5_take_over_(m, p, path->cq);
}

/** As gcoll_verbs_open. All ranks take the direct path if each has an mlx5 device and passes a
 *  self-test of it, which this call runs. Otherwise all use plain verbs, and rank 0 logs why. */
GCOLL_API gcoll_status gcoll_mlx5_open(const gcoll_bootstrap *bootstrap,
                                       const gcoll_verbs_options *options,
                                       const gcoll_config *config, gcoll_transport *transport)
{
    return gcoll_verbs_open_with_(gcoll_mlx5_path_, bootstrap, options, config, transport);
}

#endif
