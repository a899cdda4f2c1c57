/* The world's transport until its ranks have met. It finds their nodes and connects cuda_ipc or shm
 * inside those and ucp between them, and then gives way to the one that is needed, or to both.
 * Every rank takes each step, and learns of any failure in it. */
#ifndef GCOLL_TRANSPORT_CHOICE_H
#define GCOLL_TRANSPORT_CHOICE_H

#include "choice/names.h"
#include "choice/nodes.h"
#include "cuda_ipc.h"
#include "mixed.h"

#if __has_include(<ucp/api/ucp.h>)
#include <ucp/api/ucp_version.h>
#if UCP_API_VERSION >= UCP_VERSION(1, 13)
#include "ucp.h"
#endif
#endif

enum { GCOLL_CHOICE_GREET_, GCOLL_CHOICE_LEAD_, GCOLL_CHOICE_NEAR_, GCOLL_CHOICE_FAR_ };

typedef struct gcoll_choice_ {
    gcoll_bootstrap bootstrap;
    gcoll_config config;
    gcoll_error_ error;
    uint64_t named; /* The transports. */
    int stage, socket;
    int *nodes, node_count;
    gcoll_transport near, far; /* A null context unless it is open. */
    gcoll_status near_status;  /* Of this rank's part in connecting that. */
    gcoll_status verdict;      /* Of the last swap of reports. */
    gcoll_status broken;       /* The bootstrap's failure, under a node's allgather. */
    gcoll_report_ report, *reports;
} gcoll_choice_;

/* Swaps reports. One of a failure is the verdict; what this gives is the bootstrap's. */
static inline gcoll_status gcoll_choice_confer_(gcoll_choice_ *c)
{
    GCOLL_TRY_(gcoll_gather_(&c->bootstrap, &c->report, c->reports, sizeof c->report, &c->error));
    c->verdict = gcoll_first_failure_(c->reports, c->bootstrap.size, &c->error);
    return GCOLL_OK;
}

