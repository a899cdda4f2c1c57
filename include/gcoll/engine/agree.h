/* The first calls of a new team, which show that all ranks are there and have the same settings,
 * and tell them all of a device that one could not set up. */
#ifndef GCOLL_ENGINE_AGREE_H
#define GCOLL_ENGINE_AGREE_H

#include "../settings/rows.h"
#include "wait.h"

__attribute__((cold)) static inline uint64_t gcoll_hash_rules_(uint64_t hash,
                                                               const gcoll_rule *rule)
{
    for (; rule && rule->algorithm; rule++) {
        const uint64_t fields[] = {(uint64_t)rule->algorithm->collective,
                                   rule->min_bytes,
                                   rule->max_bytes,
                                   (uint64_t)rule->min_ranks,
                                   (uint64_t)rule->max_ranks,
                                   (uint64_t)rule->radix,
                                   rule->conditions};
        hash = gcoll_hash_(hash, rule->algorithm->name, strlen(rule->algorithm->name));
        hash = gcoll_hash_(hash, fields, sizeof fields);
    }
    return hash;
}

/* One of the things that must be the same on all ranks. */
typedef struct gcoll_common_ {
    const char *name; /* Null for a setting. */
    int setting;
    uint64_t value;
} gcoll_common_;

/* Rules are compared as they were read, and other text by the transport that reads it. */
__attribute__((cold)) static inline uint64_t gcoll_shared_value_(const gcoll_engine_ *e,
                                                                 int setting)
{
    const gcoll_setting_ *s = &gcoll_settings_[setting];
    if (s->type == GCOLL_RULES_)
        return gcoll_hash_rules_(1, e->rules.lists[GCOLL_TUNED_RULES_]);
    if (s->type >= GCOLL_STRING_ || (setting == GCOLL_SETTING_SLICE_BYTES_ && e->own_slices))
        return 0;
    return gcoll_value_of_(s, &e->config).bits;
}

__attribute__((cold)) static inline void gcoll_list_common_(const gcoll_team *team,
                                                            gcoll_common_ *list)
{
    const gcoll_engine_ *e = team->engine;
    const uint64_t own = gcoll_hash_rules_(1, e->rules.lists[GCOLL_OWN_RULES_]);
    const gcoll_common_ traits[GCOLL_TRAITS_AGREED_] = {
        {"gcoll version", 0, GCOLL_VERSION_MAJOR << 16 | GCOLL_VERSION_MINOR},
        {"team size", 0, (uint64_t)team->size},
        {"rules", 0, gcoll_hash_rules_(own, e->rules.lists[GCOLL_BUILTIN_RULES_])},
        {"nodes", 0, gcoll_hash_(1, team->nodes, (size_t)team->size * sizeof(int))},
        {"transport's tag_bits", 0, (uint64_t)e->transport.tag_bits},
        {"transport's multicast", 0, e->transport.multicast != NULL},
        {"transport's broadcast", 0, e->transport.broadcast != NULL}};
    list = (gcoll_common_ *)memcpy(list, traits, sizeof traits) + GCOLL_TRAITS_AGREED_;
    for (int i = 0; i < GCOLL_SETTING_COUNT_; i++) {
        const gcoll_common_ setting = {NULL, i, gcoll_shared_value_(e, i)};
        if (gcoll_settings_[i].shared)
            *list++ = setting;
    }
}

/* Starts to give every rank the largest of each word. */
static inline gcoll_status gcoll_largest_start_(gcoll_team *team, void *words, size_t bytes)
{
    gcoll_engine_ *e = team->engine;
    const gcoll_args args = gcoll_spreading_(team, words, bytes / sizeof(uint64_t), GCOLL_MAX);
    GCOLL_TRY_(gcoll_request_begin_(team, &args, &e->agreement));
    e->agreement->deadline = e->deadline;
    return GCOLL_OK;
}

