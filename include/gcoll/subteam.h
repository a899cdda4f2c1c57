/* Teams of some of a parent's ranks. They share its transport and settings, and may outlive it. */
#ifndef GCOLL_SUBTEAM_H
#define GCOLL_SUBTEAM_H

#include "engine/agree.h"
#include "team.h"

/** As a colour: this rank joins no team. */
#define GCOLL_NO_COLOUR (-1)

static inline gcoll_status gcoll_team_divisible_(gcoll_team *parent)
{
    if (parent->engine->transport.ring_only)
        return GCOLL_FAIL_(
            &parent->error, GCOLL_ERR_UNSUPPORTED,
            "a subset, a split or a shrink needs a transport that reaches every rank");
    return GCOLL_OK;
}

static inline gcoll_status gcoll_team_derive_(gcoll_team *parent, uint64_t id, const int *ranks,
                                              int size, gcoll_team **team)
{
    int rank = 0;
    while (rank < size && ranks[rank] != parent->rank)
        rank++;
    if (rank >= size)
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                           "a subset must list the rank that makes it");
    gcoll_team *child = gcoll_team_make_(parent->engine, id, rank, size);
    if (!child)
        return gcoll_no_memory_(parent, sizeof *child);
    for (int i = 0; i < size; i++)
        gcoll_team_seat_(child, i, parent->ranks[ranks[i]], parent->nodes[ranks[i]]);
    gcoll_team_survey_(child);
    *team = child;
    return GCOLL_OK;
}

/* ---- From a list ---- */

static inline bool gcoll_has_id_(const gcoll_team *list, uint64_t id)
{
    while (list && list->id != id)
        list = list->next;
    return list && id;
}

static inline gcoll_status gcoll_check_subset_(gcoll_team *parent, uint64_t id, const int *ranks,
                                               int size)
{
    const uint64_t ids = gcoll_first_split_id_(parent->engine);
    GCOLL_TRY_(gcoll_team_divisible_(parent));
    if (gcoll_has_id_(parent->engine->retired, id))
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                           "team id %llu was that of a team which failed or was destroyed with a "
                           "call in flight; take a fresh one",
                           (unsigned long long)id);
    if (gcoll_has_id_(parent->engine->teams, id) || !id || id >= ids)
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                           "team id %llu is in use, or is not from 1 to %llu",
                           (unsigned long long)id, (unsigned long long)ids - 1);
    for (int i = 0; i < size; i++) {
        bool good = ranks[i] >= 0 && ranks[i] < parent->size;
        for (int j = 0; j < i && good; j++)
            good = ranks[j] != ranks[i];
        if (!good)
            return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                               "a subset lists rank %d twice, or the parent has no such rank",
                               ranks[i]);
    }
    return GCOLL_OK;
}

/** The largest id that a subset may have. It depends on the transport's tag bits. 0 if the team is
 *  null. */
GCOLL_API uint64_t gcoll_team_max_id(const gcoll_team *team)
{
    return team ? gcoll_first_split_id_(team->engine) - 1 : 0;
}

/** Makes a team of the ranks listed, in that order. Only they call this, and they do not
 *  communicate. Their `id`, from 1 up, must be one that no other subset of theirs on this transport
 *  has. It may be given again once they have all destroyed that one with no failure and no call in
 *  flight. */
GCOLL_API gcoll_status gcoll_team_subset(gcoll_team *parent, uint64_t id, const int *ranks,
                                         int size, gcoll_team **team)
{
    GCOLL_TRY_(gcoll_team_accepts_(parent, ranks, "ranks"));
    GCOLL_TRY_(gcoll_team_accepts_(parent, team, "team"));
    GCOLL_TRY_(gcoll_check_subset_(parent, id, ranks, size));
    return gcoll_team_derive_(parent, id, ranks, size, team);
}

/* ---- By colour and key. The ranks unite their tables, which hold their gcoll_split_ids_, and then
 * a word for each rank: its colour, and its key made unsigned. ---- */

enum { GCOLL_ID_WORDS_ = sizeof(gcoll_split_ids_) / sizeof(uint64_t) };

/* The first of `count` bits that is in neither set, or `count`. */
static inline size_t gcoll_first_clear_(const uint64_t *a, const uint64_t *b, size_t count)
{
    size_t bit = 0;
    while (bit < count && (a[bit / 64] | b[bit / 64]) >> bit % 64 & 1)
        bit++;
    return bit;
}

/* The next id that is free on `all` ranks, counted from the first for splits. */
static inline gcoll_status gcoll_split_choose_id_(gcoll_team *parent, const gcoll_split_ids_ *all,
                                                  size_t *bit)
{
    gcoll_split_ids_ *ours = &parent->engine->splitting.ids;
    const size_t ids = gcoll_min_(gcoll_first_split_id_(parent->engine), 8 * sizeof all->taken);
    *bit = gcoll_first_clear_(all->taken, all->given, ids);
    if (*bit == ids) {
        memset(ours->given, 0, sizeof ours->given);
        *bit = gcoll_first_clear_(all->taken, ours->given, ids);
    }
    if (*bit == ids)
        return GCOLL_FAIL_(
            &parent->error, GCOLL_ERR_UNSUPPORTED,
            "all %zu ids for splits on this transport are taken, by teams that live or "
            "that failed or were destroyed with a call in flight",
            ids);
    ours->given[*bit / 64] |= UINT64_C(1) << *bit % 64;
    return GCOLL_OK;
}

