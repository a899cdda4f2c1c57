/* The checks of what every transport must do. Messages go to rank + 1, unless a check says so. */
#ifndef GCOLL_LAB_CONFORM_REQUIRED_H
#define GCOLL_LAB_CONFORM_REQUIRED_H

#include "drive.h"

/* Small, medium, large and huge, in turn. */
static inline size_t gcoll_exam_size_(int i)
{
    const size_t sizes[] = {GCOLL_EXAM_SMALL_, GCOLL_EXAM_MEDIUM_, GCOLL_EXAM_LARGE_,
                            GCOLL_EXAM_HUGE_};
    return sizes[i % 4];
}

static inline uint64_t gcoll_exam_last_tag_(const gcoll_exam_ *e)
{
    return UINT64_MAX >> (64 - e->ends[0].tag_bits);
}

static inline void gcoll_exam_vtable_(gcoll_exam_ *e)
{
    for (int rank = 0; rank < GCOLL_EXAM_RANKS_; rank++) {
        const gcoll_transport *t = &e->ends[rank];
        if (!t->send || !t->recv || !t->progress || !t->close)
            gcoll_exam_fault_(e, e->rule, NULL, "rank %d lacks send, recv, progress or close",
                              rank);
        if (!t->lend != !t->end_loan || !t->allocate != !t->release)
            gcoll_exam_fault_(e, e->rule, NULL,
                              "rank %d needs end_loan with lend, and release with allocate", rank);
        if (t->tag_bits < 16 || t->tag_bits > 64)
            gcoll_exam_fault_(e, e->rule, NULL, "rank %d has %d tag bits, not from 16 to 64", rank,
                              t->tag_bits);
        if (t->tag_bits != e->ends[0].tag_bits || t->ring_only != e->ends[0].ring_only ||
            !t->multicast != !e->ends[0].multicast)
            gcoll_exam_fault_(e, e->rule, NULL,
                              "ranks 0 and %d differ in tag_bits, ring_only or multicast", rank);
    }
}

static inline void gcoll_exam_connect_(gcoll_exam_ *e)
{
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
    for (unsigned waiting = GCOLL_EXAM_ALL_; waiting && gcoll_exam_ok_(e);) {
        const bool late = !gcoll_patience_lasts_(&patience);
        for (int rank = 0; rank < GCOLL_EXAM_RANKS_; rank++) {
            const gcoll_transport *t = &e->ends[rank];
            const gcoll_status status =
                t->connect && waiting >> rank & 1 ? t->connect(t->context) : GCOLL_OK;
            if (status == GCOLL_OK)
                waiting &= ~(1u << rank);
            else if (status != GCOLL_IN_PROGRESS || late)
                gcoll_exam_fault_(e, e->rule, NULL, "rank %d did not connect: %s", rank,
                                  gcoll_exam_error_(e, rank, status));
        }
        gcoll_exam_turn_(e, ~waiting); /* As a rank does whose team is being made. */
    }
}

/* One quick call is enough, since any may lose the core. */
static inline void gcoll_exam_blocking_(gcoll_exam_ *e)
{
    for (int i = 0; i < 20; i++) {
        const uint64_t start = gcoll_now_();
        gcoll_exam_turn_(e, 1);
        if (gcoll_now_() - start < 1000000)
            return;
    }
    gcoll_exam_fault_(e, e->rule, NULL, "progress takes a millisecond or more with nothing to do");
}

/* Some ranks run ahead between the send and its receive: the sender, or both. With none, the
 * receive comes first. */
static inline void gcoll_exam_race_(gcoll_exam_ *e, int from, size_t bytes, unsigned ahead)
{
    const gcoll_letter_ m = gcoll_exam_letter_(e, from, (from + 1) % GCOLL_EXAM_RANKS_, 1, bytes);
    if (!ahead) {
        gcoll_exam_pass_(e, m);
        return;
    }
    const gcoll_probe_ *send = gcoll_exam_send_(e, m);
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout / 1000);
    while (gcoll_exam_ok_(e) && gcoll_exam_pending_(send) && gcoll_patience_lasts_(&patience))
        gcoll_exam_turn_(e, ahead);
    gcoll_exam_recv_(e, m);
    gcoll_exam_finish_(e);
}

/* Each of these is the first message between its two ranks. */
static inline void gcoll_exam_first_messages_(gcoll_exam_ *e)
{
    const size_t sizes[] = {GCOLL_EXAM_SMALL_, GCOLL_EXAM_MEDIUM_, GCOLL_EXAM_HUGE_};
    for (int rank = 0; rank < GCOLL_EXAM_RANKS_; rank++)
        gcoll_exam_race_(e, rank, sizes[rank / 2], rank % 2 ? 1u << rank : 0);
}

