/* A shipped transport's express: short messages in host memory that need no gcoll_transfer. They
 * match ordinary sends and receives, and keep their order with them. */
#ifndef GCOLL_EXPRESS_H
#define GCOLL_EXPRESS_H

#include "transport.h"

/* Each function does all its work at once, or none. */
typedef struct gcoll_express_ {
    bool (*put)(void *context, const int *peers, int count, uint64_t tag, const void *data,
                size_t bytes);
    /* GCOLL_AGAIN if nothing has come, after a moment's wait; an error if the message needs a
     * receive, or has another length. None is posted for the tag. */
    gcoll_status (*take)(void *context, int peer, uint64_t tag, void *data, size_t bytes);
    gcoll_post send, recv; /* Its transport's. A caller who has wrapped them gets no express. */
} gcoll_express_;

#endif
