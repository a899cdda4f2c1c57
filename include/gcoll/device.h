/* What the engine asks of a GPU. cuda/device.h provides it. */
#ifndef GCOLL_DEVICE_H
#define GCOLL_DEVICE_H

#include "reduce/pass.h"
#include "util.h"

enum { GCOLL_DEVICE_OPERANDS_ = 64 }; /* The most that one pass on a device takes. */

/* Work on one queue runs in order, and later than the call that asks for it. */
typedef struct gcoll_queue_ gcoll_queue_;

/* Every entry may be called from any thread, one at a time, and leaves that thread's context as it
 * was. One that fails writes `error`. Only `locate`, `open`, `busy` and `close` work before it is
 * open. */
typedef struct gcoll_device_ gcoll_device_;
struct gcoll_device_ {
    /* Says whether a buffer is host or device memory. It never initialises the driver. The first
     * device buffer opens its device; one on another device is a bad argument. */
    gcoll_status (*locate)(gcoll_device_ *device, const void *pointer, gcoll_memory *memory);
    /* Opens a device, if none is open, and loads the kernels. -1 means the open one, or else that
     * of the thread's context, or else 0. After a failure it may be called again. */
    gcoll_status (*open)(gcoll_device_ *device, int ordinal);
    /* Device memory, or pinned host memory that kernels reach at the same address. */
    gcoll_status (*allocate)(gcoll_device_ *device, gcoll_memory memory, size_t bytes, void **out);
    void (*release)(gcoll_device_ *device, gcoll_memory memory, void *pointer);
    /* A queue of its own for the caller. It lasts until `close`. */
    gcoll_status (*make_queue)(gcoll_device_ *device, gcoll_queue_ **out);
    /* Puts the queue behind the work now on `stream`; null is the legacy default stream. */
    gcoll_status (*follow)(gcoll_device_ *device, gcoll_queue_ *queue, void *stream);
    /* These two take device memory and pinned memory from `allocate`, in any mix. */
    gcoll_status (*copy)(gcoll_device_ *device, gcoll_queue_ *queue, void *to, const void *from,
                         size_t bytes);
    gcoll_status (*reduce)(gcoll_device_ *device, gcoll_queue_ *queue, const gcoll_pass_ *pass);
    /* GCOLL_OK once the queue is empty; until then GCOLL_IN_PROGRESS. */
    gcoll_status (*poll)(gcoll_device_ *device, gcoll_queue_ *queue);
    /* For a library that is given the device's memory: makes its context the thread's, until
     * `leave`, with no other entry called between. */
    gcoll_status (*enter)(gcoll_device_ *device);
    void (*leave)(gcoll_device_ *device);
    bool (*is_managed)(gcoll_device_ *device, const void *pointer);
    /* Gives a dmabuf descriptor of whole host pages of device memory, for the caller to close. */
    gcoll_status (*export_pages)(gcoll_device_ *device, void *start, size_t bytes, int *descriptor);
    /* Whether any queue has work, for which `release` and `close` would wait. */
    bool (*busy)(gcoll_device_ *device);
    /* Frees the queues and the device itself. */
    void (*close)(gcoll_device_ *device);
    gcoll_error_ error;
};

/* Makes a device that is not open yet. With no driver it gives GCOLL_ERR_UNSUPPORTED and says why.
 * `allocator` outlives the device. */
typedef gcoll_status (*gcoll_device_maker_)(const gcoll_allocator *allocator, gcoll_error_ *error,
                                            gcoll_device_ **out);

#endif
