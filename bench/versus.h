/* Times an f32 allreduce on gcoll and on a peer, in alternating batches inside the processes of an
 * MPI job. How far apart two cores are can change from second to second, so only such ratios
 * compare. */
#ifndef VERSUS_H
#define VERSUS_H

#include <gcoll/calls.h>
#include <gcoll/launch/mpi.h>

#include "fail.h"
#include "pattern.h"

enum { VERSUS_BATCHES = 21, VERSUS_FRESH_FROM = 16 << 10 };

typedef struct versus {
    gcoll_team *team;
    void (*peer)(const float *in, float *out, size_t count);
    const char *name;  /* Of the peer. Default: MPI's version. */
    size_t most;       /* Bytes. */
    size_t fresh_from; /* From this size, the input is written again before each call. */
    size_t overhead;   /* What a call costs, in bytes' worth; it sets the length of a batch. */
    pattern data;
    float *in, *out;
} versus;

static inline void versus_mpi(const float *in, float *out, size_t count)
{
    MPI_Allreduce(in, out, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static inline double versus_calls(const versus *v, bool peer, size_t count, size_t calls)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = timing_now();
    for (size_t i = 0; i < calls; i++) {
        if (peer)
            v->peer(v->in, v->out, count);
        else
            must(v->team, gcoll_allreduce(v->team, v->in, v->out, count, GCOLL_F32, GCOLL_SUM));
    }
    return timing_now() - start;
}

/* Seconds for each call, on the slowest rank. */
static inline double versus_batch(versus *v, bool peer, size_t count, size_t calls)
{
    const gcoll_args call = {.in = v->in, .out = v->out, .count = count};
    const bool fresh = count * sizeof(float) >= v->fresh_from;
    pattern_load(&v->data, &call, (char *)v->in);
    double seconds = fresh ? 0 : versus_calls(v, peer, count, calls);
    for (size_t i = 0; fresh && i < calls; i++) {
        pattern_apply(&v->data, false, v->data.rank, 0, count, (char *)v->in);
        seconds += versus_calls(v, peer, count, 1);
    }
    if (pattern_check(&v->data, &call))
        fail_with(FAIL_ERROR, "%s result is wrong", peer ? "the peer's" : "gcoll's");
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds / (double)calls;
}

/* The peer's time over gcoll's. */
static inline double versus_size(versus *v, size_t bytes)
{
    const size_t calls = ((size_t)16 << 20) / (bytes + v->overhead) + 1;
    double seconds[2][VERSUS_BATCHES], ratios[VERSUS_BATCHES];
    for (int batch = -1; batch < VERSUS_BATCHES; batch++) { /* The first warms up. */
        const int at = batch < 0 ? 0 : batch;
        for (int turn = 0, peer = batch & 1; turn < 2; turn++, peer = !peer)
            seconds[peer][at] = versus_batch(v, peer, bytes / sizeof(float), calls);
        ratios[at] = seconds[1][at] / seconds[0][at];
    }
    const double ratio = timing_median(ratios, VERSUS_BATCHES);
    if (v->data.rank == 0)
        printf("%10zu %10.2f %10.2f %7.2f\n", bytes,
               timing_median(seconds[0], VERSUS_BATCHES) * 1e6,
               timing_median(seconds[1], VERSUS_BATCHES) * 1e6, ratio);
    return ratio;
}

/* Prints a table of the powers of two from 8 bytes. */
static inline void versus_run(versus v)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, sizes = 0;
    double logs = 0, least = INFINITY;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = 0;
    v.data = pattern_make(GCOLL_F32, GCOLL_SUM, gcoll_team_rank(v.team), gcoll_team_size(v.team));
    v.in = timing_buffer(v.most);
    v.out = timing_buffer(v.most);
    if (v.data.rank == 0)
        printf("# f32 allreduce on %d ranks, beside %s\n#    bytes   gcoll us    peer us   ratio\n",
               v.data.size, v.name ? v.name : version);
    for (size_t bytes = 8; bytes <= v.most; bytes *= 2, sizes++) {
        const double ratio = versus_size(&v, bytes);
        logs += log(ratio);
        least = fmin(least, ratio);
    }
    if (v.data.rank == 0)
        printf("# geometric mean %.2f, least %.2f\n", exp(logs / sizes), least);
    free(v.in);
    free(v.out);
}

#endif
