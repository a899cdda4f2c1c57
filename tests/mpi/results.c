/* Makes each call twice on equal buffers, through the layer and past it, and compares them whole.
 */
#include <stdint.h>

#include "suite.h"

/* `items` of `type` make one unit of a call. */
typedef struct view {
    MPI_Datatype type;
    int items;
} view;

typedef struct operand {
    MPI_Datatype type;
    enum { INTEGER, REAL, BOOLEAN } kind;
    size_t bytes; /* Of the value, or of each half of a complex one. */
} operand;

typedef struct trial {
    int collective, units, root;
    bool in_place;
    view in, out;
    const operand *operand; /* Null if nothing is reduced. */
    MPI_Op op;
} trial;

/* clang-format off */
enum { BCAST, ALLGATHER, ALLGATHERV, GATHER, GATHERV, SCATTER, SCATTERV, ALLTOALL, ALLTOALLV,
       ALLTOALLW, ALLREDUCE, LOCAL, REDUCE, SCAN, EXSCAN, BLOCKS, REDUCE_SCATTER, COLLECTIVES };
/* clang-format on */

enum { UNIT_BYTES = 32, SLOT_UNITS = 3, MOST_UNITS = 3001, VIEWS = 5 };
enum { ARENA = (MOST_UNITS * SLOT_UNITS + 1) * UNIT_BYTES * MOST_RANKS };

static _Alignas(16) char wanted[2][ARENA], got[2][ARENA];
static char *on_device[2]; /* Where the input and the output are to lie, if not on the host. */
static view views[VIEWS];

/* The blocks of a v form lie in reverse order, with gaps, and some are empty. */
typedef struct blocks {
    int counts[MOST_RANKS], offsets[MOST_RANKS], byte_offsets[MOST_RANKS], w_counts[MOST_RANKS];
    MPI_Datatype w_types[MOST_RANKS];
} blocks;

static blocks lay_out(const trial *t, view v)
{
    blocks b = {0};
    const int phase = t->collective == ALLTOALLV || t->collective == ALLTOALLW ? rank : t->root;
    for (int i = 0; i < size; i++) {
        const int units = (i + phase + 1) % SLOT_UNITS * t->units;
        const int first = (size - 1 - i) * SLOT_UNITS * t->units;
        const view w = i % 2 ? v : views[(rank + i) % VIEWS];
        b.counts[i] = units * v.items;
        b.offsets[i] = first * v.items;
        b.w_counts[i] = units * w.items;
        b.w_types[i] = w.type;
        b.byte_offsets[i] = first * UNIT_BYTES;
    }
    return b;
}

#define CALL(name, ...) (layered ? MPI_##name : PMPI_##name)(__VA_ARGS__, MPI_COMM_WORLD)

static int make_call(const trial *t, bool layered, char *in, char *out)
{
    const blocks i = lay_out(t, t->in), o = lay_out(t, t->out);
    const int sent = t->units * t->in.items, n = t->units * t->out.items, root = t->root;
    const bool root_in_place = t->in_place && rank == root;
    const void *from = t->in_place ? MPI_IN_PLACE : in, *to_root = root_in_place ? from : in;
    void *from_root = root_in_place ? MPI_IN_PLACE : out;
    MPI_Datatype a = t->in.type, b = t->out.type;
    switch (t->collective) {
    case BCAST:
        return CALL(Bcast, out, n, b, root);
    case ALLGATHER:
        return CALL(Allgather, from, sent, a, out, n, b);
    case ALLGATHERV:
        return CALL(Allgatherv, from, i.counts[rank], a, out, o.counts, o.offsets, b);
    case GATHER:
        return CALL(Gather, to_root, sent, a, out, n, b, root);
    case GATHERV:
        return CALL(Gatherv, to_root, i.counts[rank], a, out, o.counts, o.offsets, b, root);
    case SCATTER:
        return CALL(Scatter, in, sent, a, from_root, n, b, root);
    case SCATTERV:
        return CALL(Scatterv, in, i.counts, i.offsets, a, from_root, o.counts[rank], b, root);
    case ALLTOALL:
        return CALL(Alltoall, from, sent, a, out, n, b);
    case ALLTOALLV:
        return CALL(Alltoallv, from, i.counts, i.offsets, a, out, o.counts, o.offsets, b);
    case ALLTOALLW:
        return CALL(Alltoallw, from, i.w_counts, i.byte_offsets, i.w_types, out, o.w_counts,
                    o.byte_offsets, o.w_types);
    case ALLREDUCE:
        return CALL(Allreduce, from, out, n, b, t->op);
    case LOCAL:
        return (layered ? MPI_Reduce_local : PMPI_Reduce_local)(in, out, n, b, t->op);
    case REDUCE:
        return CALL(Reduce, to_root, out, n, b, t->op, root);
    case SCAN:
        return CALL(Scan, from, out, n, b, t->op);
    case EXSCAN:
        return CALL(Exscan, from, out, n, b, t->op);
    case BLOCKS:
        return CALL(Reduce_scatter_block, from, out, n, b, t->op);
    default:
        return CALL(Reduce_scatter, from, out, o.counts, b, t->op);
    }
}

