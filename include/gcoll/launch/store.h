/* A bootstrap over the caller's key-value store. */
#ifndef GCOLL_LAUNCH_STORE_H
#define GCOLL_LAUNCH_STORE_H

#include "../transport.h"
#include "../util.h"

/** One rank's way to a store that all ranks reach. Keys are text of under 64 bytes; each is put
 *  once, and never removed. Values are binary. */
typedef struct gcoll_store {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    int rank;           /**< This rank, */
    int size;           /**< of so many. */
    /** The same on all ranks, and unlike that of any other gcoll_store whose keys are in the store.
     *  It may be null. */
    const char *name;
    /** Stores a value. If it answers GCOLL_IN_PROGRESS, it is called again with the same. */
    gcoll_status (*put)(void *context, const char *key, const void *value, size_t bytes);
    /** Copies a value of `bytes` bytes, or answers GCOLL_IN_PROGRESS if it is not there yet. */
    gcoll_status (*get)(void *context, const char *key, void *value, size_t bytes);
    void *context; /**< Passed to `put` and `get`. */

    uint32_t team_, round_; /* Private, and zero at first. */
    int step_;              /* 0 is the put, and r + 1 the get from rank r. */
} gcoll_store;

static inline gcoll_status gcoll_store_allgather_(void *context, const void *mine, void *all,
                                                  size_t bytes)
{
    gcoll_store *s = (gcoll_store *)context;
    const uint64_t name = s->name ? gcoll_hash_(0, s->name, strlen(s->name)) : 0;
    for (; s->step_ <= s->size; s->step_++) {
        const int rank = s->step_ ? s->step_ - 1 : s->rank;
        char key[64];
        snprintf(key, sizeof key, "gcoll-%llx-%u-%u-%d", (unsigned long long)name, s->team_,
                 s->round_, rank);
        const gcoll_status status =
            s->step_ ? s->get(s->context, key, (char *)all + (size_t)rank * bytes, bytes)
                     : s->put(s->context, key, mine, bytes);
        if (status != GCOLL_OK)
            return status > 0 ? GCOLL_IN_PROGRESS : status;
    }
    s->step_ = 0;
    s->round_++;
    return GCOLL_OK;
}

/** A bootstrap for the store's next team. It blocks only if `put` or `get` does. All ranks call
 *  this once for each team, and `store` serves that team until it is made or has failed. */
GCOLL_API gcoll_bootstrap gcoll_store_bootstrap(gcoll_store *store)
{
    gcoll_bootstrap bootstrap = {sizeof bootstrap, 0, 0, NULL, store};
    if (!store || !store->put || !store->get)
        return bootstrap; /* Which is refused. */
    store->team_++;
    store->round_ = 0;
    store->step_ = 0;
    bootstrap.rank = store->rank;
    bootstrap.size = store->size;
    bootstrap.allgather = gcoll_store_allgather_;
    return bootstrap;
}

#endif
