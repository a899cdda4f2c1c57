/* The checks of a transport's optional entries. Each does nothing if its entry is absent. */
#ifndef GCOLL_LAB_CONFORM_OPTIONAL_H
#define GCOLL_LAB_CONFORM_OPTIONAL_H

#include "required.h"

/* Cancels a transfer that has not finished, and waits for it with only its own rank awake. */
static inline void gcoll_exam_take_back_(gcoll_exam_ *e, gcoll_probe_ *p)
{
    const gcoll_transport *t = &e->ends[p->rank];
    if (!gcoll_exam_ok_(e) || !gcoll_exam_pending_(p))
        return;
    p->letter.parked = false;
    p->letter.may_fail = true;
    t->cancel(t->context, &p->transfer);
    e->awake = 1u << p->rank;
    gcoll_exam_finish_(e);
    e->awake = GCOLL_EXAM_ALL_;
}

/* One end cancels: before the other has posted, or some turns after. The other's transfer may then
 * fail or wait, but not succeed with wrong bytes; and other tags go on. */
static inline void gcoll_exam_cancel_one_(gcoll_exam_ *e, gcoll_letter_ m, bool sends, int turns)
{
    m.may_fail = m.parked = true;
    gcoll_probe_ *first = sends ? gcoll_exam_send_(e, m) : gcoll_exam_recv_(e, m);
    if (!turns)
        gcoll_exam_take_back_(e, first);
    gcoll_probe_ *second = sends ? gcoll_exam_recv_(e, m) : gcoll_exam_send_(e, m);
    for (int i = 0; i < turns; i++)
        gcoll_exam_turn_(e, 3);
    gcoll_exam_take_back_(e, first);
    gcoll_exam_race_(e, 0, GCOLL_EXAM_LARGE_, 0);
    gcoll_exam_take_back_(e, second);
}

/* What is cancelled may leave a message behind, so each has a tag that nothing else uses. */
static inline void gcoll_exam_cancel_(gcoll_exam_ *e)
{
    for (int i = 0; i < 12 && e->ends[0].cancel && e->ends[1].cancel; i++) {
        const size_t bytes = i < 4 ? GCOLL_EXAM_SMALL_ : GCOLL_EXAM_LARGE_;
        gcoll_exam_cancel_one_(e, gcoll_exam_letter_(e, 0, 1, 100 + (uint64_t)i, bytes), i % 2,
                               i / 2 - (i < 4 ? 0 : 2));
    }
}

static inline void gcoll_exam_allocate_(gcoll_exam_ *e)
{
    gcoll_letter_ m[3];
    for (int i = 0; i < 3; i++) {
        m[i] = gcoll_exam_letter_(e, 0, 1, 5, gcoll_exam_size_(i));
        m[i].allocated = true;
    }
    if (e->ends[0].allocate && e->ends[1].allocate)
        gcoll_exam_batch_(e, m, 3, false);
}

/* Holds a loan while other messages pass, and perhaps while its sender gives up. */
static inline void gcoll_exam_borrow_(gcoll_exam_ *e, gcoll_letter_ m, bool revoke)
{
    const gcoll_transport *t = &e->ends[m.to];
    gcoll_probe_ *loan = gcoll_exam_post_(e, gcoll_exam_probe_(e, m, false), t->lend);
    m.parked = true;
    gcoll_probe_ *send = gcoll_exam_send_(e, m);
    gcoll_exam_finish_(e);
    for (int i = 0; i < (m.bytes < GCOLL_EXAM_LARGE_ ? 100 : 2) && loan->on_loan; i++)
        gcoll_exam_race_(e, m.from, m.bytes, 0);
    if (revoke && loan->on_loan) {
        loan->letter.may_fail = gcoll_exam_pending_(send);
        gcoll_exam_take_back_(e, send);
    }
    bool changed = false;
    if (loan->on_loan && gcoll_exam_ok_(e)) {
        changed = memcmp(loan->transfer.loan, m.text, m.bytes) != 0;
        loan->transfer.status = GCOLL_IN_PROGRESS;
        const gcoll_status answer = t->end_loan(t->context, &loan->transfer);
        loan->transfer.loan = NULL;
        gcoll_exam_answer_(e, loan, answer);
    }
    send->letter.parked = false;
    gcoll_exam_finish_(e);
    if (changed && loan->transfer.status == GCOLL_OK)
        gcoll_exam_fault_(e, e->rule, loan, "changed while it was on loan, and yet ended well");
}

