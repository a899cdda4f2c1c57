/* A CUDA GPU as the engine's device: its memory and its queues. */
#ifndef GCOLL_CUDA_DEVICE_H
#define GCOLL_CUDA_DEVICE_H

#include "context.h"

/* What the driver knows of a pointer. All is zero for pageable memory. */
typedef struct gcoll_cuda_place_ {
    gcoll_cu_context_ context; /* Null for memory from a pool or mapped by hand. */
    unsigned type, managed;
    int ordinal;
} gcoll_cuda_place_;

/* Opens the buffer's device if it is the first, and checks that our kernels reach it. */
static inline gcoll_status gcoll_cuda_admit_(gcoll_cuda_ *cuda, const gcoll_cuda_place_ *place)
{
    gcoll_error_ *error = &cuda->device.error;
    if (!cuda->context && !place->context) /* The caller's streams are of the thread's context. */
        return gcoll_cuda_open_(&cuda->device, place->ordinal);
    if (!cuda->context) {
        int devices = 0;
        GCOLL_TRY_(gcoll_cu_start_(&cuda->cu, error, &devices));
        return gcoll_cuda_open_in_(cuda, place->ordinal, place->context);
    }
    if (place->ordinal != cuda->ordinal)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "a buffer is on CUDA device %d, but this team works on device %d; make "
                           "a team for each device",
                           place->ordinal, cuda->ordinal);
    if (place->context && place->context != cuda->context && !place->managed)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "a buffer belongs to another CUDA context than the one this team works "
                           "in; make a team for each context");
    return GCOLL_OK;
}

/* Whether a query failed because the driver is not running, so that no device memory exists. */
static inline bool gcoll_cuda_is_down_(const gcoll_cu_ *cu, gcoll_cu_result_ result)
{
    int devices;
    return result == GCOLL_CU_NOT_INITIALIZED_ || result == GCOLL_CU_STUB_ ||
           cu->DeviceGetCount(&devices) != GCOLL_CU_SUCCESS_;
}

static inline gcoll_status gcoll_cuda_locate_(gcoll_device_ *device, const void *pointer,
                                              gcoll_memory *memory)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    gcoll_cuda_place_ place = {NULL, 0, 0, 0};
    unsigned asked[] = {GCOLL_CU_CONTEXT_, GCOLL_CU_MEMORY_TYPE_, GCOLL_CU_IS_MANAGED_,
                        GCOLL_CU_ORDINAL_};
    void *answers[] = {&place.context, &place.type, &place.managed, &place.ordinal};
    const gcoll_cu_result_ result =
        cuda->cu.PointerGetAttributes(4, asked, answers, gcoll_cu_address_of_(pointer));
    if (result != GCOLL_CU_SUCCESS_ && !gcoll_cuda_is_down_(&cuda->cu, result))
        return gcoll_cuda_check_(cuda, "tell where a buffer lies", result);
    const bool on_device = place.type == GCOLL_CU_DEVICE_MEMORY_ || place.managed;
    if (on_device)
        GCOLL_TRY_(gcoll_cuda_admit_(cuda, &place));
    *memory = on_device ? GCOLL_MEMORY_CUDA : GCOLL_MEMORY_HOST;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_cuda_allocate_(gcoll_device_ *device, gcoll_memory memory,
                                                size_t bytes, void **out)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    const bool on_device = memory == GCOLL_MEMORY_CUDA;
    char task[64];
    snprintf(task, sizeof task, "allocate %zu bytes of %s memory", bytes,
             on_device ? "device" : "pinned");
    gcoll_cu_address_ address = 0;
    void *pinned = NULL;
    bytes = gcoll_max_(bytes, 1); /* The driver refuses 0. */
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    const gcoll_cu_result_ result =
        on_device ? cuda->cu.MemAlloc(&address, bytes)
                  : cuda->cu.MemHostAlloc(&pinned, bytes, GCOLL_CU_PORTABLE_ | GCOLL_CU_MAPPED_);
    if (result == GCOLL_CU_SUCCESS_)
        *out = on_device ? (void *)(uintptr_t)address : pinned;
    return gcoll_cuda_leave_(cuda, gcoll_cuda_check_(cuda, task, result));
}

