/* The receiving end of shm: reading the rings, matching, and fetching what was offered. */
#ifndef GCOLL_TRANSPORT_SHM_RECEIVE_H
#define GCOLL_TRANSPORT_SHM_RECEIVE_H

#include "send.h"

/* Copies from a peer's process. Its secret is read with each part: in another PID namespace, or
 * after a death, the number may be some other process's. A copy may come back short. */
static inline bool gcoll_shm_read_(const gcoll_shm_card_ *card, const gcoll_shm_note_ *offer,
                                   void *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        uint64_t secret = ~card->secret;
        const struct iovec here[2] = {{&secret, sizeof secret}, {(char *)to + done, bytes - done}};
        const struct iovec there[2] = {{(void *)(uintptr_t)card->address, sizeof secret},
                                       {(void *)(uintptr_t)(offer->address + done), bytes - done}};
        const ssize_t got = gcoll_process_vm_readv_((pid_t)offer->pid, here, 2, there, 2, 0);
        if (got <= (ssize_t)sizeof secret || secret != card->secret)
            return false;
        done += (size_t)got - sizeof secret;
    }
    return true;
}

/* The latest offer that the sender took back, of those that share a word with this one. If that is
 * this one, the receive fails. */
static inline uint64_t gcoll_shm_check_offer_(gcoll_shm_ *shm, gcoll_transfer *t)
{
    const uint64_t id = t->own[GCOLL_SHM_ID_];
    const uint64_t *word = &shm->peers[t->peer].region->revoked[id % GCOLL_SHM_REVOKED_];
    gcoll_shm_fence_(); /* Our reads of the bytes come first. */
    const uint64_t revoked = __atomic_load_n(word, __ATOMIC_RELAXED);
    if (revoked == id)
        t->status =
            GCOLL_FAIL_(&shm->error, GCOLL_ERR_PEER, "it gave up the call and took its data back");
    return revoked;
}

/* If a later offer hides what became of this one, only the sender knows whether what we read was
 * good. It shows that by sending the chunks. */
static inline void gcoll_shm_reply_(gcoll_shm_ *shm, gcoll_transfer *t, gcoll_shm_role_ role)
{
    gcoll_shm_peer_ *peer = &shm->peers[t->peer];
    const uint64_t revoked = gcoll_shm_check_offer_(shm, t);
    if (revoked == t->own[GCOLL_SHM_ID_])
        return;
    t->own[GCOLL_SHM_ROLE_] = revoked > t->own[GCOLL_SHM_ID_] ? GCOLL_SHM_ASKS_ : role;
    gcoll_shm_watch_(shm, peer, &peer->owing, t);
    gcoll_shm_pay_(shm, peer);
    gcoll_shm_notify_(shm, peer);
}

/* Takes an offer's bytes with no copy, or with one, or else asks for two. */
static inline void gcoll_shm_fetch_(gcoll_shm_ *shm, gcoll_transfer *t,
                                    const gcoll_shm_note_ *offer)
{
    gcoll_shm_peer_ *peer = &shm->peers[t->peer];
    const size_t bytes = gcoll_min_(offer->bytes, t->bytes);
    t->own[GCOLL_SHM_ID_] = offer->id;
    t->own[GCOLL_SHM_DONE_] = 0;
    if (gcoll_shm_check_offer_(shm, t) == offer->id)
        return;
    const char *view = gcoll_shm_view_(shm, t->peer, offer);
    if (view && t->own[GCOLL_SHM_ROLE_] == GCOLL_SHM_BORROWS_) {
        t->loan = view;
        t->status = GCOLL_OK;
        return;
    }
    bool taken = view || !bytes;
    if (view) {
        gcoll_copy_bytes_(t->data, view, bytes, t->cold_);
    } else if (bytes && offer->pid && !peer->unreadable) {
        taken = gcoll_shm_read_(&shm->cards[t->peer], offer, t->data, bytes);
        peer->unreadable = !taken;
    }
    gcoll_shm_reply_(shm, t, taken ? GCOLL_SHM_THANKS_ : GCOLL_SHM_ASKS_);
}

static inline size_t gcoll_shm_length_(const gcoll_shm_cell_ *cell)
{
    return cell->kind == GCOLL_SHM_IN_CELL_ ? cell->bytes : cell->note.bytes;
}

/* Gives back the credit of a message that has been matched. */
static inline void gcoll_shm_refund_(gcoll_shm_peer_ *peer)
{
    __atomic_store_n(&peer->ours->matched, peer->ours->matched + 1, __ATOMIC_RELAXED);
}

