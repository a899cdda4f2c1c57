/* The shm transport's data: the segment that ranks share, and what each keeps to itself.
 *
 * Each rank owns a region of one size. In it are a ring of cells for each sender, and the slots in
 * which the owner puts what does not fit a cell. Every word has one writer and there are no locks,
 * so a rank that dies at any point holds up only those that wait for it. */
#ifndef GCOLL_TRANSPORT_SHM_STATE_H
#define GCOLL_TRANSPORT_SHM_STATE_H

#include "../../express.h"
#include "../../os/process.h"
#include "../../os/socket.h"
#include "../gather.h"
#include "../queue.h"

enum {
    GCOLL_SHM_READ_FROM_ = 16 << 10, /* Below this, two copies cost less than a system call. */
    GCOLL_SHM_RANKS_ = 256,
    GCOLL_SHM_CELLS_ = 2048, /* In a region, shared out among the senders' rings, */
    GCOLL_SHM_RING_ = 64,    /* of which none is longer than this. */
    GCOLL_SHM_INLINE_ = 112, /* Bytes that ride in a cell, */
    GCOLL_SHM_ONE_LINE_ = GCOLL_SHM_INLINE_ - GCOLL_LINE_, /* and in its last line. */
    GCOLL_SHM_CLAIM_ = 256, /* Bytes of a slot that are fetched early. More only get in the way. */
    GCOLL_SHM_REVOKED_ = 256,
    GCOLL_SHM_PAGE_ = 1 << 16, /* A multiple of every page size. */

    /* Slots come in three sizes. The last few are kept for chunks, which never wait for a match, so
     * unmatched messages cannot take them all. */
    GCOLL_SHM_SMALL_ = 4 << 10,
    GCOLL_SHM_MEDIUM_ = 32 << 10,
    GCOLL_SHM_LARGE_ = 128 << 10,
    GCOLL_SHM_FIRST_MEDIUM_ = 32,
    GCOLL_SHM_FIRST_LARGE_ = 48,
    GCOLL_SHM_FIRST_CHUNK_ = 60,
    GCOLL_SHM_SLOTS_ = 64
};

typedef enum gcoll_shm_kind_ {
    /* Messages, matched by tag. */
    GCOLL_SHM_IN_CELL_,
    GCOLL_SHM_IN_SLOT_,
    GCOLL_SHM_OFFER_, /* The bytes are still in the sender's buffer. */
    /* What becomes of an offer, matched by its id. */
    GCOLL_SHM_TAKEN_, /* The receiver has read them there. */
    GCOLL_SHM_ASK_,   /* It will not, and wants them in chunks. */
    GCOLL_SHM_CHUNK_
} gcoll_shm_kind_;

typedef struct gcoll_shm_note_ {
    uint64_t bytes;
    uint64_t slot;
    uint64_t id;
    uint64_t pid;     /* Of the sender, which may have forked; 0 if it is not to be read from. */
    uint64_t address; /* In that process. */
    uint64_t offset;  /* An offer's in the sender's heap, or GCOLL_SHM_NO_HEAP_. */
} gcoll_shm_note_;

#define GCOLL_SHM_NO_HEAP_ UINT64_MAX

/* Two cache lines. A message's bytes end where the tag begins, so the smallest, or a note, arrive
 * in one line with the news of them. */
typedef struct gcoll_shm_cell_ {
    char first_line[GCOLL_LINE_];
    gcoll_shm_note_ note;
    uint64_t tag;
    uint16_t kind;
    uint16_t bytes;  /* That ride in it. */
    uint32_t number; /* In its ring, from 1. Written last. */
} gcoll_shm_cell_;

static inline char *gcoll_shm_cargo_(const gcoll_shm_cell_ *cell)
{
    return (char *)(uintptr_t)cell + offsetof(gcoll_shm_cell_, tag) - cell->bytes;
}

/* What a receiver tells one sender, which reads it only when it runs short. */
typedef struct gcoll_shm_receipt_ {
    uint64_t slots;   /* A slot's bit flips each time the receiver is done with it. */
    uint32_t cells;   /* Read so far. */
    uint32_t matched; /* Messages so far that had used up a credit. */
    char padding[2 * GCOLL_LINE_ - 16];
} gcoll_shm_receipt_;

typedef struct gcoll_shm_region_ {
    gcoll_shm_cell_ cells[GCOLL_SHM_CELLS_];
    gcoll_shm_receipt_ receipts[GCOLL_SHM_RANKS_];
    uint64_t revoked[GCOLL_SHM_REVOKED_]; /* The highest id taken back, for each remainder. */
    uint32_t naps;                        /* Odd while the owner may be asleep. */
    uint32_t closed;
} gcoll_shm_region_;

