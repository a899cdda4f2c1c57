/* A first-in, first-out list of transfers, for the shipped transports. */
#ifndef GCOLL_TRANSPORT_QUEUE_H
#define GCOLL_TRANSPORT_QUEUE_H

#include "../transport.h"

/* Zero is empty. */
typedef struct gcoll_transfers_ {
    gcoll_transfer *first, *last;
} gcoll_transfers_;

static inline void gcoll_transfers_add_(gcoll_transfers_ *list, gcoll_transfer *t)
{
    t->next = NULL;
    *(list->first ? &list->last->next : &list->first) = t;
    list->last = t;
}

/* False if `t` is not in the list. */
static inline bool gcoll_transfers_remove_(gcoll_transfers_ *list, const gcoll_transfer *t)
{
    gcoll_transfer *before = NULL, *at = list->first;
    for (; at && at != t; at = at->next)
        before = at;
    if (!at)
        return false;
    *(before ? &before->next : &list->first) = at->next;
    if (list->last == at)
        list->last = before;
    return true;
}

/* Takes out the first with a tag, or gives null. */
static inline gcoll_transfer *gcoll_transfers_match_(gcoll_transfers_ *list, uint64_t tag)
{
    gcoll_transfer *t = list->first;
    while (t && t->tag != tag)
        t = t->next;
    if (t)
        gcoll_transfers_remove_(list, t);
    return t;
}

#endif
