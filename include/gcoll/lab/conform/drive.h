/* Driving the ends under test: posting, progress, waits and closing. */
#ifndef GCOLL_LAB_CONFORM_DRIVE_H
#define GCOLL_LAB_CONFORM_DRIVE_H

#include "../../os/time.h"
#include "exam.h"

/* A wait ends only after some turns too, so that a busy machine fails nobody. */
typedef struct gcoll_patience_ {
    uint64_t since;
    double seconds;
    int turns;
} gcoll_patience_;

static inline gcoll_patience_ gcoll_patience_for_(double seconds)
{
    const gcoll_patience_ patience = {gcoll_now_(), seconds, 200};
    return patience;
}

static inline bool gcoll_patience_lasts_(gcoll_patience_ *p)
{
    p->turns -= p->turns > 0;
    return p->turns || (double)(gcoll_now_() - p->since) < p->seconds * 1e9;
}

/* Without a descriptor, a sleeper wakes by itself. */
static inline bool gcoll_exam_wakes_(int descriptor)
{
#ifdef __linux__
    struct pollfd watched = {descriptor, POLLIN, 0};
    return descriptor < 0 || poll(&watched, 1, 0) != 0;
#else
    return (void)descriptor, true;
#endif
}

/* True if the rank may sleep. */
static inline bool gcoll_exam_arm_(gcoll_exam_ *e, int rank)
{
    const gcoll_transport *t = &e->ends[rank];
    e->descriptors[rank] = -1;
    return t->arm(t->context, &e->descriptors[rank]) == GCOLL_OK;
}

static inline void gcoll_exam_progress_(gcoll_exam_ *e, int rank)
{
    if (e->armed >> rank & 1 && !gcoll_exam_wakes_(e->descriptors[rank]))
        return;
    const gcoll_status status = e->ends[rank].progress(e->ends[rank].context);
    if (status < 0 && !e->wrecked)
        gcoll_exam_fault_(e, e->rule, NULL, "rank %d's progress failed: %s", rank,
                          gcoll_exam_error_(e, rank, status));
    e->armed &= ~(1u << rank);
    if (e->sleepy && gcoll_exam_arm_(e, rank))
        e->armed |= 1u << rank;
}

/* Progresses each of a set of ranks once, and judges what has finished. */
static inline void gcoll_exam_turn_(gcoll_exam_ *e, unsigned ranks)
{
    for (int rank = 0; rank < GCOLL_EXAM_RANKS_; rank++)
        if ((ranks & e->awake & e->open) >> rank & 1)
            gcoll_exam_progress_(e, rank);
    for (gcoll_probe_ **link = &e->live; *link;)
        if (!gcoll_exam_look_(e, link))
            link = &(*link)->next;
}

/* Progresses a set of ranks until nothing has finished for a while. */
static inline void gcoll_exam_settle_(gcoll_exam_ *e, unsigned ranks)
{
    for (size_t seen = SIZE_MAX; seen != e->finishes;) {
        gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout / 1000);
        seen = e->finishes;
        while (gcoll_exam_ok_(e) && seen == e->finishes && gcoll_patience_lasts_(&patience))
            gcoll_exam_turn_(e, ranks);
    }
}

/* Records what a post of the newest probe answered. */
static inline void gcoll_exam_answer_(gcoll_exam_ *e, gcoll_probe_ *p, gcoll_status answer)
{
    if (answer != GCOLL_IN_PROGRESS)
        p->transfer.status = answer;
    e->armed &= ~(1u << p->rank);
    if (e->live == p)
        gcoll_exam_look_(e, &e->live);
}

static inline gcoll_probe_ *gcoll_exam_post_(gcoll_exam_ *e, gcoll_probe_ *p, gcoll_post post)
{
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
    while (gcoll_exam_ok_(e)) {
        const gcoll_status answer = post(e->ends[p->rank].context, &p->transfer);
        if (answer != GCOLL_AGAIN) {
            gcoll_exam_answer_(e, p, answer);
            break;
        }
        if (e->wrecked && patience.turns == 1)
            break;
        if (!gcoll_patience_lasts_(&patience))
            gcoll_exam_fault_(e, GCOLL_BREACH_FULL, p, "was refused for %g s", patience.seconds);
        gcoll_exam_turn_(e, 1u << p->letter.from | 1u << p->letter.to);
    }
    return p;
}

