/* Two transports as one: `near` for the ranks of this node, and `far` for the rest. */
#ifndef GCOLL_TRANSPORT_MIXED_H
#define GCOLL_TRANSPORT_MIXED_H

#include "../links.h"
#include "../os/watch.h"
#include "../transport.h"

typedef struct gcoll_mixed_ {
    gcoll_transport near, far; /* A null context once it has closed. */
    gcoll_allocator allocator;
    int *places; /* Each rank's number on `near`, or -1. */
    int both;    /* See gcoll_watch_both_. */
    gcoll_error_ error;
} gcoll_mixed_;

/* A transfer that `near` takes goes by its peer's number there. */
static inline gcoll_status gcoll_mixed_post_(gcoll_mixed_ *m, gcoll_post near, gcoll_post far,
                                             gcoll_transfer *t)
{
    const int peer = t->peer;
    t->near_ = m->places[peer] >= 0;
    if (!t->near_)
        return far(m->far.context, t);
    t->peer = m->places[peer];
    const gcoll_status status = near(m->near.context, t);
    if (status == GCOLL_AGAIN)
        t->peer = peer;
    return status;
}

static inline gcoll_status gcoll_mixed_send_(void *context, gcoll_transfer *t)
{
    gcoll_mixed_ *m = (gcoll_mixed_ *)context;
    return gcoll_mixed_post_(m, m->near.send, m->far.send, t);
}

static inline gcoll_status gcoll_mixed_recv_(void *context, gcoll_transfer *t)
{
    gcoll_mixed_ *m = (gcoll_mixed_ *)context;
    return gcoll_mixed_post_(m, m->near.recv, m->far.recv, t);
}

static inline gcoll_status gcoll_mixed_lend_(void *context, gcoll_transfer *t)
{
    gcoll_mixed_ *m = (gcoll_mixed_ *)context;
    return gcoll_mixed_post_(m, m->near.lend, m->far.recv, t);
}

static inline gcoll_status gcoll_mixed_end_loan_(void *context, gcoll_transfer *t)
{
    const gcoll_transport *near = &((gcoll_mixed_ *)context)->near;
    return near->end_loan(near->context, t);
}

static inline void gcoll_mixed_cancel_(void *context, gcoll_transfer *t)
{
    const gcoll_mixed_ *m = (const gcoll_mixed_ *)context;
    const gcoll_transport *owner = t->near_ ? &m->near : &m->far;
    owner->cancel(owner->context, t);
}

static inline gcoll_status gcoll_mixed_allocate_(void *context, size_t bytes, void **pointer)
{
    const gcoll_transport *near = &((gcoll_mixed_ *)context)->near;
    return near->allocate(near->context, bytes, pointer);
}

static inline void gcoll_mixed_release_(void *context, void *pointer)
{
    const gcoll_transport *near = &((gcoll_mixed_ *)context)->near;
    near->release(near->context, pointer);
}

static inline void gcoll_mixed_pin_(void *context, void *start, size_t bytes)
{
    const gcoll_transport *far = &((gcoll_mixed_ *)context)->far;
    far->pin(far->context, start, bytes);
}

static inline void gcoll_mixed_unpin_(void *context, void *start, size_t bytes)
{
    const gcoll_transport *far = &((gcoll_mixed_ *)context)->far;
    far->unpin(far->context, start, bytes);
}

static inline gcoll_status gcoll_mixed_reach_device_(void *context)
{
    const gcoll_transport *far = &((gcoll_mixed_ *)context)->far;
    return far->reach_device_(far->context);
}

static inline bool gcoll_mixed_crowded_(void *context)
{
    const gcoll_transport *near = &((gcoll_mixed_ *)context)->near;
    return near->crowded(near->context);
}

static inline bool gcoll_mixed_peek_(void *context, int peer, uint64_t tag)
{
    const gcoll_mixed_ *m = (const gcoll_mixed_ *)context;
    return m->places[peer] >= 0 ? m->near.peek(m->near.context, m->places[peer], tag)
                                : m->far.peek && m->far.peek(m->far.context, peer, tag);
}

static inline bool gcoll_mixed_probe_(void *context, int peer)
{
    const gcoll_mixed_ *m = (const gcoll_mixed_ *)context;
    return m->places[peer] >= 0 ? m->near.probe(m->near.context, m->places[peer])
                                : m->far.probe && m->far.probe(m->far.context, peer);
}

static inline int gcoll_mixed_find_dead_(void *context)
{
    const gcoll_mixed_ *m = (const gcoll_mixed_ *)context;
    const int place = m->near.find_dead(m->near.context);
    int peer = 0;
    while (place >= 0 && m->places[peer] != place)
        peer++;
    return place >= 0 ? peer : -1;
}

