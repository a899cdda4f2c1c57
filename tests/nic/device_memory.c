/* The model NIC reaches the stand-in driver's device memory as strictly as a real one would. */
#include <cuda.h>
#include <unistd.h>

#include "rig.h"

static CUdeviceptr memory;

static void set_up_gpu(void)
{
    CUcontext context;
    set_up();
    cr_assert(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    cr_assert(!cuMemAlloc(&memory, 1000));
    cr_assert(!cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
}

TestSuite(device_memory, .init = set_up_gpu, .timeout = 60);

static struct ibv_mr *reg(CUdeviceptr address)
{
    return (ibv_reg_mr)(b.pd, (void *)address, 1000, ACCESS);
}

static char seen_by_gpu(void)
{
    char byte = 0;
    cr_assert(!cuMemcpy((uintptr_t)&byte, memory, 1));
    return byte;
}

Test(device_memory, registration_needs_peermem_or_dmabuf)
{
    CUdeviceptr managed;
    int fd;
    const char text[] = "dmabuf";
    const size_t page = (size_t)getpagesize();
    open_both(IBV_QPT_RC, 0);
    cr_assert(!reg(memory) && errno == EFAULT);
    cr_assert(!ibv_reg_dmabuf_mr(b.pd, 0, 0, 0, -1, 0) && errno == EOPNOTSUPP);
    close_both();
    model.peermem = model.dmabuf = true;
    open_both(IBV_QPT_RC, 0);
    cr_assert(!cuMemAllocManaged(&managed, 1000, CU_MEM_ATTACH_GLOBAL));
    cr_assert(!reg(managed) && errno == EFAULT);
    cr_assert(!ibv_reg_dmabuf_mr(b.pd, 0, 0, 0, -1, 0) && errno == EBADF);
    const CUmemRangeHandleType type = CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD;
    cr_assert(cuMemGetHandleForAddressRange(&fd, memory, 1000, type, 0));
    cr_assert(!cuMemGetHandleForAddressRange(&fd, memory, page, type, 0));
    cr_assert(!ibv_reg_dmabuf_mr(b.pd, 0, 8, memory + 8, fd, ACCESS));
    CAUGHT("iova");
    struct ibv_mr *mr = ibv_reg_dmabuf_mr(b.pd, 8, 8, memory + 8, fd, ACCESS);
    cr_assert(mr && !close(fd) && !cuMemcpy(memory + 8, (uintptr_t)text, 7));
    post(&b, IBV_WR_RDMA_WRITE, (struct ibv_sge){memory + 8, 7, mr->lkey}, 0, a.mr);
    cr_assert(!next_status(&b) && !strcmp(a.bytes, text) && !ibv_dereg_mr(mr));
    close_both();
}

Test(device_memory, writes_are_unseen_until_a_read)
{
    model.peermem = true;
    open_both(IBV_QPT_RC, MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE);
    struct ibv_mr *mr = reg(memory);
    a.bytes[0] = 'n';
    post_receive(&b, (struct ibv_sge){memory, 1, mr->lkey});
    post(&a, IBV_WR_SEND, range(&a, 1), 0, NULL);
    cr_assert(!next_status(&a) && !next_status(&b) && seen_by_gpu() != 'n');
    post(&a, IBV_WR_RDMA_READ, range(&a, 1), 0, mr);
    cr_assert(!next_status(&a) && seen_by_gpu() == 'n' && !nic_violation());
    ibv_dereg_mr(mr);
    close_both();
}

Test(device_memory, the_cpu_cannot_copy_it_and_an_mr_goes_stale)
{
    CUdeviceptr again;
    model.peermem = true;
    open_both(IBV_QPT_RC, 0);
    struct ibv_mr *mr = reg(memory);
    const struct ibv_sge device = {memory, 8, mr->lkey};
    cr_assert(post(&b, IBV_WR_SEND, device, IBV_SEND_INLINE, NULL));
    CAUGHT("inline");
    post_receive(&b, device);
    post(&a, IBV_WR_SEND, range(&a, 8), 0, NULL);
    cr_assert(!next_status(&a));
    CAUGHT("scattered");
    cr_assert(!cuMemFree(memory) && !cuMemAlloc(&again, 1000) && again == memory);
    post(&a, IBV_WR_RDMA_READ, range(&a, 1), 0, mr);
    cr_assert_eq(next_status(&a), IBV_WC_REM_ACCESS_ERR);
    CAUGHT("freed");
    ibv_dereg_mr(mr);
    close_both();
}
