#include "trial.h"

#include "exact.h"

enum { GUARD = 64, BLANK = 0xff }; /* BLANK bytes are NaN in every float type. */

static size_t element(const trial *t)
{
    return gcoll_type_size(t->call.type);
}

/* Where a rank's block starts, in elements. */
static size_t block(const trial *t, int rank)
{
    size_t start = 0;
    for (int r = 0; r < rank; r++)
        start += t->call.counts ? t->call.counts[r] : t->call.count;
    return start;
}

static size_t vector(const trial *t)
{
    if (t->call.collective == GCOLL_BARRIER)
        return 0;
    return gcoll_per_rank_(t->call.collective) ? block(t, t->size) : t->call.count;
}

static char *input(const trial *t, int rank, size_t i)
{
    return t->inputs + ((size_t)rank * vector(t) + i) * element(t);
}

static void make_inputs(trial *t)
{
    const gcoll_args *a = &t->call;
    const size_t count = vector(t), bytes = count * element(t);
    const bool reduces = gcoll_collective_reduces(a->collective);
    uint64_t seed = t->seed;
    t->inputs = malloc((size_t)t->size * bytes + 1);
    t->reduced = malloc(bytes + 1);
    if (reduces && !t->wild)
        exact_fill(a->type, a->op, t->size, t->inputs, count, &seed);
    else
        reference_fill(a->type, t->inputs, (size_t)t->size * count, &seed);
    if (reduces)
        exact_reduce(a->type, a->op, t->size, t->inputs, count, t->reduced);
}

static size_t guarded(const trial *t, const trial_buffer *b)
{
    return b->bytes + t->shift * element(t) + (size_t)2 * GUARD;
}

/* A blank buffer of `count` elements, with `filled` of `data` at `at`. */
static trial_buffer make_buffer(const trial *t, size_t count, size_t at, const void *data,
                                size_t filled)
{
    trial_buffer b = {.bytes = count * element(t)};
    b.whole = memset(malloc(guarded(t, &b)), BLANK, guarded(t, &b));
    b.start = b.whole + GUARD + t->shift * element(t);
    memcpy(b.start + at * element(t), data, filled * element(t));
    b.before = memcpy(malloc(guarded(t, &b)), b.whole, guarded(t, &b));
    return b;
}

static void make_rank(trial *t, int r)
{
    const gcoll_collective c = t->call.collective;
    const size_t all = vector(t), mine = block(t, r + 1) - block(t, r);
    const bool root = r == t->call.root, no_output = c == GCOLL_REDUCE && !root;
    const bool in_place = c == GCOLL_BCAST || (t->in_place >> r % 64 & 1 && !no_output);
    const size_t at = c == GCOLL_ALLGATHER ? block(t, r) : 0;
    const size_t given = c == GCOLL_ALLGATHER ? mine : c == GCOLL_BCAST && !root ? 0 : all;
    const size_t out = no_output ? 0 : c == GCOLL_REDUCE_SCATTER && !in_place ? mine : all;
    t->in[r] = make_buffer(t, in_place ? 0 : given, 0, input(t, r, at), in_place ? 0 : given);
    t->out[r] = make_buffer(t, out, at, input(t, r, at), in_place ? given : 0);
    t->args[r] = t->call;
    t->args[r].in = in_place ? GCOLL_IN_PLACE : t->in[r].bytes ? t->in[r].start : NULL;
    t->args[r].out = t->out[r].bytes ? t->out[r].start : NULL;
}

void trial_make(trial *t, int size)
{
    t->size = size;
    make_inputs(t);
    for (int r = 0; r < size; r++)
        make_rank(t, r);
}

static bool is_reduction(const trial *t, const void *got, const void *wanted, size_t count)
{
    return t->wild ? reference_differs(t->call.type, got, wanted, count) == count
                   : !exact_wrong(t->call.type, t->call.op, t->size, got, wanted, count);
}

static bool has_result(const trial *t, int rank)
{
    const char *out = t->out[rank].start;
    const size_t e = element(t), mine = block(t, rank + 1) - block(t, rank);
    bool good = true;
    switch (t->call.collective) {
    case GCOLL_BCAST:
        return !memcmp(out, input(t, t->call.root, 0), t->out[rank].bytes);
    case GCOLL_REDUCE_SCATTER:
        return is_reduction(t, out, t->reduced + block(t, rank) * e, mine);
    case GCOLL_ALLGATHER:
    case GCOLL_ALLTOALL:
        for (int r = 0; r < t->size; r++) {
            const size_t from = block(t, t->call.collective == GCOLL_ALLTOALL ? rank : r);
            good &= !memcmp(out + block(t, r) * e, input(t, r, from),
                            (block(t, r + 1) - block(t, r)) * e);
        }
        return good;
    default:
        return is_reduction(t, out, t->reduced, t->out[rank].bytes ? t->call.count : 0);
    }
}

const char *trial_fault(const trial *t, int rank)
{
    const trial_buffer *in = &t->in[rank], *out = &t->out[rank];
    const size_t lead = (size_t)(out->start - out->whole);
    if (memcmp(in->whole, in->before, guarded(t, in)) != 0)
        return "the input was written";
    if (memcmp(out->whole, out->before, lead) != 0 ||
        memcmp(out->start + out->bytes, out->before + lead + out->bytes, GUARD) != 0)
        return "bytes outside the output were written";
    return has_result(t, rank) ? NULL : "the result is wrong";
}

void trial_check(const trial *t)
{
    const gcoll_args *a = &t->call;
    for (int r = 0; r < t->size; r++) {
        const char *fault = trial_fault(t, r);
        if (!fault && a->collective == GCOLL_ALLREDUCE &&
            reference_differs(a->type, t->out[0].start, t->out[r].start, a->count) != a->count)
            fault = "the bits are not rank 0's";
        if (fault)
            cr_assert_fail("%s on rank %d of %d: %s by %s, radix %d, %zu %s, %s, root %d, in place "
                           "%llx, seed %llu",
                           fault, r, t->size, gcoll_collective_name(a->collective),
                           a->algorithm ? a->algorithm->name : "default", a->radix, a->count,
                           gcoll_type_name(a->type), gcoll_op_name(a->op), a->root,
                           (unsigned long long)t->in_place, (unsigned long long)t->seed);
    }
}

void trial_free(trial *t)
{
    for (int r = 0; r < t->size; r++) {
        free(t->in[r].whole);
        free(t->in[r].before);
        free(t->out[r].whole);
        free(t->out[r].before);
    }
    free(t->inputs);
    free(t->reduced);
}

void trial_run(const cluster *c, trial t)
{
    trial_make(&t, c->size);
    cluster_run(c, t.args);
    trial_check(&t);
    trial_free(&t);
}

bool trial_next(trial *t, size_t *index, int size, bool multicast)
{
    const size_t counts[] = {1, 200, 40000}, i = (*index)++;
    const gcoll_algorithm *a = gcoll_algorithms()[i / 3];
    if (a)
        *t = (trial){
            .seed = i,
            .in_place = i,
            .call = {.collective = a->collective,
                     .algorithm = multicast || !(a->traits & GCOLL_NEEDS_MULTICAST) ? a : NULL,
                     .type = GCOLL_I32,
                     .count = counts[i % 3],
                     .root = (int)i % size}};
    return a != NULL;
}

void trial_run_all(const cluster *c)
{
    trial t;
    for (size_t i = 0; trial_next(&t, &i, c->size, false);)
        trial_run(c, t);
}
