/* Setting up ranks that have all named a GPU: whether they reach each other, and fused kernels. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_JOIN_H
#define GCOLL_TRANSPORT_CUDA_IPC_JOIN_H

#include "meeting.h"
#include "transfers.h"

enum { GCOLL_IPC_DESCRIBE_, GCOLL_IPC_FURNISH_, GCOLL_IPC_REACH_, GCOLL_IPC_CONCLUDE_ };

/* On some machines the driver grants peer access, and what a kernel reads over it is rubbish. So a
 * workspace ends in two words that start as this: a seal, and the sum of it and all ranks' seals.
 */
enum { GCOLL_IPC_SEAL_ = 0x5b5b5b5b };

static inline gcoll_status gcoll_ipc_describe_gpu_(gcoll_ipc_ *ipc)
{
    gcoll_cuda_ *cuda = gcoll_ipc_cuda_(ipc);
    gcoll_ipc_gpu_ *gpu = &gcoll_ipc_mine_(ipc)->gpu;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    gpu->workspace = GCOLL_NO_TICKET_;
    gpu->blocking = blocking && strtol(blocking, NULL, 10);
    GCOLL_TRY_(
        gcoll_cuda_check_(cuda, "name the device",
                          cuda->cu.DeviceGetUuid((struct CUuuid_st *)gpu->uuid, cuda->handle)));
    return gcoll_cuda_check_(cuda, "measure the device",
                             cuda->cu.DeviceGetAttribute(&gpu->multiprocessors,
                                                         GCOLL_CU_MULTIPROCESSORS_, cuda->handle));
}

/* Why there are to be no fused kernels, or null. It sets their grid. All ranks find the same. */
static inline const char *gcoll_ipc_survey_(gcoll_ipc_ *ipc)
{
    const gcoll_fused mode = ipc->links.config->fused;
    if (mode == GCOLL_FUSED_NEVER)
        return "the config turns them off";
    if (ipc->links.partial)
        return "they need all ranks on one node";
    if (ipc->size > GCOLL_PTX_RANKS_)
        return "they are for at most 16 ranks";
    ipc->fused.blocks = GCOLL_FUSED_BLOCKS_;
    for (int a = 0; a < ipc->size; a++) {
        const gcoll_ipc_gpu_ *gpu = &gcoll_ipc_board_of_(ipc, a)->gpu;
        size_t sharers = 0;
        for (int b = 0; b < ipc->size; b++) {
            const bool shares =
                !memcmp(gpu->uuid, gcoll_ipc_board_of_(ipc, b)->gpu.uuid, sizeof gpu->uuid);
            const bool kin = gcoll_ipc_is_kin_(ipc, a, b);
            if (shares && !kin && mode != GCOLL_FUSED_ALWAYS)
                return "processes that share a GPU take turns on it; under MPS, ask for "
                       "GCOLL_FUSED_ALWAYS";
            if (gpu->blocking && kin && a != b)
                return "under CUDA_LAUNCH_BLOCKING, ranks of one process would wait for each "
                       "other's launches";
            sharers += shares;
        }
        ipc->fused.blocks = gcoll_min_(ipc->fused.blocks,
                                       gcoll_fused_blocks_((size_t)gpu->multiprocessors, sharers));
    }
    return ipc->fused.blocks ? NULL : "a GPU is too small for all the ranks that share it";
}

/* Needs the context entered. */
static inline gcoll_status gcoll_ipc_prime_(gcoll_ipc_ *ipc, gcoll_cu_address_ workspace)
{
    gcoll_cuda_ *cuda = gcoll_ipc_cuda_(ipc);
    gcoll_cu_stream_ stream = ipc->queue->stream;
    gcoll_cu_result_ result =
        cuda->cu.MemsetD8Async(workspace + ipc->seal, GCOLL_IPC_SEAL_ & 0xff, 8, stream);
    if (result == GCOLL_CU_SUCCESS_ && !ipc->unfused)
        result = cuda->cu.MemsetD8Async(workspace, 0, ipc->seal, stream);
    if (result == GCOLL_CU_SUCCESS_)
        result = cuda->cu.StreamSynchronize(stream);
    GCOLL_TRY_(gcoll_cuda_check_(cuda, "clear memory", result));
    return ipc->unfused ? GCOLL_OK : gcoll_fused_open_(cuda, &ipc->fused);
}