/* Copies the start of a message out of its cell, or out of its slot, which it returns. */
static inline void gcoll_shm_copy_out_(gcoll_shm_peer_ *peer, const gcoll_shm_cell_ *cell, void *to,
                                       size_t bytes, bool cold)
{
    if (cell->kind == GCOLL_SHM_IN_CELL_) {
        gcoll_copy_bytes_(to, gcoll_shm_cargo_(cell), bytes, false);
        return;
    }
    gcoll_copy_bytes_(to, gcoll_shm_slot_(peer->region, cell->note.slot), bytes, cold);
    gcoll_shm_return_slot_(peer, cell->note.slot);
}

/* Gives a receive, which is in no list, its message. */
static inline void gcoll_shm_deliver_(gcoll_shm_ *shm, gcoll_transfer *t,
                                      const gcoll_shm_cell_ *cell)
{
    gcoll_shm_peer_ *peer = &shm->peers[t->peer];
    const gcoll_shm_note_ *note = &cell->note;
    t->length = gcoll_shm_length_(cell);
    if (t->memory == GCOLL_MEMORY_CUDA) {
        shm->divert(shm, t, cell);
        return;
    }
    if (cell->kind == GCOLL_SHM_OFFER_) {
        gcoll_shm_fetch_(shm, t, note);
        return;
    }
    gcoll_shm_refund_(peer);
    t->status = GCOLL_OK;
    if (cell->kind == GCOLL_SHM_IN_SLOT_ && t->own[GCOLL_SHM_ROLE_] == GCOLL_SHM_BORROWS_) {
        t->loan = gcoll_shm_slot_(peer->region, note->slot);
        t->own[GCOLL_SHM_DONE_] = note->slot;
        t->own[GCOLL_SHM_ROLE_] = GCOLL_SHM_HOLDS_SLOT_;
        return;
    }
    gcoll_shm_copy_out_(peer, cell, t->data, gcoll_min_(t->length, t->bytes), t->cold_);
}

static inline gcoll_status gcoll_shm_end_loan_(void *context, gcoll_transfer *t)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    if (t->own[GCOLL_SHM_ROLE_] == GCOLL_SHM_HOLDS_SLOT_) {
        gcoll_shm_return_slot_(&shm->peers[t->peer], t->own[GCOLL_SHM_DONE_]);
        return GCOLL_OK;
    }
    gcoll_shm_reply_(shm, t, GCOLL_SHM_THANKS_);
    return t->status;
}

/* Gets fresh places for messages that come early. They take no memory until they are used. */
static inline gcoll_status gcoll_shm_stock_(gcoll_shm_ *shm, size_t count)
{
    gcoll_shm_parked_ *batch =
        (gcoll_shm_parked_ *)gcoll_allocate_(&shm->allocator, (count + 1) * sizeof *batch);
    if (!batch)
        return GCOLL_FAIL_(&shm->error, GCOLL_ERR_MEMORY, "no memory for messages that come early");
    batch->next = shm->batches;
    shm->batches = batch;
    shm->fresh = count;
    return GCOLL_OK;
}

/* Hands a message to its receive, or parks its cell; bytes outside that stay where they are. */
static inline gcoll_status gcoll_shm_match_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer,
                                            const gcoll_shm_cell_ *cell)
{
    for (gcoll_transfer *t = peer->posted.first; t; t = t->next) {
        if (t->tag == cell->tag) {
            gcoll_transfers_remove_(&peer->posted, t);
            gcoll_shm_deliver_(shm, t, cell);
            return GCOLL_OK;
        }
    }
    if (!shm->spare && !shm->fresh)
        GCOLL_TRY_(gcoll_shm_stock_(shm, gcoll_shm_credits_(shm)));
    gcoll_shm_parked_ *parked = shm->spare ? shm->spare : &shm->batches[shm->fresh--];
    shm->spare = shm->spare ? parked->next : NULL;
    parked->cell = *cell;
    parked->next = NULL;
    *peer->parked_end = parked;
    peer->parked_end = &parked->next;
    return GCOLL_OK;
}

/* Takes a reply or a chunk. Its transfer may have been cancelled. One into device memory has its
 * bytes already, and asked only to learn that they were good. */
