/* The stand-in's allocations. A device address is mapped with no access, so that the host faults on
 * it, and its bytes lie elsewhere. */
#include <sys/mman.h>

#include "driver.h"

enum {
    GUARD = 1 << 16,       /* Unusable bytes after each allocation; a multiple of any page size. */
    MOST_SOILED = 1 << 26, /* Larger allocations stay zero, and so take no room until used. */
};

typedef struct allocation {
    span whole;
    char *address;
    size_t bytes;
    struct allocation *next;
} allocation;

static allocation *allocations;

static char *map(size_t bytes, int protection)
{
    char *at =
        mmap(NULL, bytes + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (at == MAP_FAILED || mprotect(at, bytes, protection))
        abort();
    return at;
}

static CUresult allocate(memory_kind kind, size_t bytes, void *out)
{
    if (!bytes)
        return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
    if (gcoll_standin.out_of_memory || bytes > (size_t)64 << 30)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation *a = zeroed(sizeof *a);
    a->whole = (span){kind, current_context(), map(bytes, PROT_READ | PROT_WRITE), false};
    a->address = kind == DEVICE ? map(bytes, PROT_NONE) : a->whole.data;
    a->bytes = bytes;
    a->next = allocations;
    allocations = a;
    if (bytes <= MOST_SOILED)
        memset(a->whole.data, 0xa5, bytes);
    gcoll_standin.creations++;
    gcoll_standin.live++;
    memcpy(out, &a->address, sizeof a->address);
    return CUDA_SUCCESS;
}

static void unlink_and_free(allocation **link)
{
    allocation *a = *link;
    *link = a->next;
    munmap(a->whole.data, a->bytes + GUARD);
    if (a->whole.kind == DEVICE)
        munmap(a->address, a->bytes + GUARD);
    free(a);
    gcoll_standin.live--;
}

/* Freeing need not wait for streams, so it does not: work that still uses the memory faults. */
static CUresult release(CUdeviceptr address, bool pinned)
{
    for (allocation **link = &allocations; *link; link = &(*link)->next)
        if ((uintptr_t)(*link)->address == address && ((*link)->whole.kind == PINNED) == pinned) {
            unlink_and_free(link);
            return CUDA_SUCCESS;
        }
    return refuse(CUDA_ERROR_INVALID_VALUE, "%#llx is not an allocation of that kind", address);
}

void free_memory_of(CUcontext context)
{
    for (allocation **link = &allocations; *link;)
        if ((*link)->whole.context == context)
            unlink_and_free(link);
        else
            link = &(*link)->next;
}

bool find_span(CUdeviceptr address, size_t bytes, span *out)
{
    for (const allocation *a = allocations; a; a = a->next) {
        const size_t offset = address - (uintptr_t)a->address;
        if (offset < a->bytes + GUARD) {
            *out = a->whole;
            out->data += offset;
            return offset <= a->bytes && bytes <= a->bytes - offset;
        }
    }
    *out = (span){.kind = PAGEABLE, .data = (char *)(uintptr_t)address};
    return true;
}

CUresult cuMemAlloc(CUdeviceptr *out, size_t bytes)
{
    ENTER(NEED_CONTEXT);
    return allocate(DEVICE, bytes, out);
}

CUresult cuMemAllocAsync(CUdeviceptr *out, size_t bytes, CUstream stream)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    TRY(allocate(DEVICE, bytes, out));
    allocations->whole.pooled = true;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *out, size_t bytes, unsigned flags)
{
    ENTER(NEED_CONTEXT);
    return flags == CU_MEM_ATTACH_GLOBAL ? allocate(MANAGED, bytes, out) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostAlloc(void **out, size_t bytes, unsigned flags)
{
    (void)flags;
    ENTER(NEED_CONTEXT);
    return allocate(PINNED, bytes, out);
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER(NEED_CONTEXT);
    return release(address, false);
}

CUresult cuMemFreeHost(void *pointer)
{
    ENTER(NEED_CONTEXT);
    return release((uintptr_t)pointer, true);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address)
{
    static const unsigned types[] = {0, CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE,
                                     CU_MEMORYTYPE_DEVICE};
    ENTER(NEED_NOTHING);
    gcoll_standin.pointer_queries++;
    if (!gcoll_standin.inits)
        return CUDA_ERROR_NOT_INITIALIZED;
    span s;
    if (!find_span(address, 1, &s))
        s = (span){.kind = PAGEABLE};
    for (unsigned i = 0; i < count; i++)
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            *(CUcontext *)data[i] = s.pooled ? NULL : s.context;
            break;
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *)data[i] = types[s.kind];
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            *(unsigned *)data[i] = s.kind == MANAGED;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *(int *)data[i] = s.context ? s.context->device : CU_DEVICE_INVALID;
            break;
        default:
            return refuse(CUDA_ERROR_INVALID_VALUE, "pointer attribute %d", (int)attributes[i]);
        }
    return CUDA_SUCCESS;
}
