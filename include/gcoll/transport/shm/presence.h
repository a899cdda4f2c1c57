/* Whether shm's ranks are still there, and whether they have sent notices.
 *
 * A rank's socket goes when it dies, unless a child that it forked has a copy. So its process is
 * looked for as well, which works only within a PID namespace. A rank that closes says so first. */
#ifndef GCOLL_TRANSPORT_SHM_PRESENCE_H
#define GCOLL_TRANSPORT_SHM_PRESENCE_H

#include "receive.h"

enum { GCOLL_SHM_PROBES_ = 32 }; /* In one search for the dead. */

static inline bool gcoll_shm_has_closed_(const gcoll_shm_peer_ *peer)
{
    /* Acquire: its last cells are read after this. */
    return __atomic_load_n(&peer->region->closed, __ATOMIC_ACQUIRE);
}

/* It also takes back the slots that nobody is left to read. */
static inline bool gcoll_shm_probe_(void *context, int rank)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    gcoll_shm_peer_ *peer = &shm->peers[rank];
    if (gcoll_shm_knock_(shm, rank) != ECONNREFUSED)
        return gcoll_shm_has_closed_(peer) ||
               gcoll_has_exited_(shm->cards[rank].process, shm->card.process);
    gcoll_shm_refresh_(shm, peer);
    gcoll_shm_recall_(shm, peer, peer->holding);
    return true;
}

/* Each rank begins with the next one, so that between them they soon find any. */
static inline int gcoll_shm_find_dead_(void *context)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    const int size = shm->bootstrap.size;
    for (int i = 1; i < size && i <= GCOLL_SHM_PROBES_; i++) {
        shm->probed = shm->probed % (size - 1) + 1;
        const int rank = (shm->bootstrap.rank + shm->probed) % size;
        gcoll_shm_peer_ *peer = &shm->peers[rank];
        if (!peer->mourned && gcoll_shm_probe_(shm, rank) && !gcoll_shm_has_closed_(peer)) {
            peer->mourned = true;
            return rank;
        }
    }
    return -1;
}

static inline bool gcoll_shm_peek_(void *context, int rank, uint64_t tag)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    gcoll_shm_serve_(shm, &shm->peers[rank], true);
    return *gcoll_shm_find_parked_(&shm->peers[rank], tag) != NULL;
}

#endif
