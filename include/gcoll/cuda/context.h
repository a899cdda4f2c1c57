/* The context that a team works in: choosing it, furnishing it, entering it and leaving it. */
#ifndef GCOLL_CUDA_CONTEXT_H
#define GCOLL_CUDA_CONTEXT_H

#include "kernels.h"

struct gcoll_queue_ {
    gcoll_cu_stream_ stream;
    gcoll_cu_result_ failure; /* Of a query, to be reported once the stream's work has ended. */
    gcoll_queue_ *next;
};

typedef struct gcoll_cuda_ {
    gcoll_device_ device;
    gcoll_cu_ cu;
    const gcoll_allocator *allocator;
    gcoll_cu_context_ context; /* Null until open. */
    unsigned long long life;   /* Its id. A primary context that is reset gets another. */
    int ordinal, handle;       /* Two names of the context's device. */
    bool retained;             /* We hold a reference to the device's primary context. */
    gcoll_cu_event_ event;     /* One serves every `follow`: a wait ignores later records. */
    unsigned mode;             /* The capture mode that the thread had when it entered. */
    gcoll_cuda_kernels_ kernels;
    gcoll_queue_ *queues;
} gcoll_cuda_;

static inline gcoll_status gcoll_cuda_check_(gcoll_cuda_ *cuda, const char *task,
                                             gcoll_cu_result_ result)
{
    return gcoll_cu_check_(&cuda->cu, &cuda->device.error, task, result);
}

/* Makes a context current. In the relaxed mode, our queries and allocations do not spoil a graph
 * that some thread is capturing. It does not nest. */
static inline gcoll_cu_result_ gcoll_cuda_push_(gcoll_cuda_ *cuda, gcoll_cu_context_ context)
{
    gcoll_cu_result_ result = GCOLL_CU_TWICE_(cuda->cu.CtxPushCurrent(context));
    if (result != GCOLL_CU_SUCCESS_)
        return result;
    cuda->mode = GCOLL_CU_RELAXED_;
    result = GCOLL_CU_TWICE_(cuda->cu.ThreadExchangeStreamCaptureMode(&cuda->mode));
    if (result != GCOLL_CU_SUCCESS_)
        cuda->cu.CtxPopCurrent(&context);
    return result;
}

/* It fails only if the context is gone. */
static inline gcoll_status gcoll_cuda_enter_(gcoll_cuda_ *cuda)
{
    const char *const task = "enter the team's context";
    unsigned long long life = 0;
    GCOLL_TRY_(
        gcoll_cuda_check_(cuda, task, GCOLL_CU_TWICE_(cuda->cu.CtxGetId(cuda->context, &life))));
    if (life != cuda->life)
        return GCOLL_FAIL_(&cuda->device.error, GCOLL_ERR_DEVICE,
                           "the team's context has been reset, as by cudaDeviceReset");
    return gcoll_cuda_check_(cuda, task, gcoll_cuda_push_(cuda, cuda->context));
}

/* Gives the thread its own context and mode back, and passes `status` on. */
static inline gcoll_status gcoll_cuda_leave_(gcoll_cuda_ *cuda, gcoll_status status)
{
    gcoll_cu_context_ ours;
    cuda->cu.ThreadExchangeStreamCaptureMode(&cuda->mode);
    cuda->cu.CtxPopCurrent(&ours);
    return status;
}

/* Undoes as much of opening as was done. If the context is gone, so is all that it held. */
static inline void gcoll_cuda_shut_(gcoll_cuda_ *cuda)
{
    const gcoll_cu_ *cu = &cuda->cu;
    if (cuda->context && gcoll_cuda_enter_(cuda) == GCOLL_OK) {
        for (const gcoll_queue_ *queue = cuda->queues; queue; queue = queue->next) {
            cu->StreamSynchronize(queue->stream);
            cu->StreamDestroy(queue->stream);
        }
        if (cuda->event)
            cu->EventDestroy(cuda->event);
        if (cuda->kernels.module)
            cu->ModuleUnload(cuda->kernels.module);
        gcoll_cuda_leave_(cuda, GCOLL_OK);
    }
    if (cuda->retained)
        cu->DevicePrimaryCtxRelease(cuda->handle);
    cuda->context = NULL;
    cuda->retained = false;
    cuda->event = NULL;
    cuda->kernels.module = NULL;
}

