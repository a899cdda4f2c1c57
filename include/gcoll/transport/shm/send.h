/* The sending end of shm. A message goes in a cell, or in a slot, or is offered where it lies. */
#ifndef GCOLL_TRANSPORT_SHM_SEND_H
#define GCOLL_TRANSPORT_SHM_SEND_H

#include "ring.h"

/* From this size, a reader of gcoll_alloc's memory gains more than its reply costs. */
enum { GCOLL_SHM_SHARE_FROM_ = 8 << 10 };

/* A transfer's `own` words: its offer's id; how many bytes have gone in chunks, or a lent slot; and
 * a gcoll_shm_role_. */
enum { GCOLL_SHM_ID_, GCOLL_SHM_DONE_, GCOLL_SHM_ROLE_ };

typedef enum gcoll_shm_role_ {
    GCOLL_SHM_SENDS_,
    GCOLL_SHM_COPIES_,     /* A receive. */
    GCOLL_SHM_BORROWS_,    /* A receive that takes a loan. */
    GCOLL_SHM_HOLDS_SLOT_, /* It has one, of a slot. */
    GCOLL_SHM_ASKS_,       /* A receive that wants chunks. */
    GCOLL_SHM_THANKS_      /* One that has read its offer's bytes, or is reading them. */
} gcoll_shm_role_;

static inline uint64_t gcoll_shm_shared_offset_(const gcoll_shm_ *shm, const void *data,
                                                size_t bytes)
{
    return bytes < GCOLL_SHM_SHARE_FROM_ ? GCOLL_SHM_NO_HEAP_
                                         : gcoll_shm_heap_offset_(shm, data, bytes);
}

static inline bool gcoll_shm_may_write_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    return gcoll_shm_has_room_(shm, peer) && gcoll_shm_has_credit_(shm, peer);
}

static inline void gcoll_shm_write_bytes_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer, uint64_t tag,
                                          const void *data, size_t bytes)
{
    gcoll_shm_cell_ *cell = gcoll_shm_next_cell_(shm, peer);
    cell->bytes = (uint16_t)bytes;
    gcoll_copy_bytes_(gcoll_shm_cargo_(cell), data, bytes, false);
    gcoll_shm_publish_(peer, cell, GCOLL_SHM_IN_CELL_, tag);
}

static inline bool gcoll_shm_put_for_all_(gcoll_shm_ *shm, const int *ranks, int count,
                                          uint64_t tag, const void *data, size_t bytes)
{
    for (int i = 0; i < count; i++)
        if (!gcoll_shm_may_write_(shm, &shm->peers[ranks[i]]))
            return false;
    gcoll_shm_note_ note = {bytes, 0, 0, 0, 0, 0};
    if (bytes > GCOLL_SHM_INLINE_) {
        const bool shared = gcoll_shm_shared_offset_(shm, data, bytes) != GCOLL_SHM_NO_HEAP_;
        const int slot = shared ? -1 : gcoll_shm_message_slot_(shm, bytes);
        if (slot < 0)
            return false;
        gcoll_shm_fill_slot_(shm, &shm->peers[ranks[0]], slot, data, bytes);
        note.slot = (uint64_t)slot;
    }
    for (int i = 0; i < count; i++) {
        gcoll_shm_peer_ *peer = &shm->peers[ranks[i]];
        peer->credited++;
        if (bytes > GCOLL_SHM_INLINE_)
            gcoll_shm_write_note_(shm, peer, GCOLL_SHM_IN_SLOT_, tag, note);
        else
            gcoll_shm_write_bytes_(shm, peer, tag, data, bytes);
    }
    gcoll_shm_fence_();
    for (int i = 0; i < count; i++) {
        gcoll_shm_wake_(shm, &shm->peers[ranks[i]]);
        gcoll_shm_claim_next_cell_(shm, &shm->peers[ranks[i]], bytes);
    }
    if (bytes > GCOLL_SHM_INLINE_ && bytes < GCOLL_SHM_STREAM_FROM_)
        gcoll_shm_claim_next_slot_(shm, bytes);
    return true;
}

/* Copies a message once for all its readers. False if credits, room or slots are short, or if they
 * had better read it where it lies. One cell for one reader, the shortest call's, goes first. */
static inline bool gcoll_shm_put_(void *context, const int *ranks, int count, uint64_t tag,
                                  const void *data, size_t bytes)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    gcoll_shm_peer_ *peer = &shm->peers[ranks[0]];
    if (count > 1 || bytes > GCOLL_SHM_INLINE_ || !gcoll_shm_may_write_(shm, peer))
        return gcoll_shm_put_for_all_(shm, ranks, count, tag, data, bytes);
    peer->credited++;
    gcoll_shm_write_bytes_(shm, peer, tag, data, bytes);
    gcoll_shm_notify_(shm, peer);
    gcoll_shm_claim_next_cell_(shm, peer, bytes);
    return true;
}

static inline gcoll_status gcoll_shm_multicast_(void *context, gcoll_transfer *t, const int *ranks,
                                                int count)
{
    return gcoll_shm_put_(context, ranks, count, t->tag, t->data, t->bytes) ? GCOLL_OK
                                                                            : GCOLL_AGAIN;
}

