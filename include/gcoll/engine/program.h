/* A program: a plan spelt out in bytes for one slice. It names no address, so it serves every full
 * slice of a call, and every later call of the same shape. */
#ifndef GCOLL_ENGINE_PROGRAM_H
#define GCOLL_ENGINE_PROGRAM_H

#include "../plan.h"
#include "../transport.h"

/* Bases 0 and 1 are the slice's start in the input and the output. The round's k-th receive has
 * base GCOLL_ARRIVED_ + k, wherever its bytes turn out to lie. */
enum { GCOLL_LANE_MEMORY_ = 2, GCOLL_ARRIVED_ };

typedef struct gcoll_spot_ {
    int base;
    size_t offset;
} gcoll_spot_;

typedef enum gcoll_verb_ {
    GCOLL_DO_SEND_,
    GCOLL_DO_MULTICAST_, /* If it is taken, the sends to each peer that follow it are skipped. */
    GCOLL_DO_BROADCAST_, /* As its root. */
    GCOLL_DO_RECV_,
    GCOLL_DO_RELAY_, /* Receive a broadcast. */
    GCOLL_DO_LEND_,
    GCOLL_DO_AWAIT_, /* One receive. */
    GCOLL_DO_COPY_,
    GCOLL_DO_QUEUE_COPY_,   /* To or from the device. */
    GCOLL_DO_REDUCE_,       /* With the host's kernels. */
    GCOLL_DO_REDUCE_OTHER_, /* On the device, on pairs, or with the caller's reducer. */
    GCOLL_DO_DRAIN_,        /* Wait for the device. */
    GCOLL_DO_FUSE_,         /* Launch the call's fused kernel. */
    GCOLL_DO_CONFIRM_,      /* That it did not give up. */
    GCOLL_DO_END_LOANS_,    /* Of the round. */
    GCOLL_DO_END_ROUND_,    /* Wait for all its messages. */
    GCOLL_DO_END_SLICE_
} gcoll_verb_;

typedef struct gcoll_instruction_ {
    gcoll_verb_ verb;
    int peer;       /* In the team, */
    int wire;       /* and in the transport. */
    int receive;    /* Which of the round's. */
    int operands;   /* How many, */
    int first;      /* from where in the program's. */
    bool cold;      /* It writes a final result, of a call that outgrows the cache. */
    gcoll_spot_ at; /* What is sent or written. */
    size_t bytes;
    size_t count;    /* Of a reduction. */
    gcoll_post post; /* For a message with one peer. */
} gcoll_instruction_;

typedef struct gcoll_program_ {
    gcoll_instruction_ *instructions;
    gcoll_spot_ *operands;
    bool *raw;
    size_t offset; /* Of the slice that it was made for; GCOLL_NO_PROGRAM_ before that. */
} gcoll_program_;

#define GCOLL_NO_PROGRAM_ SIZE_MAX

/* The most that a plan's programs and their rounds can need. */
typedef struct gcoll_needs_ {
    size_t instructions, operands; /* In a program. */
    size_t messages, receives;     /* In a round, */
    size_t rooms;                  /* with so many pieces that may have to lie in staging. */
    bool sends[2];                 /* From the input and the output. */
    size_t widest;                 /* Operands of one step. */
} gcoll_needs_;

static inline void gcoll_count_pieces_(const gcoll_plan *p, const gcoll_array_ *pieces, int from,
                                       int to, size_t *rooms, size_t *messages)
{
    for (int i = from; i < to; i++) {
        const gcoll_piece_ *piece = (const gcoll_piece_ *)pieces->items + i;
        *rooms += piece->operand || !piece->first || piece->next >= 0;
        *messages += piece->peer == GCOLL_EVERYONE_ ? (size_t)p->size : 1;
    }
}

static inline gcoll_needs_ gcoll_measure_(const gcoll_plan *p)
{
    /* Shadows take three copies for each block, and a drain at the start and after each way. */
    const size_t copies = 3 * (size_t)p->blocks + (size_t)p->sends_.count;
    gcoll_needs_ n = {copies + (size_t)p->steps_.count + 4,
                      copies + (size_t)p->operands_.count,
                      0,
                      0,
                      0,
                      {false, false},
                      0};
    for (int round = 0; round < p->rounds_.count; round++) {
        const gcoll_cursor_ from = gcoll_round_start_(p, round);
        const gcoll_cursor_ to = gcoll_round_start_(p, round + 1);
        size_t rooms = 0, messages = 0;
        gcoll_count_pieces_(p, &p->sends_, from.sends, to.sends, &rooms, &messages);
        gcoll_count_pieces_(p, &p->receives_, from.receives, to.receives, &rooms, &messages);
        n.instructions += 2 * messages + 3; /* Each may take a drain or an await. */
        n.messages = gcoll_max_(n.messages, messages);
        n.receives = gcoll_max_(n.receives, (size_t)(to.receives - from.receives));
        n.rooms = gcoll_max_(n.rooms, rooms);
    }
    for (int i = 0; i < p->sends_.count; i++) {
        const int buffer = ((const gcoll_piece_ *)p->sends_.items)[i].place.buffer;
        if (buffer >= 0 && buffer < GCOLL_SCRATCH_)
            n.sends[buffer] = true;
    }
    for (int i = 0; i < p->steps_.count; i++)
        n.widest = gcoll_max_(n.widest, (size_t)((const gcoll_step_ *)p->steps_.items)[i].operands);
    return n;
}

#endif
