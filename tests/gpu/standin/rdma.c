/* What the stand-in offers a NIC: the way to a device's bytes, and dmabuf files. */
#include <sys/mman.h>
#include <unistd.h>

#include "memory.h"

bool locate_for_nic(uint64_t address, size_t bytes, standin_place *out)
{
    span s;
    lock_driver();
    const bool found = find_span(address, bytes, &s);
    *out = (standin_place){.data = s.data,
                           .on_device = s.kind == DEVICE,
                           .managed = s.kind == MANAGED,
                           .device = s.in ? s.in->device : 0,
                           .born = s.in ? s.in->id : 0,
                           .now = allocations ? allocations->id : 0};
    unlock_driver();
    return found || s.kind == PINNED; /* Host memory may go on past what the driver knows. */
}

CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t bytes,
                                       CUmemRangeHandleType type, unsigned long long flags)
{
    const size_t page = (size_t)getpagesize();
    span s;
    ENTER(NEED_CONTEXT);
    if (gcoll_standin.no_dmabuf)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD || flags || !bytes || (address | bytes) % page)
        return refuse(CUDA_ERROR_INVALID_VALUE, "a dmabuf takes whole host pages, and no flags");
    /* The allocation may end anywhere in the last page. */
    if (!find_span(address, bytes - page + 1, &s) || s.kind != DEVICE ||
        (s.in->origin != ALLOCATED && s.in->origin != MAPPED))
        return CUDA_ERROR_INVALID_VALUE;
    const standin_dmabuf dmabuf = {STANDIN_DMABUF, address, bytes, allocations->id};
    const int file = memfd_create("standin-dmabuf", MFD_CLOEXEC);
    if (file < 0 || write(file, &dmabuf, sizeof dmabuf) != sizeof dmabuf)
        abort();
    *(int *)handle = file;
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER(NEED_CONTEXT);
    allocation *a = find_allocation(address);
    if (!value || !a || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return refuse(CUDA_ERROR_INVALID_VALUE, "setting pointer attribute %d", (int)attribute);
    if (a->origin == MAPPED)
        return CUDA_ERROR_NOT_SUPPORTED;
    a->sync_memops = *(const unsigned *)value;
    return CUDA_SUCCESS;
}
