/* From blocks to bytes. A message's length follows only from what both its ends have alike. */
#ifndef GCOLL_ENGINE_LAYOUT_H
#define GCOLL_ENGINE_LAYOUT_H

#include "state.h"

/* Slices that need not stay in cache are so many times as long. */
enum { GCOLL_COPY_SLICES_ = 8 };

/* The most ranks that are taken to share the last cache. */
enum { GCOLL_CACHE_SHARERS_ = 8 };

/* The most peers for which a round of a pipeline has staging, without a claim. */
enum { GCOLL_PIPELINE_PEERS_ = 8 };

/* Where a block lies in the caller's buffer. Scratch has the output's lengths. */
static inline gcoll_span_ gcoll_span_of_(const gcoll_layout_ *l, gcoll_place_ place)
{
    const size_t i = (size_t)place.index;
    const gcoll_span_ *spans = l->spans[place.buffer != GCOLL_IN_];
    const gcoll_span_ even = {i * l->even + gcoll_min_(i, l->extra) * l->element,
                              l->even + (i < l->extra ? l->element : 0)};
    return spans ? spans[i] : even;
}

/* The part of a block that is in the slice at `offset`. */
static inline size_t gcoll_slice_bytes_(const gcoll_layout_ *l, size_t offset, gcoll_place_ place)
{
    const size_t bytes = gcoll_span_of_(l, place).bytes;
    return bytes > offset ? gcoll_min_(bytes - offset, l->slice) : 0;
}

/* That part, in the caller's buffer. One that is not the whole vector is this rank's block. */
static inline gcoll_spot_ gcoll_callers_spot_(const gcoll_request *r, gcoll_place_ place)
{
    const bool whole = r->extent.portions[place.buffer] == GCOLL_WHOLE_;
    const gcoll_spot_ spot = {place.buffer, whole ? gcoll_span_of_(&r->layout, place).start : 0};
    return spot;
}

/* That part, where a lane works on it. */
static inline gcoll_spot_ gcoll_working_spot_(const gcoll_request *r, gcoll_place_ place)
{
    const size_t slot = r->layout.slot;
    const size_t vector =
        place.buffer < GCOLL_SCRATCH_
            ? r->buffers[place.buffer].shadow
            : (size_t)(place.buffer - GCOLL_SCRATCH_) * (size_t)r->schedule->plan.blocks * slot;
    const gcoll_spot_ spot = {GCOLL_LANE_MEMORY_, vector + (size_t)place.index * slot};
    return vector == GCOLL_NO_SHADOW_ ? gcoll_callers_spot_(r, place) : spot;
}

/* Cuts the vectors into blocks. A v form's spans are filled in later. */
static inline void gcoll_cut_blocks_(gcoll_request *r)
{
    const gcoll_extent_ *x = &r->extent;
    gcoll_layout_ *l = &r->layout;
    const size_t blocks = (size_t)r->schedule->plan.blocks;
    l->element = x->element;
    l->even = x->unit;
    l->extra = 0;
    l->spans[GCOLL_IN_] = l->spans[GCOLL_OUT_] = NULL;
    if (blocks > 1 && !gcoll_per_rank_(r->args.collective)) {
        l->even = r->args.count / blocks * x->element;
        l->extra = r->args.count % blocks;
    }
    l->shortest = gcoll_is_v_form_(r->args.collective) ? 0 : l->even;
    l->longest = l->even + (l->extra ? x->element : 0);
}

/* Cuts the blocks into slices of at most `most` bytes, or of one element. Ranks that know of
 * different longest blocks still cut each block alike, and give its slices the same lanes. */
static inline void gcoll_cut_slices_(gcoll_request *r, size_t most)
{
    gcoll_layout_ *l = &r->layout;
    l->slice = l->longest;
    r->lane_count = l->longest || r->args.collective == GCOLL_BARRIER;
    if (l->longest > most) {
        l->slice = gcoll_max_(most - most % l->element, l->element);
        r->lane_count = (int)gcoll_min_((l->longest + l->slice - 1) / l->slice,
                                        (size_t)r->team->engine->config.lanes);
    }
    l->slot = gcoll_round_up_(l->slice, GCOLL_LINE_);
}

/* The most slots that a lane takes on any rank: the scratch banks, two shadows, and staging. That
 * is for two blocks from each rank, or as many as the banks hold; a pipeline has few peers in a
 * round, and a lone block that is only moved is never staged. This rank's own plan cannot tell, as
 * its peers' may need more. */
static inline size_t gcoll_lane_slots_(const gcoll_plan *p)
{
    const size_t blocks = (size_t)p->blocks, banked = gcoll_max_((size_t)p->claim_, 2) * blocks;
    const bool stages = p->blocks > 1 || gcoll_collective_reduces(p->collective);
    const size_t peers =
        p->pipelined_ ? gcoll_min_((size_t)p->size, GCOLL_PIPELINE_PEERS_) : (size_t)p->size;
    return banked + 2 * blocks + gcoll_max_(banked, stages ? 2 * peers : 0);
}

/* Whether a slice is read again soon: by a reduction, or from the copy that shm makes of it. */
static inline bool gcoll_rereads_(const gcoll_request *r)
{
    const gcoll_collective c = gcoll_collective_base(r->args.collective);
    const bool copied =
        c == GCOLL_ALLGATHER || ((c == GCOLL_BCAST || c == GCOLL_ALLTOALL) && r->team->size > 2);
    const gcoll_transport *t = &r->team->engine->transport;
    return gcoll_collective_reduces(c) || (copied && t->multicast && !t->broadcast);
}

/* Whether the call's output fills this rank's share of the last cache. */
static inline bool gcoll_outgrows_cache_(const gcoll_request *r)
{
    const size_t sharers = gcoll_min_((size_t)r->team->size, GCOLL_CACHE_SHARERS_);
    return r->extent.used[GCOLL_OUT_] >= r->team->engine->cache_bytes / sharers;
}

/* The longest slice that the settings allow. */
static inline size_t gcoll_slice_limit_(const gcoll_request *r)
{
    const gcoll_config *c = &r->team->engine->config;
    const size_t slots = (size_t)c->lanes * gcoll_lane_slots_(&r->schedule->plan);
    const size_t most = gcoll_rereads_(r) ? c->slice_bytes : c->slice_bytes * GCOLL_COPY_SLICES_;
    return gcoll_min_(most, gcoll_max_(c->scratch_bytes / slots / GCOLL_LINE_, 1) * GCOLL_LINE_);
}

#endif
