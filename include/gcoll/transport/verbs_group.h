/* Lossy multicast over InfiniBand and RoCE v2, for multicast.h to make reliable. It needs the
 * headers of libibverbs and librdmacm, and loads both when it joins. */
#ifndef GCOLL_TRANSPORT_VERBS_GROUP_H
#define GCOLL_TRANSPORT_VERBS_GROUP_H

#include <ifaddrs.h>
#include <rdma/rdma_cma.h>

#include "../datagrams.h"
#include "verbs/scan.h"
#include "verbs/ud.h"

enum { GCOLL_GROUP_DEPTH_ = 512, GCOLL_GROUP_QP_NUMBER_ = 0xffffff };

/* X(prefix, name) */
#define GCOLL_GROUP_FUNCTIONS_(X)                                                                  \
    X(rdma_, create_event_channel)                                                                 \
    X(rdma_, destroy_event_channel)                                                                \
    X(rdma_, create_id)                                                                            \
    X(rdma_, destroy_id)                                                                           \
    X(rdma_, bind_addr)                                                                            \
    X(rdma_, join_multicast)                                                                       \
    X(rdma_, leave_multicast)                                                                      \
    X(rdma_, get_cm_event)                                                                         \
    X(rdma_, ack_cm_event)                                                                         \
    X(rdma_, event_str)                                                                            \
    X(ibv_, query_pkey)                                                                            \
    X(ibv_, attach_mcast)                                                                          \
    X(ibv_, detach_mcast)

#define GCOLL_GROUP_TYPE_(prefix, name) typedef __typeof__(prefix##name) *gcoll_cm_##name##_call_;
GCOLL_GROUP_FUNCTIONS_(GCOLL_GROUP_TYPE_)
#undef GCOLL_GROUP_TYPE_

typedef struct gcoll_cm_ {
#define GCOLL_GROUP_MEMBER_(prefix, name) gcoll_cm_##name##_call_ name;
    GCOLL_GROUP_FUNCTIONS_(GCOLL_GROUP_MEMBER_)
#undef GCOLL_GROUP_MEMBER_
} gcoll_cm_;

typedef struct gcoll_verbs_group_ {
    gcoll_port_ port;
    gcoll_cm_ cm;
    struct rdma_event_channel *events;
    struct rdma_cm_id *id;      /* Holds the membership, at the subnet manager or by IGMP. */
    struct sockaddr_in address; /* The group's, once it has been applied for. */
    gcoll_ud_ ud;
    struct ibv_ah_attr group;
    struct ibv_ah *route;
    bool attached;
    const void *next; /* A datagram that `arm` came upon. */
    size_t next_bytes;
} gcoll_verbs_group_;

/* Whether an id leads to our port and partition. It is of a context of librdmacm's own. */
static inline bool gcoll_group_is_ours_(const gcoll_verbs_group_ *g, const struct rdma_cm_id *id)
{
    const gcoll_port_ *p = &g->port;
    uint16_t key;
    if (!id->verbs || id->port_num != p->at.number ||
        strcmp(p->ibv.get_device_name(id->verbs->device), gcoll_port_name_(p)) != 0)
        return false;
    return p->at.address.ethernet ||
           (!g->cm.query_pkey(p->at.context, p->at.number, p->config.verbs_pkey_index, &key) &&
            !(ntohs(key ^ id->route.addr.addr.ibaddr.pkey) & 0x7fff));
}

static inline void gcoll_group_try_address_(gcoll_verbs_group_ *g, struct sockaddr *address)
{
    struct rdma_cm_id *id;
    if (!address || address->sa_family != AF_INET ||
        g->cm.create_id(g->events, &id, NULL, RDMA_PS_UDP))
        return;
    if (!g->cm.bind_addr(id, address) && gcoll_group_is_ours_(g, id))
        g->id = id;
    else
        g->cm.destroy_id(id);
}

