/* The simulator's reliable messages. */
#ifndef GCOLL_TRANSPORT_SIM_MESSAGES_H
#define GCOLL_TRANSPORT_SIM_MESSAGES_H

#include "state.h"

static inline void gcoll_sim_copy_(const gcoll_sim *sim, bool device, void *to, const void *from,
                                   size_t bytes)
{
    if (bytes && device)
        sim->config_.device_copy(to, from, bytes, sim->config_.context);
    else if (bytes)
        memcpy(to, from, bytes);
}

static inline gcoll_status gcoll_sim_enqueue_(gcoll_sim_port_ *port, gcoll_transfer *t, int peer,
                                              bool copy)
{
    gcoll_sim *sim = port->sim;
    if (port->death)
        return GCOLL_ERR_SYSTEM;
    const size_t header = gcoll_round_up_(sizeof(gcoll_sim_message_), 16);
    gcoll_sim_message_ *m = (gcoll_sim_message_ *)calloc(1, header + (copy ? t->bytes : 0));
    if (!m)
        return GCOLL_ERR_MEMORY;
    if (copy)
        gcoll_sim_copy_(sim, t->memory == GCOLL_MEMORY_CUDA, (char *)m + header, t->data, t->bytes);
    m->send = copy ? NULL : t;
    m->data = copy ? (char *)m + header : t->data;
    m->bytes = t->bytes;
    m->tag = t->tag;
    m->memory = copy ? GCOLL_MEMORY_HOST : t->memory;
    m->from = (int)(port - sim->ports_);
    m->copied = copy;
    m->flight = gcoll_sim_depart_(port, t->bytes);
    port->copies += copy;
    gcoll_sim_message_ **link = &sim->ports_[peer].inbox;
    while (*link)
        link = &(*link)->next;
    *link = m;
    return copy ? GCOLL_OK : GCOLL_IN_PROGRESS;
}

static inline gcoll_status gcoll_sim_accept_(gcoll_sim *sim, const gcoll_transfer *t)
{
    const int bits = sim->config_.tag_bits;
    if (t->peer < 0 || t->peer >= sim->size_ || (bits && bits < 64 && t->tag >> bits) ||
        (t->memory == GCOLL_MEMORY_CUDA && !sim->config_.device_copy))
        return GCOLL_ERR_ARGUMENT;
    return gcoll_sim_chance_(sim, sim->config_.full_percent) ? GCOLL_AGAIN : GCOLL_OK;
}

static inline gcoll_status gcoll_sim_send_(void *context, gcoll_transfer *t)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    GCOLL_TRY_(gcoll_sim_accept_(port->sim, t));
    return gcoll_sim_enqueue_(port, t, t->peer, port->copies < port->sim->config_.credits);
}

static inline gcoll_status gcoll_sim_multicast_(void *context, gcoll_transfer *t, const int *peers,
                                                int count)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    GCOLL_TRY_(gcoll_sim_accept_(port->sim, t));
    if (port->copies + count > port->sim->config_.credits)
        return GCOLL_AGAIN;
    for (int i = 0; i < count; i++)
        GCOLL_TRY_(gcoll_sim_enqueue_(port, t, peers[i], true));
    return GCOLL_OK;
}

static inline gcoll_status gcoll_sim_post_(gcoll_sim_port_ *port, gcoll_transfer *t, bool borrows)
{
    GCOLL_TRY_(gcoll_sim_accept_(port->sim, t));
    t->own[0] = borrows;
    gcoll_transfers_add_(&port->posted, t);
    return GCOLL_IN_PROGRESS;
}

static inline gcoll_status gcoll_sim_recv_(void *context, gcoll_transfer *t)
{
    return gcoll_sim_post_((gcoll_sim_port_ *)context, t, false);
}

static inline gcoll_status gcoll_sim_lend_(void *context, gcoll_transfer *t)
{
    return gcoll_sim_post_((gcoll_sim_port_ *)context, t, true);
}

/* The loan ends in some later call of progress. */
static inline gcoll_status gcoll_sim_end_loan_(void *context, gcoll_transfer *t)
{
    const gcoll_sim_port_ *port = (const gcoll_sim_port_ *)context;
    for (gcoll_sim_message_ *m = port->inbox; m; m = m->next)
        m->returned |= m->receive == t;
    return port->death ? GCOLL_ERR_SYSTEM : GCOLL_IN_PROGRESS;
}

/* The receive for a message: the first with its peer and tag, unless an older message is due. */
static inline gcoll_transfer *gcoll_sim_match_(const gcoll_sim_port_ *port,
                                               const gcoll_sim_message_ *m)
{
    gcoll_transfer *t = port->posted.first;
    while (t && (t->peer != m->from || t->tag != m->tag))
        t = t->next;
    for (const gcoll_sim_message_ *older = port->inbox; t && older != m; older = older->next)
        if (older->from == m->from && older->tag == m->tag && !older->receive)
            return NULL;
    return t;
}

/* A sender that gives up may free its bytes under a reader, which is therefore shown a copy. */
static inline const void *gcoll_sim_show_loan_(gcoll_sim_message_ *m)
{
    m->shown = m->send && m->memory != GCOLL_MEMORY_CUDA ? malloc(m->bytes + 1) : NULL;
    return m->shown ? memcpy(m->shown, m->data, m->bytes) : m->data;
}

