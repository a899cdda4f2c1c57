/* The ends of a UCP transport in each of its forms, all for this thread to drive. */
#ifndef GCOLL_TESTS_NETWORK_ENDS_H
#define GCOLL_TESTS_NETWORK_ENDS_H

#include <gcoll/transport/choice.h>

#include "../../bench/table.h"
#include "support/cluster.h"

/* PASSIVE is BORROWED with `owner_progresses` and `handles_errors`. MIXED has nodes of 3, 2 and 1
 * ranks, shuffled. */
typedef enum form { OWN, BORROWED, PASSIVE, MIXED, FORMS } form;

enum { ENDS = 6 };
static const int ends_nodes[ENDS] = {0, 0, 1, 2, 1, 0};
static const ucp_tag_t ends_first_tag = 1000, ends_last_tag = 999 + ((ucp_tag_t)ENDS << 18);

/* A runtime that lends its worker. A transport in the other form sets that up for it. */
typedef struct owner {
    gcoll_ucp_ *ucp;
    ucp_ep_h endpoints[ENDS];
    gcoll_transport lent;
} owner;

static owner owners[ENDS];

/* UCX uses only the loopback interface. */
static inline void ends_confine(void)
{
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
}

static inline void ends_open_own(int size, gcoll_transport *ends)
{
    static table_seat table[ENDS];
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, size);
        cr_assert_eq(gcoll_ucp_open(&bootstrap, NULL, &ends[r]), GCOLL_OK);
    }
}

/* The owner shuts down with the transport. If that waits for a send, it cuts its endpoints. */
static inline gcoll_status owner_close(void *context)
{
    owner *o = context;
    if (gcoll_shut_(&o->lent))
        return gcoll_ucp_close_(o->ucp);
    gcoll_ucp_hang_up_(o->ucp);
    return GCOLL_IN_PROGRESS;
}

static inline gcoll_status owner_send(void *context, gcoll_transfer *t)
{
    return gcoll_ucp_send_(((owner *)context)->lent.context, t);
}

static inline gcoll_status owner_recv(void *context, gcoll_transfer *t)
{
    return gcoll_ucp_recv_(((owner *)context)->lent.context, t);
}

static inline gcoll_status owner_turn(void *context)
{
    owner *o = context;
    if (!o->lent.context)
        return GCOLL_OK;
    const gcoll_ucp_ *u = o->lent.context;
    if (u->passive)
        u->ucx.ucp_worker_progress(u->worker);
    for (int peer = 0; u->nulls_the_lost && peer < u->bootstrap.size; peer++)
        if (o->ucp->peers[peer].lost)
            o->endpoints[peer] = NULL;
    return o->lent.progress(o->lent.context);
}

static inline bool owner_peek(void *context, int peer, uint64_t tag)
{
    return gcoll_ucp_peek_(((owner *)context)->lent.context, peer, tag);
}

static inline bool owner_probe(void *context, int peer)
{
    return gcoll_ucp_probe_(((owner *)context)->lent.context, peer);
}

static inline const char *owner_error(void *context)
{
    return gcoll_ucp_error_(((owner *)context)->lent.context);
}

static inline gcoll_ucp_worker owner_grant(int rank, int size)
{
    return (gcoll_ucp_worker){.rank = rank,
                              .size = size,
                              .worker = owners[rank].ucp->worker,
                              .endpoints = owners[rank].endpoints,
                              .first_tag = ends_first_tag,
                              .last_tag = ends_last_tag,
                              .context = owners[rank].ucp->context};
}

static inline void owners_start(int size)
{
    gcoll_transport ends[ENDS];
    ends_open_own(size, ends);
    cr_assert_eq(cluster_connect(ends, size), GCOLL_OK, "%s", ends->error(ends->context));
    for (int r = 0; r < size; r++) {
        owners[r] = (owner){.ucp = ends[r].context};
        for (int peer = 0; peer < size; peer++)
            cr_assert(peer == r ||
                      !gcoll_ucp_reach_(owners[r].ucp, peer, &owners[r].endpoints[peer]));
    }
}

static inline void ends_borrow(int size, bool passive, gcoll_transport *ends)
{
    owners_start(size);
    for (int r = 0; r < size; r++) {
        gcoll_ucp_worker worker = owner_grant(r, size);
        worker.owner_progresses = worker.handles_errors = passive;
        cr_assert_eq(gcoll_ucp_borrow(&worker, NULL, &owners[r].lent), GCOLL_OK);
        ends[r] = owners[r].lent;
        ends[r].context = &owners[r];
        ends[r].send = owner_send;
        ends[r].recv = owner_recv;
        ends[r].progress = owner_turn;
        ends[r].close = owner_close;
        ends[r].error = owner_error;
        ends[r].peek = ends[r].peek ? owner_peek : NULL;
        ends[r].probe = ends[r].probe ? owner_probe : NULL;
        ends[r].arm = NULL;
    }
}

static inline void ends_open(form f, int size, gcoll_transport *ends)
{
    if (size > ENDS)
        abort();
    if (f == OWN || f == MIXED)
        ends_open_own(size, ends);
    else
        ends_borrow(size, f == PASSIVE, ends);
    if (f == MIXED)
        cluster_mix(ends, size, ends_nodes);
}

static inline cluster ends_cluster(form f, int size, gcoll_config config)
{
    gcoll_transport ends[ENDS];
    cluster c = {0};
    config.timeout = config.timeout != 0 ? config.timeout : 60;
    config.nodes = f == MIXED ? ends_nodes : NULL;
    ends_open(f, size, ends);
    for (int r = 0; r < size; r++)
        cluster_add(&c, &ends[r], size, &config);
    cr_assert_eq(cluster_settle(&c), GCOLL_OK, "%s", gcoll_team_error(c.teams[0]));
    return c;
}

#endif