static inline gcoll_probe_ *gcoll_exam_send_(gcoll_exam_ *e, gcoll_letter_ m)
{
    return gcoll_exam_post_(e, gcoll_exam_probe_(e, m, true), e->ends[m.from].send);
}

static inline gcoll_probe_ *gcoll_exam_recv_(gcoll_exam_ *e, gcoll_letter_ m)
{
    return gcoll_exam_post_(e, gcoll_exam_probe_(e, m, false), e->ends[m.to].recv);
}

static inline bool gcoll_exam_pending_(const gcoll_probe_ *p)
{
    return p->transfer.status == GCOLL_IN_PROGRESS;
}

static inline void gcoll_exam_unpark_(gcoll_exam_ *e)
{
    for (gcoll_probe_ *p = e->live; p; p = p->next)
        p->letter.parked = false;
}

/* Progresses the ranks that have transfers under way, and `others`, until all that are not parked
 * have finished. Gives the oldest that has not, or null. */
static inline const gcoll_probe_ *gcoll_exam_await_(gcoll_exam_ *e, unsigned others)
{
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
    for (unsigned busy = 0; gcoll_exam_ok_(e);) {
        const gcoll_probe_ *late = NULL;
        const size_t before = e->finishes;
        gcoll_exam_turn_(e, busy);
        if (e->finishes != before)
            patience = gcoll_patience_for_(e->candidate.timeout);
        busy = others;
        for (const gcoll_probe_ *p = e->live; p; p = p->next) {
            busy |= (unsigned)gcoll_exam_pending_(p) << p->rank;
            late = gcoll_exam_pending_(p) && !p->letter.parked ? p : late;
        }
        if (!late || !gcoll_patience_lasts_(&patience))
            return late;
    }
    return NULL;
}

/* The usual wait. A rank stops as soon as its transfers have finished, as one does that returns
 * from a collective. If that is what held a transfer up, waking everyone shows it. */
static inline void gcoll_exam_finish_(gcoll_exam_ *e)
{
    const gcoll_probe_ *late = gcoll_exam_await_(e, 0);
    if (late && !gcoll_exam_await_(e, GCOLL_EXAM_ALL_))
        gcoll_exam_fault_(e, late->sends ? GCOLL_BREACH_REPLY : GCOLL_BREACH_ARRIVAL, late,
                          "finished only when a rank that had finished was progressed again");
    if (late)
        gcoll_exam_fault_(e, e->rule, late, "did not finish in %g s", e->candidate.timeout);
}

/* Sends a message and receives it. */
static inline void gcoll_exam_pass_(gcoll_exam_ *e, gcoll_letter_ m)
{
    gcoll_exam_recv_(e, m);
    gcoll_exam_send_(e, m);
    gcoll_exam_finish_(e);
}

/* Closes a set of ranks in turn, while no other is progressed. Their buffers are then ours. */
static inline void gcoll_exam_close_(gcoll_exam_ *e, unsigned ranks)
{
    gcoll_patience_ patience = gcoll_patience_for_(e->candidate.timeout);
    while (ranks & e->open && gcoll_patience_lasts_(&patience)) {
        for (int rank = 0; rank < GCOLL_EXAM_RANKS_; rank++) {
            const gcoll_transport *t = &e->ends[rank];
            if (!((ranks & e->open) >> rank & 1))
                continue;
            const gcoll_status status = t->close ? t->close(t->context) : GCOLL_OK;
            if (status != GCOLL_IN_PROGRESS)
                e->open &= ~(1u << rank);
            if (status != GCOLL_IN_PROGRESS && status != GCOLL_OK)
                gcoll_exam_fault_(e, GCOLL_BREACH_CLOSE, NULL, "rank %d's close answered: %s", rank,
                                  gcoll_status_name(status));
        }
    }
    if (ranks & e->open)
        gcoll_exam_fault_(e, GCOLL_BREACH_CLOSE, NULL, "rank %d's close did not end in %g s",
                          __builtin_ctz(ranks & e->open), patience.seconds);
    for (gcoll_probe_ **link = &e->live; *link;) {
        if (e->open >> (*link)->rank & 1) {
            link = &(*link)->next;
            continue;
        }
        if ((*link)->letter.allocated)
            (*link)->extent = 0; /* Closing has freed it. */
        gcoll_exam_retire_(e, link);
    }
}

#endif
