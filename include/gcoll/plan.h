/* Plans: what an algorithm writes, in blocks and peers. docs/algorithms.md has the rules. */
#ifndef GCOLL_PLAN_H
#define GCOLL_PLAN_H

#include "util.h"

/* Buffers besides GCOLL_IN_ and GCOLL_OUT_. Scratch banks are numbered from GCOLL_SCRATCH_ up. */
enum { GCOLL_RECEIVED_ = -2, GCOLL_TOKEN_ = -1, GCOLL_SCRATCH_ = GCOLL_OUT_ + 1 };
enum { GCOLL_BANKS_ = 8, GCOLL_MOST_BANKS_ = 1 << 16 }; /* Without a claim, and with one. */

/** What an operand holds. AVG scales each rank's input exactly once, so it must know. */
typedef enum gcoll_mark {
    GCOLL_PARTIAL, /**< The result of a reduce step. */
    GCOLL_RAW      /**< One rank's input. */
} gcoll_mark;

/** One block, or a strided range of them. Make it with the functions below. It never grows. */
typedef struct gcoll_block {
    int buffer_, index_, count_, stride_;
    gcoll_mark mark_;
} gcoll_block;

/* One block. For GCOLL_RECEIVED_, `index` counts in the plan's receives. */
typedef struct gcoll_place_ {
    int buffer, index;
} gcoll_place_;

/* A block that is sent or received. A round's pieces for one peer are chained, in the order
 * written; the engine packs along the chain, so the peer's chain must hold the same lengths. */
typedef struct gcoll_piece_ {
    gcoll_place_ place; /* What is sent; or what the step that takes this piece writes. */
    int peer;           /* GCOLL_EVERYONE_ in a multicast. */
    int next;           /* Along the chain; -1 at its end. */
    int blocks;         /* 1, unless the plan is coarse. */
    bool first;         /* It starts a chain. */
    bool operand;       /* It is received for a reduction, so it cannot land in `place`. */
    bool broadcast;     /* See gcoll_broadcast. */
} gcoll_piece_;

enum { GCOLL_EVERYONE_ = -1 };

typedef struct gcoll_operand_ {
    gcoll_place_ place;
    bool raw;
} gcoll_operand_;

/* Writes one block: a copy if it has one operand, else a reduction. */
typedef struct gcoll_step_ {
    gcoll_place_ to;
    int first, operands;
    int blocks; /* 1, unless the plan is coarse. */
} gcoll_step_;

/* Positions in a plan's arrays. */
typedef struct gcoll_cursor_ {
    int sends, receives, steps;
} gcoll_cursor_;

typedef struct gcoll_array_ {
    void *items;
    int count, capacity;
} gcoll_array_;

typedef struct gcoll_census_ gcoll_census_; /* See nodes.h. */

/** One rank's part in a collective. An algorithm reads the public fields and writes steps. */
typedef struct gcoll_plan {
    size_t struct_size;          /**< sizeof this struct. */
    gcoll_collective collective; /**< What the plan must do. */
    int rank;                    /**< Whose plan this is. */
    int size;                    /**< Ranks in the team. */
    int root;                    /**< 0 if the collective has none. */
    int radix;     /**< At least 2 if the algorithm has a default radix, and otherwise 0. */
    bool in_place; /**< Input block i and output block i are the same memory. */
    int blocks;    /**< In each vector; see gcoll_split. */

    gcoll_array_ sends_, receives_; /* Of gcoll_piece_. */
    gcoll_array_ steps_, operands_;
    gcoll_array_ rounds_; /* Of gcoll_cursor_: where each round ends. */
    gcoll_array_ list_;   /* Of gcoll_block, for gcoll_operands. */
    int banks_;           /* Of scratch. */
    int claim_;           /* See gcoll_claim_banks. */
    bool broadcasts_;     /* It has such pieces. */
    bool pipelined_;      /* See GCOLL_PIPELINED. */
    bool coarse_;         /* A range is kept as its first block and a count: enough to cost it. */
    const gcoll_allocator *allocator_;
    gcoll_status status_; /* The first fault; `fault_` describes it. */
    const char *fault_;
    gcoll_place_ culprit_; /* The block that the fault is about, or gcoll_nowhere_(). */

    /* Only while the plan is written. */
    int *tails_; /* For each peer, and first for a multicast: one past its last send and receive. */
    const int *nodes_; /* For each rank, a number that ranks on its node share; see nodes.h. */
    const char *name_; /* The algorithm's. */
    gcoll_census_ *census_;
    bool staged_;       /* The public fields describe only some of the team. */
    bool broadcasting_; /* The pieces that are added now are a broadcast's. */
} gcoll_plan;

