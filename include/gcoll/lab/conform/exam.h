/* The state of a conformance test, and the judging of each transfer as it finishes. The first fault
 * sticks, and makes all that follows do nothing, so that the checks read as plain scripts. */
#ifndef GCOLL_LAB_CONFORM_EXAM_H
#define GCOLL_LAB_CONFORM_EXAM_H

#include "../../util.h"
#include "breach.h"

enum {
    GCOLL_EXAM_RANKS_ = 6, /* A ring of them has a pair for each kind of first message. */
    GCOLL_EXAM_ALL_ = (1 << GCOLL_EXAM_RANKS_) - 1,
    GCOLL_EXAM_SMALL_ = 24,
    GCOLL_EXAM_MEDIUM_ = 12001,
    GCOLL_EXAM_LARGE_ = 300007,
    GCOLL_EXAM_HUGE_ = (4 << 20) + 5,
    GCOLL_EXAM_TEXTS_ = 1 << 16, /* Messages start at so many places in one random text. */
    GCOLL_EXAM_GUARD_ = 64,
    GCOLL_EXAM_SPENT_ = 0xdd, /* Fills a finished send's buffer, */
    GCOLL_EXAM_BLANK_ = 0xee  /* and this a receive's. The text has neither. */
};

/* A message, from which its send and its receive are made. */
typedef struct gcoll_letter_ {
    int from, to;
    uint64_t tag;
    const unsigned char *text;
    size_t bytes;
    size_t room;    /* The receive's bytes. */
    bool allocated; /* Its buffers come from the transport. */
    bool may_fail;
    bool parked; /* No wait is for it. */
} gcoll_letter_;

/* A transfer under watch. */
typedef struct gcoll_probe_ {
    gcoll_transfer transfer;
    gcoll_letter_ letter;
    struct gcoll_probe_ *next;
    unsigned char *buffer;
    size_t extent; /* Of the buffer: enough that an overrun stays inside it. */
    int rank;
    bool sends, on_loan;
    uint64_t seal; /* A hash of the transfer as it finished. */
} gcoll_probe_;

/* Sets of ranks have a bit for each. */
typedef struct gcoll_exam_ {
    gcoll_candidate candidate;
    gcoll_conformance result;
    gcoll_breach rule; /* The one being checked. */
    gcoll_transport ends[GCOLL_EXAM_RANKS_];
    unsigned open;
    unsigned awake; /* Those that may be progressed. */
    bool sleepy;    /* A rank is progressed only when `arm` says so. */
    unsigned armed;
    int descriptors[GCOLL_EXAM_RANKS_];
    bool wrecked; /* A rank has closed in mid-transfer, so anything may fail. */
    unsigned char *text;
    size_t letters, finishes;
    gcoll_probe_ *live, *done;
    gcoll_probe_ stub; /* Stands in for those that were not made. */
} gcoll_exam_;

static inline bool gcoll_exam_ok_(const gcoll_exam_ *e)
{
    return e->result.status == GCOLL_OK;
}

static inline void gcoll_exam_give_up_(gcoll_exam_ *e, gcoll_status status, const char *why)
{
    if (!gcoll_exam_ok_(e))
        return;
    e->result.status = status;
    snprintf(e->result.text, sizeof e->result.text, "the transport was not tested: %s", why);
}

/* Records a breach, seen in `p` if that is not null. The plain rules have held by the time that the
 * later ones are checked, so whatever goes wrong then is put down to those. */
__attribute__((format(printf, 4, 5), cold)) static inline void
gcoll_exam_fault_(gcoll_exam_ *e, gcoll_breach breach, const gcoll_probe_ *p, const char *format,
                  ...)
{
    char whose[112] = "", seen[180];
    if (!gcoll_exam_ok_(e))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(seen, sizeof seen, format, arguments);
    va_end(arguments);
    if (p)
        snprintf(whose, sizeof whose, "rank %d's %s rank %d (%zu bytes, tag 0x%llx) ", p->rank,
                 p->sends ? "send to" : "receive from", p->transfer.peer, p->letter.bytes,
                 (unsigned long long)p->letter.tag);
    e->result.status = GCOLL_ERR_MISMATCH;
    e->result.breach = e->rule >= GCOLL_BREACH_CANCEL && breach < e->rule ? e->rule : breach;
    snprintf(e->result.text, sizeof e->result.text, "it breaks the rule that %.72s: %s%s",
             gcoll_breached_rule_(e->result.breach), whose, seen);
}

