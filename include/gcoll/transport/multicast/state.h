/* The data of the multicast layer. A cast is one broadcast on one rank; its message is cut into
 * packets, which are counted from 0. docs/multicast.md has the protocol. */
#ifndef GCOLL_TRANSPORT_MULTICAST_STATE_H
#define GCOLL_TRANSPORT_MULTICAST_STATE_H

#include "../../datagrams.h"
#include "../../os/time.h"
#include "../gather.h"
#include "tree.h"

enum {
    GCOLL_MC_WINDOW_ = 512, /* The most packets of a cast that are sent and not acknowledged. */
    GCOLL_MC_STRIDES_ = 4,  /* In a window. Progress is reported once for each. */
    GCOLL_MC_WINDOWS_ = 4,  /* That fit in a receiver's queue, and in its stash. */
    GCOLL_MC_ASKS_ = 8      /* Repairs that a cast awaits at once. */
};

/* What a datagram begins with. */
typedef struct gcoll_mc_head_ {
    uint64_t key, length; /* Of the cast. */
    uint64_t serial;      /* The root numbers its casts. */
    uint64_t oldest;      /* The root has sent all of its casts before this one. */
    uint32_t root;
    uint32_t index; /* Of the packet. An empty one beyond the last shows that that was lost. */
    uint64_t check; /* Of the above, the job's number and the datagram's size. */
} gcoll_mc_head_;

typedef struct gcoll_mc_range_ {
    uint32_t first, end;
} gcoll_mc_range_;

/* What neighbours tell each other, reliably. The last note each way counts all the packets. */
typedef struct gcoll_mc_note_ {
    uint64_t length, serial;
    uint64_t count;      /* Down: so many packets were sent. Up: all of the subtree has so many. */
    gcoll_mc_range_ ask; /* Up: packets to repair. */
} gcoll_mc_note_;

/* The kinds of unicast message, in the top bits of their tags. */
enum { GCOLL_MC_PLAIN_, GCOLL_MC_DOWN_, GCOLL_MC_UP_, GCOLL_MC_REPAIR_, GCOLL_MC_KIND_BITS_ = 2 };

/* A cast's unicast transfers are one for each ask, and then these for each edge. */
enum { GCOLL_MC_HEARS_, GCOLL_MC_SAYS_, GCOLL_MC_MENDS_, GCOLL_MC_EDGE_WIRES_ };

typedef struct gcoll_mc_edge_ {
    int rank, peer; /* The neighbour, in the team and on the transport. */
    gcoll_transfer *wires;
    gcoll_mc_note_ heard, said; /* The last each way. */
    gcoll_mc_note_ coming;
    bool listening; /* For that. */
} gcoll_mc_edge_;

typedef struct gcoll_mc_cast_ {
    struct gcoll_mc_cast_ *next;
    gcoll_transfer *transfer; /* Null once it has been given a failure. */
    gcoll_status failure;
    uint64_t tag, length;
    uint64_t key; /* The tag, and in a subset its members: the others stash its packets too. */
    uint32_t root, packets;
    bool leads;   /* This rank is the root. */
    bool started; /* The casts before it with its root and tag have ended. */
    bool known;   /* `serial` is its own. Until then it is an earlier cast's. */
    uint64_t serial;

    /* Counts of packets from the start. On a receiver, each is at most the next. */
    uint32_t have;
    uint32_t asked; /* Those that are missing have been asked for. */
    uint32_t lost;  /* Those that are missing will not come. */
    uint32_t sent;

    bool marked;                /* The root has sent the empty packet. */
    uint64_t alarm;             /* When all that were sent count as lost; 0 if it is not set. */
    bool got[GCOLL_MC_WINDOW_]; /* A ring, for the packets from `have` on. */

    gcoll_mc_range_ ranges[GCOLL_MC_ASKS_]; /* A ring of the repairs that are awaited. */
    unsigned asks, told, answers;           /* How many were posted, asked for, and have come. */

    int edge_count;
    gcoll_mc_edge_ edges[GCOLL_MC_NEIGHBOURS_]; /* A parent is the first. */
    gcoll_transfer wires[GCOLL_MC_ASKS_ + GCOLL_MC_NEIGHBOURS_ * GCOLL_MC_EDGE_WIRES_];
} gcoll_mc_cast_;

