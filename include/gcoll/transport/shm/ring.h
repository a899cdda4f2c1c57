/* Cells, slots and credits: what a shm sender may use, and how it learns that they are free. */
#ifndef GCOLL_TRANSPORT_SHM_RING_H
#define GCOLL_TRANSPORT_SHM_RING_H

#include "connect.h"
#include "store.h"

/* Takes slots back from a peer, and frees those that all their readers are done with. */
static inline void gcoll_shm_recall_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer, uint64_t slots)
{
    peer->holding ^= slots;
    peer->chunks &= peer->holding;
    for (; slots; slots &= slots - 1) {
        const int slot = __builtin_ctzll(slots);
        shm->free_slots |= (uint64_t)(--shm->readers[slot] == 0) << slot;
    }
}

/* Reads a peer's receipt. */
static inline void gcoll_shm_refresh_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    /* Acquire: the peer's reads of the cells and slots come before our next writes to them. */
    const uint64_t slots = __atomic_load_n(&peer->theirs->slots, __ATOMIC_ACQUIRE);
    peer->seen.cells = __atomic_load_n(&peer->theirs->cells, __ATOMIC_ACQUIRE);
    peer->seen.matched = __atomic_load_n(&peer->theirs->matched, __ATOMIC_RELAXED);
    gcoll_shm_recall_(shm, peer, slots ^ peer->seen.slots);
    peer->seen.slots = slots;
}

static inline bool gcoll_shm_has_room_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    if (peer->written - peer->seen.cells == shm->ring)
        gcoll_shm_refresh_(shm, peer);
    return peer->written - peer->seen.cells < shm->ring;
}

/* Twice a ring, so that a reader who only lags makes the ring full before the credits run out. */
static inline uint32_t gcoll_shm_credits_(const gcoll_shm_ *shm)
{
    return 2 * shm->ring;
}

static inline bool gcoll_shm_has_credit_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    if (peer->credited - peer->seen.matched == gcoll_shm_credits_(shm))
        gcoll_shm_refresh_(shm, peer);
    return peer->credited - peer->seen.matched < gcoll_shm_credits_(shm);
}

/* The slots from `first` up to `end`, as a set. */
static inline uint64_t gcoll_shm_slots_(int first, int end)
{
    return UINT64_MAX >> (GCOLL_SHM_SLOTS_ - (end - first)) << first;
}

/* Reads the receipts if none of the `wanted` slots is known to be free. */
static inline void gcoll_shm_reclaim_(gcoll_shm_ *shm, uint64_t wanted)
{
    const bool lacking = !(shm->free_slots & wanted);
    for (int i = 0; lacking && i < shm->bootstrap.size; i++)
        if (shm->peers[i].holding)
            gcoll_shm_refresh_(shm, &shm->peers[i]);
}

/* The smallest free slot for a whole message, or -1. */
static inline int gcoll_shm_message_slot_(gcoll_shm_ *shm, size_t bytes)
{
    static const int starts[] = {0, GCOLL_SHM_FIRST_MEDIUM_, GCOLL_SHM_FIRST_LARGE_,
                                 GCOLL_SHM_FIRST_CHUNK_};
    const int size = (bytes > GCOLL_SHM_SMALL_) + (bytes > GCOLL_SHM_MEDIUM_);
    if (bytes > GCOLL_SHM_LARGE_)
        return -1;
    gcoll_shm_reclaim_(shm, gcoll_shm_slots_(starts[size], starts[size + 1]));
    const uint64_t fit = shm->free_slots & gcoll_shm_slots_(starts[size], GCOLL_SHM_FIRST_CHUNK_);
    return fit ? __builtin_ctzll(fit) : -1;
}

static inline void gcoll_shm_fill_slot_(gcoll_shm_ *shm, gcoll_shm_peer_ *reader, int slot,
                                        const void *data, size_t bytes)
{
    shm->free_slots &= ~((uint64_t)1 << slot);
    gcoll_shm_store_(shm, reader, gcoll_shm_slot_(shm->region, (uint64_t)slot), data, bytes);
}

