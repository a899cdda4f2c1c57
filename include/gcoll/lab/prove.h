/* The prover: shows that an algorithm's plans are right, or gives a counterexample.
 *
 * A case is run twice, with no rank in place and with all. If each rank's messages and their
 * contents are the same both times, no rank can tell how its peers were called, and so the two runs
 * prove every mixture. */
#ifndef GCOLL_LAB_PROVE_H
#define GCOLL_LAB_PROVE_H

#include "costs.h"
#include "flow.h"
#include "layouts.h"

/** Many cases to prove. Zero means the default. */
typedef struct gcoll_sweep {
    size_t struct_size;        /**< sizeof this struct, or 0 for this header's. */
    int min_ranks;             /**< By default, 1. */
    int max_ranks;             /**< By default, all to 64, and 100, 127 to 129, 255 and 256. */
    int radix;                 /**< By default several; see gcoll_prove_sweep. */
    gcoll_allocator allocator; /**< For the plans and the proofs. */
    /** The nodes of `max_ranks` ranks; a smaller team has the first of them. By default one node,
     *  or for an algorithm with GCOLL_USES_NODES many layouts. */
    const int *nodes;
} gcoll_sweep;

enum {
    GCOLL_SWEEP_DENSE_ = 64, /* Up to here, a sweep takes every size and every root; */
    GCOLL_SWEEP_ROOTS_ = 16  /* but every root only up to here, with nodes or a pipeline. */
};

static inline gcoll_status gcoll_prove_run_(gcoll_proof_ *proof, gcoll_flow_ *f, bool in_place)
{
    proof->verdict->in_place = in_place;
    GCOLL_TRY_(gcoll_ensemble_write_(proof, &f->ensemble, in_place,
                                     f->apart ? &f->apart->ensemble : NULL));
    for (int rank = 0; rank < f->ensemble.size; rank++) {
        const gcoll_plan *p = gcoll_flow_plan_(f, rank);
        if (gcoll_proof_claims_(proof, GCOLL_RING_ONLY))
            GCOLL_TRY_(gcoll_check_ring_(proof, p));
        if (f->apart && !f->ensemble.parts[rank].borrowed)
            GCOLL_TRY_(gcoll_check_twins_(proof, p, gcoll_flow_plan_(f->apart, rank)));
    }
    GCOLL_TRY_(proof->algorithm.collective == GCOLL_BARRIER
                   ? gcoll_barrier_prove_(proof, &f->ensemble)
                   : gcoll_flow_prove_(proof, f));
    for (int rank = 0; rank < f->ensemble.size; rank++)
        if (!f->ensemble.parts[rank].borrowed)
            GCOLL_TRY_(gcoll_check_scratch_(proof, gcoll_flow_plan_(f, rank)));
    return GCOLL_OK;
}

/* A broadcast is always in place. A barrier has no buffers to be so with. */
static inline gcoll_status gcoll_prove_runs_(gcoll_proof_ *proof, gcoll_flow_ flows[2])
{
    const gcoll_collective collective = proof->algorithm.collective;
    if (!proof->trial.nodes)
        GCOLL_TAKE_(proof, proof->trial.nodes, int, proof->trial.size);
    if (gcoll_proof_claims_(proof, GCOLL_DIRECT) && collective != GCOLL_ALLTOALL &&
        collective != GCOLL_GATHER && collective != GCOLL_SCATTER)
        return GCOLL_REFUTE_(proof, GCOLL_FLAW_INDIRECT, gcoll_no_site_(),
                             "GCOLL_DIRECT is only for an alltoall, a gather or a scatter");
    GCOLL_TRY_(gcoll_prove_run_(proof, &flows[0], collective == GCOLL_BCAST));
    if (collective != GCOLL_BCAST && collective != GCOLL_BARRIER) {
        flows[1].apart = &flows[0];
        GCOLL_TRY_(gcoll_prove_run_(proof, &flows[1], true));
    }
    proof->verdict->in_place = false; /* Which has no bearing on the costs. */
    return gcoll_check_costs_(proof, &flows[0].ensemble);
}

