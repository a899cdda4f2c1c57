/* The part of UCP that gcoll uses, opened with dlopen. */
#ifndef GCOLL_TRANSPORT_UCP_LIBRARY_H
#define GCOLL_TRANSPORT_UCP_LIBRARY_H

#include <ucp/api/ucp.h>

#include "../../os/library.h"
#include "../../os/signals.h"
#include "../../util.h"

enum { GCOLL_UCX_MAJOR_ = 1, GCOLL_UCX_OLDEST_MINOR_ = 13 };

#define GCOLL_UCX_FUNCTIONS_(X)                                                                    \
    X(ucp_get_version)                                                                             \
    X(ucs_status_string)                                                                           \
    X(ucp_init_version)                                                                            \
    X(ucp_context_query)                                                                           \
    X(ucp_cleanup)                                                                                 \
    X(ucp_worker_create)                                                                           \
    X(ucp_worker_query)                                                                            \
    X(ucp_worker_release_address)                                                                  \
    X(ucp_worker_progress)                                                                         \
    X(ucp_worker_get_efd)                                                                          \
    X(ucp_worker_arm)                                                                              \
    X(ucp_worker_destroy)                                                                          \
    X(ucp_ep_create)                                                                               \
    X(ucp_ep_flush_nbx)                                                                            \
    X(ucp_ep_close_nbx)                                                                            \
    X(ucp_tag_send_nbx)                                                                            \
    X(ucp_tag_send_sync_nbx)                                                                       \
    X(ucp_tag_recv_nbx)                                                                            \
    X(ucp_tag_probe_nb)                                                                            \
    X(ucp_tag_msg_recv_nbx)                                                                        \
    X(ucp_tag_recv_request_test)                                                                   \
    X(ucp_request_check_status)                                                                    \
    X(ucp_request_cancel)                                                                          \
    X(ucp_request_free)

#define GCOLL_UCX_TYPE_(name) typedef __typeof__(name) *gcoll_##name##_call_;
GCOLL_UCX_FUNCTIONS_(GCOLL_UCX_TYPE_)
#undef GCOLL_UCX_TYPE_

typedef struct gcoll_ucx_ {
    unsigned version[3];
#define GCOLL_UCX_MEMBER_(name) gcoll_##name##_call_ name;
    GCOLL_UCX_FUNCTIONS_(GCOLL_UCX_MEMBER_)
#undef GCOLL_UCX_MEMBER_
} gcoll_ucx_;

/* UCX takes over the handlers of SIGSEGV and others as it is loaded. Those that were saved are the
 * process's own only if it was still not loaded afterwards, by another thread. It is never
 * unloaded, since it hooks the process's memory calls. */
static inline void *gcoll_ucx_open_(bool loaded)
{
    const int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
    gcoll_handlers_ handlers;
    gcoll_save_handlers_(&handlers);
    void *library = dlopen("libucp.so.0", flags | RTLD_NOLOAD);
    if (library || loaded)
        return library;
    library = dlopen("libucp.so.0", flags);
    gcoll_restore_handlers_(&handlers);
    return library;
}

/* With `loaded`, it takes only the library that the process already has. The sentence on a failure
 * follows "because". */
static inline gcoll_status gcoll_ucx_load_(gcoll_ucx_ *ucx, bool loaded, gcoll_error_ *why)
{
#define GCOLL_UCX_SYMBOL_(name) {#name, offsetof(gcoll_ucx_, name)},
    static const gcoll_symbol_ symbols[] = {GCOLL_UCX_FUNCTIONS_(GCOLL_UCX_SYMBOL_){NULL, 0}};
#undef GCOLL_UCX_SYMBOL_
    unsigned *version = ucx->version;
    memset(ucx, 0, sizeof *ucx);
    void *library = gcoll_ucx_open_(loaded);
    if (!library && loaded)
        return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED, "the worker is not from a libucp.so.0");
    if (!library)
        return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED,
                           "UCX could not be loaded (%s); install it, or set LD_LIBRARY_PATH",
                           dlerror());
    const char *missing = gcoll_bind_symbols_(library, symbols, ucx);
    dlclose(library);
    if (ucx->ucp_get_version) { /* It comes first, as an old library lacks symbols too. */
        ucx->ucp_get_version(&version[0], &version[1], &version[2]);
        if (version[0] != GCOLL_UCX_MAJOR_ || version[1] < GCOLL_UCX_OLDEST_MINOR_)
            return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED,
                               "UCX is version %u.%u, and gcoll needs %d.%d or a later %d.x",
                               version[0], version[1], GCOLL_UCX_MAJOR_, GCOLL_UCX_OLDEST_MINOR_,
                               GCOLL_UCX_MAJOR_);
    }
    return missing ? GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED, "libucp.so.0 has no %s", missing)
                   : GCOLL_OK;
}

#endif