/* Operands are small whole numbers, so that the order of a reduction cannot matter. */
static void fill(const operand *o, char *to, size_t bytes)
{
    static uint32_t state;
    const size_t step = o ? o->bytes : sizeof state;
    for (size_t i = 0; i < bytes; i += step) {
        state = state * 1664525 + 1013904223 + 2 * (uint32_t)rank;
        const int64_t whole = !o ? state : (state >> 20) % (o->kind == BOOLEAN ? 2 : 4);
        const double real = (double)whole - 4;
        const float narrow = (float)real;
        const void *value = step == sizeof real ? (const void *)&real : &narrow;
        memcpy(to + i, o && o->kind == REAL ? value : &whole, step);
    }
}

/* The padding of a pair is no part of a result. */
static void blank_padding(const trial *t, char *items, size_t bytes)
{
    MPI_Aint lowest, extent;
    int used;
    MPI_Type_get_extent(t->out.type, &lowest, &extent);
    MPI_Type_size(t->out.type, &used);
    const int gap = t->out.type == MPI_SHORT_INT ? (int)sizeof(short) : used;
    for (size_t i = 0; i < bytes && used < extent; i += (size_t)extent)
        memset(items + i + gap, 0, (size_t)(extent - used));
}

static void compare(trial t)
{
    const size_t bytes = (size_t)(t.units * SLOT_UNITS + 1) * UNIT_BYTES * (size_t)size;
    char *places[2];
    for (int i = 0; i < 2; i++) {
        fill(t.operand, wanted[i], bytes);
        places[i] = memcpy(got[i], wanted[i], bytes);
        if (on_device[i])
            device_copy(places[i] = on_device[i], got[i], bytes);
    }
    CHECK(make_call(&t, false, wanted[0], wanted[1]) == MPI_SUCCESS);
    SERVED(make_call(&t, true, places[0], places[1]));
    for (int i = 0; i < 2; i++)
        if (on_device[i])
            device_copy(got[i], on_device[i], bytes);
    if (t.operand) {
        blank_padding(&t, wanted[1], bytes);
        blank_padding(&t, got[1], bytes);
    }
    const size_t defined = t.collective == EXSCAN && rank == 0 ? 0 : bytes;
    if (memcmp(wanted[0], got[0], bytes) != 0 || memcmp(wanted[1], got[1], defined) != 0)
        fail("call %d differs: collective %d of %d units%s", served, t.collective, t.units,
             t.in_place ? ", in place" : "");
}

/* Four ints: plain, as one item, with gaps, out of order, and past the start of their extent. */
static void make_views(void)
{
    MPI_Datatype made[VIEWS], bare;
    MPI_Type_contiguous(4, MPI_INT, &made[1]);
    MPI_Type_vector(2, 1, 2, MPI_INT, &made[2]);
    MPI_Type_create_indexed_block(4, 1, (const int[]){3, 1, 0, 2}, MPI_INT, &made[3]);
    MPI_Type_create_indexed_block(1, 4, (const int[]){2}, MPI_INT, &bare);
    MPI_Type_create_resized(bare, 0, 4 * sizeof(int), &made[4]);
    MPI_Type_free(&bare);
    views[0] = (view){MPI_INT, 4};
    for (int i = 1; i < VIEWS; i++) {
        MPI_Type_commit(&made[i]);
        views[i] = (view){made[i], i == 2 ? 2 : 1};
    }
}