/* ---- Naming blocks. Block numbers wrap at the plan's `blocks`, and peers at its `size`, by up to
 * two turns either way. A number beyond that is taken for a mistake, and refused. ---- */

static inline gcoll_block gcoll_block_(int buffer, int index, gcoll_mark mark)
{
    const gcoll_block block = {buffer, index, 1, 1, mark};
    return block;
}

/** Block `i` of the input. In an allgather or a gather a rank has only its own, and in a scatter
 *  only the root has any. */
GCOLL_API gcoll_block gcoll_in(int i)
{
    return gcoll_block_(GCOLL_IN_, i, GCOLL_RAW);
}

/** Block `i` of the output. In a reduce-scatter or a scatter a rank has only its own. In a reduce
 *  or a gather only the root has any, and in an exscan rank 0 has none. */
GCOLL_API gcoll_block gcoll_out(int i)
{
    return gcoll_block_(GCOLL_OUT_, i, GCOLL_PARTIAL);
}

/** Block `i` of one of 8 scratch vectors, or of as many as gcoll_claim_banks has asked for. In
 *  every vector, block `i` has the same length. */
GCOLL_API gcoll_block gcoll_scratch(int bank, int i)
{
    const int bounded = (int)gcoll_min_((size_t)bank, GCOLL_MOST_BANKS_);
    return gcoll_block_(GCOLL_SCRATCH_ + bounded, i, GCOLL_PARTIAL);
}

/** The empty message that a barrier sends and receives. */
GCOLL_API gcoll_block gcoll_token(void)
{
    return gcoll_block_(GCOLL_TOKEN_, 0, GCOLL_PARTIAL);
}

/** An operand that `peer` sends. It has as many blocks as the step writes. */
GCOLL_API gcoll_block gcoll_from(int peer, gcoll_mark mark)
{
    return gcoll_block_(GCOLL_RECEIVED_, peer, mark);
}

/** Marks a block outside the input as holding a rank's input. */
GCOLL_API gcoll_block gcoll_raw(gcoll_block block)
{
    block.mark_ = GCOLL_RAW;
    return block;
}

/** `count` blocks from `first` on, `stride` apart. */
GCOLL_API gcoll_block gcoll_range(gcoll_block first, int count, int stride)
{
    first.count_ = count;
    first.stride_ = stride;
    return first;
}

/* ---- Recording ---- */

static inline int gcoll_wrap_(int64_t i, int n)
{
    return (int)(i >= 0 && i < n ? i : (i % n + n) % n);
}

static inline void gcoll_plan_fault_(gcoll_plan *p, gcoll_status status, const char *fault)
{
    if (p->status_ == GCOLL_OK) {
        p->status_ = status;
        p->fault_ = fault;
    }
}

static inline gcoll_place_ gcoll_nowhere_(void)
{
    const gcoll_place_ place = {GCOLL_RECEIVED_, -1};
    return place;
}

static inline void gcoll_block_fault_(gcoll_plan *p, gcoll_place_ culprit, const char *fault)
{
    if (p->status_ == GCOLL_OK)
        p->culprit_ = culprit;
    gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, fault);
}

