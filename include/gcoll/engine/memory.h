/* The memory that an engine holds: for gcoll_alloc, and for its requests to work in. */
#ifndef GCOLL_ENGINE_MEMORY_H
#define GCOLL_ENGINE_MEMORY_H

#include "state.h"

static inline gcoll_status gcoll_no_memory_(gcoll_team *team, size_t bytes)
{
    return GCOLL_FAIL_(&team->error, GCOLL_ERR_MEMORY, "could not allocate %zu bytes", bytes);
}

/* The error of an engine on which device memory is barred. */
static inline gcoll_status gcoll_no_device_(gcoll_team *team)
{
    return GCOLL_FAIL_(&team->error, team->engine->barred, "%s", team->engine->no_device.text);
}

/* Opens the device, if none is open yet. -1 leaves the choice to it. */
static inline gcoll_status gcoll_open_device_(gcoll_team *team, int ordinal)
{
    gcoll_engine_ *e = team->engine;
    if (e->barred)
        return gcoll_no_device_(team);
    return gcoll_from_device_(team, e->device->open(e->device, ordinal));
}

static inline gcoll_memory gcoll_device_kind_(gcoll_source_ source)
{
    return source == GCOLL_PINNED_ ? GCOLL_MEMORY_HOST : GCOLL_MEMORY_CUDA;
}

static inline gcoll_status gcoll_draw_(gcoll_team *team, gcoll_source_ source, size_t bytes,
                                       void **pointer)
{
    gcoll_engine_ *e = team->engine;
    if (source == GCOLL_ALLOCATOR_) {
        *pointer = gcoll_allocate_(&e->config.allocator, bytes);
        return *pointer ? GCOLL_OK : gcoll_no_memory_(team, bytes);
    }
    if (source == GCOLL_REGISTERED_)
        return GCOLL_OK;
    if (source == GCOLL_TRANSPORT_) {
        const gcoll_status status = e->transport.allocate(e->transport.context, bytes, pointer);
        if (status != GCOLL_OK)
            gcoll_write_error_(&team->error, "%s", gcoll_transport_error_(e, status));
        return status;
    }
    GCOLL_TRY_(gcoll_open_device_(team, -1));
    return gcoll_from_device_(
        team, e->device->allocate(e->device, gcoll_device_kind_(source), bytes, pointer));
}

/* Where the list has a pointer that was allocated, or else one that was registered. */
static inline gcoll_holding_ **gcoll_find_holding_(gcoll_engine_ *e, const void *pointer,
                                                   bool registered)
{
    gcoll_holding_ **link = &e->holdings;
    while (*link &&
           ((*link)->pointer != pointer || ((*link)->source == GCOLL_REGISTERED_) != registered))
        link = &(*link)->next;
    return link;
}

static inline bool gcoll_is_held_(const gcoll_engine_ *e, const void *start, size_t bytes)
{
    const gcoll_holding_ *h = e->holdings;
    while (h && !gcoll_holds_(h->pointer, h->bytes, start, bytes))
        h = h->next;
    return h != NULL;
}

/* A transport that has closed has seen to its own memory, and to what its links shared. */
static inline void gcoll_let_go_(gcoll_engine_ *e, gcoll_holding_ **link)
{
    gcoll_holding_ *h = *link;
    if (h->bytes && e->transport.unpin)
        e->transport.unpin(e->transport.context, h->pointer, h->bytes);
    if (h->ticket != GCOLL_NO_TICKET_) {
        if (e->transport.links_)
            e->transport.links_->withdraw(e->transport.links_, h->ticket);
    } else if (h->source == GCOLL_ALLOCATOR_) {
        gcoll_release_(&e->config.allocator, h->pointer);
    } else if (h->source < GCOLL_TRANSPORT_ && e->device) {
        e->device->release(e->device, gcoll_device_kind_(h->source), h->pointer);
    } else if (h->source == GCOLL_TRANSPORT_ && e->transport.release) {
        e->transport.release(e->transport.context, h->pointer);
    }
    *link = h->next;
    gcoll_release_(&e->config.allocator, h);
}

/* Draws memory, or takes `*pointer` as registered, and puts it at the head of the holdings. */
static inline gcoll_status gcoll_hold_(gcoll_team *team, gcoll_source_ source, size_t bytes,
                                       void **pointer)
{
    gcoll_engine_ *e = team->engine;
    gcoll_links_ *links = e->transport.links_;
    gcoll_holding_ *h = (gcoll_holding_ *)gcoll_allocate_(&e->config.allocator, sizeof *h);
    if (!h)
        return gcoll_no_memory_(team, sizeof *h);
    h->next = e->holdings;
    h->pointer = source == GCOLL_REGISTERED_ ? *pointer : NULL;
    h->bytes = 0;
    h->source = GCOLL_REGISTERED_; /* There is nothing to free yet. */
    h->ticket = GCOLL_NO_TICKET_;
    e->holdings = h;
    const gcoll_status status = gcoll_draw_(team, source, bytes, &h->pointer);
    if (status != GCOLL_OK) {
        gcoll_let_go_(e, &e->holdings);
        return status;
    }
    *pointer = h->pointer;
    h->bytes = bytes;
    h->source = source;
    if (bytes && e->transport.pin)
        e->transport.pin(e->transport.context, h->pointer, bytes);
    if (links && source == GCOLL_DEVICE_)
        h->ticket = links->share(links, h->pointer, true);
    return GCOLL_OK;
}

/* Says where a buffer lies. The first one on a device opens that. */
static inline gcoll_status gcoll_find_kind_(gcoll_team *team, const void *pointer,
                                            gcoll_memory *memory)
{
    gcoll_engine_ *e = team->engine;
    *memory = GCOLL_MEMORY_HOST;
    const gcoll_status status =
        e->device ? e->device->locate(e->device, pointer, memory) : GCOLL_OK;
    if (e->barred && (status != GCOLL_OK || *memory == GCOLL_MEMORY_CUDA))
        return gcoll_no_device_(team);
    return gcoll_from_device_(team, status);
}

/* Makes an area hold `bytes`; what it held is lost. Freeing a driver's memory may wait for the
 * whole device, so an outgrown area of that kind stays until the engine closes. Areas at least
 * double, which bounds the waste. The links can share only so many, so theirs start large. */
static inline gcoll_status gcoll_reserve_(gcoll_team *team, gcoll_area_ *area, gcoll_source_ source,
                                          size_t bytes)
{
    if (bytes <= area->bytes)
        return GCOLL_OK;
    void *start = NULL;
    const size_t least_shared = 1 << 20;
    const bool shared = source == GCOLL_DEVICE_ && team->engine->transport.links_;
    bytes = gcoll_max_(gcoll_max_(bytes, 2 * area->bytes), shared ? least_shared : 0);
    GCOLL_TRY_(gcoll_hold_(team, source, bytes, &start));
    gcoll_holding_ **outgrown = gcoll_find_holding_(team->engine, area->start, false);
    if (area->start && *outgrown && source == GCOLL_ALLOCATOR_)
        gcoll_let_go_(team->engine, outgrown);
    area->start = (char *)start;
    area->bytes = bytes;
    return GCOLL_OK;
}

#endif