static void compare_movers(int units, int mixes)
{
    for (int c = 0; c < ALLREDUCE; c++) {
        for (int i = 0; i < 2 * mixes; i++) {
            const int mix = i / 2; /* In the first all ranks have plain ints. */
            compare((trial){c, units, (mix + c) % size, i % 2,
                            views[mix ? (mix + rank) % VIEWS : 0],
                            .out = views[mix ? (mix + 2 * rank + 1) % VIEWS : 0]});
        }
    }
}

static void compare_reduction(int c, int units, bool in_place, const operand *o, MPI_Op op)
{
    const view v = {o->type, 1};
    compare((trial){c, units, (units + in_place) % size, in_place, v, v, o, op});
}

static void compare_reducers(int units)
{
    const operand plain = {MPI_INT, INTEGER, 4}, complex = {MPI_C_DOUBLE_COMPLEX, REAL, 8},
                  pair = {MPI_LONG_INT, INTEGER, 8};
    for (int c = ALLREDUCE; c < COLLECTIVES; c++) {
        for (int in_place = 0; in_place < 2; in_place++) {
            compare_reduction(c, units, in_place, &plain, MPI_SUM);
            compare_reduction(c, units, in_place, &complex, MPI_SUM);
            compare_reduction(c, units, in_place, &pair, MPI_MAXLOC);
        }
    }
}

static void compare_operators(int collective)
{
    const MPI_Op operators[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_BAND,   MPI_BOR,
                                MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MINLOC, MPI_MAXLOC};
    const struct {
        operand operand;
        int first, end; /* Of the operators that apply. */
    } table[] = {{{MPI_SIGNED_CHAR, INTEGER, 1}, 0, 10}, {{MPI_UNSIGNED_SHORT, INTEGER, 2}, 0, 10},
                 {{MPI_INT, INTEGER, 4}, 0, 10},         {{MPI_UINT64_T, INTEGER, 8}, 0, 10},
                 {{MPI_AINT, INTEGER, 8}, 0, 7},         {{MPI_FLOAT, REAL, 4}, 0, 4},
                 {{MPI_DOUBLE, REAL, 8}, 0, 4},          {{MPI_DOUBLE_PRECISION, REAL, 8}, 0, 4},
                 {{MPI_C_FLOAT_COMPLEX, REAL, 4}, 0, 1}, {{MPI_BYTE, INTEGER, 1}, 4, 7},
                 {{MPI_C_BOOL, BOOLEAN, 1}, 7, 10},      {{MPI_SHORT_INT, INTEGER, 4}, 10, 12},
                 {{MPI_2INT, INTEGER, 4}, 10, 12},       {{MPI_FLOAT_INT, REAL, 4}, 10, 12},
                 {{MPI_DOUBLE_INT, REAL, 8}, 10, 12}};
    for (int i = 0; i < LENGTH(table); i++)
        for (int op = table[i].first; op < table[i].end; op++)
            compare_reduction(collective, 37, false, &table[i].operand, operators[op]);
}

static void compare_all(int operators_in)
{
    make_views();
    for (int i = 0; i < 3; i++) {
        const int units = (const int[]){0, 3, MOST_UNITS}[i];
        compare_movers(units, (const int[]){1, VIEWS + 1, 2}[i]);
        compare_reducers(units);
    }
    compare_operators(operators_in);
    for (int i = 1; i < VIEWS; i++)
        MPI_Type_free(&views[i].type);
}

void compare_on_host(void)
{
    compare_all(ALLREDUCE);
}

/* Rank 0 has both buffers on the device, rank 1 its input, and rank 2 its output. */
void compare_on_device(void)
{
    on_device[0] = rank % 3 != 2 ? device_allocate(ARENA) : NULL;
    on_device[1] = rank % 3 != 1 ? device_allocate(ARENA) : NULL;
    compare_all(LOCAL);
}
