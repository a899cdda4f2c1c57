/* Calls that run as one fused kernel. */
#ifndef GCOLL_ENGINE_FUSE_H
#define GCOLL_ENGINE_FUSE_H

#include "failure.h"

/* Launches on a queue, or else on the call's stream. What does not bear on the result is left the
 * same on all ranks, since kernels compare their calls. */
static inline gcoll_status gcoll_fuse_(const gcoll_request *r, gcoll_queue_ *queue,
                                       uint64_t timeout)
{
    const gcoll_args *a = &r->args;
    const bool reduces = gcoll_collective_reduces(a->collective);
    const gcoll_fused_call_ call = {a->collective,
                                    reduces ? a->type : GCOLL_U32,
                                    reduces ? a->op : GCOLL_SUM,
                                    r->schedule->plan.root,
                                    (r->schedule->algorithm->traits & GCOLL_FUSES_TWICE_) != 0,
                                    r->buffers[GCOLL_IN_].start,
                                    a->out,
                                    r->extent.unit,
                                    timeout};
    gcoll_links_ *links = gcoll_fuser_(r->team);
    return gcoll_from_device_(r->team, links->fuse(links, &call, queue, a->stream));
}

/* A call that the host waits for launches only once nothing is ahead of its kernel, so it can
 * always be called back. The kernel then takes over the deadline, since it knows whom it waits for.
 */
static inline gcoll_status gcoll_lane_fuse_(gcoll_request *r, gcoll_lane_ *lane)
{
    gcoll_links_ *links = gcoll_fuser_(r->team);
    if (links->busy(links))
        return GCOLL_IN_PROGRESS;
    const uint64_t now = gcoll_engine_now_(r->team->engine);
    const uint64_t deadline = r->deadline ? r->deadline : gcoll_deadline_(now, gcoll_timeout_(r));
    GCOLL_TRY_(gcoll_fuse_(r, lane->queue, deadline - gcoll_min_(now, deadline)));
    r->deadline = UINT64_MAX;
    lane->queued = true;
    return GCOLL_OK;
}

#endif
