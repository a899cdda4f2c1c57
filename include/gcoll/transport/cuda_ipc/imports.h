/* The device memory that a rank holds of its peers'. It holds another process's from mapping it
 * until that is withdrawn, and its kin's only during a loan. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_IMPORTS_H
#define GCOLL_TRANSPORT_CUDA_IPC_IMPORTS_H

#include "exports.h"

/* Records where an export is held, or with 0 that it is not. */
static inline uint64_t gcoll_ipc_note_hold_(gcoll_ipc_ *ipc, int owner, int ticket,
                                            uint64_t address)
{
    if (owner < GCOLL_PTX_RANKS_)
        GCOLL_IPC_SET_(gcoll_ipc_mine_(ipc)->mapped[owner][ticket], address);
    GCOLL_IPC_SET_(*gcoll_ipc_hold_(ipc, ipc->rank, owner, ticket), address != 0);
    return ipc->held[gcoll_ipc_cell_(owner, ticket)].address = address;
}

static inline void gcoll_ipc_let_go_(gcoll_ipc_ *ipc, int owner, int ticket)
{
    gcoll_cuda_ *cuda = gcoll_ipc_cuda_(ipc);
    if (!gcoll_ipc_is_kin_(ipc, ipc->rank, owner) && gcoll_cuda_enter_(cuda) == GCOLL_OK) {
        const gcoll_cu_address_ address = ipc->held[gcoll_ipc_cell_(owner, ticket)].address;
        (void)GCOLL_CU_TWICE_(cuda->cu.IpcCloseMemHandle(address)); /* Its owner frees it next. */
        gcoll_cuda_leave_(cuda, GCOLL_OK);
    }
    gcoll_ipc_note_hold_(ipc, owner, ticket, 0);
}

/* Lets go of what a peer has withdrawn, or of all. */
static inline void gcoll_ipc_sweep_(gcoll_ipc_ *ipc, int owner, bool all)
{
    const gcoll_ipc_board_ *board = gcoll_ipc_board_of_(ipc, owner);
    for (int ticket = 0; ticket < (int)GCOLL_IPC_GET_(board->count); ticket++) {
        const gcoll_ipc_held_ *held = &ipc->held[gcoll_ipc_cell_(owner, ticket)];
        const bool kept = GCOLL_IPC_GET_(board->exports[ticket].tickets) || held->loans ||
                          GCOLL_IPC_GET_(board->closed); /* Our graphs may still write to it. */
        if (held->address && (all || !kept))
            gcoll_ipc_let_go_(ipc, owner, ticket);
    }
}

/* Where our kernels and copies reach an export, or 0 if they do not. */
static inline uint64_t gcoll_ipc_reach_(gcoll_ipc_ *ipc, int owner, const gcoll_ipc_export_ *x)
{
    gcoll_cuda_ *cuda = gcoll_ipc_cuda_(ipc);
    gcoll_cu_address_ address = x->address;
    gcoll_cu_result_ result = GCOLL_CU_SUCCESS_;
    if (gcoll_cuda_enter_(cuda) != GCOLL_OK)
        return 0;
    if (!gcoll_ipc_is_kin_(ipc, ipc->rank, owner))
        result = cuda->cu.IpcOpenMemHandle(&address, x->handle, GCOLL_CU_LAZY_PEER_ACCESS_);
    else if (x->context != cuda->context)
        result = cuda->cu.CtxEnablePeerAccess(x->context, 0);
    gcoll_cuda_leave_(cuda, GCOLL_OK);
    return result == GCOLL_CU_SUCCESS_ || result == GCOLL_CU_ALREADY_PEERS_ ? address : 0;
}

/* Holds an export, and gives its address here; 0 if it is withdrawn or out of reach. The claim
 * comes first, so that the owner either sees it or is seen to have withdrawn. */
static inline uint64_t gcoll_ipc_import_(gcoll_ipc_ *ipc, int owner, int ticket)
{
    const gcoll_ipc_export_ *x = &gcoll_ipc_board_of_(ipc, owner)->exports[ticket];
    const uint64_t address = ipc->held[gcoll_ipc_cell_(owner, ticket)].address;
    if (address)
        return address;
    gcoll_ipc_introduce_(ipc);
    gcoll_ipc_sweep_(ipc, owner, false); /* The driver may reuse the addresses of those. */
    GCOLL_IPC_SET_(*gcoll_ipc_hold_(ipc, ipc->rank, owner, ticket), true);
    const bool offered = GCOLL_IPC_GET_(x->tickets);
    return gcoll_ipc_note_hold_(ipc, owner, ticket, offered ? gcoll_ipc_reach_(ipc, owner, x) : 0);
}

static inline void gcoll_ipc_give_back_(gcoll_ipc_ *ipc, int owner, int ticket)
{
    if (!--ipc->held[gcoll_ipc_cell_(owner, ticket)].loans &&
        gcoll_ipc_is_kin_(ipc, ipc->rank, owner))
        gcoll_ipc_let_go_(ipc, owner, ticket);
}

/* Where a part of an export lies until it is given back, or null. If that is because the GPUs
 * cannot reach each other, every rank learns of it. */
static inline const char *gcoll_ipc_borrow_(gcoll_ipc_ *ipc, int owner, int ticket, uint64_t offset,
                                            uint64_t bytes)
{
    const gcoll_ipc_export_ *x = &gcoll_ipc_board_of_(ipc, owner)->exports[ticket];
    const uint64_t start = gcoll_ipc_import_(ipc, owner, ticket);
    if (!start) {
        if (GCOLL_IPC_GET_(x->tickets))
            GCOLL_IPC_SET_(gcoll_ipc_mine_(ipc)->cut_off, 1);
        return NULL;
    }
    ipc->held[gcoll_ipc_cell_(owner, ticket)].loans++;
    if (offset + bytes <= x->bytes) /* A stale offer may name a place that has been reused. */
        return (const char *)(uintptr_t)(start + offset);
    gcoll_ipc_give_back_(ipc, owner, ticket);
    return NULL;
}

static inline bool gcoll_ipc_usable_(gcoll_links_ *links)
{
    const gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    for (int rank = 0; rank < ipc->size; rank++)
        if (GCOLL_IPC_GET_(gcoll_ipc_board_of_(ipc, rank)->cut_off))
            return false;
    return true;
}

static inline void gcoll_ipc_tidy_(gcoll_links_ *links)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    for (int rank = 0; rank < ipc->size; rank++)
        gcoll_ipc_sweep_(ipc, rank, false);
    gcoll_ipc_reap_(ipc, ipc->rank);
}

#endif