static inline const char *gcoll_exam_error_(const gcoll_exam_ *e, int rank, gcoll_status status)
{
    const gcoll_transport *t = &e->ends[rank];
    const char *sentence = t->error && e->open >> rank & 1 ? t->error(t->context) : NULL;
    return sentence && *sentence ? sentence : gcoll_status_name(status);
}

static inline gcoll_letter_ gcoll_exam_letter_(gcoll_exam_ *e, int from, int to, uint64_t tag,
                                               size_t bytes)
{
    const unsigned char *text = e->text + e->letters++ % GCOLL_EXAM_TEXTS_;
    const gcoll_letter_ letter = {from, to, tag, text, bytes, bytes, false, false, false};
    return letter;
}

/* A probe that is ready to be posted; or the stub, whose transfer has finished. */
static inline gcoll_probe_ *gcoll_exam_probe_(gcoll_exam_ *e, gcoll_letter_ m, bool sends)
{
    const int rank = sends ? m.from : m.to;
    const gcoll_transport *t = &e->ends[rank];
    const size_t extent = gcoll_max_(m.bytes, m.room) + GCOLL_EXAM_GUARD_;
    if (!gcoll_exam_ok_(e))
        return &e->stub;
    const size_t skew = m.bytes % 8; /* A buffer is aligned only for its elements. */
    gcoll_probe_ *p = (gcoll_probe_ *)gcoll_allocate_(
        &e->candidate.allocator, sizeof *p + (m.allocated ? 0 : skew + extent));
    if (!p)
        return gcoll_exam_give_up_(e, GCOLL_ERR_MEMORY, "memory ran out"), &e->stub;
    void *buffer = m.allocated ? NULL : (char *)(p + 1) + skew;
    const gcoll_status status = m.allocated ? t->allocate(t->context, extent, &buffer) : GCOLL_OK;
    if (status != GCOLL_OK || !buffer) {
        gcoll_exam_fault_(e, GCOLL_BREACH_ALLOCATE, NULL, "rank %d got no %zu bytes: %s", rank,
                          extent, gcoll_exam_error_(e, rank, status));
        gcoll_release_(&e->candidate.allocator, p);
        return &e->stub;
    }
    memset(p, 0, sizeof *p);
    p->transfer.struct_size = sizeof p->transfer;
    p->transfer.peer = sends ? m.to : m.from;
    p->transfer.memory = GCOLL_MEMORY_HOST;
    p->transfer.tag = m.tag;
    p->transfer.data = memset(buffer, GCOLL_EXAM_BLANK_, extent);
    p->transfer.bytes = sends ? m.bytes : m.room;
    p->transfer.status = GCOLL_IN_PROGRESS;
    p->transfer.next = &e->stub.transfer;
    memset(p->transfer.own, GCOLL_EXAM_SPENT_, sizeof p->transfer.own);
    p->letter = m;
    p->buffer = (unsigned char *)buffer;
    p->extent = extent;
    p->rank = rank;
    p->sends = sends;
    if (sends)
        memcpy(buffer, m.text, m.bytes);
    p->next = e->live;
    return e->live = p;
}

static inline bool gcoll_exam_is_blank_(const unsigned char *data, size_t bytes)
{
    return data[0] == GCOLL_EXAM_BLANK_ && !memcmp(data, data + 1, bytes - 1);
}

