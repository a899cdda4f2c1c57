/* What the engine asks of a transport that links the GPUs of a node. cuda_ipc.h provides it. */
#ifndef GCOLL_LINKS_H
#define GCOLL_LINKS_H

#include "config.h"
#include "device.h"

/* A collective for a fused kernel. */
typedef struct gcoll_fused_call_ {
    gcoll_collective collective;
    gcoll_type type;
    gcoll_op op;
    int root;
    bool two_shot;
    const void *in; /* Null in place. */
    void *out;
    size_t bytes;     /* Of `count` elements; not 0. */
    uint64_t timeout; /* Nanoseconds. */
} gcoll_fused_call_;

enum { GCOLL_NO_TICKET_ = -1 };

/* Ranks are the transport's. An entry that fails writes the device's `error`. */
typedef struct gcoll_links_ gcoll_links_;
struct gcoll_links_ {
    gcoll_device_ *device; /* The engine sets these two. */
    const gcoll_config *config;
    bool partial; /* The transport has ranks on other nodes too, of which the links know nothing. */

    /* Polled at creation, if every rank has opened a device: finds out whether all reach each
     * other, and sets up the fused kernels or says why there are none. An error is this rank's
     * alone. While it waits, the device's `error` says for whom. */
    gcoll_status (*join)(gcoll_links_ *links, const char **unfused);
    /* False once any rank has failed to reach another's GPU. */
    bool (*usable)(gcoll_links_ *links);

    /* Lets peers read the allocation that `pointer` is in, and gives a ticket if they can. With
     * `owned`, that hands the allocation over, to be freed once it is withdrawn and unused. */
    int (*share)(gcoll_links_ *links, const void *pointer, bool owned);
    void (*withdraw)(gcoll_links_ *links, int ticket);
    bool (*is_shared)(gcoll_links_ *links, const void *pointer, size_t bytes);
    /* Frees and unmaps what has been withdrawn, which may wait for the device. */
    void (*tidy)(gcoll_links_ *links);
    /* A meeting of all ranks, after which each knows what the others share. `meet` is polled, and
     * sets `peer` to the rank that it waits for. If one arrived with a failure, it ends with that
     * and names the rank. */
    void (*arrive)(gcoll_links_ *links, gcoll_status own);
    gcoll_status (*meet)(gcoll_links_ *links, int *peer);

    /* Puts a fused kernel on a queue, or else on a caller's stream, behind the last one. */
    gcoll_status (*fuse)(gcoll_links_ *links, const gcoll_fused_call_ *call, gcoll_queue_ *queue,
                         void *stream);
    /* Whether one has yet to end, leaving graphs aside. */
    bool (*busy)(gcoll_links_ *links);
    /* Why one has given up, if any has. */
    gcoll_status (*fault)(gcoll_links_ *links, int *peer);
    /* Makes them give up instead of waiting. Any thread or signal handler may call it. */
    void (*stop)(gcoll_links_ *links);
};

#endif