/* Needs the context entered. A failure leaves `*out` as it was. */
static inline gcoll_status gcoll_cuda_make_event_(gcoll_cuda_ *cuda, gcoll_cu_event_ *out)
{
    gcoll_cu_event_ event = NULL;
    GCOLL_TRY_(
        gcoll_cuda_check_(cuda, "make an event", cuda->cu.EventCreate(&event, GCOLL_CU_UNTIMED_)));
    *out = event;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_cuda_furnish_(gcoll_cuda_ *cuda)
{
    GCOLL_TRY_(gcoll_cuda_make_event_(cuda, &cuda->event));
    return gcoll_cuda_load_kernels_(&cuda->cu, &cuda->device.error, cuda->allocator, false,
                                    &cuda->kernels);
}

/* A primary context is reset with its last reference, which may be another team's. So if `context`
 * is that, this takes one. It does not start a primary context just to compare. */
static inline bool gcoll_cuda_retain_if_primary_(const gcoll_cuda_ *cuda, gcoll_cu_context_ context)
{
    const gcoll_cu_ *cu = &cuda->cu;
    gcoll_cu_context_ primary = NULL;
    unsigned flags;
    int active = 0;
    if (GCOLL_CU_TWICE_(cu->DevicePrimaryCtxGetState(cuda->handle, &flags, &active)) !=
            GCOLL_CU_SUCCESS_ ||
        !active ||
        GCOLL_CU_TWICE_(cu->DevicePrimaryCtxRetain(&primary, cuda->handle)) != GCOLL_CU_SUCCESS_)
        return false;
    if (primary != context)
        cu->DevicePrimaryCtxRelease(cuda->handle);
    return primary == context;
}

/* Opens a device of a started driver in `context`, or in its primary context if that is null. */
static inline gcoll_status gcoll_cuda_open_in_(gcoll_cuda_ *cuda, int ordinal,
                                               gcoll_cu_context_ context)
{
    const gcoll_cu_ *cu = &cuda->cu;
    GCOLL_TRY_(gcoll_cuda_check_(cuda, "find the device", cu->DeviceGet(&cuda->handle, ordinal)));
    const bool given = context != NULL;
    if (!given)
        GCOLL_TRY_(gcoll_cuda_check_(cuda, "open the device's primary context",
                                     cu->DevicePrimaryCtxRetain(&context, cuda->handle)));
    cuda->retained = !given || gcoll_cuda_retain_if_primary_(cuda, context);
    cuda->context = context;
    cuda->ordinal = ordinal;
    gcoll_status status =
        gcoll_cuda_check_(cuda, "identify the context", cu->CtxGetId(context, &cuda->life));
    if (status == GCOLL_OK)
        status = gcoll_cuda_enter_(cuda);
    if (status == GCOLL_OK)
        status = gcoll_cuda_leave_(cuda, gcoll_cuda_furnish_(cuda));
    if (status != GCOLL_OK)
        gcoll_cuda_shut_(cuda);
    return status;
}

/* The ordinal of the device of the thread's context, or -1 if it has none. */
static inline int gcoll_cuda_current_ordinal_(const gcoll_cu_ *cu, int devices)
{
    int current, handle;
    if (GCOLL_CU_TWICE_(cu->CtxGetDevice(&current)) != GCOLL_CU_SUCCESS_)
        return -1;
    for (int ordinal = 0; ordinal < devices; ordinal++)
        if (GCOLL_CU_TWICE_(cu->DeviceGet(&handle, ordinal)) == GCOLL_CU_SUCCESS_ &&
            handle == current)
            return ordinal;
    return -1;
}

static inline gcoll_status gcoll_cuda_open_(gcoll_device_ *device, int ordinal)
{
    gcoll_cuda_ *cuda = (gcoll_cuda_ *)device;
    if (cuda->context && ordinal >= 0 && ordinal != cuda->ordinal)
        return GCOLL_FAIL_(&device->error, GCOLL_ERR_ARGUMENT,
                           "CUDA device %d was asked for, but this team works on device %d",
                           ordinal, cuda->ordinal);
    if (cuda->context)
        return GCOLL_OK;
    int devices = 0;
    GCOLL_TRY_(gcoll_cu_start_(&cuda->cu, &device->error, &devices));
    const int current = gcoll_cuda_current_ordinal_(&cuda->cu, devices);
    if (ordinal < 0)
        ordinal = current < 0 ? 0 : current;
    if (ordinal >= devices)
        return GCOLL_FAIL_(&device->error, GCOLL_ERR_ARGUMENT,
                           "there is no CUDA device %d; this process sees %d", ordinal, devices);
    gcoll_cu_context_ context = NULL;
    if (ordinal == current)
        GCOLL_TRY_(
            gcoll_cuda_check_(cuda, "tell the thread's context", cuda->cu.CtxGetCurrent(&context)));
    return gcoll_cuda_open_in_(cuda, ordinal, context);
}

#endif
