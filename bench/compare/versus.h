/* Times f32 collectives on several contenders, in alternating batches inside the processes of an
 * MPI job on one machine. How far apart two cores are can change from second to second, so only
 * such times compare. */
#ifndef VERSUS_H
#define VERSUS_H

#include <sched.h>

#include <gcoll/calls.h>
#include <gcoll/launch/mpi.h>

#include "../fail.h"
#include "../pattern.h"

enum { VERSUS_BATCHES = 16, VERSUS_LEASE = 4, VERSUS_FRESH_FROM = 16 << 10, VERSUS_CONTENDERS = 5 };

typedef struct contender {
    const char *name;
    void (*call)(const gcoll_args *a);
    char *in, *out;
    bool lent;                      /* Those are ordinary memory, and go round. */
    size_t calls;                   /* In a batch. */
    double seconds[VERSUS_BATCHES]; /* For each call, on the slowest rank. */
} contender;

static struct {
    gcoll_team *team;
    pattern data;
    bool in_place, crowded;
    MPI_Win window;
    uint64_t (*gates)[16]; /* How often each rank has come to the gate. */
    int count;
    contender contenders[VERSUS_CONTENDERS];
} versus;

static inline void versus_gcoll(const gcoll_args *a)
{
    gcoll_team *t = versus.team;
    const gcoll_collective c = a->collective;
    must(t, c == GCOLL_ALLREDUCE   ? gcoll_allreduce(t, a->in, a->out, a->count, a->type, a->op)
            : c == GCOLL_BCAST     ? gcoll_bcast(t, a->out, a->count, a->type, a->root)
            : c == GCOLL_ALLGATHER ? gcoll_allgather(t, a->in, a->out, a->count, a->type)
            : c == GCOLL_ALLTOALL  ? gcoll_alltoall(t, a->in, a->out, a->count, a->type)
            : c == GCOLL_BARRIER
                ? gcoll_barrier(t)
                : gcoll_reduce_scatter(t, a->in, a->out, a->count, a->type, a->op));
}

