/* Reading frames from a stream, checking them, and matching their messages with receives. */
#ifndef GCOLL_TRANSPORT_STREAM_READ_H
#define GCOLL_TRANSPORT_STREAM_READ_H

#include "state.h"

/* A read takes so much in the hope of whole frames. More than this goes straight to its place. */
enum { GCOLL_STREAM_AHEAD_ = 4096 };

/* Gives an early message to its receive. Neither is in a list. */
static inline void gcoll_stream_deliver_(gcoll_stream_ *s, gcoll_stream_peer_ *p,
                                         gcoll_early_ *early, gcoll_transfer *t)
{
    const size_t bytes = gcoll_min_(early->length, t->bytes);
    t->length = early->length;
    if (!early->offer) {
        if (bytes)
            memcpy(t->data, early + 1, bytes);
        p->freed += early->length + GCOLL_STREAM_TOLL_;
        t->status = GCOLL_OK;
    } else if (p->status != GCOLL_OK) {
        t->status = gcoll_stream_ended_(s, p);
    } else {
        t->own[GCOLL_STREAM_NEXT_] = GCOLL_STREAM_ASK_;
        t->own[GCOLL_STREAM_NUMBER_] = early->offer;
        t->own[GCOLL_STREAM_ASKED_] = bytes;
        gcoll_transfers_add_(&p->unwritten, t);
    }
    gcoll_early_spare_(&s->pool, early);
}

/* The transfer that waits for a frame about an offer; null if it has been cancelled. */
static inline gcoll_transfer *gcoll_stream_waiter_(const gcoll_stream_peer_ *p, uint64_t kind,
                                                   uint64_t offer)
{
    gcoll_transfer *t = p->waiting.first;
    while (t && (t->own[GCOLL_STREAM_NEXT_] != kind || t->own[GCOLL_STREAM_NUMBER_] != offer))
        t = t->next;
    return t;
}

static inline void gcoll_stream_read_into_(gcoll_stream_in_ *in, gcoll_transfer *t)
{
    in->receive = t;
    in->into = (char *)t->data;
    in->room = gcoll_min_(in->left, t->bytes);
}

/* Each of these begins a frame, and is false if no peer in its right mind would have sent it. */
static inline bool gcoll_stream_message_(gcoll_stream_ *s, gcoll_stream_peer_ *p, bool whole,
                                         uint64_t tag, size_t length)
{
    gcoll_stream_in_ *in = &p->in;
    in->left = whole ? length : 0;
    p->held += whole ? length + GCOLL_STREAM_TOLL_ : 0;
    if (in->left > GCOLL_STREAM_SMALL_ || p->held > GCOLL_STREAM_CREDIT_)
        return false;
    gcoll_transfer *t = whole ? gcoll_transfers_match_(&p->unmatched, tag) : NULL;
    if (t) {
        t->length = length;
        p->freed += length + GCOLL_STREAM_TOLL_;
        gcoll_stream_read_into_(in, t);
    } else if ((in->early = gcoll_early_make_(&s->pool, &s->allocator, in->left))) {
        in->early->tag = tag;
        in->early->offer = whole ? 0 : ++p->their_offers;
        in->early->length = length;
        in->into = (char *)(in->early + 1);
        in->room = in->left;
    } else {
        gcoll_stream_end_(s, p, GCOLL_ERR_MEMORY, "found no memory for a message that came early");
    }
    return true;
}

static inline bool gcoll_stream_ask_(gcoll_stream_peer_ *p, uint64_t offer, size_t length)
{
    gcoll_transfer *t = gcoll_stream_waiter_(p, GCOLL_STREAM_ASK_, offer);
    if (!t || length > t->bytes)
        return !t && offer && offer <= p->our_offers;
    t->own[GCOLL_STREAM_NEXT_] = GCOLL_STREAM_BODY_;
    t->own[GCOLL_STREAM_ASKED_] = length;
    gcoll_transfers_remove_(&p->waiting, t);
    gcoll_transfers_add_(&p->unwritten, t);
    return true;
}

