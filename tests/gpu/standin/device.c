/* The stand-in's devices, and the room that blocks take on them. */
#include <stdio.h>

#include "driver.h"

enum { WARP = 32 };

static unsigned resident[STANDIN_MOST_DEVICES][STANDIN_MOST_MULTIPROCESSORS]; /* Threads. */

static int at_most(int count, int most)
{
    return count < most ? count : most;
}

static int devices(void)
{
    return at_most(gcoll_standin.devices, STANDIN_MOST_DEVICES);
}

static int multiprocessors(void)
{
    return at_most(gcoll_standin.multiprocessors, STANDIN_MOST_MULTIPROCESSORS);
}

static unsigned whole_warps(unsigned threads)
{
    return (threads + WARP - 1) / WARP * WARP;
}

int occupy(CUdevice device, unsigned threads)
{
    int emptiest = 0;
    for (int m = 1; m < multiprocessors(); m++)
        emptiest = resident[device][m] < resident[device][emptiest] ? m : emptiest;
    if (resident[device][emptiest] + whole_warps(threads) > STANDIN_MULTIPROCESSOR_THREADS)
        return -1;
    resident[device][emptiest] += whole_warps(threads);
    return emptiest;
}

void vacate(CUdevice device, int multiprocessor, unsigned threads)
{
    resident[device][multiprocessor] -= whole_warps(threads);
}

CUresult check_device(CUdevice device)
{
    return device >= 0 && device < devices() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEED_INIT);
    *count = devices();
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

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    *uuid = (CUuuid){"gcoll stand-in"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = multiprocessors();
        break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        *value = STANDIN_MULTIPROCESSOR_THREADS;
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = gcoll_standin.capability / 10;
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *value = gcoll_standin.capability % 10;
        break;
    case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
        *value = !gcoll_standin.no_dmabuf;
        break;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING:
        *value = 0;
        break;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        *value = 1;
        break;
    default:
        return refuse(CUDA_ERROR_INVALID_VALUE, "device attribute %d", (int)attribute);
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    ENTER(NEED_INIT);
    TRY(check_device(device));
    TRY(check_device(peer));
    *can = device != peer && !gcoll_standin.no_peer_access;
    return CUDA_SUCCESS;
}
