/* The rules that choose an algorithm when the caller does not, in the form of GCOLL_TUNE. */
#ifndef GCOLL_DEFAULTS_H
#define GCOLL_DEFAULTS_H

#include "engine/choose.h"
#include "tune.h"

/* Small calls take few rounds and large ones few bytes; plans in which every rank talks to every
 * other are for small teams. A rule that seems hidden by earlier ones takes what those cannot
 * serve: an operator that does not commute, reproducible mode, or a transport that is only a ring.
 */
/* clang-format off */
static const char *const gcoll_default_rules_[] = {
    /* Of the fused kernels, one shot has the fewest exchanges, and two shots the fewest bytes. */
    "allreduce:0-256k:fusable:[1-4]:@one_shot",
    "allreduce:0-64k:fusable:[1-8]:@one_shot",
    "allreduce:0-32k:fusable:@one_shot",
    "allreduce:fusable:@two_shot",
    "bcast:fusable:@multicast",
    "allgather:fusable:@direct",
    "alltoall:fusable:@direct",
    "reduce_scatter:fusable:@direct",

    /* A small broadcast would wait longer for its acknowledgements than it takes down a tree. An
     * allgather is no faster by multicast. */
    "bcast:0-8k:net_multicast:@node_knomial:radix=4",
    "bcast:net_multicast:@multicast",

    /* Small calls put the fewest messages on the network, and large ones the fewest bytes. On ucp,
     * a message of over 16 KiB waits for a receipt, which two halves of at most that do not. */
    "allreduce:0-16k:many_nodes:[1-2]:@one_shot",
    "allreduce:0-32k:many_nodes:[1-2]:@two_shot",
    "allreduce:0-256k:many_nodes:[1-2]:@one_shot",
    "allreduce:0-16k:many_nodes:@node_doubling",
    "allreduce:many_nodes:@node_bruck",
    "bcast:0-16k:many_nodes:@node_knomial:radix=4",
    "bcast:many_nodes:[1-2]:@node_knomial:radix=2",
    "bcast:0-256k:many_nodes:@node_circulant:radix=4",
    "bcast:0-4M:many_nodes:@node_circulant:radix=16",
    "bcast:many_nodes:@node_circulant:radix=64",
    "allgather,allgatherv:many_nodes:@node_bruck",
    "alltoall:0-256:many_nodes:[1-32]:@node_aggregated",
    "alltoall:0-32:many_nodes:[1-256]:@node_aggregated",
    "reduce_scatter,reduce_scatterv:many_nodes:@node_bruck",
    "barrier:many_nodes:@node_dissemination:radix=4",

    "allreduce:0-16k:[1-2]:@one_shot",
    "allreduce:0-8k:[1-4]:@one_shot",
    "allreduce:0-4k:[1-8]:@one_shot",
    "allreduce:[1-8]:@two_shot",
    "allreduce:0-16k:@circulant_short",       /* Never for floats. */
    "allreduce:0-16k:@recursive_doubling",
    "allreduce:0-256:@gathered",              /* Reproducible. */
    "allreduce:[1-32]:@two_shot",
    "allreduce:@circulant",
    "allreduce:@rabenseifner",                /* In order. */
    "allreduce:@two_shot",                    /* Reproducible. */
    "allreduce:@ring",
    "allreduce:@chain",                       /* In order, on a ring. */

    "bcast:[1-32]:@multicast",
    "bcast:0-16k:@knomial:radix=4",
    "bcast:[1-2]:@knomial:radix=2",
    "bcast:0-256k:@circulant:radix=4",
    "bcast:0-4M:@circulant:radix=16",
    "bcast:@circulant:radix=64",
    "bcast:0-16k:@chain:radix=2",             /* On a ring. */
    "bcast:@chain:radix=32",

    "allgather,allgatherv:[1-8]:@direct",
    "allgather,allgatherv:@circulant",
    "allgather,allgatherv:@ring",

    "alltoall,alltoallv:[1-16]:@direct",
    "alltoall:0-256:@bruck:radix=4",
    "alltoall,alltoallv:@pairwise",

    "reduce_scatter,reduce_scatterv:[1-32]:@direct",
    "reduce_scatter,reduce_scatterv:@circulant",
    "reduce_scatter,reduce_scatterv:@direct", /* In order, or reproducible. */
    "reduce_scatter,reduce_scatterv:@ring",

    "reduce:[1-2]:@direct",
    "reduce:0-16k:@ordered_tree:radix=4",
    "reduce:0-1k:@direct",                    /* Reproducible. */
    "reduce:[1-8]:@two_shot",
    "reduce:0-256k:@circulant:radix=4",
    "reduce:0-4M:@circulant:radix=16",
    "reduce:@circulant:radix=64",
    "reduce:0-256k:@ordered_tree:radix=2",    /* In order. */
    "reduce:@two_shot",                       /* In order, or reproducible. */
    "reduce:0-16k:@chain:radix=2",            /* On a ring. */
    "reduce:@chain:radix=32",

    "gather,gatherv:[1-16]:@direct",
    "gather:0-4k:@knomial:radix=4",
    "gather,gatherv:@direct",
    "gather:@ring",

    "scatter,scatterv:[1-16]:@direct",
    "scatter:0-4k:@knomial:radix=4",
    "scatter,scatterv:@direct",
    "scatter:@ring",

    "scan:[1-2]:@direct",
    "scan:0-4k:[1-8]:@direct",
    "scan:0-256k:@recursive_doubling",
    "scan:[1-64]:@chain:radix=64",
    "scan:@recursive_doubling",
    "scan:@direct",                           /* Reproducible. */
    "scan:@chain",                            /* On a ring. */

    "exscan:[1-2]:@direct",
    "exscan:0-4k:[1-8]:@direct",
    "exscan:0-256k:@recursive_doubling",
    "exscan:[1-64]:@chain:radix=64",
    "exscan:@recursive_doubling",
    "exscan:@direct",
    "exscan:@chain",

    "barrier:[1-8]:@dissemination:radix=8",
    "barrier:@dissemination:radix=4",
    "barrier:@ring",
    NULL};
/* clang-format on */

/* Adds a complete config's `tune` and the built-in rules to a book. Free it even if this fails. */
__attribute__((cold)) static inline gcoll_status
gcoll_fill_rulebook_(const gcoll_config *c, gcoll_rulebook_ *book, gcoll_error_ *error)
{
    const char *const tuned[] = {c->tune, NULL};
    gcoll_error_ why;
    gcoll_status status = c->tune ? gcoll_parse_rules_(tuned, c->algorithms, &c->allocator,
                                                       &book->lists[GCOLL_TUNED_RULES_], &why)
                                  : GCOLL_OK;
    if (status == GCOLL_OK)
        status = gcoll_parse_rules_(gcoll_default_rules_, NULL, &c->allocator,
                                    &book->lists[GCOLL_BUILTIN_RULES_], &why);
    if (status == GCOLL_ERR_MEMORY)
        return GCOLL_FAIL_(error, status, "no memory for a team's rules");
    return status ? GCOLL_FAIL_(error, status, "the config's tune %.380s", why.text) : GCOLL_OK;
}

#endif