static inline void gcoll_exam_sizes_(gcoll_exam_ *e)
{
    for (size_t power = 1; power < GCOLL_EXAM_LARGE_; power *= 2)
        for (size_t bytes = power - 1; bytes <= power + 1; bytes++)
            gcoll_exam_race_(e, 0, bytes, 0);
    for (int i = 0; i < 8; i++)
        gcoll_exam_race_(e, 0, gcoll_exam_size_(i), i < 4 ? 1 : 3);
    gcoll_exam_race_(e, 0, 0, 3);
}

/* Every rank sends and receives at once, and to both sides if it can. */
static inline void gcoll_exam_exchange_(gcoll_exam_ *e)
{
    for (int i = 0; i < (e->ends[0].ring_only ? 1 : 2) * GCOLL_EXAM_RANKS_; i++) {
        const int from = i % GCOLL_EXAM_RANKS_, step = i == from ? 1 : GCOLL_EXAM_RANKS_ - 1;
        const gcoll_letter_ m = gcoll_exam_letter_(e, from, (from + step) % GCOLL_EXAM_RANKS_,
                                                   (uint64_t)step, GCOLL_EXAM_LARGE_);
        gcoll_exam_send_(e, m);
        gcoll_exam_recv_(e, m);
    }
    gcoll_exam_finish_(e);
}

/* Sends messages in order, and receives them in that order or the reverse. It does so twice, since
 * a message that finds its receive takes another path than one that waits for it. Ranks match in
 * turn, so those for different peers are taken one at a time, lest they be right by luck. */
static inline void gcoll_exam_batch_(gcoll_exam_ *e, const gcoll_letter_ *m, int count,
                                     bool reverse)
{
    for (int early = 0; early < 2; early++) {
        for (int i = 0; i < count && early; i++)
            gcoll_exam_send_(e, m[i])->letter.parked = true;
        if (early)
            gcoll_exam_settle_(e, GCOLL_EXAM_ALL_);
        for (int i = 0; i < count; i++) {
            gcoll_exam_recv_(e, m[reverse ? count - 1 - i : i]);
            if (early && e->rule == GCOLL_BREACH_PEERS)
                gcoll_exam_finish_(e);
        }
        for (int i = 0; i < count && !early; i++)
            gcoll_exam_send_(e, m[i]);
        gcoll_exam_unpark_(e);
        gcoll_exam_finish_(e);
    }
}

/* Shorter messages follow longer ones, and any receive has room for any. */
static inline void gcoll_exam_order_(gcoll_exam_ *e)
{
    gcoll_letter_ m[8];
    for (int i = 0; i < 8; i++) {
        m[i] = gcoll_exam_letter_(e, 0, 1, 2, gcoll_exam_size_(2 - i / 2 % 3));
        m[i].room = GCOLL_EXAM_LARGE_;
    }
    gcoll_exam_batch_(e, m, 8, false);
}

/* Tag 0 against each bit, and all bits. */
static inline void gcoll_exam_tags_(gcoll_exam_ *e)
{
    const int bits = e->ends[0].tag_bits;
    gcoll_letter_ m[66];
    m[0] = gcoll_exam_letter_(e, 0, 1, 0, GCOLL_EXAM_SMALL_);
    m[1] = gcoll_exam_letter_(e, 0, 1, gcoll_exam_last_tag_(e), GCOLL_EXAM_SMALL_);
    for (int bit = 0; bit < bits; bit++)
        m[2 + bit] = gcoll_exam_letter_(e, 0, 1, (uint64_t)1 << bit, GCOLL_EXAM_SMALL_);
    gcoll_exam_batch_(e, m, 2 + bits, true);
}

/* With one tag, all the others send to rank 0, it sends to them all, and it swaps with one. */
static inline void gcoll_exam_peers_(gcoll_exam_ *e)
{
    enum { others = GCOLL_EXAM_RANKS_ - 1 };
    gcoll_letter_ m[2 * others];
    for (int size = 0; size < 3 && !e->ends[0].ring_only; size += 2) {
        for (int i = 0; i < others; i++) {
            m[others - 1 - i] = gcoll_exam_letter_(e, i + 1, 0, 3, gcoll_exam_size_(size));
            m[others + i] = gcoll_exam_letter_(e, 0, i + 1, 3, gcoll_exam_size_(size));
        }
        gcoll_exam_batch_(e, m, others, true);
        gcoll_exam_batch_(e, m + others, others, true);
        gcoll_exam_batch_(e, m + others - 1, 2, true);
    }
}

/* Messages that are shorter and longer than their receives. */
static inline void gcoll_exam_lengths_(gcoll_exam_ *e)
{
    for (int i = 0; i < 12; i++) {
        gcoll_letter_ m = gcoll_exam_letter_(e, 0, 1, 4, gcoll_exam_size_(i / 4));
        const size_t rooms[] = {m.bytes + 9, m.bytes - 1, m.bytes / 3, 0};
        m.room = rooms[i % 4];
        gcoll_exam_batch_(e, &m, 1, false);
    }
}

