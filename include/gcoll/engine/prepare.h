/* From arguments to a request that is ready to run. Nothing here talks to a peer. */
#ifndef GCOLL_ENGINE_PREPARE_H
#define GCOLL_ENGINE_PREPARE_H

#include "layout.h"
#include "select.h"

static inline gcoll_status gcoll_locate_buffer_(gcoll_request *r, int which)
{
    const gcoll_engine_ *e = r->team->engine;
    gcoll_links_ *links = e->transport.links_;
    gcoll_buffer_ *b = &r->buffers[which];
    const size_t bytes = r->extent.used[which];
    gcoll_memory memory = bytes ? r->args.memory : GCOLL_MEMORY_HOST;
    const bool declared = memory == GCOLL_MEMORY_CUDA;
    if (memory != GCOLL_MEMORY_HOST)
        GCOLL_TRY_(gcoll_find_kind_(r->team, b->start, &memory));
    const bool on_device = memory == GCOLL_MEMORY_CUDA;
    if (declared && !on_device)
        return e->barred ? gcoll_no_device_(r->team)
                         : GCOLL_REFUSE_(r, "%s",
                                         "a buffer declared as GCOLL_MEMORY_CUDA is host memory");
    const bool hidden = on_device && !r->fused &&
                        ((links && !links->is_shared(links, b->start, bytes)) ||
                         (e->transport.pin && !gcoll_is_held_(e, b->start, bytes)));
    r->shaped &= b->on_device == on_device && b->hidden == hidden;
    b->on_device = on_device;
    b->hidden = hidden;
    return GCOLL_OK;
}

/* Whether the transport is to get device pointers. */
static inline gcoll_status gcoll_goes_direct_(gcoll_team *team, bool *direct)
{
    const gcoll_engine_ *e = team->engine;
    const gcoll_transport *t = &e->transport;
    const bool insists = t->reach_device_ && e->config.gpudirect == GCOLL_ON;
    if (insists && !t->device_memory)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_UNSUPPORTED,
                           "gpudirect is on, but shm takes no device memory; use cuda_ipc");
    const gcoll_status reach =
        t->device_memory && t->reach_device_ ? t->reach_device_(t->context) : GCOLL_OK;
    if (insists && reach != GCOLL_OK)
        return GCOLL_FAIL_(&team->error, reach, "gpudirect is on, but %.340s",
                           gcoll_transport_error_(e, reach));
    *direct = t->device_memory && reach == GCOLL_OK && (!t->links_ || t->links_->usable(t->links_));
    return GCOLL_OK;
}

static inline gcoll_status gcoll_find_buffers_(gcoll_request *r)
{
    const gcoll_engine_ *e = r->team->engine;
    const size_t *used = r->extent.used;
    r->buffers[GCOLL_IN_].start = used[GCOLL_IN_] ? (char *)(uintptr_t)r->args.in : NULL;
    r->buffers[GCOLL_OUT_].start = used[GCOLL_OUT_] ? (char *)r->args.out : NULL;
    if (r->shaped && (!e->device || r->args.memory == GCOLL_MEMORY_HOST))
        return GCOLL_OK; /* They can only be on the host again. */
    GCOLL_TRY_(gcoll_locate_buffer_(r, GCOLL_IN_));
    GCOLL_TRY_(gcoll_locate_buffer_(r, GCOLL_OUT_));
    bool direct = false;
    if (gcoll_uses_device_(r) && !gcoll_broadcasts_(r))
        GCOLL_TRY_(gcoll_goes_direct_(r->team, &direct));
    r->shaped &= r->direct == direct;
    r->direct = direct;
    return r->args.stream && !gcoll_uses_device_(r) ? gcoll_open_device_(r->team, -1) : GCOLL_OK;
}

