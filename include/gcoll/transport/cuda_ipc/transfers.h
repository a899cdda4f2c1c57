/* Transfers of device memory. A send is always an offer, whose `slot` is 1 + its export's ticket
 * and whose `address` is its offset there. What the receiver cannot reach goes through the host. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_TRANSFERS_H
#define GCOLL_TRANSPORT_CUDA_IPC_TRANSFERS_H

#include "imports.h"

static inline gcoll_status gcoll_ipc_send_(void *context, gcoll_transfer *t)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    if (t->memory != GCOLL_MEMORY_CUDA)
        return gcoll_shm_send_(shm, t);
    if (!gcoll_shm_has_room_(shm, &shm->peers[t->peer]))
        return GCOLL_AGAIN;
    const int ticket = gcoll_ipc_find_(shm->ipc, t->data, t->bytes);
    gcoll_shm_note_ offer = {t->bytes, (uint64_t)ticket + 1, 0, 0, 0, GCOLL_SHM_NO_HEAP_};
    if (offer.slot)
        offer.address = (uintptr_t)t->data - gcoll_ipc_mine_(shm->ipc)->exports[ticket].address;
    return gcoll_shm_offer_(shm, t, offer);
}

static inline gcoll_status gcoll_ipc_multicast_(void *context, gcoll_transfer *t, const int *ranks,
                                                int count)
{
    return t->memory == GCOLL_MEMORY_CUDA ? GCOLL_AGAIN
                                          : gcoll_shm_multicast_(context, t, ranks, count);
}

/* A receive that holds a loan has the export's ticket in place of a count of bytes. */
static inline void gcoll_ipc_return_(gcoll_ipc_ *ipc, gcoll_transfer *t)
{
    gcoll_ipc_give_back_(ipc, t->peer, (int)t->own[GCOLL_SHM_DONE_]);
    t->own[GCOLL_SHM_DONE_] = 0;
}

static inline gcoll_status gcoll_ipc_end_loan_(void *context, gcoll_transfer *t)
{
    if (t->memory == GCOLL_MEMORY_CUDA)
        gcoll_ipc_return_(((gcoll_shm_ *)context)->ipc, t);
    return gcoll_shm_end_loan_(context, t);
}

static inline gcoll_status gcoll_ipc_open_queue_(gcoll_ipc_ *ipc)
{
    gcoll_device_ *d = ipc->links.device;
    return ipc->queue ? GCOLL_OK : d->make_queue(d, &ipc->queue);
}

static inline gcoll_status gcoll_ipc_copy_(gcoll_ipc_ *ipc, void *to, const void *from,
                                           size_t bytes)
{
    GCOLL_TRY_(gcoll_ipc_open_queue_(ipc));
    return ipc->links.device->copy(ipc->links.device, ipc->queue, to, from, bytes);
}

/* Gives a transfer a trip, at the head of the list, with `room` bytes of pinned memory. */
static inline gcoll_status gcoll_ipc_take_trip_(gcoll_ipc_ *ipc, gcoll_transfer *t, size_t room)
{
    gcoll_device_ *d = ipc->links.device;
    gcoll_ipc_trip_ **link = &ipc->spare;
    while (*link && (*link)->room < room)
        link = &(*link)->next;
    if (!*link) {
        gcoll_ipc_trip_ *made =
            (gcoll_ipc_trip_ *)gcoll_allocate_zeroed_(&ipc->shm->allocator, sizeof *made);
        if (!made)
            return GCOLL_FAIL_(&d->error, GCOLL_ERR_MEMORY, "no memory for a transfer");
        *link = made;
        if (room) { /* Powers of two, so that growing messages leave few behind. */
            room = (size_t)2 << (63 - __builtin_clzll((room - 1) | 1));
            GCOLL_TRY_(d->allocate(d, GCOLL_MEMORY_HOST, room, &made->pinned));
        }
        made->room = room;
    }
    gcoll_ipc_trip_ *trip = *link;
    *link = trip->next;
    trip->next = ipc->trips;
    ipc->trips = trip;
    trip->transfer = t;
    trip->cancelled = false;
    trip->by_host = *t;
    trip->by_host.memory = GCOLL_MEMORY_HOST;
    trip->by_host.data = trip->pinned;
    return GCOLL_OK;
}

