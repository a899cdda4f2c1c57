/* The world's transport until its ranks have met. It finds their nodes and connects cuda_ipc or shm
 * inside those and ucp or verbs between them, and then gives way to the one that is needed, or to
 * both. Every rank takes each step, and learns of any failure in it. */
#ifndef GCOLL_TRANSPORT_CHOICE_H
#define GCOLL_TRANSPORT_CHOICE_H

#include "../settings/values.h"
#include "choice/far.h"
#include "choice/nodes.h"
#include "cuda_ipc.h"
#include "mixed.h"

enum {
    GCOLL_CHOICE_GREET_,
    GCOLL_CHOICE_LEAD_,
    GCOLL_CHOICE_NEAR_,
    GCOLL_CHOICE_FAR_,
    GCOLL_CHOICE_GROUP_
};

typedef struct gcoll_choice_ {
    gcoll_bootstrap given, bootstrap; /* The latter notes a failure of the former. */
    gcoll_config config;
    gcoll_error_ error;
    uint64_t named; /* The transports. */
    int stage, socket;
    int *nodes, node_count;
    gcoll_transport near, far; /* A null context unless it is open. */
    gcoll_status near_status;  /* Of this rank's part in connecting that. */
    gcoll_status verdict;      /* Of the last swap of reports. */
    gcoll_status broken;       /* A failure that the others may not know of. */
    gcoll_report_ report, *reports;
} gcoll_choice_;

static inline gcoll_status gcoll_choice_relay_(void *context, const void *mine, void *all,
                                               size_t bytes)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    const gcoll_status status = c->given.allgather(c->given.context, mine, all, bytes);
    c->broken = status < 0 ? status : GCOLL_OK;
    return status;
}

/* Whether no rank is to share memory with another. */
static inline bool gcoll_choice_is_far_only_(const gcoll_choice_ *c)
{
    return c->named && !(c->named & GCOLL_USE_NEAR_);
}

/* Has rank 0 say what all go on with, after the failure in `error`. */
static inline void gcoll_choice_fall_back_(gcoll_choice_ *c, const char *how)
{
    gcoll_error_ sentence;
    gcoll_write_error_(&sentence, "using %s%s, because %.360s", gcoll_far_name_(c->named), how,
                       c->error.text);
    if (c->bootstrap.rank == 0)
        gcoll_warn_(&c->config, sentence.text);
}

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
    for (int i = 0; i < c->bootstrap.size; i++) {
        const uint64_t difference = c->reports[i].words[1] ^ c->reports[0].words[1];
        if (difference)
            return gcoll_setting_differs_(&c->config,
                                          (uint32_t)difference ? GCOLL_SETTING_TRANSPORTS_
                                                               : GCOLL_SETTING_MULTICAST_,
                                          0, i, &c->error);
    }
    if (gcoll_choice_is_far_only_(c))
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
    if (c->node_count > 1 && c->named && !(c->named & GCOLL_USE_FAR_))
        return GCOLL_FAIL_(&c->error, GCOLL_ERR_UNSUPPORTED,
                           "the ranks are on %d nodes that share no memory, and the transports "
                           "that are named leave out ucp and verbs",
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
    if (c->verdict == GCOLL_OK || !(c->named & GCOLL_USE_FAR_))
        return c->verdict;
    gcoll_choice_fall_back_(c, " alone");
    gcoll_shut_(&c->near);
    return gcoll_choice_part_(c);
}

/* A rank that lacks the transport takes the others' first step with them, to say so. */
static inline gcoll_status gcoll_choice_try_far_(gcoll_choice_ *c)
{
    const char *name = gcoll_far_name_(c->named);
    gcoll_status status =
        c->far.context ? GCOLL_OK : gcoll_far_open_(c->named, &c->bootstrap, &c->config, &c->far);
    if (status == GCOLL_ERR_UNSUPPORTED) {
        c->report.status = GCOLL_FAIL_(
            &c->report.why, status,
            "%s is unavailable on rank %d, because the program was compiled without the headers of "
            "%s",
            name, c->bootstrap.rank,
            c->named & GCOLL_USE_RDMA_ ? "libibverbs" : "UCX 1.13 or later");
        GCOLL_TRY_(gcoll_choice_confer_(c));
        return c->verdict;
    }
    if (status != GCOLL_OK)
        return c->broken = GCOLL_FAIL_(&c->error, status, "%s could not be opened", name);
    status = c->far.connect(c->far.context);
    return GCOLL_FAIL_(&c->error, status, "%s", c->far.error(c->far.context));
}