/* What this rank knows of another as a root. */
typedef struct gcoll_mc_root_ {
    uint64_t done;   /* The latest of its casts that has ended here. */
    uint64_t oldest; /* The latest that a datagram gave. */
    bool silent;     /* No datagram has come from it since a timer ran out. */
} gcoll_mc_root_;

/* A datagram whose cast has not started. Its bytes follow. */
typedef struct gcoll_mc_early_ {
    struct gcoll_mc_early_ *next;
    gcoll_mc_head_ head;
} gcoll_mc_early_;

typedef struct gcoll_mc_stash_ {
    gcoll_mc_early_ *first, **end; /* Oldest first. */
    gcoll_mc_early_ *spare;
    char *memory;
    size_t slot, slots; /* Bytes in each, and how many have never been used. */
} gcoll_mc_stash_;

typedef struct gcoll_mc_ {
    gcoll_transport unicast;
    gcoll_mc_cast_ *casts; /* In the order in which they were posted. */
    unsigned idle;         /* Calls of progress without one. */
    bool moved;
    gcoll_mc_cast_ *spare;
    gcoll_datagrams datagrams; /* All zero once it has closed. */
    gcoll_bootstrap bootstrap;
    gcoll_config config;
    gcoll_error_ error;

    uint64_t job;
    int tag_bits, root_bits; /* Of a unicast tag, from the low end. The kind is above. */
    size_t payload;          /* Bytes in a packet. */
    uint32_t stride, window; /* In packets. */
    uint64_t serial;         /* Of this rank's last cast as a root. */
    uint64_t jam;            /* When a service that stays full counts as broken; or 0. */
    gcoll_mc_root_ *roots;
    gcoll_mc_stash_ stash;
    int both; /* See gcoll_watch_both_. */

    /* While it connects. */
    int stage;
    gcoll_status outcome;
    uint32_t group;
    uint64_t deadline; /* For joining. */
    gcoll_report_ report, *reports;
} gcoll_mc_;

static inline uint64_t gcoll_mc_now_(const gcoll_mc_ *m)
{
    return gcoll_config_now_(&m->config);
}

/* Sets an alarm that is 0, and tells whether it has rung. */
static inline bool gcoll_mc_rings_(const gcoll_mc_ *m, uint64_t *alarm)
{
    const uint64_t now = gcoll_mc_now_(m);
    *alarm = *alarm ? *alarm : gcoll_deadline_(now, m->config.multicast_timer);
    return now >= *alarm;
}

/* Compares serial numbers, which may wrap. They are so long that none is ever half a turn old, even
 * on a rank that is in few of a root's teams. */
static inline bool gcoll_mc_after_(uint64_t a, uint64_t b)
{
    return a != b && a - b < UINT64_C(1) << 63;
}

static inline void gcoll_mc_raise_(uint32_t *count, uint32_t to)
{
    *count = to > *count ? to : *count;
}

/* Where a packet starts in a message. Those beyond the last start at its end. */
static inline size_t gcoll_mc_offset_(const gcoll_mc_ *m, uint64_t length, uint64_t index)
{
    return gcoll_min_(index * m->payload, length);
}

static inline size_t gcoll_mc_span_(const gcoll_mc_ *m, uint64_t length, uint64_t first,
                                    uint64_t end)
{
    return gcoll_mc_offset_(m, length, end) - gcoll_mc_offset_(m, length, first);
}

static inline char *gcoll_mc_bytes_(const gcoll_mc_ *m, const gcoll_mc_cast_ *c, uint32_t index)
{
    return (char *)c->transfer->data + gcoll_mc_offset_(m, c->length, index);
}

/* The cast whose turn it is with a root and key, or null. */
static inline gcoll_mc_cast_ *gcoll_mc_find_(const gcoll_mc_ *m, uint32_t root, uint64_t key)
{
    gcoll_mc_cast_ *c = m->casts;
    while (c && (c->root != root || c->key != key))
        c = c->next;
    return c;
}

/* How many packets this rank and all below it have. */
static inline uint32_t gcoll_mc_acknowledged_(const gcoll_mc_cast_ *c)
{
    uint32_t count = c->have;
    for (int i = !c->leads; i < c->edge_count; i++)
        count = (uint32_t)gcoll_min_(count, c->edges[i].heard.count);
    return count;
}

#endif
