/* The part of libibverbs that gcoll uses, opened with dlopen. Posting and polling are inline in its
 * header, and reach the provider through the context. */
#ifndef GCOLL_TRANSPORT_VERBS_LIBRARY_H
#define GCOLL_TRANSPORT_VERBS_LIBRARY_H

#include <infiniband/verbs.h>

#include "../../os/library.h"
#include "../../util.h"

/* Members drop the "ibv_", since the header has macros of some of these names. */
#define GCOLL_IBV_FUNCTIONS_(X)                                                                    \
    X(get_device_list)                                                                             \
    X(free_device_list)                                                                            \
    X(get_device_name)                                                                             \
    X(open_device)                                                                                 \
    X(close_device)                                                                                \
    X(query_device)                                                                                \
    X(query_port)                                                                                  \
    X(port_state_str)                                                                              \
    X(wc_status_str)                                                                               \
    X(alloc_pd)                                                                                    \
    X(dealloc_pd)                                                                                  \
    X(reg_mr)                                                                                      \
    X(dereg_mr)                                                                                    \
    X(create_comp_channel)                                                                         \
    X(destroy_comp_channel)                                                                        \
    X(get_cq_event)                                                                                \
    X(ack_cq_events)                                                                               \
    X(create_cq)                                                                                   \
    X(destroy_cq)                                                                                  \
    X(create_qp)                                                                                   \
    X(modify_qp)                                                                                   \
    X(destroy_qp)                                                                                  \
    X(create_ah)                                                                                   \
    X(destroy_ah)

#define GCOLL_IBV_TYPE_(name) typedef __typeof__(ibv_##name) *gcoll_ibv_##name##_call_;
GCOLL_IBV_FUNCTIONS_(GCOLL_IBV_TYPE_)
#undef GCOLL_IBV_TYPE_

/* As struct ibv_gid_entry. Headers before rdma-core 34 lack it or the last two functions below, and
 * have no version to test, yet world.h must compile beside them. */
typedef struct gcoll_gid_entry_ {
    union ibv_gid gid;
    uint32_t index, port, type, interface;
} gcoll_gid_entry_;

struct ibv_gid_entry;
enum { GCOLL_GID_ROCE_V2_ = 2 };

typedef struct gcoll_ibv_ {
#define GCOLL_IBV_MEMBER_(name) gcoll_ibv_##name##_call_ name;
    GCOLL_IBV_FUNCTIONS_(GCOLL_IBV_MEMBER_)
#undef GCOLL_IBV_MEMBER_
    int (*query_gid_ex)(struct ibv_context *context, uint32_t port, uint32_t index,
                        struct ibv_gid_entry *entry, uint32_t flags, size_t entry_bytes);
    struct ibv_mr *(*reg_dmabuf_mr)(struct ibv_pd *pd, uint64_t offset, size_t bytes,
                                    uint64_t address, int descriptor, int access);
} gcoll_ibv_;

/* Fills a table from one of rdma-core's libraries, which stays loaded for the providers that it
 * registers. The sentence on a failure follows "because". */
static inline gcoll_status gcoll_rdma_load_(const char *name, const gcoll_symbol_ *symbols,
                                            void *table, gcoll_error_ *why)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED,
                           "%s could not be loaded (%s); install rdma-core", name, dlerror());
    const char *missing = gcoll_bind_symbols_(library, symbols, table);
    dlclose(library);
    return missing ? GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED,
                                 "%s has no %s; gcoll needs rdma-core 34 or later", name, missing)
                   : GCOLL_OK;
}

static inline gcoll_status gcoll_ibv_load_(gcoll_ibv_ *ibv, gcoll_error_ *why)
{
#define GCOLL_IBV_SYMBOL_(name) {"ibv_" #name, offsetof(gcoll_ibv_, name)},
    static const gcoll_symbol_ symbols[] = {
        {"_ibv_query_gid_ex", offsetof(gcoll_ibv_, query_gid_ex)},
        GCOLL_IBV_SYMBOL_(reg_dmabuf_mr) GCOLL_IBV_FUNCTIONS_(GCOLL_IBV_SYMBOL_){NULL, 0}};
#undef GCOLL_IBV_SYMBOL_
    return gcoll_rdma_load_("libibverbs.so.1", symbols, ibv, why);
}

#endif
