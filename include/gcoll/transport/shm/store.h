/* Writing a slot. A plain store must first take each line back from the cache of its last reader.
 * If the two cores share a cache, that is twice as fast as going through memory by a streaming
 * store; if not, half as fast. Ranks move between cores, so a writer keeps measuring. */
#ifndef GCOLL_TRANSPORT_SHM_STORE_H
#define GCOLL_TRANSPORT_SHM_STORE_H

#include "../../os/cache.h"
#include "../../os/time.h"
#include "state.h"

enum {
    GCOLL_SHM_STREAM_FROM_ = 4 << 10, /* Bytes. */
    GCOLL_SHM_SOUND_EVERY_ = 16,      /* Writes of that size. */
    GCOLL_SHM_FAR_NS_ = 90            /* A line takes 20 to 40 from a shared cache, else 110 up. */
};

/* Times a load of the peer's receipt, which comes from its cache if it has changed. It takes two
 * soundings in a row to change the verdict. */
static inline void gcoll_shm_sound_(gcoll_shm_peer_ *peer)
{
    const uint64_t first = gcoll_now_(), second = gcoll_now_();
    const uint32_t cells = __atomic_load_n(&peer->theirs->cells, __ATOMIC_ACQUIRE);
    const bool far = gcoll_now_() - second > second - first + GCOLL_SHM_FAR_NS_;
    if (cells == peer->seen.cells)
        return;
    peer->far = far == peer->seemed_far ? far : peer->far;
    peer->seemed_far = far;
}

static inline void gcoll_shm_store_(const gcoll_shm_ *shm, gcoll_shm_peer_ *reader, char *to,
                                    const void *from, size_t bytes)
{
    const bool large = bytes >= GCOLL_SHM_STREAM_FROM_ && !shm->crowded;
    if (large && reader->stores++ % GCOLL_SHM_SOUND_EVERY_ == 0)
        gcoll_shm_sound_(reader);
    gcoll_copy_bytes_(to, from, bytes, large && reader->far);
}

#endif
