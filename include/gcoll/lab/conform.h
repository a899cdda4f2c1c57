/* Tests a transport against the contract in docs/transports.md, and names the rule that it breaks.
 * It needs no engine, no thread and no test framework. */
#ifndef GCOLL_LAB_CONFORM_H
#define GCOLL_LAB_CONFORM_H

#include "conform/optional.h"
#include "conform/presence.h"

/* Each check relies only on the rules before it, and leaves no transfer under way for the next. */
static inline void gcoll_exam_run_(gcoll_exam_ *e)
{
    static const struct {
        gcoll_breach rule;
        void (*run)(gcoll_exam_ *);
    } checks[] = {{GCOLL_BREACH_VTABLE, gcoll_exam_vtable_},
                  {GCOLL_BREACH_CONNECT, gcoll_exam_connect_},
                  {GCOLL_BREACH_BLOCKING, gcoll_exam_blocking_},
                  {GCOLL_BREACH_DELIVERY, gcoll_exam_first_messages_},
                  {GCOLL_BREACH_DELIVERY, gcoll_exam_sizes_},
                  {GCOLL_BREACH_ORDER, gcoll_exam_order_},
                  {GCOLL_BREACH_TAGS, gcoll_exam_tags_},
                  {GCOLL_BREACH_PEERS, gcoll_exam_peers_},
                  {GCOLL_BREACH_DELIVERY, gcoll_exam_exchange_},
                  {GCOLL_BREACH_LENGTH, gcoll_exam_lengths_},
                  {GCOLL_BREACH_DELIVERY, gcoll_exam_floods_},
                  {GCOLL_BREACH_CANCEL, gcoll_exam_cancel_},
                  {GCOLL_BREACH_ALLOCATE, gcoll_exam_allocate_},
                  {GCOLL_BREACH_LEND, gcoll_exam_lend_},
                  {GCOLL_BREACH_MULTICAST, gcoll_exam_multicast_},
                  {GCOLL_BREACH_ARM, gcoll_exam_sleep_},
                  {GCOLL_BREACH_PEEK, gcoll_exam_peek_},
                  {GCOLL_BREACH_LEAVING, gcoll_exam_leaving_},
                  {GCOLL_BREACH_PROBE, gcoll_exam_farewell_},
                  {GCOLL_BREACH_CLOSE, gcoll_exam_closing_},
                  {GCOLL_BREACH_DEATH, gcoll_exam_death_}};
    for (size_t i = 0; i < sizeof checks / sizeof *checks && gcoll_exam_ok_(e); i++) {
        gcoll_exam_free_done_(e);
        e->rule = checks[i].rule;
        checks[i].run(e);
        gcoll_exam_audit_(e);
    }
}

/* Random bytes below 128. */
static inline void gcoll_exam_write_text_(gcoll_exam_ *e)
{
    const size_t bytes = gcoll_round_up_(GCOLL_EXAM_HUGE_ + GCOLL_EXAM_TEXTS_, 8);
    e->text = (unsigned char *)gcoll_allocate_(&e->candidate.allocator, bytes);
    if (!e->text)
        gcoll_exam_give_up_(e, GCOLL_ERR_MEMORY, "memory ran out");
    for (uint64_t i = 0, x = 1; e->text && i < bytes; i += 8) {
        x = x * 6364136223846793005u + 1;
        const uint64_t word = (x ^ x >> 32) & 0x7f7f7f7f7f7f7f7f;
        memcpy(e->text + i, &word, 8);
    }
}

static inline void gcoll_exam_open_(gcoll_exam_ *e)
{
    gcoll_transport given[GCOLL_EXAM_RANKS_];
    memset(given, 0, sizeof given);
    const gcoll_status status = e->candidate.open(e->candidate.context, GCOLL_EXAM_RANKS_, given);
    if (status != GCOLL_OK) {
        gcoll_exam_give_up_(e,
                            status < 0 && status != GCOLL_ERR_MISMATCH ? status : GCOLL_ERR_SYSTEM,
                            "`open` failed");
        return;
    }
    for (int rank = 0; rank < GCOLL_EXAM_RANKS_; rank++) {
        gcoll_transport *t = &e->ends[rank];
        gcoll_adopt_(t, sizeof *t, &given[rank]);
        t->tag_bits = t->tag_bits ? t->tag_bits : 64;
    }
    e->open = e->awake = GCOLL_EXAM_ALL_;
}

/** Opens a few ends of a transport, tests them on host memory, and closes them. It stops at the
 *  first breach. If an end never closes, the buffers that it was given are left allocated. */
GCOLL_API gcoll_conformance gcoll_conform(const gcoll_candidate *candidate)
{
    gcoll_exam_ e;
    gcoll_candidate *c = &e.candidate;
    memset(&e, 0, sizeof e);
    e.result.struct_size = sizeof e.result;
    gcoll_adopt_(c, sizeof *c, candidate);
    c->timeout = c->timeout != 0 ? c->timeout : 10;
    c->flood = c->flood ? c->flood : 4096;
    if (!c->open || !(c->timeout > 0) || c->flood < 0) {
        gcoll_exam_give_up_(&e, GCOLL_ERR_ARGUMENT,
                            "it needs `open`, and a timeout and a flood that are not negative");
        return e.result;
    }
    gcoll_exam_write_text_(&e);
    if (gcoll_exam_ok_(&e))
        gcoll_exam_open_(&e);
    gcoll_exam_run_(&e);
    e.rule = GCOLL_BREACH_CLOSE;
    gcoll_exam_close_(&e, GCOLL_EXAM_ALL_);
    if (!e.open)
        gcoll_exam_free_done_(&e);
    gcoll_release_(&c->allocator, e.text);
    return e.result;
}

#endif
