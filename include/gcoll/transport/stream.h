/* Makes a transport from non-blocking byte streams, such as a runtime's own TCP connections. */
#ifndef GCOLL_TRANSPORT_STREAM_H
#define GCOLL_TRANSPORT_STREAM_H

#include "../config.h"
#include "stream/read.h"
#include "stream/write.h"

#ifdef __linux__
#include <sys/epoll.h>
#include <unistd.h>
#endif

/* Reads and writes for one peer in one call, so that a long message starves no other peer. */
enum { GCOLL_STREAM_TURNS_ = 64 };

/* Serves the peers that transfers wait for. The others are not even read: no post is ever "full",
 * so what they send can wait in their streams. True if any bytes moved. */
static inline bool gcoll_stream_serve_(gcoll_stream_ *s)
{
    bool moved = false;
    for (gcoll_stream_peer_ **link = &s->busy; *link;) {
        gcoll_stream_peer_ *p = *link;
        for (int i = 0; i < GCOLL_STREAM_TURNS_; i++) {
            const bool wrote = gcoll_stream_write_(s, p);
            if (!(gcoll_stream_reads_(p) && gcoll_stream_read_(s, p)) && !wrote)
                break;
            moved = true;
        }
        p->listed = gcoll_stream_reads_(p) || gcoll_stream_writes_(p);
        if (p->listed)
            link = &p->next;
        else
            *link = p->next;
    }
    return moved;
}

static inline gcoll_status gcoll_stream_progress_(void *context)
{
    gcoll_stream_serve_((gcoll_stream_ *)context);
    return GCOLL_OK;
}