/* Ends the trip at `*link`. */
static inline void gcoll_ipc_end_trip_(gcoll_ipc_ *ipc, gcoll_ipc_trip_ **link)
{
    gcoll_ipc_trip_ *trip = *link;
    *link = trip->next;
    trip->next = ipc->spare;
    ipc->spare = trip;
}

/* Starts a trip with a copy, whose null end is the pinned memory. */
static inline gcoll_status gcoll_ipc_set_out_(gcoll_ipc_ *ipc, gcoll_transfer *t,
                                              gcoll_ipc_leg_ leg, void *to, const void *from,
                                              size_t bytes)
{
    GCOLL_TRY_(gcoll_ipc_take_trip_(ipc, t, to ? 0 : bytes));
    ipc->trips->leg = leg;
    const gcoll_status status = gcoll_ipc_copy_(ipc, to ? to : ipc->trips->pinned, from, bytes);
    if (status != GCOLL_OK)
        gcoll_ipc_end_trip_(ipc, &ipc->trips);
    return status;
}

/* Gives a receive its message. An error is the device's. */
static inline gcoll_status gcoll_ipc_deliver_(gcoll_ipc_ *ipc, gcoll_transfer *t,
                                              const gcoll_shm_cell_ *cell)
{
    const gcoll_shm_note_ *offer = &cell->note;
    const char *view = NULL;
    if (cell->kind == GCOLL_SHM_OFFER_ && offer->slot) {
        t->own[GCOLL_SHM_ID_] = offer->id;
        t->own[GCOLL_SHM_DONE_] = offer->slot - 1;
        if (gcoll_shm_check_offer_(ipc->shm, t) == offer->id)
            return GCOLL_OK;
        view = gcoll_ipc_borrow_(ipc, t->peer, (int)offer->slot - 1, offer->address, offer->bytes);
    }
    if (view && t->own[GCOLL_SHM_ROLE_] == GCOLL_SHM_BORROWS_) {
        t->loan = view;
        t->status = GCOLL_OK;
        return GCOLL_OK;
    }
    if (view) {
        const gcoll_status status = gcoll_ipc_set_out_(ipc, t, GCOLL_IPC_ACROSS_, t->data, view,
                                                       gcoll_min_(t->length, t->bytes));
        if (status != GCOLL_OK)
            gcoll_ipc_return_(ipc, t);
        return status;
    }
    t->own[GCOLL_SHM_ROLE_] = GCOLL_SHM_COPIES_;
    GCOLL_TRY_(gcoll_ipc_take_trip_(ipc, t, t->bytes));
    ipc->trips->leg = GCOLL_IPC_ARRIVING_;
    gcoll_shm_deliver_(ipc->shm, &ipc->trips->by_host, cell);
    return GCOLL_OK;
}

/* Passes a device's failure on as the transport's. */
static inline gcoll_status gcoll_ipc_report_(gcoll_ipc_ *ipc, gcoll_status status)
{
    if (status < 0)
        ipc->shm->error = ipc->links.device->error;
    return status;
}

static inline void gcoll_ipc_divert_(gcoll_shm_ *shm, gcoll_transfer *t,
                                     const gcoll_shm_cell_ *cell)
{
    gcoll_ipc_ *ipc = shm->ipc;
    const gcoll_status status =
        cell->kind == GCOLL_SHM_ASK_
            ? gcoll_ipc_set_out_(ipc, t, GCOLL_IPC_DOWN_, NULL, t->data, t->bytes)
            : gcoll_ipc_deliver_(ipc, t, cell);
    if (status != GCOLL_OK)
        t->status = gcoll_ipc_report_(ipc, status);
}