static inline gcoll_status gcoll_proof_admit_(const gcoll_proof_ *proof, gcoll_error_ *error)
{
    const gcoll_algorithm *a = &proof->algorithm;
    const gcoll_trial *t = &proof->trial;
    if (!a->name || !a->write || (unsigned)a->collective >= GCOLL_REDUCE_LOCAL)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "an algorithm needs a name, a function and a collective that has plans");
    if (t->size < 1 || t->size > GCOLL_PROVER_MAX_RANKS)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "the prover takes 1 to %d ranks, not %d",
                           GCOLL_PROVER_MAX_RANKS, t->size);
    if (t->root < 0 || t->root >= t->size)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "root %d is not among the %d ranks", t->root,
                           t->size);
    if (a->radix && t->radix < 2)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "radix %d is below 2", t->radix);
    return GCOLL_OK;
}

/* Proves one more case, unless the verdict is already against the algorithm. */
static inline void gcoll_prove_also_(const gcoll_algorithm *algorithm, const gcoll_trial *trial,
                                     gcoll_verdict *v)
{
    gcoll_proof_ proof = {*algorithm, *trial, v, NULL};
    gcoll_terms_ terms = {NULL, NULL, NULL, 0, 0, 0};
    gcoll_flow_ flows[2];
    gcoll_error_ error = {"the prover ran out of memory"};
    if (v->status != GCOLL_OK)
        return;
    memset(flows, 0, sizeof flows);
    flows[0].terms = flows[1].terms = &terms;
    v->in_place = false;
    v->rounds = 0;
    v->bytes = 0;
    v->size = trial->size;
    v->root = proof.trial.root = gcoll_collective_has_root(algorithm->collective) ? trial->root : 0;
    v->radix = proof.trial.radix =
        algorithm->radix && trial->radix ? trial->radix : algorithm->radix;
    v->status = gcoll_proof_admit_(&proof, &error);
    if (v->status == GCOLL_OK)
        v->status = gcoll_prove_runs_(&proof, flows);
    if (v->status == GCOLL_OK) {
        v->cases++;
        v->plans += (size_t)flows[0].ensemble.size + (size_t)flows[1].ensemble.size;
    } else if (v->flaw == GCOLL_FLAW_NONE) {
        snprintf(v->text, sizeof v->text, "%s", error.text);
    }
    gcoll_ensemble_free_(&flows[0].ensemble);
    gcoll_ensemble_free_(&flows[1].ensemble);
    gcoll_proof_free_(&proof);
}

static inline gcoll_verdict gcoll_verdict_open_(void)
{
    gcoll_verdict v;
    memset(&v, 0, sizeof v);
    v.struct_size = sizeof v;
    v.rank = v.round = v.block = -1;
    return v;
}

/** Proves `algorithm` for one team size, layout, root and radix. */
GCOLL_API gcoll_verdict gcoll_prove(const gcoll_algorithm *algorithm, const gcoll_trial *trial)
{
    gcoll_verdict v = gcoll_verdict_open_();
    gcoll_algorithm a;
    gcoll_trial t;
    gcoll_adopt_(&a, sizeof a, algorithm);
    gcoll_adopt_(&t, sizeof t, trial);
    gcoll_prove_also_(&a, &t, &v);
    return v;
}

/* A large team has the first root and the middle one, and unless the plans are pipelines, the
 * second and the last two. Layouts and pipelines multiply the work, so with them a team is large
 * sooner. */
static inline bool gcoll_sweep_takes_root_(const gcoll_algorithm *a, int size, int root)
{
    const bool costly = a->traits & (GCOLL_USES_NODES | GCOLL_PIPELINED);
    if (size <= (costly ? (int)GCOLL_SWEEP_ROOTS_ : (int)GCOLL_SWEEP_DENSE_) || root == size / 2)
        return true;
    return !(a->traits & GCOLL_PIPELINED) && (root == 1 || root >= size - 2);
}

static inline void gcoll_sweep_roots_(const gcoll_algorithm *a, gcoll_trial t, gcoll_verdict *v)
{
    gcoll_prove_also_(a, &t, v);
    for (t.root = 1; t.root < t.size && gcoll_collective_has_root(a->collective); t.root++)
        if (gcoll_sweep_takes_root_(a, t.size, t.root))
            gcoll_prove_also_(a, &t, v);
}

/* A radix beyond the size gives the plan that the size does, so it is not tried. A pipeline's
 * schedule may repeat every log2(n) blocks, so it gets eight lengths in a row; and in all but the
 * largest teams, one that is longer than a way round the team. */
