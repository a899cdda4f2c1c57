/* From a plan to the program for one slice: packing, skipping, staging and shadows. */
#ifndef GCOLL_ENGINE_COMPILE_H
#define GCOLL_ENGINE_COMPILE_H

#include "layout.h"
#include "paired.h"

typedef struct gcoll_compiler_ {
    const gcoll_request *r;
    const gcoll_plan *plan;
    gcoll_program_ *program;
    int instructions, operands; /* So far. */
    bool queued;                /* The device has been given work since the last drain. */

    /* Of the round. */
    gcoll_cursor_ start;
    size_t room; /* The next free byte of staging. */
    int receives;
    bool loans;
    bool cold; /* It is the last, of a call that outgrows the cache. */
} gcoll_compiler_;

/* Pieces along a chain that travel as one message. */
typedef struct gcoll_parcel_ {
    int first, end; /* `end` is the piece after the last, or -1. */
    int pieces;     /* That are not empty. */
    size_t bytes;
    gcoll_spot_ at;
    bool staged; /* It does not lie in its block. */
} gcoll_parcel_;

static inline size_t gcoll_bytes_of_(const gcoll_compiler_ *c, gcoll_place_ place)
{
    return gcoll_slice_bytes_(&c->r->layout, c->program->offset, place);
}

static inline gcoll_instruction_ *gcoll_emit_(gcoll_compiler_ *c, gcoll_verb_ verb)
{
    gcoll_instruction_ *i = &c->program->instructions[c->instructions++];
    i->verb = verb;
    i->first = c->operands;
    return i;
}

static inline void gcoll_emit_drain_(gcoll_compiler_ *c)
{
    if (c->queued)
        gcoll_emit_(c, GCOLL_DO_DRAIN_);
    c->queued = false;
}

static inline void gcoll_emit_copy_(gcoll_compiler_ *c, bool device, gcoll_spot_ to,
                                    gcoll_spot_ from, size_t bytes)
{
    gcoll_instruction_ *i = gcoll_emit_(c, device ? GCOLL_DO_QUEUE_COPY_ : GCOLL_DO_COPY_);
    i->at = to;
    i->cold = c->cold && to.base == GCOLL_OUT_;
    i->bytes = bytes;
    c->program->operands[c->operands++] = from;
    c->queued |= device;
}

static inline void gcoll_emit_post_(gcoll_compiler_ *c, gcoll_verb_ verb, int peer,
                                    const gcoll_parcel_ *parcel)
{
    gcoll_instruction_ *i = gcoll_emit_(c, verb);
    const gcoll_args *a = &c->r->args;
    const gcoll_transport *t = &c->r->team->engine->transport;
    i->peer = gcoll_is_paired_(a->collective) ? gcoll_partner_(a, verb == GCOLL_DO_SEND_) : peer;
    i->wire = c->r->team->ranks[i->peer];
    i->post = verb == GCOLL_DO_SEND_ ? t->send : verb == GCOLL_DO_LEND_ ? t->lend : t->recv;
    i->receive = c->receives;
    i->at = parcel->at;
    i->cold = c->cold && i->at.base == GCOLL_OUT_;
    i->bytes = parcel->bytes;
}

/* The parcel that starts at or after piece `i`: as many as fit the limit, and at least one. Both
 * ends see the same lengths, so they cut alike. */
static inline gcoll_parcel_ gcoll_cut_parcel_(gcoll_compiler_ *c, const gcoll_piece_ *pieces, int i)
{
    gcoll_parcel_ parcel = {i, i, 0, 0, {GCOLL_LANE_MEMORY_, c->room}, false};
    for (; parcel.end >= 0; parcel.end = pieces[parcel.end].next) {
        const size_t bytes = gcoll_bytes_of_(c, pieces[parcel.end].place);
        if (!bytes)
            continue;
        if (!parcel.pieces)
            parcel.first = parcel.end;
        else if (parcel.bytes + bytes > c->r->team->engine->config.pack_bytes)
            break;
        parcel.pieces++;
        parcel.bytes += bytes;
    }
    parcel.staged = parcel.pieces > 1 || pieces[parcel.first].operand;
    if (parcel.staged)
        c->room += gcoll_round_up_(parcel.bytes, GCOLL_LINE_);
    else if (parcel.pieces)
        parcel.at = gcoll_working_spot_(c->r, pieces[parcel.first].place);
    return parcel;
}

