/* The model's libmlx5.so.1. All of the state is in its libibverbs.so.1. */
#include "model/model.h"

bool mlx5dv_is_supported(struct ibv_device *device)
{
    return nic_mlx5_is_supported(device);
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *qp_attr,
                                struct mlx5dv_qp_init_attr *mlx5_qp_attr)
{
    return nic_mlx5_create_qp(context, qp_attr, mlx5_qp_attr);
}

int mlx5dv_init_obj(struct mlx5dv_obj *obj, uint64_t obj_type)
{
    return nic_mlx5_init_obj(obj, obj_type);
}
