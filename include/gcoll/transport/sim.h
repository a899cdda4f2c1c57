/* A network inside one thread, as awkward as the transport contract allows. From a seed it delays
 * and reorders messages, answers "full", lends, and finishes sends only once they are matched. It
 * can time its links, and has datagrams that it loses, repeats and reorders. */
#ifndef GCOLL_TRANSPORT_SIM_H
#define GCOLL_TRANSPORT_SIM_H

#include "sim/datagrams.h"
#include "sim/messages.h"

/** Makes a network of `size` ranks. `config` may be null. It takes its memory from malloc. */
GCOLL_API gcoll_status gcoll_sim_create(int size, const gcoll_sim_config *config, gcoll_sim **out)
{
    gcoll_sim_config c;
    gcoll_adopt_(&c, sizeof c, config);
    if (size < 1 || !out || c.delay_percent >= 100 || c.full_percent >= 100 ||
        !(c.bits_per_second >= 0) || !(c.latency >= 0))
        return GCOLL_ERR_ARGUMENT;
    gcoll_sim *sim = (gcoll_sim *)calloc(1, sizeof *sim + (size_t)size * sizeof(gcoll_sim_port_));
    if (!sim)
        return GCOLL_ERR_MEMORY;
    c.packet_bytes = c.packet_bytes ? c.packet_bytes : 4096;
    c.depth = c.depth ? c.depth : 1024;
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
    t.peek = c->notices ? gcoll_sim_peek_ : NULL;
    t.probe = c->notices ? gcoll_sim_probe_ : NULL;
    t.find_dead = c->find_dead ? gcoll_sim_find_dead_ : NULL;
    return t;
}

/** Kills a rank: nothing more comes from it or reaches it. Its team must still be destroyed. */
GCOLL_API void gcoll_sim_kill(gcoll_sim *sim, int rank)
{
    gcoll_sim_port_ *port = &sim->ports_[rank];
    if (!port->closed)
        port->death = ++sim->deaths_;
    gcoll_sim_unplug_(port);
    gcoll_sim_leave_(port);
}

/** One rank's datagram service, for gcoll_multicast_open. */
GCOLL_API gcoll_datagrams gcoll_sim_datagrams(gcoll_sim *sim, int rank)
{
    gcoll_datagrams d;
    memset(&d, 0, sizeof d);
    if (rank < 0 || rank >= sim->size_)
        return d; /* Which cannot join. */
    d.struct_size = sizeof d;
    d.context = &sim->ports_[rank];
    d.join = gcoll_sim_join_;
    d.send = gcoll_sim_scatter_;
    d.recv = gcoll_sim_show_;
    d.error = gcoll_sim_why_;
    d.close = gcoll_sim_leave_;
    return d;
}

/** Makes a rank fail to join any group. */
GCOLL_API void gcoll_sim_bar(gcoll_sim *sim, int rank)
{
    sim->ports_[rank].barred = true;
}

/** Gives a rank a datagram from nowhere, unless its queue is full. */
GCOLL_API void gcoll_sim_inject(gcoll_sim *sim, int rank, const void *datagram, size_t bytes)
{
    const gcoll_sim_flight_ here = {0, 0, true};
    gcoll_sim_deliver_(&sim->ports_[rank], gcoll_sim_pack_(here, datagram, bytes, "", 0));
}

/** What a rank has sent so far. */
GCOLL_API gcoll_sim_traffic gcoll_sim_traffic_of(const gcoll_sim *sim, int rank)
{
    return sim->ports_[rank].traffic;
}

/** The network's time, for a config's `clock` with the network as its `context`. Each call of a
 *  rank's progress takes a microsecond; with timed links, a call on every rank takes 250 ns. */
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
            gcoll_sim_free_message_(m);
        }
        gcoll_sim_leave_(&sim->ports_[i]);
    }
    free(sim);
}

#endif
