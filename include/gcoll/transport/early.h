/* Messages that have come before their receives, for the shipped transports. */
#ifndef GCOLL_TRANSPORT_EARLY_H
#define GCOLL_TRANSPORT_EARLY_H

#include "../util.h"

enum {
    GCOLL_EARLY_CLASSES_ = 13, /* Of room: 16 bytes, 32 and so on. */
    GCOLL_EARLY_MOST_ = 16 << (GCOLL_EARLY_CLASSES_ - 1)
};

/* Its bytes follow. If it only offers the message, what follows is up to the transport. */
typedef struct gcoll_early_ {
    struct gcoll_early_ *next;
    uint64_t tag, offer; /* Offers count from 1. */
    size_t length;
    int size_class;
} gcoll_early_;

/* One peer's, oldest first. Zero is empty. */
typedef struct gcoll_earlies_ {
    gcoll_early_ *first, *last;
} gcoll_earlies_;

/* Room is reused, so that a repeated call allocates nothing. */
typedef struct gcoll_early_pool_ {
    gcoll_early_ *spare[GCOLL_EARLY_CLASSES_];
} gcoll_early_pool_;

/* Null if memory ran out. */
static inline gcoll_early_ *gcoll_early_make_(gcoll_early_pool_ *pool,
                                              const gcoll_allocator *allocator, size_t bytes)
{
    int size_class = 0;
    while ((size_t)16 << size_class < bytes)
        size_class++;
    gcoll_early_ *early = pool->spare[size_class];
    if (early)
        pool->spare[size_class] = early->next;
    else
        early =
            (gcoll_early_ *)gcoll_allocate_(allocator, sizeof *early + ((size_t)16 << size_class));
    if (early)
        early->size_class = size_class;
    return early;
}

static inline void gcoll_early_spare_(gcoll_early_pool_ *pool, gcoll_early_ *early)
{
    early->next = pool->spare[early->size_class];
    pool->spare[early->size_class] = early;
}

static inline void gcoll_earlies_add_(gcoll_earlies_ *list, gcoll_early_ *early)
{
    early->next = NULL;
    *(list->first ? &list->last->next : &list->first) = early;
    list->last = early;
}

static inline bool gcoll_earlies_have_(const gcoll_earlies_ *list, uint64_t tag)
{
    const gcoll_early_ *at = list->first;
    while (at && at->tag != tag)
        at = at->next;
    return at != NULL;
}

/* Takes out the first with a tag, or gives null. */
static inline gcoll_early_ *gcoll_earlies_match_(gcoll_earlies_ *list, uint64_t tag)
{
    gcoll_early_ *before = NULL, *at = list->first;
    for (; at && at->tag != tag; at = at->next)
        before = at;
    if (at)
        *(before ? &before->next : &list->first) = at->next;
    if (list->last == at)
        list->last = before;
    return at;
}

/* Frees a chain. */
static inline void gcoll_early_free_(const gcoll_allocator *allocator, gcoll_early_ *early)
{
    for (gcoll_early_ *next; early; early = next) {
        next = early->next;
        gcoll_release_(allocator, early);
    }
}

static inline void gcoll_early_drain_(gcoll_early_pool_ *pool, const gcoll_allocator *allocator)
{
    for (int i = 0; i < GCOLL_EARLY_CLASSES_; i++)
        gcoll_early_free_(allocator, pool->spare[i]);
}

#endif
