/* The vtable that moves a team's bytes. docs/transports.md has the whole contract. */
#ifndef GCOLL_TRANSPORT_H
#define GCOLL_TRANSPORT_H

#include "types.h"

enum { GCOLL_MIN_TAG_BITS_ = 16 };

/** One send or receive. It stays at its address until it has finished. */
typedef struct gcoll_transfer {
    size_t struct_size;  /**< sizeof this struct. */
    int peer;            /**< The transport's rank at the other end; never its own. */
    gcoll_memory memory; /**< Of `data`: host, unless the transport has `device_memory`. */
    uint64_t tag;        /**< Messages for one peer and tag arrive in order. */
    void *data;          /**< What to send, or where to receive: never null, at any alignment. */
    size_t bytes;        /**< Its size, which may be 0. */

    gcoll_status status; /**< Starts as GCOLL_IN_PROGRESS; the transport sets it to finish late. */
    bool near_;          /* Private: a mixed transport gave it to the one inside the node. */
    bool cold_;          /* Private: what is received will leave the cache before it is read. */
    size_t length;       /**< A receive sets it to the length that was sent, even if too long. */
    const void *loan;    /**< Starts as null; see `lend`. */

    struct gcoll_transfer *next; /**< The transport's to use, */
    uint64_t own[3];             /**< as are these. They start with any value. */
} gcoll_transfer;

/** Posts a transfer, without blocking. It answers GCOLL_OK (finished), GCOLL_IN_PROGRESS (it will
 *  set the transfer's status), GCOLL_AGAIN (full; nothing was posted) or an error. */
typedef gcoll_status (*gcoll_post)(void *context, gcoll_transfer *transfer);

/** A transport. Four functions are required; the rest may be zero. A team copies this struct. */
typedef struct gcoll_transport {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    void *context;      /**< Passed to every function. */
    gcoll_post send;    /**< It may stay unfinished until its receive is posted. */
    gcoll_post recv;    /**< It never writes more than `bytes`. */
    /** Advances the transfers. An error fails every team on the transport. */
    gcoll_status (*progress)(void *context);
    /** Called until it stops answering GCOLL_IN_PROGRESS; after that no buffer is touched. */
    gcoll_status (*close)(void *context);

    int tag_bits;       /**< How many low bits of a tag it carries: 16 to 64, and 0 for 64. */
    bool ring_only;     /**< It can send only to rank + 1. */
    bool device_memory; /**< It takes device pointers. */
    bool between_nodes; /**< Each rank is a node of its own, unless the config has `nodes`. */

    /** Polled while the team is made, until it stops answering GCOLL_IN_PROGRESS. */
    gcoll_status (*connect)(void *context);
    /** A sentence on its last failure, or on what `connect` waits for. */
    const char *(*error)(void *context);
    /** Makes a posted transfer finish soon, with any status and no help from a peer. */
    void (*cancel)(void *context, gcoll_transfer *transfer);
    /** A receive that, in place of copying, may point `loan` at the bytes where they lie, in the
     *  same kind of memory as `data`. */
    gcoll_post lend;
    /** Ends a loan. It is never full, and fails if the sender took the bytes back meanwhile. */
    gcoll_post end_loan;
    /** One send to `count` peers, which receive it as any other. If it answers GCOLL_AGAIN, the
     *  message is sent to each in turn. */
    gcoll_status (*multicast)(void *context, gcoll_transfer *transfer, const int *peers, int count);
    /** One message in host memory, for all `size` of `ranks`, which each post it and may relay it.
     *  This one is `ranks[rank]`. The transfer's `peer` counts in that list too: it starts as the
     *  root, and may become a rank that is awaited or has failed. A root and tag always come with
     *  the same list, which is not kept. */
    gcoll_status (*broadcast)(void *context, gcoll_transfer *transfer, const int *ranks, int size,
                              int rank);
    /** Gives a descriptor that turns readable when `progress` has work, or answers GCOLL_AGAIN if
     *  it has some now. */
    gcoll_status (*arm)(void *context, int *descriptor);
    /** Whether ranks outnumber cores, so that a wait should yield at once. */
    bool (*crowded)(void *context);
    /** Host memory that peers reach without a copy. `close` frees what is left of it. */
    gcoll_status (*allocate)(void *context, size_t bytes, void **pointer);
    /** Frees what `allocate` gave. */
    void (*release)(void *context, void *pointer);
    /** Tells of host or device memory that stays mapped until `unpin` or `close`, so that it may be
     *  registered once. Ranges may overlap. Device memory that a team hands over is always such. */
    void (*pin)(void *context, void *start, size_t bytes);
    /** Undoes a `pin` with the same arguments. */
    void (*unpin)(void *context, void *start, size_t bytes);

    /* With these, ranks learn of a failure before their deadlines. A rank that waits in vain calls
     * them about 20 times a second. */
    /** Whether a message from `peer` with `tag` has come and has no receive. */
    bool (*peek)(void *context, int peer, uint64_t tag);
    /** Whether a peer that is waited for is known to have closed or died. A slow one has not. What
     *  it sent must then need no more than a call of `progress` to finish its receives. */
    bool (*probe)(void *context, int peer);
    /** A peer that has died without closing, and that this has not given before; or -1. */
    int (*find_dead)(void *context);

    /* Private to the shipped transports. */
    struct gcoll_links_ *links_;
    const struct gcoll_express_ *express_;
    struct gcoll_device_ **device_; /* Where the engine puts its device. */
    /* Once that is open: GCOLL_OK if `device_memory` pays there, and else an error. */
    gcoll_status (*reach_device_)(void *context);
    /* Once `connect` has ended: closes this transport, and gives the one that takes its place and,
     * unless `nodes` is null, each rank's node. Such a one needs no other function but `close`. */
    void (*give_way_)(void *context, struct gcoll_transport *chosen, int *nodes);

    /* New entries take the place of these. The size stays, since an `_open` function of a newer
     * libgcoll.so writes a whole transport into its caller's memory. */
    void *spare_[7];
} gcoll_transport;

/** All that the shipped transports need to find their peers. */
typedef struct gcoll_bootstrap {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    int rank;           /**< This rank, */
    int size;           /**< of so many. */
    /** Gathers `bytes` from every rank into `all`, in rank order. It may block; or it may answer
     *  GCOLL_IN_PROGRESS, and is then called again with the same arguments. */
    gcoll_status (*allgather)(void *context, const void *mine, void *all, size_t bytes);
    void *context; /**< Passed to `allgather`. */
} gcoll_bootstrap;

#endif
