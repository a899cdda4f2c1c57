/* A network inside one thread, as awkward as the transport contract allows. From a seed it delays
 * and reorders messages, answers "full", lends, and finishes sends only once they are matched. */
#ifndef GCOLL_TRANSPORT_SIM_H
#define GCOLL_TRANSPORT_SIM_H

#include "../util.h"
#include "queue.h"

/** How a simulated network behaves. Zero is a plain, prompt one with only what is required. */
typedef struct gcoll_sim_config {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    uint64_t seed;      /**< The same seed and calls give the same run. */
    int delay_percent;  /**< The chance, below 100, that a step which could be taken is put off. */
    int full_percent;   /**< The chance, below 100, that a post answers GCOLL_AGAIN. */
    int credits;        /**< Unmatched sends of one rank that may finish early; 0 for none. */
    int tag_bits;       /**< As in gcoll_transport. */
    bool cancel;        /**< Whether it has this optional entry, */
    bool lend;          /**< and this one, */
    bool multicast;     /**< and this one. */
    /** If set, the network takes device pointers, and calls this for every copy to or from one. */
    void (*device_copy)(void *to, const void *from, size_t bytes, void *context);
    void *context; /**< Passed to `device_copy`. */
} gcoll_sim_config;

/* A message on its way. A copy of its bytes follows it, unless they are still the sender's. */
typedef struct gcoll_sim_message_ {
    struct gcoll_sim_message_ *next;
    gcoll_transfer *send;    /* Null once that has finished. */
    gcoll_transfer *receive; /* Set while that has the bytes on loan. */
    const void *data;
    size_t bytes;
    uint64_t tag;
    gcoll_memory memory;
    int from;
    bool copied, revoked, returned;
} gcoll_sim_message_;

typedef struct gcoll_sim_port_ {
    struct gcoll_sim *sim;
    gcoll_transfers_ posted;
    gcoll_sim_message_ *inbox; /* Oldest first. */
    int copies;                /* Of its sends, that are not matched yet. */
} gcoll_sim_port_;

/** A simulated network. Its fields are private. */
typedef struct gcoll_sim {
    gcoll_sim_config config_;
    uint64_t now_;
    int size_;
    gcoll_sim_port_ *ports_;
} gcoll_sim;

/* SplitMix64. */
static inline bool gcoll_sim_chance_(gcoll_sim *sim, int percent)
{
    uint64_t x = sim->config_.seed += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (int)((x ^ x >> 31) % 100) < percent;
}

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
    for (gcoll_sim_message_ *m = ((gcoll_sim_port_ *)context)->inbox; m; m = m->next)
        m->returned |= m->receive == t;
    return GCOLL_IN_PROGRESS;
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

/* Takes a message a step on, if it can and chance allows. True once it is done with. */
static inline bool gcoll_sim_step_(gcoll_sim_port_ *port, gcoll_sim_message_ *m)
{
    gcoll_sim *sim = port->sim;
    gcoll_transfer *t = m->receive ? (m->returned ? m->receive : NULL) : gcoll_sim_match_(port, m);
    if (!t || gcoll_sim_chance_(sim, sim->config_.delay_percent))
        return false;
    if (!m->receive) {
        gcoll_transfers_remove_(&port->posted, t);
        sim->ports_[m->from].copies -= m->copied;
        t->length = m->bytes;
        if (t->own[0] && t->memory == m->memory && !m->revoked) {
            t->loan = m->data;
            t->status = GCOLL_OK;
            m->receive = t;
            return false;
        }
        if (!m->revoked)
            gcoll_sim_copy_(sim, t->memory == GCOLL_MEMORY_CUDA || m->memory == GCOLL_MEMORY_CUDA,
                            t->data, m->data, gcoll_min_(m->bytes, t->bytes));
    }
    t->status = m->revoked ? GCOLL_ERR_PEER : GCOLL_OK;
    if (m->send)
        m->send->status = GCOLL_OK;
    return true;
}

static inline gcoll_status gcoll_sim_progress_(void *context)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    port->sim->now_ += 1000;
    for (gcoll_sim_message_ **link = &port->inbox; *link;) {
        gcoll_sim_message_ *m = *link;
        if (gcoll_sim_step_(port, m)) {
            *link = m->next;
            free(m);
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

static inline gcoll_status gcoll_sim_close_(void *context)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    if (gcoll_sim_chance_(port->sim, port->sim->config_.delay_percent))
        return GCOLL_IN_PROGRESS;
    port->posted.first = NULL;
    for (int peer = 0; peer < port->sim->size_; peer++)
        gcoll_sim_revoke_(port, peer, NULL);
    return GCOLL_OK;
}

/** Makes a network of `size` ranks. `config` may be null. It takes its memory from malloc. */
GCOLL_API gcoll_status gcoll_sim_create(int size, const gcoll_sim_config *config, gcoll_sim **out)
{
    gcoll_sim_config c;
    gcoll_adopt_(&c, sizeof c, config);
    if (size < 1 || !out || c.delay_percent >= 100 || c.full_percent >= 100)
        return GCOLL_ERR_ARGUMENT;
    gcoll_sim *sim = (gcoll_sim *)calloc(1, sizeof *sim + (size_t)size * sizeof(gcoll_sim_port_));
    if (!sim)
        return GCOLL_ERR_MEMORY;
    sim->config_ = c;
    sim->size_ = size;
    sim->ports_ = (gcoll_sim_port_ *)(sim + 1);
    for (int i = 0; i < size; i++)
        sim->ports_[i].sim = sim;
    *out = sim;
    return GCOLL_OK;
}

/** One rank's end of the network. Make each rank's team with gcoll_team_create_start, and test them
 *  all in turn. */
GCOLL_API gcoll_transport gcoll_sim_transport(gcoll_sim *sim, int rank)
{
    const gcoll_sim_config *c = &sim->config_;
    gcoll_transport t;
    memset(&t, 0, sizeof t);
    if (rank < 0 || rank >= sim->size_)
        return t; /* Which a team refuses. */
    t.struct_size = sizeof t;
    t.context = &sim->ports_[rank];
    t.send = gcoll_sim_send_;
    t.recv = gcoll_sim_recv_;
    t.progress = gcoll_sim_progress_;
    t.close = gcoll_sim_close_;
    t.tag_bits = c->tag_bits;
    t.device_memory = c->device_copy != NULL;
    t.cancel = c->cancel ? gcoll_sim_cancel_ : NULL;
    t.lend = c->lend ? gcoll_sim_lend_ : NULL;
    t.end_loan = c->lend ? gcoll_sim_end_loan_ : NULL;
    t.multicast = c->multicast ? gcoll_sim_multicast_ : NULL;
    return t;
}

/** The network's time, for a config's `clock` with the network as its `context`. Each call of a
 *  rank's progress takes a microsecond. */
GCOLL_API uint64_t gcoll_sim_clock(void *sim)
{
    return ((const gcoll_sim *)sim)->now_;
}

/** Frees a network whose teams are destroyed. Null is fine. */
GCOLL_API void gcoll_sim_destroy(gcoll_sim *sim)
{
    for (int i = 0; sim && i < sim->size_; i++) {
        for (gcoll_sim_message_ *m = sim->ports_[i].inbox, *next; m; m = next) {
            next = m->next;
            free(m);
        }
    }
    free(sim);
}

#endif
