/* The stages in which a team is made. None blocks. */
#ifndef GCOLL_ENGINE_SETUP_H
#define GCOLL_ENGINE_SETUP_H

#include "agree.h"

/* Between GPUs a slice costs launches and waits, and no cache is at stake. Between nodes it costs a
 * handshake. */
enum {
    GCOLL_HOST_SLICE_ = 128 << 10,
    GCOLL_DEVICE_SLICE_ = 4 << 20,
    GCOLL_NETWORK_SLICE_ = 1 << 20
};

/* Whether making the team may go on waiting for something that has no deadline of its own. */
static inline gcoll_status gcoll_keep_making_(gcoll_team *team, const char *awaited)
{
    const gcoll_engine_ *e = team->engine;
    if (gcoll_team_look_(team) < 0 || gcoll_engine_now_(e) < e->deadline)
        return team->status;
    return GCOLL_FAIL_(&team->error, GCOLL_ERR_TIMEOUT,
                       "making the team timed out after %g s: %.300s", e->config.timeout, awaited);
}

static inline void gcoll_take_transport_(gcoll_engine_ *e, const gcoll_transport *t)
{
    e->transport = *t;
    e->transport.tag_bits = t->tag_bits ? t->tag_bits : 64;
    if (t->express_ && (t->express_->send != t->send || t->express_->recv != t->recv))
        e->transport.express_ = NULL;
    e->call_bits = (e->transport.tag_bits - GCOLL_CALL_SHIFT_) * 2 / 3; /* The rest is for ids. */
    __atomic_store_n(&e->unfused,
                     t->links_ ? "they need every rank to name a device in its config"
                               : "they need the transport cuda_ipc",
                     __ATOMIC_RELAXED);
    if (t->device_)
        *t->device_ = e->device;
    if (t->links_) {
        t->links_->device = e->device;
        t->links_->config = &e->config;
    }
}

static inline gcoll_status gcoll_connect_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    const gcoll_transport *t = &e->transport;
    const gcoll_status status = t->connect ? t->connect(t->context) : GCOLL_OK;
    if (status == GCOLL_IN_PROGRESS)
        return gcoll_keep_making_(team, gcoll_transport_error_(e, status));
    if (status != GCOLL_OK)
        return GCOLL_FAIL_(&team->error, status, "%s", gcoll_transport_error_(e, status));
    if (t->give_way_) {
        gcoll_transport chosen;
        t->give_way_(t->context, &chosen, e->config.nodes ? NULL : team->nodes);
        gcoll_take_transport_(e, &chosen);
    }
    e->crowded = t->crowded && t->crowded(t->context);
    gcoll_team_survey_(team);
    e->spans_nodes = team->spans_nodes;
    if (e->own_slices && team->spans_nodes)
        e->config.slice_bytes = GCOLL_NETWORK_SLICE_;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_join_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    gcoll_links_ *links = e->transport.links_;
    if (!links || !gcoll_all_opened_(e))
        return GCOLL_OK;
    const gcoll_status status = links->join(links, &e->found_unfused);
    if (status == GCOLL_IN_PROGRESS) {
        gcoll_engine_turn_(e);
        return gcoll_keep_making_(team, e->device->error.text);
    }
    gcoll_note_verdict_(team, gcoll_from_device_(team, status));
    if (e->own_slices && !links->partial && links->usable(links)) /* Nodes may differ in that. */
        e->config.slice_bytes = GCOLL_DEVICE_SLICE_;
    return GCOLL_OK;
}

/* A device that does not exist is a bad argument. Without one that fails, the host still works. */
static inline gcoll_status gcoll_judge_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    if (!gcoll_any_named_(e))
        return GCOLL_OK;
    GCOLL_TRY_(gcoll_agree_on_verdict_(team));
    if (e->barred == GCOLL_ERR_ARGUMENT)
        return gcoll_no_device_(team);
    if (e->verdict[0])
        gcoll_warn_(&e->config, e->no_device.text);
    else if (e->transport.links_ && gcoll_all_opened_(e))
        __atomic_store_n(&e->unfused, e->found_unfused, __ATOMIC_RELEASE);
    return GCOLL_OK;
}

static inline gcoll_status gcoll_create_stage_(gcoll_team *team)
{
    const int device = team->engine->config.device;
    switch (team->engine->stage) {
    case GCOLL_CONNECT_:
        return gcoll_connect_(team);
    case GCOLL_OPEN_:
        if (team->engine->barred ==
            GCOLL_ERR_MEMORY) /* Device buffers would pass for the host's. */
            return gcoll_no_device_(team);
        gcoll_note_verdict_(team, device ? gcoll_open_device_(team, device - 1) : GCOLL_OK);
        return GCOLL_OK;
    case GCOLL_AGREE_:
        return gcoll_agree_on_settings_(team);
    case GCOLL_JOIN_:
        return gcoll_join_(team);
    default:
        return gcoll_judge_(team);
    }
}

static inline gcoll_status gcoll_create_step_(gcoll_team *team)
{
    for (gcoll_engine_ *e = team->engine; e->stage <= GCOLL_JUDGE_; e->stage++)
        GCOLL_TRY_(gcoll_create_stage_(team));
    gcoll_begin_observing_(team);
    return GCOLL_OK;
}

#endif
