/* gcoll-bench --tune and --versus best: contests at every size, and the rules that follow. */
#ifndef TUNE_H
#define TUNE_H

#include <poll.h>

#include "contest.h"
#include "tuned_file.h"

enum { TUNE_REMATCHES = 8 };

typedef struct winner {
    gcoll_args call; /* Its collective, count, algorithm and radix. */
    gcoll_rule range;
    double gain; /* The geometric mean of its ratios, after all the rematches. */
} winner;

typedef struct tuning {
    sweep *sweep;
    gcoll_rule scope; /* The conditions and team size that all its rules have. */
    const char *file; /* Of the settings to tune under, or null for the usual one. */
    const gcoll_algorithm *fielded[CHOICE_MOST + 1];
    winner *winners; /* Null if no rules are wanted. */
    gcoll_rule *rules;
    int won, count;
    int contests, missed; /* The latter were lost by over 10%. */
    double worst;
} tuning;

/* The bytes of `count` elements that a run speaks for, from halfway to the size before to halfway
 * to the next. One that reaches the usual ends speaks for all beyond them. */
static gcoll_rule tune_range(const sweep *s, const size_t *counts, int sizes, int from, int to)
{
    const size_t width = gcoll_type_size(s->pattern.type);
    const size_t before = from ? counts[from - 1] : counts[from];
    const size_t after = to + 1 < sizes ? counts[to + 1] : counts[to];
    const bool first = !from && s->asked.least <= USUAL_LEAST;
    const bool last = to + 1 == sizes && (s->asked.most >= USUAL_MOST || !counts[to]);
    return (gcoll_rule){.min_bytes = first ? 0 : (before + counts[from]) * width / 2,
                        .max_bytes = last ? 0 : gcoll_max_((counts[to] + after) * width / 2, 1)};
}

static void tune_add(tuning *t, const winner *w)
{
    gcoll_rule *last = t->count ? &t->rules[t->count - 1] : NULL;
    if (last && last->algorithm == w->call.algorithm && last->radix == w->call.radix &&
        last->max_bytes == w->range.min_bytes) {
        last->max_bytes = w->range.max_bytes;
        return;
    }
    gcoll_rule *rule = &t->rules[t->count++];
    *rule = t->scope;
    rule->algorithm = w->call.algorithm;
    rule->radix = w->call.radix;
    rule->min_bytes = w->range.min_bytes;
    rule->max_bytes = w->range.max_bytes;
}

static void tune_print_entrant(const entrant *e)
{
    gcoll_error_ name;
    gcoll_write_error_(&name, "%s", e->row.algorithm ? e->row.algorithm : "-");
    if (e->row.radix)
        gcoll_say_(&name, ", radix %d", e->row.radix);
    printf("  %-28s %10.2f", name.text, e->typical * 1e6);
}

static void tune_print(const tuning *t, const contest *c, const char *verdict)
{
    report_row row = c->holder.row;
    row.call = &c->holder.batch.call;
    if (t->sweep->pattern.rank)
        return;
    if (!t->contests)
        printf("# %-13s %10s  %-28s %10s  %-28s %10s %6s %5s\n", "collective", "size", "chosen",
               "us", "best other", "us", "ratio", "lost");
    printf("%-15s %10zu", gcoll_collective_name(row.call->collective), row.bytes);
    tune_print_entrant(&c->holder);
    tune_print_entrant(&c->challenger);
    printf(" %6.2f %2d/%d%s\n", c->ratio, c->wins, CONTEST_DUELS, verdict);
    fflush(stdout);
    show_progress(t->sweep, &row);
}

static void tune_collective(tuning *t, gcoll_collective collective)
{
    sweep *s = t->sweep;
    gcoll_args *field = timing_buffer(CONTEST_MOST * sizeof *field);
    size_t counts[MOST_SIZES];
    report_row favourite = {0};
    const int fielded = contest_field(s, collective, field);
    const int sizes = fielded ? list_counts(s, collective, counts) : 0;
    for (int i = 0; i < sizes; i++) {
        const gcoll_args call = call_of(s, collective, NULL, counts[i]);
        const contest c = contest_hold(s, call, field, fielded, &favourite);
        const bool replaced = t->winners && contest_won(&c);
        tune_print(t, &c, replaced ? "  replaced" : "");
        s->measured = true;
        t->contests++;
        t->missed += c.ratio > 1.1;
        t->worst = fmax(t->worst, c.ratio);
        if (replaced) {
            t->winners[t->won++] =
                (winner){c.challenger.batch.call, tune_range(s, counts, sizes, i, i), 1};
            favourite = c.challenger.row;
        }
    }
    free(field);
}