static inline int gcoll_compare_words_(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Makes this rank's team, if it has a colour. The table's words become the list of its ranks. */
static inline gcoll_status gcoll_split_end_(gcoll_team *parent, uint64_t *table, gcoll_team **team)
{
    gcoll_engine_ *e = parent->engine;
    uint64_t *words = table + GCOLL_ID_WORDS_;
    const uint32_t colour = (uint32_t)(words[parent->rank] >> 32);
    int *ranks = (int *)(words + parent->size), size = 0;
    size_t bit;
    GCOLL_TRY_(gcoll_split_choose_id_(parent, (const gcoll_split_ids_ *)table, &bit));
    if (colour == (uint32_t)GCOLL_NO_COLOUR)
        return GCOLL_OK;
    for (int r = 0; r < parent->size; r++)
        if (words[r] >> 32 == colour)
            words[size++] = words[r] << 32 | (uint64_t)r;
    qsort(words, (size_t)size, sizeof *words, gcoll_compare_words_);
    for (int i = 0; i < size; i++)
        ranks[i] = (int)(words[i] & UINT32_MAX);
    GCOLL_TRY_(gcoll_team_derive_(parent, gcoll_first_split_id_(e) + bit, ranks, size, team));
    e->splitting.ids.taken[bit / 64] |= UINT64_C(1) << bit % 64;
    return GCOLL_OK;
}

/** Starts a split, which gcoll_team_split_test finishes. It counts as an untagged call of the
 *  parent's. The teams on one transport take one split at a time. */
GCOLL_API gcoll_status gcoll_team_split_start(gcoll_team *parent, int colour, int key)
{
    GCOLL_TRY_(gcoll_team_usable_(parent));
    GCOLL_TRY_(gcoll_team_divisible_(parent));
    gcoll_splitting_ *s = &parent->engine->splitting;
    const size_t size = (size_t)parent->size, words = GCOLL_ID_WORDS_ + size;
    if (colour < GCOLL_NO_COLOUR)
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                           "colour %d is negative, and is not GCOLL_NO_COLOUR", colour);
    if (s->parent)
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT,
                           "a split on this transport has yet to be tested to its end");
    GCOLL_TRY_(gcoll_reserve_(parent, &s->table, GCOLL_ALLOCATOR_,
                              words * sizeof(uint64_t) + size * sizeof(int)));
    uint64_t *table = (uint64_t *)memset(s->table.start, 0, words * sizeof(uint64_t));
    memcpy(table, &s->ids, sizeof s->ids);
    table[GCOLL_ID_WORDS_ + parent->rank] =
        (uint64_t)colour << 32 | (uint64_t)((int64_t)key - INT32_MIN);
    const gcoll_args args = gcoll_spreading_(parent, table, words, GCOLL_BOR);
    GCOLL_TRY_(gcoll_start(parent, &args, &s->request));
    s->parent = parent;
    return GCOLL_OK;
}

/** Advances a split. Once it stops answering GCOLL_IN_PROGRESS, `*team` is the new team; or null,
 *  after an error or for GCOLL_NO_COLOUR. */
GCOLL_API gcoll_status gcoll_team_split_test(gcoll_team *parent, gcoll_team **team)
{
    gcoll_splitting_ *s = parent ? &parent->engine->splitting : NULL;
    if (!s || !team)
        return gcoll_team_accepts_(parent, team, "team");
    *team = NULL;
    if (s->parent != parent)
        return GCOLL_FAIL_(&parent->error, GCOLL_ERR_ARGUMENT, "no split of this team has started");
    const gcoll_status status = gcoll_test(s->request);
    if (status == GCOLL_IN_PROGRESS)
        return status;
    gcoll_request_free(s->request);
    s->parent = NULL;
    if (status == GCOLL_OK)
        return gcoll_split_end_(parent, (uint64_t *)(void *)s->table.start, team);
    gcoll_split_abandon_(s);
    return status;
}

/** All the parent's ranks call this. Those of one `colour`, from 0 up, become a team, in the order
 *  of their keys and then of their ranks. GCOLL_NO_COLOUR gives null. */
GCOLL_API gcoll_status gcoll_team_split(gcoll_team *parent, int colour, int key, gcoll_team **team)
{
    GCOLL_TRY_(gcoll_team_accepts_(parent, team, "team"));
    *team = NULL;
    GCOLL_TRY_(gcoll_team_split_start(parent, colour, key));
    gcoll_wait(parent->engine->splitting.request);
    return gcoll_team_split_test(parent, team);
}

#endif