static inline void gcoll_append_(gcoll_plan *p, gcoll_array_ *array, const void *item, size_t bytes)
{
    if (p->status_ != GCOLL_OK)
        return;
    if (array->count == array->capacity) {
        const size_t capacity = gcoll_max_(2 * (size_t)array->capacity, 8);
        void *items =
            capacity <= INT32_MAX / bytes ? gcoll_allocate_(p->allocator_, capacity * bytes) : NULL;
        if (!items) {
            gcoll_plan_fault_(p, GCOLL_ERR_MEMORY, "found no memory for its plan");
            return;
        }
        if (array->count)
            memcpy(items, array->items, (size_t)array->count * bytes);
        gcoll_release_(p->allocator_, array->items);
        array->items = items;
        array->capacity = (int)capacity;
    }
    memcpy((char *)array->items + (size_t)array->count++ * bytes, item, bytes);
}

/* Where a round starts, which is where the one before it ends. */
static inline gcoll_cursor_ gcoll_round_start_(const gcoll_plan *p, int round)
{
    const gcoll_cursor_ origin = {0, 0, 0};
    return round ? ((const gcoll_cursor_ *)p->rounds_.items)[round - 1] : origin;
}

/* Whether this rank has block `i` of a buffer. A broadcast's one buffer is both. */
static inline bool gcoll_plan_has_(const gcoll_plan *p, int buffer, int i)
{
    if (p->collective == GCOLL_BARRIER || buffer == GCOLL_TOKEN_)
        return p->collective == GCOLL_BARRIER && buffer == GCOLL_TOKEN_;
    if (buffer < GCOLL_IN_ || buffer >= GCOLL_SCRATCH_)
        return buffer >= GCOLL_SCRATCH_ &&
               (buffer - GCOLL_SCRATCH_ < GCOLL_BANKS_ || buffer - GCOLL_SCRATCH_ < p->claim_);
    const gcoll_portion_ portion = gcoll_portion_of_(p->collective, buffer, p->rank, p->root);
    return portion == GCOLL_WHOLE_ || (portion == GCOLL_OWN_ && i == p->rank);
}

static inline bool gcoll_in_reach_(int i, int n)
{
    return i >= -2 * (int64_t)n && i < 3 * (int64_t)n;
}

static inline int gcoll_peer_of_(gcoll_plan *p, int peer)
{
    if (!gcoll_in_reach_(peer, p->size))
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "names a peer that is out of range");
    return gcoll_wrap_(peer, p->size);
}

/* How many pieces or steps a range becomes. */
static inline int gcoll_spell_(gcoll_plan *p, gcoll_block range)
{
    if (range.count_ < 0 || range.count_ > p->blocks)
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "has a range whose length is out of range");
    return p->status_ != GCOLL_OK ? 0 : p->coarse_ ? range.count_ > 0 : range.count_;
}

/* The k-th block of a range. In place, the input's blocks go by the output's names. */
static inline gcoll_place_ gcoll_locate_(gcoll_plan *p, gcoll_block range, int k)
{
    gcoll_place_ place = {range.buffer_,
                          gcoll_wrap_(range.index_ + (int64_t)k * range.stride_, p->blocks)};
    if (!gcoll_in_reach_(range.index_, p->blocks))
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "names a block that is out of range");
    else if (!gcoll_plan_has_(p, place.buffer, place.index))
        gcoll_block_fault_(p, place, "uses a block that this rank does not have");
    else if (place.buffer - GCOLL_SCRATCH_ >= p->banks_)
        p->banks_ = place.buffer - GCOLL_SCRATCH_ + 1;
    if (place.buffer == GCOLL_IN_ && p->in_place)
        place.buffer = GCOLL_OUT_;
    return place;
}