static inline void gcoll_compile_send_(gcoll_compiler_ *c, const gcoll_piece_ *pieces,
                                       const gcoll_parcel_ *parcel)
{
    const gcoll_team *team = c->r->team;
    gcoll_spot_ to = parcel->at;
    for (int i = parcel->first; parcel->staged && i != parcel->end; i = pieces[i].next) {
        const size_t bytes = gcoll_bytes_of_(c, pieces[i].place);
        if (bytes)
            gcoll_emit_copy_(c, c->r->on_device, to, gcoll_working_spot_(c->r, pieces[i].place),
                             bytes);
        to.offset += bytes;
    }
    gcoll_emit_drain_(c);
    if (pieces[parcel->first].peer != GCOLL_EVERYONE_) {
        gcoll_emit_post_(c, GCOLL_DO_SEND_, pieces[parcel->first].peer, parcel);
        return;
    }
    if (pieces[parcel->first].broadcast && gcoll_broadcasts_(c->r)) {
        gcoll_emit_post_(c, GCOLL_DO_BROADCAST_, team->rank, parcel);
        return;
    }
    if (team->size > 2 && team->engine->transport.multicast)
        gcoll_emit_post_(c, GCOLL_DO_MULTICAST_, (team->rank + 1) % team->size, parcel);
    for (int i = 1; i < team->size; i++)
        gcoll_emit_post_(c, GCOLL_DO_SEND_, (team->rank + i) % team->size, parcel);
}

/* Notes where each piece will be. One that lands in its block has base GCOLL_LANE_MEMORY_. */
static inline void gcoll_compile_receive_(gcoll_compiler_ *c, const gcoll_piece_ *pieces,
                                          const gcoll_parcel_ *parcel)
{
    const bool relay = pieces[parcel->first].broadcast && gcoll_broadcasts_(c->r);
    const bool lend = !relay && parcel->staged && c->r->team->engine->transport.lend;
    gcoll_spot_ spot = {parcel->staged ? GCOLL_ARRIVED_ + c->receives : GCOLL_LANE_MEMORY_, 0};
    for (int i = parcel->first; i != parcel->end; i = pieces[i].next) {
        c->r->arrivals[i - c->start.receives] = spot;
        spot.offset += gcoll_bytes_of_(c, pieces[i].place);
    }
    const gcoll_verb_ verb = relay ? GCOLL_DO_RELAY_ : lend ? GCOLL_DO_LEND_ : GCOLL_DO_RECV_;
    gcoll_emit_post_(c, verb, pieces[parcel->first].peer, parcel);
    c->r->awaited[c->receives++] = false;
    c->loans |= lend;
}

/* The messages of the chains that start in [from, to). Only a barrier has empty ones. */
static inline void gcoll_compile_chains_(gcoll_compiler_ *c, const gcoll_array_ *array, int from,
                                         int to)
{
    const gcoll_piece_ *pieces = (const gcoll_piece_ *)array->items;
    for (int head = from; head < to; head++) {
        for (int i = pieces[head].first ? head : -1; i >= 0;) {
            const gcoll_parcel_ parcel = gcoll_cut_parcel_(c, pieces, i);
            if (!parcel.pieces && c->plan->collective != GCOLL_BARRIER)
                break;
            if (array == &c->plan->sends_)
                gcoll_compile_send_(c, pieces, &parcel);
            else
                gcoll_compile_receive_(c, pieces, &parcel);
            i = parcel.end;
        }
    }
}

/* Where an operand is. Its first use waits for it. */
static inline gcoll_spot_ gcoll_compile_operand_(gcoll_compiler_ *c, gcoll_place_ place)
{
    if (place.buffer != GCOLL_RECEIVED_)
        return gcoll_working_spot_(c->r, place);
    const gcoll_spot_ spot = c->r->arrivals[place.index - c->start.receives];
    const int receive = spot.base - GCOLL_ARRIVED_;
    if (receive >= 0 && !c->r->awaited[receive]) {
        gcoll_emit_(c, GCOLL_DO_AWAIT_)->receive = receive;
        c->r->awaited[receive] = true;
    }
    return spot;
}

static inline void gcoll_compile_step_(gcoll_compiler_ *c, const gcoll_step_ *step)
{
    const gcoll_operand_ *operands = (const gcoll_operand_ *)c->plan->operands_.items + step->first;
    const size_t bytes = gcoll_bytes_of_(c, step->to);
    if (!bytes)
        return;
    const gcoll_spot_ to = gcoll_working_spot_(c->r, step->to);
    if (step->operands == 1) {
        const gcoll_spot_ from = gcoll_compile_operand_(c, operands->place);
        if (operands->place.buffer != GCOLL_RECEIVED_ || from.base >= GCOLL_ARRIVED_)
            gcoll_emit_copy_(c, c->r->on_device, to, from, bytes);
        return;
    }
    for (int k = 0; k < step->operands; k++) {
        c->program->operands[c->operands + k] = gcoll_compile_operand_(c, operands[k].place);
        c->program->raw[c->operands + k] = operands[k].raw;
    }
    const bool usual = !c->r->on_device && gcoll_uses_kernels_(c->r);
    gcoll_instruction_ *i = gcoll_emit_(c, usual ? GCOLL_DO_REDUCE_ : GCOLL_DO_REDUCE_OTHER_);
    i->count = bytes / c->r->extent.element;
    i->operands = step->operands;
    i->at = to;
    i->bytes = bytes;
    c->operands += step->operands;
    c->queued |= c->r->on_device;
}

