/* One round of a plan on one slice: its messages and its steps. */
#ifndef GCOLL_ENGINE_ROUND_H
#define GCOLL_ENGINE_ROUND_H

#include "move.h"

/* Pieces along a chain that travel as one message. */
typedef struct gcoll_parcel_ {
    int first, end; /* `end` is the piece after the last, or -1. */
    int pieces;     /* That are not empty. */
    size_t bytes;
} gcoll_parcel_;

/* The parcel that starts at or after piece `i`: as many as fit the limit, and at least one. Both
 * ends see the same lengths, so they cut alike. */
static inline gcoll_parcel_ gcoll_cut_parcel_(const gcoll_request *r, const gcoll_lane_ *lane,
                                              const gcoll_piece_ *pieces, int i)
{
    gcoll_parcel_ parcel = {i, i, 0, 0};
    for (; parcel.end >= 0; parcel.end = pieces[parcel.end].next) {
        const size_t bytes = gcoll_slice_bytes_(r, lane, pieces[parcel.end].place.index);
        if (!bytes)
            continue;
        if (!parcel.pieces)
            parcel.first = parcel.end;
        else if (parcel.bytes + bytes > r->team->engine->config.pack_bytes)
            break;
        parcel.pieces++;
        parcel.bytes += bytes;
    }
    return parcel;
}

static inline gcoll_message_ *gcoll_add_message_(gcoll_request *r, gcoll_lane_ *lane,
                                                 gcoll_verb_ verb, int peer, void *data,
                                                 size_t bytes)
{
    gcoll_message_ *m = &lane->messages[lane->made++];
    m->verb = verb;
    m->peer = peer;
    m->cancelled = false;
    m->transfer.struct_size = sizeof m->transfer;
    m->transfer.peer = r->team->ranks[peer];
    m->transfer.memory = r->on_device ? GCOLL_MEMORY_CUDA : GCOLL_MEMORY_HOST;
    m->transfer.tag = r->tag | (uint64_t)(lane - r->lanes);
    m->transfer.data = data;
    m->transfer.bytes = bytes;
    m->transfer.status = GCOLL_IN_PROGRESS;
    m->transfer.length = 0;
    m->transfer.loan = NULL;
    return m;
}

/* Where a parcel lies: in its one block if it may, else in the lane's staging, from `*room` on. */
static inline char *gcoll_parcel_data_(const gcoll_request *r, const gcoll_lane_ *lane,
                                       const gcoll_piece_ *first, const gcoll_parcel_ *parcel,
                                       size_t *room)
{
    if (!parcel->pieces)
        return NULL;
    if (parcel->pieces == 1 && !first->operand)
        return gcoll_address_(r, lane, first->place);
    char *data = lane->memory + *room;
    *room += gcoll_round_up_(parcel->bytes, GCOLL_LINE_);
    return data;
}

static inline gcoll_status gcoll_add_send_(gcoll_request *r, gcoll_lane_ *lane,
                                           const gcoll_piece_ *pieces, const gcoll_parcel_ *parcel,
                                           char *data)
{
    const gcoll_team *team = r->team;
    size_t offset = 0;
    for (int i = parcel->first; parcel->pieces > 1 && i != parcel->end; i = pieces[i].next) {
        const size_t bytes = gcoll_slice_bytes_(r, lane, pieces[i].place.index);
        if (bytes)
            GCOLL_TRY_(gcoll_move_(r, lane, r->on_device, data + offset,
                                   gcoll_address_(r, lane, pieces[i].place), bytes));
        offset += bytes;
    }
    if (pieces[parcel->first].peer != GCOLL_EVERYONE_) {
        gcoll_add_message_(r, lane, GCOLL_SEND_, pieces[parcel->first].peer, data, parcel->bytes);
        return GCOLL_OK;
    }
    const bool at_once = team->size > 2 && team->engine->transport.multicast;
    for (int i = 1, peer = team->rank; i < team->size; i++) {
        peer = peer + 1 < team->size ? peer + 1 : 0;
        gcoll_add_message_(r, lane, i == 1 && at_once ? GCOLL_MULTICAST_ : GCOLL_SEND_, peer, data,
                           parcel->bytes);
    }
    return GCOLL_OK;
}

