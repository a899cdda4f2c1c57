/* The self-test that a direct path must pass: messages of each kind from this rank to itself, and
 * enough of them to wrap a connection's rings. */
#ifndef GCOLL_TRANSPORT_VERBS_TRIAL_H
#define GCOLL_TRANSPORT_VERBS_TRIAL_H

#include "progress.h"

enum { GCOLL_VERBS_TRIALS_ = 64, GCOLL_VERBS_TRIAL_NS_ = 2000000000 };

/* `t` is a send and a receive with their buffers. */
static inline gcoll_status gcoll_verbs_loop_back_(gcoll_verbs_ *v, gcoll_transfer *t, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)t[0].data)[i] = (unsigned char)(i % 251 + t[0].tag);
    for (int i = 0; i < 2; i++) {
        t[i].peer = v->bootstrap.rank;
        t[i].memory = GCOLL_MEMORY_HOST;
        t[i].tag++;
        t[i].bytes = bytes;
        t[i].status = GCOLL_IN_PROGRESS;
    }
    const gcoll_status posted = gcoll_verbs_recv_(v, &t[1]);
    if (posted < 0)
        return posted;
    t[0].status = gcoll_verbs_send_(v, &t[0]);
    const uint64_t deadline = gcoll_now_() + GCOLL_VERBS_TRIAL_NS_;
    while (t[0].status >= 0 && t[1].status >= 0 && (t[0].status || t[1].status)) {
        const int found = gcoll_verbs_poll_(v);
        if (found < 0)
            return (gcoll_status)found;
        if (!found && gcoll_now_() > deadline)
            return GCOLL_FAIL_(&v->port.error, GCOLL_ERR_SYSTEM, "a message did not arrive");
        if (!found)
            gcoll_yield_();
    }
    GCOLL_TRY_(t[0].status < 0 ? t[0].status : t[1].status);
    if (t[1].length != bytes || memcmp(t[0].data, t[1].data, bytes) != 0)
        return GCOLL_FAIL_(&v->port.error, GCOLL_ERR_SYSTEM, "a message arrived changed");
    return GCOLL_OK;
}

/* A failure leaves the link to this rank broken, with reads that may still be under way: `buffers`
 * has twice the stride, and must outlive the link. */
static inline gcoll_status gcoll_verbs_try_path_(gcoll_verbs_ *v, char *buffers)
{
    const size_t eager = v->port.options.eager_bytes;
    const size_t sizes[] = {0, 1, 28, 29, 150, GCOLL_VERBS_INLINE_, eager, eager + 1};
    gcoll_transfer t[2];
    gcoll_status status = GCOLL_OK;
    memset(t, 0, sizeof t);
    t[0].data = buffers;
    t[1].data = buffers + v->stride;
    for (int i = 0; i < GCOLL_VERBS_TRIALS_ && status == GCOLL_OK; i++)
        status = gcoll_verbs_loop_back_(v, t, gcoll_min_(sizes[i % 8], eager + 1));
    return status;
}

#endif
