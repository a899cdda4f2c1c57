/* An open RDMA port, with what all that is built on it needs: errors, addresses, registered memory
 * and completion events. */
#ifndef GCOLL_TRANSPORT_VERBS_PORT_H
#define GCOLL_TRANSPORT_VERBS_PORT_H

#include <sys/resource.h>

#include "../../config.h"
#include "../../os/linux.h"
#include "library.h"

/** What a caller may lend to the verbs transports, or tune in them. Zero means the default. */
typedef struct gcoll_verbs_options {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    /** The caller's own, which outlives the transport. Default: that of `pd`, or else a new one. */
    struct ibv_context *context;
    struct ibv_pd *pd; /**< Likewise. */
    /** The most that a message has without waiting for its receive, from 64 bytes to 64 KiB and the
     *  same on all ranks: 8 KiB. A connection takes 48 times this. */
    size_t eager_bytes;
    /** Host memory that is not registered is so for each message of this size or more: 1 MiB. */
    size_t register_bytes;
    /** A lost packet is sent again after 4.096 us times 2 to this power, six times: 18. */
    int ack_timeout;
} gcoll_verbs_options;

/* Where a port is on its fabric. */
typedef struct gcoll_port_address_ {
    union ibv_gid gid;
    uint16_t lid;
    uint8_t mtu;      /* An enum ibv_mtu. */
    uint8_t ethernet; /* It is RoCE. */
    uint8_t global;   /* Packets need a routing header. */
} gcoll_port_address_;

/* A port that could be used. */
typedef struct gcoll_port_place_ {
    struct ibv_context *context;
    gcoll_port_address_ address;
    uint8_t number, gid_index;
    uint8_t reads; /* That a connection may have under way. */
    uint32_t most_bytes;
    int most_completions, most_works;
} gcoll_port_place_;

typedef struct gcoll_port_ {
    gcoll_ibv_ ibv;
    gcoll_verbs_options options;
    gcoll_config config;
    gcoll_port_place_ at;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    gcoll_error_ error;
} gcoll_port_;

static inline const char *gcoll_port_name_(const gcoll_port_ *p)
{
    return p->ibv.get_device_name(p->at.context->device);
}

/* Turns an error number into a status, and into "<device> could not <task>". */
__attribute__((cold)) static inline gcoll_status gcoll_port_fail_(gcoll_port_ *p, const char *task,
                                                                  int number)
{
    struct rlimit limit;
    if ((number == ENOMEM || number == EPERM) && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
        limit.rlim_cur != RLIM_INFINITY)
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_MEMORY,
                           "%s could not %s: %s; the limit on locked memory is %llu KiB, so raise "
                           "it with ulimit -l",
                           gcoll_port_name_(p), task, strerror(number),
                           (unsigned long long)limit.rlim_cur >> 10);
    return GCOLL_FAIL_(&p->error, number == ENOMEM ? GCOLL_ERR_MEMORY : GCOLL_ERR_SYSTEM,
                       "%s could not %s: %s", gcoll_port_name_(p), task, strerror(number));
}

/* For a verb that gives an error number, */
static inline gcoll_status gcoll_port_check_(gcoll_port_ *p, const char *task, int number)
{
    return number ? gcoll_port_fail_(p, task, number) : GCOLL_OK;
}

/* and for one that gives an object. */
static inline gcoll_status gcoll_port_made_(gcoll_port_ *p, const char *task, const void *object)
{
    return object ? GCOLL_OK : gcoll_port_fail_(p, task, errno);
}

static inline struct ibv_ah_attr gcoll_port_route_(const gcoll_port_ *p,
                                                   const gcoll_port_address_ *to)
{
    const gcoll_port_address_ *from = &p->at.address;
    struct ibv_ah_attr route;
    memset(&route, 0, sizeof route);
    route.port_num = p->at.number;
    route.dlid = to->lid;
    route.sl = (uint8_t)p->config.verbs_service_level;
    route.is_global = from->global || to->global;
    route.grh.dgid = to->gid;
    route.grh.sgid_index = p->at.gid_index;
    route.grh.hop_limit = 255;
    route.grh.traffic_class = (uint8_t)p->config.verbs_traffic_class;
    return route;
}

/* On RoCE the kernel waits a second for a peer's Ethernet address, which a busy one may miss. */
enum { GCOLL_PORT_LOOKUPS_ = 4 };