/* A RoCE GID for IPv4 ends in its address. Any other port's is looked for. */
static inline gcoll_status gcoll_group_bind_(gcoll_verbs_group_ *g)
{
    gcoll_port_ *p = &g->port;
    struct ifaddrs *all;
    if (gcoll_gid_is_ipv4_(&p->at.address.gid)) {
        struct sockaddr_in address;
        memset(&address, 0, sizeof address);
        address.sin_family = AF_INET;
        memcpy(&address.sin_addr, p->at.address.gid.raw + 12, 4);
        gcoll_group_try_address_(g, (struct sockaddr *)&address);
    } else if (!getifaddrs(&all)) {
        for (const struct ifaddrs *one = all; one && !g->id; one = one->ifa_next)
            gcoll_group_try_address_(g, one->ifa_addr);
        freeifaddrs(all);
    }
    return g->id
               ? GCOLL_OK
               : GCOLL_FAIL_(&p->error, GCOLL_ERR_UNSUPPORTED,
                             "%s:%d has no IPv4 address to join from; on InfiniBand, set up IPoIB",
                             gcoll_port_name_(p), p->at.number);
}

static inline gcoll_status gcoll_group_apply_(gcoll_verbs_group_ *g, uint32_t group)
{
#define GCOLL_GROUP_SYMBOL_(prefix, name) {#prefix #name, offsetof(gcoll_cm_, name)},
    static const gcoll_symbol_ symbols[] = {GCOLL_GROUP_FUNCTIONS_(GCOLL_GROUP_SYMBOL_){NULL, 0}};
#undef GCOLL_GROUP_SYMBOL_
    gcoll_port_ *p = &g->port;
    struct sockaddr_in address;
    memset(&address, 0, sizeof address);
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(group);
    GCOLL_TRY_(gcoll_port_open_(p));
    GCOLL_TRY_(gcoll_rdma_load_("librdmacm.so.1", symbols, &g->cm, &p->error));
    g->events = g->cm.create_event_channel();
    GCOLL_TRY_(
        gcoll_port_made_(p, "reach the connection manager (is rdma_ucm loaded?)", g->events));
    GCOLL_TRY_(gcoll_group_bind_(g));
    const bool failed = fcntl(g->events->fd, F_SETFL, O_NONBLOCK) ||
                        g->cm.join_multicast(g->id, (struct sockaddr *)&address, NULL);
    if (!failed)
        g->address = address;
    return gcoll_port_check_(p, "ask to join the group", failed ? errno : 0);
}

/* The grant has the group's address and key. */
static inline gcoll_status gcoll_group_attach_(gcoll_verbs_group_ *g,
                                               const struct rdma_cm_event *grant, int depth)
{
    gcoll_port_ *p = &g->port;
    if (grant->event != RDMA_CM_EVENT_MULTICAST_JOIN)
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_SYSTEM, "%s was not let into the group: %s (%s)",
                           gcoll_port_name_(p), g->cm.event_str(grant->event),
                           strerror(abs(grant->status)));
    g->group = grant->param.ud.ah_attr;
    if (p->at.address.ethernet) /* On InfiniBand the group has its own. */
        g->group.grh.traffic_class = (uint8_t)p->config.verbs_traffic_class;
    GCOLL_TRY_(gcoll_ud_open_(&g->ud, p, grant->param.ud.qkey, depth));
    GCOLL_TRY_(gcoll_port_make_route_(p, g->group, &g->route));
    const int failure = g->cm.attach_mcast(g->ud.qp, &g->group.grh.dgid, g->group.dlid);
    g->attached = !failure;
    return gcoll_port_check_(p, "attach to the group", failure);
}

__attribute__((cold)) static inline gcoll_status gcoll_group_join_(void *context, uint32_t group,
                                                                   gcoll_datagram_limits *limits)
{
    gcoll_verbs_group_ *g = (gcoll_verbs_group_ *)context;
    gcoll_port_ *p = &g->port;
    struct rdma_cm_event *grant;
    if (!g->id)
        GCOLL_TRY_(gcoll_group_apply_(g, group));
    if (g->cm.get_cm_event(g->events, &grant))
        return errno == EAGAIN ? GCOLL_FAIL_(&p->error, GCOLL_IN_PROGRESS,
                                             "%s has not been let into the multicast group",
                                             gcoll_port_name_(p))
                               : gcoll_port_fail_(p, "join the group", errno);
    limits->bytes = (size_t)128 << p->at.address.mtu;
    limits->depth = gcoll_min_(GCOLL_GROUP_DEPTH_, (size_t)p->at.most_works);
    const gcoll_status status = gcoll_group_attach_(g, grant, (int)limits->depth);
    g->cm.ack_cm_event(grant);
    return status;
}

