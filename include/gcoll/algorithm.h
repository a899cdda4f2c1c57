/* Algorithms as data, and the making of their plans. */
#ifndef GCOLL_ALGORITHM_H
#define GCOLL_ALGORITHM_H

#include "nodes.h"

/** What an algorithm needs, and what it claims. `gcoll-lab check` proves the claims. */
enum gcoll_trait {
    GCOLL_NEEDS_MULTICAST = 1,    /**< The transport must have it. */
    GCOLL_NEEDS_EQUAL_BLOCKS = 2, /**< It moves data between different ranks' blocks. */
    GCOLL_KEEPS_ORDER = 4,        /**< Rank order; without it the operator must commute. */
    GCOLL_SAME_BITS = 8,          /**< All ranks of an allreduce get the same bits. */
    GCOLL_RING_ONLY = 16,         /**< It sends only to rank + 1. */
    GCOLL_USES_NODES = 32,        /**< Its plans depend on which ranks share a node; see nodes.h. */
    GCOLL_NEEDS_POWER_OF_TWO = 64, /**< Ranks. */
    GCOLL_NEEDS_EVEN_SIZE = 128,   /**< Or one rank. */
    /** Each block goes straight from its owner to the rank that it is for, so no other need know
     *  its length. Alltoallv, gatherv and scatterv need this. */
    GCOLL_DIRECT = 256,
    /** Each result is one reduce step over its inputs in rank order, so it is rounded once. */
    GCOLL_REPRODUCIBLE = 512,
    /** Its radix is the number of blocks in a pipeline, and may exceed the team's size. */
    GCOLL_PIPELINED = 1024
};

enum { GCOLL_LONGEST_PIPELINE_ = 4096 };

/* A fused kernel does what these algorithms do; one with the second, in two shots. */
enum { GCOLL_FUSES_ = 1 << 29, GCOLL_FUSES_TWICE_ = 1 << 30 };

/** An algorithm for one collective. It must outlive all teams on a transport that runs it. */
typedef struct gcoll_algorithm {
    size_t struct_size;          /**< sizeof this struct, or 0 for this header's. */
    const char *name;            /**< Unique among its collective's algorithms. */
    gcoll_collective collective; /**< What it does. */
    void (*write)(gcoll_plan *); /**< Writes one rank's plan. */
    unsigned traits;             /**< A set of gcoll_trait. */
    int radix;                   /**< Its default radix; 0 if it has none. */

    /* For the lab; each may be null. docs/prover.md has the language of the formulas. */
    const char *source; /**< Where it was published. */
    const char *rounds; /**< A formula for the longest chain of rounds that have messages. */
    const char *bytes;  /**< A formula for the most that a rank sends. */
} gcoll_algorithm;

/* All of a built-in algorithm's fields, from its name on. C++17 cannot name them. */
#define GCOLL_ALGORITHM_(...)                                                                      \
    {                                                                                              \
        0, __VA_ARGS__                                                                             \
    }

/** Whether an algorithm has plans for a team of `size` ranks. */
GCOLL_API bool gcoll_algorithm_takes(const gcoll_algorithm *algorithm, int size)
{
    return !(algorithm->traits & GCOLL_NEEDS_POWER_OF_TWO && size & (size - 1)) &&
           !(algorithm->traits & GCOLL_NEEDS_EVEN_SIZE && size % 2 && size > 1);
}

/* The algorithm of that name for `collective`, in a list that ends with null; or null. */
static inline const gcoll_algorithm *gcoll_algorithm_among_(const gcoll_algorithm *const *list,
                                                            gcoll_collective collective,
                                                            const char *name)
{
    for (; list && name && *list; list++)
        if ((*list)->collective == gcoll_collective_base(collective) && (*list)->name &&
            !strcmp((*list)->name, name))
            return *list;
    return NULL;
}

/* What is wrong with a team that it does not take. */
static inline const char *gcoll_size_objection_(const gcoll_algorithm *algorithm)
{
    return algorithm->traits & GCOLL_NEEDS_POWER_OF_TWO ? "needs a power of two of ranks"
                                                        : "needs an even number of ranks";
}

/* Everything that a plan depends on, besides its algorithm. */
typedef struct gcoll_case_ {
    int rank, size, root;
    int radix;     /* 0 for the default. */
    bool in_place; /* Always, for a broadcast; see gcoll_may_be_in_place_. */
    const int *nodes;
    bool coarse;
} gcoll_case_;

static inline void gcoll_plan_free_(gcoll_plan *p)
{
    gcoll_array_ *arrays[] = {&p->sends_,    &p->receives_, &p->steps_,
                              &p->operands_, &p->rounds_,   &p->list_};
    for (size_t i = 0; i < sizeof arrays / sizeof arrays[0]; i++)
        gcoll_release_(p->allocator_, arrays[i]->items);
}

/* Calls the algorithm, with the tables that last only so long. */
static inline void gcoll_plan_write_(const gcoll_algorithm *algorithm, gcoll_plan *p)
{
    const bool nodes = algorithm->traits & GCOLL_USES_NODES;
    p->tails_ =
        (int *)gcoll_allocate_zeroed_(p->allocator_, 2 * ((size_t)p->size + 1) * sizeof(int));
    p->census_ = nodes ? gcoll_census_take_(p) : NULL;
    if (!p->tails_ || (nodes && !p->census_))
        gcoll_plan_fault_(p, GCOLL_ERR_MEMORY, "found no memory for its plan");
    else
        algorithm->write(p);
    gcoll_release_(p->allocator_, p->tails_);
    gcoll_release_(p->allocator_, p->census_);
}

/* Runs an algorithm. The plan is to be freed even if this fails; its `fault_` then says why. */
static inline gcoll_status gcoll_plan_make_(const gcoll_algorithm *algorithm, const gcoll_case_ *c,
                                            const gcoll_allocator *allocator, gcoll_plan *p)
{
    const gcoll_collective collective = algorithm->collective;
    const int radix = c->radix && algorithm->radix ? c->radix : algorithm->radix;
    const int most = algorithm->traits & GCOLL_PIPELINED ? (int)GCOLL_LONGEST_PIPELINE_
                     : c->size > 2                       ? c->size
                                                         : 2;
    memset(p, 0, sizeof *p);
    p->struct_size = sizeof *p;
    p->collective = collective;
    p->rank = c->rank;
    p->size = c->size;
    p->root = c->root;
    p->radix = radix < most ? radix : most;
    p->in_place = c->in_place;
    p->name_ = algorithm->name;
    p->nodes_ = c->nodes;
    p->blocks = gcoll_per_rank_(collective) ? c->size : 1;
    p->pipelined_ = algorithm->traits & GCOLL_PIPELINED;
    p->coarse_ = c->coarse;
    p->allocator_ = allocator;
    p->culprit_ = gcoll_nowhere_();
    if (p->pipelined_ && !radix)
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "has GCOLL_PIPELINED but no default radix");
    else if (algorithm->radix && radix < 2)
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "is given a radix below 2");
    else if (!gcoll_algorithm_takes(algorithm, c->size))
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, gcoll_size_objection_(algorithm));
    else
        gcoll_plan_write_(algorithm, p);
    if (p->collective != collective || p->rank != c->rank || p->size != c->size ||
        p->root != c->root || p->in_place != c->in_place)
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "changes a field of its plan");
    gcoll_round(p);
    return p->status_;
}

#endif