/* Whether transfers must keep off the caller's memory, since they could not be called back. */
static inline bool gcoll_must_shield_(const gcoll_request *r)
{
    const gcoll_engine_ *e = r->team->engine;
    return !e->transport.cancel && !e->config.zero_copy && r->schedule->needs.messages;
}

/* Steps run on the device when kernels can do them and nothing has to come down for the transport.
 * Otherwise they run on the host, where a slice crosses the bus once each way in all. */
static inline bool gcoll_runs_on_device_(const gcoll_request *r)
{
    const gcoll_buffer_ *in = &r->buffers[GCOLL_IN_], *out = &r->buffers[GCOLL_OUT_];
    if (!gcoll_uses_device_(r) || (!gcoll_uses_kernels_(r) && r->schedule->needs.widest > 1) ||
        r->schedule->needs.widest > GCOLL_DEVICE_OPERANDS_)
        return false;
    if (!r->schedule->needs.messages && !r->schedule->plan.banks_)
        return out->on_device;
    return r->direct && (in->on_device || !in->start) && (out->on_device || !out->start);
}

/* What is sent from a buffer that peers cannot read goes from a shadow, which they can. A transport
 * that pins needs that for receives too. */
static inline bool gcoll_needs_shadow_(const gcoll_request *r, int which)
{
    const gcoll_buffer_ *b = &r->buffers[which];
    const gcoll_needs_ *n = &r->schedule->needs;
    const bool travels =
        n->sends[which] || (r->team->engine->transport.pin && n->messages && which == GCOLL_OUT_);
    return b->start &&
           (b->on_device != r->on_device || gcoll_must_shield_(r) || (b->hidden && travels));
}

/* Decides where the steps run, and lays out the slices and a lane's memory. */
static inline void gcoll_arrange_(gcoll_request *r)
{
    const gcoll_schedule_ *s = r->schedule;
    gcoll_cut_blocks_(r);
    r->brief = false;
    r->moves_to_front = s->plan.collective == GCOLL_REDUCE_SCATTER && r->extent.in_place &&
                        !r->fused && r->layout.longest;
    if (r->fused) {
        gcoll_cut_slices_(r, SIZE_MAX);
        r->lane_bytes = 0;
        return;
    }
    r->on_device = gcoll_runs_on_device_(r);
    const bool shadows[2] = {gcoll_needs_shadow_(r, GCOLL_IN_), gcoll_needs_shadow_(r, GCOLL_OUT_)};
    const bool alone = !s->needs.messages && !s->plan.banks_ && !shadows[0] && !shadows[1];
    /* While the team is made, its settings are not yet known to agree. */
    gcoll_cut_slices_(r, alone || r->team->status != GCOLL_OK ? SIZE_MAX : gcoll_slice_limit_(r));

    const size_t slot = r->layout.slot, vector = (size_t)s->plan.blocks * slot;
    r->staging = (size_t)s->plan.banks_ * vector;
    r->spare = r->staging + s->needs.rooms * slot;
    const bool spare = (s->needs.messages && r->args.reducer) ||
                       (r->moves_to_front && gcoll_is_v_form_(r->args.collective));
    r->lane_bytes = r->spare + (spare ? slot : 0);
    for (int b = 0; b < 2; b++) {
        r->buffers[b].shadow = shadows[b] ? r->lane_bytes : GCOLL_NO_SHADOW_;
        r->lane_bytes += shadows[b] ? vector : 0;
    }
}

/* What all lanes take, wherever it starts. */
static inline size_t gcoll_scratch_bytes_(const gcoll_request *r)
{
    const size_t bytes = (size_t)r->lane_count * r->lane_bytes;
    return bytes ? bytes + GCOLL_LINE_ - 1 : 0;
}