/* Called until it stops answering GCOLL_IN_PROGRESS. */
static inline gcoll_status gcoll_take_largest_(gcoll_team *team, void *words, size_t bytes)
{
    gcoll_engine_ *e = team->engine;
    if (!e->agreement)
        GCOLL_TRY_(gcoll_largest_start_(team, words, bytes));
    gcoll_engine_turn_(e);
    GCOLL_TRY_(e->agreement->status);
    gcoll_request_drop_(e->agreement);
    e->agreement = NULL;
    return GCOLL_OK;
}

/* The last pair tells whether any rank has named a device, and whether any has none open. */
__attribute__((cold)) static inline void gcoll_offer_settings_(const gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    gcoll_common_ common[GCOLL_AGREED_];
    gcoll_list_common_(team, common);
    for (int i = 0; i < GCOLL_AGREED_; i++)
        gcoll_pair_(e->agreed[i], &common[i].value, sizeof common[i].value, team->rank);
    e->agreed[GCOLL_AGREED_][0] = e->config.device != 0;
    e->agreed[GCOLL_AGREED_][1] = !e->config.device || e->verdict[0];
}

static inline bool gcoll_any_named_(const gcoll_engine_ *e)
{
    return e->agreed[GCOLL_AGREED_][0];
}

static inline bool gcoll_all_opened_(const gcoll_engine_ *e)
{
    return !e->agreed[GCOLL_AGREED_][1];
}

__attribute__((cold)) static inline gcoll_status gcoll_compare_settings_(gcoll_team *team)
{
    const gcoll_engine_ *e = team->engine;
    gcoll_common_ common[GCOLL_AGREED_];
    int i = 0, a, b;
    while (i < GCOLL_AGREED_ && !gcoll_pair_differs_(e->agreed[i], &a, &b))
        i++;
    if (i == GCOLL_AGREED_)
        return GCOLL_OK;
    gcoll_list_common_(team, common);
    if (!common[i].name)
        return gcoll_setting_differs_(&e->config, common[i].setting, a, b, &team->error);
    return GCOLL_FAIL_(&team->error, GCOLL_ERR_MISMATCH,
                       "ranks %d and %d differ in their %s, which must be the same on all", a, b,
                       common[i].name);
}

static inline gcoll_status gcoll_agree_on_settings_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    if (!e->agreement)
        gcoll_offer_settings_(team);
    GCOLL_TRY_(gcoll_take_largest_(team, e->agreed, sizeof e->agreed));
    return gcoll_compare_settings_(team);
}

/* Keeps a device's failure, with the team's sentence, for gcoll_agree_on_verdict_. Every word
 * begins with the rank, so the largest of each are all one rank's. */
static inline void gcoll_note_verdict_(gcoll_team *team, gcoll_status status)
{
    uint32_t parts[1 + sizeof team->error / 4] = {(uint32_t)-status};
    memcpy(parts + 1, &team->error, sizeof team->error);
    for (size_t i = 0; status < 0 && i < sizeof parts / sizeof *parts; i++)
        team->engine->verdict[i] = (uint64_t)(team->size - team->rank) << 32 | parts[i];
}

/* Bars device memory on all ranks if any has failed, with the lowest one's reason. */
static inline gcoll_status gcoll_agree_on_verdict_(gcoll_team *team)
{
    gcoll_engine_ *e = team->engine;
    uint32_t parts[1 + sizeof team->error / 4];
    GCOLL_TRY_(gcoll_take_largest_(team, e->verdict, sizeof e->verdict));
    if (!e->verdict[0])
        return GCOLL_OK;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        parts[i] = (uint32_t)e->verdict[i];
    e->barred = GCOLL_FAIL_(&e->no_device, (gcoll_status) - (int)parts[0],
                            "rank %d could not set up its device: %.340s",
                            team->size - (int)(e->verdict[0] >> 32), (const char *)(parts + 1));
    return GCOLL_OK;
}

#endif