/* Adds a piece to the end of its peer's chain. This round's pieces begin at `start`. */
static inline void gcoll_add_piece_(gcoll_plan *p, gcoll_array_ *array, int start, int peer,
                                    gcoll_place_ place, int blocks, bool operand)
{
    gcoll_piece_ *pieces = (gcoll_piece_ *)array->items;
    int *tail = &p->tails_[2 * (peer + 1) + (array == &p->receives_)];
    const gcoll_piece_ piece = {place, peer, -1, blocks, *tail <= start, operand, p->broadcasting_};
    if (peer == p->rank)
        gcoll_block_fault_(p, place, "names a rank as its own peer");
    if (array->count > start &&
        (pieces[start].peer == GCOLL_EVERYONE_) != (peer == GCOLL_EVERYONE_))
        gcoll_block_fault_(p, place, "sends and multicasts in one round");
    if (!piece.first && p->status_ == GCOLL_OK && pieces[*tail - 1].broadcast != piece.broadcast)
        gcoll_block_fault_(p, place,
                           "has a broadcast and another message from one rank in a round");
    if (!piece.first && p->status_ == GCOLL_OK)
        pieces[*tail - 1].next = array->count;
    gcoll_append_(p, array, &piece, sizeof piece);
    *tail = array->count;
}

static inline void gcoll_add_sends_(gcoll_plan *p, int peer, gcoll_block from)
{
    const int start = gcoll_round_start_(p, p->rounds_.count).sends;
    for (int k = 0, n = gcoll_spell_(p, from); k < n; k++)
        gcoll_add_piece_(p, &p->sends_, start, peer, gcoll_locate_(p, from, k), from.count_ / n,
                         false);
}

/* ---- Steps ---- */

/** Cuts the vector of an allreduce, reduce, scan or broadcast into `blocks` blocks; it starts as
 *  one. Call it before any step, alike on all ranks. Other collectives have a block a rank. */
GCOLL_API void gcoll_split(gcoll_plan *p, int blocks)
{
    const bool fixed = gcoll_per_rank_(p->collective) || p->collective == GCOLL_BARRIER;
    if (blocks != p->blocks && (blocks < 1 || fixed || p->sends_.count || p->steps_.count))
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "calls gcoll_split late or with a bad number");
    else
        p->blocks = blocks;
}

/** For a plan that needs much scratch: says that no rank uses more than `banks` banks, or sends and
 *  receives more blocks in a round than those hold. Slices then shrink to keep it all within the
 *  config's `scratch_bytes`, as they do for 2 banks without a claim. Call it alike on all ranks. */
GCOLL_API void gcoll_claim_banks(gcoll_plan *p, int banks)
{
    if (banks < 0 || banks > GCOLL_MOST_BANKS_)
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "claims a number of banks outside 0 to 65536");
    else
        p->claim_ = banks;
}

/** Sends blocks to `peer`, which receives in one round all that this round sends it. */
GCOLL_API void gcoll_send(gcoll_plan *p, int peer, gcoll_block from)
{
    gcoll_add_sends_(p, gcoll_peer_of_(p, peer), from);
}

/** Sends blocks to every other rank, at the cost of one send where the transport can multicast.
 *  They receive as from any send. A round that multicasts sends nothing else. */
GCOLL_API void gcoll_multicast(gcoll_plan *p, gcoll_block from)
{
    for (int s = 1; s < p->size && p->staged_; s++)
        gcoll_send(p, p->rank + s, from);
    if (p->size > 1 && !p->staged_)
        gcoll_add_sends_(p, GCOLL_EVERYONE_, from);
}

/** A reduce step: combines `count` operands from first to last, in one pass, and rounds once. An
 *  operand may be `to` itself. With one operand it is a copy. */