/* Sends from rank 0 with tags `stride` apart while rank 1 posts nothing, passes messages of another
 * tag, and then receives them all. Gives how many finished early. */
static inline size_t gcoll_exam_flood_(gcoll_exam_ *e, size_t count, size_t bytes, uint64_t stride)
{
    const size_t first = e->letters, before = e->finishes;
    const uint64_t other = gcoll_exam_last_tag_(e);
    for (size_t i = 0; i < count && gcoll_exam_ok_(e); i++) {
        gcoll_letter_ m = gcoll_exam_letter_(e, 0, 1, i * stride % other, bytes);
        m.parked = true;
        gcoll_exam_send_(e, m);
    }
    gcoll_exam_settle_(e, 3);
    const size_t early = e->finishes - before;
    e->rule = GCOLL_BREACH_HOLDUP;
    for (int size = 0; size < 3; size++)
        gcoll_exam_pass_(e, gcoll_exam_letter_(e, 0, 1, other, gcoll_exam_size_(size)));
    e->rule = GCOLL_BREACH_ORDER;
    gcoll_exam_unpark_(e);
    e->letters = first;
    for (size_t i = 0; i < count && gcoll_exam_ok_(e); i++)
        gcoll_exam_recv_(e, gcoll_exam_letter_(e, 0, 1, i * stride % other, bytes));
    gcoll_exam_finish_(e);
    return early;
}

static inline void gcoll_exam_floods_(gcoll_exam_ *e)
{
    const size_t count = (size_t)e->candidate.flood;
    gcoll_exam_flood_(e, 1, GCOLL_EXAM_HUGE_, 0);
    for (uint64_t stride = 0; stride < 2; stride++)
        if (gcoll_exam_flood_(e, count, 1024, stride) == count)
            gcoll_exam_fault_(e, GCOLL_BREACH_UNBOUNDED, NULL,
                              "all %zu sends of 1 KiB on %s finished with no receive posted; if "
                              "its bound is higher, raise `flood`",
                              count, stride ? "many tags" : "one tag");
}

/* Rank 3 closes as soon as its sends have finished. Rank 4 posts its receives as late as it can. */
static inline void gcoll_exam_leaving_(gcoll_exam_ *e)
{
    gcoll_letter_ m[3];
    gcoll_probe_ *sends[3];
    for (int i = 0; i < 3; i++)
        sends[i] = gcoll_exam_send_(
            e, m[i] = gcoll_exam_letter_(e, 3, 4, (uint64_t)i, gcoll_exam_size_(i)));
    gcoll_exam_settle_(e, 1u << 3);
    for (int i = 0; i < 3; i++)
        m[i].parked = gcoll_exam_pending_(sends[i]);
    for (int i = 0; i < 3; i++)
        if (m[i].parked)
            gcoll_exam_recv_(e, m[i]);
    gcoll_exam_finish_(e);
    if (gcoll_exam_ok_(e))
        gcoll_exam_close_(e, 1u << 3);
    gcoll_exam_settle_(e, GCOLL_EXAM_ALL_);
    gcoll_exam_unpark_(e);
    for (int i = 0; i < 3; i++)
        if (!m[i].parked)
            gcoll_exam_recv_(e, m[i]);
    gcoll_exam_finish_(e);
    gcoll_exam_race_(e, 4, GCOLL_EXAM_SMALL_, 0);
}

/* Rank 0 closes with sends and receives under way, and its peers then post the other halves. */
static inline void gcoll_exam_closing_(gcoll_exam_ *e)
{
    gcoll_letter_ out[3], in[3];
    for (int i = 0; i < 3; i++) {
        out[i] = gcoll_exam_letter_(e, 0, 1, (uint64_t)i, gcoll_exam_size_(i));
        in[i] = gcoll_exam_letter_(e, GCOLL_EXAM_RANKS_ - 1, 0, (uint64_t)i, gcoll_exam_size_(i));
        out[i].may_fail = in[i].may_fail = true;
        gcoll_exam_send_(e, out[i]);
        gcoll_exam_recv_(e, in[i]);
    }
    gcoll_exam_settle_(e, GCOLL_EXAM_ALL_);
    gcoll_exam_close_(e, 1);
    e->rule = GCOLL_BREACH_CLOSED;
    e->wrecked = true;
    for (int i = 0; i < 3; i++) {
        gcoll_exam_recv_(e, out[i]);
        gcoll_exam_send_(e, in[i]);
    }
    gcoll_exam_settle_(e, GCOLL_EXAM_ALL_);
}

#endif
