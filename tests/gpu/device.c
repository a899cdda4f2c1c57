/* cuda/device.h against the contract of gcoll/device.h. */
#include "fixture.h"

TestSuite(device, .init = make_device, .fini = close_device, .timeout = 120);

static gcoll_memory locate(const void *pointer)
{
    gcoll_memory memory = GCOLL_MEMORY_DETECT;
    ok(device->locate(device, pointer, &memory));
    return memory;
}

static void fails(gcoll_status status, gcoll_status expected, const char *words)
{
    cr_assert_eq(status, expected, "got %s", gcoll_status_name(status));
    cr_assert(strstr(device->error.text, words), "no '%s' in: %s", words, device->error.text);
}

Test(device, locating_is_one_query_and_never_starts_the_driver)
{
    int count = 0;
    cr_assert_eq(locate(&count), GCOLL_MEMORY_HOST);
    cr_assert_eq(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    cr_assert(!standin() || standin()->pointer_queries == 1);
}

Test(device, tells_the_kinds_of_memory_apart)
{
    use_gpu();
    for (kind k = 0; k < KINDS; k++) {
        char *pointer = allocate(k, 100);
        cr_assert_eq(locate(pointer + 99), k <= MANAGED ? GCOLL_MEMORY_CUDA : GCOLL_MEMORY_HOST);
        release(k, pointer);
    }
}

Test(device, pinned_memory_does_not_open_it)
{
    const standin_state *s = standin_or_skip();
    use_gpu();
    locate(allocate(PINNED, 8));
    cr_assert_eq(s->creations, 1);
}

Test(device, works_in_the_context_of_the_first_buffer)
{
    CUcontext owner;
    use_gpu();
    CUcontext primary = current_context();
    void *foreign = allocate(DEVICE, 8);
    CU(cuCtxCreate_v2(&owner, 0, 0));
    void *first = allocate(DEVICE, 8), *made;
    CU(cuCtxPopCurrent(&owner));
    locate(first);
    ok(device->allocate(device, GCOLL_MEMORY_CUDA, 8, &made));
    cr_assert_eq(current_context(), primary);

    CUcontext found;
    CU(cuPointerGetAttributes(1, (CUpointer_attribute[]){CU_POINTER_ATTRIBUTE_CONTEXT},
                              (void *[]){&found}, address_of(made)));
    cr_assert_eq(found, owner);
    gcoll_memory memory = GCOLL_MEMORY_DETECT;
    fails(device->locate(device, foreign, &memory), GCOLL_ERR_ARGUMENT, "another CUDA context");
}

Test(device, a_buffer_from_a_pool_opens_the_thread_s_context_or_else_the_primary)
{
    CUdeviceptr pooled;
    CUcontext primary, other;
    use_gpu();
    if (cuMemAllocAsync(&pooled, 8, NULL) != CUDA_SUCCESS)
        cr_skip_test("the device has no memory pools");
    CU(cuStreamSynchronize(NULL));
    CU(cuCtxPopCurrent(&primary));
    cr_assert_eq(locate((void *)(uintptr_t)pooled), GCOLL_MEMORY_CUDA);
    cr_assert_eq(((gcoll_cuda_ *)device)->context, primary);
    close_device();
    make_device();
    CU(cuCtxCreate_v2(&other, 0, 0));
    cr_assert_eq(locate((void *)(uintptr_t)pooled), GCOLL_MEMORY_CUDA);
    cr_assert_eq(((gcoll_cuda_ *)device)->context, other);
}

Test(device, keeps_a_primary_context_that_it_was_shown)
{
    void *made;
    use_gpu();
    locate(allocate(DEVICE, 8));
    CU(cuDevicePrimaryCtxRelease(0));
    ok(device->allocate(device, GCOLL_MEMORY_CUDA, 8, &made));
}

Test(device, refuses_a_second_device)
{
    int devices;
    use_gpu();
    CU(cuDeviceGetCount(&devices));
    fails(device->open(device, devices), GCOLL_ERR_ARGUMENT, "there is no CUDA device");
    if (devices < 2)
        cr_skip_test("this needs two GPUs");
    void *on_first = allocate(DEVICE, 8);
    use_device(1);
    ok(device->open(device, -1));
    ok(device->open(device, 1));
    gcoll_memory memory = GCOLL_MEMORY_DETECT;
    fails(device->locate(device, on_first, &memory), GCOLL_ERR_ARGUMENT, "on CUDA device 0");
    fails(device->open(device, 0), GCOLL_ERR_ARGUMENT, "works on device 1");
}

Test(device, needs_no_context_and_leaves_nothing_behind)
{
    int *pinned;
    void *there;
    ok(device->open(device, -1));
    ok(device->make_queue(device, &queue));
    ok(device->allocate(device, GCOLL_MEMORY_HOST, 2 * sizeof(int), (void **)&pinned));
    ok(device->allocate(device, GCOLL_MEMORY_CUDA, sizeof(int), &there));
    pinned[0] = 42;
    ok(device->copy(device, queue, there, &pinned[0], sizeof(int)));
    ok(device->copy(device, queue, &pinned[1], there, sizeof(int)));
    ok(finish());
    cr_assert_eq(pinned[1], 42);
    device->release(device, GCOLL_MEMORY_HOST, pinned);
    device->release(device, GCOLL_MEMORY_CUDA, there);
    close_device();
    cr_assert_null(current_context());
    cr_assert(!standin() || standin()->live == 0);
}

Test(device, follows_a_stream)
{
    use_gpu();
    ok(device->open(device, 0));
    ok(device->make_queue(device, &queue));
    CUstream streams[2] = {NULL};
    CU(cuStreamCreate(&streams[1], CU_STREAM_NON_BLOCKING));
    int *pinned = allocate(PINNED, 2 * sizeof(int)), *there = allocate(DEVICE, sizeof(int));
    for (int i = 0; i < 2; i++) {
        pinned[0] = 7 + i;
        delay(streams[i]);
        CU(cuMemcpyAsync(address_of(there), address_of(pinned), sizeof(int), streams[i]));
        ok(device->follow(device, queue, streams[i]));
        ok(device->copy(device, queue, &pinned[1], there, sizeof(int)));
        ok(finish());
        cr_assert_eq(pinned[1], 7 + i);
    }
}

Test(device, a_failed_allocation_names_its_size)
{
    void *pointer;
    ok(device->open(device, 0));
    fails(device->allocate(device, GCOLL_MEMORY_CUDA, (size_t)1 << 44, &pointer), GCOLL_ERR_MEMORY,
          "17592186044416 bytes of device memory");
}

Test(device, opens_on_the_oldest_driver_and_gpu)
{
    standin_or_skip()->version = 12000;
    standin()->capability = 70;
    close_device();
    make_device();
    ok(device->open(device, 0));
}

Test(device, an_older_driver_s_buffers_are_refused)
{
    standin_or_skip()->version = 11080;
    close_device();
    make_device();
    use_gpu();
    gcoll_memory memory = GCOLL_MEMORY_DETECT;
    cr_assert_eq(locate(&memory), GCOLL_MEMORY_HOST);
    fails(device->locate(device, allocate(DEVICE, 8), &memory), GCOLL_ERR_UNSUPPORTED,
          "CUDA 11.8, and gcoll needs 12.0");
}

Test(device, may_be_opened_again_after_rejected_ptx)
{
    standin_or_skip()->reject_ptx = true;
    fails(device->open(device, 0), GCOLL_ERR_DEVICE, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION");
    cr_assert_eq(standin()->live, 0);
    standin()->reject_ptx = false;
    ok(device->open(device, 0));
}

Test(device, a_fault_is_reported_by_poll)
{
    standin_or_skip();
    int pageable[4] = {0};
    const void *in[] = {pageable, pageable};
    const gcoll_pass_ pass = {pageable, in, (bool[]){true, true}, 2, 2, 4, GCOLL_I32, GCOLL_SUM};
    ok(device->open(device, 0));
    ok(device->make_queue(device, &queue));
    ok(device->reduce(device, queue, &pass));
    fails(finish(), GCOLL_ERR_DEVICE, "CUDA_ERROR_ILLEGAL_ADDRESS");
}

Test(device, is_described_in_a_line)
{
    char text[200];
    cr_assert(gcoll_cuda_describe_(text, sizeof text));
    cr_assert(strstr(text, "driver for CUDA "), "%s", text);
    if (!standin())
        return;
    cr_assert_str_eq(text, "driver for CUDA 13.0, 2 devices");
    standin()->version = 11040;
    cr_assert_not(gcoll_cuda_describe_(text, sizeof text));
    cr_assert(strstr(text, "unavailable: the driver is for CUDA 11.4"), "%s", text);
}