static inline gcoll_status gcoll_share_scratch_(gcoll_request *r)
{
    const size_t bytes = gcoll_scratch_bytes_(r);
    char *start = (char *)r->args.scratch;
    if (!start || gcoll_uses_device_(r) || gcoll_must_shield_(r)) {
        const gcoll_buffer_ *in = &r->buffers[GCOLL_IN_];
        const gcoll_source_ source = !gcoll_uses_device_(r) ? GCOLL_ALLOCATOR_
                                     : r->on_device && (in->on_device || !in->start)
                                         ? GCOLL_DEVICE_
                                         : GCOLL_PINNED_;
        GCOLL_TRY_(gcoll_reserve_(r->team, &r->scratch[source], source, bytes));
        start = r->scratch[source].start;
    } else if (r->args.scratch_bytes < bytes) {
        return GCOLL_REFUSE_(r, "the scratch has %zu bytes, and gcoll_scratch_size asks for %zu",
                             r->args.scratch_bytes, bytes);
    }
    const uintptr_t aligned = gcoll_round_up_((uintptr_t)start, GCOLL_LINE_);
    for (int i = 0; i < r->lane_count; i++)
        r->lanes[i].bases[GCOLL_LANE_MEMORY_] = aligned + (size_t)i * r->lane_bytes;
    return GCOLL_OK;
}

/* The next part of a request's tables. */
static inline void *gcoll_carve_(uintptr_t *cursor, size_t count, size_t each)
{
    const uintptr_t start = *cursor;
    *cursor += gcoll_round_up_(count * each, sizeof(uint64_t));
    return (void *)start;
}

/* Lays the tables out from `start`, and gives their size. */
static inline size_t gcoll_carve_tables_(gcoll_request *r, const void *start)
{
    const gcoll_needs_ *n = &r->schedule->needs;
    uintptr_t at = (uintptr_t)start;
    for (gcoll_lane_ *lane = r->lanes; lane < r->lanes + r->lane_count; lane++) {
        gcoll_program_ *p = &lane->program;
        lane->messages = (gcoll_message_ *)gcoll_carve_(&at, n->messages, sizeof *lane->messages);
        lane->bases = (uintptr_t *)gcoll_carve_(&at, GCOLL_ARRIVED_ + n->receives, sizeof at);
        p->instructions =
            (gcoll_instruction_ *)gcoll_carve_(&at, n->instructions, sizeof *p->instructions);
        p->operands = (gcoll_spot_ *)gcoll_carve_(&at, n->operands, sizeof *p->operands);
        p->raw = (bool *)gcoll_carve_(&at, n->operands, sizeof *p->raw);
        p->offset = GCOLL_NO_PROGRAM_;
    }
    r->operands = (const void **)gcoll_carve_(&at, n->widest, sizeof at);
    r->arrivals = (gcoll_spot_ *)gcoll_carve_(&at, n->receives, sizeof *r->arrivals);
    r->awaited = (bool *)gcoll_carve_(&at, n->receives, sizeof *r->awaited);
    if (gcoll_is_v_form_(r->args.collective)) {
        const size_t ranks = (size_t)r->team->size;
        r->lists = (size_t *)gcoll_carve_(&at, GCOLL_LISTS_ * ranks, sizeof *r->lists);
        /* The input's, the output's, and room to sort. */
        r->layout.spans[GCOLL_IN_] =
            (gcoll_span_ *)gcoll_carve_(&at, 3 * ranks, sizeof(gcoll_span_));
    }
    return at - (uintptr_t)start;
}

static inline gcoll_status gcoll_share_tables_(gcoll_request *r)
{
    GCOLL_TRY_(gcoll_reserve_(r->team, &r->tables, GCOLL_ALLOCATOR_, gcoll_carve_tables_(r, NULL)));
    gcoll_carve_tables_(r, r->tables.start);
    r->pass.in = r->operands;
    r->pass.ranks = r->team->size;
    r->pass.type = r->args.type;
    r->pass.op = r->args.op;
    if (!gcoll_is_v_form_(r->args.collective))
        return GCOLL_OK;
    gcoll_span_ **spans = r->layout.spans;
    spans[GCOLL_OUT_] = spans[GCOLL_IN_] + r->team->size;
    for (int b = 0; b < 2; b++)
        gcoll_list_spans_(r, b, spans[b]);
    gcoll_keep_lists_(r);
    return gcoll_check_spans_(r, spans[GCOLL_OUT_] + r->team->size);
}