static inline gcoll_status gcoll_choice_far_(gcoll_choice_ *c)
{
    const gcoll_bootstrap *b = &c->bootstrap;
    gcoll_status status = gcoll_choice_try_far_(c);
    if (status < 0 && !c->broken && c->named & GCOLL_USE_RDMA_ && c->named & GCOLL_USE_UCP_) {
        c->named &= ~(uint64_t)GCOLL_USE_RDMA_;
        gcoll_choice_fall_back_(c, "");
        gcoll_shut_(&c->far);
        status = gcoll_choice_try_far_(c);
    }
    GCOLL_TRY_(status);
    c->stage++;
    if (!c->near.context)
        return GCOLL_OK;
    if (gcoll_mix_(&c->near, &c->far, c->nodes, b->rank, b->size, &c->config.allocator, &c->far))
        return GCOLL_FAIL_(&c->error, GCOLL_ERR_MEMORY, "no memory for the team's transport");
    c->near.context = NULL;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_choice_group_(gcoll_choice_ *c)
{
    gcoll_transport *far = &c->far;
    if (c->config.multicast == GCOLL_OFF)
        return GCOLL_OK;
    gcoll_status status = far->give_way_
                              ? GCOLL_OK
                              : gcoll_far_add_multicast_(c->named, &c->bootstrap, &c->config, far);
    if (status != GCOLL_OK)
        return GCOLL_FAIL_(&c->error, status, "multicast could not be opened");
    if ((status = far->connect(far->context)) != GCOLL_OK)
        return GCOLL_FAIL_(&c->error, status, "%s", far->error(far->context));
    far->give_way_(far->context, far, NULL);
    return GCOLL_OK;
}

__attribute__((cold)) static inline gcoll_status gcoll_choice_connect_(void *context)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    if (c->stage == GCOLL_CHOICE_GREET_)
        GCOLL_TRY_(gcoll_choice_greet_(c));
    if (c->stage == GCOLL_CHOICE_LEAD_)
        GCOLL_TRY_(gcoll_choice_lead_(c));
    if (c->stage == GCOLL_CHOICE_NEAR_)
        GCOLL_TRY_(gcoll_choice_near_(c));
    if (c->near.context && c->node_count == 1)
        return GCOLL_OK;
    if (c->stage == GCOLL_CHOICE_FAR_)
        GCOLL_TRY_(gcoll_choice_far_(c));
    return gcoll_choice_group_(c);
}

__attribute__((cold)) static inline gcoll_status gcoll_choice_close_(void *context)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    const gcoll_allocator allocator = c->config.allocator;
    if (!gcoll_shut_(&c->far) || !gcoll_shut_(&c->near))
        return GCOLL_IN_PROGRESS;
    gcoll_close_(&c->socket);
    gcoll_release_(&allocator, c);
    return GCOLL_OK;
}

static inline void gcoll_choice_tell_(const gcoll_choice_ *c)
{
    const bool far = c->far.context, near = !far || c->node_count < c->bootstrap.size;
    const bool plain = c->named && !(c->named & GCOLL_USE_CUDA_IPC_);
    gcoll_error_ s;
    gcoll_write_error_(&s, "rank %d of %d uses ", c->bootstrap.rank, c->bootstrap.size);
    if (near)
        gcoll_say_(&s, "shm%s within its node%s", plain ? "" : " and cuda_ipc",
                   far ? ", and " : "");
    if (far)
        gcoll_say_(&s, "%s%s between %d nodes", gcoll_far_name_(c->named),
                   c->far.broadcast ? " and multicast" : "", c->node_count);
    gcoll_log_at_(&c->config, gcoll_telling_level_(c->bootstrap.rank), "%s", s.text);
}

__attribute__((cold)) static inline void gcoll_choice_give_way_(void *context,
                                                                gcoll_transport *chosen, int *nodes)
{
    gcoll_choice_ *c = (gcoll_choice_ *)context;
    gcoll_choice_tell_(c);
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

/* A bad setting goes in the report, so that all ranks fail with it. */
static inline void gcoll_choice_take_(gcoll_choice_ *c, gcoll_status status, const char *why)
{
    if (status != GCOLL_OK)
        c->report.status =
            GCOLL_FAIL_(&c->report.why, status, "on rank %d, %.380s", c->bootstrap.rank, why);
    gcoll_parse_names_(gcoll_text_of_(c->config.transports), GCOLL_TRANSPORT_NAMES_, &c->named);
    c->report.words[1] = (uint64_t)c->config.multicast << 32 | c->named;
}

/* The config's texts must last until the transport is closed. `status` is how the reading of its
 * settings went, and `why` the sentence if that failed. */
__attribute__((cold)) static inline gcoll_status
gcoll_choice_open_(const gcoll_bootstrap *bootstrap, const gcoll_config *complete,
                   gcoll_status status, const char *why, gcoll_transport *transport)
{
    gcoll_bootstrap b;
    GCOLL_TRY_(gcoll_adopt_bootstrap_(&b, bootstrap, complete, transport));
    gcoll_choice_ *c = (gcoll_choice_ *)gcoll_allocate_zeroed_(
        &complete->allocator, sizeof *c + (size_t)b.size * (sizeof c->report + sizeof *c->nodes));
    if (!c)
        return gcoll_log_(complete, "no memory to meet the other ranks"), GCOLL_ERR_MEMORY;
    c->given = c->bootstrap = b;
    c->bootstrap.allgather = gcoll_choice_relay_;
    c->bootstrap.context = c;
    c->reports = (gcoll_report_ *)(c + 1);
    c->nodes = (int *)(c->reports + b.size);
    c->config = *complete;
    gcoll_choice_take_(c, status, why);
    uint64_t secret; /* Nobody is to send to it. */
    if (gcoll_shm_listen_(&c->report.words[0], &secret, &c->socket) &&
        !gcoll_choice_is_far_only_(c))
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
