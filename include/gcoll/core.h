/* The core alone: teams and calls on host memory, with no algorithm but those that the includer
 * names. gcoll.h adds the built-in algorithms and device memory. */
#ifndef GCOLL_CORE_H
#define GCOLL_CORE_H

#include "calls.h"
#include "engine/setup.h"
#include "reduce/host.h"
#include "sharing.h"
#include "subteam.h"

/* After a failure the caller has null, which gcoll_team_error and gcoll_team_destroy take. */
static inline void gcoll_no_team_yet_(gcoll_team **team)
{
    if (team)
        *team = NULL;
}

/* What is wrong with the makings of a team, or null. */
static inline const char *gcoll_creation_fault_(const gcoll_transport *t, int rank, int size,
                                                const gcoll_config *c)
{
    if (!t->give_way_ && (!t->send || !t->recv || !t->progress || !t->close))
        return "a transport needs send, recv, progress and close";
    if (!t->lend != !t->end_loan || !t->allocate != !t->release || !t->pin != !t->unpin)
        return "a transport needs end_loan with lend, release with allocate, and unpin with pin";
    if ((t->tag_bits && t->tag_bits < GCOLL_MIN_TAG_BITS_) || t->tag_bits > 64)
        return "a transport needs from 16 to 64 tag bits";
    if (size < 1 || size > GCOLL_MAX_RANKS_ || rank < 0 || rank >= size)
        return "a team has from 1 to 2^24 ranks, which are numbered from 0";
    if (!__STDC_HOSTED__ && (!c->allocator.allocate || !c->clock))
        return "a freestanding build needs the config's allocator and clock";
    if (c->device < 0)
        return "device must be 0 or GCOLL_CUDA_DEVICE(n)";
    for (const gcoll_rule *rule = c->rules; rule && rule->algorithm; rule++)
        if (!rule->algorithm->name || rule->radix < 0 || rule->radix == 1)
            return "a rule needs an algorithm with a name, and a radix of 0, or of 2 or more";
    return NULL;
}

/* Closes a transport that no team came to own. Nothing was posted on it. */
static inline void gcoll_close_unused_(const gcoll_transport *t, const gcoll_config *c)
{
    const uint64_t deadline = gcoll_deadline_(gcoll_config_now_(c), c->timeout);
    while (t->close && t->close(t->context) == GCOLL_IN_PROGRESS && gcoll_config_now_(c) < deadline)
        gcoll_doze_(c);
}

/* An engine with its first team, which is not connected yet. Null if memory ran out. */
static inline gcoll_team *gcoll_engine_make_(const gcoll_transport *t, int rank, int size,
                                             const gcoll_config *c)
{
    const gcoll_entries_ code = {gcoll_request_begin_, gcoll_request_run_,    gcoll_request_repeat_,
                                 gcoll_team_enqueue_,  gcoll_request_launch_, gcoll_request_await_,
                                 gcoll_engine_turn_,   gcoll_announce_,       gcoll_engine_arm_,
                                 gcoll_size_scratch_};
    gcoll_engine_ *e = (gcoll_engine_ *)gcoll_allocate_zeroed_(&c->allocator, sizeof *e);
    if (!e)
        return NULL;
    e->code = code;
    e->config = *c;
    e->own_slices = !c->slice_bytes;
    e->config.slice_bytes = e->own_slices ? (size_t)GCOLL_HOST_SLICE_ : c->slice_bytes;
    e->cache_bytes = gcoll_cache_bytes_();
    e->reduce = gcoll_host_reducer_(gcoll_best_isa_());
    e->running.end = &e->running.first;
    e->finished.end = &e->finished.first;
    e->deadline = gcoll_deadline_(gcoll_engine_now_(e), c->timeout);
    gcoll_team *team = gcoll_team_make_(e, 0, rank, size);
    if (!team) {
        gcoll_release_(&c->allocator, e);
        return NULL;
    }
    for (int i = 0; i < size; i++)
        gcoll_team_seat_(team, i, i, c->nodes ? c->nodes[i] : t->between_nodes ? i : 0);
    team->status = GCOLL_IN_PROGRESS;
    return team;
}

/* Checks a complete config, and reads its rules. The book is to be freed even if this fails. */
static inline gcoll_status gcoll_take_config_(const gcoll_config *c,
                                              const gcoll_builtins_ *builtins,
                                              gcoll_rulebook_ *book, gcoll_error_ *why)
{
    GCOLL_TRY_(gcoll_config_check_(c, why));
    if (builtins->fill_rulebook)
        return builtins->fill_rulebook(c, book, why);
    return c->tune ? GCOLL_FAIL_(why, GCOLL_ERR_ARGUMENT,
                                 "%sTUNE (the config's tune) is set, but a team of the core alone "
                                 "takes only the config's rules",
                                 c->prefix)
                   : GCOLL_OK;
}

