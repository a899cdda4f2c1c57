/* The transport between machines, over UCX: on a worker of its own, or on the caller's. It needs
 * the headers of UCX 1.13 or later, and loads the library when it is opened. */
#ifndef GCOLL_TRANSPORT_UCP_H
#define GCOLL_TRANSPORT_UCP_H

#include "ucp/close.h"
#include "ucp/presence.h"

/** A worker and its endpoints, which stay their owner's and outlive the transport. */
typedef struct gcoll_ucp_worker {
    size_t struct_size;  /**< sizeof this struct, or 0 for this header's. */
    int rank;            /**< This rank, */
    int size;            /**< of so many. */
    ucp_worker_h worker; /**< With UCP_FEATURE_TAG. No other thread uses it during a call. */
    /** One for each rank. An entry is read only for a transfer, so unused ones may be null. */
    const ucp_ep_h *endpoints;
    /** The tags from this one to `last_tag` are gcoll's, and the owner's receives match none of
     *  them. All ranks grant the same, and at least 2^18 for each rank. A team that has failed on
     *  any rank may leave messages there, so the next needs other tags. */
    ucp_tag_t first_tag;
    ucp_tag_t last_tag;    /**< See `first_tag`. */
    ucp_context_h context; /**< The worker's. Without it, device memory is staged. */
    bool owner_progresses; /**< gcoll never calls ucp_worker_progress. */
    /** The endpoints are in the peer error mode, and the owner sets one that fails to null. Ranks
     *  then find the dead and tell each other of failures. It must be the same on all. */
    bool handles_errors;
} gcoll_ucp_worker;

static inline const char *gcoll_ucp_error_(void *context)
{
    return ((gcoll_ucp_ *)context)->error.text;
}

/* Fills in what both forms share. It logs a failure. */
static inline gcoll_ucp_ *gcoll_ucp_make_(int rank, int size, uint64_t last_tag,
                                          const gcoll_config *c, gcoll_transport *transport)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)gcoll_allocate_zeroed_(
        &c->allocator, sizeof *u + (size_t)size * sizeof *u->peers);
    if (!u)
        return gcoll_log_(c, "no memory for the ucp transport"), u;
    u->bootstrap.rank = rank;
    u->bootstrap.size = size;
    u->allocator = c->allocator;
    u->descriptor = -1;
    u->tag_bits = gcoll_ucp_tag_bits_(last_tag, size);
    u->peers = (gcoll_ucp_peer_ *)(u + 1);
    memset(transport, 0, sizeof *transport);
    transport->struct_size = sizeof *transport;
    transport->context = u;
    transport->send = gcoll_ucp_send_;
    transport->recv = gcoll_ucp_recv_;
    transport->progress = gcoll_ucp_progress_;
    transport->close = gcoll_ucp_close_;
    transport->tag_bits = u->tag_bits;
    transport->between_nodes = true;
    transport->error = gcoll_ucp_error_;
    transport->arm = gcoll_ucp_arm_;
    transport->peek = gcoll_ucp_peek_;
    transport->probe = gcoll_ucp_probe_;
    transport->device_ = &u->device;
    return u;
}

/** Opens this rank's end of a transport with a UCP context and worker of its own. The ranks connect
 *  while a team is made on it, so the bootstrap's context must last until then; that is also when
 *  all learn that UCX is unavailable on one. Of `config`, which may be null, it uses the allocator
 *  and the log. */
GCOLL_API gcoll_status gcoll_ucp_open(const gcoll_bootstrap *bootstrap, const gcoll_config *config,
                                      gcoll_transport *transport)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_bootstrap b;
    GCOLL_TRY_(gcoll_adopt_bootstrap_(&b, bootstrap, &c, transport));
    gcoll_ucp_ *u = gcoll_ucp_make_(b.rank, b.size, UINT64_MAX, &c, transport);
    if (!u)
        return GCOLL_ERR_MEMORY;
    u->bootstrap = b;
    u->reports = (gcoll_report_ *)gcoll_allocate_(&c.allocator, (size_t)b.size * sizeof u->report);
    if (!u->reports) {
        gcoll_ucp_close_(u);
        return gcoll_log_(&c, "no memory for the ucp transport"), GCOLL_ERR_MEMORY;
    }
    gcoll_ucp_start_(u);
    transport->device_memory = gcoll_ucp_takes_cuda_(u, u->context);
    transport->connect = gcoll_ucp_connect_;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_ucp_admit_(const gcoll_ucp_worker *w, const gcoll_transport *t,
                                            gcoll_ucx_ *ucx, gcoll_error_ *error)
{
    gcoll_error_ why;
    if (!t || w->rank < 0 || w->rank >= w->size || !w->worker || !w->endpoints)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "borrowing needs a rank below the size, a worker, its endpoints and a "
                           "`transport`");
    if (w->last_tag < w->first_tag ||
        gcoll_ucp_tag_bits_(w->last_tag - w->first_tag, w->size) < GCOLL_MIN_TAG_BITS_)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "%d ranks need at least %llu tags from first_tag to last_tag", w->size,
                           (unsigned long long)w->size << (GCOLL_MIN_TAG_BITS_ + 2));
    if (gcoll_ucx_load_(ucx, true, &why) != GCOLL_OK)
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED, "ucp is unavailable, because %.340s",
                           why.text);
    return GCOLL_OK;
}

/** Makes a transport of the caller's worker, with no communication. It makes no thread, endpoint or
 *  context. `config` is as for gcoll_ucp_open. */
GCOLL_API gcoll_status gcoll_ucp_borrow(const gcoll_ucp_worker *worker, const gcoll_config *config,
                                        gcoll_transport *transport)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_ucp_worker w;
    gcoll_ucx_ ucx;
    gcoll_error_ error;
    gcoll_adopt_(&w, sizeof w, worker);
    const gcoll_status status = gcoll_ucp_admit_(&w, transport, &ucx, &error);
    if (status != GCOLL_OK)
        return gcoll_log_(&c, error.text), status;
    gcoll_ucp_ *u = gcoll_ucp_make_(w.rank, w.size, w.last_tag - w.first_tag, &c, transport);
    if (!u)
        return GCOLL_ERR_MEMORY;
    u->ucx = ucx;
    u->worker = w.worker;
    u->endpoints = w.endpoints;
    u->first_tag = w.first_tag;
    u->passive = w.owner_progresses;
    u->nulls_the_lost = w.handles_errors;
    u->stage = GCOLL_UCP_READY_;
    transport->device_memory = gcoll_ucp_takes_cuda_(u, w.context);
    if (u->passive)
        transport->arm = NULL;
    if (!w.handles_errors) { /* A notice to a dead rank would keep the transport from closing. */
        transport->peek = NULL;
        transport->probe = NULL;
    }
    return GCOLL_OK;
}

#endif