static inline void gcoll_cuda_release_(gcoll_device_ *device, gcoll_memory memory, void *pointer)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    if (!pointer || gcoll_cuda_enter_(cuda) != GCOLL_OK)
        return;
    if (memory == GCOLL_MEMORY_CUDA)
        cuda->cu.MemFree(gcoll_cu_address_of_(pointer));
    else
        cuda->cu.MemFreeHost(pointer);
    gcoll_cuda_leave_(cuda, GCOLL_OK);
}

static inline gcoll_status gcoll_cuda_make_stream_(gcoll_cuda_ *cuda, gcoll_cu_stream_ *out)
{
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    const gcoll_cu_result_ result = cuda->cu.StreamCreate(out, GCOLL_CU_NON_BLOCKING_);
    return gcoll_cuda_leave_(cuda, gcoll_cuda_check_(cuda, "make a stream", result));
}

static inline gcoll_status gcoll_cuda_make_queue_(gcoll_device_ *device, gcoll_queue_ **out)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    gcoll_queue_ *queue = (gcoll_queue_ *)gcoll_allocate_zeroed_(cuda->allocator, sizeof *queue);
    if (!queue)
        return GCOLL_FAIL_(&device->error, GCOLL_ERR_MEMORY, "no memory for a GPU queue");
    const gcoll_status status = gcoll_cuda_make_stream_(cuda, &queue->stream);
    if (status != GCOLL_OK) {
        gcoll_release_(cuda->allocator, queue);
        return status;
    }
    queue->next = cuda->queues;
    *out = cuda->queues = queue;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_cuda_follow_(gcoll_device_ *device, gcoll_queue_ *queue,
                                              void *stream)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    unsigned capturing = 0;
    gcoll_cu_result_ result = cuda->cu.StreamIsCapturing((gcoll_cu_stream_)stream, &capturing);
    if (capturing || result == GCOLL_CU_BESIDE_CAPTURE_)
        return gcoll_cuda_leave_(
            cuda,
            GCOLL_FAIL_(
                &device->error, GCOLL_ERR_UNSUPPORTED,
                "the stream is being captured, and only the enqueue forms can go in a CUDA graph"));
    if (result == GCOLL_CU_SUCCESS_)
        result = cuda->cu.EventRecord(cuda->event, (gcoll_cu_stream_)stream);
    if (result == GCOLL_CU_SUCCESS_)
        result = cuda->cu.StreamWaitEvent(queue->stream, cuda->event, 0);
    return gcoll_cuda_leave_(
        cuda, gcoll_cuda_check_(cuda, "follow the stream, which must be of the buffers' context",
                                result));
}

static inline gcoll_status gcoll_cuda_copy_(gcoll_device_ *device, gcoll_queue_ *queue, void *to,
                                            const void *from, size_t bytes)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    const gcoll_cu_result_ result = cuda->cu.MemcpyAsync(
        gcoll_cu_address_of_(to), gcoll_cu_address_of_(from), bytes, queue->stream);
    return gcoll_cuda_leave_(cuda, gcoll_cuda_check_(cuda, "start a copy", result));
}

static inline gcoll_status gcoll_cuda_reduce_(gcoll_device_ *device, gcoll_queue_ *queue,
                                              const gcoll_pass_ *pass)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    return gcoll_cuda_leave_(
        cuda, gcoll_cuda_launch_(&cuda->cu, &device->error, &cuda->kernels, queue->stream, pass));
}

