/* cuda_ipc's data. After its shm region each rank has a board, which says what it exports and what
 * it holds of others' exports. Kin are ranks of one process, which use each other's addresses. */
#ifndef GCOLL_TRANSPORT_CUDA_IPC_STATE_H
#define GCOLL_TRANSPORT_CUDA_IPC_STATE_H

#include "../../cuda/fused.h"
#include "../shm.h"

enum {
    GCOLL_IPC_EXPORTS_ = 256,
    GCOLL_IPC_REGISTERED_ = 192 /* The other places are kept for the library's own memory. */
};

/* An allocation that peers may read. Its place is not reused while any of them holds it. */
typedef struct gcoll_ipc_export_ {
    gcoll_cu_handle_ handle;
    gcoll_cu_context_ context;
    uint64_t address;
    uint64_t bytes;        /* 0 if the place is free. */
    unsigned long long id; /* The driver's, which tells it from a later one at its address. */
    uint32_t tickets;      /* 0 once it is withdrawn. */
    bool owned;
} gcoll_ipc_export_;

/* What a rank says of its GPU when all have named one. */
typedef struct gcoll_ipc_gpu_ {
    char uuid[16];
    int multiprocessors;
    int workspace; /* Its ticket. */
    bool blocking; /* Launches wait for their kernels. */
} gcoll_ipc_gpu_;

/* After it comes a row for each rank, with a flag for each export: this rank holds it. */
typedef struct gcoll_ipc_board_ {
    uint64_t process;
    uint32_t arrivals, answers; /* At meetings. */
    gcoll_status brought;       /* To the last one. */
    uint32_t cut_off;           /* It could not reach a peer's GPU. */
    uint32_t closed;
    uint32_t inherited; /* On the lowest of the kin: one of them has taken on the clearing up. */
    int primary;        /* 1 + the device whose primary context keeps its exports after closing. */
    uint32_t count;     /* Of the places that have ever been used. */
    gcoll_ipc_gpu_ gpu;
    gcoll_ipc_export_ exports[GCOLL_IPC_EXPORTS_];
    uint64_t mapped[GCOLL_PTX_RANKS_][GCOLL_IPC_EXPORTS_]; /* For fused kernels: where it holds. */
} gcoll_ipc_board_;

typedef enum gcoll_ipc_leg_ {
    GCOLL_IPC_DOWN_,     /* A send is copied to the host, */
    GCOLL_IPC_SENDING_,  /* and goes from there in chunks. */
    GCOLL_IPC_ARRIVING_, /* A message comes to the host, */
    GCOLL_IPC_UP_,       /* and is copied to the device. */
    GCOLL_IPC_ACROSS_    /* A peer's device memory is copied. */
} gcoll_ipc_leg_;

/* A transfer that waits for a copy, or that goes by way of pinned memory. */
typedef struct gcoll_ipc_trip_ {
    struct gcoll_ipc_trip_ *next;
    gcoll_transfer *transfer;
    gcoll_transfer by_host; /* Stands in for it on shm. */
    void *pinned;
    size_t room;
    gcoll_ipc_leg_ leg;
    bool cancelled;
} gcoll_ipc_trip_;

/* What a rank knows of a peer's export. */
typedef struct gcoll_ipc_held_ {
    uint64_t address; /* Here; 0 unless it is held. */
    uint32_t loans;
} gcoll_ipc_held_;

typedef struct gcoll_ipc_ {
    gcoll_links_ links;
    gcoll_shm_ *shm;
    int rank, size;
    gcoll_ipc_held_ *held; /* Laid out as a board's rows. */
    gcoll_queue_ *queue;
    gcoll_ipc_trip_ *trips, *spare;

    int stage;           /* Of joining. */
    gcoll_status joined; /* How this rank's part in that went, */
    gcoll_error_ why;    /* and why. */
    const char *unfused; /* Why there are no fused kernels. */
    gcoll_fused_ fused;
    size_t seal;          /* Where in each workspace it lies; see join.h. */
    int refuser;          /* A rank that brought a failure to this meeting, */
    gcoll_status refusal; /* and which. */
    uint64_t grace;       /* When closing stops waiting for peers; 0 before that. */
} gcoll_ipc_;

static inline gcoll_cuda_ *gcoll_ipc_cuda_(const gcoll_ipc_ *ipc)
{
    return (gcoll_cuda_ *)ipc->links.device;
}

static inline gcoll_ipc_board_ *gcoll_ipc_board_of_(const gcoll_ipc_ *ipc, int rank)
{
    return (gcoll_ipc_board_ *)((char *)ipc->shm->peers[rank].region + gcoll_shm_region_bytes_());
}

static inline gcoll_ipc_board_ *gcoll_ipc_mine_(const gcoll_ipc_ *ipc)
{
    return gcoll_ipc_board_of_(ipc, ipc->rank);
}

static inline size_t gcoll_ipc_cell_(int owner, int ticket)
{
    return (size_t)owner * GCOLL_IPC_EXPORTS_ + (size_t)ticket;
}

static inline bool *gcoll_ipc_hold_(const gcoll_ipc_ *ipc, int holder, int owner, int ticket)
{
    return (bool *)(gcoll_ipc_board_of_(ipc, holder) + 1) + gcoll_ipc_cell_(owner, ticket);
}

/* Words on the boards are read and written in one total order. So of two ranks that each write a
 * word and then read the other's, at least one sees it. */
#define GCOLL_IPC_GET_(word) __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define GCOLL_IPC_SET_(word, value) __atomic_store_n(&(word), (value), __ATOMIC_SEQ_CST)

static inline bool gcoll_ipc_is_kin_(const gcoll_ipc_ *ipc, int a, int b)
{
    return GCOLL_IPC_GET_(gcoll_ipc_board_of_(ipc, a)->process) ==
           GCOLL_IPC_GET_(gcoll_ipc_board_of_(ipc, b)->process);
}

/* Whether the board names this process, which it does not in the child of a fork. */
static inline bool gcoll_ipc_introduced_(const gcoll_ipc_ *ipc)
{
    return (uint32_t)gcoll_ipc_mine_(ipc)->process == (uint32_t)getpid();
}

static inline void gcoll_ipc_introduce_(gcoll_ipc_ *ipc)
{
    if (gcoll_ipc_introduced_(ipc))
        return;
    GCOLL_IPC_SET_(gcoll_ipc_mine_(ipc)->process, gcoll_process_name_());
    GCOLL_IPC_SET_(gcoll_ipc_mine_(ipc)->closed, 0);
}

#endif
