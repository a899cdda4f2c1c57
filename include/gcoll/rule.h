/* The rules that choose among algorithms, and how one is written. tune.h reads that form. */
#ifndef GCOLL_RULE_H
#define GCOLL_RULE_H

#include "algorithm.h"
#include "text.h"

/** What a rule may ask of a call. Of the conditions that it has in a group, one must hold. */
enum gcoll_condition {
    GCOLL_IF_UNDECLARED = 1,      /**< The call's `memory` is GCOLL_MEMORY_DETECT, */
    GCOLL_IF_HOST = 2,            /**< GCOLL_MEMORY_HOST, */
    GCOLL_IF_CUDA = 4,            /**< or GCOLL_MEMORY_CUDA. All ranks must then declare alike. */
    GCOLL_IF_ONE_NODE = 8,        /**< The team lies on one node, */
    GCOLL_IF_MANY_NODES = 16,     /**< or on several. */
    GCOLL_IF_FUSABLE = 32,        /**< The call may run as a fused kernel, */
    GCOLL_IF_UNFUSABLE = 64,      /**< or not. */
    GCOLL_IF_NET_MULTICAST = 128, /**< The team has multicast between nodes. */
    GCOLL_IF_EVEN_BLOCKS = 256,   /**< It is the collective itself, */
    GCOLL_IF_UNEVEN_BLOCKS = 512  /**< or its v form. */
};

/* In the order of their bits. The last two are written as collectives. */
#define GCOLL_CONDITION_NAMES_                                                                     \
    "undeclared,host,cuda,one_node,many_nodes,fusable,unfusable,net_multicast"

/** When to use an algorithm. A call takes the first rule that covers it and whose algorithm can
 *  serve it. A list of rules ends with a null algorithm. Lists are arrays, so a rule never grows; a
 * new condition is a new bit. */
typedef struct gcoll_rule {
    const gcoll_algorithm *algorithm; /**< What to run. */
    size_t min_bytes, max_bytes;      /**< Of `count` elements; 0 for no limit. */
    int min_ranks, max_ranks;         /**< Likewise. */
    int radix;                        /**< 0 for the algorithm's default. */
    unsigned conditions;              /**< A set of gcoll_condition. */
} gcoll_rule;

/* Those of a rule's conditions that fail a call, of which the `facts` hold. */
static inline unsigned gcoll_unmet_(const gcoll_rule *rule, unsigned facts)
{
    static const unsigned groups[] = {GCOLL_IF_UNDECLARED | GCOLL_IF_HOST | GCOLL_IF_CUDA,
                                      GCOLL_IF_ONE_NODE | GCOLL_IF_MANY_NODES,
                                      GCOLL_IF_FUSABLE | GCOLL_IF_UNFUSABLE, GCOLL_IF_NET_MULTICAST,
                                      GCOLL_IF_EVEN_BLOCKS | GCOLL_IF_UNEVEN_BLOCKS};
    unsigned unmet = rule->conditions;
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        unmet &= rule->conditions & facts & groups[i] ? ~groups[i] : ~0u;
    return unmet;
}

static inline unsigned gcoll_form_condition_(gcoll_collective collective)
{
    return gcoll_is_v_form_(collective) ? GCOLL_IF_UNEVEN_BLOCKS : GCOLL_IF_EVEN_BLOCKS;
}

static inline unsigned gcoll_memory_condition_(gcoll_memory memory)
{
    return memory == GCOLL_MEMORY_CUDA   ? GCOLL_IF_CUDA
           : memory == GCOLL_MEMORY_HOST ? GCOLL_IF_HOST
                                         : GCOLL_IF_UNDECLARED;
}

/* Whether a rule is for a collective. */
static inline bool gcoll_rule_names_(const gcoll_rule *rule, gcoll_collective collective)
{
    const unsigned forms = rule->conditions & (GCOLL_IF_EVEN_BLOCKS | GCOLL_IF_UNEVEN_BLOCKS);
    return rule->algorithm->collective == gcoll_collective_base(collective) &&
           (!forms || forms & gcoll_form_condition_(collective));
}

/* Why an algorithm cannot serve a collective, whatever the call; or null. */
static inline const char *gcoll_form_objection_(const gcoll_algorithm *algorithm,
                                                gcoll_collective collective)
{
    if (algorithm->collective != gcoll_collective_base(collective) || !algorithm->write)
        return "is not an algorithm for this collective";
    if ((algorithm->traits & GCOLL_NEEDS_EQUAL_BLOCKS) && gcoll_is_v_form_(collective))
        return "needs blocks of equal lengths";
    if (gcoll_has_local_counts_(collective) && !(algorithm->traits & GCOLL_DIRECT))
        return "needs every rank to know the lengths of all blocks";
    return NULL;
}

/* As in allreduce:0-4k:[2-8]:@ring. */
__attribute__((cold)) static inline void gcoll_say_rule_(gcoll_error_ *s, const gcoll_rule *rule)
{
    const char *gap = "";
    for (int i = 0; i < GCOLL_COLLECTIVE_COUNT; i++) {
        const gcoll_collective c = (gcoll_collective)i;
        if (gcoll_rule_names_(rule, c) && !gcoll_form_objection_(rule->algorithm, c))
            gcoll_say_(s, "%s%s", gap, gcoll_collective_name(c)), gap = ",";
    }
    if (rule->min_bytes || rule->max_bytes) {
        gcoll_say_(s, ":");
        gcoll_say_size_(s, rule->min_bytes);
        gcoll_say_(s, "-%s", rule->max_bytes ? "" : "inf");
    }
    if (rule->max_bytes)
        gcoll_say_size_(s, rule->max_bytes);
    if (rule->conditions % GCOLL_IF_EVEN_BLOCKS)
        gcoll_say_(s, ":");
    gcoll_say_names_(s, GCOLL_CONDITION_NAMES_, rule->conditions, ",");
    if (rule->max_ranks)
        gcoll_say_(s, ":[%d-%d]", rule->min_ranks ? rule->min_ranks : 1, rule->max_ranks);
    else if (rule->min_ranks)
        gcoll_say_(s, ":[%d-inf]", rule->min_ranks);
    gcoll_say_(s, ":@%s", rule->algorithm->name);
    if (rule->radix)
        gcoll_say_(s, ":radix=%d", rule->radix);
}

#endif
