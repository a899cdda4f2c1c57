/* The entries that go straight to the unicast transport. Plain messages keep their tags. */
#ifndef GCOLL_TRANSPORT_MULTICAST_FORWARD_H
#define GCOLL_TRANSPORT_MULTICAST_FORWARD_H

#include "state.h"

static inline const gcoll_transport *gcoll_mc_unicast_(void *context)
{
    return &((const gcoll_mc_ *)context)->unicast;
}

static inline gcoll_status gcoll_mc_send_(void *context, gcoll_transfer *t)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->send(u->context, t);
}

static inline gcoll_status gcoll_mc_recv_(void *context, gcoll_transfer *t)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->recv(u->context, t);
}

static inline gcoll_status gcoll_mc_lend_(void *context, gcoll_transfer *t)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->lend(u->context, t);
}

static inline gcoll_status gcoll_mc_end_loan_(void *context, gcoll_transfer *t)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->end_loan(u->context, t);
}

static inline gcoll_status gcoll_mc_multicast_(void *context, gcoll_transfer *t, const int *peers,
                                               int count)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->multicast(u->context, t, peers, count);
}

static inline bool gcoll_mc_crowded_(void *context)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->crowded(u->context);
}

static inline gcoll_status gcoll_mc_allocate_(void *context, size_t bytes, void **pointer)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->allocate(u->context, bytes, pointer);
}

static inline void gcoll_mc_release_(void *context, void *pointer)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    u->release(u->context, pointer);
}

static inline void gcoll_mc_pin_(void *context, void *start, size_t bytes)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    u->pin(u->context, start, bytes);
}

static inline void gcoll_mc_unpin_(void *context, void *start, size_t bytes)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    u->unpin(u->context, start, bytes);
}

static inline bool gcoll_mc_peek_(void *context, int peer, uint64_t tag)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->peek(u->context, peer, tag);
}

static inline bool gcoll_mc_probe_(void *context, int peer)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->probe(u->context, peer);
}

static inline int gcoll_mc_find_dead_(void *context)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->find_dead(u->context);
}

static inline gcoll_status gcoll_mc_reach_device_(void *context)
{
    const gcoll_transport *u = gcoll_mc_unicast_(context);
    return u->reach_device_(u->context);
}

/* Gives `t` those of these entries that `u` has, and its properties. */
static inline void gcoll_mc_forward_(const gcoll_transport *u, gcoll_transport *t)
{
    t->send = gcoll_mc_send_;
    t->recv = gcoll_mc_recv_;
    t->lend = u->lend ? gcoll_mc_lend_ : NULL;
    t->end_loan = u->end_loan ? gcoll_mc_end_loan_ : NULL;
    t->multicast = u->multicast ? gcoll_mc_multicast_ : NULL;
    t->crowded = u->crowded ? gcoll_mc_crowded_ : NULL;
    t->allocate = u->allocate ? gcoll_mc_allocate_ : NULL;
    t->release = u->release ? gcoll_mc_release_ : NULL;
    t->pin = u->pin ? gcoll_mc_pin_ : NULL;
    t->unpin = u->unpin ? gcoll_mc_unpin_ : NULL;
    t->peek = u->peek ? gcoll_mc_peek_ : NULL;
    t->probe = u->probe ? gcoll_mc_probe_ : NULL;
    t->find_dead = u->find_dead ? gcoll_mc_find_dead_ : NULL;
    t->reach_device_ = u->reach_device_ ? gcoll_mc_reach_device_ : NULL;
    t->ring_only = u->ring_only;
    t->device_memory = u->device_memory;
    t->between_nodes = u->between_nodes;
    t->links_ = u->links_;
    t->device_ = u->device_;
}

#endif