/* Finds or makes a transfer's peer, and lists it as busy. */
static inline gcoll_status gcoll_stream_engage_(gcoll_stream_ *s, const gcoll_transfer *t,
                                                gcoll_stream_peer_ **peer)
{
    if (t->peer < 0 || t->peer >= s->streams.size)
        return GCOLL_FAIL_(&s->error, GCOLL_ERR_ARGUMENT, "the streams' size, %d, has no rank %d",
                           s->streams.size, t->peer);
    gcoll_stream_peer_ *p = s->peers[t->peer];
    if (!p) {
        if (!(p = (gcoll_stream_peer_ *)gcoll_allocate_zeroed_(&s->allocator, sizeof *p)))
            return GCOLL_FAIL_(&s->error, GCOLL_ERR_MEMORY, "no memory for a stream's buffer");
        p->rank = t->peer;
        s->peers[t->peer] = p;
    }
    if (!p->listed) {
        p->listed = true;
        p->next = s->busy;
        s->busy = p;
    }
    *peer = p;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_stream_send_(void *context, gcoll_transfer *t)
{
    gcoll_stream_ *s = (gcoll_stream_ *)context;
    gcoll_stream_peer_ *p = NULL;
    GCOLL_TRY_(gcoll_stream_engage_(s, t, &p));
    if (p->status != GCOLL_OK)
        return gcoll_stream_ended_(s, p);
    t->own[GCOLL_STREAM_NEXT_] = GCOLL_STREAM_WHOLE_;
    gcoll_transfers_add_(&p->unwritten, t);
    gcoll_stream_write_(s, p);
    return t->status;
}

static inline gcoll_status gcoll_stream_recv_(void *context, gcoll_transfer *t)
{
    gcoll_stream_ *s = (gcoll_stream_ *)context;
    gcoll_stream_peer_ *p = NULL;
    GCOLL_TRY_(gcoll_stream_engage_(s, t, &p));
    gcoll_early_ *early = gcoll_earlies_match_(&p->early, t->tag);
    if (early) {
        gcoll_stream_deliver_(s, p, early, t);
    } else if (p->status != GCOLL_OK) {
        return gcoll_stream_ended_(s, p);
    } else {
        gcoll_transfers_add_(&p->unmatched, t);
    }
    return t->status;
}

/* The peer is not told. Frames that come for a cancelled transfer are dropped. */
static inline void gcoll_stream_cancel_(void *context, gcoll_transfer *t)
{
    gcoll_stream_ *s = (gcoll_stream_ *)context;
    gcoll_stream_peer_ *p = s->peers[t->peer];
    if (t == p->out.send) {
        gcoll_stream_orphan_(s, p);
    } else if (t == p->in.receive) {
        p->in.receive = NULL;
        p->in.room = 0;
    } else if (!gcoll_transfers_remove_(&p->unwritten, t) &&
               !gcoll_transfers_remove_(&p->unmatched, t) &&
               !gcoll_transfers_remove_(&p->waiting, t)) {
        return;
    }
    t->status = GCOLL_ERR_CANCELLED;
}

/* It reads only streams that have been used. */
static inline bool gcoll_stream_peek_(void *context, int peer, uint64_t tag)
{
    gcoll_stream_ *s = (gcoll_stream_ *)context;
    gcoll_stream_peer_ *p = peer < s->streams.size ? s->peers[peer] : NULL;
    for (int i = 0; i < GCOLL_STREAM_TURNS_ && p && !p->status && gcoll_stream_read_(s, p);)
        i++;
    return p && gcoll_earlies_have_(&p->early, tag);
}

static inline bool gcoll_stream_probe_(void *context, int peer)
{
    const gcoll_stream_ *s = (const gcoll_stream_ *)context;
    return peer < s->streams.size && s->peers[peer] && s->peers[peer]->status == GCOLL_ERR_PEER;
}

#ifdef __linux__
/* Watches the busy streams for one event each, so that one which has since gone idle, with bytes
 * that nobody wants yet, ends one sleep at most. If any cannot be watched there is no descriptor.
 */
static inline gcoll_status gcoll_stream_arm_(void *context, int *descriptor)
{
    gcoll_stream_ *s = (gcoll_stream_ *)context;
    struct epoll_event events[16];
    if (gcoll_stream_serve_(s))
        return GCOLL_AGAIN;
    if (s->poller < 0)
        s->poller = epoll_create1(EPOLL_CLOEXEC);
    while (epoll_wait(s->poller, events, 16, 0) == 16)
        continue;
    *descriptor = s->poller;
    for (const gcoll_stream_peer_ *p = s->busy; p; p = p->next) {
        const int stream = s->streams.descriptor(s->streams.context, p->rank);
        struct epoll_event wanted = {(uint32_t)EPOLLONESHOT, {NULL}};
        wanted.events |= gcoll_stream_reads_(p) ? (uint32_t)EPOLLIN : 0;
        wanted.events |= gcoll_stream_writes_(p) ? (uint32_t)EPOLLOUT : 0;
        if (epoll_ctl(s->poller, EPOLL_CTL_MOD, stream, &wanted) &&
            epoll_ctl(s->poller, EPOLL_CTL_ADD, stream, &wanted))
            *descriptor = -1;
    }
    return GCOLL_OK;
}
#endif

static inline gcoll_status gcoll_stream_close_(void *context)
{
    gcoll_stream_ *s = (gcoll_stream_ *)context;
    const gcoll_allocator allocator = s->allocator;
    const gcoll_status status = s->streams.close ? s->streams.close(s->streams.context) : GCOLL_OK;
    if (status == GCOLL_IN_PROGRESS)
        return status;
    for (int rank = 0; rank < s->streams.size; rank++) {
        gcoll_stream_peer_ *p = s->peers[rank];
        if (!p)
            continue;
        gcoll_early_free_(&allocator, p->early.first);
        gcoll_release_(&allocator, p->in.early);
        gcoll_release_(&allocator, p->out.orphan);
        gcoll_release_(&allocator, p);
    }
    gcoll_early_drain_(&s->pool, &allocator);
#ifdef __linux__
    if (s->poller >= 0)
        close(s->poller);
#endif
    gcoll_release_(&allocator, s);
    return status;
}

static inline const char *gcoll_stream_error_(void *context)
{
    return ((gcoll_stream_ *)context)->error.text;
}

/** Makes this rank's end of a transport from its streams, which must then carry nothing else. It
 *  touches only those that the team's calls use. Of `config`, which may be null, it uses the
 *  allocator and the log. If it fails, the streams are not closed. */
GCOLL_API gcoll_status gcoll_stream_open(const gcoll_streams *streams, const gcoll_config *config,
                                         gcoll_transport *transport)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_streams given;
    gcoll_adopt_(&given, sizeof given, streams);
    if (!transport || given.size < 1 || !given.read || !given.write)
        return gcoll_log_(&c, "streams need a size, `read`, `write` and a `transport`"),
               GCOLL_ERR_ARGUMENT;
    gcoll_stream_ *s = (gcoll_stream_ *)gcoll_allocate_zeroed_(
        &c.allocator, sizeof *s + (size_t)given.size * sizeof(void *));
    if (!s)
        return gcoll_log_(&c, "no memory for the stream transport"), GCOLL_ERR_MEMORY;
    s->streams = given;
    s->allocator = c.allocator;
    s->peers = (gcoll_stream_peer_ **)(s + 1);
    s->poller = -1;
    memset(transport, 0, sizeof *transport);
    transport->struct_size = sizeof *transport;
    transport->context = s;
    transport->send = gcoll_stream_send_;
    transport->recv = gcoll_stream_recv_;
    transport->progress = gcoll_stream_progress_;
    transport->close = gcoll_stream_close_;
    transport->error = gcoll_stream_error_;
    transport->cancel = gcoll_stream_cancel_;
    transport->peek = gcoll_stream_peek_;
    transport->probe = gcoll_stream_probe_;
#ifdef __linux__
    transport->arm = given.descriptor ? gcoll_stream_arm_ : NULL;
#endif
    return GCOLL_OK;
}

#endif
