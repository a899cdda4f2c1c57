/* The device memory that a rank lets its peers read, and keeps for as long as they hold it. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_EXPORTS_H
#define GCOLL_TRANSPORT_CUDA_IPC_EXPORTS_H

#include "state.h"

/* Whether an allocation is still the one that was exported, and so its context alive. */
static inline bool gcoll_ipc_is_intact_(const gcoll_cu_ *cu, const gcoll_ipc_export_ *x)
{
    unsigned long long id = 0;
    return gcoll_cu_ask_(cu, x->address, GCOLL_CU_BUFFER_ID_, &id) && id == x->id;
}

/* The ticket of the export that holds a buffer. A caller's allocation may have been freed while it
 * was registered, and its address given to another. */
static inline int gcoll_ipc_find_(const gcoll_ipc_ *ipc, const void *pointer, size_t bytes)
{
    const gcoll_ipc_board_ *board = gcoll_ipc_mine_(ipc);
    for (uint32_t i = 0; i < board->count; i++) {
        const gcoll_ipc_export_ *x = &board->exports[i];
        if (x->tickets && gcoll_holds_((void *)(uintptr_t)x->address, x->bytes, pointer, bytes) &&
            (x->owned || gcoll_ipc_is_intact_(&gcoll_ipc_cuda_(ipc)->cu, x)))
            return (int)i;
    }
    return GCOLL_NO_TICKET_;
}

static inline bool gcoll_ipc_is_shared_(gcoll_links_ *links, const void *pointer, size_t bytes)
{
    return gcoll_ipc_find_((gcoll_ipc_ *)links, pointer, bytes) != GCOLL_NO_TICKET_;
}

/* False for memory that cuMemAlloc did not give. Only trying tells that reliably. */
static inline bool gcoll_ipc_describe_(gcoll_cuda_ *cuda, const void *pointer, gcoll_ipc_export_ *x)
{
    const gcoll_cu_ *cu = &cuda->cu;
    gcoll_cu_address_ base = 0;
    size_t bytes = 0;
    unsigned asked[] = {GCOLL_CU_CONTEXT_, GCOLL_CU_BUFFER_ID_};
    void *answers[] = {&x->context, &x->id};
    x->context = NULL;
    if (gcoll_cuda_enter_(cuda) != GCOLL_OK)
        return false;
    const bool exported =
        cu->PointerGetAttributes(2, asked, answers, gcoll_cu_address_of_(pointer)) ==
            GCOLL_CU_SUCCESS_ &&
        x->context &&
        cu->MemGetAddressRange(&base, &bytes, gcoll_cu_address_of_(pointer)) == GCOLL_CU_SUCCESS_ &&
        cu->IpcGetMemHandle(&x->handle, base) == GCOLL_CU_SUCCESS_;
    gcoll_cuda_leave_(cuda, GCOLL_OK);
    x->address = base;
    x->bytes = exported ? bytes : 0;
    return exported;
}

static inline int gcoll_ipc_share_(gcoll_links_ *links, const void *pointer, bool owned)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    gcoll_ipc_board_ *board = gcoll_ipc_mine_(ipc);
    int ticket = gcoll_ipc_find_(ipc, pointer, 1);
    gcoll_ipc_introduce_(ipc);
    if (ticket == GCOLL_NO_TICKET_) {
        const int places = owned ? GCOLL_IPC_EXPORTS_ : GCOLL_IPC_REGISTERED_;
        for (ticket = 0; ticket < places && board->exports[ticket].bytes;)
            ticket++;
        if (ticket == places ||
            !gcoll_ipc_describe_(gcoll_ipc_cuda_(ipc), pointer, &board->exports[ticket]))
            return GCOLL_NO_TICKET_;
        board->exports[ticket].owned = owned;
        GCOLL_IPC_SET_(board->count, (uint32_t)gcoll_max_(board->count, (size_t)ticket + 1));
    }
    GCOLL_IPC_SET_(board->exports[ticket].tickets, board->exports[ticket].tickets + 1);
    return ticket;
}

/* Once a fused kernel has given up, nothing tells what its peers still read. So all stays. */
static inline void gcoll_ipc_withdraw_(gcoll_links_ *links, int ticket)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    gcoll_ipc_export_ *x = &gcoll_ipc_mine_(ipc)->exports[ticket];
    if (!gcoll_fused_gave_up_(&ipc->fused))
        GCOLL_IPC_SET_(x->tickets, x->tickets - 1);
}

static inline bool gcoll_ipc_is_held_(const gcoll_ipc_ *ipc, int owner, int ticket)
{
    for (int holder = 0; holder < ipc->size; holder++)
        if (GCOLL_IPC_GET_(*gcoll_ipc_hold_(ipc, holder, owner, ticket)) &&
            !gcoll_shm_probe_(ipc->shm, holder))
            return true;
    return false;
}

/* Frees what this rank, or one of its kin that has closed, has withdrawn and nobody holds. False if
 * some of that is still held. */
static inline bool gcoll_ipc_reap_(gcoll_ipc_ *ipc, int owner)
{
    gcoll_cuda_ *cuda = gcoll_ipc_cuda_(ipc);
    gcoll_ipc_board_ *board = gcoll_ipc_board_of_(ipc, owner);
    bool all = true;
    for (int ticket = 0; ticket < (int)board->count; ticket++) {
        gcoll_ipc_export_ *x = &board->exports[ticket];
        if (x->tickets || !x->bytes)
            continue;
        if (gcoll_ipc_is_held_(ipc, owner, ticket)) {
            all = false;
            continue;
        }
        if (x->owned && gcoll_ipc_is_intact_(&cuda->cu, x) &&
            gcoll_cuda_push_(cuda, x->context) == GCOLL_CU_SUCCESS_) {
            cuda->cu.MemFree(x->address);
            gcoll_cuda_leave_(cuda, GCOLL_OK);
        }
        x->bytes = 0;
    }
    return all;
}

#endif