static inline void gcoll_shm_follow_up_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer,
                                        const gcoll_shm_cell_ *cell)
{
    const gcoll_shm_note_ *note = &cell->note;
    const bool chunk = cell->kind == GCOLL_SHM_CHUNK_;
    gcoll_transfer *t = peer->waiting.first;
    while (t && (t->own[GCOLL_SHM_ID_] != note->id ||
                 t->own[GCOLL_SHM_ROLE_] != (chunk ? GCOLL_SHM_ASKS_ : GCOLL_SHM_SENDS_)))
        t = t->next;
    if (t && chunk) {
        const size_t done = t->own[GCOLL_SHM_DONE_];
        if (done < t->bytes && t->memory != GCOLL_MEMORY_CUDA)
            gcoll_copy_bytes_((char *)t->data + done, gcoll_shm_slot_(peer->region, note->slot),
                              gcoll_min_(note->bytes, t->bytes - done), t->cold_);
        t->own[GCOLL_SHM_DONE_] += note->bytes;
    }
    if (chunk)
        gcoll_shm_return_slot_(peer, note->slot);
    if (!t || (chunk && t->own[GCOLL_SHM_DONE_] < t->length))
        return;
    gcoll_transfers_remove_(&peer->waiting, t);
    if (cell->kind != GCOLL_SHM_ASK_)
        t->status = GCOLL_OK;
    else if (t->memory == GCOLL_MEMORY_CUDA)
        shm->divert(shm, t, cell);
    else
        gcoll_transfers_add_(&peer->owing, t);
}

static inline bool gcoll_shm_under_way_(const gcoll_shm_peer_ *peer)
{
    return peer->posted.first || peer->waiting.first || peer->owing.first;
}

/* Reads a peer's ring and pays what it is owed. Unless `all`, it stops reading once no transfer is
 * under way, so that the next message can meet its receive in the ring. True if it did anything. */
static inline bool gcoll_shm_serve_(gcoll_shm_ *shm, gcoll_shm_peer_ *peer, bool all)
{
    const uint32_t before = peer->ours->cells;
    uint32_t read = before;
    while (read - before < shm->ring && (all || gcoll_shm_under_way_(peer))) {
        const gcoll_shm_cell_ *cell = &peer->in[read & (shm->ring - 1)];
        /* Acquire: the cell and its slot are read after its number. */
        if (__atomic_load_n(&cell->number, __ATOMIC_ACQUIRE) != read + 1)
            break;
        if (cell->kind > GCOLL_SHM_OFFER_) {
            gcoll_shm_follow_up_(shm, peer, cell);
        } else if (gcoll_shm_match_(shm, peer, cell) != GCOLL_OK) {
            shm->status = GCOLL_ERR_MEMORY;
            break;
        }
        /* Release: the cell is read before the sender writes it again. */
        __atomic_store_n(&peer->ours->cells, ++read, __ATOMIC_RELEASE);
    }
    const bool paid = peer->owing.first && gcoll_shm_pay_(shm, peer);
    if (!paid && read == before)
        return false;
    gcoll_shm_notify_(shm, peer);
    return true;
}

/* Where the list has the first with a tag, or else its end. */
static inline gcoll_shm_parked_ **gcoll_shm_find_parked_(gcoll_shm_peer_ *peer, uint64_t tag)
{
    gcoll_shm_parked_ **link = &peer->parked;
    while (*link && (*link)->cell.tag != tag)
        link = &(*link)->next;
    return link;
}

static inline gcoll_status gcoll_shm_post_receive_(gcoll_shm_ *shm, gcoll_transfer *t,
                                                   gcoll_shm_role_ role)
{
    gcoll_shm_peer_ *peer = &shm->peers[t->peer];
    gcoll_shm_parked_ **link = gcoll_shm_find_parked_(peer, t->tag);
    t->own[GCOLL_SHM_ROLE_] = role;
    gcoll_shm_parked_ *parked = *link;
    if (!parked) {
        gcoll_shm_watch_(shm, peer, &peer->posted, t);
        gcoll_shm_serve_(shm, peer, false);
        return t->status;
    }
    gcoll_shm_deliver_(shm, t, &parked->cell);
    *link = parked->next;
    if (!*link)
        peer->parked_end = link;
    parked->next = shm->spare;
    shm->spare = parked;
    return t->status;
}

static inline gcoll_status gcoll_shm_recv_(void *context, gcoll_transfer *t)
{
    return gcoll_shm_post_receive_((gcoll_shm_ *)context, t, GCOLL_SHM_COPIES_);
}

static inline gcoll_status gcoll_shm_lend_(void *context, gcoll_transfer *t)
{
    return gcoll_shm_post_receive_((gcoll_shm_ *)context, t, GCOLL_SHM_BORROWS_);
}

#endif
