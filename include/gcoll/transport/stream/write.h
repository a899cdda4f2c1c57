/* Writing frames to a stream, in the order in which their transfers came to need them. */
#ifndef GCOLL_TRANSPORT_STREAM_WRITE_H
#define GCOLL_TRANSPORT_STREAM_WRITE_H

#include "state.h"

static inline void gcoll_stream_header_(gcoll_stream_peer_ *p, uint64_t kind, uint64_t name,
                                        uint64_t length)
{
    gcoll_stream_put_(p->out.head, 0, (uint64_t)p->freed << 32 | GCOLL_STREAM_MAGIC_ | kind);
    gcoll_stream_put_(p->out.head, 1, name);
    gcoll_stream_put_(p->out.head, 2, length);
    p->held -= p->freed;
    p->freed = 0;
    p->out.done = 0;
    p->out.bytes = p->out.head_bytes = GCOLL_STREAM_HEADER_;
}

/* The first bytes join the header, so that a small message is one write. */
static inline void gcoll_stream_attach_(gcoll_stream_out_ *out, gcoll_transfer *send, size_t bytes)
{
    const size_t first = gcoll_min_(bytes, GCOLL_STREAM_SMALL_);
    if (bytes) {
        memcpy(out->head + GCOLL_STREAM_HEADER_, send->data, first);
        out->rest = (const char *)send->data + first;
    }
    out->head_bytes += first;
    out->bytes += bytes;
    out->send = send;
}

/* Begins the frame of the first unwritten transfer. */
static inline void gcoll_stream_frame_(gcoll_stream_peer_ *p)
{
    gcoll_transfer *t = p->unwritten.first;
    uint64_t *own = t->own;
    const uint64_t kind = own[GCOLL_STREAM_NEXT_];
    gcoll_transfers_remove_(&p->unwritten, t);
    if (kind != GCOLL_STREAM_WHOLE_) {
        gcoll_stream_header_(p, kind, own[GCOLL_STREAM_NUMBER_], own[GCOLL_STREAM_ASKED_]);
    } else if (t->bytes <= GCOLL_STREAM_SMALL_ &&
               p->spent + t->bytes + GCOLL_STREAM_TOLL_ <= GCOLL_STREAM_CREDIT_) {
        gcoll_stream_header_(p, kind, t->tag, t->bytes);
        gcoll_stream_attach_(&p->out, t, t->bytes);
        p->spent += t->bytes + GCOLL_STREAM_TOLL_;
        return;
    } else {
        gcoll_stream_header_(p, GCOLL_STREAM_OFFER_, t->tag, t->bytes);
        own[GCOLL_STREAM_NUMBER_] = ++p->our_offers;
    }
    if (kind == GCOLL_STREAM_BODY_) {
        gcoll_stream_attach_(&p->out, t, (size_t)own[GCOLL_STREAM_ASKED_]);
        return;
    }
    own[GCOLL_STREAM_NEXT_] = kind == GCOLL_STREAM_ASK_ ? GCOLL_STREAM_BODY_ : GCOLL_STREAM_ASK_;
    gcoll_transfers_add_(&p->waiting, t);
}

/* One write, if there is anything to write. True if it moved bytes. */
static inline bool gcoll_stream_write_(gcoll_stream_ *s, gcoll_stream_peer_ *p)
{
    gcoll_stream_out_ *out = &p->out;
    if (!gcoll_stream_writes_(p))
        return false;
    if (out->done == out->bytes)
        gcoll_stream_frame_(p);
    const bool head = out->done < out->head_bytes;
    const void *data = head ? (const void *)(out->head + out->done) : out->rest;
    const size_t bytes = (head ? out->head_bytes : out->bytes) - out->done;
    const size_t moved = gcoll_stream_moved_(
        s, p, s->streams.write(s->streams.context, p->rank, data, bytes), bytes);
    out->done += moved;
    if (!head)
        out->rest += moved;
    if (out->done == out->bytes) {
        if (out->send)
            out->send->status = GCOLL_OK;
        gcoll_release_(&s->allocator, out->orphan);
        out->send = NULL;
        out->orphan = NULL;
    }
    return moved != 0;
}

/* A frame that has begun must end, so its send gets its buffer back by leaving a copy. */
static inline void gcoll_stream_orphan_(gcoll_stream_ *s, gcoll_stream_peer_ *p)
{
    gcoll_stream_out_ *out = &p->out;
    const size_t bytes = out->bytes - gcoll_max_(out->done, out->head_bytes);
    out->send = NULL;
    if (!bytes)
        return;
    out->orphan = gcoll_allocate_(&s->allocator, bytes);
    if (out->orphan)
        out->rest = (const char *)memcpy(out->orphan, out->rest, bytes);
    else
        gcoll_stream_end_(s, p, GCOLL_ERR_MEMORY, "found no memory to end a cancelled send");
}

#endif