/* From a region's start. One past the last slot gives the region's size. */
static inline size_t gcoll_shm_slot_offset_(size_t slot)
{
    const size_t small = gcoll_min_(slot, GCOLL_SHM_FIRST_MEDIUM_);
    const size_t medium = gcoll_min_(slot, GCOLL_SHM_FIRST_LARGE_) - small;
    return gcoll_round_up_(sizeof(gcoll_shm_region_), GCOLL_SHM_PAGE_) + small * GCOLL_SHM_SMALL_ +
           medium * GCOLL_SHM_MEDIUM_ + (slot - small - medium) * GCOLL_SHM_LARGE_;
}

/* What ranks tell each other while they connect. */
typedef struct gcoll_shm_card_ {
    uint64_t name;    /* Of its socket. */
    uint64_t secret;  /* Known only to the team. */
    uint64_t address; /* Of the secret, in its process. */
    uint64_t process; /* That made it, and whose end is the rank's. */
    uint64_t cores[16];
    uint64_t annex; /* Bytes after each region. */
    int rank;       /* In the team, which may have other nodes. */
    short error;    /* An errno, */
    short task;     /* and the gcoll_shm_task_ that it came from. */
} gcoll_shm_card_;

/* A message that came before its receive. */
typedef struct gcoll_shm_parked_ {
    gcoll_shm_cell_ cell;
    struct gcoll_shm_parked_ *next;
} gcoll_shm_parked_;

/* A part of some rank's heap, mapped here. */
typedef struct gcoll_shm_span_ {
    struct gcoll_shm_span_ *next;
    char *start;
    size_t bytes, offset;
} gcoll_shm_span_;

typedef struct gcoll_shm_peer_ {
    gcoll_shm_region_ *region;
    gcoll_shm_cell_ *out, *in;  /* The rings to it and from it. */
    gcoll_shm_receipt_ *theirs; /* For what goes to it; */
    gcoll_shm_receipt_ seen;    /* as last read. */
    gcoll_shm_receipt_ *ours;   /* For what comes from it. */
    uint32_t written, credited; /* Cells to it, and those of them that used up a credit. */
    uint64_t holding;           /* The slots that it has yet to give back. */
    uint64_t chunks;            /* Those of them that hold chunks. */
    gcoll_transfers_ posted;    /* Receives that wait for a message. */
    gcoll_transfers_ waiting;   /* Both ends of offers, waiting for its next cell, */
    gcoll_transfers_ owing;     /* or for room to write one. */
    gcoll_shm_parked_ *parked, **parked_end;
    gcoll_shm_span_ *windows; /* On its heap, from the start; the widest first. */
    uint32_t woken;           /* Its `naps` when it was last woken. */
    unsigned stores;          /* Large ones for it so far. */
    bool far, seemed_far;     /* Its core shares no cache with ours. */
    bool watched, unreadable;
    bool mourned; /* The engine has been told of its death. */
} gcoll_shm_peer_;

typedef struct gcoll_shm_ {
    gcoll_bootstrap bootstrap;
    gcoll_allocator allocator;
    gcoll_error_ error;
    gcoll_status status; /* An error in making progress sticks. */
    int socket, file;
    int prober;  /* A socket that is connected to others, to see that they are there. */
    pid_t owner; /* A forked child shares the heap, and must not free its pages. */
    char *segment;
    gcoll_shm_region_ *region;
    gcoll_express_ express;
    bool crowded;
    uint32_t ring; /* Cells in each; a power of two. */
    gcoll_shm_peer_ *peers;
    gcoll_shm_peer_ **watched; /* Those with transfers under way. */
    int watching;
    int swept;  /* The peer that was last looked at unasked. */
    int probed; /* Likewise, for whether it has died. */
    uint64_t free_slots;
    uint16_t readers[GCOLL_SHM_SLOTS_];
    uint64_t offers; /* So far. */
    gcoll_shm_parked_ *spare;
    gcoll_shm_parked_ *batches; /* Of those; the first of each links to the next batch. */
    size_t fresh;               /* Places in the newest batch that have never been used. */
    gcoll_shm_span_ *heap;      /* By offset. */

    /* cuda_ipc's state, and where a cell goes that is for a transfer of device memory. */
    struct gcoll_ipc_ *ipc;
    void (*divert)(struct gcoll_shm_ *shm, gcoll_transfer *t, const gcoll_shm_cell_ *cell);

    int stage, served; /* Of connecting. */
    gcoll_shm_card_ card, *cards;
} gcoll_shm_;

static inline size_t gcoll_shm_region_bytes_(void)
{
    return gcoll_shm_slot_offset_(GCOLL_SHM_SLOTS_);
}

/* From one region to the next. */
static inline size_t gcoll_shm_stride_(const gcoll_shm_ *shm)
{
    return gcoll_shm_region_bytes_() + shm->card.annex;
}

static inline char *gcoll_shm_slot_(gcoll_shm_region_ *region, uint64_t slot)
{
    return (char *)region + gcoll_shm_slot_offset_(slot);
}

#endif