static inline void gcoll_shm_return_slot_(gcoll_shm_peer_ *peer, uint64_t slot)
{
    /* Release: our reads of the slot come before the sender's next writes to it. */
    __atomic_store_n(&peer->ours->slots, peer->ours->slots ^ (uint64_t)1 << slot, __ATOMIC_RELEASE);
}

/* The next cell to a peer, whose ring has room. */
static inline gcoll_shm_cell_ *gcoll_shm_next_cell_(const gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    return &peer->out[peer->written & (shm->ring - 1)];
}

static inline bool gcoll_shm_takes_both_lines_(size_t bytes)
{
    return bytes > GCOLL_SHM_ONE_LINE_ && bytes <= GCOLL_SHM_INLINE_;
}

/* Takes that cell from its last reader early, so that another message of this length crosses in
 * one exchange between the caches and not in two. */
static inline void gcoll_shm_claim_next_cell_(const gcoll_shm_ *shm, gcoll_shm_peer_ *peer,
                                              size_t bytes)
{
    const gcoll_shm_cell_ *cell = gcoll_shm_next_cell_(shm, peer);
    gcoll_claim_line_(&cell->number);
    if (gcoll_shm_takes_both_lines_(bytes))
        gcoll_claim_line_(cell->first_line);
}

/* Likewise the start of the slot that it would take. */
static inline void gcoll_shm_claim_next_slot_(gcoll_shm_ *shm, size_t bytes)
{
    const int slot = gcoll_shm_message_slot_(shm, bytes);
    for (size_t at = 0; slot >= 0 && at < gcoll_min_(bytes, GCOLL_SHM_CLAIM_); at += GCOLL_LINE_)
        gcoll_claim_line_(gcoll_shm_slot_(shm->region, (uint64_t)slot) + at);
}

static inline void gcoll_shm_publish_(gcoll_shm_peer_ *peer, gcoll_shm_cell_ *cell,
                                      gcoll_shm_kind_ kind, uint64_t tag)
{
    cell->tag = tag;
    cell->kind = (uint16_t)kind;
    /* Release: the cell and its slot are written before the reader sees the number. */
    __atomic_store_n(&cell->number, ++peer->written, __ATOMIC_RELEASE);
}

static inline void gcoll_shm_write_note_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer,
                                         gcoll_shm_kind_ kind, uint64_t tag, gcoll_shm_note_ note)
{
    gcoll_shm_cell_ *cell = gcoll_shm_next_cell_(shm, peer);
    if (kind == GCOLL_SHM_IN_SLOT_ || kind == GCOLL_SHM_CHUNK_) {
        shm->readers[note.slot]++;
        peer->holding |= (uint64_t)1 << note.slot;
    }
    cell->note = note;
    gcoll_shm_publish_(peer, cell, kind, tag);
}

/* Orders our writes before our read of a peer's `naps`, and our write of `naps` before our reads
 * of the rings. So a peer that is going to sleep either sees the write, or is seen to sleep. */
static inline void gcoll_shm_fence_(void)
{
#ifdef __SANITIZE_THREAD__ /* gcc's has no fences. */
    int word = 0;
    __atomic_fetch_add(&word, 0, __ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* Wakes a peer if it sleeps, once for each sleep. It follows a fence. */
static inline void gcoll_shm_wake_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    const uint32_t naps = __atomic_load_n(&peer->region->naps, __ATOMIC_RELAXED);
    if (!(naps & 1) || naps == peer->woken)
        return;
    const gcoll_shm_card_ *card = &shm->cards[peer - shm->peers];
    if (!gcoll_send_word_(shm->socket, gcoll_shm_socket_name_(card), card->secret, -1))
        peer->woken = naps;
}

/* Ends a run of writes for one peer. */
static inline void gcoll_shm_notify_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    gcoll_shm_fence_();
    gcoll_shm_wake_(shm, peer);
}

/* Has progress look at a peer until it has no transfer under way. */
static inline void gcoll_shm_watch_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer, gcoll_transfers_ *list,
                                    gcoll_transfer *t)
{
    gcoll_transfers_add_(list, t);
    if (!peer->watched)
        shm->watched[shm->watching++] = peer;
    peer->watched = true;
}

#endif