static inline bool gcoll_sweep_takes_radix_(const gcoll_algorithm *a, int size, int radix)
{
    if (a->traits & GCOLL_PIPELINED)
        return radix <= 9 || radix == a->radix || (radix == size + 1 && size <= GCOLL_SWEEP_DENSE_);
    return radix <= size &&
           (radix <= 5 || radix == 8 || radix == 16 || radix == size || radix == a->radix);
}

static inline void gcoll_sweep_radices_(const gcoll_algorithm *a, gcoll_trial t, gcoll_verdict *v)
{
    const int most = a->traits & GCOLL_PIPELINED ? (int)GCOLL_LONGEST_PIPELINE_ : t.size;
    if (t.radix || a->radix < 2 || t.size < 2) {
        gcoll_sweep_roots_(a, t, v);
        return;
    }
    for (t.radix = 2; t.radix <= most && v->status == GCOLL_OK; t.radix++)
        if (gcoll_sweep_takes_radix_(a, t.size, t.radix))
            gcoll_sweep_roots_(a, t, v);
}

/* From layout `first` on. */
static inline void gcoll_sweep_layouts_(const gcoll_algorithm *a, gcoll_trial t, int first,
                                        gcoll_verdict *v)
{
    int nodes[GCOLL_PROVER_MAX_RANKS];
    if (t.nodes || !(a->traits & GCOLL_USES_NODES)) {
        gcoll_sweep_radices_(a, t, v);
        return;
    }
    t.nodes = nodes;
    for (int i = first; v->status == GCOLL_OK && gcoll_next_layout_(nodes, t.size, i); i++)
        gcoll_sweep_radices_(a, t, v);
}

static inline bool gcoll_sweep_takes_(int size)
{
    return size <= GCOLL_SWEEP_DENSE_ || size == 100 || (size >= 127 && size <= 129) || size >= 255;
}

/** Proves `algorithm` for many sizes, layouts, roots and radices; `sweep` may be null. It stops at
 *  the first flaw, so the counterexample has the fewest ranks. The radices are the algorithm's own,
 *  2 to 5, 8, 16 and the size; for a pipeline, its own, 2 to 9 and, up to 64 ranks, the size plus
 *  1. Beyond 64 ranks it tries five roots; beyond 16, five with nodes and two in a pipeline. It
 *  leaves out the sizes that the algorithm does not take, and if that is all of them the status is
 *  GCOLL_ERR_UNSUPPORTED. */
GCOLL_API gcoll_verdict gcoll_prove_sweep(const gcoll_algorithm *algorithm,
                                          const gcoll_sweep *sweep)
{
    gcoll_verdict v = gcoll_verdict_open_();
    gcoll_algorithm a;
    gcoll_sweep s;
    gcoll_adopt_(&a, sizeof a, algorithm);
    gcoll_adopt_(&s, sizeof s, sweep);
    const int first = s.min_ranks ? s.min_ranks : 1, last = s.max_ranks ? s.max_ranks : 256;
    if (first < 1 || first > last || last > GCOLL_PROVER_MAX_RANKS) {
        v.status = GCOLL_ERR_ARGUMENT;
        snprintf(v.text, sizeof v.text, "the prover takes 1 to %d ranks, not %d to %d",
                 GCOLL_PROVER_MAX_RANKS, first, last);
    } else if (s.nodes && !s.max_ranks) {
        v.status = GCOLL_ERR_ARGUMENT;
        snprintf(v.text, sizeof v.text,
                 "a sweep with nodes needs max_ranks, which is their number");
    }
    for (int size = first; size <= last && v.status == GCOLL_OK; size++) {
        const gcoll_trial t = {0, size, 0, s.radix, s.nodes, s.allocator};
        /* Teams of over 100 are slow to prove, so by default they have only the last layout. */
        if ((s.max_ranks || gcoll_sweep_takes_(size)) && gcoll_algorithm_takes(&a, size))
            gcoll_sweep_layouts_(&a, t, !s.max_ranks && size > 100 ? GCOLL_SHUFFLED_ : 0, &v);
    }
    if (v.status == GCOLL_OK && !v.cases) {
        v.status = GCOLL_ERR_UNSUPPORTED;
        snprintf(v.text, sizeof v.text, "it %s", gcoll_size_objection_(&a));
    }
    return v;
}

#endif
