/* The reliable half: notes and repairs between neighbours in the tree. Every receive that is posted
 * here gets its message, so the unicast transport need not be able to cancel. */
#ifndef GCOLL_TRANSPORT_MULTICAST_REPAIR_H
#define GCOLL_TRANSPORT_MULTICAST_REPAIR_H

#include "packets.h"

/* Posts one of a cast's transfers. False if the transport is full. */
static inline bool gcoll_mc_post_(gcoll_mc_ *m, const gcoll_mc_cast_ *c, const gcoll_mc_edge_ *e,
                                  gcoll_post post, gcoll_transfer *t, uint64_t kind, void *data,
                                  size_t bytes)
{
    memset(t, 0, sizeof *t);
    t->struct_size = sizeof *t;
    t->peer = e->peer;
    t->memory = GCOLL_MEMORY_HOST;
    t->tag = (kind << m->root_bits | c->root) << m->tag_bits | c->tag;
    t->data = data;
    t->bytes = bytes;
    t->status = GCOLL_IN_PROGRESS;
    const gcoll_status answer = post(m->unicast.context, t);
    if (answer != GCOLL_IN_PROGRESS)
        t->status = answer == GCOLL_AGAIN ? GCOLL_OK : answer;
    m->moved |= answer != GCOLL_AGAIN;
    return answer != GCOLL_AGAIN;
}

static inline bool gcoll_mc_post_repair_(gcoll_mc_ *m, const gcoll_mc_cast_ *c,
                                         const gcoll_mc_edge_ *e, gcoll_post post,
                                         gcoll_transfer *t, const gcoll_mc_range_ *ask)
{
    return gcoll_mc_post_(m, c, e, post, t, GCOLL_MC_REPAIR_, gcoll_mc_bytes_(m, c, ask->first),
                          gcoll_mc_span_(m, c->length, ask->first, ask->end));
}

/* Listens for an edge's next note, unless it has had the last. True once that is in `heard`. */
static inline bool gcoll_mc_hear_(gcoll_mc_ *m, gcoll_mc_cast_ *c, gcoll_mc_edge_ *e, uint64_t kind)
{
    gcoll_transfer *t = &e->wires[GCOLL_MC_HEARS_];
    if (!e->listening && e->heard.count < c->packets)
        e->listening =
            gcoll_mc_post_(m, c, e, m->unicast.recv, t, kind, &e->coming, sizeof e->coming);
    if (!e->listening || t->status != GCOLL_OK)
        return false;
    e->listening = false;
    e->heard = e->coming;
    return m->moved = true;
}

/* Sends a note, if the edge is free and there is a range to ask for or a stride to report. */
static inline bool gcoll_mc_say_(gcoll_mc_ *m, gcoll_mc_cast_ *c, gcoll_mc_edge_ *e, uint64_t kind,
                                 gcoll_mc_note_ note)
{
    gcoll_transfer *t = &e->wires[GCOLL_MC_SAYS_];
    const gcoll_mc_note_ last = e->said;
    const bool news = note.count > last.count &&
                      (note.count == c->packets || note.count / m->stride > last.count / m->stride);
    if (t->status != GCOLL_OK || !(news || note.ask.first < note.ask.end))
        return false;
    e->said = note;
    if (gcoll_mc_post_(m, c, e, m->unicast.send, t, kind, &e->said, sizeof e->said))
        return true;
    e->said = last;
    return false;
}

static inline gcoll_status gcoll_mc_garbled_(gcoll_mc_ *m, gcoll_mc_cast_ *c,
                                             const gcoll_mc_edge_ *e)
{
    c->transfer->peer = e->rank;
    if (e->heard.length != c->length)
        return GCOLL_FAIL_(&m->error, GCOLL_ERR_MISMATCH,
                           "it has a broadcast of %llu bytes where %llu were expected; check that "
                           "all ranks make the same calls in the same order",
                           (unsigned long long)e->heard.length, (unsigned long long)c->length);
    return GCOLL_FAIL_(&m->error, GCOLL_ERR_MISMATCH,
                       "it is in another broadcast; check that all ranks make the same calls in "
                       "the same order");
}

/* ---- Towards the parent ---- */

