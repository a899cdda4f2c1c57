/* How transports use a bootstrap: an allgather with its errors, and one that shares a failure. */
#ifndef GCOLL_TRANSPORT_GATHER_H
#define GCOLL_TRANSPORT_GATHER_H

#include "../config.h"
#include "../transport.h"

/* Copies a caller's bootstrap, or logs what is wrong with the arguments of an `open`. */
static inline gcoll_status gcoll_adopt_bootstrap_(gcoll_bootstrap *b, const gcoll_bootstrap *given,
                                                  const gcoll_config *c,
                                                  const gcoll_transport *transport)
{
    gcoll_adopt_(b, sizeof *b, given);
    if (transport && b->rank >= 0 && b->rank < b->size && (b->size == 1 || b->allgather))
        return GCOLL_OK;
    gcoll_log_(c,
               "opening a transport needs a rank below the size, an allgather and a `transport`");
    return GCOLL_ERR_ARGUMENT;
}

/* Called until it stops answering GCOLL_IN_PROGRESS. */
static inline gcoll_status gcoll_gather_(const gcoll_bootstrap *b, const void *mine, void *all,
                                         size_t bytes, gcoll_error_ *error)
{
    if (b->size == 1) {
        memcpy(all, mine, bytes);
        return GCOLL_OK;
    }
    const gcoll_status status = b->allgather(b->context, mine, all, bytes);
    if (status != GCOLL_OK)
        return GCOLL_FAIL_(error, status > 0 ? GCOLL_IN_PROGRESS : status,
                           "the bootstrap's allgather %s", status > 0 ? "has not ended" : "failed");
    if (memcmp((char *)all + (size_t)b->rank * bytes, mine, bytes) != 0)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "the bootstrap's allgather did not put rank %d's bytes at its place",
                           b->rank);
    return GCOLL_OK;
}

/* What a rank tells the others of a step in connecting. */
typedef struct gcoll_report_ {
    uint64_t words[2];
    int64_t status;
    gcoll_error_ why; /* If that is an error. */
} gcoll_report_;

/* The failure of the lowest rank that reports one. */
static inline gcoll_status gcoll_first_failure_(const gcoll_report_ *all, int size,
                                                gcoll_error_ *error)
{
    for (const gcoll_report_ *report = all; report < all + size; report++)
        if (report->status < 0)
            return GCOLL_FAIL_(error, (gcoll_status)report->status, "%.399s", report->why.text);
    return GCOLL_OK;
}

#endif
