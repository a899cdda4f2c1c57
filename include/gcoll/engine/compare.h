/* The checking mode. Before a collective, and with its tag, the ranks unite their ledgers, in which
 * each has filled in a row with the facts of its call. So all of them find the same differences. */
#ifndef GCOLL_ENGINE_COMPARE_H
#define GCOLL_ENGINE_COMPARE_H

#include "../text.h"
#include "failure.h"
#include "spread.h"
#include "tags.h"

enum {
    GCOLL_FACT_COLLECTIVE_,
    GCOLL_FACT_COUNT_,
    GCOLL_FACT_TYPE_, /* For a custom reducer, GCOLL_TYPE_COUNT more than its element's size. */
    GCOLL_FACT_OP_,
    GCOLL_FACT_ROOT_,
    GCOLL_FACT_COUNTS_, /* From here on, hashes. */
    GCOLL_FACT_ALGORITHM_,
    GCOLL_FACTS_
};

/* Fused kernels compare their calls themselves. */
static inline bool gcoll_is_compared_(const gcoll_request *r)
{
    return r->team->engine->config.check && r->team->status == GCOLL_OK && !r->fused &&
           gcoll_matching_of_(r) != GCOLL_BY_PEER_ && r->args.collective != GCOLL_REDUCE_LOCAL;
}

/* What does not bear on a call stays 0. */
static inline void gcoll_fill_row_(const gcoll_request *r, uint64_t *row)
{
    const gcoll_args *a = &r->args;
    const gcoll_algorithm *algorithm = r->schedule->algorithm;
    const bool listed = gcoll_is_v_form_(a->collective), moves = a->collective != GCOLL_BARRIER;
    row[GCOLL_FACT_COLLECTIVE_] = a->collective;
    row[GCOLL_FACT_COUNT_] = moves && !listed ? a->count : 0;
    if (moves)
        row[GCOLL_FACT_TYPE_] = a->reducer ? GCOLL_TYPE_COUNT + r->extent.element : (size_t)a->type;
    if (gcoll_collective_reduces(a->collective))
        row[GCOLL_FACT_OP_] = a->reducer ? GCOLL_OP_COUNT : a->op;
    row[GCOLL_FACT_ROOT_] = (uint64_t)r->schedule->plan.root;
    for (int i = 0; listed && !gcoll_has_local_counts_(a->collective) && i < r->team->size; i++)
        row[GCOLL_FACT_COUNTS_] = gcoll_hash_(
            row[GCOLL_FACT_COUNTS_] + 1, &r->layout.spans[GCOLL_OUT_][i].bytes, sizeof(size_t));
    if (!gcoll_is_paired_(a->collective))
        row[GCOLL_FACT_ALGORITHM_] = gcoll_hash_((uint64_t)gcoll_request_radix_(r) + 1,
                                                 algorithm->name, strlen(algorithm->name));
}

static inline void gcoll_say_fact_(gcoll_error_ *s, int fact, uint64_t value, bool first)
{
    if (fact >= GCOLL_FACT_COUNTS_)
        gcoll_say_(s, first ? "one" : "another");
    else if (fact == GCOLL_FACT_COLLECTIVE_)
        gcoll_say_(s, "%s", gcoll_collective_name((gcoll_collective)value));
    else if (fact == GCOLL_FACT_OP_)
        gcoll_say_(s, "%s", value < GCOLL_OP_COUNT ? gcoll_op_name((gcoll_op)value) : "custom");
    else if (fact != GCOLL_FACT_TYPE_)
        gcoll_say_(s, "%llu", (unsigned long long)value);
    else if (value < GCOLL_TYPE_COUNT)
        gcoll_say_(s, "%s", gcoll_type_name((gcoll_type)value));
    else
        gcoll_say_(s, "custom, of %llu bytes,", (unsigned long long)value - GCOLL_TYPE_COUNT);
}

/* Says who has which value of a fact, for the first few. `column` is the fact in rank 0's row. */
static inline void gcoll_say_factions_(gcoll_team *team, const uint64_t *column, int fact)
{
    static const char *const names[GCOLL_FACTS_] = {
        "collective", "count", "type", "operator", "root", "list of counts", "algorithm or radix"};
    const size_t size = (size_t)team->size;
    uint64_t said[3];
    gcoll_say_(&team->error, "; the %s is ", names[fact]);
    for (size_t i = 0, count = 0, seen; i < size; i++) {
        const uint64_t value = column[i * GCOLL_FACTS_];
        for (seen = 0; seen < count && said[seen] != value;)
            seen++;
        if (seen < count)
            continue;
        if (count == sizeof said / sizeof *said) {
            gcoll_say_(&team->error, ", and so on");
            return;
        }
        for (size_t j = i; j < size; j++)
            team->marks[j] = column[j * GCOLL_FACTS_] == value;
        gcoll_say_(&team->error, "%s", count ? " but " : "");
        gcoll_say_fact_(&team->error, fact, value, !count);
        gcoll_say_(&team->error, " on ");
        gcoll_say_ranks_(&team->error, team->marks, team->size);
        said[count++] = value;
    }
}

/* Follows the uniting of the ledgers. It leaves out differences that may only follow from others.
 */
__attribute__((cold)) static inline gcoll_status gcoll_judge_ledger_(const gcoll_request *r)
{
    gcoll_team *team = r->team;
    const uint64_t *ledger = (const uint64_t *)(const void *)r->ledger.start;
    const uint64_t *own = ledger + (size_t)team->rank * GCOLL_FACTS_;
    int peer = -1;
    for (int fact = 0; fact < (peer < 0 ? GCOLL_FACTS_ : GCOLL_FACT_COUNTS_); fact++) {
        int other = 0;
        while (other < team->size &&
               ledger[(size_t)other * GCOLL_FACTS_ + (size_t)fact] == own[fact])
            other++;
        if (other == team->size)
            continue;
        if (peer < 0)
            gcoll_write_error_(&team->error, "%s: the ranks' calls differ",
                               gcoll_collective_name((gcoll_collective)*own));
        peer = peer < 0 ? other : peer;
        gcoll_say_factions_(team, ledger + fact, fact);
        if (fact == GCOLL_FACT_COLLECTIVE_)
            break;
    }
    if (peer >= 0)
        gcoll_team_stop_(team, GCOLL_ERR_MISMATCH, peer);
    return team->status;
}

#endif
