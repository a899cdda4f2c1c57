/* A context, a worker and endpoints of gcoll's own. Ranks swap reports, and so all learn of any
 * rank's failure, and then their workers' addresses. */
#ifndef GCOLL_TRANSPORT_UCP_CONNECT_H
#define GCOLL_TRANSPORT_UCP_CONNECT_H

#include "state.h"

enum { GCOLL_UCP_REPORT_, GCOLL_UCP_SWAP_, GCOLL_UCP_READY_ };
enum { GCOLL_UCP_LONGEST_ADDRESS_ = 1 << 16 };

static inline bool gcoll_ucp_takes_cuda_(const gcoll_ucp_ *u, ucp_context_h context)
{
    ucp_context_attr_t attributes;
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    return context && u->ucx.ucp_context_query(context, &attributes) == UCS_OK &&
           (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) &&
           (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA_MANAGED & 1);
}

static inline gcoll_status gcoll_ucp_make_worker_(gcoll_ucp_ *u)
{
    ucp_params_t wanted;
    memset(&wanted, 0, sizeof wanted);
    wanted.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_TAG_SENDER_MASK;
    wanted.features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
    wanted.tag_sender_mask = UINT64_MAX << 2 << u->tag_bits;
    GCOLL_TRY_(gcoll_ucp_check_(u, "start",
                                u->ucx.ucp_init_version(GCOLL_UCX_MAJOR_, GCOLL_UCX_OLDEST_MINOR_,
                                                        &wanted, NULL, &u->context)));
    ucp_worker_params_t worker;
    memset(&worker, 0, sizeof worker);
    worker.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    worker.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    GCOLL_TRY_(gcoll_ucp_check_(u, "make a worker",
                                u->ucx.ucp_worker_create(u->context, &worker, &u->worker)));
    return gcoll_ucp_check_(u, "give a descriptor to sleep on",
                            u->ucx.ucp_worker_get_efd(u->worker, &u->descriptor));
}

/* Gives the length of the worker's address, and copies it to `to` unless that is null. */
static inline gcoll_status gcoll_ucp_address_(gcoll_ucp_ *u, void *to, uint64_t *bytes)
{
    ucp_worker_attr_t attributes;
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    GCOLL_TRY_(
        gcoll_ucp_check_(u, "give its address", u->ucx.ucp_worker_query(u->worker, &attributes)));
    if (to)
        memcpy(to, attributes.address, gcoll_min_(attributes.address_length, u->stride));
    *bytes = attributes.address_length;
    u->ucx.ucp_worker_release_address(u->worker, attributes.address);
    return GCOLL_OK;
}

/* Starts UCX. A failure goes in the report, for all ranks to give. */
static inline void gcoll_ucp_start_(gcoll_ucp_ *u)
{
    gcoll_status status = gcoll_ucx_load_(&u->ucx, false, &u->error);
    if (status == GCOLL_OK)
        status = gcoll_ucp_make_worker_(u);
    if (status == GCOLL_OK)
        status = gcoll_ucp_address_(u, NULL, &u->report.words[0]);
    if (status != GCOLL_OK)
        u->report.status = GCOLL_FAIL_(&u->report.why, GCOLL_ERR_UNSUPPORTED,
                                       "ucp is unavailable on rank %d, because %.340s",
                                       u->bootstrap.rank, u->error.text);
}

static inline gcoll_status gcoll_ucp_read_reports_(gcoll_ucp_ *u)
{
    const size_t size = (size_t)u->bootstrap.size;
    GCOLL_TRY_(gcoll_first_failure_(u->reports, u->bootstrap.size, &u->error));
    for (size_t i = 0; i < size; i++)
        u->stride = gcoll_max_(u->stride, u->reports[i].words[0]);
    gcoll_release_(&u->allocator, u->reports);
    u->reports = NULL;
    if (u->stride > GCOLL_UCP_LONGEST_ADDRESS_)
        return GCOLL_FAIL_(&u->error, GCOLL_ERR_MISMATCH, "a rank's UCX address is over 64 KiB");
    u->addresses = (char *)gcoll_allocate_zeroed_(&u->allocator, (size + 1) * u->stride);
    if (!u->addresses)
        return GCOLL_FAIL_(&u->error, GCOLL_ERR_MEMORY, "no memory for the ranks' UCX addresses");
    return gcoll_ucp_address_(u, u->addresses + size * u->stride, &u->report.words[0]);
}

__attribute__((cold)) static inline gcoll_status gcoll_ucp_connect_(void *context)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    const gcoll_bootstrap *b = &u->bootstrap;
    if (u->stage == GCOLL_UCP_REPORT_) {
        GCOLL_TRY_(gcoll_gather_(b, &u->report, u->reports, sizeof u->report, &u->error));
        GCOLL_TRY_(gcoll_ucp_read_reports_(u));
        u->stage++;
    }
    if (u->stage == GCOLL_UCP_SWAP_) {
        GCOLL_TRY_(gcoll_gather_(b, u->addresses + (size_t)b->size * u->stride, u->addresses,
                                 u->stride, &u->error));
        u->error.text[0] = 0;
        u->stage++;
    }
    return GCOLL_OK;
}

/* A failed endpoint fails its sends. It says nothing of receives: the peer may just have finished.
 */
static inline void gcoll_ucp_note_loss_(void *peer, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint, (void)status;
    ((gcoll_ucp_peer_ *)peer)->lost = true;
}

/* Only in the peer error mode can an endpoint be closed without its peer's help. A peer that was
 * not reached is not tried again, since a TCP connection to a dead host blocks for minutes. */
static inline gcoll_status gcoll_ucp_reach_(gcoll_ucp_ *u, int peer, ucp_ep_h *endpoint)
{
    *endpoint = u->endpoints ? u->endpoints[peer] : u->peers[peer].endpoint;
    if (*endpoint)
        return GCOLL_OK;
    if (u->endpoints)
        return GCOLL_FAIL_(&u->error, u->nulls_the_lost ? GCOLL_ERR_PEER : GCOLL_ERR_ARGUMENT,
                           "its endpoint is null");
    if (u->peers[peer].lost)
        return GCOLL_FAIL_(&u->error, GCOLL_ERR_PEER,
                           "UCX could not connect earlier (see UCX_TLS and UCX_NET_DEVICES)");
    ucp_ep_params_t wanted;
    memset(&wanted, 0, sizeof wanted);
    wanted.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                        UCP_EP_PARAM_FIELD_ERR_HANDLER;
    wanted.address = (const ucp_address_t *)(u->addresses + (size_t)peer * u->stride);
    wanted.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    wanted.err_handler.cb = gcoll_ucp_note_loss_;
    wanted.err_handler.arg = &u->peers[peer];
    const gcoll_status status =
        gcoll_ucp_check_(u, "connect (see UCX_TLS and UCX_NET_DEVICES)",
                         u->ucx.ucp_ep_create(u->worker, &wanted, endpoint));
    u->peers[peer].endpoint = status == GCOLL_OK ? *endpoint : NULL;
    u->peers[peer].lost = status == GCOLL_ERR_PEER;
    return status;
}

#endif