static inline bool gcoll_ipc_is_on_shm_(const gcoll_ipc_trip_ *trip)
{
    return trip->leg == GCOLL_IPC_SENDING_ || trip->leg == GCOLL_IPC_ARRIVING_;
}

/* Follows up a leg that has ended with `status`. False if that was the trip's last. */
static inline bool gcoll_ipc_go_on_(gcoll_ipc_ *ipc, gcoll_ipc_trip_ *trip, gcoll_status status)
{
    gcoll_transfer *t = trip->transfer;
    gcoll_shm_peer_ *peer = &ipc->shm->peers[t->peer];
    status = trip->cancelled ? GCOLL_ERR_CANCELLED : status;
    if (trip->leg == GCOLL_IPC_ACROSS_)
        gcoll_ipc_return_(ipc, t);
    if (status == GCOLL_OK && trip->leg == GCOLL_IPC_ACROSS_) {
        gcoll_shm_reply_(ipc->shm, t, GCOLL_SHM_THANKS_);
        return false;
    }
    if (status == GCOLL_OK && trip->leg == GCOLL_IPC_DOWN_) {
        trip->leg = GCOLL_IPC_SENDING_;
        gcoll_shm_watch_(ipc->shm, peer, &peer->owing, &trip->by_host);
        return true;
    }
    if (status == GCOLL_OK && trip->leg == GCOLL_IPC_ARRIVING_) {
        trip->leg = GCOLL_IPC_UP_;
        status = gcoll_ipc_report_(
            ipc, gcoll_ipc_copy_(ipc, t->data, trip->pinned, gcoll_min_(t->length, t->bytes)));
        if (status == GCOLL_OK)
            return true;
    }
    t->status = status;
    return false;
}

/* All copies share a queue, and end together when that is empty. */
static inline void gcoll_ipc_travel_(gcoll_ipc_ *ipc)
{
    gcoll_device_ *d = ipc->links.device;
    const gcoll_status copies =
        ipc->queue ? gcoll_ipc_report_(ipc, d->poll(d, ipc->queue)) : GCOLL_OK;
    for (gcoll_ipc_trip_ **link = &ipc->trips; *link;) {
        const gcoll_status status = gcoll_ipc_is_on_shm_(*link) ? (*link)->by_host.status : copies;
        if (status == GCOLL_IN_PROGRESS || gcoll_ipc_go_on_(ipc, *link, status))
            link = &(*link)->next;
        else
            gcoll_ipc_end_trip_(ipc, link);
    }
}

static inline gcoll_status gcoll_ipc_progress_(void *context)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    const gcoll_status status = gcoll_shm_progress_(shm);
    if (shm->ipc->trips)
        gcoll_ipc_travel_(shm->ipc);
    return status;
}

/* Nothing turns readable when a copy ends. */
static inline gcoll_status gcoll_ipc_arm_(void *context, int *descriptor)
{
    GCOLL_TRY_(gcoll_shm_arm_(context, descriptor));
    if (((gcoll_shm_ *)context)->ipc->trips)
        *descriptor = -1;
    return GCOLL_OK;
}

/* A message may outlast its sender on its way up to the device. */
static inline bool gcoll_ipc_probe_(void *context, int rank)
{
    const gcoll_ipc_trip_ *trip = ((gcoll_shm_ *)context)->ipc->trips;
    while (trip && (trip->transfer->peer != rank || trip->leg != GCOLL_IPC_UP_))
        trip = trip->next;
    return !trip && gcoll_shm_probe_(context, rank);
}

static inline void gcoll_ipc_cancel_(void *context, gcoll_transfer *t)
{
    gcoll_ipc_trip_ *trip = ((gcoll_shm_ *)context)->ipc->trips;
    while (trip && trip->transfer != t)
        trip = trip->next;
    if (trip)
        trip->cancelled = true;
    gcoll_shm_cancel_(context, trip ? &trip->by_host : t);
}

#endif
