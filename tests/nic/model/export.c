/* What stands behind mlx5dv: QPs with mlx5's flags, and handing rings to their user. */
#include "model.h"

struct ibv_qp *nic_mlx5_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                  struct mlx5dv_qp_init_attr *mlx5)
{
    const uint64_t mask = mlx5 ? mlx5->comp_mask : 0;
    const uint32_t flags = mask ? mlx5->create_flags : 0;
    LOCK();
    if (device_of(context)->not_mlx5)
        return refuse(EOPNOTSUPP);
    if (call_fails("mlx5dv_create_qp"))
        return NULL;
    if (attr->comp_mask != IBV_QP_INIT_ATTR_PD || !attr->pd || attr->pd->context != context)
        return refuse(violate("mlx5dv_create_qp needs a PD of its context, alone in comp_mask"));
    if (mask > MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS ||
        (flags && flags != MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE &&
         flags != MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE))
        return refuse(violate("of mlx5's QP attributes, the model has only scatter to CQE"));
    struct ibv_qp_init_attr plain;
    memcpy(&plain, attr, sizeof plain); /* The extended struct begins like it. */
    struct ibv_qp *qp = create_qp(attr->pd, &plain, flags);
    attr->cap = plain.cap;
    return qp;
}

static int export_qp(queue_pair *q, struct mlx5dv_qp *out)
{
    const thread_domain *td = ((domain *)q->ibv.pd)->td;
    if (device_of(q->ibv.context)->not_mlx5)
        return EOPNOTSUPP;
    if (out->comp_mask)
        return violate("mlx5dv_qp's comp_mask is an input too, and the model knows only 0");
    if (!td)
        return violate("a QP without a thread domain shares its doorbell register with others");
    if (q->ibv.qp_type != IBV_QPT_RC || (!q->exported && (q->sq.posted || q->rq.posted)))
        return violate("only an RC QP that has had no posts can be exported");
    if (!q->exported) {
        q->sq.ring = zeroed((size_t)q->sq.slots * BLOCK);
        q->rq.ring = zeroed(q->rq.slots * sizeof(struct mlx5_wqe_data_seg));
        q->heads = zeroed(sizeof *q->heads * 2 * q->sq.slots);
        q->exported = true;
    }
    *out = (struct mlx5dv_qp){.dbrec = q->record,
                              .sq = {q->sq.ring, q->sq.slots, BLOCK},
                              .rq = {q->rq.ring, q->rq.slots, sizeof(struct mlx5_wqe_data_seg)},
                              .bf = {td->doorbell, settings.no_blueflame ? 0 : HALF}};
    return 0;
}

/* Each CQ has a page of its own to be armed through, so that no doorbell hides another. */
static int export_cq(completion_queue *c, struct mlx5dv_cq *out)
{
    if (device_of(c->ibv.context)->not_mlx5)
        return EOPNOTSUPP;
    if (!c->ring && c->produced)
        return violate("only a CQ that has had no entries can be exported");
    if (!c->ring) {
        c->ring = zeroed((size_t)c->slots * c->cqe_bytes);
        for (size_t i = 1; i <= c->slots; i++)
            ((uint8_t *)c->ring)[i * c->cqe_bytes - 1] = MLX5_CQE_INVALID << 4;
    }
    *out = (struct mlx5dv_cq){c->ring, c->record, c->slots, c->cqe_bytes, c->uar, c->number, 0};
    return 0;
}

int nic_mlx5_init_obj(struct mlx5dv_obj *objects, uint64_t types)
{
    int error = 0;
    LOCK();
    if (call_fails("mlx5dv_init_obj"))
        return errno;
    if (types & ~(uint64_t)(MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ))
        return violate("the model exports only QPs and CQs");
    if (types & MLX5DV_OBJ_QP)
        error = export_qp((queue_pair *)objects->qp.in, objects->qp.out);
    if (types & MLX5DV_OBJ_CQ && !error)
        error = export_cq((completion_queue *)objects->cq.in, objects->cq.out);
    return error;
}
