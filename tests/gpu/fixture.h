/* One CUDA device and a queue on it, for the tests below the engine. */
#ifndef GCOLL_TESTS_GPU_FIXTURE_H
#define GCOLL_TESTS_GPU_FIXTURE_H

#include <gcoll/cuda/device.h>

#include "gpu.h"

static const gcoll_allocator heap;
static gcoll_device_ *device;
static gcoll_queue_ *queue;

static inline void ok(gcoll_status status)
{
    if (status != GCOLL_OK)
        cr_assert_fail("%s: %s", gcoll_status_name(status), device->error.text);
}

static inline void make_device(void)
{
    gcoll_error_ error;
    cr_assert_eq(gcoll_cuda_make_device_(&heap, &error, &device), GCOLL_OK, "%s", error.text);
}

static inline void open_device(void)
{
    use_gpu();
    make_device();
    ok(device->open(device, -1));
    ok(device->make_queue(device, &queue));
}

static inline void close_device(void)
{
    if (device)
        device->close(device);
    device = NULL;
}

static inline gcoll_status finish(void)
{
    gcoll_status status;
    do
        status = device->poll(device, queue);
    while (status == GCOLL_IN_PROGRESS);
    return status;
}

#endif
