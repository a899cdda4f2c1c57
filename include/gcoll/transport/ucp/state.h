/* The UCP transport's data, and its tags.
 *
 * Receives belong to the worker, so a wire tag names its sender: each rank has a stretch of the
 * range. The engine's tags fill a quarter of that, and their receipts the next; then comes one
 * that returns credit. */
#ifndef GCOLL_TRANSPORT_UCP_STATE_H
#define GCOLL_TRANSPORT_UCP_STATE_H

#include "../../device.h"
#include "../gather.h"
#include "../queue.h"
#include "library.h"

typedef struct gcoll_ucp_peer_ {
    ucp_ep_h endpoint; /* Of our own making; null until it is needed. */
    size_t spent;      /* The credit that our messages took, less what has come back. */
    size_t owed;       /* What its messages took, that we have matched and not given back. */
    void *request;     /* While closing: the endpoint's flush, and then its close. */
    bool lost;         /* The endpoint has failed, or could not be made. */
} gcoll_ucp_peer_;

typedef struct gcoll_ucp_ {
    gcoll_ucx_ ucx;
    gcoll_bootstrap bootstrap; /* Of a borrowed worker, only the rank and size. */
    gcoll_allocator allocator;
    gcoll_error_ error;
    ucp_context_h context; /* Null if the worker is borrowed. */
    ucp_worker_h worker;
    const ucp_ep_h *endpoints; /* Null unless it is. */
    bool passive;              /* Its owner alone makes progress on it. */
    bool nulls_the_lost;       /* See `handles_errors`. */
    int descriptor;
    uint64_t first_tag;
    int tag_bits;
    gcoll_ucp_peer_ *peers;
    gcoll_transfers_ active;
    gcoll_device_ *device; /* The engine sets it. */
    int on_device;         /* Active transfers of its memory. */
    bool met_device;       /* There have been any, so UCX has streams in its context. */

    int stage;      /* Of connecting, and then of closing. */
    uint64_t grace; /* When closing stops waiting for peers. */
    gcoll_report_ report, *reports;
    char *addresses; /* Every rank's, and then ours again; */
    size_t stride;   /* this far apart. */
} gcoll_ucp_;

/* The engine's tag bits, when `size` ranks share the tags from 0 to `last`. */
static inline int gcoll_ucp_tag_bits_(uint64_t last, int size)
{
    const uint64_t each = last / (uint64_t)size + (last % (uint64_t)size + 1) / (uint64_t)size;
    return size == 1 && !~last ? 62 : 61 - __builtin_clzll(each | 1);
}

enum { GCOLL_UCP_DATA_, GCOLL_UCP_RECEIPT_, GCOLL_UCP_REPAYMENT_ };

static inline ucp_tag_t gcoll_ucp_tag_(const gcoll_ucp_ *u, int sender, int kind, uint64_t tag)
{
    return u->first_tag + ((4 * (uint64_t)sender + (uint64_t)kind) << u->tag_bits) + tag;
}

/* Turns UCX's answer into a status, and a failure into "UCX could not <task>". Over TCP, UCX passes
 * on the socket's own error. */
static inline gcoll_status gcoll_ucp_check_(gcoll_ucp_ *u, const char *task, ucs_status_t status)
{
    if (status == UCS_OK || status == UCS_INPROGRESS)
        return status == UCS_OK ? GCOLL_OK : GCOLL_IN_PROGRESS;
    const bool peer = status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED ||
                      status == UCS_ERR_TIMED_OUT || status == UCS_ERR_REJECTED ||
                      status == UCS_ERR_UNREACHABLE || UCS_IS_ENDPOINT_ERROR(status);
    return GCOLL_FAIL_(&u->error,
                       peer                          ? GCOLL_ERR_PEER
                       : status == UCS_ERR_NO_MEMORY ? GCOLL_ERR_MEMORY
                                                     : GCOLL_ERR_SYSTEM,
                       "UCX could not %s: %s", task, u->ucx.ucs_status_string(status));
}

static inline bool gcoll_ucp_has_lost_(const gcoll_ucp_ *u, int peer)
{
    return u->nulls_the_lost ? !u->endpoints[peer] : u->peers[peer].lost;
}

/* Lets an operation go on with nobody waiting for it. */
static inline void gcoll_ucp_forget_(const gcoll_ucp_ *u, ucs_status_ptr_t request)
{
    if (UCS_PTR_IS_PTR(request))
        u->ucx.ucp_request_free(request);
}

static inline ucp_request_param_t gcoll_ucp_param_(uint32_t mask)
{
    ucp_request_param_t param;
    memset(&param, 0, sizeof param);
    param.op_attr_mask = mask;
    return param;
}

/* Drops a message that has come for no receive. False if there is none. */
static inline bool gcoll_ucp_discard_(const gcoll_ucp_ *u, ucp_tag_t tag, ucp_tag_t mask)
{
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message = u->ucx.ucp_tag_probe_nb(u->worker, tag, mask, 1, &info);
    if (message) {
        const ucp_request_param_t param = gcoll_ucp_param_(0);
        gcoll_ucp_forget_(u, u->ucx.ucp_tag_msg_recv_nbx(u->worker, NULL, 0, message, &param));
    }
    return message != NULL;
}

#endif
