/* Draws an algorithm's plans, as SVG or as text. docs/drawing.md says how to read the result. */
#ifndef GCOLL_LAB_DRAW_H
#define GCOLL_LAB_DRAW_H

#include "draw/picture.h"
#include "draw/table.h"
#include "prove.h"

/** How to draw. By default: as SVG, with no rank in place. */
enum gcoll_draw_flag {
    GCOLL_DRAW_TEXT = 1,    /**< A table for the terminal. */
    GCOLL_DRAW_IN_PLACE = 2 /**< All ranks that can be are. */
};

static inline void gcoll_draw_count_(gcoll_scene_ *s, const char *before, int count,
                                     const char *noun)
{
    gcoll_extend_(s->subtitle, sizeof s->subtitle, "%s%d %s%s", before, count, noun,
                  count == 1 ? "" : "s");
}

static inline void gcoll_draw_titles_(gcoll_scene_ *s, const gcoll_plan *p, const char *name,
                                      bool in_place)
{
    snprintf(s->title, sizeof s->title, "%s: %.64s%s", gcoll_collective_name(p->collective), name,
             s->flaw ? " (refuted)" : "");
    gcoll_draw_count_(s, "", s->size, "rank");
    if (s->node_count > 1)
        gcoll_draw_count_(s, " on ", s->node_count, "node");
    if (gcoll_collective_has_root(p->collective))
        gcoll_extend_(s->subtitle, sizeof s->subtitle, ", root %d", p->root);
    if (p->radix)
        gcoll_extend_(s->subtitle, sizeof s->subtitle, ", radix %d", p->radix);
    if (in_place)
        gcoll_extend_(s->subtitle, sizeof s->subtitle, ", in place");
    if (p->collective != GCOLL_BARRIER)
        gcoll_draw_count_(s, ", ", p->blocks, "block");
    gcoll_draw_count_(s, ", ", s->column_count, "round");
}

/* The verdict's round is one of the plans that are drawn only if both are in place, or neither. */
static inline void gcoll_draw_flaw_(gcoll_scene_ *s, const gcoll_ensemble_ *e,
                                    const gcoll_verdict *v, bool in_place)
{
    s->flaw = v->status == GCOLL_OK ? NULL : v->text;
    s->flaw_column = -1;
    if (!s->flaw || v->in_place != in_place || v->rank < 0 || v->round < 0 ||
        v->round >= e->parts[v->rank].plan.rounds_.count || !s->column_count)
        return;
    s->flaw_row = s->rows[v->rank];
    s->flaw_column = gcoll_larger_(s->begins[v->rank][v->round + 1] - 1, 0);
}

static inline gcoll_status gcoll_draw_plans_(gcoll_proof_ *proof, gcoll_ensemble_ *e,
                                             gcoll_scene_ *s, unsigned flags, FILE *file)
{
    const bool asked = flags & GCOLL_DRAW_IN_PLACE;
    const bool in_place = asked || proof->algorithm.collective == GCOLL_BCAST;
    const gcoll_verdict found = *proof->verdict;
    int *widths;
    if (!proof->trial.nodes)
        GCOLL_TAKE_(proof, proof->trial.nodes, int, proof->trial.size);
    proof->verdict->in_place = in_place;
    GCOLL_TRY_(gcoll_ensemble_write_(proof, e, in_place, NULL));
    GCOLL_TRY_(gcoll_ensemble_order_(proof, e));
    *proof->verdict = found;
    GCOLL_TRY_(gcoll_scene_build_(proof, e, s));
    GCOLL_TAKE_(proof, widths, int, s->column_count);
    gcoll_draw_flaw_(s, e, proof->verdict, in_place);
    gcoll_draw_titles_(s, &e->parts[0].plan, proof->algorithm.name, asked);
    (flags & GCOLL_DRAW_TEXT ? gcoll_table_write_ : gcoll_picture_write_)(file, s, widths);
    return fflush(file) || ferror(file) ? GCOLL_ERR_SYSTEM : GCOLL_OK;
}

/* Unless the plans are at fault, in which case the verdict has its sentence. */
static inline void gcoll_draw_explain_(gcoll_verdict *v, gcoll_status status, int arrows)
{
    if (status == GCOLL_ERR_UNSUPPORTED)
        snprintf(v->text, sizeof v->text,
                 "the drawing would have %d arrows, and the most is %d; take fewer ranks or blocks",
                 arrows, GCOLL_DRAW_MAX_ARROWS);
    else if (status == GCOLL_ERR_MEMORY || status == GCOLL_ERR_SYSTEM)
        snprintf(v->text, sizeof v->text, "the drawing %s",
                 status == GCOLL_ERR_MEMORY ? "ran out of memory" : "could not be written");
    v->status = status == GCOLL_OK ? v->status : status;
}

/** Proves one case of `algorithm`, and draws it into `file`. `flags` is a set of gcoll_draw_flag.
 *
 *  GCOLL_OK means that it was drawn. So is a plan that `verdict` refutes, with its flaw marked,
 *  unless its messages do not match or it deadlocks. After an error the verdict's text says why,
 *  and nothing was written, unless the error is the file's: GCOLL_ERR_SYSTEM. */
GCOLL_API gcoll_status gcoll_draw(const gcoll_algorithm *algorithm, const gcoll_trial *trial,
                                  unsigned flags, FILE *file, gcoll_verdict *verdict)
{
    gcoll_proof_ proof;
    gcoll_ensemble_ ensemble;
    gcoll_scene_ scene;
    memset(&proof, 0, sizeof proof);
    memset(&ensemble, 0, sizeof ensemble);
    memset(&scene, 0, sizeof scene);
    gcoll_adopt_(&proof.algorithm, sizeof proof.algorithm, algorithm);
    gcoll_adopt_(&proof.trial, sizeof proof.trial, trial);
    if (proof.trial.size > GCOLL_DRAW_MAX_RANKS) {
        *verdict = gcoll_verdict_open_();
        snprintf(verdict->text, sizeof verdict->text,
                 "%d ranks are too many to draw: the most is %d, and 4 to 16 read best",
                 proof.trial.size, GCOLL_DRAW_MAX_RANKS);
        return verdict->status = GCOLL_ERR_UNSUPPORTED;
    }
    *verdict = gcoll_prove(algorithm, trial);
    if (verdict->status != GCOLL_OK && verdict->status != GCOLL_ERR_MISMATCH)
        return verdict->status;
    proof.verdict = verdict;
    proof.trial.root = verdict->root;
    proof.trial.radix = verdict->radix;
    const gcoll_status status = gcoll_draw_plans_(&proof, &ensemble, &scene, flags, file);
    gcoll_draw_explain_(verdict, status, scene.arrow_count);
    gcoll_ensemble_free_(&ensemble);
    gcoll_proof_free_(&proof);
    return status;
}

#endif
