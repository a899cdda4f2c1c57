/* Puts wrappers between gcoll and the real UCX, which count what it holds and can fail any call. It
 * must come before gcoll's headers. */
#ifndef GCOLL_TESTS_NETWORK_FAILING_H
#define GCOLL_TESTS_NETWORK_FAILING_H

#include <gcoll/os/library.h>

static const char *bind_and_wrap(void *library, const gcoll_symbol_ *symbols, void *table);

#define gcoll_bind_symbols_ bind_and_wrap
#include <gcoll/transport/ucp/library.h>
#undef gcoll_bind_symbols_

#include "support/sweep.h"

static struct {
    gcoll_ucx_ real;
    long live; /* Contexts, workers, addresses, endpoints and requests. */
} wrap;

static ucs_status_t made(ucs_status_t status)
{
    wrap.live += status == UCS_OK;
    return status;
}

static ucs_status_ptr_t posted(ucs_status_ptr_t request)
{
    wrap.live += UCS_PTR_IS_PTR(request);
    return request;
}

static ucs_status_ptr_t closed(ucs_status_ptr_t request)
{
    wrap.live--;
    return posted(request);
}

static void request_free(void *a);

/* A message that has been probed is taken even so, or UCX would warn that it is left. */
static ucs_status_ptr_t taken(ucs_status_ptr_t request, bool failing)
{
    if (failing && UCS_PTR_IS_PTR(request))
        request_free(request);
    return failing ? UCS_STATUS_PTR(UCS_ERR_IO_ERROR) : request;
}

/* How each kind of function is wrapped. A request fails only as it ends. */
#define ASKS(call) return sweep_fails(__func__) ? UCS_ERR_IO_ERROR : (call)
#define MAKES(call) ASKS(made(call))
#define POSTS(call) return sweep_fails(__func__) ? UCS_STATUS_PTR(UCS_ERR_IO_ERROR) : posted(call)
#define CLOSES(call) return sweep_fails(__func__) ? UCS_STATUS_PTR(UCS_ERR_IO_ERROR) : closed(call)
#define TAKES(call) return taken(posted(call), sweep_fails(__func__))
#define FREES(call) wrap.live--, (call)
#define TESTS(call)                                                                                \
    const ucs_status_t status = (call);                                                            \
    return status == UCS_OK && sweep_fails(__func__) ? UCS_ERR_IO_ERROR : status

#define SENDING (ucp_ep_h a, const void *b, size_t c, ucp_tag_t d, const ucp_request_param_t *e)

/* X(kind, result, name after "ucp_", parameters, arguments) */
/* clang-format off */
#define WRAPPED(X)                                                                                 \
    X(MAKES, ucs_status_t, init_version, (unsigned a, unsigned b, const ucp_params_t *c,           \
      const ucp_config_t *d, ucp_context_h *e), (a, b, c, d, e))                                   \
    X(ASKS, ucs_status_t, context_query, (ucp_context_h a, ucp_context_attr_t *b), (a, b))         \
    X(FREES, void, cleanup, (ucp_context_h a), (a))                                                \
    X(MAKES, ucs_status_t, worker_create, (ucp_context_h a, const ucp_worker_params_t *b,          \
      ucp_worker_h *c), (a, b, c))                                                                 \
    X(MAKES, ucs_status_t, worker_query, (ucp_worker_h a, ucp_worker_attr_t *b), (a, b))           \
    X(FREES, void, worker_release_address, (ucp_worker_h a, ucp_address_t *b), (a, b))             \
    X(ASKS, ucs_status_t, worker_get_efd, (ucp_worker_h a, int *b), (a, b))                        \
    X(FREES, void, worker_destroy, (ucp_worker_h a), (a))                                          \
    X(MAKES, ucs_status_t, ep_create, (ucp_worker_h a, const ucp_ep_params_t *b, ucp_ep_h *c),     \
      (a, b, c))                                                                                   \
    X(POSTS, ucs_status_ptr_t, ep_flush_nbx, (ucp_ep_h a, const ucp_request_param_t *b), (a, b))   \
    X(CLOSES, ucs_status_ptr_t, ep_close_nbx, (ucp_ep_h a, const ucp_request_param_t *b), (a, b))  \
    X(POSTS, ucs_status_ptr_t, tag_send_nbx, SENDING, (a, b, c, d, e))                             \
    X(POSTS, ucs_status_ptr_t, tag_send_sync_nbx, SENDING, (a, b, c, d, e))                        \
    X(POSTS, ucs_status_ptr_t, tag_recv_nbx, (ucp_worker_h a, void *b, size_t c, ucp_tag_t d,      \
      ucp_tag_t e, const ucp_request_param_t *f), (a, b, c, d, e, f))                              \
    X(TAKES, ucs_status_ptr_t, tag_msg_recv_nbx, (ucp_worker_h a, void *b, size_t c,               \
      ucp_tag_message_h d, const ucp_request_param_t *e), (a, b, c, d, e))                         \
    X(TESTS, ucs_status_t, tag_recv_request_test, (void *a, ucp_tag_recv_info_t *b), (a, b))       \
    X(TESTS, ucs_status_t, request_check_status, (void *a), (a))                                   \
    X(FREES, void, request_free, (void *a), (a))
/* clang-format on */

#define DEFINE(kind, result, name, parameters, arguments)                                          \
    static result name parameters                                                                  \
    {                                                                                              \
        kind(wrap.real.ucp_##name arguments);                                                      \
    }
WRAPPED(DEFINE)

static const char *bind_and_wrap(void *library, const gcoll_symbol_ *symbols, void *table)
{
    gcoll_ucx_ *theirs = table;
    const char *missing = gcoll_bind_symbols_(library, symbols, table);
    wrap.real = *theirs;
#define INSTALL(kind, result, name, parameters, arguments) theirs->ucp_##name = name;
    WRAPPED(INSTALL)
    return missing;
}

#endif