static void tune_all(tuning *t, const char *rules)
{
    sweep *s = t->sweep;
    sweep_begin(s, (gcoll_config){.config_file = t->file, .tune = rules});
    for (size_t i = 0; i < s->asked.collective_count; i++)
        tune_collective(t, s->asked.collectives[i]);
}

/* What is fastest changes with where a team's memory lies, and from second to second with where a
 * virtual machine's cores do. So the winners defend their places, later and on a new team. */
static void tune_rematch(tuning *t, const char *rules, double pause, bool last)
{
    sweep *s = t->sweep;
    sweep_end(s);
    poll(NULL, 0, (int)(pause * 1e3));
    sweep_begin(s, (gcoll_config){.config_file = t->file, .tune = rules});
    for (winner *w = t->winners; w < t->winners + t->won; w++) {
        const gcoll_args call = call_of(s, w->call.collective, NULL, w->call.count);
        const contest c = contest_hold(s, call, &w->call, 1, &(report_row){0});
        w->gain *= pow(c.ratio, 1.0 / (double)TUNE_REMATCHES);
        if (last && w->gain >= CONTEST_MARGIN)
            tune_add(t, w);
        else if (last && s->pattern.rank == 0)
            printf("# %s of %zu bytes keeps %s, as the ratio in the rematches is %.2f\n",
                   gcoll_collective_name(call.collective), c.holder.row.bytes,
                   c.holder.row.algorithm, w->gain);
    }
}

static void compare_with_best(sweep *s)
{
    tuning t = {.sweep = s};
    tune_all(&t, NULL);
    if (s->pattern.rank == 0 && s->measured)
        printf(
            "# at %d of %d sizes the choice is within 10%% of the best; the worst ratio is %.2f\n",
            t.contests - t.missed, t.contests, t.worst);
    sweep_end(s);
}

/* Host memory is not named, as ranks would then have to declare theirs alike. */
static gcoll_rule tune_scope(const sweep *s)
{
    const unsigned memory = !buffers_on_gpu(s->asked.memory) ? GCOLL_IF_UNFUSABLE
                            : gcoll_fuser_(s->team)          ? GCOLL_IF_FUSABLE
                                                             : GCOLL_IF_CUDA | GCOLL_IF_UNFUSABLE;
    return (gcoll_rule){.min_ranks = s->pattern.size,
                        .max_ranks = s->pattern.size,
                        .conditions =
                            GCOLL_IF_EVEN_BLOCKS | memory |
                            (s->team->spans_nodes ? GCOLL_IF_MANY_NODES : GCOLL_IF_ONE_NODE)};
}

/* Whether this run measures a rule's algorithm, in all that the rule covers. */
static bool tune_replaces(const tuning *t, const gcoll_rule *rule)
{
    const sweep *s = t->sweep;
    size_t counts[MOST_SIZES];
    if (!gcoll_algorithm_among_(t->fielded, rule->algorithm->collective, rule->algorithm->name) ||
        rule->conditions != t->scope.conditions || rule->min_ranks != t->scope.min_ranks ||
        rule->max_ranks != t->scope.max_ranks)
        return false;
    const int sizes = list_counts(s, rule->algorithm->collective, counts);
    const gcoll_rule range = tune_range(s, counts, sizes, 0, sizes - 1);
    return rule->min_bytes >= range.min_bytes && rule->max_bytes - 1 <= range.max_bytes - 1;
}

/* Lists those of a file's rules that stay, and that come before this run's or else after. One for
 * device memory comes before those for the host, which would hide it. */
static void tune_keep(const tuning *t, gcoll_text_ rules, bool before, FILE *to)
{
    gcoll_rule *parsed = timing_buffer(GCOLL_MOST_RULES_ * sizeof *parsed);
    while (rules.start) {
        const gcoll_text_ clause = gcoll_cut_(&rules, "#");
        gcoll_error_ why;
        gcoll_tuning_ one = {.own = t->sweep->asked.choice.own, .rules = parsed, .error = &why};
        gcoll_tuning_add_(&one, clause);
        if (!one.count || (one.count == 1 && tune_replaces(t, parsed)))
            continue;
        if (before == (parsed->conditions == (t->scope.conditions | GCOLL_IF_CUDA) &&
                       parsed->conditions != t->scope.conditions))
            fprintf(to, "%s%.*s", ftell(to) ? "#" : "", (int)clause.length, clause.start);
    }
    free(parsed);
}