static inline void gcoll_exam_compare_(gcoll_exam_ *e, const gcoll_probe_ *p, const void *data)
{
    const unsigned char *got = (const unsigned char *)data;
    size_t i = 0;
    if (!memcmp(got, p->letter.text, p->letter.bytes))
        return;
    while (got[i] == p->letter.text[i])
        i++;
    if (got[i] == GCOLL_EXAM_SPENT_)
        gcoll_exam_fault_(e, GCOLL_BREACH_FINISHED, p,
                          "got what the sender wrote once it had its buffer back");
    gcoll_exam_fault_(e, e->rule, p, "got other bytes than its message has, from byte %zu", i);
}

static inline void gcoll_exam_judge_(gcoll_exam_ *e, const gcoll_probe_ *p)
{
    const gcoll_transfer *t = &p->transfer;
    const gcoll_letter_ *m = &p->letter;
    const bool too_long = m->bytes > m->room;
    const bool excused = too_long && (p->sends || t->status == GCOLL_ERR_MISMATCH);
    if (!p->sends && !gcoll_exam_is_blank_(p->buffer + m->room, p->extent - m->room))
        gcoll_exam_fault_(e, GCOLL_BREACH_OVERRUN, p, "wrote past its %zu bytes", m->room);
    if (p->sends && memcmp(p->buffer, m->text, m->bytes) != 0)
        gcoll_exam_fault_(e, GCOLL_BREACH_INPUT, p, "changed its buffer");
    if (t->status > 0 || (t->status < 0 && !m->may_fail && !excused))
        gcoll_exam_fault_(e, e->rule, p, "ended with: %s",
                          gcoll_exam_error_(e, p->rank, t->status));
    if (t->status != GCOLL_OK || p->sends)
        return;
    if (!too_long && !p->on_loan)
        gcoll_exam_compare_(e, p, t->loan ? t->loan : p->buffer);
    if (t->length != m->bytes)
        gcoll_exam_fault_(e, GCOLL_BREACH_LENGTH, p, "reported %zu bytes", t->length);
}

/* Takes a live probe's buffer back, and fills it so that any later use shows. */
static inline void gcoll_exam_retire_(gcoll_exam_ *e, gcoll_probe_ **link)
{
    gcoll_probe_ *p = *link;
    memset(p->buffer, p->sends ? GCOLL_EXAM_SPENT_ : GCOLL_EXAM_BLANK_, p->extent);
    p->seal = gcoll_hash_(1, &p->transfer, sizeof p->transfer);
    *link = p->next;
    p->next = e->done;
    e->done = p;
    e->finishes++;
}

/* Judges a live probe if it has finished. True if that takes it off the list; a loan stays on. */
static inline bool gcoll_exam_look_(gcoll_exam_ *e, gcoll_probe_ **link)
{
    gcoll_probe_ *p = *link;
    const bool lent = p->transfer.loan && p->transfer.status == GCOLL_OK;
    if (p->transfer.status == GCOLL_IN_PROGRESS || (lent && p->on_loan))
        return false;
    gcoll_exam_judge_(e, p);
    p->on_loan = lent;
    if (!lent)
        gcoll_exam_retire_(e, link);
    return !lent;
}

/* Sees that no finished probe has been written since. */
static inline void gcoll_exam_audit_(gcoll_exam_ *e)
{
    for (const gcoll_probe_ *p = e->done; p && gcoll_exam_ok_(e); p = p->next)
        if (p->seal != gcoll_hash_(1, &p->transfer, sizeof p->transfer) ||
            (!p->sends && !gcoll_exam_is_blank_(p->buffer, p->extent)))
            gcoll_exam_fault_(e, GCOLL_BREACH_FINISHED, p, "was written after it had ended");
}

static inline void gcoll_exam_free_done_(gcoll_exam_ *e)
{
    while (e->done) {
        gcoll_probe_ *p = e->done;
        e->done = p->next;
        if (p->letter.allocated && e->open >> p->rank & 1)
            e->ends[p->rank].release(e->ends[p->rank].context, p->buffer);
        gcoll_release_(&e->candidate.allocator, p);
    }
}

#endif
