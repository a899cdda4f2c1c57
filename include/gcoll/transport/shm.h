/* The shared-memory transport, for up to 256 processes or threads on one Linux machine. */
#ifndef GCOLL_TRANSPORT_SHM_H
#define GCOLL_TRANSPORT_SHM_H

#include "shm/presence.h"
#include "shm/take.h"

/* Serves the peers that transfers wait for, and one more in turn, so that the work does not grow
 * with the team and yet no ring stays full. */
static inline gcoll_status gcoll_shm_progress_(void *context)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    if (shm->region->naps & 1)
        __atomic_store_n(&shm->region->naps, shm->region->naps + 1, __ATOMIC_RELAXED);
    shm->swept = shm->swept + 1 < shm->bootstrap.size ? shm->swept + 1 : 0;
    if (!shm->peers[shm->swept].watched)
        gcoll_shm_serve_(shm, &shm->peers[shm->swept], true);
    for (int i = 0; i < shm->watching;) {
        gcoll_shm_peer_ *peer = shm->watched[i];
        gcoll_shm_serve_(shm, peer, false);
        peer->watched = gcoll_shm_under_way_(peer);
        if (peer->watched)
            i++;
        else
            shm->watched[i] = shm->watched[--shm->watching];
    }
    return shm->status;
}

static inline gcoll_status gcoll_shm_arm_(void *context, int *descriptor)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    uint64_t word;
    for (int i = 0; i < GCOLL_SHM_RANKS_ && recv(shm->socket, &word, sizeof word, 0) >= 0;)
        i++;
    __atomic_store_n(&shm->region->naps, (shm->region->naps + 1) | 1, __ATOMIC_RELAXED);
    gcoll_shm_fence_();
    bool busy = false;
    for (int i = 0; i < shm->bootstrap.size; i++)
        busy |= gcoll_shm_serve_(shm, &shm->peers[i], true);
    *descriptor = shm->socket;
    return busy ? GCOLL_AGAIN : GCOLL_OK;
}

/* A reader then waits for chunks, and does not trust a buffer that may have been freed. */
static inline void gcoll_shm_revoke_all_(gcoll_shm_ *shm)
{
    for (int i = 0; i < GCOLL_SHM_REVOKED_; i++)
        __atomic_store_n(&shm->region->revoked[i], UINT64_MAX, __ATOMIC_RELAXED);
    gcoll_shm_fence_(); /* That comes before the caller's next writes to its buffers. */
}

/* What this rank has sent stays in the segment for as long as any rank maps it. What it has only
 * offered is taken back. The copy that a fork left behind is not the rank. */
static inline gcoll_status gcoll_shm_close_(void *context)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    const gcoll_allocator allocator = shm->allocator;
    for (int i = 0; i < shm->watching; i++)
        if (shm->watched[i]->waiting.first)
            gcoll_shm_revoke_all_(shm);
    if (shm->segment && getpid() == shm->owner) /* Release: this comes after its last cells. */
        __atomic_store_n(&shm->region->closed, 1, __ATOMIC_RELEASE);
    while (shm->heap)
        gcoll_shm_release_(shm, shm->heap->start);
    for (int i = 0; i < shm->bootstrap.size; i++)
        while (shm->peers[i].windows)
            gcoll_shm_unmap_(shm, &shm->peers[i].windows);
    for (gcoll_shm_parked_ *batch = shm->batches, *next; batch; batch = next) {
        next = batch->next;
        gcoll_release_(&allocator, batch);
    }
    if (shm->segment)
        munmap(shm->segment, gcoll_shm_segment_bytes_(shm));
    gcoll_close_(&shm->file);
    gcoll_close_(&shm->socket);
    gcoll_close_(&shm->prober);
    gcoll_release_(&allocator, shm);
    return GCOLL_OK;
}

static inline const char *gcoll_shm_error_(void *context)
{
    return ((gcoll_shm_ *)context)->error.text;
}

/* Null if memory ran out. */
static inline gcoll_shm_ *gcoll_shm_make_(const gcoll_bootstrap *b,
                                          const gcoll_allocator *allocator)
{
    const size_t size = (size_t)b->size;
    const size_t each = sizeof(gcoll_shm_peer_) + sizeof(gcoll_shm_card_) + sizeof(void *);
    gcoll_shm_ *shm = (gcoll_shm_ *)gcoll_allocate_zeroed_(allocator, sizeof *shm + size * each);
    if (!shm)
        return NULL;
    shm->bootstrap = *b;
    shm->allocator = *allocator;
    shm->socket = shm->prober = shm->file = -1;
    shm->peers = (gcoll_shm_peer_ *)(shm + 1);
    shm->cards = (gcoll_shm_card_ *)(shm->peers + size);
    shm->watched = (gcoll_shm_peer_ **)(shm->cards + size);
    shm->free_slots = UINT64_MAX;
    shm->ring = GCOLL_SHM_RING_;
    while (shm->ring * size > GCOLL_SHM_CELLS_)
        shm->ring /= 2;
    /* Enough that peers who run ahead, one call at a time, never cause an allocation. */
    if (gcoll_shm_stock_(shm, size * (gcoll_shm_credits_(shm) + 2 * GCOLL_LANES_)) != GCOLL_OK) {
        gcoll_shm_close_(shm);
        return NULL;
    }
    gcoll_shm_write_card_(shm);
    return shm;
}

/** Opens this rank's end of a shm transport, without blocking. The ranks connect while a team is
 *  made on it, so the bootstrap's context must last until then. Of `config`, which may be null, it
 *  uses the allocator and the log. */
GCOLL_API gcoll_status gcoll_shm_open(const gcoll_bootstrap *bootstrap, const gcoll_config *config,
                                      gcoll_transport *transport)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_bootstrap b;
    GCOLL_TRY_(gcoll_adopt_bootstrap_(&b, bootstrap, &c, transport));
    if (b.size > GCOLL_SHM_RANKS_)
        return gcoll_log_(&c, "shm takes at most 256 ranks"), GCOLL_ERR_UNSUPPORTED;
    gcoll_shm_ *shm = gcoll_shm_make_(&b, &c.allocator);
    if (!shm)
        return gcoll_log_(&c, "no memory for the shm transport"), GCOLL_ERR_MEMORY;
    memset(transport, 0, sizeof *transport);
    transport->struct_size = sizeof *transport;
    transport->context = shm;
    transport->send = gcoll_shm_send_;
    transport->recv = gcoll_shm_recv_;
    transport->progress = gcoll_shm_progress_;
    transport->close = gcoll_shm_close_;
    transport->connect = gcoll_shm_connect_;
    transport->error = gcoll_shm_error_;
    transport->cancel = gcoll_shm_cancel_;
    transport->lend = gcoll_shm_lend_;
    transport->end_loan = gcoll_shm_end_loan_;
    transport->multicast = gcoll_shm_multicast_;
    transport->arm = gcoll_shm_arm_;
    transport->crowded = gcoll_shm_crowded_;
    transport->allocate = gcoll_shm_allocate_;
    transport->release = gcoll_shm_release_;
    transport->peek = gcoll_shm_peek_;
    transport->probe = gcoll_shm_probe_;
    transport->find_dead = gcoll_shm_find_dead_;
    const gcoll_express_ express = {gcoll_shm_put_, gcoll_shm_take_, transport->send,
                                    transport->recv};
    shm->express = express;
    transport->express_ = &shm->express;
    return GCOLL_OK;
}

#endif
