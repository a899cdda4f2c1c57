/* The life of a cast: posting, advancing, failing and ending it. */
#ifndef GCOLL_TRANSPORT_MULTICAST_CASTS_H
#define GCOLL_TRANSPORT_MULTICAST_CASTS_H

#include "../../os/watch.h"
#include "repair.h"

/* With no cast, the service is read only in every so many calls of progress. */
enum { GCOLL_MC_IDLE_POLLS_ = 1024 };

static inline int gcoll_mc_wire_count_(const gcoll_mc_cast_ *c)
{
    return GCOLL_MC_ASKS_ + c->edge_count * GCOLL_MC_EDGE_WIRES_;
}

static inline void gcoll_mc_fail_(gcoll_mc_ *m, gcoll_mc_cast_ *c, gcoll_status failure)
{
    c->failure = failure;
    for (int i = 0; i < gcoll_mc_wire_count_(c) && m->unicast.cancel; i++)
        if (c->wires[i].status == GCOLL_IN_PROGRESS)
            m->unicast.cancel(m->unicast.context, &c->wires[i]);
}

/* The first failure of a unicast transfer; else GCOLL_IN_PROGRESS if any is under way. Either
 * way its neighbour becomes the broadcast's peer. */
static inline gcoll_status gcoll_mc_wires_status_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    gcoll_status all = GCOLL_OK;
    for (int i = 0; i < gcoll_mc_wire_count_(c); i++) {
        if (c->wires[i].status == GCOLL_OK)
            continue;
        const int edge = i < GCOLL_MC_ASKS_ ? 0 : (i - GCOLL_MC_ASKS_) / GCOLL_MC_EDGE_WIRES_;
        c->transfer->peer = c->edges[edge].rank;
        if (c->wires[i].status < 0) {
            m->error.text[0] = 0;
            return c->wires[i].status;
        }
        all = GCOLL_IN_PROGRESS;
    }
    return all;
}

/* How far a neighbour has come, in strides, since notes tell no more than that. */
static inline uint64_t gcoll_mc_strides_(const gcoll_mc_ *m, const gcoll_mc_cast_ *c,
                                         const gcoll_mc_edge_ *e)
{
    return e->heard.count < c->packets ? e->heard.count / m->stride : UINT64_MAX;
}

/* The neighbour that holds a cast up, which is the one to probe; or null. It is a parent that owes
 * a repair, or else the furthest behind of those with which the last notes have yet to pass. */
static inline const gcoll_mc_edge_ *gcoll_mc_holdup_(const gcoll_mc_ *m, const gcoll_mc_cast_ *c)
{
    const gcoll_mc_edge_ *worst = NULL;
    if (c->asks != c->answers)
        return c->edges;
    for (const gcoll_mc_edge_ *e = c->edges; e < c->edges + c->edge_count; e++)
        if ((e->heard.count < c->packets || e->said.count < c->packets) &&
            (!worst || gcoll_mc_strides_(m, c, e) < gcoll_mc_strides_(m, c, worst)))
            worst = e;
    return worst;
}

static inline gcoll_status gcoll_mc_work_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    if (!c->leads) {
        GCOLL_TRY_(gcoll_mc_heed_parent_(m, c));
        gcoll_mc_count_losses_(m, c);
    }
    for (int i = !c->leads; i < c->edge_count; i++)
        GCOLL_TRY_(gcoll_mc_heed_child_(m, c, &c->edges[i]));
    if (c->leads)
        gcoll_mc_transmit_(m, c);
    else
        gcoll_mc_tell_parent_(m, c);
    for (int i = !c->leads; i < c->edge_count; i++)
        gcoll_mc_tell_child_(m, c, &c->edges[i]);

    const gcoll_mc_edge_ *holdup = gcoll_mc_holdup_(m, c);
    const gcoll_status status = gcoll_mc_wires_status_(m, c);
    if (status < 0 || !holdup)
        return status;
    c->transfer->peer = holdup->rank;
    return GCOLL_IN_PROGRESS;
}

/* A failure is given once no repair can touch the buffer. Notes that could not be cancelled keep
 * only the cast itself. True once there are none. */
static inline bool gcoll_mc_wind_down_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    bool notes = false;
    for (const gcoll_transfer *t = c->wires; t < c->wires + gcoll_mc_wire_count_(c); t++) {
        if (t->status == GCOLL_IN_PROGRESS &&
            t->tag >> (m->tag_bits + m->root_bits) == GCOLL_MC_REPAIR_)
            return false;
        notes |= t->status == GCOLL_IN_PROGRESS;
    }
    if (c->transfer)
        c->transfer->status = c->failure;
    c->transfer = NULL;
    return !notes;
}