GCOLL_API void gcoll_combine(gcoll_plan *p, const gcoll_block *operands, int count, gcoll_block to)
{
    const int start = gcoll_round_start_(p, p->rounds_.count).receives;
    if (count < 1 || (count > 1 && !gcoll_collective_reduces(p->collective)))
        gcoll_plan_fault_(p, GCOLL_ERR_ARGUMENT, "reduces with no operand or no operator");
    for (int k = 0, n = gcoll_spell_(p, to); k < n; k++) {
        const gcoll_step_ step = {gcoll_locate_(p, to, k), p->operands_.count, count,
                                  to.count_ / n};
        bool idle = false;
        for (int i = 0; i < count; i++) {
            const gcoll_block from = operands[i];
            gcoll_operand_ operand = {{GCOLL_RECEIVED_, p->receives_.count},
                                      from.mark_ == GCOLL_RAW};
            if (from.buffer_ == GCOLL_RECEIVED_)
                gcoll_add_piece_(p, &p->receives_, start, gcoll_peer_of_(p, from.index_), step.to,
                                 step.blocks, count > 1);
            else if (from.count_ == to.count_)
                operand.place = gcoll_locate_(p, from, k);
            else
                gcoll_block_fault_(p, step.to, "combines ranges of different lengths");
            idle = count == 1 && !memcmp(&operand.place, &step.to, sizeof step.to);
            gcoll_append_(p, &p->operands_, &operand, sizeof operand);
        }
        if (to.buffer_ == GCOLL_IN_)
            gcoll_block_fault_(p, step.to, "writes to the input");
        if (!idle)
            gcoll_append_(p, &p->steps_, &step, sizeof step);
    }
}

/** Copies blocks. A copy of a block onto itself, as happens in place, is dropped. */
GCOLL_API void gcoll_copy(gcoll_plan *p, gcoll_block from, gcoll_block to)
{
    gcoll_combine(p, &from, 1, to);
}

/** Receives blocks from `peer`. */
GCOLL_API void gcoll_recv(gcoll_plan *p, int peer, gcoll_block to)
{
    gcoll_copy(p, gcoll_from(peer, GCOLL_PARTIAL), to);
}

/** Gives every rank, in `to`, the blocks that `root` has in `from`. All ranks take this step, and
 *  it may end on none until all have reached it. So it can use a network's multicast, whose
 *  receivers help each other; where there is none, it is gcoll_multicast and its receives. */
GCOLL_API void gcoll_broadcast(gcoll_plan *p, int root, gcoll_block from, gcoll_block to)
{
    const bool sends = gcoll_peer_of_(p, root) == p->rank;
    p->broadcasting_ = !p->staged_ && p->size > 1;
    p->broadcasts_ |= p->broadcasting_;
    if (sends)
        gcoll_multicast(p, from);
    gcoll_copy(p, sends ? from : gcoll_from(root, GCOLL_PARTIAL), to);
    p->broadcasting_ = false;
}

/** Receives blocks that hold what `mark` says, and combines them with `mine`. The lower rank's
 *  operand comes first, so two ranks that swap blocks get the same bits. */
GCOLL_API void gcoll_recv_reduce(gcoll_plan *p, int peer, gcoll_mark mark, gcoll_block mine,
                                 gcoll_block to)
{
    gcoll_block operands[2] = {mine, mine};
    operands[gcoll_wrap_(peer, p->size) > p->rank] = gcoll_from(peer, mark);
    gcoll_combine(p, operands, 2, to);
}

/** Ends a round. Its steps run in any order, and all finish before the next round begins. An empty
 *  round is dropped, and the last one ends by itself. */
GCOLL_API void gcoll_round(gcoll_plan *p)
{
    const gcoll_cursor_ start = gcoll_round_start_(p, p->rounds_.count);
    const gcoll_cursor_ end = {p->sends_.count, p->receives_.count, p->steps_.count};
    if (end.sends > start.sends || end.steps > start.steps)
        gcoll_append_(p, &p->rounds_, &end, sizeof end);
}

/** Room for a list of `count` operands, which lasts as long as the plan is being written and is
 *  reused by the next call. Null if memory ran out; the algorithm then just returns. */
GCOLL_API gcoll_block *gcoll_operands(gcoll_plan *p, int count)
{
    const gcoll_block blank = gcoll_token();
    while (p->list_.count < count && p->status_ == GCOLL_OK)
        gcoll_append_(p, &p->list_, &blank, sizeof blank);
    return p->status_ == GCOLL_OK ? (gcoll_block *)p->list_.items : NULL;
}

#endif