static inline void gcoll_exam_lend_(gcoll_exam_ *e)
{
    const gcoll_transport *sender = &e->ends[0];
    for (int i = 0; i < 12 && e->ends[1].lend; i++) {
        gcoll_letter_ m = gcoll_exam_letter_(e, 0, 1, 6, gcoll_exam_size_(i / 4));
        const bool revoke = i % 4 >= 2;
        m.allocated = i % 2;
        if ((!m.allocated || (sender->allocate && e->ends[1].allocate)) &&
            (!revoke || sender->cancel))
            gcoll_exam_borrow_(e, m, revoke);
    }
}

/* Rank 0 multicasts to ranks 1 to 3, between two plain sends that rank 4 gets too. */
static inline void gcoll_exam_multicast_one_(gcoll_exam_ *e, size_t bytes)
{
    const gcoll_transport *t = &e->ends[0];
    const int peers[] = {2, 1, 3};
    gcoll_letter_ m[3];
    for (int i = 0; i < 3; i++) {
        bool sent = false;
        m[i] = gcoll_exam_letter_(e, 0, 1, 7, bytes);
        gcoll_probe_ *p = i == 1 ? gcoll_exam_probe_(e, m[i], true) : &e->stub;
        if (p != &e->stub) {
            const gcoll_status answer = t->multicast(t->context, &p->transfer, peers, 3);
            sent = answer != GCOLL_AGAIN;
            gcoll_exam_answer_(e, p, sent ? answer : GCOLL_OK);
        }
        for (m[i].to = 1; m[i].to <= (i == 1 ? 3 : 4) && !sent; m[i].to++)
            gcoll_exam_send_(e, m[i]);
    }
    for (int i = 0; i < 3; i++)
        for (m[i].to = 1; m[i].to <= (i == 1 ? 3 : 4); m[i].to++)
            gcoll_exam_recv_(e, m[i]);
    gcoll_exam_finish_(e);
}

static inline void gcoll_exam_multicast_(gcoll_exam_ *e)
{
    for (int i = 0; i < 3 && e->ends[0].multicast && !e->ends[0].ring_only; i++)
        gcoll_exam_multicast_one_(e, gcoll_exam_size_(i));
}

/* A rank that waits for a message must be let sleep; then messages pass between sleepers. */
static inline void gcoll_exam_sleep_(gcoll_exam_ *e)
{
    if (!e->ends[0].arm || !e->ends[1].arm)
        return;
    e->sleepy = true;
    e->awake = 3;
    for (int i = 0; i < 4; i++) {
        const gcoll_letter_ m = gcoll_exam_letter_(e, 0, 1, 8, gcoll_exam_size_(i));
        const gcoll_probe_ *p = gcoll_exam_recv_(e, m);
        gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
        while (gcoll_exam_ok_(e) && !(e->armed & 2 && (e->descriptors[1] < 0 ||
                                                       !gcoll_exam_wakes_(e->descriptors[1])))) {
            gcoll_exam_turn_(e, 3);
            if (!gcoll_patience_lasts_(&patience))
                gcoll_exam_fault_(e, e->rule, p,
                                  "has no send, and yet its rank is never let sleep");
        }
        gcoll_exam_send_(e, m);
        gcoll_exam_finish_(e);
        gcoll_exam_race_(e, 0, m.bytes, 3);
    }
    e->sleepy = false;
    e->armed = 0;
    e->awake = GCOLL_EXAM_ALL_;
}

#endif