/* `base` is the round's first receive. */
static inline void gcoll_add_receive_(gcoll_request *r, gcoll_lane_ *lane,
                                      const gcoll_piece_ *pieces, const gcoll_parcel_ *parcel,
                                      char *data, int base)
{
    const gcoll_piece_ *first = &pieces[parcel->first];
    const bool lend = (parcel->pieces > 1 || first->operand) && r->team->engine->transport.lend;
    gcoll_arrival_ arrival = {gcoll_add_message_(r, lane, lend ? GCOLL_LEND_ : GCOLL_RECV_,
                                                 first->peer, data, parcel->bytes),
                              0};
    for (int i = parcel->first; i != parcel->end; i = pieces[i].next) {
        lane->arrivals[i - base] = arrival;
        arrival.offset += gcoll_slice_bytes_(r, lane, pieces[i].place.index);
    }
}

/* Makes the messages for the chains that start in [from, to). Only a barrier sends empty ones. */
static inline gcoll_status gcoll_add_chains_(gcoll_request *r, gcoll_lane_ *lane, bool sends,
                                             int from, int to, size_t *room)
{
    const gcoll_plan *p = &r->schedule->plan;
    const gcoll_piece_ *pieces = (const gcoll_piece_ *)(sends ? p->sends_ : p->receives_).items;
    for (int head = from; head < to; head++) {
        for (int i = pieces[head].first ? head : -1; i >= 0;) {
            const gcoll_parcel_ parcel = gcoll_cut_parcel_(r, lane, pieces, i);
            char *data = gcoll_parcel_data_(r, lane, &pieces[parcel.first], &parcel, room);
            if (!parcel.pieces && p->collective != GCOLL_BARRIER)
                break;
            if (sends)
                GCOLL_TRY_(gcoll_add_send_(r, lane, pieces, &parcel, data));
            else
                gcoll_add_receive_(r, lane, pieces, &parcel, data, from);
            i = parcel.end;
        }
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_open_round_(gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_cursor_ from = gcoll_round_start_(&r->schedule->plan, lane->round);
    const gcoll_cursor_ to = gcoll_round_start_(&r->schedule->plan, lane->round + 1);
    size_t room = r->staging;
    lane->made = lane->posted = 0;
    lane->step = from.steps;
    GCOLL_TRY_(gcoll_add_chains_(r, lane, true, from.sends, to.sends, &room));
    return gcoll_add_chains_(r, lane, false, from.receives, to.receives, &room);
}

/* Records what a transport answered. A transfer that goes on may have been finished already. */
static inline void gcoll_note_answer_(gcoll_transfer *transfer, gcoll_status answer)
{
    if (answer != GCOLL_IN_PROGRESS)
        transfer->status = answer;
}

/* A message's state. One that failed, or came with another length, is blamed on its peer. */
static inline gcoll_status gcoll_message_status_(gcoll_request *r, const gcoll_message_ *m)
{
    const gcoll_transfer *t = &m->transfer;
    const bool receive = m->verb >= GCOLL_RECV_;
    if (t->status > 0 || (t->status == GCOLL_OK && (!receive || t->length == t->bytes)))
        return t->status;
    const char *collective = gcoll_collective_name(r->args.collective);
    r->peer = m->peer;
    if (t->status == GCOLL_OK)
        return GCOLL_FAIL_(&r->team->error, GCOLL_ERR_MISMATCH,
                           "%s: rank %d sent %zu bytes where %zu were expected; check that all "
                           "ranks make the same calls in the same order",
                           collective, m->peer, t->length, t->bytes);
    return GCOLL_FAIL_(&r->team->error, t->status, "%s: a %s rank %d failed: %.300s", collective,
                       receive ? "receive from" : "send to", m->peer,
                       gcoll_transport_error_(r->team->engine, t->status));
}

/* GCOLL_OK once all the posted messages have finished. */
static inline gcoll_status gcoll_messages_status_(gcoll_request *r, const gcoll_lane_ *lane)
{
    gcoll_status all = GCOLL_OK;
    for (int i = 0; i < lane->posted; i++) {
        const gcoll_status status = gcoll_message_status_(r, &lane->messages[i]);
        if (status < 0)
            return status;
        all = status != GCOLL_OK ? status : all;
    }
    return all;
}

/* Posts in plan order, sends first, until the transport is full. */
static inline gcoll_status gcoll_post_round_(gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_transport *t = &r->team->engine->transport;
    while (lane->posted < lane->made) {
        gcoll_message_ *m = &lane->messages[lane->posted];
        gcoll_status answer = GCOLL_AGAIN;
        int covered = r->team->size - 1;
        if (m->verb == GCOLL_MULTICAST_)
            answer = t->multicast(t->context, &m->transfer, r->team->others, covered);
        if (answer == GCOLL_AGAIN) {
            const gcoll_post post = m->verb == GCOLL_LEND_   ? t->lend
                                    : m->verb == GCOLL_RECV_ ? t->recv
                                                             : t->send;
            covered = 1;
            answer = post(t->context, &m->transfer);
        }
        if (answer == GCOLL_AGAIN)
            return GCOLL_IN_PROGRESS;
        gcoll_note_answer_(&m->transfer, answer);
        for (int i = 1; i < covered; i++)
            m[i].transfer.status = GCOLL_OK;
        lane->posted += covered;
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_run_step_(gcoll_request *r, gcoll_lane_ *lane,
                                           const gcoll_step_ *step, int base)
{
    const gcoll_operand_ *operands =
        (const gcoll_operand_ *)r->schedule->plan.operands_.items + step->first;
    const size_t bytes = gcoll_slice_bytes_(r, lane, step->to.index);
    if (!bytes)
        return GCOLL_OK;
    for (int i = 0; i < step->operands; i++) {
        const gcoll_place_ place = operands[i].place;
        if (place.buffer == GCOLL_RECEIVED_) {
            const gcoll_arrival_ *arrival = &lane->arrivals[place.index - base];
            const gcoll_transfer *t = &arrival->message->transfer;
            GCOLL_TRY_(gcoll_message_status_(r, arrival->message));
            r->operands[i] = (const char *)(t->loan ? t->loan : t->data) + arrival->offset;
        } else {
            r->operands[i] = gcoll_address_(r, lane, place);
        }
        r->raw[i] = operands[i].raw;
    }
    return gcoll_apply_(r, lane, gcoll_address_(r, lane, step->to), step->operands, bytes);
}

static inline gcoll_status gcoll_run_steps_(gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_plan *p = &r->schedule->plan;
    const int base = gcoll_round_start_(p, lane->round).receives;
    for (const int end = gcoll_round_start_(p, lane->round + 1).steps; lane->step < end;
         lane->step++)
        GCOLL_TRY_(
            gcoll_run_step_(r, lane, (const gcoll_step_ *)p->steps_.items + lane->step, base));
    return GCOLL_OK;
}

static inline void gcoll_end_loans_(const gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_transport *t = &r->team->engine->transport;
    for (int i = 0; i < lane->posted; i++) {
        gcoll_transfer *transfer = &lane->messages[i].transfer;
        if (transfer->status != GCOLL_OK || !transfer->loan)
            continue;
        transfer->status = GCOLL_IN_PROGRESS;
        gcoll_note_answer_(transfer, t->end_loan(t->context, transfer));
        transfer->loan = NULL;
        lane->messages[i].cancelled = false;
    }
}

#endif
