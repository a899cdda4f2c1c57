/* The simulator's datagrams. A switch copies each to every rank of the group, its sender too. */
#ifndef GCOLL_TRANSPORT_SIM_DATAGRAMS_H
#define GCOLL_TRANSPORT_SIM_DATAGRAMS_H

#include "../../datagrams.h"
#include "state.h"

enum { GCOLL_SIM_BACKLOG_ = 16 << 10 }; /* Bytes of datagrams that may wait for a timed link. */

/* Null, which is a loss like any other, if memory ran out. */
static inline gcoll_sim_packet_ *gcoll_sim_pack_(gcoll_sim_flight_ flight, const void *head,
                                                 size_t head_bytes, const void *body,
                                                 size_t body_bytes)
{
    gcoll_sim_packet_ *p = (gcoll_sim_packet_ *)malloc(sizeof *p + head_bytes + body_bytes);
    if (!p)
        return NULL;
    p->next = NULL;
    p->flight = flight;
    p->bytes = head_bytes + body_bytes;
    memcpy(p + 1, head, head_bytes);
    memcpy((char *)(p + 1) + head_bytes, body, body_bytes);
    return p;
}

static inline void gcoll_sim_deliver_(gcoll_sim_port_ *port, gcoll_sim_packet_ *p)
{
    if (!p || port->waiting == port->sim->config_.depth) {
        free(p);
        return;
    }
    *(port->first ? &port->last->next : &port->first) = p;
    port->last = p;
    port->waiting++;
}

/* Gives one rank its copy of a datagram, as chance has it. */
static inline void gcoll_sim_offer_(gcoll_sim_port_ *port, const gcoll_sim_packet_ *p)
{
    gcoll_sim *sim = port->sim;
    if (gcoll_sim_happens_(sim, sim->config_.loss))
        return;
    const bool late = gcoll_sim_happens_(sim, sim->config_.reordering);
    if (!late)
        gcoll_sim_deliver_(port, gcoll_sim_pack_(p->flight, p + 1, p->bytes, "", 0));
    if (late || gcoll_sim_happens_(sim, sim->config_.duplication)) {
        gcoll_sim_deliver_(port, port->late);
        port->late = gcoll_sim_pack_(p->flight, p + 1, p->bytes, "", 0);
    }
}

static inline gcoll_status gcoll_sim_scatter_(void *context, const void *head, size_t head_bytes,
                                              const void *body, size_t body_bytes)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    gcoll_sim *sim = port->sim;
    const gcoll_sim_config *c = &sim->config_;
    const size_t bytes = head_bytes + body_bytes;
    const double backlog = (port->out - (double)sim->now_) * c->bits_per_second / 8e9;
    if (bytes > c->packet_bytes || !port->group)
        return GCOLL_ERR_ARGUMENT;
    if (backlog > (double)gcoll_max_(2 * c->packet_bytes, GCOLL_SIM_BACKLOG_) ||
        gcoll_sim_chance_(sim, c->full_percent))
        return GCOLL_AGAIN;
    gcoll_sim_packet_ *p =
        gcoll_sim_pack_(gcoll_sim_depart_(port, bytes), head, head_bytes, body, body_bytes);
    if (!p)
        return GCOLL_ERR_MEMORY;
    port->traffic.datagrams += bytes;
    const gcoll_sim_flight_ flight = p->flight;
    for (int from = (int)(port - sim->ports_), to = 0; to < sim->size_; to++) {
        p->flight = flight;
        p->flight.queued |= to == from; /* The sender's copy takes no room on its link. */
        if (sim->ports_[to].group == port->group &&
            !(c->drop && c->drop(from, to, p + 1, bytes, c->context)))
            gcoll_sim_offer_(&sim->ports_[to], p);
    }
    free(p);
    return GCOLL_OK;
}

static inline gcoll_status gcoll_sim_show_(void *context, const void **data, size_t *bytes)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    gcoll_sim_packet_ *p = port->first;
    if (!p || !gcoll_sim_arrived_(port, &p->flight) ||
        gcoll_sim_chance_(port->sim, port->sim->config_.delay_percent))
        return GCOLL_AGAIN;
    free(port->shown);
    port->shown = p;
    port->first = p->next;
    port->waiting--;
    *data = p + 1;
    *bytes = p->bytes;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_sim_join_(void *context, uint32_t group,
                                           gcoll_datagram_limits *limits)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    if (gcoll_sim_chance_(port->sim, port->sim->config_.delay_percent))
        return GCOLL_IN_PROGRESS;
    if (port->barred)
        return GCOLL_ERR_SYSTEM;
    port->group = group;
    limits->bytes = port->sim->config_.packet_bytes;
    limits->depth = port->sim->config_.depth;
    return GCOLL_OK;
}

static inline const char *gcoll_sim_why_(void *context)
{
    return ((const gcoll_sim_port_ *)context)->barred ? "the simulator bars it" : "";
}

static inline void gcoll_sim_leave_(void *context)
{
    gcoll_sim_port_ *port = (gcoll_sim_port_ *)context;
    for (gcoll_sim_packet_ *next; port->first; port->first = next) {
        next = port->first->next;
        free(port->first);
    }
    free(port->late);
    free(port->shown);
    port->late = port->shown = NULL;
    port->waiting = 0;
    port->group = 0;
}

#endif
