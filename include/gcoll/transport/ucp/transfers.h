/* Sends and receives as UCP's tagged ones. Their requests are polled and have no callbacks, so it
 * does not matter who makes progress on the worker, if not at the same time.
 *
 * A send that UCX calls finished may still have its end in UCX's hands, if a socket was full, and
 * then needs more progress. So a large one waits for a receipt. */
#ifndef GCOLL_TRANSPORT_UCP_TRANSFERS_H
#define GCOLL_TRANSPORT_UCP_TRANSFERS_H

#include "credit.h"

/* A transfer's `own` words: its request, and what that is for. */
enum { GCOLL_UCP_REQUEST_, GCOLL_UCP_LEG_ };
enum { GCOLL_UCP_SENDS_, GCOLL_UCP_RECEIVES_, GCOLL_UCP_THANKS_, GCOLL_UCP_AWAITS_THANKS_ };

static inline void *gcoll_ucp_request_(const gcoll_transfer *t)
{
    return (void *)(uintptr_t)t->own[GCOLL_UCP_REQUEST_];
}

/* Whether its request is a receive. */
static inline bool gcoll_ucp_listens_(const gcoll_transfer *t)
{
    return t->own[GCOLL_UCP_LEG_] == GCOLL_UCP_RECEIVES_ ||
           t->own[GCOLL_UCP_LEG_] == GCOLL_UCP_AWAITS_THANKS_;
}

static inline void gcoll_ucp_set_out_(gcoll_transfer *t, uint64_t leg, ucs_status_ptr_t request)
{
    t->own[GCOLL_UCP_LEG_] = leg;
    t->own[GCOLL_UCP_REQUEST_] = (uintptr_t)request;
}

/* How a leg is going. The request of one that has ended is freed. */
static inline ucs_status_t gcoll_ucp_test_(const gcoll_ucp_ *u, gcoll_transfer *t)
{
    ucp_tag_recv_info_t info;
    void *request = gcoll_ucp_request_(t);
    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    const bool receives = t->own[GCOLL_UCP_LEG_] == GCOLL_UCP_RECEIVES_;
    const ucs_status_t status = receives ? u->ucx.ucp_tag_recv_request_test(request, &info)
                                         : u->ucx.ucp_request_check_status(request);
    if (status != UCS_INPROGRESS)
        u->ucx.ucp_request_free(request);
    if (receives && status == UCS_OK)
        t->length = info.length;
    return status;
}

/* Follows up a leg that has ended well. False if that was the transfer's last. */
static inline bool gcoll_ucp_go_on_(gcoll_ucp_ *u, gcoll_transfer *t)
{
    const uint64_t leg = t->own[GCOLL_UCP_LEG_];
    if (leg == GCOLL_UCP_SENDS_ && t->bytes > GCOLL_UCP_SMALL_ && u->stage == GCOLL_UCP_READY_) {
        const ucp_request_param_t param = gcoll_ucp_param_(0);
        const ucp_tag_t tag = gcoll_ucp_tag_(u, t->peer, GCOLL_UCP_RECEIPT_, t->tag);
        gcoll_ucp_set_out_(t, GCOLL_UCP_AWAITS_THANKS_,
                           u->ucx.ucp_tag_recv_nbx(u->worker, NULL, 0, tag, UINT64_MAX, &param));
    } else if (leg == GCOLL_UCP_RECEIVES_ && u->stage == GCOLL_UCP_READY_) {
        if (t->length <= GCOLL_UCP_SMALL_)
            gcoll_ucp_repay_(u, t);
        else
            gcoll_ucp_set_out_(t, GCOLL_UCP_THANKS_,
                               gcoll_ucp_signal_(u, t->peer, GCOLL_UCP_RECEIPT_, t->tag));
    }
    return t->own[GCOLL_UCP_LEG_] != leg;
}

/* Takes a transfer as far as it goes now. A lost endpoint's transfers may end with any error.
 * UCX does not tell the length of a message that is too long, so its sender gets a receipt whether
 * it waits for one or not. */
static inline gcoll_status gcoll_ucp_advance_(gcoll_ucp_ *u, gcoll_transfer *t)
{
    ucs_status_t status;
    while ((status = gcoll_ucp_test_(u, t)) == UCS_OK && gcoll_ucp_go_on_(u, t))
        continue;
    if (status != UCS_ERR_MESSAGE_TRUNCATED) {
        const gcoll_status ours = gcoll_ucp_check_(u, "move a message", status);
        return ours < 0 && gcoll_ucp_has_lost_(u, t->peer) ? GCOLL_ERR_PEER : ours;
    }
    if (u->stage == GCOLL_UCP_READY_)
        gcoll_ucp_forget_(u, gcoll_ucp_signal_(u, t->peer, GCOLL_UCP_RECEIPT_, t->tag));
    return GCOLL_FAIL_(&u->error, GCOLL_ERR_MISMATCH,
                       "it sent more than the %zu bytes that were expected; check that all ranks "
                       "make the same calls in the same order",
                       t->bytes);
}

/* UCX works on device memory in the thread's CUDA context, which must then be the team's. */
static inline bool gcoll_ucp_enter_(const gcoll_ucp_ *u, bool anyway)
{
    return (u->on_device || anyway) && u->device && u->device->enter(u->device) == GCOLL_OK;
}

static inline gcoll_status gcoll_ucp_leave_(const gcoll_ucp_ *u, bool entered, gcoll_status status)
{
    if (entered)
        u->device->leave(u->device);
    return status;
}