static inline gcoll_status gcoll_port_make_route_(gcoll_port_ *p, struct ibv_ah_attr to,
                                                  struct ibv_ah **route)
{
    for (int i = 1; !(*route = p->ibv.create_ah(p->pd, &to)); i++)
        if (errno != ETIMEDOUT || i == GCOLL_PORT_LOOKUPS_)
            return gcoll_port_fail_(p, "find a route (is the GID the right one?)", errno);
    return GCOLL_OK;
}

/* Registered memory of our own, zeroed. It has whole pages, since RDMAV_FORK_SAFE keeps those from
 * a child. */
typedef struct gcoll_port_area_ {
    void *allocation;
    char *start;
    struct ibv_mr *mr;
} gcoll_port_area_;

static inline gcoll_status gcoll_port_area_make_(gcoll_port_ *p, size_t bytes, int access,
                                                 gcoll_port_area_ *area)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    bytes = gcoll_round_up_(bytes, page);
    area->allocation = gcoll_allocate_zeroed_(&p->config.allocator, bytes + page);
    if (!area->allocation)
        return GCOLL_FAIL_(&p->error, GCOLL_ERR_MEMORY, "no memory for %zu bytes of RDMA buffers",
                           bytes);
    area->start = (char *)gcoll_round_up_((uintptr_t)area->allocation, page);
    area->mr = p->ibv.reg_mr(p->pd, area->start, bytes, IBV_ACCESS_LOCAL_WRITE | access);
    return gcoll_port_made_(p, "register its buffers", area->mr);
}

static inline void gcoll_port_area_free_(gcoll_port_ *p, const gcoll_port_area_ *area)
{
    if (area->mr)
        p->ibv.dereg_mr(area->mr);
    gcoll_release_(&p->config.allocator, area->allocation);
}

static inline gcoll_status gcoll_port_make_cq_(gcoll_port_ *p, int entries, struct ibv_cq **cq)
{
    *cq = p->ibv.create_cq(p->at.context, entries, NULL, p->channel, 0);
    return gcoll_port_made_(p, "make a completion queue", *cq);
}

/* Takes a queue pair from RESET to INIT. `with` names the attribute in `a` that its type needs. */
static inline gcoll_status gcoll_port_bind_qp_(gcoll_port_ *p, struct ibv_qp *qp,
                                               struct ibv_qp_attr *a, int with)
{
    a->qp_state = IBV_QPS_INIT;
    a->port_num = p->at.number;
    a->pkey_index = (uint16_t)p->config.verbs_pkey_index;
    return gcoll_port_check_(
        p, "bind a queue pair to its port",
        p->ibv.modify_qp(qp, a, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | with));
}

/* Takes it on to RTS, with the attributes that its type needs to receive and to send. */
static inline gcoll_status gcoll_port_ready_qp_(gcoll_port_ *p, struct ibv_qp *qp,
                                                struct ibv_qp_attr *a, int to_receive, int to_send)
{
    int failure = ETIMEDOUT;
    a->qp_state = IBV_QPS_RTR;
    for (int i = 0; i < GCOLL_PORT_LOOKUPS_ && failure == ETIMEDOUT; i++)
        failure = p->ibv.modify_qp(qp, a, IBV_QP_STATE | to_receive);
    GCOLL_TRY_(gcoll_port_check_(p, "make a queue pair ready to receive", failure));
    a->qp_state = IBV_QPS_RTS;
    return gcoll_port_check_(p, "make a queue pair ready to send",
                             p->ibv.modify_qp(qp, a, IBV_QP_STATE | IBV_QP_SQ_PSN | to_send));
}

/* Empties the channel, and counts the events of one queue. */
static inline unsigned gcoll_port_take_events_(gcoll_port_ *p, const struct ibv_cq *counted)
{
    unsigned count = 0;
    struct ibv_cq *cq;
    for (void *context; !p->ibv.get_cq_event(p->channel, &cq, &context);) {
        p->ibv.ack_cq_events(cq, 1);
        count += cq == counted;
    }
    return count;
}

static inline void gcoll_port_close_(gcoll_port_ *p)
{
    if (p->channel)
        p->ibv.destroy_comp_channel(p->channel);
    if (p->pd && !p->options.pd)
        p->ibv.dealloc_pd(p->pd);
    if (p->at.context && !p->options.context)
        p->ibv.close_device(p->at.context);
}

#endif
