/* Finding a device, a port and a GID, and opening them. A sentence on a failure follows "because".
 */
#ifndef GCOLL_TRANSPORT_VERBS_SCAN_H
#define GCOLL_TRANSPORT_VERBS_SCAN_H

#include "../../settings/numbers.h"
#include "../../settings/rows.h"
#include "port.h"

static inline bool gcoll_gid_is_ipv4_(const union ibv_gid *gid)
{
    static const uint8_t mapped[12] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    return !memcmp(gid->raw, mapped, sizeof mapped);
}

/* How well a GID suits RoCE; 0 if not at all. Link-local addresses cross no router. */
static inline int gcoll_gid_merit_(const gcoll_gid_entry_ *entry)
{
    const uint8_t *raw = entry->gid.raw;
    if (entry->type != GCOLL_GID_ROCE_V2_)
        return 0;
    if (gcoll_gid_is_ipv4_(&entry->gid))
        return raw[12] == 169 && raw[13] == 254 ? 1 : 3;
    return raw[0] == 0xfe && (raw[1] & 0xc0) == 0x80 ? 1 : 2;
}

/* Takes the GID that the config names; or else InfiniBand's first, or RoCE's best. */
static inline bool gcoll_scan_gids_(const gcoll_port_ *p, int entries, gcoll_port_place_ *at)
{
    const int named = p->config.verbs_gid;
    const bool fixed = named || !at->address.ethernet;
    const int end = fixed ? (named ? named : 1) : entries;
    int best = 0;
    for (int i = fixed ? end - 1 : 0; i < end && i <= UINT8_MAX && best < 3; i++) {
        gcoll_gid_entry_ entry;
        if (p->ibv.query_gid_ex(at->context, at->number, (uint32_t)i,
                                (struct ibv_gid_entry *)(void *)&entry, 0, sizeof entry))
            continue;
        const int merit = fixed ? 3 : gcoll_gid_merit_(&entry);
        if (merit > best) {
            best = merit;
            at->gid_index = (uint8_t)i;
            at->address.gid = entry.gid;
        }
    }
    return best > 0;
}

/* Completes `at` from its context and number, or says why that port is of no use. */
static inline bool gcoll_scan_port_(const gcoll_port_ *p, gcoll_port_place_ *at, gcoll_error_ *why)
{
    const char *name = p->ibv.get_device_name(at->context->device);
    struct ibv_port_attr port;
    memset(&port, 0, sizeof port); /* The library may fill a shorter one. */
    const int failure =
        p->ibv.query_port(at->context, at->number, (struct _compat_ibv_port_attr *)(void *)&port);
    if (failure)
        return GCOLL_FAIL_(why, false, "%s:%d could not be queried: %s", name, at->number,
                           strerror(failure));
    if (port.state != IBV_PORT_ACTIVE)
        return GCOLL_FAIL_(why, false,
                           "%s:%d is not up (%s); check its cable, its interface and the subnet "
                           "manager",
                           name, at->number, p->ibv.port_state_str(port.state));
    at->address.lid = port.lid;
    at->address.mtu = (uint8_t)port.active_mtu;
    at->address.ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    at->address.global = at->address.ethernet || port.flags & IBV_QPF_GRH_REQUIRED;
    at->most_bytes = (uint32_t)gcoll_min_(port.max_msg_sz, 1 << 30);
    if (gcoll_scan_gids_(p, port.gid_tbl_len, at))
        return true;
    if (p->config.verbs_gid)
        return GCOLL_FAIL_(why, false, "%s:%d has no GID %d", name, at->number,
                           p->config.verbs_gid - 1);
    return GCOLL_FAIL_(why, false, "%s:%d has no RoCE v2 GID; give its interface an IP address",
                       name, at->number);
}

/* The first port that is up will do, but InfiniBand goes before RoCE. */
static inline bool gcoll_scan_is_over_(const gcoll_port_ *p)
{
    return p->at.context && !p->at.address.ethernet;
}

/* Takes a port of a device, or just `only`, if it is better than the one so far. */
static inline void gcoll_scan_device_(gcoll_port_ *p, struct ibv_context *context, int only)
{
    const char *name = p->ibv.get_device_name(context->device);
    struct ibv_device_attr device;
    if (context->device->transport_type != IBV_TRANSPORT_IB ||
        p->ibv.query_device(context, &device)) {
        gcoll_write_error_(&p->error, "%s does not answer as InfiniBand or RoCE", name);
        return;
    }
    if (only > device.phys_port_cnt)
        gcoll_write_error_(&p->error, "%s has no port %d", name, only);
    for (int number = 1; number <= device.phys_port_cnt && !gcoll_scan_is_over_(p); number++) {
        gcoll_port_place_ at;
        memset(&at, 0, sizeof at);
        at.context = context;
        at.number = (uint8_t)number;
        at.reads = (uint8_t)gcoll_min_(
            16, gcoll_min_((size_t)device.max_qp_rd_atom, (size_t)device.max_qp_init_rd_atom));
        at.most_completions = device.max_cqe;
        at.most_works = device.max_qp_wr;
        if ((!only || number == only) && gcoll_scan_port_(p, &at, &p->error) &&
            (!p->at.context || !at.address.ethernet))
            p->at = at;
    }
}

