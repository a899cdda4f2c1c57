/* gcoll-bench: times and checks collectives. */
#include <unistd.h>

#include <gcoll/world.h>

#include "settings.h"
#include "teams.h"

enum { BATCHES = 7 };

typedef struct sweep {
    settings asked;
    gcoll_team *team;
    nccl_peer nccl;
    pattern pattern;
    buffers buffers;
    report report;
    size_t wrong;
    double spoke; /* When it last said how far it is. */
} sweep;

/* One library's batches of one call. */
typedef struct series {
    batch batch;
    bool in_place;
    double seconds[BATCHES];
    uint64_t wrong;
} series;

/* Seconds for each call, on the slowest rank. */
static double time_batch(const batch *b)
{
    must(b->team, gcoll_barrier(b->team));
    const double start = timing_now();
    batch_launch(b);
    batch_finish(b);
    double seconds = (timing_now() - start) / (double)b->calls;
    must(b->team, gcoll_allreduce(b->team, GCOLL_IN_PLACE, &seconds, 1, GCOLL_F64, GCOLL_MAX));
    return seconds;
}

static double time_few(batch b, size_t calls)
{
    b.calls = calls;
    batch_prepare(&b);
    const double seconds = time_batch(&b);
    batch_free(&b);
    return seconds;
}

static series series_begin(const sweep *s, gcoll_args call, const nccl_peer *nccl, bool in_place)
{
    if (in_place && (call.collective != GCOLL_REDUCE || s->pattern.rank == call.root))
        call.in = GCOLL_IN_PLACE;
    batch b = {s->team, nccl, call, s->asked.iterations, s->asked.way, NULL};
    buffers_load(&s->buffers, &s->pattern, call);
    time_few(b, 1);
    if (!b.calls)
        b.calls = (size_t)(3e-3 / (time_few(b, 2) + 1e-8)) + 1;
    batch_prepare(&b);
    return (series){.batch = b, .in_place = in_place};
}

/* Every batch starts from a spoilt output, and is checked. In place, calls feed on each other's
 * results, so one more on fresh input is checked instead. */
static void series_step(const sweep *s, series *e, int step)
{
    buffers_load(&s->buffers, &s->pattern, e->batch.call);
    e->seconds[step] = time_batch(&e->batch);
    if (e->in_place) {
        buffers_load(&s->buffers, &s->pattern, e->batch.call);
        time_few(e->batch, 1);
    }
    e->wrong = gcoll_max_(e->wrong, buffers_check(&s->buffers, &s->pattern, e->batch.call));
}

static void series_end(sweep *s, series *e, double *seconds, size_t *wrong)
{
    batch_free(&e->batch);
    must(s->team, gcoll_allreduce(s->team, GCOLL_IN_PLACE, &e->wrong, 1, GCOLL_U64, GCOLL_SUM));
    s->wrong += *wrong = e->wrong;
    *seconds = timing_median(e->seconds, BATCHES);
}

static void time_alone(sweep *s, bool in_place, report_row *row)
{
    series ours = series_begin(s, *row->call, NULL, in_place);
    for (int step = 0; step < BATCHES; step++)
        series_step(s, &ours, step);
    series_end(s, &ours, &row->seconds[in_place], &row->wrong[in_place]);
}

/* A GPU's clocks drift, so the two take turns, and turns at going first. */
static void time_beside_nccl(sweep *s, report_row *row)
{
    series ours = series_begin(s, *row->call, NULL, false);
    series theirs = series_begin(s, *row->call, &s->nccl, false);
    double ratios[BATCHES];
    for (int step = 0; step < BATCHES; step++) {
        series_step(s, step % 2 ? &theirs : &ours, step);
        series_step(s, step % 2 ? &ours : &theirs, step);
        ratios[step] = theirs.seconds[step] / ours.seconds[step];
    }
    row->ratio = timing_median(ratios, BATCHES);
    series_end(s, &ours, &row->seconds[0], &row->wrong[0]);
    series_end(s, &theirs, &row->nccl_seconds, &row->nccl_wrong);
}

