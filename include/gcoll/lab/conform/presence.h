/* The checks of `peek`, `probe` and `find_dead`. Each does nothing if its entry is absent. */
#ifndef GCOLL_LAB_CONFORM_PRESENCE_H
#define GCOLL_LAB_CONFORM_PRESENCE_H

#include "drive.h"

/* Peeks, as the message's receiver, where nothing waits. */
static inline void gcoll_exam_peek_in_vain_(gcoll_exam_ *e, gcoll_letter_ m, int peer, uint64_t tag)
{
    const gcoll_transport *t = &e->ends[m.to];
    if (gcoll_exam_ok_(e) && t->peek(t->context, peer, tag))
        gcoll_exam_fault_(e, e->rule, NULL, "rank %d saw a phantom from rank %d with tag 0x%llx",
                          m.to, peer, (unsigned long long)tag);
}

static inline void gcoll_exam_peek_one_(gcoll_exam_ *e, gcoll_letter_ m)
{
    const gcoll_transport *t = &e->ends[m.to];
    gcoll_exam_peek_in_vain_(e, m, m.from, m.tag);
    const gcoll_probe_ *send = gcoll_exam_send_(e, m);
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
    while (gcoll_exam_ok_(e) && !t->peek(t->context, m.from, m.tag)) {
        gcoll_exam_turn_(e, 1u << m.from | 1u << m.to);
        if (!gcoll_patience_lasts_(&patience))
            gcoll_exam_fault_(e, e->rule, send, "was not seen in %g s", patience.seconds);
    }
    gcoll_exam_peek_in_vain_(e, m, m.to + 1, m.tag);
    for (int bit = 0; bit < t->tag_bits; bit++)
        gcoll_exam_peek_in_vain_(e, m, m.from, m.tag ^ (uint64_t)1 << bit);
    if (gcoll_exam_ok_(e) && !t->peek(t->context, m.from, m.tag))
        gcoll_exam_fault_(e, e->rule, send, "was seen only once");
    gcoll_exam_recv_(e, m);
    gcoll_exam_finish_(e);
    gcoll_exam_peek_in_vain_(e, m, m.from, m.tag);
}

/* A notice must also be seen behind the messages that a failed call leaves unmatched. */
static inline void gcoll_exam_peek_(gcoll_exam_ *e)
{
    if (!e->ends[1].peek)
        return;
    const size_t backlog = gcoll_min_((size_t)e->candidate.flood, 512);
    gcoll_letter_ stale = gcoll_exam_letter_(e, 0, 1, 10, 1024);
    gcoll_exam_peek_one_(e, gcoll_exam_letter_(e, 0, 1, 9, GCOLL_EXAM_SMALL_));
    stale.parked = true;
    for (size_t i = 0; i < backlog; i++)
        gcoll_exam_send_(e, stale);
    gcoll_exam_peek_one_(e, gcoll_exam_letter_(e, 0, 1, 9, GCOLL_EXAM_SMALL_));
    for (size_t i = 0; i < backlog; i++)
        gcoll_exam_recv_(e, stale);
    gcoll_exam_unpark_(e);
    gcoll_exam_finish_(e);
}

/* One turn of a rank that waits for a peer. True if `probe` said before it that the peer had gone.
 */
static inline bool gcoll_exam_watch_(gcoll_exam_ *e, int rank, int peer)
{
    const gcoll_transport *t = &e->ends[rank];
    const bool gone = gcoll_exam_ok_(e) && t->probe && t->probe(t->context, peer);
    gcoll_exam_turn_(e, 1u << rank);
    return gone;
}

/* True if `find_dead` gives `due`. With -1, it may give nobody. */
static inline bool gcoll_exam_find_dead_(gcoll_exam_ *e, int rank, int due)
{
    const gcoll_transport *t = &e->ends[rank];
    const int dead = gcoll_exam_ok_(e) && t->find_dead ? t->find_dead(t->context) : -1;
    if (dead != -1 && dead != due)
        gcoll_exam_fault_(e, GCOLL_BREACH_DEATH, NULL,
                          "rank %d was given rank %d, which lives, has closed or was given before",
                          rank, dead);
    return dead == due;
}

/* Rank 5 waits for rank 4, which is slow, and then sends and closes. That need not be noticed. */
static inline void gcoll_exam_farewell_(gcoll_exam_ *e)
{
    if (!e->ends[5].probe && !e->ends[5].find_dead)
        return;
    const gcoll_letter_ m = gcoll_exam_letter_(e, 4, 5, 9, GCOLL_EXAM_SMALL_);
    const gcoll_probe_ *receive = gcoll_exam_recv_(e, m);
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout / 1000);
    while (gcoll_exam_ok_(e) && gcoll_patience_lasts_(&patience)) {
        if (gcoll_exam_watch_(e, 5, 4))
            gcoll_exam_fault_(e, e->rule, receive, "waits for a slow rank, which was called gone");
        gcoll_exam_find_dead_(e, 5, -1);
    }
    const gcoll_probe_ *send = gcoll_exam_send_(e, m);
    gcoll_exam_settle_(e, 1u << 4);
    if (gcoll_exam_pending_(send))
        gcoll_exam_finish_(e);
    if (gcoll_exam_ok_(e))
        gcoll_exam_close_(e, 1u << 4);
    patience = gcoll_patience_for_(e->candidate.timeout / 1000);
    while (gcoll_exam_ok_(e) && gcoll_patience_lasts_(&patience)) {
        if (gcoll_exam_watch_(e, 5, 4) && gcoll_exam_pending_(receive))
            gcoll_exam_fault_(e, e->rule, receive, "was unfinished a call after its peer had gone");
        gcoll_exam_find_dead_(e, 5, -1);
    }
    gcoll_exam_finish_(e);
}

/* Rank 1 dies while rank 2 only waits for it. */
static inline void gcoll_exam_death_(gcoll_exam_ *e)
{
    bool gone = !e->ends[2].probe, given = !e->ends[2].find_dead;
    if (!e->candidate.kill || (gone && given))
        return;
    gcoll_letter_ m = gcoll_exam_letter_(e, 1, 2, 9, GCOLL_EXAM_SMALL_);
    m.may_fail = true;
    gcoll_exam_recv_(e, m);
    e->candidate.kill(e->candidate.context, 1);
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
    while (gcoll_exam_ok_(e) && !(gone && given)) {
        gone |= gcoll_exam_watch_(e, 2, 1);
        given = given || gcoll_exam_find_dead_(e, 2, 1);
        if (!(gone && given) && !gcoll_patience_lasts_(&patience))
            gcoll_exam_fault_(e, e->rule, NULL, "rank 2's %s did not find rank 1 in %g s",
                              gone ? "find_dead" : "probe", patience.seconds);
    }
    for (int i = 0; i < GCOLL_EXAM_RANKS_; i++)
        gcoll_exam_find_dead_(e, 2, -1);
}

#endif
