/* Letting the NIC at the caller's memory.
 *
 * A registration holds pages, not addresses, so one that outlived a munmap would serve the old
 * ones. Only memory that is pinned, and so known to stay mapped, keeps its registration; any other
 * has one for a single transfer, or is copied. */
#ifndef GCOLL_TRANSPORT_VERBS_MEMORY_H
#define GCOLL_TRANSPORT_VERBS_MEMORY_H

#include "../../os/time.h"
#include "state.h"

/* By dmabuf, or else by nvidia-peermem. Managed memory may move, and so has neither. */
static inline struct ibv_mr *gcoll_verbs_register_device_(gcoll_verbs_ *v, void *start,
                                                          size_t bytes, int access)
{
    const gcoll_port_ *p = &v->port;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = (uintptr_t)start % page;
    struct ibv_mr *mr = NULL;
    int descriptor;
    if (v->device->is_managed(v->device, start))
        return NULL;
    if (v->device->export_pages(v->device, (void *)((uintptr_t)start - lead),
                                gcoll_round_up_(lead + bytes, page), &descriptor) == GCOLL_OK) {
        mr = p->ibv.reg_dmabuf_mr(p->pd, lead, bytes, (uintptr_t)start, descriptor, access);
        close(descriptor);
    }
    return mr ? mr : p->ibv.reg_mr(p->pd, start, bytes, access);
}

/* Null if it cannot be had. Read-only pages can be had only without `write`. */
static inline struct ibv_mr *gcoll_verbs_register_(gcoll_verbs_ *v, gcoll_memory memory,
                                                   void *start, size_t bytes, bool write)
{
    const int access = IBV_ACCESS_REMOTE_READ | (write ? IBV_ACCESS_LOCAL_WRITE : 0);
    return memory == GCOLL_MEMORY_CUDA ? gcoll_verbs_register_device_(v, start, bytes, access)
                                       : v->port.ibv.reg_mr(v->port.pd, start, bytes, access);
}

/* With one user; null if memory ran out. */
static inline gcoll_verbs_pin_ *gcoll_verbs_make_pin_(gcoll_verbs_ *v, void *start, size_t bytes)
{
    const gcoll_verbs_pin_ made = {NULL, start, bytes, NULL, 1, false};
    gcoll_verbs_pin_ *pin =
        (gcoll_verbs_pin_ *)gcoll_allocate_(&v->port.config.allocator, sizeof *pin);
    if (pin)
        *pin = made;
    return pin;
}

/* Whether a pin has a registration. One is tried for only once. */
static inline bool gcoll_verbs_is_registered_(gcoll_verbs_ *v, gcoll_verbs_pin_ *pin,
                                              gcoll_memory memory, bool write)
{
    if (!pin->tried)
        pin->mr = gcoll_verbs_register_(v, memory, pin->start, pin->bytes, write);
    pin->tried = true;
    return pin->mr != NULL;
}

/* A registration for the first `bytes` of a transfer, to be dropped; or null, to copy them. With
 * `dear`, copying is slow at any size. */
static inline gcoll_verbs_pin_ *gcoll_verbs_expose_(gcoll_verbs_ *v, const gcoll_transfer *t,
                                                    size_t bytes, bool write, bool dear)
{
    gcoll_verbs_pin_ *pin;
    for (pin = v->pins; pin; pin = pin->next)
        if (gcoll_holds_(pin->start, pin->bytes, t->data, bytes) &&
            gcoll_verbs_is_registered_(v, pin, t->memory, true))
            return pin->users++, pin;
    if (!dear && t->memory != GCOLL_MEMORY_CUDA && bytes < v->port.options.register_bytes)
        return NULL;
    pin = gcoll_verbs_make_pin_(v, t->data, bytes);
    if (pin && gcoll_verbs_is_registered_(v, pin, t->memory, write))
        return pin;
    gcoll_verbs_drop_pin_(v, pin);
    return NULL;
}

