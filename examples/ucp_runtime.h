/* What any runtime on UCP has before it meets gcoll: a worker, and an endpoint to each rank. */
#ifndef UCP_RUNTIME_H
#define UCP_RUNTIME_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ucp/api/ucp.h>

enum { RUNTIME_RANKS = 64, RUNTIME_ADDRESS = 4096 };

typedef struct runtime {
    int rank, size;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h endpoints[RUNTIME_RANKS];
    char addresses[RUNTIME_RANKS][RUNTIME_ADDRESS];
} runtime;

static inline void runtime_check(ucs_status_t status)
{
    if (status != UCS_OK) {
        fprintf(stderr, "UCX failed: %s\n", ucs_status_string(status));
        exit(1);
    }
}

static inline void runtime_wait(const runtime *rt, ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        runtime_check(UCS_PTR_STATUS(request));
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        ucp_worker_progress(rt->worker);
    runtime_check(ucp_request_check_status(request));
    ucp_request_free(request);
}

/* Makes the worker, and puts its address in this rank's place. */
static inline void runtime_start(runtime *rt, int rank, int size)
{
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t plain = {0};
    ucp_worker_attr_t worker = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    rt->rank = rank;
    rt->size = size;
    runtime_check(ucp_init(&wanted, NULL, &rt->context));
    runtime_check(ucp_worker_create(rt->context, &plain, &rt->worker));
    runtime_check(ucp_worker_query(rt->worker, &worker));
    if (size > RUNTIME_RANKS || worker.address_length > RUNTIME_ADDRESS)
        runtime_check(UCS_ERR_EXCEEDS_LIMIT);
    memcpy(rt->addresses[rank], worker.address, worker.address_length);
    ucp_worker_release_address(rt->worker, worker.address);
}

/* Once all the addresses are there. */
static inline void runtime_connect(runtime *rt)
{
    for (int peer = 0; peer < rt->size; peer++) {
        const ucp_ep_params_t wanted = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                        .address = (const ucp_address_t *)rt->addresses[peer]};
        runtime_check(ucp_ep_create(rt->worker, &wanted, &rt->endpoints[peer]));
    }
}

/* Once no rank has anything more to send or receive. */
static inline void runtime_stop(runtime *rt)
{
    ucp_worker_destroy(rt->worker);
    ucp_cleanup(rt->context);
}

#endif
