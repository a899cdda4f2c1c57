/* The transport for the GPUs of one Linux machine: shm, with loans of device memory. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_H
#define GCOLL_TRANSPORT_CUDA_IPC_H

#include "cuda_ipc/close.h"
#include "cuda_ipc/join.h"
#include "cuda_ipc/launch.h"

static inline gcoll_status gcoll_ipc_connect_(void *context)
{
    GCOLL_TRY_(gcoll_shm_connect_(context));
    gcoll_ipc_introduce_(((gcoll_shm_ *)context)->ipc);
    return GCOLL_OK;
}

/* Null if memory ran out. */
static inline gcoll_ipc_ *gcoll_ipc_make_(gcoll_shm_ *shm)
{
    const size_t cells = gcoll_ipc_cell_(shm->bootstrap.size, 0);
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)gcoll_allocate_zeroed_(&shm->allocator,
                                                           sizeof *ipc + cells * sizeof *ipc->held);
    if (!ipc)
        return NULL;
    ipc->links.join = gcoll_ipc_join_;
    ipc->links.usable = gcoll_ipc_usable_;
    ipc->links.share = gcoll_ipc_share_;
    ipc->links.withdraw = gcoll_ipc_withdraw_;
    ipc->links.is_shared = gcoll_ipc_is_shared_;
    ipc->links.tidy = gcoll_ipc_tidy_;
    ipc->links.arrive = gcoll_ipc_arrive_;
    ipc->links.meet = gcoll_ipc_meet_;
    ipc->links.fuse = gcoll_ipc_fuse_;
    ipc->links.busy = gcoll_ipc_busy_;
    ipc->links.fault = gcoll_ipc_fault_;
    ipc->links.stop = gcoll_ipc_stop_;
    ipc->shm = shm;
    ipc->rank = shm->bootstrap.rank;
    ipc->size = shm->bootstrap.size;
    ipc->held = (gcoll_ipc_held_ *)(ipc + 1);
    ipc->unfused = "the ranks have not joined";
    shm->card.annex =
        gcoll_round_up_(sizeof(gcoll_ipc_board_) + cells * sizeof(bool), GCOLL_SHM_PAGE_);
    shm->divert = gcoll_ipc_divert_;
    return shm->ipc = ipc;
}

/** As gcoll_shm_open, for a transport on which device buffers go straight from GPU to GPU. It
 *  touches CUDA only once its team does, so it serves as well where there is none. */
GCOLL_API gcoll_status gcoll_cuda_ipc_open(const gcoll_bootstrap *bootstrap,
                                           const gcoll_config *config, gcoll_transport *transport)
{
    GCOLL_TRY_(gcoll_shm_open(bootstrap, config, transport));
    gcoll_ipc_ *ipc = gcoll_ipc_make_((gcoll_shm_ *)transport->context);
    if (!ipc) {
        const gcoll_config c = gcoll_config_complete_(config);
        gcoll_shm_close_(transport->context);
        return gcoll_log_(&c, "no memory for the cuda_ipc transport"), GCOLL_ERR_MEMORY;
    }
    transport->send = ipc->shm->express.send = gcoll_ipc_send_;
    transport->progress = gcoll_ipc_progress_;
    transport->close = gcoll_ipc_close_;
    transport->device_memory = true;
    transport->links_ = &ipc->links;
    transport->connect = gcoll_ipc_connect_;
    transport->cancel = gcoll_ipc_cancel_;
    transport->end_loan = gcoll_ipc_end_loan_;
    transport->multicast = gcoll_ipc_multicast_;
    transport->arm = gcoll_ipc_arm_;
    transport->probe = gcoll_ipc_probe_;
    return GCOLL_OK;
}

#endif