/* Without memory for its record, the range is just as any other. */
static inline void gcoll_verbs_pin_memory_(void *context, void *start, size_t bytes)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    gcoll_verbs_pin_ *pin = gcoll_verbs_make_pin_(v, start, bytes);
    if (!pin)
        return;
    pin->next = v->pins;
    v->pins = pin;
}

static inline void gcoll_verbs_unpin_memory_(void *context, void *start, size_t bytes)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    gcoll_verbs_pin_ **at = &v->pins, *pin;
    while ((pin = *at) && (pin->start != start || pin->bytes != bytes))
        at = &pin->next;
    if (!pin)
        return;
    *at = pin->next;
    gcoll_verbs_drop_pin_(v, pin);
}

__attribute__((cold)) static inline gcoll_status gcoll_verbs_try_device_(gcoll_verbs_ *v)
{
    const size_t bytes = 64 << 10; /* A whole page of any host's. */
    gcoll_device_ *d = v->device;
    if (d->allocate(d, GCOLL_MEMORY_CUDA, bytes, &v->sample) != GCOLL_OK)
        return GCOLL_FAIL_(&v->no_reach, GCOLL_ERR_DEVICE, "%s", d->error.text);
    struct ibv_mr *mr = gcoll_verbs_register_device_(v, v->sample, bytes, IBV_ACCESS_LOCAL_WRITE);
    if (!mr)
        return GCOLL_FAIL_(&v->no_reach, GCOLL_ERR_UNSUPPORTED,
                           "%s cannot register device memory (%s); GPUDirect needs dmabuf or the "
                           "module nvidia-peermem",
                           gcoll_port_name_(&v->port), strerror(errno));
    v->port.ibv.dereg_mr(mr);
    return GCOLL_OK;
}

/* The sample stays until the end, since freeing it may wait for the whole device. */
static inline gcoll_status gcoll_verbs_reach_device_(void *context)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    if (!v->sample)
        v->reach = gcoll_verbs_try_device_(v);
    if (v->reach != GCOLL_OK)
        v->port.error = v->no_reach;
    return v->reach;
}

__attribute__((cold)) static inline gcoll_status
gcoll_verbs_stage_(gcoll_verbs_ *v, void *to, const void *from, size_t bytes, bool to_device)
{
    gcoll_device_ *d = v->device;
    if (!v->queue)
        GCOLL_TRY_(d->make_queue(d, &v->queue));
    if (!v->staging)
        GCOLL_TRY_(d->allocate(d, GCOLL_MEMORY_HOST, v->stride, &v->staging));
    if (to_device)
        from = memcpy(v->staging, from, bytes);
    GCOLL_TRY_(d->copy(d, v->queue, to_device ? to : v->staging, from, bytes));
    const uint64_t deadline = gcoll_deadline_(gcoll_now_(), v->port.config.timeout);
    gcoll_status status;
    while ((status = d->poll(d, v->queue)) == GCOLL_IN_PROGRESS)
        if (gcoll_now_() >= deadline)
            return GCOLL_FAIL_(&d->error, GCOLL_ERR_TIMEOUT, "a copy on the device timed out");
    if (!to_device)
        memcpy(to, v->staging, bytes);
    return status;
}

/* Copies at most a frame into a transfer's buffer, or out of it. For device memory it waits for the
 * copy, which only a peer on host memory, or a registration that failed, makes it do. */
static inline gcoll_status gcoll_verbs_copy_(gcoll_verbs_ *v, const gcoll_transfer *t, void *to,
                                             const void *from, size_t bytes, bool receive)
{
    if (t->memory != GCOLL_MEMORY_CUDA || !bytes) {
        memcpy(to, from, bytes);
        return GCOLL_OK;
    }
    const gcoll_status status = gcoll_verbs_stage_(v, to, from, bytes, receive);
    if (status != GCOLL_OK)
        v->port.error = v->device->error;
    return status;
}

#endif
