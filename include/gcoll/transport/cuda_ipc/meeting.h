/* Meetings, at which every rank takes note of what the others share and withdraw. Once all have
 * arrived each one answers, and the meeting ends when all have. Kin need no notice of each other,
 * so where all ranks are kin there is nothing to wait for. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_MEETING_H
#define GCOLL_TRANSPORT_CUDA_IPC_MEETING_H

#include "imports.h"

static inline void gcoll_ipc_arrive_(gcoll_links_ *links, gcoll_status own)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    gcoll_ipc_board_ *board = gcoll_ipc_mine_(ipc);
    gcoll_ipc_introduce_(ipc);
    ipc->refusal = GCOLL_OK;
    GCOLL_IPC_SET_(board->brought, own);
    GCOLL_IPC_SET_(board->arrivals, board->arrivals + 1);
}

/* A rank that has yet to arrive, or else to answer, by its number in the team; or -1. */
static inline int gcoll_ipc_laggard_(const gcoll_ipc_ *ipc, bool answered)
{
    for (int rank = 0; rank < ipc->size; rank++) {
        const gcoll_ipc_board_ *board = gcoll_ipc_board_of_(ipc, rank);
        const uint32_t count =
            answered ? GCOLL_IPC_GET_(board->answers) : GCOLL_IPC_GET_(board->arrivals);
        if (count == gcoll_ipc_mine_(ipc)->arrivals - 1)
            return ipc->shm->cards[rank].rank;
    }
    return -1;
}

static inline void gcoll_ipc_answer_(gcoll_ipc_ *ipc)
{
    GCOLL_IPC_SET_(gcoll_ipc_mine_(ipc)->answers, gcoll_ipc_mine_(ipc)->arrivals);
}

static inline bool gcoll_ipc_spans_processes_(const gcoll_ipc_ *ipc)
{
    for (int rank = 0; rank < ipc->size; rank++)
        if (!gcoll_ipc_is_kin_(ipc, ipc->rank, rank))
            return true;
    return false;
}

/* No host step comes between a fused kernel and a loan, so they need all mapped beforehand. After a
 * failure the owners undo what they have just shared, so nothing is mapped then. */
static inline void gcoll_ipc_take_note_(gcoll_ipc_ *ipc)
{
    for (int rank = 0; rank < ipc->size && ipc->refusal == GCOLL_OK; rank++) {
        ipc->refusal = GCOLL_IPC_GET_(gcoll_ipc_board_of_(ipc, rank)->brought);
        ipc->refuser = ipc->shm->cards[rank].rank;
    }
    for (int rank = 0; rank < ipc->size; rank++) {
        const bool maps =
            !ipc->unfused && ipc->refusal == GCOLL_OK && !gcoll_ipc_is_kin_(ipc, ipc->rank, rank);
        const int count = (int)GCOLL_IPC_GET_(gcoll_ipc_board_of_(ipc, rank)->count);
        gcoll_ipc_sweep_(ipc, rank, false);
        for (int ticket = 0; maps && ticket < count; ticket++)
            gcoll_ipc_import_(ipc, rank, ticket);
    }
}

static inline gcoll_status gcoll_ipc_meet_(gcoll_links_ *links, int *peer)
{
    gcoll_ipc_ *ipc = (gcoll_ipc_ *)links;
    const gcoll_ipc_board_ *board = gcoll_ipc_mine_(ipc);
    if (!gcoll_ipc_spans_processes_(ipc))
        return GCOLL_OK;
    if (board->answers != board->arrivals) {
        *peer = gcoll_ipc_laggard_(ipc, false);
        if (*peer >= 0)
            return GCOLL_IN_PROGRESS;
        gcoll_ipc_take_note_(ipc);
        gcoll_ipc_answer_(ipc);
    }
    *peer = gcoll_ipc_laggard_(ipc, true);
    if (*peer >= 0)
        return GCOLL_IN_PROGRESS;
    *peer = ipc->refuser;
    return ipc->refusal;
}

#endif
