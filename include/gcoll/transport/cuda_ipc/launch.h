/* Fused calls, with the addresses at which peers see this rank's buffers. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_LAUNCH_H
#define GCOLL_TRANSPORT_CUDA_IPC_LAUNCH_H

#include "exports.h"

static inline void gcoll_ipc_locate_(const gcoll_ipc_ *ipc, const void *start, size_t bytes,
                                     gcoll_fused_buffer_ *buffer)
{
    const int ticket =
        bytes < GCOLL_FUSED_LEND_FROM_ ? GCOLL_NO_TICKET_ : gcoll_ipc_find_(ipc, start, 1);
    memset(buffer, 0, sizeof *buffer);
    buffer->start = (uintptr_t)start;
    buffer->lendable = ticket != GCOLL_NO_TICKET_;
    for (int peer = 0; peer < ipc->size && buffer->lendable; peer++) {
        const uint64_t here = gcoll_ipc_mine_(ipc)->exports[ticket].address;
        const uint64_t there =
            gcoll_ipc_is_kin_(ipc, ipc->rank, peer)
                ? here
                : GCOLL_IPC_GET_(gcoll_ipc_board_of_(ipc, peer)->mapped[ipc->rank][ticket]);
        buffer->lent[peer] = there + (buffer->start - here);
        buffer->lendable = there != 0;
    }
}

static inline gcoll_status gcoll_ipc_fuse_(gcoll_links_ *links, const gcoll_fused_call_ *call,
                                           gcoll_queue_ *queue, void *stream)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    gcoll_ptx_call_ p = ipc->fused.call;
    gcoll_fused_buffer_ in, out;
    if (call->in)
        gcoll_ipc_locate_(ipc, call->in, call->bytes, &in);
    gcoll_ipc_locate_(ipc, call->out, call->bytes, &out);
    gcoll_fused_phases_(call, (uint64_t)ipc->size, call->in ? &in : &out, &out, &p);
    return gcoll_fused_launch_(gcoll_ipc_cuda_(ipc), &ipc->fused, call, &p,
                               queue ? queue->stream : (gcoll_cu_stream_)stream);
}

static inline bool gcoll_ipc_busy_(gcoll_links_ *links)
{
    return gcoll_fused_busy_((gcoll_cuda_ *)links->device, &((gcoll_ipc_ *)links)->fused);
}

static inline gcoll_status gcoll_ipc_fault_(gcoll_links_ *links, int *peer)
{
    return gcoll_fused_fault_(&((gcoll_ipc_ *)links)->fused, &links->device->error, peer);
}

static inline void gcoll_ipc_stop_(gcoll_links_ *links)
{
    gcoll_fused_halt_(&((gcoll_ipc_ *)links)->fused);
}

#endif