/* Announces a message that stays in its buffer, to a peer whose ring has room. */
static inline gcoll_status gcoll_shm_offer_(gcoll_shm_ *shm, gcoll_transfer *t,
                                            gcoll_shm_note_ offer)
{
    gcoll_shm_peer_ *peer = &shm->peers[t->peer];
    t->own[GCOLL_SHM_ID_] = offer.id = ++shm->offers;
    t->own[GCOLL_SHM_DONE_] = 0;
    t->own[GCOLL_SHM_ROLE_] = GCOLL_SHM_SENDS_;
    gcoll_shm_watch_(shm, peer, &peer->waiting, t);
    gcoll_shm_write_note_(shm, peer, GCOLL_SHM_OFFER_, t->tag, offer);
    gcoll_shm_notify_(shm, peer);
    return GCOLL_IN_PROGRESS;
}

/* Whether this rank has a core to itself and no other peer to serve. A large message then goes
 * faster in chunks, which both ends copy at once, than if the kernel copies it for the reader. */
static inline bool gcoll_shm_at_leisure_(const gcoll_shm_ *shm, const gcoll_shm_peer_ *peer)
{
    return !shm->crowded && shm->watching == (int)peer->watched;
}

static inline gcoll_status gcoll_shm_send_(void *context, gcoll_transfer *t)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    if (!gcoll_shm_has_room_(shm, &shm->peers[t->peer]))
        return GCOLL_AGAIN;
    if (gcoll_shm_put_(shm, &t->peer, 1, t->tag, t->data, t->bytes))
        return GCOLL_OK;
    const bool chunked =
        t->bytes < GCOLL_SHM_READ_FROM_ ||
        (t->bytes > GCOLL_SHM_LARGE_ && gcoll_shm_at_leisure_(shm, &shm->peers[t->peer]));
    const uint64_t pid = chunked ? 0 : (uint64_t)getpid();
    const gcoll_shm_note_ offer = {
        t->bytes, 0, 0, pid, (uintptr_t)t->data, gcoll_shm_shared_offset_(shm, t->data, t->bytes)};
    return gcoll_shm_offer_(shm, t, offer);
}

/* Sends an offer's next chunk in the largest free slot, if there is one. A peer may hold only two,
 * so readers that have stopped leave some for the others. */
static inline bool gcoll_shm_send_chunk_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer, gcoll_transfer *t)
{
    gcoll_shm_sound_(peer);
    gcoll_shm_refresh_(shm, peer);
    if (__builtin_popcountll(peer->chunks) == 2)
        return false;
    gcoll_shm_reclaim_(shm, gcoll_shm_slots_(GCOLL_SHM_FIRST_CHUNK_, GCOLL_SHM_SLOTS_));
    if (!shm->free_slots)
        return false;
    const int slot = GCOLL_SHM_SLOTS_ - 1 - __builtin_clzll(shm->free_slots);
    const size_t room =
        gcoll_shm_slot_offset_((size_t)slot + 1) - gcoll_shm_slot_offset_((size_t)slot);
    const size_t done = t->own[GCOLL_SHM_DONE_];
    const gcoll_shm_note_ chunk = {
        gcoll_min_(t->bytes - done, room), (uint64_t)slot, t->own[GCOLL_SHM_ID_], 0, 0, 0};
    peer->chunks |= (uint64_t)1 << slot;
    gcoll_shm_fill_slot_(shm, peer, slot, (const char *)t->data + done, chunk.bytes);
    gcoll_shm_write_note_(shm, peer, GCOLL_SHM_CHUNK_, 0, chunk);
    t->own[GCOLL_SHM_DONE_] += chunk.bytes;
    return true;
}

/* Writes the chunks and replies that a peer is owed, while there is room. True if it wrote any. */
static inline bool gcoll_shm_pay_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer)
{
    const uint32_t before = peer->written;
    for (gcoll_transfer *t = peer->owing.first, *next; t && gcoll_shm_has_room_(shm, peer);
         t = next) {
        const uint64_t role = t->own[GCOLL_SHM_ROLE_];
        const gcoll_shm_note_ reply = {0, 0, t->own[GCOLL_SHM_ID_], 0, 0, 0};
        next = t->next;
        if (role != GCOLL_SHM_SENDS_)
            gcoll_shm_write_note_(
                shm, peer, role == GCOLL_SHM_ASKS_ ? GCOLL_SHM_ASK_ : GCOLL_SHM_TAKEN_, 0, reply);
        else if (!gcoll_shm_send_chunk_(shm, peer, t) || t->own[GCOLL_SHM_DONE_] < t->bytes)
            continue;
        gcoll_transfers_remove_(&peer->owing, t);
        if (role == GCOLL_SHM_ASKS_)
            gcoll_transfers_add_(&peer->waiting, t);
        else
            t->status = GCOLL_OK;
    }
    return peer->written != before;
}

/* Takes a transfer back. A peer that is reading an offer's bytes learns of it when it has done. */
static inline void gcoll_shm_cancel_(void *context, gcoll_transfer *t)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    gcoll_shm_peer_ *peer = &shm->peers[t->peer];
    if (!gcoll_transfers_remove_(&peer->posted, t) && !gcoll_transfers_remove_(&peer->waiting, t) &&
        !gcoll_transfers_remove_(&peer->owing, t))
        return;
    if (t->own[GCOLL_SHM_ROLE_] == GCOLL_SHM_SENDS_) {
        const uint64_t id = t->own[GCOLL_SHM_ID_];
        uint64_t *revoked = &shm->region->revoked[id % GCOLL_SHM_REVOKED_];
        __atomic_store_n(revoked, gcoll_max_(*revoked, id), __ATOMIC_RELAXED);
        gcoll_shm_fence_(); /* That comes before the caller's next writes to its buffer. */
    }
    t->status = GCOLL_ERR_CANCELLED;
}

#endif
