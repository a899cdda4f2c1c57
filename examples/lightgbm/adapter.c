/* LightGBM's two collectives, reduce-scatter and allgather, on a team. Its C header gives them as
 * void pointers; their types are in its C++ header meta.h. All their sizes are in bytes. */
#include "adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <LightGBM/c_api.h>

typedef void (*reduce_function)(const char *in, char *inout, int type_size, int32_t bytes);

typedef struct reduction {
    reduce_function reduce;
    int type_size;
    size_t element_size;
} reduction;

/* The callbacks get no pointer of ours. LightGBM keeps a network for each thread, so this does. */
static _Thread_local gcoll_team *attached;

/* A callback can report no failure, and LightGBM would go on with whatever its buffer holds. */
static _Noreturn void give_up(const char *why)
{
    fprintf(stderr, "LightGBM's network failed on rank %d: %s\n", gcoll_team_rank(attached), why);
    exit(EXIT_FAILURE);
}

/* Each block's count, and then each one's displacement, in elements. */
static size_t *lay_out(const int32_t *starts, const int32_t *lengths, int blocks,
                       size_t element_size)
{
    size_t *layout = calloc(2 * (size_t)blocks, sizeof *layout);
    if (!layout)
        give_up("out of memory");
    for (int i = 0; i < blocks; i++) {
        layout[i] = (size_t)lengths[i] / element_size;
        layout[blocks + i] = (size_t)starts[i] / element_size;
    }
    return layout;
}

/* The reducers of quantized histograms take two values at a time, and overrun an odd count. So
 * blocks that hold whole pairs are cut only between pairs. */
static size_t element_size_of(int type_size, const int32_t *lengths, int blocks)
{
    for (int i = 0; i < blocks; i++)
        if (lengths[i] / type_size % 2)
            return (size_t)type_size;
    return 2 * (size_t)type_size;
}

static void apply(const void *in, void *inout, size_t count, void *context)
{
    const reduction *r = context;
    r->reduce(in, inout, r->type_size, (int32_t)(count * r->element_size));
}

/* `reduce` is a C++ reference, which is passed as a pointer. `out` may be `in`. */
static void reduce_scatter(char *in, int32_t in_bytes, int type_size, const int32_t *starts,
                           const int32_t *lengths, int blocks, char *out, int32_t out_bytes,
                           const reduce_function *reduce)
{
    (void)in_bytes, (void)out_bytes;
    reduction r = {*reduce, type_size, element_size_of(type_size, lengths, blocks)};
    size_t *layout = lay_out(starts, lengths, blocks, r.element_size);
    const gcoll_reducer reducer = {
        .apply = apply, .context = &r, .element_size = r.element_size, .commutative = true};
    const gcoll_args args = {.collective = GCOLL_REDUCE_SCATTERV,
                             .reducer = &reducer,
                             .memory = GCOLL_MEMORY_HOST,
                             .in = in == out ? GCOLL_IN_PLACE : in,
                             .in_counts = layout,
                             .in_displacements = layout + blocks,
                             .out = out};
    if (gcoll_run(attached, &args) != GCOLL_OK)
        give_up(gcoll_team_error(attached));
    free(layout);
}

/* `in` may be the front of `out`, where rank 0's block belongs, so it moves to its place first. */
static void allgather(char *in, int32_t in_bytes, const int32_t *starts, const int32_t *lengths,
                      int blocks, char *out, int32_t out_bytes)
{
    (void)out_bytes;
    if (in_bytes)
        memmove(out + starts[gcoll_team_rank(attached)], in, (size_t)in_bytes);
    size_t *layout = lay_out(starts, lengths, blocks, 1);
    const gcoll_args args = {.collective = GCOLL_ALLGATHERV,
                             .type = GCOLL_U8,
                             .memory = GCOLL_MEMORY_HOST,
                             .in = GCOLL_IN_PLACE,
                             .out = out,
                             .out_counts = layout,
                             .out_displacements = layout + blocks};
    if (gcoll_run(attached, &args) != GCOLL_OK)
        give_up(gcoll_team_error(attached));
    free(layout);
}

int lightgbm_attach(gcoll_team *team)
{
    attached = team;
    /* ISO C turns a function's address into a void pointer only by way of an integer. */
    return LGBM_NetworkInitWithFunctions(gcoll_team_size(team), gcoll_team_rank(team),
                                         (void *)(uintptr_t)reduce_scatter,
                                         (void *)(uintptr_t)allgather);
}

int lightgbm_detach(void)
{
    attached = NULL;
    return LGBM_NetworkFree();
}
