/* What the GPU tests share: a context, buffers of each kind, and the stand-in's controls. */
#ifndef GCOLL_TESTS_GPU_H
#define GCOLL_TESTS_GPU_H

#include <criterion/criterion.h>
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include "standin/standin.h"
#include "support/reference.h"

/* cuda.h's own cuCtxCreate is newer than the oldest driver that these tests run on. */
CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device);

static inline void require_success(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        cr_assert_fail("%s gave error %d", call, (int)result);
}

#define CU(call) require_success((call), #call)

/* Null on a real driver. */
static inline standin_state *standin(void)
{
    return dlsym(RTLD_DEFAULT, "gcoll_standin");
}

static inline standin_state *standin_or_skip(void)
{
    if (!standin())
        cr_skip_test("this needs the stand-in, and the driver is real");
    return standin();
}

static inline CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline CUcontext current_context(void)
{
    CUcontext context;
    CU(cuCtxGetCurrent(&context));
    return context;
}

/* Pushes a device's primary context. */
static inline void use_device(int ordinal)
{
    CUdevice device;
    CUcontext context;
    CU(cuInit(0));
    CU(cuDeviceGet(&device, ordinal));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxPushCurrent(context));
}

static inline void use_gpu(void)
{
    use_device(0);
}

/* The last two are device memory that CUDA IPC cannot export. */
typedef enum kind { DEVICE, MANAGED, PINNED, PAGEABLE, KINDS, POOLED, VIRTUAL } kind;

static inline const char *kind_name(kind k)
{
    static const char *const names[] = {"device", "managed", "pinned", "pageable",
                                        "any",    "pool",    "virtual"};
    return names[k];
}

enum { GRAIN = 2 << 20 }; /* All that a VIRTUAL buffer may take. */

static inline CUdeviceptr map_by_hand(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr address;
    CU(cuCtxGetDevice(&properties.location.id));
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CU(cuMemCreate(&handle, GRAIN, &properties, 0));
    CU(cuMemAddressReserve(&address, GRAIN, 0, 0, 0));
    CU(cuMemMap(address, GRAIN, 0, handle, 0));
    CU(cuMemRelease(handle));
    CU(cuMemSetAccess(address, GRAIN, &access, 1));
    return address;
}

static inline void *allocate(kind k, size_t bytes)
{
    CUdeviceptr address = 0;
    void *pointer = NULL;
    if (k == DEVICE)
        CU(cuMemAlloc(&address, bytes));
    else if (k == MANAGED)
        CU(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    else if (k == POOLED)
        CU(cuMemAllocAsync(&address, bytes, NULL));
    else if (k == VIRTUAL)
        address = bytes <= GRAIN ? map_by_hand() : 0;
    else if (k == PINNED)
        CU(cuMemHostAlloc(&pointer, bytes, 0));
    else
        pointer = calloc(1, bytes ? bytes : 1);
    if (!pointer && !address)
        abort();
    return pointer ? pointer : (void *)(uintptr_t)address;
}

static inline void release(kind k, void *pointer)
{
    if (k == PAGEABLE)
        free(pointer);
    else if (k == PINNED)
        CU(cuMemFreeHost(pointer));
    else if (k == VIRTUAL)
        CU(cuMemUnmap(address_of(pointer), GRAIN)),
            CU(cuMemAddressFree(address_of(pointer), GRAIN));
    else
        CU(cuMemFree(address_of(pointer)));
}

/* Copies between any kinds and waits. It does not wait for non-blocking streams. */
static inline void copy(void *to, const void *from, size_t bytes)
{
    CU(cuMemcpy(address_of(to), address_of(from), bytes));
    CU(cuStreamSynchronize(NULL));
}

/* Keeps a real stream busy for milliseconds, so that what follows on it is late. On the stand-in
 * all work is. */
static inline void delay(CUstream stream)
{
    const size_t bytes = standin() ? 1 : (size_t)128 << 20;
    static CUdeviceptr both;
    if (!both)
        both = address_of(allocate(DEVICE, 2 * bytes));
    for (int i = 0; i < 100; i++)
        CU(cuMemcpyAsync(both, both + bytes, bytes, stream));
}

/* Polls a stream for a while, which is also what makes the stand-in run its work. */
static inline void assert_keeps_running(CUstream stream)
{
    for (int i = 0; i < 50; i++) {
        cr_assert_eq(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
        usleep(1000);
    }
}

/* A buffer between guard bytes, and what it should hold. */
typedef struct buffer {
    kind kind;
    gcoll_type type;
    size_t count, before, total; /* `before` and `total` are bytes. */
    char *base, *data;
    char *image, *expected; /* On the host, as `base` and `data`. */
} buffer;

enum { GUARD = 32 };

/* It holds random elements, and starts `skew` elements after a 16-byte boundary. */
static inline buffer make_buffer(kind k, gcoll_type type, size_t count, size_t skew, uint64_t *seed)
{
    const size_t size = gcoll_type_size(type), before = GUARD + skew * size;
    buffer b = {k, type, count, before, before + count * size + GUARD, NULL, NULL, NULL, NULL};
    b.base = allocate(k, b.total);
    b.data = b.base + before;
    b.image = memset(allocate(PAGEABLE, b.total), 0x5a, b.total);
    b.expected = b.image + before;
    reference_fill(type, b.expected, count, seed);
    copy(b.base, b.image, b.total);
    return b;
}

/* Makes the buffer hold what is now expected of it. */
static inline void upload(const buffer *b)
{
    copy(b->base, b->image, b->total);
}

/* Checks the elements and the guards, and frees the buffer. `what` names the case. */
static inline void check_and_free(buffer *b, const char *what)
{
    char *seen = allocate(PAGEABLE, b->total);
    copy(seen, b->base, b->total);
    const size_t i = reference_differs(b->type, seen + b->before, b->expected, b->count);
    if (i < b->count)
        cr_assert_fail("%s: element %zu of %zu in %s memory is %#llx, not %#llx", what, i, b->count,
                       kind_name(b->kind),
                       (unsigned long long)reference_bits(b->type, seen + b->before, i),
                       (unsigned long long)reference_bits(b->type, b->expected, i));
    const size_t after = b->total - GUARD;
    if (memcmp(seen, b->image, b->before) != 0 ||
        memcmp(seen + after, b->image + after, GUARD) != 0)
        cr_assert_fail("%s: a guard byte was written", what);
    free(seen);
    free(b->image);
    release(b->kind, b->base);
}

#endif
