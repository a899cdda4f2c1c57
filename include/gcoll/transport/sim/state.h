/* A simulated network's settings and data, its chances, and the time that its links take. */
#ifndef GCOLL_TRANSPORT_SIM_STATE_H
#define GCOLL_TRANSPORT_SIM_STATE_H

#include "../../util.h"
#include "../queue.h"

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
    bool multicast;     /**< and this one; */
    bool notices;       /**< and `peek` and `probe`, */
    bool find_dead;     /**< and this one. */
    /** If set, the network takes device pointers, and calls this for every copy to or from one. */
    void (*device_copy)(void *to, const void *from, size_t bytes, void *context);
    void *context; /**< Passed to `device_copy` and `drop`. */

    double bits_per_second; /**< Of each rank's link, each way. 0 for links that take no time. */
    double latency;         /**< Seconds from rank to rank, on links that take time. */
    size_t packet_bytes;    /**< The most in a datagram: 4 KiB. */
    size_t depth;           /**< Datagrams that can wait for a rank, or be on their way: 1,024. */
    double loss;            /**< The chance, from 0 to 1, that one rank misses a datagram, */
    double reordering;      /**< that it gets one after some later ones, */
    double duplication;     /**< and that it gets one again then. */
    /** If set, it is shown each datagram for each rank, and says whether that one misses it. */
    bool (*drop)(int from, int to, const void *datagram, size_t bytes, void *context);
} gcoll_sim_config;

/** The bytes that a rank has put on the network. It never grows. */
typedef struct gcoll_sim_traffic {
    uint64_t sent;      /**< In all. A datagram counts once. */
    uint64_t datagrams; /**< Of those, in datagrams. */
} gcoll_sim_traffic;

/* Bytes on their way, in nanoseconds. */
typedef struct gcoll_sim_flight_ {
    double due;   /* When the first arrives; once they are queued for the receiver, the last. */
    double takes; /* On a link. */
    bool queued;
} gcoll_sim_flight_;

/* One rank's copy of a datagram. Its bytes follow it. */
typedef struct gcoll_sim_packet_ {
    struct gcoll_sim_packet_ *next;
    gcoll_sim_flight_ flight;
    size_t bytes;
} gcoll_sim_packet_;

/* A message on its way. A copy of its bytes follows it, unless they are still the sender's. */
typedef struct gcoll_sim_message_ {
    struct gcoll_sim_message_ *next;
    gcoll_transfer *send;    /* Null once that has finished. */
    gcoll_transfer *receive; /* Set while that has the bytes on loan. */
    const void *data;
    void *shown; /* A copy, for a loan. */
    size_t bytes;
    uint64_t tag;
    gcoll_memory memory;
    int from;
    bool copied, revoked, returned;
    gcoll_sim_flight_ flight;
} gcoll_sim_message_;

typedef struct gcoll_sim_port_ {
    struct gcoll_sim *sim;
    gcoll_transfers_ posted;
    gcoll_sim_message_ *inbox; /* Oldest first. */
    int copies;                /* Of its sends, that are not matched yet. */
    uint64_t turn;             /* When it last had one. */
    double in, out;            /* When its links are free. */
    gcoll_sim_traffic traffic;
    bool closed;
    int death, mourned; /* Its place among the dead, from 1; and how many of those it knows of. */

    uint32_t group; /* 0 unless it has joined. */
    bool barred;
    size_t waiting;
    gcoll_sim_packet_ *first, *last;
    gcoll_sim_packet_ *late;  /* Held back until another is. */
    gcoll_sim_packet_ *shown; /* By `recv`. */
} gcoll_sim_port_;

/** A simulated network. Its fields are private. */
typedef struct gcoll_sim {
    gcoll_sim_config config_;
    uint64_t now_;
    int size_, deaths_;
    gcoll_sim_port_ *ports_;
} gcoll_sim;

/* SplitMix64. */
static inline uint64_t gcoll_sim_random_(gcoll_sim *sim)
{
    uint64_t x = sim->config_.seed += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static inline bool gcoll_sim_chance_(gcoll_sim *sim, int percent)
{
    return (int)(gcoll_sim_random_(sim) % 100) < percent;
}

static inline bool gcoll_sim_happens_(gcoll_sim *sim, double chance)
{
    return chance > 0 && (double)(gcoll_sim_random_(sim) >> 11) < chance * 0x1p53;
}

/* Puts bytes on a rank's outgoing link, behind those that are on it. */
static inline gcoll_sim_flight_ gcoll_sim_depart_(gcoll_sim_port_ *port, size_t bytes)
{
    const gcoll_sim_config *c = &port->sim->config_;
    const double now = (double)port->sim->now_, start = port->out > now ? port->out : now;
    gcoll_sim_flight_ flight = {0, 0, true};
    port->traffic.sent += bytes;
    if (c->bits_per_second > 0) {
        flight.takes = 8e9 * (double)bytes / c->bits_per_second;
        flight.due = start + 1e9 * c->latency;
        flight.queued = false;
        port->out = start + flight.takes;
    }
    return flight;
}

/* Whether bytes are at a rank. Once the first is due, they queue for its incoming link. */
static inline bool gcoll_sim_arrived_(gcoll_sim_port_ *port, gcoll_sim_flight_ *flight)
{
    const double now = (double)port->sim->now_;
    if (!flight->queued && flight->due <= now) {
        flight->due = port->in = (port->in > flight->due ? port->in : flight->due) + flight->takes;
        flight->queued = true;
    }
    return flight->due <= now;
}

/* With timed links, ranks run side by side: time passes only when one has a second turn. */
static inline void gcoll_sim_tick_(gcoll_sim_port_ *port)
{
    gcoll_sim *sim = port->sim;
    if (sim->config_.bits_per_second > 0)
        sim->now_ += port->turn == sim->now_ ? 250 : 0;
    else
        sim->now_ += 1000;
    port->turn = sim->now_;
}

#endif