/* What the arguments point to could change, so such a call shares its shape with no other. */
static inline bool gcoll_is_singular_(const gcoll_args *a)
{
    return a->reducer || a->scratch;
}

/* Whether all that was worked out for call `a` holds for call `b`, if their lists agree. */
static inline bool gcoll_same_shape_(const gcoll_args *a, const gcoll_args *b)
{
    return a->collective == b->collective && a->count == b->count && a->type == b->type &&
           a->op == b->op && a->root == b->root && a->algorithm == b->algorithm &&
           a->radix == b->radix && a->memory == b->memory && !a->tag == !b->tag &&
           !a->stream == !b->stream && a->to == b->to && a->from == b->from &&
           a->reproducible == b->reproducible && gcoll_lists_of_(a) == gcoll_lists_of_(b) &&
           !gcoll_is_singular_(b);
}

/* A scatter is in place by its output. From here on it is so as other calls are: its vector is then
 * the output, which no plan writes. */
static inline gcoll_status gcoll_turn_scatter_(gcoll_request *r)
{
    gcoll_args *a = &r->args;
    if (a->in == GCOLL_IN_PLACE)
        return GCOLL_REFUSE_(r, "%s",
                             "GCOLL_IN_PLACE goes in place of the root's output, as in MPI");
    if (a->out == GCOLL_IN_PLACE) {
        a->out = (void *)(uintptr_t)a->in;
        a->in = GCOLL_IN_PLACE;
    }
    return GCOLL_OK;
}

/* Takes a call's arguments. If its shape is not the last one's, checks it and selects a plan. */
static inline gcoll_status gcoll_take_args_(gcoll_request *r, const gcoll_args *args)
{
    const bool alike = r->shaped && gcoll_same_shape_(&r->args, args);
    r->shaped = false;
    r->args = *args;
    if (args->collective == GCOLL_SCATTER || args->collective == GCOLL_SCATTERV)
        GCOLL_TRY_(gcoll_turn_scatter_(r));
    r->shaped = alike && r->extent.in_place == gcoll_asks_in_place_(&r->args) &&
                (!gcoll_is_v_form_(args->collective) || gcoll_lists_recur_(r));
    if (r->shaped)
        return GCOLL_OK;
    if (args->reducer)
        gcoll_adopt_(&r->reducer, sizeof r->reducer, args->reducer);
    GCOLL_TRY_(gcoll_check_shape_(r));
    return gcoll_select_(r);
}

/* Follows gcoll_take_args_. */
static inline gcoll_status gcoll_prepare_(gcoll_request *r)
{
    GCOLL_TRY_(gcoll_check_particulars_(r));
    GCOLL_TRY_(gcoll_find_buffers_(r));
    if (!r->shaped) {
        gcoll_arrange_(r);
        GCOLL_TRY_(gcoll_share_tables_(r));
        GCOLL_TRY_(gcoll_share_scratch_(r));
        r->shaped = !gcoll_is_singular_(&r->args);
    }
    return gcoll_is_v_form_(r->args.collective) ? gcoll_check_gaps_(r) : GCOLL_OK;
}

static inline gcoll_status gcoll_size_scratch_(gcoll_team *team, const gcoll_args *args,
                                               size_t *bytes)
{
    gcoll_request r;
    memset(&r, 0, sizeof r);
    r.team = team;
    GCOLL_TRY_(gcoll_take_args_(&r, args));
    gcoll_arrange_(&r);
    *bytes = gcoll_must_shield_(&r) ? 0 : gcoll_scratch_bytes_(&r);
    return GCOLL_OK;
}

#endif