/* The rules found so far, among those that stay. The caller frees them. */
static char *tune_merge(const tuning *t, const tuned_file *file)
{
    output_sink o = {0};
    output_open_path(&o, NULL);
    tune_keep(t, file->rules, true, o.file);
    for (int i = 0; i < t->count; i++) {
        gcoll_error_ rule = {""};
        gcoll_say_rule_(&rule, &t->rules[i]);
        fprintf(o.file, "%s%s", ftell(o.file) ? "#" : "", rule.text);
    }
    tune_keep(t, file->rules, false, o.file);
    if (fclose(o.file))
        fail_with(FAIL_ERROR, "out of memory");
    return o.bytes;
}

static void tune_list_fielded(tuning *t)
{
    const sweep *s = t->sweep;
    unsigned listed = 0;
    for (size_t i = 0, count = 0; i < s->asked.collective_count; i++) {
        const gcoll_collective collective = s->asked.collectives[i];
        if (!(listed >> collective & 1))
            count += (size_t)list_algorithms(s, collective, t->fielded + count);
        listed |= 1u << collective;
    }
}

/* A first team finds the scope, and gives all ranks the rules that will stay. The challengers must
 * beat those, and not the ones that they replace. Only rank 0 writes the file. */
static void tune_survey(tuning *t, char kept[GCOLL_FILE_BYTES_])
{
    sweep *s = t->sweep;
    const char *path = s->asked.tuned, *named = getenv("GCOLL_CONFIG_FILE");
    tuned_file file = {0};
    if (teams_launch().rank == 0) {
        file = tuned_file_read(path, s->asked.choice.own);
        output_check(path);
    }
    t->file = tuned_file_exists(path) ? path : named && !strcmp(named, path) ? "/dev/null" : NULL;
    sweep_begin(s, (gcoll_config){.config_file = t->file, .tune = "auto"});
    t->scope = tune_scope(s);
    tune_list_fielded(t);
    char *rules = tune_merge(t, &file);
    snprintf(kept, GCOLL_FILE_BYTES_, "%s", *rules ? rules : "auto");
    free(rules);
    free(file.room);
    must(s->team, gcoll_bcast(s->team, kept, GCOLL_FILE_BYTES_, GCOLL_U8, 0));
    sweep_end(s);
}

/* The file is read again, in case it has been edited meanwhile. */
static void tune_save(const tuning *t, double began)
{
    const sweep *s = t->sweep;
    const tuned_file file = tuned_file_read(s->asked.tuned, s->asked.choice.own);
    char *rules = tune_merge(t, &file);
    gcoll_error_ why;
    gcoll_tuning_ all = {.own = s->asked.choice.own, .error = &why};
    if (gcoll_tuning_add_(&all, gcoll_text_of_(rules)) != GCOLL_OK)
        fail_with(FAIL_ERROR, "%s is left as it is, since its GCOLL_TUNE then %s", file.path,
                  why.text);
    tuned_file_write(&file, rules);
    if (getenv("GCOLL_TUNE"))
        fprintf(stderr, "gcoll-bench: unset GCOLL_TUNE, which would override these rules\n");
    printf("# %d new rule%s in %.0f s; to use them, set GCOLL_CONFIG_FILE=%s\n", t->count,
           t->count == 1 ? "" : "s", timing_now() - began, file.path);
    free(rules);
    free(file.room);
}

static void tune(sweep *s)
{
    const double began = timing_now();
    char *kept = timing_buffer(GCOLL_FILE_BYTES_);
    tuning t = {.sweep = s};
    t.winners = timing_buffer(s->asked.collective_count * MOST_SIZES * sizeof *t.winners);
    t.rules = timing_buffer(s->asked.collective_count * MOST_SIZES * sizeof *t.rules);
    if (teams_launch().size == 1)
        cli_refuse(&command,
                   "--tune needs a team; start it as in gcoll-run -n 2 gcoll-bench --tune");
    tune_survey(&t, kept);
    tune_all(&t, kept);
    const double pause = fmin((timing_now() - began) / 2 / (double)TUNE_REMATCHES, 2);
    for (int i = 0; i < TUNE_REMATCHES && t.won; i++)
        tune_rematch(&t, kept, pause, i == TUNE_REMATCHES - 1);
    if (s->pattern.rank == 0 && s->measured)
        tune_save(&t, began);
    sweep_end(s);
    free(t.rules);
    free(t.winners);
    free(kept);
}

#endif