/* A query that fails says nothing of the stream's work, unless the next fails too. */
static inline gcoll_status gcoll_cuda_poll_(gcoll_device_ *device, gcoll_queue_ *queue)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    gcoll_cu_result_ result = cuda->cu.StreamQuery(queue->stream);
    if (result != GCOLL_CU_SUCCESS_ && result != GCOLL_CU_NOT_READY_) {
        queue->failure = result;
        result = cuda->cu.StreamQuery(queue->stream);
    }
    if (result == GCOLL_CU_NOT_READY_)
        return gcoll_cuda_leave_(cuda, GCOLL_IN_PROGRESS);
    result = queue->failure;
    queue->failure = GCOLL_CU_SUCCESS_;
    return gcoll_cuda_leave_(cuda, gcoll_cuda_check_(cuda, "finish a copy or a kernel", result));
}

static inline bool gcoll_cuda_busy_(gcoll_device_ *device)
{
    gcoll_queue_ *queue = ((gcoll_cuda_ *)device)->queues;
    while (queue && gcoll_cuda_poll_(device, queue) != GCOLL_IN_PROGRESS)
        queue = queue->next;
    return queue != NULL;
}

static inline gcoll_status gcoll_cuda_let_in_(gcoll_device_ *device)
{
    return gcoll_cuda_enter_((gcoll_cuda_ *)device);
}

static inline void gcoll_cuda_let_out_(gcoll_device_ *device)
{
    gcoll_cuda_leave_((gcoll_cuda_ *)device, GCOLL_OK);
}

static inline bool gcoll_cuda_is_managed_(gcoll_device_ *device, const void *pointer)
{
    unsigned managed = 0;
    gcoll_cu_ask_(&((gcoll_cuda_ *)device)->cu, gcoll_cu_address_of_(pointer), GCOLL_CU_IS_MANAGED_,
                  &managed);
    return managed;
}

static inline gcoll_status gcoll_cuda_export_pages_(gcoll_device_ *device, void *start,
                                                    size_t bytes, int *descriptor)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    const gcoll_cu_result_ result = cuda->cu.MemGetHandleForAddressRange(
        descriptor, gcoll_cu_address_of_(start), bytes, GCOLL_CU_DMABUF_, 0);
    return gcoll_cuda_leave_(cuda, gcoll_cuda_check_(cuda, "export a dmabuf", result));
}

static inline void gcoll_cuda_close_(gcoll_device_ *device)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    gcoll_cuda_shut_(cuda);
    while (cuda->queues) {
        gcoll_queue_ *queue = cuda->queues;
        cuda->queues = queue->next;
        gcoll_release_(cuda->allocator, queue);
    }
    gcoll_release_(cuda->allocator, cuda);
}

/* A gcoll_device_maker_. */
static inline gcoll_status gcoll_cuda_make_device_(const gcoll_allocator *allocator,
                                                   gcoll_error_ *error, gcoll_device_ **out)
{
    gcoll_cu_ cu;
    GCOLL_TRY_(gcoll_cu_load_(&cu, error));
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)gcoll_allocate_zeroed_(allocator, sizeof *cuda);
    if (!cuda)
        return GCOLL_FAIL_(error, GCOLL_ERR_MEMORY, "no memory for the CUDA device's state");
    cuda->cu = cu;
    cuda->allocator = allocator;
    cuda->device.locate = gcoll_cuda_locate_;
    cuda->device.open = gcoll_cuda_open_;
    cuda->device.allocate = gcoll_cuda_allocate_;
    cuda->device.release = gcoll_cuda_release_;
    cuda->device.make_queue = gcoll_cuda_make_queue_;
    cuda->device.follow = gcoll_cuda_follow_;
    cuda->device.copy = gcoll_cuda_copy_;
    cuda->device.reduce = gcoll_cuda_reduce_;
    cuda->device.poll = gcoll_cuda_poll_;
    cuda->device.enter = gcoll_cuda_let_in_;
    cuda->device.leave = gcoll_cuda_let_out_;
    cuda->device.is_managed = gcoll_cuda_is_managed_;
    cuda->device.export_pages = gcoll_cuda_export_pages_;
    cuda->device.busy = gcoll_cuda_busy_;
    cuda->device.close = gcoll_cuda_close_;
    *out = &cuda->device;
    return GCOLL_OK;
}

#endif