static inline bool gcoll_stream_body_(gcoll_stream_peer_ *p, uint64_t offer, size_t length)
{
    gcoll_transfer *t = gcoll_stream_waiter_(p, GCOLL_STREAM_BODY_, offer);
    p->in.left = length;
    if (!t || length != t->own[GCOLL_STREAM_ASKED_])
        return !t && offer && offer <= p->their_offers;
    gcoll_transfers_remove_(&p->waiting, t);
    gcoll_stream_read_into_(&p->in, t);
    return true;
}

static inline bool gcoll_stream_begin_(gcoll_stream_ *s, gcoll_stream_peer_ *p)
{
    const uint64_t first = gcoll_stream_get_(p->in.header, 0), credit = first >> 32;
    const uint64_t name = gcoll_stream_get_(p->in.header, 1);
    const uint64_t length = gcoll_stream_get_(p->in.header, 2);
    const uint32_t kind = (uint32_t)first ^ GCOLL_STREAM_MAGIC_;
    if (credit > p->spent || length > SIZE_MAX / 2)
        return false;
    p->spent -= (size_t)credit;
    if (kind == GCOLL_STREAM_WHOLE_ || kind == GCOLL_STREAM_OFFER_)
        return gcoll_stream_message_(s, p, kind == GCOLL_STREAM_WHOLE_, name, (size_t)length);
    if (kind == GCOLL_STREAM_ASK_)
        return gcoll_stream_ask_(p, name, (size_t)length);
    return kind == GCOLL_STREAM_BODY_ && gcoll_stream_body_(p, name, (size_t)length);
}

/* Counts bytes of a frame as read, and ends it with the last. An early message is matched only
 * then, since its receive may have been posted meanwhile. */
static inline void gcoll_stream_advance_(gcoll_stream_ *s, gcoll_stream_peer_ *p, size_t bytes)
{
    gcoll_stream_in_ *in = &p->in;
    const size_t kept = gcoll_min_(bytes, in->room);
    if (kept)
        in->into += kept;
    in->room -= kept;
    in->left -= bytes;
    if (in->left || p->status != GCOLL_OK)
        return;
    gcoll_transfer *late = in->early ? gcoll_transfers_match_(&p->unmatched, in->early->tag) : NULL;
    if (in->receive) {
        in->receive->status = GCOLL_OK;
    } else if (late) {
        gcoll_stream_deliver_(s, p, in->early, late);
    } else if (in->early) {
        gcoll_earlies_add_(&p->early, in->early);
    }
    memset(in, 0, sizeof *in);
}

/* Takes some of the bytes that were read ahead, and gives how many. */
static inline size_t gcoll_stream_take_(gcoll_stream_ *s, gcoll_stream_peer_ *p, const char *data,
                                        size_t bytes)
{
    gcoll_stream_in_ *in = &p->in;
    if (in->left) {
        bytes = gcoll_min_(bytes, in->left);
        if (in->room)
            memcpy(in->into, data, gcoll_min_(bytes, in->room));
        gcoll_stream_advance_(s, p, bytes);
        return bytes;
    }
    bytes = gcoll_min_(bytes, GCOLL_STREAM_HEADER_ - in->header_bytes);
    memcpy(in->header + in->header_bytes, data, bytes);
    in->header_bytes += bytes;
    if (in->header_bytes < GCOLL_STREAM_HEADER_)
        return bytes;
    if (gcoll_stream_begin_(s, p))
        gcoll_stream_advance_(s, p, 0);
    else
        gcoll_stream_end_(s, p, GCOLL_ERR_SYSTEM,
                          "gave a bad frame; it must carry gcoll's bytes alone, all and in order");
    return bytes;
}

/* One read. True if it moved bytes. */
static inline bool gcoll_stream_read_(gcoll_stream_ *s, gcoll_stream_peer_ *p)
{
    char ahead[GCOLL_STREAM_AHEAD_];
    const bool straight = p->in.room >= sizeof ahead;
    const size_t most = straight ? p->in.room : sizeof ahead;
    const size_t moved = gcoll_stream_moved_(
        s, p, s->streams.read(s->streams.context, p->rank, straight ? p->in.into : ahead, most),
        most);
    if (straight)
        gcoll_stream_advance_(s, p, moved);
    for (size_t at = 0; !straight && at < moved && p->status == GCOLL_OK;)
        at += gcoll_stream_take_(s, p, ahead + at, moved - at);
    return moved != 0;
}

#endif