static inline gcoll_status gcoll_mc_heed_parent_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    gcoll_mc_edge_ *e = c->edges;
    while (gcoll_mc_hear_(m, c, e, GCOLL_MC_DOWN_)) {
        if (e->heard.length != c->length || (c->known && e->heard.serial != c->serial) ||
            !gcoll_mc_may_be_sent_(m, c, e->heard.count))
            return gcoll_mc_garbled_(m, c, e);
        gcoll_mc_raise_(&c->sent, (uint32_t)e->heard.count);
        c->serial = e->heard.serial;
        if (!c->known) {
            c->known = true;
            gcoll_mc_catch_up_(m, c);
        }
    }
    for (; c->answers != c->asks; c->answers++) {
        const gcoll_transfer *t = &c->wires[c->answers % GCOLL_MC_ASKS_];
        if (t->status != GCOLL_OK)
            break;
        const gcoll_mc_range_ *ask = &c->ranges[c->answers % GCOLL_MC_ASKS_];
        gcoll_mc_tick_off_(c, ask->first, ask->end);
    }
    return GCOLL_OK;
}

/* A gap shows a loss at once, and so does a packet of a later cast. Only a tail needs the timer,
 * which runs from when the parent says that it was sent; and not even that, while the root is
 * silent. */
static inline void gcoll_mc_count_losses_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    gcoll_mc_root_ *root = &m->roots[c->root];
    if (c->known && gcoll_mc_after_(root->oldest, c->serial) &&
        gcoll_mc_may_be_sent_(m, c, c->packets))
        c->lost = c->sent = c->packets;
    if (c->lost < c->sent && (root->silent || gcoll_mc_rings_(m, &c->alarm))) {
        c->lost = c->sent;
        root->silent = true;
    }
    if (c->lost == c->sent)
        c->alarm = 0;
}

/* Posts the receive for the next run of lost packets. A long run is cut into strides, which a
 * parent that lacks them too can pass on as they come. */
static inline void gcoll_mc_await_repair_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    const unsigned i = c->asks % GCOLL_MC_ASKS_;
    while (c->asked < c->lost && c->got[c->asked % GCOLL_MC_WINDOW_])
        c->asked++;
    if (c->asked == c->lost || c->asks != c->told || c->asks - c->answers == GCOLL_MC_ASKS_)
        return;
    gcoll_mc_range_ *ask = &c->ranges[i];
    ask->first = c->asked;
    ask->end = c->asked + 1;
    while (ask->end < c->lost && ask->end % m->stride && !c->got[ask->end % GCOLL_MC_WINDOW_])
        ask->end++;
    if (gcoll_mc_post_repair_(m, c, c->edges, m->unicast.recv, &c->wires[i], ask)) {
        c->asked = ask->end;
        c->asks++;
    }
}

static inline void gcoll_mc_tell_parent_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    for (;; c->told++) {
        gcoll_mc_note_ note = {c->length, c->serial, gcoll_mc_acknowledged_(c), {0, 0}};
        gcoll_mc_await_repair_(m, c);
        const bool asks = c->told != c->asks;
        if (asks)
            note.ask = c->ranges[c->told % GCOLL_MC_ASKS_];
        if (!gcoll_mc_say_(m, c, c->edges, GCOLL_MC_UP_, note) || !asks)
            return;
    }
}

/* ---- Towards a child ---- */

/* Sends what the child's last note asks for, once this rank has it. False until then. */
static inline bool gcoll_mc_mend_(gcoll_mc_ *m, gcoll_mc_cast_ *c, gcoll_mc_edge_ *e)
{
    gcoll_transfer *t = &e->wires[GCOLL_MC_MENDS_];
    gcoll_mc_range_ *ask = &e->heard.ask;
    if (ask->first < ask->end && ask->end <= c->have && t->status == GCOLL_OK &&
        gcoll_mc_post_repair_(m, c, e, m->unicast.send, t, ask))
        ask->first = ask->end;
    return ask->first >= ask->end;
}

static inline gcoll_status gcoll_mc_heed_child_(gcoll_mc_ *m, gcoll_mc_cast_ *c, gcoll_mc_edge_ *e)
{
    while (gcoll_mc_mend_(m, c, e) && gcoll_mc_hear_(m, c, e, GCOLL_MC_UP_))
        if (e->heard.length != c->length || e->heard.count > c->packets ||
            e->heard.ask.end > c->packets)
            return gcoll_mc_garbled_(m, c, e);
    return GCOLL_OK;
}

static inline void gcoll_mc_tell_child_(gcoll_mc_ *m, gcoll_mc_cast_ *c, gcoll_mc_edge_ *e)
{
    const gcoll_mc_note_ note = {c->length, c->serial, c->sent, {0, 0}};
    gcoll_mc_say_(m, c, e, GCOLL_MC_DOWN_, note);
}

#endif