/* Whether a device is the one that the config names, if it names any. */
static inline bool gcoll_scan_wants_(const gcoll_port_ *p, struct ibv_device *device)
{
    const char *named = p->config.verbs_device, *name = p->ibv.get_device_name(device);
    return !named || (strcspn(named, ":") == strlen(name) && !strncmp(named, name, strlen(name)));
}

static inline void gcoll_scan_open_(gcoll_port_ *p, struct ibv_device *device, int only)
{
    struct ibv_context *before = p->at.context, *context = p->ibv.open_device(device);
    if (!context) {
        gcoll_write_error_(&p->error, "%s could not be opened: %s; see to /dev/infiniband",
                           p->ibv.get_device_name(device), strerror(errno));
        return;
    }
    gcoll_scan_device_(p, context, only);
    struct ibv_context *loser = p->at.context == context ? before : context;
    if (loser)
        p->ibv.close_device(loser);
}

static inline void gcoll_scan_devices_(gcoll_port_ *p, int only)
{
    struct ibv_device **list = p->ibv.get_device_list(NULL);
    if (list && *list && p->config.verbs_device)
        gcoll_write_error_(&p->error, "there is no RDMA device '%.60s'; the first is %s",
                           p->config.verbs_device, p->ibv.get_device_name(*list));
    else
        gcoll_write_error_(&p->error, "there is no RDMA device; ibv_devices would list them");
    for (int i = 0; list && list[i] && !gcoll_scan_is_over_(p); i++)
        if (gcoll_scan_wants_(p, list[i]))
            gcoll_scan_open_(p, list[i], only);
    if (list)
        p->ibv.free_device_list(list);
}

/* What is wrong with the settings, or null. It gives the port that they name, or 0. */
static inline const char *gcoll_port_objection_(const gcoll_port_ *p, int *only)
{
    const gcoll_config *c = &p->config;
    const char *colon = c->verbs_device ? strchr(c->verbs_device, ':') : NULL;
    size_t port = 0;
    if (colon && (!gcoll_parse_whole_(gcoll_text_of_(colon + 1), UINT8_MAX, &port) || !port))
        return "verbs_device must be as in \"mlx5_0\" or \"mlx5_0:1\"";
    *only = (int)port;
    if (p->options.pd && p->options.pd->context != p->options.context)
        return "the protection domain that is lent is of another context";
    return NULL;
}

/* Notes the settings, in a port that is zeroed. Their strings must last until it is opened. */
static inline void gcoll_port_init_(gcoll_port_ *p, const gcoll_verbs_options *options,
                                    const gcoll_config *complete)
{
    gcoll_verbs_options *o = &p->options;
    gcoll_adopt_(o, sizeof *o, options);
    o->context = o->context || !o->pd ? o->context : o->pd->context;
    o->eager_bytes = o->eager_bytes ? o->eager_bytes : 8 << 10;
    o->register_bytes = o->register_bytes ? o->register_bytes : 1 << 20;
    o->ack_timeout = o->ack_timeout ? o->ack_timeout : 18;
    p->config = *complete;
}

/* The port is to be closed even if this fails. */
static inline gcoll_status gcoll_port_open_(gcoll_port_ *p)
{
    int only = 0;
    GCOLL_TRY_(gcoll_config_check_(&p->config, &p->error));
    const char *objection = gcoll_port_objection_(p, &only);
    if (objection)
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_ARGUMENT, "%s", objection);
    GCOLL_TRY_(gcoll_ibv_load_(&p->ibv, &p->error));
    if (p->options.context)
        gcoll_scan_device_(p, p->options.context, only);
    else
        gcoll_scan_devices_(p, only);
    if (!p->at.context)
        return GCOLL_ERR_UNSUPPORTED;
    p->pd = p->options.pd ? p->options.pd : p->ibv.alloc_pd(p->at.context);
    GCOLL_TRY_(gcoll_port_made_(p, "make a protection domain", p->pd));
    p->channel = p->ibv.create_comp_channel(p->at.context);
    GCOLL_TRY_(gcoll_port_made_(p, "make a completion channel", p->channel));
    return gcoll_port_check_(p, "make its channel non-blocking",
                             fcntl(p->channel->fd, F_SETFL, O_NONBLOCK) ? errno : 0);
}

#endif
