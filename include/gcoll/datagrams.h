/* The vtable of a lossy multicast service. transport/multicast.h makes one reliable. */
#ifndef GCOLL_DATAGRAMS_H
#define GCOLL_DATAGRAMS_H

#include "types.h"

/** What a rank's end of a group can take. */
typedef struct gcoll_datagram_limits {
    size_t struct_size; /**< sizeof this struct, which its owner has set. */
    size_t bytes;       /**< The most in one datagram. */
    size_t depth;       /**< How many such can wait for `recv` before more are dropped. */
} gcoll_datagram_limits;

/** Datagrams to a whole group. They may be lost, repeated or reordered, come back to their sender,
 *  or be another job's. No function blocks. `arm` and `error` may be null. */
typedef struct gcoll_datagrams {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    void *context;      /**< Passed to every function. */
    /** Joins an IPv4 group, given in host byte order. It is polled until it stops answering
     *  GCOLL_IN_PROGRESS, and is the first to set anything up. */
    gcoll_status (*join)(void *context, uint32_t group, gcoll_datagram_limits *limits);
    /** Sends the two parts as one datagram, and keeps neither; or answers GCOLL_AGAIN. */
    gcoll_status (*send)(void *context, const void *head, size_t head_bytes, const void *body,
                         size_t body_bytes);
    /** Shows the next datagram, at any alignment, until the next call of this or of `arm`; or
     *  answers GCOLL_AGAIN. */
    gcoll_status (*recv)(void *context, const void **data, size_t *bytes);
    /** Gives a descriptor that turns readable when one comes, or GCOLL_AGAIN if one waits. */
    gcoll_status (*arm)(void *context, int *descriptor);
    /** A sentence on its last failure. */
    const char *(*error)(void *context);
    /** Leaves the group, if it was joined, and frees the service. */
    void (*close)(void *context);

    void *spare_[4]; /* As in gcoll_transport. */
} gcoll_datagrams;

#endif