static inline gcoll_status gcoll_group_send_(void *context, const void *head, size_t head_bytes,
                                             const void *body, size_t body_bytes)
{
    gcoll_verbs_group_ *g = (gcoll_verbs_group_ *)context;
    return gcoll_ud_send_(&g->ud, g->route, GCOLL_GROUP_QP_NUMBER_, head, head_bytes, body,
                          body_bytes);
}

static inline gcoll_status gcoll_group_look_(gcoll_verbs_group_ *g)
{
    return g->next ? GCOLL_OK : gcoll_ud_recv_(&g->ud, &g->next, &g->next_bytes);
}

static inline gcoll_status gcoll_group_recv_(void *context, const void **data, size_t *bytes)
{
    gcoll_verbs_group_ *g = (gcoll_verbs_group_ *)context;
    GCOLL_TRY_(gcoll_group_look_(g));
    *data = g->next;
    *bytes = g->next_bytes;
    g->next = NULL;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_group_arm_(void *context, int *descriptor)
{
    gcoll_verbs_group_ *g = (gcoll_verbs_group_ *)context;
    gcoll_port_take_events_(&g->port, NULL);
    *descriptor = gcoll_ud_arm_(&g->ud) == GCOLL_OK ? g->port.channel->fd : -1;
    return gcoll_group_look_(g) == GCOLL_AGAIN ? GCOLL_OK : GCOLL_AGAIN;
}

static inline const char *gcoll_group_error_(void *context)
{
    return ((gcoll_verbs_group_ *)context)->port.error.text;
}

__attribute__((cold)) static inline void gcoll_group_close_(void *context)
{
    gcoll_verbs_group_ *g = (gcoll_verbs_group_ *)context;
    const gcoll_allocator allocator = g->port.config.allocator;
    if (g->attached)
        g->cm.detach_mcast(g->ud.qp, &g->group.grh.dgid, g->group.dlid);
    gcoll_ud_close_(&g->ud);
    if (g->route)
        g->port.ibv.destroy_ah(g->route);
    if (g->address.sin_family)
        g->cm.leave_multicast(g->id, (struct sockaddr *)&g->address);
    if (g->id)
        g->cm.destroy_id(g->id);
    if (g->events)
        g->cm.destroy_event_channel(g->events);
    gcoll_port_close_(&g->port);
    gcoll_release_(&allocator, g);
}

/** Makes a datagram service on the port that gcoll_verbs_open would take with these arguments. It
 *  sets nothing up until it joins, so what they point to must last until then. */
GCOLL_API gcoll_status gcoll_verbs_group_open(const gcoll_verbs_options *options,
                                              const gcoll_config *config,
                                              gcoll_datagrams *datagrams)
{
    const gcoll_config c = gcoll_config_complete_(config);
    if (!datagrams)
        return gcoll_log_(&c, "`datagrams` is null"), GCOLL_ERR_ARGUMENT;
    gcoll_verbs_group_ *g = (gcoll_verbs_group_ *)gcoll_allocate_zeroed_(&c.allocator, sizeof *g);
    if (!g)
        return gcoll_log_(&c, "no memory for a multicast group"), GCOLL_ERR_MEMORY;
    const gcoll_datagrams service = {sizeof service,
                                     g,
                                     gcoll_group_join_,
                                     gcoll_group_send_,
                                     gcoll_group_recv_,
                                     gcoll_group_arm_,
                                     gcoll_group_error_,
                                     gcoll_group_close_,
                                     {NULL}};
    gcoll_port_init_(&g->port, options, &c);
    *datagrams = service;
    return GCOLL_OK;
}

#endif
