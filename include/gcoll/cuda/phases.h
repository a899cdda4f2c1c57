/* Each fused collective as phases, for the one kernel that runs them all. cmake/ptx/fused.py says
 * how it does. */
#ifndef GCOLL_CUDA_PHASES_H
#define GCOLL_CUDA_PHASES_H

#include "../links.h"
#include "ptx.h"

enum {
    GCOLL_FUSED_LEND_FROM_ = 32 << 10,    /* Below this, a copy costs less than ending a loan. */
    GCOLL_FUSED_SCATTER_FROM_ = 512 << 10 /* From this, a broadcast spares the root's links. */
};

/* One of the caller's buffers. */
typedef struct gcoll_fused_buffer_ {
    uint64_t start;
    uint64_t lent[GCOLL_PTX_RANKS_]; /* `start` as each peer sees it, */
    bool lendable;                   /* if all do. */
} gcoll_fused_buffer_;

static inline void gcoll_fused_offer_(gcoll_ptx_phase_ *phase, const gcoll_fused_buffer_ *buffer,
                                      uint64_t offset, uint64_t stride, bool may_lend)
{
    phase->from = buffer->start + offset;
    phase->from_stride = stride;
    phase->pushes = !(may_lend && buffer->lendable);
    for (int peer = 0; !phase->pushes && peer < GCOLL_PTX_RANKS_; peer++)
        phase->lent[peer] = buffer->lent[peer] + offset;
}

/* One rank's reduction is its input, as on the host. */
static inline void gcoll_fused_reduce_(gcoll_ptx_phase_ *phase, uint64_t ranks, uint64_t to)
{
    phase->reduces = ranks > 1;
    phase->sources = 1;
    phase->to = to;
}

static inline void gcoll_fused_gather_(gcoll_ptx_phase_ *phase, uint64_t first, uint64_t sources,
                                       uint64_t to, uint64_t stride)
{
    phase->first = first;
    phase->sources = sources;
    phase->to = to;
    phase->to_stride = stride;
}

/* Writes the blocks and phases of a call. In place, `in` is `out`; what peers need of it is then
 * pushed, if this rank overwrites it in the same phase. */
static inline void gcoll_fused_phases_(const gcoll_fused_call_ *c, uint64_t ranks,
                                       const gcoll_fused_buffer_ *in,
                                       const gcoll_fused_buffer_ *out, gcoll_ptx_call_ *p)
{
    const bool in_place = !c->in, bcast = c->collective == GCOLL_BCAST;
    const bool root = bcast && p->rank == (uint64_t)c->root;
    const bool twice = bcast ? ranks > 2 && c->bytes >= GCOLL_FUSED_SCATTER_FROM_ : c->two_shot;
    const uint64_t block = twice ? gcoll_round_up_((c->bytes + ranks - 1) / ranks, 16) : c->bytes;
    const uint64_t stride = twice ? block : 0, mine = p->rank * stride;
    gcoll_ptx_phase_ *phase = p->phases;
    p->block = block;
    p->total = twice ? c->bytes : ranks * block;
    p->phase_count = 1 + (uint64_t)twice;
    switch (c->collective) {
    case GCOLL_ALLREDUCE:
        gcoll_fused_offer_(phase, in, 0, stride, twice || !in_place);
        gcoll_fused_reduce_(phase, ranks, out->start + mine);
        break;
    case GCOLL_REDUCE_SCATTER:
        gcoll_fused_offer_(phase, in, 0, block, !in_place);
        gcoll_fused_reduce_(phase, ranks, out->start);
        break;
    case GCOLL_ALLGATHER:
        gcoll_fused_offer_(phase, in, in_place ? p->rank * block : 0, 0, true);
        gcoll_fused_gather_(phase, 0, ranks, out->start, block);
        break;
    case GCOLL_ALLTOALL:
        gcoll_fused_offer_(phase, in, 0, block, !in_place);
        gcoll_fused_gather_(phase, 0, ranks, out->start, block);
        break;
    default:
        phase->from_stride = stride;
        if (root)
            gcoll_fused_offer_(phase, out, 0, stride, true);
        else
            gcoll_fused_gather_(phase, (uint64_t)c->root, 1, out->start + mine, 0);
    }
    if (twice) {
        gcoll_fused_offer_(phase + 1, out, mine, 0, true);
        gcoll_fused_gather_(phase + 1, 0, root ? 0 : ranks, out->start, block);
    }
}

/* Ranks whose calls differ in this fail, where they would otherwise mix their data up. */
static inline uint64_t gcoll_fused_signature_(const gcoll_fused_call_ *c)
{
    const uint64_t fields[] = {(uint64_t)c->collective, (uint64_t)c->type, (uint64_t)c->op,
                               (uint64_t)c->root,       c->two_shot,       c->bytes};
    return gcoll_hash_(1, fields, sizeof fields) & 0x7ffffffe;
}

#endif
