/* The stand-in's start-up, devices, contexts and errors. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "driver.h"

standin_state gcoll_standin = {.version = 13000, .capability = 90};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUresult fault;
static struct CUctx_st primaries[STANDIN_DEVICES];
static CUcontext created; /* Never freed, so that a stale handle is recognised. */

enum { DEEPEST = 16 };
static _Thread_local CUcontext stack[DEEPEST];
static _Thread_local int depth;

CUresult refuse(CUresult result, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "stand-in libcuda: %s\n", text);
    return result;
}

void ruin(CUresult result)
{
    fault = result;
}

void *zeroed(size_t bytes)
{
    void *pointer = calloc(1, bytes);
    if (!pointer)
        abort();
    return pointer;
}

CUcontext current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult enter(need needed)
{
    pthread_mutex_lock(&lock);
    if (needed >= NEED_INIT && !gcoll_standin.inits)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (needed < NEED_CONTEXT)
        return CUDA_SUCCESS;
    if (!current_context())
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
    if (!current_context()->references)
        return refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "this thread's context is destroyed");
    return fault;
}

void leave(const CUresult *entered)
{
    (void)entered;
    pthread_mutex_unlock(&lock);
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEED_NOTHING);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    gcoll_standin.inits++;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(NEED_NOTHING);
    *version = gcoll_standin.version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAME(result)                                                                               \
    case result:                                                                                   \
        *name = #result;                                                                           \
        return CUDA_SUCCESS
    switch (error) {
        NAME(CUDA_SUCCESS);
        NAME(CUDA_ERROR_INVALID_VALUE);
        NAME(CUDA_ERROR_OUT_OF_MEMORY);
        NAME(CUDA_ERROR_NOT_INITIALIZED);
        NAME(CUDA_ERROR_INVALID_DEVICE);
        NAME(CUDA_ERROR_INVALID_CONTEXT);
        NAME(CUDA_ERROR_INVALID_PTX);
        NAME(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        NAME(CUDA_ERROR_INVALID_HANDLE);
        NAME(CUDA_ERROR_NOT_FOUND);
        NAME(CUDA_ERROR_NOT_READY);
        NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME(CUDA_ERROR_CONTEXT_IS_DESTROYED);
        NAME(CUDA_ERROR_MISALIGNED_ADDRESS);
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult check_device(CUdevice device)
{
    return device >= 0 && device < STANDIN_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEED_INIT);
    *count = STANDIN_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEED_INIT);
    TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    snprintf(name, (size_t)size, "stand-in (no GPU)");
    return CUDA_SUCCESS;
}

static CUresult drop_reference(CUcontext context)
{
    if (!context || !context->references)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "a context was released once too often");
    if (--context->references == 0) {
        finish_context(context);
        free_memory_of(context);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    *flags = 0;
    *active = primaries[device].references > 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    primaries[device].device = device;
    primaries[device].references++;
    gcoll_standin.live++;
    *context = &primaries[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    TRY(drop_reference(&primaries[device]));
    gcoll_standin.live--;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    if (!context || !context->references || depth == DEEPEST)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "a null or destroyed context, or too many");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    (void)flags;
    ENTER(NEED_INIT);
    TRY(check_device(device));
    CUcontext context = zeroed(sizeof *context);
    *context = (struct CUctx_st){.device = device, .references = 1, .next = created};
    *out = created = context;
    return push(context);
}

CUresult cuCtxDestroy(CUcontext context)
{
    ENTER(NEED_INIT);
    TRY(drop_reference(context));
    depth -= current_context() == context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    ENTER(NEED_INIT);
    return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    ENTER(NEED_INIT);
    if (!depth)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop");
    if (context)
        *context = current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ENTER(NEED_INIT);
    *context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(NEED_INIT);
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(NEED_CONTEXT);
    return finish_context(current_context());
}