static inline gcoll_status gcoll_mixed_progress_(void *context)
{
    const gcoll_mixed_ *m = (const gcoll_mixed_ *)context;
    if (m->near.context)
        GCOLL_TRY_(m->near.progress(m->near.context));
    return m->far.context ? m->far.progress(m->far.context) : GCOLL_OK;
}

/* A transfer does not say whose it was, so this gives what each has to say. */
static inline const char *gcoll_mixed_error_(void *context)
{
    gcoll_mixed_ *m = (gcoll_mixed_ *)context;
    const char *near = m->near.error(m->near.context), *far = m->far.error(m->far.context);
    gcoll_write_error_(&m->error, "%s%s%s", near, *near && *far ? "; between nodes, " : "", far);
    return m->error.text;
}

static inline gcoll_status gcoll_mixed_arm_(void *context, int *descriptor)
{
    gcoll_mixed_ *m = (gcoll_mixed_ *)context;
    int near = -1, far = -1;
    GCOLL_TRY_(m->near.arm(m->near.context, &near));
    GCOLL_TRY_(m->far.arm(m->far.context, &far));
    *descriptor = gcoll_watch_both_(&m->both, near, far);
    return GCOLL_OK;
}

/* Closes a transport, if it is open. True once it is not. */
static inline bool gcoll_shut_(gcoll_transport *t)
{
    if (t->context && t->close(t->context) != GCOLL_IN_PROGRESS)
        t->context = NULL;
    return !t->context;
}

/* `far` goes first, since it may be sending from memory that `near` gave. */
static inline gcoll_status gcoll_mixed_close_(void *context)
{
    gcoll_mixed_ *m = (gcoll_mixed_ *)context;
    const gcoll_allocator allocator = m->allocator;
    if (!gcoll_shut_(&m->far) || !gcoll_shut_(&m->near))
        return GCOLL_IN_PROGRESS;
    gcoll_unwatch_(m->both);
    gcoll_release_(&allocator, m);
    return GCOLL_OK;
}

/* Joins two connected transports. `near` is shm or cuda_ipc, and has the ranks of this one's node
 * in their order. Unless memory runs out, both are then the new one's to close. */
static inline gcoll_status gcoll_mix_(const gcoll_transport *near, const gcoll_transport *far,
                                      const int *nodes, int rank, int size,
                                      const gcoll_allocator *allocator, gcoll_transport *mixed)
{
    gcoll_mixed_ *m =
        (gcoll_mixed_ *)gcoll_allocate_zeroed_(allocator, sizeof *m + (size_t)size * sizeof(int));
    if (!m)
        return GCOLL_ERR_MEMORY;
    m->near = *near;
    m->far = *far;
    m->allocator = *allocator;
    m->places = (int *)(m + 1);
    m->both = -1;
    for (int i = 0, place = 0; i < size; i++)
        m->places[i] = nodes[i] == nodes[rank] ? place++ : -1;
    if (near->links_)
        near->links_->partial = true;
    memset(mixed, 0, sizeof *mixed);
    mixed->struct_size = sizeof *mixed;
    mixed->context = m;
    mixed->send = gcoll_mixed_send_;
    mixed->recv = gcoll_mixed_recv_;
    mixed->progress = gcoll_mixed_progress_;
    mixed->close = gcoll_mixed_close_;
    mixed->tag_bits = m->far.tag_bits;
    mixed->device_memory = m->near.device_memory && m->far.device_memory;
    mixed->error = gcoll_mixed_error_;
    mixed->lend = gcoll_mixed_lend_;
    mixed->end_loan = gcoll_mixed_end_loan_;
    mixed->arm = gcoll_mixed_arm_;
    mixed->crowded = gcoll_mixed_crowded_;
    mixed->allocate = gcoll_mixed_allocate_;
    mixed->release = gcoll_mixed_release_;
    mixed->peek = gcoll_mixed_peek_;
    mixed->probe = gcoll_mixed_probe_;
    mixed->find_dead = gcoll_mixed_find_dead_;
    mixed->cancel = m->near.cancel && m->far.cancel ? gcoll_mixed_cancel_ : NULL;
    mixed->pin = m->far.pin ? gcoll_mixed_pin_ : NULL;
    mixed->unpin = m->far.unpin ? gcoll_mixed_unpin_ : NULL;
    mixed->reach_device_ = m->far.reach_device_ ? gcoll_mixed_reach_device_ : NULL;
    mixed->links_ = m->near.links_;
    mixed->device_ = m->far.device_;
    return GCOLL_OK;
}

#endif