/* Goes on with every rank as a node of its own. */
static inline gcoll_status gcoll_choice_part_(gcoll_choice_ *c)
{
    for (c->node_count = 0; c->node_count < c->bootstrap.size; c->node_count++)
        c->nodes[c->node_count] = c->node_count;
    c->stage = GCOLL_CHOICE_FAR_;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_choice_greet_(gcoll_choice_ *c)
{
    GCOLL_TRY_(gcoll_choice_confer_(c));
    GCOLL_TRY_(c->verdict);
    for (int i = 0; i < c->bootstrap.size; i++)
        if (c->reports[i].words[1] != c->reports[0].words[1])
            return GCOLL_FAIL_(&c->error, GCOLL_ERR_MISMATCH,
                               "ranks 0 and %d differ in GCOLL_TRANSPORTS or the config's "
                               "transports, which must be the same on all",
                               i);
    if (c->named == GCOLL_USE_UCP_)
        return gcoll_choice_part_(c);
    c->report.words[0] = (uint64_t)gcoll_find_leader_(c->socket, c->reports, c->bootstrap.rank);
    c->report.words[1] = 0;
    c->stage++;
    return GCOLL_OK;
}

typedef char gcoll_a_report_holds_a_card_[sizeof(gcoll_shm_card_) <= sizeof(gcoll_error_) ? 1 : -1];

/* The allgather of a node. All nodes take their turns together, in the reports of all ranks. */
static inline gcoll_status gcoll_choice_allgather_(void *context, const void *mine, void *all,
                                                   size_t bytes)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    c->report.status = GCOLL_IN_PROGRESS;
    memcpy(c->report.why.text, mine, bytes);
    const gcoll_status status = gcoll_choice_confer_(c);
    c->broken = status < 0 ? status : GCOLL_OK;
    GCOLL_TRY_(status);
    GCOLL_TRY_(c->verdict);
    for (int i = 0; i < c->bootstrap.size; i++)
        if (c->nodes[i] == c->nodes[c->bootstrap.rank])
            all = (char *)memcpy(all, c->reports[i].why.text, bytes) + bytes;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_choice_open_near_(gcoll_choice_ *c)
{
    const int rank = c->bootstrap.rank;
    gcoll_bootstrap node = {sizeof node, 0, 0, gcoll_choice_allgather_, c};
    gcoll_transport near;
    for (int i = 0; i < c->bootstrap.size; i++) {
        node.size += c->nodes[i] == c->nodes[rank];
        node.rank += c->nodes[i] == c->nodes[rank] && i < rank;
    }
    GCOLL_TRY_(c->named && !(c->named & GCOLL_USE_CUDA_IPC_)
                   ? gcoll_shm_open(&node, &c->config, &near)
                   : gcoll_cuda_ipc_open(&node, &c->config, &near));
    ((gcoll_shm_ *)near.context)->card.rank = rank;
    c->near = near;
    c->near_status = GCOLL_IN_PROGRESS;
    c->stage++;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_choice_lead_(gcoll_choice_ *c)
{
    GCOLL_TRY_(gcoll_choice_confer_(c));
    gcoll_close_(&c->socket);
    c->node_count = gcoll_group_by_leader_(c->reports, c->bootstrap.size, c->nodes);
    if (c->node_count > 1 && c->named && !(c->named & GCOLL_USE_UCP_))
        return GCOLL_FAIL_(&c->error, GCOLL_ERR_UNSUPPORTED,
                           "the ranks are on %d nodes that share no memory, and the transports "
                           "that are named leave out ucp",
                           c->node_count);
    if (c->node_count > 1 && c->node_count == c->bootstrap.size)
        return gcoll_choice_part_(c);
    const gcoll_status status = gcoll_choice_open_near_(c);
    return status == GCOLL_OK ? status : GCOLL_FAIL_(&c->error, status, "shm could not be opened");
}

static inline bool gcoll_choice_waits_(const gcoll_choice_ *c)
{
    for (int i = 0; i < c->bootstrap.size; i++)
        if (c->reports[i].status == GCOLL_IN_PROGRESS)
            return true;
    return false;
}

/* A rank whose node has ended keeps reporting so until all have, or one has failed. */
static inline gcoll_status gcoll_choice_near_(gcoll_choice_ *c)
{
    if (c->near_status == GCOLL_IN_PROGRESS) {
        c->near_status = c->near.connect(c->near.context);
        GCOLL_TRY_(c->broken);
        const char *why = c->near.error(c->near.context);
        if (c->near_status == GCOLL_IN_PROGRESS)
            return GCOLL_FAIL_(&c->error, GCOLL_IN_PROGRESS, "%s", why);
        c->report.status = GCOLL_FAIL_(&c->report.why, c->near_status, "%s", why);
    }
    while (c->verdict == GCOLL_OK) {
        GCOLL_TRY_(gcoll_choice_confer_(c));
        if (!gcoll_choice_waits_(c))
            break;
    }
    c->stage++;
    if (c->verdict == GCOLL_OK || !(c->named & GCOLL_USE_UCP_))
        return c->verdict;
    gcoll_write_error_(&c->report.why, "using ucp alone, because %.360s", c->error.text);
    if (c->bootstrap.rank == 0)
        gcoll_log_(&c->config, c->report.why.text);
    gcoll_shut_(&c->near);
    return gcoll_choice_part_(c);
}

static inline gcoll_status gcoll_choice_open_far_(gcoll_choice_ *c)
{
#ifdef GCOLL_TRANSPORT_UCP_H
    gcoll_transport far;
    const gcoll_status status = gcoll_ucp_open(&c->bootstrap, &c->config, &far);
    if (status != GCOLL_OK)
        return GCOLL_FAIL_(&c->error, status, "ucp could not be opened");
    c->far = far;
    return GCOLL_OK;
#else
    c->report.status = GCOLL_FAIL_(&c->report.why, GCOLL_ERR_UNSUPPORTED,
                                   "ucp is unavailable on rank %d, because the program was "
                                   "compiled without the headers of UCX 1.13 or later",
                                   c->bootstrap.rank);
    GCOLL_TRY_(gcoll_choice_confer_(c)); /* As ranks that have ucp do first. */
    return gcoll_first_failure_(c->reports, c->bootstrap.size, &c->error);
#endif
}

static inline gcoll_status gcoll_choice_far_(gcoll_choice_ *c)
{
    const gcoll_bootstrap *b = &c->bootstrap;
    if (c->near.context && c->node_count == 1)
        return GCOLL_OK;
    if (!c->far.context)
        GCOLL_TRY_(gcoll_choice_open_far_(c));
    const gcoll_status status = c->far.connect(c->far.context);
    if (status != GCOLL_OK)
        return GCOLL_FAIL_(&c->error, status, "%s", c->far.error(c->far.context));
    if (!c->near.context)
        return GCOLL_OK;
    if (gcoll_mix_(&c->near, &c->far, c->nodes, b->rank, b->size, &c->config.allocator, &c->far))
        return GCOLL_FAIL_(&c->error, GCOLL_ERR_MEMORY, "no memory for the team's transport");
    c->near.context = NULL;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_choice_connect_(void *context)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    if (c->stage == GCOLL_CHOICE_GREET_)
        GCOLL_TRY_(gcoll_choice_greet_(c));
    if (c->stage == GCOLL_CHOICE_LEAD_)
        GCOLL_TRY_(gcoll_choice_lead_(c));
    if (c->stage == GCOLL_CHOICE_NEAR_)
        GCOLL_TRY_(gcoll_choice_near_(c));
    return gcoll_choice_far_(c);
}

static inline gcoll_status gcoll_choice_close_(void *context)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    const gcoll_allocator allocator = c->config.allocator;
    if (!gcoll_shut_(&c->far) || !gcoll_shut_(&c->near))
        return GCOLL_IN_PROGRESS;
    gcoll_close_(&c->socket);
    gcoll_release_(&allocator, c);
    return GCOLL_OK;
}

static inline void gcoll_choice_give_way_(void *context, gcoll_transport *chosen, int *nodes)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    *chosen = c->far.context ? c->far : c->near;
    if (nodes)
        memcpy(nodes, c->nodes, (size_t)c->bootstrap.size * sizeof *nodes);
    c->near.context = c->far.context = NULL;
    gcoll_choice_close_(c);
}

