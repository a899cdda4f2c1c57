/* The part of the CUDA driver that gcoll uses, opened with dlopen. It needs no cuda.h, and may be
 * included before or after it; tests/gpu/prototypes.c holds every declaration to that header. */
#ifndef GCOLL_CUDA_DRIVER_H
#define GCOLL_CUDA_DRIVER_H

#include "../os/library.h"
#include "../util.h"

typedef unsigned gcoll_cu_result_;
typedef unsigned long long gcoll_cu_address_;
typedef struct CUctx_st *gcoll_cu_context_;
typedef struct CUmod_st *gcoll_cu_module_;
typedef struct CUfunc_st *gcoll_cu_function_;
typedef struct CUstream_st *gcoll_cu_stream_;
typedef struct CUevent_st *gcoll_cu_event_;
struct CUuuid_st;
struct CUgraph_st;
struct CUgraphNode_st;

/* Names an allocation to other processes. */
typedef struct gcoll_cu_handle_ {
    char bytes[64];
} gcoll_cu_handle_;

/* X(our name, cuda.h's name, value) */
#define GCOLL_CU_CONSTANTS_(X)                                                                     \
    X(SUCCESS, CUDA_SUCCESS, 0)                                                                    \
    X(OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                  \
    X(NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED, 3)                                              \
    X(STUB, CUDA_ERROR_STUB_LIBRARY, 34)                                                           \
    X(NOT_READY, CUDA_ERROR_NOT_READY, 600)                                                        \
    X(ALREADY_PEERS, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                                  \
    X(BESIDE_CAPTURE, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                                     \
    X(CONTEXT, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                                    \
    X(MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                            \
    X(BUFFER_ID, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                                \
    X(IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                              \
    X(ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                             \
    X(DEVICE_MEMORY, CU_MEMORYTYPE_DEVICE, 2)                                                      \
    X(PORTABLE, CU_MEMHOSTALLOC_PORTABLE, 1)                                                       \
    X(MAPPED, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                        \
    X(REGISTER_MAPPED, CU_MEMHOSTREGISTER_DEVICEMAP, 2)                                            \
    X(LAZY_PEER_ACCESS, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                     \
    X(DMABUF, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1)                                              \
    X(MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                               \
    X(RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                  \
    X(NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                                                     \
    X(UNTIMED, CU_EVENT_DISABLE_TIMING, 2)                                                         \
    X(LOG, CU_JIT_ERROR_LOG_BUFFER, 5)                                                             \
    X(LOG_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)

/* X(name after "cu", the symbol's suffix, parameters...). A symbol that has a suffix is also
 * exported without it, with an older ABI. None has "_ptsz", so a null stream is the legacy one. */
/* clang-format off */
#define GCOLL_CU_FUNCTIONS_(X)                                                                     \
    X(Init, "", unsigned)                                                                          \
    X(DriverGetVersion, "", int *)                                                                 \
    X(GetErrorName, "", gcoll_cu_result_, const char **)                                           \
    X(DeviceGetCount, "", int *)                                                                   \
    X(DeviceGet, "", int *, int)                                                                   \
    X(DeviceGetUuid, "_v2", struct CUuuid_st *, int)                                               \
    X(DeviceGetAttribute, "", int *, unsigned, int)                                                \
    X(DevicePrimaryCtxGetState, "", int, unsigned *, int *)                                        \
    X(DevicePrimaryCtxRetain, "", gcoll_cu_context_ *, int)                                        \
    X(DevicePrimaryCtxRelease, "_v2", int)                                                         \
    X(CtxGetCurrent, "", gcoll_cu_context_ *)                                                      \
    X(CtxGetDevice, "", int *)                                                                     \
    X(CtxGetId, "", gcoll_cu_context_, unsigned long long *)                                       \
    X(CtxPushCurrent, "_v2", gcoll_cu_context_)                                                    \
    X(CtxPopCurrent, "_v2", gcoll_cu_context_ *)                                                   \
    X(CtxEnablePeerAccess, "", gcoll_cu_context_, unsigned)                                        \
    X(ThreadExchangeStreamCaptureMode, "", unsigned *)                                             \
    X(PointerGetAttributes, "", unsigned, unsigned *, void **, gcoll_cu_address_)                  \
    X(MemAlloc, "_v2", gcoll_cu_address_ *, size_t)                                                \
    X(MemFree, "_v2", gcoll_cu_address_)                                                           \
    X(MemHostAlloc, "", void **, size_t, unsigned)                                                 \
    X(MemFreeHost, "", void *)                                                                     \
    X(MemHostRegister, "_v2", void *, size_t, unsigned)                                            \
    X(MemHostUnregister, "", void *)                                                               \
    X(MemHostGetDevicePointer, "_v2", gcoll_cu_address_ *, void *, unsigned)                       \
    X(MemGetAddressRange, "_v2", gcoll_cu_address_ *, size_t *, gcoll_cu_address_)                 \
    X(MemGetHandleForAddressRange, "", void *, gcoll_cu_address_, size_t, unsigned,                \
      unsigned long long)                                                                          \
    X(IpcGetMemHandle, "", gcoll_cu_handle_ *, gcoll_cu_address_)                                  \
    X(IpcOpenMemHandle, "_v2", gcoll_cu_address_ *, gcoll_cu_handle_, unsigned)                    \
    X(IpcCloseMemHandle, "", gcoll_cu_address_)                                                    \
    X(MemsetD8Async, "", gcoll_cu_address_, unsigned char, size_t, gcoll_cu_stream_)               \
    X(MemcpyAsync, "", gcoll_cu_address_, gcoll_cu_address_, size_t, gcoll_cu_stream_)             \
    X(StreamCreate, "", gcoll_cu_stream_ *, unsigned)                                              \
    X(StreamDestroy, "_v2", gcoll_cu_stream_)                                                      \
    X(StreamIsCapturing, "", gcoll_cu_stream_, unsigned *)                                         \
    X(StreamGetCaptureInfo, "_v2", gcoll_cu_stream_, unsigned *, uint64_t *, struct CUgraph_st **, \
      struct CUgraphNode_st *const **, size_t *)                                                   \
    X(StreamQuery, "", gcoll_cu_stream_)                                                           \
    X(StreamSynchronize, "", gcoll_cu_stream_)                                                     \
    X(StreamWaitEvent, "", gcoll_cu_stream_, gcoll_cu_event_, unsigned)                            \
    X(EventCreate, "", gcoll_cu_event_ *, unsigned)                                                \
    X(EventDestroy, "_v2", gcoll_cu_event_)                                                        \
    X(EventRecord, "", gcoll_cu_event_, gcoll_cu_stream_)                                          \
    X(EventQuery, "", gcoll_cu_event_)                                                             \
    X(ModuleLoadDataEx, "", gcoll_cu_module_ *, const void *, unsigned, unsigned *, void **)       \
    X(ModuleUnload, "", gcoll_cu_module_)                                                          \
    X(ModuleGetFunction, "", gcoll_cu_function_ *, gcoll_cu_module_, const char *)                 \
    X(LaunchKernel, "", gcoll_cu_function_, unsigned, unsigned, unsigned, unsigned, unsigned,      \
      unsigned, unsigned, gcoll_cu_stream_, void **, void **)
/* clang-format on */

#define GCOLL_CU_CONSTANT_(ours, theirs, value) GCOLL_CU_##ours##_ = (value),
enum { GCOLL_CU_CONSTANTS_(GCOLL_CU_CONSTANT_) };
#undef GCOLL_CU_CONSTANT_

enum { GCOLL_CUDA_OLDEST_ = 12000 }; /* As the driver counts: 1000 major + 10 minor. */

typedef struct gcoll_cu_ {
    int version;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define GCOLL_CU_MEMBER_(name, suffix, ...) gcoll_cu_result_ (*name)(__VA_ARGS__);
    GCOLL_CU_FUNCTIONS_(GCOLL_CU_MEMBER_)
#undef GCOLL_CU_MEMBER_
} gcoll_cu_;

static inline gcoll_cu_address_ gcoll_cu_address_of_(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline const char *gcoll_cu_result_name_(const gcoll_cu_ *cu, gcoll_cu_result_ result)
{
    const char *name = NULL;
    return cu->GetErrorName(result, &name) == GCOLL_CU_SUCCESS_ ? name : "an unknown error";
}

/* Turns the driver's answer into a status, and a failure into "CUDA could not <task>". */
static inline gcoll_status gcoll_cu_check_(const gcoll_cu_ *cu, gcoll_error_ *error,
                                           const char *task, gcoll_cu_result_ result)
{
    if (result == GCOLL_CU_SUCCESS_)
        return GCOLL_OK;
    return GCOLL_FAIL_(
        error, result == GCOLL_CU_OUT_OF_MEMORY_ ? GCOLL_ERR_MEMORY : GCOLL_ERR_DEVICE,
        "CUDA could not %s: %s (%u)", task, gcoll_cu_result_name_(cu, result), result);
}

/* For a call whose failure is taken to mean that the driver or the context is gone, with its work
 * and all that it held. Such a failure lasts, so a second try tells it from one that passes. */
#define GCOLL_CU_TWICE_(call) ((call) == GCOLL_CU_SUCCESS_ ? 0u : (call))

/* Reads one attribute of an address. False if the driver is gone. */
static inline bool gcoll_cu_ask_(const gcoll_cu_ *cu, gcoll_cu_address_ address, unsigned attribute,
                                 void *answer)
{
    return GCOLL_CU_TWICE_(cu->PointerGetAttributes(1, &attribute, &answer, address)) ==
           GCOLL_CU_SUCCESS_;
}

/* Finds the driver without initialising it. It stays loaded, as it has threads of its own. */
static inline gcoll_status gcoll_cu_load_(gcoll_cu_ *cu, gcoll_error_ *error)
{
#define GCOLL_CU_SYMBOL_(name, suffix, ...) {"cu" #name suffix, offsetof(gcoll_cu_, name)},
    static const gcoll_symbol_ symbols[] = {GCOLL_CU_FUNCTIONS_(GCOLL_CU_SYMBOL_){NULL, 0}};
#undef GCOLL_CU_SYMBOL_
    memset(cu, 0, sizeof *cu);
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED, "no CUDA driver: %s", dlerror());
    const char *missing = gcoll_bind_symbols_(library, symbols, cu);
    dlclose(library);
    if (missing)
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED,
                           "libcuda.so.1 has no %s; update the driver", missing);
    const gcoll_cu_result_ result = GCOLL_CU_TWICE_(cu->DriverGetVersion(&cu->version));
    if (result == GCOLL_CU_STUB_)
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED,
                           "no CUDA driver: libcuda.so.1 is the toolkit's link stub");
    if (gcoll_cu_check_(cu, error, "tell its version", result) != GCOLL_OK)
        return GCOLL_ERR_UNSUPPORTED;
    return GCOLL_OK;
}

/* Initialises the driver and counts its devices. The version is checked here and not on loading,
 * so that an old driver's buffers are still recognised, and refused instead of dereferenced. */
static inline gcoll_status gcoll_cu_start_(const gcoll_cu_ *cu, gcoll_error_ *error, int *devices)
{
    if (cu->version < GCOLL_CUDA_OLDEST_)
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED,
                           "the driver is for CUDA %d.%d, and gcoll needs %d.0 or later",
                           cu->version / 1000, cu->version % 1000 / 10, GCOLL_CUDA_OLDEST_ / 1000);
    if (gcoll_cu_check_(cu, error, "start", cu->Init(0)) != GCOLL_OK)
        return GCOLL_ERR_UNSUPPORTED;
    return gcoll_cu_check_(cu, error, "count its devices", cu->DeviceGetCount(devices));
}

/* Writes one line: the driver's version and its devices, or why CUDA is unavailable. Returns
 * whether it is available. This initialises the driver. */
static inline bool gcoll_cuda_describe_(char *text, size_t size)
{
    gcoll_cu_ cu;
    gcoll_error_ error;
    int devices = 0;
    const bool available = gcoll_cu_load_(&cu, &error) == GCOLL_OK &&
                           gcoll_cu_start_(&cu, &error, &devices) == GCOLL_OK;
    if (available)
        gcoll_write_error_(&error, "driver for CUDA %d.%d, %d device%s", cu.version / 1000,
                           cu.version % 1000 / 10, devices, devices == 1 ? "" : "s");
    if (snprintf(text, size, "%s%s", available ? "" : "unavailable: ", error.text) < 0 && size)
        *text = '\0';
    return available && devices > 0;
}

#endif