/* Shares a workspace. Without fused kernels it is only its seal. */
static inline gcoll_status gcoll_ipc_furnish_(gcoll_ipc_ *ipc)
{
    gcoll_device_ *d = ipc->links.device;
    gcoll_ipc_gpu_ *gpu = &gcoll_ipc_mine_(ipc)->gpu;
    void *workspace = NULL;
    ipc->fused.ranks = (size_t)ipc->size;
    ipc->fused.call.rank = (uint64_t)ipc->rank;
    ipc->unfused = gcoll_ipc_survey_(ipc);
    ipc->seal =
        ipc->unfused ? 0 : gcoll_fused_lay_out_(&ipc->fused, ipc->links.config->scratch_bytes / 4);
    GCOLL_TRY_(gcoll_ipc_open_queue_(ipc));
    GCOLL_TRY_(d->allocate(d, GCOLL_MEMORY_CUDA, ipc->seal + 8, &workspace));
    gpu->workspace = gcoll_ipc_share_(&ipc->links, workspace, true);
    if (gpu->workspace == GCOLL_NO_TICKET_) {
        d->release(d, GCOLL_MEMORY_CUDA, workspace);
        return GCOLL_OK;
    }
    GCOLL_TRY_(gcoll_cuda_enter_(gcoll_ipc_cuda_(ipc)));
    return gcoll_cuda_leave_(gcoll_ipc_cuda_(ipc),
                             gcoll_ipc_prime_(ipc, gcoll_cu_address_of_(workspace)));
}

/* Kin keep their workspaces until the last of them closes, so those need no holding. */
static inline uint64_t gcoll_ipc_reach_workspace_(gcoll_ipc_ *ipc, int rank)
{
    const gcoll_ipc_board_ *board = gcoll_ipc_board_of_(ipc, rank);
    const int ticket = board->gpu.workspace;
    if (ticket == GCOLL_NO_TICKET_)
        return 0;
    return gcoll_ipc_is_kin_(ipc, ipc->rank, rank)
               ? gcoll_ipc_reach_(ipc, rank, &board->exports[ticket])
               : gcoll_ipc_import_(ipc, rank, ticket);
}

/* Maps the workspaces, and has kernels add up their seals. It leaves `sum` if one is out of reach.
 */
static inline gcoll_status gcoll_ipc_add_seals_(gcoll_ipc_ *ipc, uint32_t *sum)
{
    gcoll_cuda_ *cuda = gcoll_ipc_cuda_(ipc);
    const uint64_t mine = gcoll_ipc_reach_workspace_(ipc, ipc->rank);
    void *total = (void *)(uintptr_t)(mine + ipc->seal + 4);
    for (int rank = 0; rank < ipc->size; rank++) {
        const uint64_t theirs = gcoll_ipc_reach_workspace_(ipc, rank);
        if (!mine || !theirs)
            return GCOLL_OK;
        const void *const in[] = {total, (void *)(uintptr_t)(theirs + ipc->seal)};
        const gcoll_pass_ pass = {total, in, NULL, 2, 2, 1, GCOLL_U32, GCOLL_SUM};
        GCOLL_TRY_(cuda->device.reduce(&cuda->device, ipc->queue, &pass));
        if (!ipc->unfused)
            ipc->fused.call.workspaces[rank] = theirs;
    }
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    gcoll_cu_result_ result = cuda->cu.MemcpyAsync(
        gcoll_cu_address_of_(sum), gcoll_cu_address_of_(total), sizeof *sum, ipc->queue->stream);
    if (result == GCOLL_CU_SUCCESS_)
        result = cuda->cu.StreamSynchronize(ipc->queue->stream);
    return gcoll_cuda_leave_(cuda, gcoll_cuda_check_(cuda, "read its peers' memory", result));
}

static inline gcoll_status gcoll_ipc_try_peers_(gcoll_ipc_ *ipc)
{
    uint32_t sum = 0;
    GCOLL_TRY_(gcoll_ipc_add_seals_(ipc, &sum));
    if (sum != (uint32_t)(ipc->size + 1) * GCOLL_IPC_SEAL_)
        GCOLL_IPC_SET_(gcoll_ipc_mine_(ipc)->cut_off, 1);
    return GCOLL_OK;
}

/* Each stage waits for all ranks to end the last. One that has failed still goes through them. */
static inline gcoll_status gcoll_ipc_join_(gcoll_links_ *links, const char **unfused)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    for (;; ipc->stage++) {
        const int late = ipc->stage ? gcoll_ipc_laggard_(ipc, false) : -1;
        if (late >= 0)
            return GCOLL_FAIL_(&links->device->error, GCOLL_IN_PROGRESS,
                               "rank %d has not set up its GPU", late);
        if (ipc->stage == GCOLL_IPC_CONCLUDE_)
            break;
        if (ipc->joined == GCOLL_OK) {
            ipc->joined = ipc->stage == GCOLL_IPC_DESCRIBE_  ? gcoll_ipc_describe_gpu_(ipc)
                          : ipc->stage == GCOLL_IPC_FURNISH_ ? gcoll_ipc_furnish_(ipc)
                                                             : gcoll_ipc_try_peers_(ipc);
            ipc->why = links->device->error;
        }
        gcoll_ipc_arrive_(links, GCOLL_OK);
        gcoll_ipc_answer_(ipc);
    }
    if (!gcoll_ipc_usable_(links))
        ipc->unfused = "the ranks' GPUs have no peer access to each other, or CUDA IPC is barred";
    *unfused = ipc->unfused;
    links->device->error = ipc->why;
    return ipc->joined;
}

#endif