static inline void gcoll_sim_free_message_(gcoll_sim_message_ *m)
{
    free(m->shown);
    free(m);
}

/* Takes a message a step on, if it can and chance allows. True once it is done with. */
static inline bool gcoll_sim_step_(gcoll_sim_port_ *port, gcoll_sim_message_ *m)
{
    gcoll_sim *sim = port->sim;
    if (!gcoll_sim_arrived_(port, &m->flight))
        return false;
    gcoll_transfer *t = m->receive ? (m->returned ? m->receive : NULL) : gcoll_sim_match_(port, m);
    if (!t || gcoll_sim_chance_(sim, sim->config_.delay_percent))
        return false;
    if (!m->receive) {
        gcoll_transfers_remove_(&port->posted, t);
        sim->ports_[m->from].copies -= m->copied;
        t->length = m->bytes;
        if (t->own[0] && t->memory == m->memory && !m->revoked) {
            t->loan = gcoll_sim_show_loan_(m);
            t->status = GCOLL_OK;
            m->receive = t;
            return false;
        }
        if (!m->revoked)
            gcoll_sim_copy_(sim, t->memory == GCOLL_MEMORY_CUDA || m->memory == GCOLL_MEMORY_CUDA,
                            t->data, m->data, gcoll_min_(m->bytes, t->bytes));
    }
    const bool spoilt = m->revoked || (m->shown && memcmp(m->shown, m->data, m->bytes) != 0);
    t->status = spoilt ? GCOLL_ERR_PEER : GCOLL_OK;
    if (m->send)
        m->send->status = GCOLL_OK;
    return true;
}

static inline gcoll_status gcoll_sim_progress_(void *context)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    gcoll_sim_tick_(port);
    if (port->death)
        return GCOLL_ERR_SYSTEM;
    for (gcoll_sim_packet_ *p = port->first; p && port->sim->config_.bits_per_second > 0;
         p = p->next)
        gcoll_sim_arrived_(port, &p->flight);
    for (gcoll_sim_message_ **link = &port->inbox; *link;) {
        gcoll_sim_message_ *m = *link;
        if (gcoll_sim_step_(port, m)) {
            *link = m->next;
            gcoll_sim_free_message_(m);
        } else {
            link = &m->next;
        }
    }
    return GCOLL_OK;
}

/* Takes back the sends of `port` that wait at `peer`: just `only`, or if that is null all. */
static inline void gcoll_sim_revoke_(gcoll_sim_port_ *port, int peer, const gcoll_transfer *only)
{
    for (gcoll_sim_message_ *m = port->sim->ports_[peer].inbox; m; m = m->next) {
        if (m->send && &port->sim->ports_[m->from] == port && (!only || m->send == only)) {
            m->send->status = GCOLL_ERR_CANCELLED;
            m->send = NULL;
            m->revoked = true;
        }
    }
}

static inline void gcoll_sim_cancel_(void *context, gcoll_transfer *t)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    if (gcoll_transfers_remove_(&port->posted, t))
        t->status = GCOLL_ERR_CANCELLED;
    gcoll_sim_revoke_(port, t->peer, t);
}

static inline bool gcoll_sim_peek_(void *context, int peer, uint64_t tag)
{
    const gcoll_sim_message_ *m = ((const gcoll_sim_port_ *)context)->inbox;
    while (m && (m->from != peer || m->tag != tag || m->receive))
        m = m->next;
    return m != NULL;
}

static inline bool gcoll_sim_probe_(void *context, int peer)
{
    const gcoll_sim_port_ *port = (const gcoll_sim_port_ *)context;
    for (const gcoll_sim_message_ *m = port->inbox; m; m = m->next)
        if (m->from == peer && (m->returned || (!m->receive && gcoll_sim_match_(port, m))))
            return false;
    return port->sim->ports_[peer].closed;
}

static inline int gcoll_sim_find_dead_(void *context)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    for (int peer = 0; peer < port->sim->size_; peer++)
        if (port->sim->ports_[peer].death == port->mourned + 1)
            return port->mourned++, peer;
    return -1;
}

/* Takes back all that a rank has posted. */
static inline void gcoll_sim_unplug_(gcoll_sim_port_ *port)
{
    for (; port->posted.first; port->posted.first = port->posted.first->next)
        port->posted.first->status = GCOLL_ERR_CANCELLED;
    for (int peer = 0; peer < port->sim->size_; peer++)
        gcoll_sim_revoke_(port, peer, NULL);
    for (gcoll_sim_message_ *m = port->inbox; m; m = m->next)
        if (m->returned && !port->closed)
            m->receive->status = GCOLL_ERR_CANCELLED;
    port->closed = true;
}

static inline gcoll_status gcoll_sim_close_(void *context)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    if (gcoll_sim_chance_(port->sim, port->sim->config_.delay_percent))
        return GCOLL_IN_PROGRESS;
    gcoll_sim_unplug_(port);
    return GCOLL_OK;
}

#endif