/* True once the cast has ended. */
static inline bool gcoll_mc_advance_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    gcoll_mc_root_ *root = &m->roots[c->root];
    if (c->failure)
        return gcoll_mc_wind_down_(m, c);
    if (!c->started && gcoll_mc_find_(m, c->root, c->key) != c)
        return false;
    if (!c->started) {
        c->started = true;
        c->serial = c->leads ? c->serial : root->done;
        gcoll_mc_catch_up_(m, c);
    }
    const gcoll_status status = gcoll_mc_work_(m, c);
    if (status < 0) {
        gcoll_mc_fail_(m, c, status);
        return gcoll_mc_wind_down_(m, c);
    }
    if (status != GCOLL_OK)
        return false;
    root->done = gcoll_mc_after_(c->serial, root->done) ? c->serial : root->done;
    c->transfer->length = c->length;
    c->transfer->status = GCOLL_OK;
    return true;
}

/* Advances the casts from `link` on. */
static inline void gcoll_mc_turn_(gcoll_mc_ *m, gcoll_mc_cast_ **link)
{
    while (*link) {
        gcoll_mc_cast_ *c = *link;
        if (gcoll_mc_advance_(m, c)) {
            *link = c->next;
            c->next = m->spare;
            m->spare = c;
            m->moved = true;
        } else {
            link = &c->next;
        }
    }
}

static inline void gcoll_mc_plant_(gcoll_mc_cast_ *c, const int *ranks, int size, int rank,
                                   int root)
{
    int neighbours[GCOLL_MC_NEIGHBOURS_];
    c->edge_count = gcoll_mc_neighbours_(rank, size, root, neighbours);
    for (int i = 0; i < c->edge_count; i++) {
        c->edges[i].rank = neighbours[i];
        c->edges[i].peer = ranks[neighbours[i]];
        c->edges[i].wires = &c->wires[GCOLL_MC_ASKS_ + i * GCOLL_MC_EDGE_WIRES_];
    }
}

static inline gcoll_status gcoll_mc_broadcast_(void *context, gcoll_transfer *t, const int *ranks,
                                               int size, int rank)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    const size_t packets = t->bytes ? (t->bytes - 1) / m->payload + 1 : 1;
    if (packets >= UINT32_MAX)
        return GCOLL_FAIL_(&m->error, GCOLL_ERR_ARGUMENT, "the broadcast has too many packets");
    gcoll_mc_cast_ *c = m->spare, **link = &m->casts;
    if (c)
        m->spare = c->next;
    else if (!(c = (gcoll_mc_cast_ *)gcoll_allocate_(&m->config.allocator, sizeof *c)))
        return GCOLL_FAIL_(&m->error, GCOLL_ERR_MEMORY, "no memory for a broadcast");
    memset(c, 0, sizeof *c);
    c->transfer = t;
    c->key = c->tag = t->tag;
    if (size < m->bootstrap.size)
        c->key ^= gcoll_hash_(1, ranks, (size_t)size * sizeof *ranks);
    c->length = t->bytes;
    c->root = (uint32_t)ranks[t->peer];
    c->packets = (uint32_t)packets;
    c->leads = t->peer == rank;
    if (c->leads) {
        c->serial = ++m->serial;
        c->have = c->packets;
    }
    gcoll_mc_plant_(c, ranks, size, rank, t->peer);
    while (*link)
        link = &(*link)->next;
    *link = c;
    if (!c->leads) /* Else a note might be taken for news of a loss, while its packets wait. */
        gcoll_mc_drain_(m);
    gcoll_mc_turn_(m, link);
    return GCOLL_IN_PROGRESS;
}

/* Casts go on after the transport has failed, so that those which are then cancelled can end. */
static inline gcoll_status gcoll_mc_progress_(void *context)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    const gcoll_status status = m->unicast.progress(m->unicast.context);
    if (m->casts || ++m->idle % GCOLL_MC_IDLE_POLLS_ == 0) {
        gcoll_mc_drain_(m);
        gcoll_mc_turn_(m, &m->casts);
    }
    return status;
}

static inline void gcoll_mc_cancel_(void *context, gcoll_transfer *t)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    gcoll_mc_cast_ *c = m->casts;
    while (c && c->transfer != t)
        c = c->next;
    if (!c)
        m->unicast.cancel(m->unicast.context, t);
    else if (!c->failure)
        gcoll_mc_fail_(m, c, GCOLL_ERR_CANCELLED);
}

/* No descriptor tells of a timer, or of room to send; so a rank that awaits either gets none. */
static inline gcoll_status gcoll_mc_arm_(void *context, int *descriptor)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    const gcoll_datagrams *d = &m->datagrams;
    int lossy = -1;
    GCOLL_TRY_(m->unicast.arm(m->unicast.context, descriptor));
    if (!m->casts)
        return GCOLL_OK;
    if (d->arm && d->arm(d->context, &lossy) == GCOLL_AGAIN)
        return GCOLL_AGAIN;
    m->moved = false;
    gcoll_mc_turn_(m, &m->casts); /* Arming may have finished transfers. */
    bool timed = false;
    for (const gcoll_mc_cast_ *c = m->casts; c; c = c->next)
        timed |= !c->failure && (c->alarm || (c->leads && m->jam));
    *descriptor = timed ? -1 : gcoll_watch_both_(&m->both, *descriptor, lossy);
    return m->moved ? GCOLL_AGAIN : GCOLL_OK;
}

#endif
