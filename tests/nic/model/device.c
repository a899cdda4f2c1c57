/* The model's devices, their ports and addresses, and which of them reach each other. */
#include <stdio.h>

#include "model.h"

#undef ibv_query_port
#undef ibv_get_device_list

static struct ibv_device devices[NIC_MOST_DEVICES];

opened *opened_of(struct ibv_context *context)
{
    return (opened *)verbs_get_ctx(context);
}

const nic_device *device_of(struct ibv_context *context)
{
    return &settings.device[opened_of(context)->device];
}

bool nic_mlx5_is_supported(struct ibv_device *device)
{
    LOCK();
    return !settings.device[device - devices].not_mlx5;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    LOCK();
    if (num_devices)
        *num_devices = 0;
    if (settings.no_list || call_fails(__func__))
        return refuse(settings.no_list ? ENOSYS : ENOMEM);
    struct ibv_device **list = create(sizeof(void * [NIC_MOST_DEVICES + 1]), 0, NULL, NULL, NULL);
    for (int d = 0; d < settings.devices && d < NIC_MOST_DEVICES; d++) {
        list[d] = &devices[d];
        if (!devices[d].name[0]) {
            devices[d] = (struct ibv_device){.node_type = IBV_NODE_CA};
            snprintf(devices[d].name, sizeof devices[d].name, "mlx5_%d", d);
        }
    }
    if (num_devices)
        *num_devices = settings.devices;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    LOCK();
    destroy(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    find_gpu_driver();
    LOCK();
    if (call_fails(__func__))
        return NULL;
    opened *o = create(sizeof *o, 0, NULL, NULL, NULL);
    o->device = (int)(device - devices);
    o->verbs = (struct verbs_context){.alloc_td = alloc_td,
                                      .dealloc_td = dealloc_td,
                                      .alloc_parent_domain = alloc_parent_domain,
                                      .sz = sizeof o->verbs};
    o->verbs.context = (struct ibv_context){.device = device,
                                            .ops = {.poll_cq = poll_cq,
                                                    .req_notify_cq = req_notify_cq,
                                                    .post_send = post_send,
                                                    .post_recv = post_recv},
                                            .cmd_fd = -1,
                                            .async_fd = -1,
                                            .num_comp_vectors = 1,
                                            .abi_compat = __VERBS_ABI_IS_EXTENDED};
    count_open_devices(1);
    return &o->verbs.context;
}

int ibv_close_device(struct ibv_context *context)
{
    LOCK();
    if (still_used(opened_of(context), "a device context"))
        return -1;
    drop_writes(opened_of(context));
    count_open_devices(-1);
    return destroy(opened_of(context));
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    LOCK();
    if (call_fails(__func__))
        return errno;
    const __be64 guid = htobe64(0x6c0110000 + (uint64_t)opened_of(context)->device);
    *device_attr = (struct ibv_device_attr){.node_guid = guid,
                                            .sys_image_guid = guid,
                                            .max_mr_size = UINT64_MAX,
                                            .vendor_id = device_of(context)->not_mlx5 ? 0 : 0x2c9,
                                            .max_qp = 1 << 17,
                                            .max_qp_wr = settings.max_qp_wr,
                                            .max_sge = 1,
                                            .max_sge_rd = 1,
                                            .max_cq = 1 << 24,
                                            .max_cqe = settings.max_cqe,
                                            .max_mr = 1 << 24,
                                            .max_pd = 1 << 23,
                                            .max_ah = 1 << 24,
                                            .max_qp_rd_atom = MOST_READS,
                                            .max_qp_init_rd_atom = MOST_READS,
                                            .max_pkeys = PKEYS,
                                            .phys_port_cnt = (uint8_t)device_of(context)->ports};
    return 0;
}

int check_port(struct ibv_context *context, unsigned port)
{
    const bool exists = port >= 1 && port <= (unsigned)device_of(context)->ports;
    return exists ? 0 : violate("%s has no port %u", context->device->name, port);
}

static bool is_up(struct ibv_context *context, unsigned port)
{
    return !(device_of(context)->ports_down >> (port - 1) & 1);
}

static uint8_t port_id(struct ibv_context *context, unsigned port)
{
    return (uint8_t)(16 + 2 * (unsigned)opened_of(context)->device + port);
}

/* Both of its bytes matter. */
static uint16_t port_lid(struct ibv_context *context, unsigned port)
{
    return settings.roce ? 0 : (uint16_t)(0x100 + port_id(context, port));
}

uint16_t lid_of(const queue_pair *q)
{
    return port_lid(q->ibv.context, q->attr.port_num);
}

unsigned mtu_bytes(enum ibv_mtu mtu)
{
    return mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128U << mtu : 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    LOCK();
    if (call_fails(__func__) || check_port(context, port_num))
        return errno;
    const struct ibv_port_attr attr = {
        .state = is_up(context, port_num) ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = (enum ibv_mtu)__builtin_ctz(device_of(context)->mtu / 128),
        .gid_tbl_len = NIC_GIDS,
        .max_msg_sz = settings.max_message,
        .pkey_tbl_len = PKEYS,
        .lid = port_lid(context, port_num),
        .active_width = 2,  /* Four lanes */
        .active_speed = 32, /* of 25 Gbit/s. */
        .phys_state = is_up(context, port_num) ? 5 : 3,
        .link_layer = settings.roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = settings.roce || settings.grh_required ? IBV_QPF_GRH_REQUIRED : 0};
    memcpy(port_attr, &attr, offsetof(struct ibv_port_attr, port_cap_flags2));
    return 0;
}

/* False, with a GID of zeros, at a gap. */
static bool find_gid(struct ibv_context *context, unsigned port, unsigned index,
                     struct ibv_gid_entry *out)
{
    const uint8_t id = port_id(context, port);
    const bool v2 = index == NIC_GID_LINK_LOCAL || index == NIC_GID_IPV6 || index == NIC_GID_IPV4;
    const unsigned pair = v2 ? index : index + 1;
    *out = (struct ibv_gid_entry){.gid_index = index, .port_num = port};
    if (settings.roce) {
        out->gid_type = v2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
        out->ndev_ifindex = id;
    }
    if (settings.roce ? pair == NIC_GID_LINK_LOCAL : index == 0)
        out->gid =
            (union ibv_gid){.raw = {0xfe, 0x80, [7] = device_of(context)->subnet, 2, [15] = id}};
    else if (settings.roce && pair == NIC_GID_IPV6)
        out->gid = (union ibv_gid){.raw = {0x20, 0x01, 0x0d, 0xb8, [15] = id}};
    else if (settings.roce && pair == NIC_GID_IPV4 && !settings.no_ipv4)
        out->gid = (union ibv_gid){.raw = {[10] = 0xff, 0xff, 192, 0, 2, id}};
    return out->gid.raw[15] != 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry;
    LOCK();
    if (call_fails(__func__) || check_port(context, port_num) || index < 0 || index >= NIC_GIDS)
        return -1;
    find_gid(context, port_num, (unsigned)index, &entry);
    *gid = entry.gid;
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    LOCK();
    if (call_fails(__func__) || check_port(context, port_num))
        return errno;
    if (flags || entry_size != sizeof *entry)
        return violate("_ibv_query_gid_ex takes no flags, and then the size of an entry");
    if (gid_index >= NIC_GIDS)
        return EINVAL;
    return find_gid(context, port_num, gid_index, entry) ? 0 : ENODATA;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    LOCK();
    if (call_fails(__func__) || check_port(context, port_num) || index < 0 || index >= PKEYS)
        return -1;
    *pkey = index == settings.pkey_index ? 0xffff : 0;
    return 0;
}

int check_path(struct ibv_context *context, const struct ibv_ah_attr *path)
{
    struct ibv_gid_entry own;
    if (check_port(context, path->port_num))
        return EINVAL;
    if (!path->is_global && (settings.roce || settings.grh_required))
        return violate("an address lacks is_global, which its port requires");
    if (path->is_global && !find_gid(context, path->port_num, path->grh.sgid_index, &own))
        return violate("sgid_index %u is a gap in the GID table", path->grh.sgid_index);
    return path->sl < 16 ? 0 : violate("there is no service level %u", path->sl);
}

/* On RoCE, a router lies between any two ports. */
bool reaches(const queue_pair *from, const struct ibv_ah_attr *path, const queue_pair *to)
{
    struct ibv_context *here = from->ibv.context, *there = to->ibv.context;
    const unsigned port = from->attr.port_num, far_port = to->attr.port_num;
    const unsigned index = settings.roce ? (unsigned)settings.gid_index : 0;
    struct ibv_gid_entry far;
    if ((to->ibv.state != IBV_QPS_RTR && to->ibv.state != IBV_QPS_RTS) ||
        to->ibv.qp_type != from->ibv.qp_type || !is_up(here, port) || !is_up(there, far_port) ||
        from->attr.pkey_index != settings.pkey_index || to->attr.pkey_index != settings.pkey_index)
        return false;
    if (path->is_global &&
        (path->grh.sgid_index != index || !find_gid(there, far_port, index, &far) ||
         memcmp(far.gid.raw, path->grh.dgid.raw, sizeof far.gid.raw) != 0))
        return false;
    if (settings.roce)
        return path->grh.hop_limit > 1 || port_id(here, port) == port_id(there, far_port);
    return path->dlid == lid_of(to);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    LOCK();
    if (call_fails(__func__) || check_path(pd->context, attr))
        return NULL;
    address_handle *ah = create(sizeof *ah, 0, pd, NULL, NULL);
    *ah = (address_handle){{.context = pd->context, .pd = pd}, *attr};
    return &ah->ibv;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    LOCK();
    return still_used(ah, "an address handle") ? EBUSY : destroy(ah);
}

const char *ibv_port_state_str(enum ibv_port_state port_state)
{
    return port_state == IBV_PORT_ACTIVE ? "active" : "down";
}