static void measure(sweep *s, const gcoll_args *call)
{
    report_row row = {.call = call, .ranks = s->pattern.size};
    gcoll_request *request = NULL;
    row.bytes = pattern_bytes(&s->pattern, call);
    must(s->team, gcoll_start(s->team, call, &request));
    must(s->team, gcoll_wait(request));
    row.algorithm = gcoll_request_algorithm(request)->name;
    row.fused = gcoll_request_fused(request);
    gcoll_request_free(request);
    if (s->asked.versus)
        time_beside_nccl(s, &row);
    else
        time_alone(s, false, &row);
    time_alone(s, true, &row);
    if (s->pattern.rank != 0)
        return;
    report_add(&s->report, &row);
    if (!isatty(STDOUT_FILENO) && timing_now() - s->spoke > 5) {
        fprintf(stderr, "gcoll-bench: %s is at %zu of %zu bytes\n",
                gcoll_collective_name(call->collective), row.bytes, s->asked.most);
        s->spoke = timing_now();
    }
}

/* Sizes are rounded down to whole elements for each rank, and then skipped if they repeat. */
static void sweep_sizes(sweep *s, gcoll_collective collective)
{
    const settings *asked = &s->asked;
    gcoll_args call = asked->call;
    call.collective = collective;
    call.algorithm = gcoll_algorithm_find(collective, asked->algorithm);
    call.in = s->buffers.in;
    call.out = s->buffers.out;
    call.count = 1;
    const size_t unit = gcoll_max_(pattern_bytes(&s->pattern, &call), 1);
    call.count = SIZE_MAX;
    for (size_t bytes = asked->least; bytes <= asked->most;
         bytes = bytes ? bytes * asked->factor : 1) {
        const size_t count = collective == GCOLL_BARRIER ? 0 : gcoll_max_(bytes / unit, bytes > 0);
        if (count == call.count)
            continue;
        call.count = count;
        measure(s, &call);
    }
}

static void join_on_gpu(sweep *s)
{
    gpu_enter(gcoll_local_rank());
    s->team = teams_world(
        &(gcoll_config){.device = GCOLL_CUDA_DEVICE(gpu.ordinal), .fused = s->asked.fused});
    s->asked.call.memory = GCOLL_MEMORY_CUDA;
    s->asked.call.stream = gpu_stream();
    s->report.gpu = gpu.name;
    s->report.standin = gpu.standin;
    s->report.memory = buffers_names[s->asked.memory];
    s->report.launch = batch_way_names[s->asked.way];
    if (s->asked.versus) {
        nccl_open(&s->nccl, s->team);
        s->report.nccl = s->nccl.name;
    }
}

static void leave(const sweep *s)
{
    if (s->asked.versus)
        nccl_close(&s->nccl);
    buffers_free(&s->buffers);
    free(s->pattern.periods);
    gcoll_team_destroy(s->team);
    if (s->asked.call.stream)
        CU(cu.StreamDestroy(s->asked.call.stream));
}

int main(int argc, char **argv)
{
    sweep s = {0};
    const settings *asked = &s.asked;
    read_flags(&s.asked, argc, argv);
    const int rank = teams_launch().rank, size = teams_launch().size;
    if (buffers_on_gpu(asked->memory))
        join_on_gpu(&s);
    else
        s.team = teams_world(NULL);
    s.pattern = pattern_make(asked->call.type, asked->call.op, rank, size);
    s.buffers =
        buffers_make(s.team, asked->memory, gcoll_max_(asked->most, (size_t)size * sizeof(double)));
    s.report.format = asked->format;
    s.spoke = timing_now();
    if (rank == 0)
        report_begin(&s.report);
    for (size_t i = 0; i < asked->collective_count; i++)
        sweep_sizes(&s, asked->collectives[i]);
    if (rank == 0)
        report_end(&s.report, s.wrong);
    leave(&s);
    if (fflush(stdout) || ferror(stdout))
        fail_with(FAIL_ERROR, "could not write the results");
    return s.wrong != 0;
}