/* Gives an engine its rules, and a device that is not open yet. */
static inline void gcoll_engine_equip_(gcoll_engine_ *e, const gcoll_builtins_ *builtins,
                                       const gcoll_rulebook_ *book)
{
    e->rules = *book;
    gcoll_count_holders_(e->config.keeper_, 1);
    e->barred = builtins->make_device
                    ? builtins->make_device(&e->config.allocator, &e->no_device, &e->device)
                    : GCOLL_FAIL_(&e->no_device, GCOLL_ERR_UNSUPPORTED,
                                  "the team was made without CUDA support");
}

static inline gcoll_status gcoll_create_start_(const gcoll_transport *transport, int rank, int size,
                                               const gcoll_config *config,
                                               const gcoll_builtins_ *builtins, gcoll_team **out)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_rulebook_ book = {{c.rules, NULL, NULL}};
    gcoll_transport t;
    gcoll_error_ why;
    gcoll_no_team_yet_(out);
    gcoll_adopt_(&t, sizeof t, transport);
    const char *fault = out ? gcoll_creation_fault_(&t, rank, size, &c) : "`team` is null";
    const gcoll_status status = fault ? GCOLL_FAIL_(&why, GCOLL_ERR_ARGUMENT, "%s", fault)
                                      : gcoll_take_config_(&c, builtins, &book, &why);
    gcoll_team *team = status ? NULL : gcoll_engine_make_(&t, rank, size, &c);
    if (!team) {
        gcoll_rulebook_free_(&book, &c.allocator);
        gcoll_close_unused_(&t, &c);
        gcoll_log_(&c, status ? why.text : "no memory for a team");
        return status ? status : GCOLL_ERR_MEMORY;
    }
    gcoll_engine_equip_(team->engine, builtins, &book);
    gcoll_take_transport_(team->engine, &t);
    *out = team;
    return GCOLL_OK;
}

/** Advances the making of a team. Once it stops answering GCOLL_IN_PROGRESS the team is ready, or
 *  has failed and is to be destroyed. */
GCOLL_API gcoll_status gcoll_team_create_test(gcoll_team *team)
{
    if (!team || team->status != GCOLL_IN_PROGRESS || team->id)
        return gcoll_team_usable_(team);
    const gcoll_status status = gcoll_create_step_(team);
    if (status == GCOLL_ERR_MISMATCH || status == GCOLL_ERR_ARGUMENT) /* All have found that. */
        gcoll_team_stop_(team, status, -1);
    else if (status < 0)
        gcoll_team_fail_(team, status, -1);
    else if (status == GCOLL_OK)
        team->status = GCOLL_OK;
    return team->status;
}

/* Waits for a team that has been started. One that fails is reported and destroyed. */
static inline gcoll_status gcoll_create_wait_(gcoll_team **made)
{
    gcoll_team *team = *made;
    gcoll_engine_ *e = team->engine;
    gcoll_status status;
    while ((status = gcoll_team_create_test(team)) == GCOLL_IN_PROGRESS) {
        if (e->agreement)
            gcoll_engine_idle_(e, GCOLL_YIELD_NS_);
        else
            gcoll_doze_(&e->config);
    }
    if (status == GCOLL_OK)
        return GCOLL_OK;
    gcoll_log_(&e->config, team->failure.text);
    gcoll_team_destroy(team);
    *made = NULL;
    return status;
}

/** As gcoll_team_create_start, for a team that has only the config's rules and host memory. */
GCOLL_API gcoll_status gcoll_core_team_create_start(const gcoll_transport *transport, int rank,
                                                    int size, const gcoll_config *config,
                                                    gcoll_team **team)
{
    const gcoll_builtins_ none = {NULL, NULL};
    return gcoll_create_start_(transport, rank, size, config, &none, team);
}

/** As gcoll_team_create, for a team that has only the config's rules and host memory. */
GCOLL_API gcoll_status gcoll_core_team_create(const gcoll_transport *transport, int rank, int size,
                                              const gcoll_config *config, gcoll_team **team)
{
    GCOLL_TRY_(gcoll_core_team_create_start(transport, rank, size, config, team));
    return gcoll_create_wait_(team);
}

#endif