/* Sends go first, since peers wait for them. Loans end only behind the kernels that read them. */
static inline void gcoll_compile_round_(gcoll_compiler_ *c, int round)
{
    const gcoll_plan *p = c->plan;
    const gcoll_cursor_ end = gcoll_round_start_(p, round + 1);
    c->start = gcoll_round_start_(p, round);
    c->room = c->r->staging;
    c->receives = 0;
    c->loans = false;
    c->cold = round == p->rounds_.count - 1 && gcoll_outgrows_cache_(c->r);
    gcoll_compile_chains_(c, &p->sends_, c->start.sends, end.sends);
    gcoll_compile_chains_(c, &p->receives_, c->start.receives, end.receives);
    for (int i = c->start.steps; i < end.steps; i++)
        gcoll_compile_step_(c, (const gcoll_step_ *)p->steps_.items + i);
    gcoll_emit_drain_(c);
    if (c->loans)
        gcoll_emit_(c, GCOLL_DO_END_LOANS_);
    gcoll_emit_(c, GCOLL_DO_END_ROUND_);
}

/* Whether the plan reads what block `i` of a caller's buffer holds at the start. */
static inline bool gcoll_is_read_(const gcoll_plan *p, int buffer, int i)
{
    if (buffer == GCOLL_OUT_ && !p->in_place)
        return p->collective == GCOLL_REDUCE_LOCAL;
    return gcoll_plan_has_(p, GCOLL_IN_, i);
}

/* Whether the plan leaves something new in block `i` of the output. */
static inline bool gcoll_is_written_(const gcoll_plan *p, int i)
{
    return gcoll_plan_has_(p, GCOLL_OUT_, i) &&
           (!p->in_place || gcoll_collective_reduces(p->collective) ||
            p->collective == GCOLL_ALLTOALL || p->collective == GCOLL_PERMUTE ||
            !gcoll_plan_has_(p, GCOLL_IN_, i));
}

/* Copies the slice into a buffer's shadow, or the result out of it. */
static inline void gcoll_compile_mirror_(gcoll_compiler_ *c, int buffer, bool load)
{
    const gcoll_buffer_ *b = &c->r->buffers[buffer];
    for (int i = 0; b->shadow != GCOLL_NO_SHADOW_ && i < c->plan->blocks; i++) {
        const gcoll_place_ place = {buffer, i};
        const size_t bytes = gcoll_bytes_of_(c, place);
        if (!bytes || !(load ? gcoll_is_read_(c->plan, buffer, i) : gcoll_is_written_(c->plan, i)))
            continue;
        const gcoll_spot_ callers = gcoll_callers_spot_(c->r, place);
        const gcoll_spot_ shadow = gcoll_working_spot_(c->r, place);
        gcoll_emit_copy_(c, b->on_device, load ? shadow : callers, load ? callers : shadow, bytes);
    }
}

static inline void gcoll_compile_plan_(gcoll_compiler_ *c)
{
    gcoll_compile_mirror_(c, GCOLL_IN_, true);
    gcoll_compile_mirror_(c, GCOLL_OUT_, true);
    gcoll_emit_drain_(c);
    for (int round = 0; round < c->plan->rounds_.count; round++)
        gcoll_compile_round_(c, round);
    gcoll_compile_mirror_(c, GCOLL_OUT_, false);
    gcoll_emit_drain_(c);
}

/* Writes the program for the slice at `offset`. */
static inline void gcoll_compile_(const gcoll_request *r, gcoll_program_ *program, size_t offset)
{
    gcoll_compiler_ c = {
        r, &r->schedule->plan, program, 0, 0, gcoll_follows_(r), {0, 0, 0}, 0, 0, false, false};
    program->offset = offset;
    gcoll_emit_drain_(&c); /* The caller's stream comes first. */
    if (r->fused) {
        gcoll_emit_(&c, GCOLL_DO_FUSE_);
        gcoll_emit_(&c, GCOLL_DO_DRAIN_);
        gcoll_emit_(&c, GCOLL_DO_CONFIRM_);
    } else {
        gcoll_compile_plan_(&c);
    }
    gcoll_emit_(&c, GCOLL_DO_END_SLICE_);
}

#endif
