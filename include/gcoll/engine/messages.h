/* The messages of a lane's round: posting them, and learning how they went. */
#ifndef GCOLL_ENGINE_MESSAGES_H
#define GCOLL_ENGINE_MESSAGES_H

#include "state.h"

static inline char *gcoll_address_(const gcoll_lane_ *lane, gcoll_spot_ spot)
{
    return (char *)(lane->bases[spot.base] + spot.offset);
}

static inline bool gcoll_is_receive_(const gcoll_message_ *m)
{
    return m->instruction->verb >= GCOLL_DO_RECV_;
}

static inline bool gcoll_is_broadcast_(const gcoll_message_ *m)
{
    return m->instruction->verb == GCOLL_DO_BROADCAST_ || m->instruction->verb == GCOLL_DO_RELAY_;
}

/* The team's rank that a message waits for, or that has failed it. */
static inline int gcoll_message_peer_(const gcoll_message_ *m)
{
    return gcoll_is_broadcast_(m) ? m->transfer.peer : m->instruction->peer;
}

/* Records what a transport answered. A transfer that goes on may have been finished already. */
static inline void gcoll_note_answer_(gcoll_transfer *transfer, gcoll_status answer)
{
    if (answer != GCOLL_IN_PROGRESS)
        transfer->status = answer;
}

/* Fills in the lane's next message. */
static inline gcoll_transfer *gcoll_draft_(const gcoll_request *r, const gcoll_lane_ *lane,
                                           const gcoll_instruction_ *i, int peer)
{
    gcoll_message_ *m = &lane->messages[lane->posted];
    gcoll_transfer *transfer = &m->transfer;
    m->instruction = i;
    m->cancelled = false;
    transfer->struct_size = sizeof *transfer;
    transfer->peer = peer;
    transfer->memory = r->on_device ? GCOLL_MEMORY_CUDA : GCOLL_MEMORY_HOST;
    transfer->tag = lane->tag;
    transfer->data = i->bytes ? gcoll_address_(lane, i->at) : (char *)m; /* Never null. */
    transfer->bytes = i->bytes;
    transfer->status = GCOLL_IN_PROGRESS;
    transfer->cold_ = i->cold;
    transfer->length = 0;
    transfer->loan = NULL;
    return transfer;
}

/* Takes the transport's answer to that message: false if it is full. A send that has finished is
 * not kept. */
static inline bool gcoll_keep_(gcoll_lane_ *lane, const gcoll_instruction_ *i, gcoll_status answer)
{
    if (answer == GCOLL_AGAIN || (answer == GCOLL_OK && i->verb < GCOLL_DO_RECV_))
        return answer == GCOLL_OK;
    gcoll_message_ *m = &lane->messages[lane->posted++];
    gcoll_note_answer_(&m->transfer, answer);
    lane->receives = m - i->receive;
    return true;
}

static inline bool gcoll_post_(const gcoll_request *r, gcoll_lane_ *lane,
                               const gcoll_instruction_ *i)
{
    void *context = r->team->engine->transport.context;
    return gcoll_keep_(lane, i, i->post(context, gcoll_draft_(r, lane, i, i->wire)));
}

static inline bool gcoll_post_to_all_(const gcoll_request *r, gcoll_lane_ *lane,
                                      const gcoll_instruction_ *i)
{
    const gcoll_team *team = r->team;
    const gcoll_transport *t = &team->engine->transport;
    const bool multicast = i->verb == GCOLL_DO_MULTICAST_;
    gcoll_transfer *transfer = gcoll_draft_(r, lane, i, multicast ? i->wire : i->peer);
    return gcoll_keep_(
        lane, i,
        multicast ? t->multicast(t->context, transfer, team->others, team->size - 1)
                  : t->broadcast(t->context, transfer, team->ranks, team->size, team->rank));
}