static inline void versus_mpi(const gcoll_args *a)
{
    const void *in = a->in == GCOLL_IN_PLACE ? MPI_IN_PLACE : a->in;
    const int n = (int)a->count;
    if (a->collective == GCOLL_ALLREDUCE)
        MPI_Allreduce(in, a->out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    else if (a->collective == GCOLL_BCAST)
        MPI_Bcast(a->out, n, MPI_FLOAT, a->root, MPI_COMM_WORLD);
    else if (a->collective == GCOLL_ALLGATHER)
        MPI_Allgather(in, n, MPI_FLOAT, a->out, n, MPI_FLOAT, MPI_COMM_WORLD);
    else if (a->collective == GCOLL_ALLTOALL)
        MPI_Alltoall(in, n, MPI_FLOAT, a->out, n, MPI_FLOAT, MPI_COMM_WORLD);
    else if (a->collective == GCOLL_BARRIER)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Reduce_scatter_block(in, a->out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

/* Zeroed memory that all ranks share, on a cache line. */
static inline void *versus_share(size_t bytes, MPI_Win *window)
{
    char *start;
    MPI_Aint length;
    int unit;
    MPI_Win_allocate_shared(versus.data.rank ? 0 : (MPI_Aint)bytes + 128, 1, MPI_INFO_NULL,
                            MPI_COMM_WORLD, &start, window);
    MPI_Win_shared_query(*window, 0, &length, &unit, &start);
    if (versus.data.rank == 0)
        memset(start, 0, (size_t)length);
    MPI_Barrier(MPI_COMM_WORLD);
    return start + -(uintptr_t)start % 128;
}

static inline void versus_start(gcoll_team *team)
{
    const int size = gcoll_team_size(team);
    versus.team = team;
    versus.data = pattern_make(GCOLL_F32, GCOLL_SUM, gcoll_team_rank(team), size);
    versus.crowded = team->engine->crowded;
    versus.gates = versus_share((size_t)size * sizeof *versus.gates, &versus.window);
}

static inline void versus_stop(void)
{
    MPI_Win_free(&versus.window);
    gcoll_team_destroy(versus.team);
}

static inline void versus_enter_on(const char *name, void (*call)(const gcoll_args *), void *in,
                                   void *out)
{
    versus.contenders[versus.count++] = (contender){name, call, in, out, false, 0, {0}};
}

/* Each has buffers of its own, which another's way of copying has not left in some cache. */
static inline void versus_enter(const char *name, void (*call)(const gcoll_args *), size_t bytes)
{
    versus_enter_on(name, call, timing_buffer(bytes), timing_buffer(bytes));
    versus.contenders[versus.count - 1].lent = true;
}

/* Some pages are slower than others, by up to a tenth, so the contenders take turns on them. */
static inline void versus_pass_buffers_on(void)
{
    contender *last = NULL;
    for (contender *c = versus.contenders; c < versus.contenders + versus.count; c++) {
        if (c->lent && last) {
            char *in = c->in, *out = c->out;
            c->in = last->in;
            c->out = last->out;
            last->in = in;
            last->out = out;
        }
        last = c->lent ? c : last;
    }
}

/* A barrier that is no contender's. MPI may still have a message to push out. */
static inline void versus_gate(void)
{
    const uint64_t turn = __atomic_add_fetch(versus.gates[versus.data.rank], 1, __ATOMIC_SEQ_CST);
    for (int r = 0, spins = 1, found; r < versus.data.size; spins++) {
        if (__atomic_load_n(versus.gates[r], __ATOMIC_ACQUIRE) >= turn)
            r++;
        else if (spins % (versus.crowded ? 256 : 65536) == 0)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        else if (versus.crowded)
            sched_yield();
    }
}

static inline double versus_slowest(double seconds)
{
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* Writes the input, times some calls on it, and checks the result. The root goes round. */
static inline double versus_run(const contender *c, gcoll_args *a, size_t calls)
{
    const gcoll_args first = *a;
    pattern_load(&versus.data, a, c->in);
    versus_gate();
    const double start = timing_now();
    for (size_t i = 0; i < calls; i++, a->root = a->root + 1 < versus.data.size ? a->root + 1 : 0)
        c->call(a);
    const double seconds = timing_now() - start;
    versus_gate();
    if (pattern_check(&versus.data, &first))
        fail_with(FAIL_ERROR, "the %s of %s is wrong, at %zu elements",
                  gcoll_collective_name(a->collective), c->name, a->count);
    return seconds;
}

/* Seconds for each call. Large ones, and those in place, each get fresh input. */
static inline double versus_batch(const contender *c, gcoll_collective collective, size_t count)
{
    const bool fresh = versus.in_place || count * sizeof(float) >= VERSUS_FRESH_FROM;
    gcoll_args a = {.collective = collective, .out = c->out, .count = count, .type = GCOLL_F32};
    double seconds = 0;
    a.in = versus.in_place ? GCOLL_IN_PLACE : c->in;
    for (size_t done = 0; done < c->calls; done += fresh ? 1 : c->calls)
        seconds += versus_run(c, &a, fresh ? 1 : c->calls);
    return versus_slowest(seconds) / (double)c->calls;
}

/* Fills in the contenders' times. A batch takes about a millisecond, or a call from each root. */
static inline void versus_cell(gcoll_collective collective, size_t count)
{
    const size_t step = collective == GCOLL_BCAST ? (size_t)versus.data.size : 1;
    for (contender *c = versus.contenders; c < versus.contenders + versus.count; c++) {
        c->calls = step;
        versus_batch(c, collective, count);
        while (versus_batch(c, collective, count) * (double)c->calls < 0.7e-3)
            c->calls *= 2;
    }
    for (int batch = 0; batch < VERSUS_BATCHES; batch++) {
        if (batch % VERSUS_LEASE == 0)
            versus_pass_buffers_on();
        for (int turn = 0; turn < versus.count; turn++) {
            contender *c = &versus.contenders[batch % 2 ? versus.count - 1 - turn : turn];
            if (batch % VERSUS_LEASE == 0)
                versus_batch(c, collective, count);
            c->seconds[batch] = versus_batch(c, collective, count);
        }
    }
}

/* The median of one contender's time, or with `under` of its ratio to that one's. */
static inline double versus_median(const contender *c, const contender *under)
{
    double values[VERSUS_BATCHES];
    for (int i = 0; i < VERSUS_BATCHES; i++)
        values[i] = c->seconds[i] / (under ? under->seconds[i] : 1);
    return timing_median(values, VERSUS_BATCHES);
}

#endif
