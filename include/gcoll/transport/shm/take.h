/* The receiving half of shm's express, for a message that is next in its ring. */
#ifndef GCOLL_TRANSPORT_SHM_TAKE_H
#define GCOLL_TRANSPORT_SHM_TAKE_H

#include "receive.h"

/* Looks at a cell: a microsecond or two, or a fraction of what a yield costs. */
enum { GCOLL_SHM_PATIENCE_ = 2000, GCOLL_SHM_CROWDED_PATIENCE_ = 100 };

static inline gcoll_status gcoll_shm_take_(void *context, int rank, uint64_t tag, void *data,
                                           size_t bytes)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    gcoll_shm_peer_ *peer = &shm->peers[rank];
    const uint32_t read = peer->ours->cells;
    const gcoll_shm_cell_ *cell = &peer->in[read & (shm->ring - 1)];
    if (*gcoll_shm_find_parked_(peer, tag))
        return GCOLL_ERR_UNSUPPORTED;
    /* Acquire and release, here and below, as in gcoll_shm_serve_. */
    for (int looks = 0; __atomic_load_n(&cell->number, __ATOMIC_ACQUIRE) != read + 1; looks++) {
        if (looks == (shm->crowded ? GCOLL_SHM_CROWDED_PATIENCE_ : GCOLL_SHM_PATIENCE_))
            return GCOLL_AGAIN;
        if (gcoll_shm_takes_both_lines_(bytes))
            __builtin_prefetch(cell->first_line);
    }
    if (cell->tag != tag || cell->kind > GCOLL_SHM_IN_SLOT_ || gcoll_shm_length_(cell) != bytes)
        return GCOLL_ERR_UNSUPPORTED;
    gcoll_shm_copy_out_(peer, cell, data, bytes, false);
    gcoll_shm_refund_(peer);
    __atomic_store_n(&peer->ours->cells, read + 1, __ATOMIC_RELEASE);
    gcoll_shm_notify_(shm, peer);
    return GCOLL_OK;
}

#endif