/* Blames a message's peer, and says for what. */
__attribute__((cold)) static inline gcoll_status gcoll_blame_(gcoll_request *r,
                                                              const gcoll_message_ *m)
{
    const gcoll_transfer *t = &m->transfer;
    const char *collective = gcoll_collective_name(r->args.collective);
    r->peer = gcoll_message_peer_(m);
    if (t->status == GCOLL_OK)
        return GCOLL_FAIL_(&r->team->error, GCOLL_ERR_MISMATCH,
                           "%s: rank %d sent %zu bytes where %zu were expected; check that all "
                           "ranks make the same calls in the same order",
                           collective, r->peer, t->length, t->bytes);
    return GCOLL_FAIL_(&r->team->error, t->status, "%s: a %s rank %d failed: %.300s", collective,
                       gcoll_is_broadcast_(m) ? "broadcast with"
                       : gcoll_is_receive_(m) ? "receive from"
                                              : "send to",
                       r->peer, gcoll_transport_error_(r->team->engine, t->status));
}

static inline gcoll_status gcoll_message_status_(gcoll_request *r, const gcoll_message_ *m)
{
    const gcoll_transfer *t = &m->transfer;
    if (t->status == GCOLL_OK ? t->length != t->bytes && gcoll_is_receive_(m) : t->status < 0)
        return gcoll_blame_(r, m);
    return t->status;
}

/* An error if any posted message has failed; else `otherwise`, unless some are still under way. */
static inline gcoll_status gcoll_messages_status_(gcoll_request *r, const gcoll_lane_ *lane,
                                                  gcoll_status otherwise)
{
    for (int i = 0; i < lane->posted; i++) {
        const gcoll_status status = gcoll_message_status_(r, &lane->messages[i]);
        if (status < 0)
            return status;
        otherwise = status != GCOLL_OK ? status : otherwise;
    }
    return otherwise;
}

static inline void gcoll_end_loans_(const gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_transport *t = &r->team->engine->transport;
    for (int i = 0; i < lane->posted; i++) {
        gcoll_transfer *transfer = &lane->messages[i].transfer;
        if (!transfer->loan || transfer->status != GCOLL_OK)
            continue;
        transfer->status = GCOLL_IN_PROGRESS;
        gcoll_note_answer_(transfer, t->end_loan(t->context, transfer));
        transfer->loan = NULL;
        lane->messages[i].cancelled = false;
    }
}

/* A rank that a posted message waits for, one that is to send if there is one; else -1. */
static inline int gcoll_awaited_peer_(const gcoll_lane_ *lane)
{
    int peer = -1;
    for (int i = 0; i < lane->posted; i++) {
        const gcoll_message_ *m = &lane->messages[i];
        if (m->transfer.status != GCOLL_IN_PROGRESS)
            continue;
        peer = gcoll_message_peer_(m);
        if (gcoll_is_receive_(m))
            break;
    }
    return peer;
}

/* The rank that holds a lane up, or -1. */
static inline int gcoll_lane_holdup_(const gcoll_lane_ *lane)
{
    const gcoll_instruction_ *i = lane->next;
    if (i->verb == GCOLL_DO_AWAIT_)
        return gcoll_message_peer_(&lane->receives[i->receive]);
    if (i->verb == GCOLL_DO_DRAIN_)
        return -1;
    return i->verb <= GCOLL_DO_LEND_ ? i->peer : gcoll_awaited_peer_(lane);
}

/* Calls back the messages. True once none is left that can be. */
static inline bool gcoll_cancel_messages_(const gcoll_request *r, gcoll_lane_ *lane)
{
    const gcoll_transport *t = &r->team->engine->transport;
    bool clear = true;
    gcoll_end_loans_(r, lane);
    for (int i = 0; i < lane->posted && t->cancel; i++) {
        gcoll_message_ *m = &lane->messages[i];
        if (m->transfer.status != GCOLL_IN_PROGRESS)
            continue;
        if (!m->cancelled)
            t->cancel(t->context, &m->transfer);
        m->cancelled = true;
        clear = false;
    }
    return clear;
}

#endif