static inline const char *gcoll_choice_error_(void *context)
{
    return ((gcoll_choice_ *)context)->error.text;
}

static inline gcoll_status gcoll_choice_open_(const gcoll_bootstrap *bootstrap,
                                              const gcoll_config *config,
                                              gcoll_transport *transport)
{
    const gcoll_config complete = gcoll_config_complete_(config);
    gcoll_bootstrap b;
    GCOLL_TRY_(gcoll_adopt_bootstrap_(&b, bootstrap, &complete, transport));
    gcoll_choice_ *c = (gcoll_choice_ *)gcoll_allocate_zeroed_(
        &complete.allocator, sizeof *c + (size_t)b.size * (sizeof c->report + sizeof *c->nodes));
    if (!c)
        return gcoll_log_(&complete, "no memory to meet the other ranks"), GCOLL_ERR_MEMORY;
    c->bootstrap = b;
    c->config = complete;
    c->reports = (gcoll_report_ *)(c + 1);
    c->nodes = (int *)(c->reports + b.size);
    c->report.status = gcoll_read_transports_(&complete, b.rank, &c->named, &c->report.why);
    c->report.words[1] = c->named;
    if (gcoll_shm_listen_(&c->report.words[0], &c->socket) && c->named != GCOLL_USE_UCP_)
        c->report.status =
            GCOLL_FAIL_(&c->report.why, GCOLL_ERR_SYSTEM,
                        "rank %d could not open a Unix socket: %s", b.rank, strerror(errno));
    memset(transport, 0, sizeof *transport);
    transport->context = c;
    transport->close = gcoll_choice_close_;
    transport->connect = gcoll_choice_connect_;
    transport->error = gcoll_choice_error_;
    transport->give_way_ = gcoll_choice_give_way_;
    return GCOLL_OK;
}

#endif