/* Tells UCX the kind of memory, which saves it a look-up; from 1.16 on, only for the host's. It
 * reads no other field, and clearing those would slow a short call. */
static inline void gcoll_ucp_describe_(gcoll_ucp_ *u, const gcoll_transfer *t,
                                       ucp_request_param_t *param)
{
    u->met_device |= t->memory == GCOLL_MEMORY_CUDA;
    param->op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    param->memory_type = t->memory != GCOLL_MEMORY_CUDA ? UCS_MEMORY_TYPE_HOST
                         : u->device && u->device->is_managed(u->device, t->data)
                             ? UCS_MEMORY_TYPE_CUDA_MANAGED
                             : UCS_MEMORY_TYPE_CUDA;
}

/* Takes what posting a transfer gave. */
static inline gcoll_status gcoll_ucp_track_(gcoll_ucp_ *u, gcoll_transfer *t, uint64_t leg,
                                            ucs_status_ptr_t request)
{
    gcoll_ucp_set_out_(t, leg, request);
    const gcoll_status status = gcoll_ucp_advance_(u, t);
    if (status == GCOLL_IN_PROGRESS) {
        gcoll_transfers_add_(&u->active, t);
        u->on_device += t->memory == GCOLL_MEMORY_CUDA;
    }
    return status;
}

static inline gcoll_status gcoll_ucp_send_(void *context, gcoll_transfer *t)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    ucp_ep_h endpoint;
    GCOLL_TRY_(gcoll_ucp_reach_(u, t->peer, &endpoint));
    ucp_request_param_t param;
    gcoll_ucp_describe_(u, t, &param);
    const bool entered = gcoll_ucp_enter_(u, t->memory == GCOLL_MEMORY_CUDA);
    const bool waits = t->bytes <= GCOLL_UCP_SMALL_ && !gcoll_ucp_spend_(u, t);
    ucs_status_ptr_t request = (waits ? u->ucx.ucp_tag_send_sync_nbx : u->ucx.ucp_tag_send_nbx)(
        endpoint, t->data, t->bytes, gcoll_ucp_tag_(u, u->bootstrap.rank, GCOLL_UCP_DATA_, t->tag),
        &param);
    return gcoll_ucp_leave_(u, entered, gcoll_ucp_track_(u, t, GCOLL_UCP_SENDS_, request));
}

/* Only cutting an endpoint ends a large receive that is under way, so that makes one first. Before
 * UCX 1.16, a receive that has no request has no length either. */
static inline gcoll_status gcoll_ucp_recv_(void *context, gcoll_transfer *t)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    ucp_ep_h endpoint;
    if (t->bytes > GCOLL_UCP_SMALL_)
        GCOLL_TRY_(gcoll_ucp_reach_(u, t->peer, &endpoint));
    ucp_request_param_t param;
    gcoll_ucp_describe_(u, t, &param);
    param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    const bool entered = gcoll_ucp_enter_(u, t->memory == GCOLL_MEMORY_CUDA);
    ucs_status_ptr_t request = u->ucx.ucp_tag_recv_nbx(
        u->worker, t->data, t->bytes, gcoll_ucp_tag_(u, t->peer, GCOLL_UCP_DATA_, t->tag),
        UINT64_MAX, &param);
    return gcoll_ucp_leave_(u, entered, gcoll_ucp_track_(u, t, GCOLL_UCP_RECEIVES_, request));
}

/* Finishes the transfers whose requests have ended. True if there were any. */
static inline bool gcoll_ucp_reap_(gcoll_ucp_ *u)
{
    gcoll_transfer *t = u->active.first;
    bool any = false;
    u->active.first = NULL;
    for (gcoll_transfer *next; t; t = next) {
        next = t->next;
        t->status = gcoll_ucp_advance_(u, t);
        if (t->status == GCOLL_IN_PROGRESS) {
            gcoll_transfers_add_(&u->active, t);
        } else {
            u->on_device -= t->memory == GCOLL_MEMORY_CUDA;
            any = true;
        }
    }
    return any;
}

/* The engine sees only transfers that finish, and would take the middle of a long one for idling.
 */
enum { GCOLL_UCP_TURNS_ = 64 };

static inline gcoll_status gcoll_ucp_progress_(void *context)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    if (!u->worker)
        return GCOLL_OK;
    const bool entered = gcoll_ucp_enter_(u, false);
    for (int turn = 0; turn < GCOLL_UCP_TURNS_; turn++) {
        const bool busy = !u->passive && u->ucx.ucp_worker_progress(u->worker);
        if (gcoll_ucp_reap_(u) || !busy)
            break;
    }
    return gcoll_ucp_leave_(u, entered, GCOLL_OK);
}

/* UCX wakes a sleeper only for what comes after its progress has run dry. A borrowed worker is its
 * owner's to arm, so it has no descriptor. */
static inline gcoll_status gcoll_ucp_arm_(void *context, int *descriptor)
{
    gcoll_ucp_ *u = (gcoll_ucp_ *)context;
    const bool entered = gcoll_ucp_enter_(u, false);
    const bool busy = u->ucx.ucp_worker_progress(u->worker) || gcoll_ucp_reap_(u) ||
                      (u->context && u->ucx.ucp_worker_arm(u->worker) != UCS_OK);
    *descriptor = u->descriptor;
    return gcoll_ucp_leave_(u, entered, busy ? GCOLL_AGAIN : GCOLL_OK);
}

#endif
