/* Copies blocks that gcoll cannot take where they lie to and from packed host memory. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "sides.h"

#if MPI_VERSION >= 4
#define SENDRECV PMPI_Sendrecv_c
typedef MPI_Count message_count;
#else
#define SENDRECV PMPI_Sendrecv
typedef int message_count;
#endif

typedef enum direction { PACK, UNPACK } direction;

static int copy(const member *m, direction d, uintptr_t theirs, void *ours, size_t bytes)
{
    void *from = d == PACK ? (void *)theirs : ours, *to = d == PACK ? ours : (void *)theirs;
    return error_of(m->alone, member_copy(m, from, to, bytes));
}

/* gcoll moves a pair's padding too, where the program may keep something else. */
static void copy_pairs(direction d, const basic *pair, const block *b, char *ours)
{
    const size_t value = gcoll_type_size(pair->type),
                 index = value > sizeof(int) ? value : sizeof(int);
    char *from = d == PACK ? (char *)b->address : ours, *to = d == PACK ? ours : (char *)b->address;
    for (MPI_Count i = 0; i < b->count; i++, from += b->layout.extent, to += b->layout.extent) {
        memcpy(to, from, value);
        memcpy(to + index, from + index, sizeof(int));
    }
}

/* A datatype of more packed bytes than an int counts. */
static MPI_Datatype long_run(size_t bytes)
{
    enum { PIECE = 1 << 30 };
    const int counts[] = {(int)(bytes / PIECE), (int)(bytes % PIECE)};
    const MPI_Aint offsets[] = {0, (MPI_Aint)(bytes - bytes % PIECE)};
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_PACKED}, run = MPI_DATATYPE_NULL;
    PMPI_Type_contiguous(PIECE, MPI_PACKED, &parts[0]);
    PMPI_Type_create_struct(2, counts, offsets, parts, &run);
    PMPI_Type_commit(&run);
    PMPI_Type_free(&parts[0]);
    return run;
}

/* A message to oneself packs as MPI_Pack does, but at any size. */
static int convert(const member *m, direction d, const block *b, void *ours)
{
    const bool is_long = b->elements > INT_MAX;
    void *starts[] = {(void *)b->address, ours};
    const message_count counts[] = {(message_count)b->count, is_long ? 1 : (int)b->elements};
    MPI_Datatype types[] = {b->type, is_long ? long_run(b->elements) : MPI_PACKED};
    const int from = d == UNPACK, to = d == PACK;
    const int error = SENDRECV(starts[from], counts[from], types[from], 0, m->tag, starts[to],
                               counts[to], types[to], 0, m->tag, m->aside, MPI_STATUS_IGNORE);
    if (is_long)
        PMPI_Type_free(&types[1]);
    return error;
}

static int move_on_host(const member *m, const side *s, direction d, const block *b, void *ours)
{
    if (!s->operand)
        return convert(m, d, b, ours);
    copy_pairs(d, s->operand, b, ours);
    return MPI_SUCCESS;
}

/* The bytes from a block's first to its last. */
static size_t find_span(const block *b, uintptr_t *first)
{
    MPI_Count lowest = 0, length = 0;
    PMPI_Type_get_true_extent_x(b->type, &lowest, &length);
    const MPI_Count reach = (b->count - 1) * b->layout.extent;
    *first = b->address + (uintptr_t)(lowest + (reach < 0 ? reach : 0));
    return (size_t)(length + (reach < 0 ? -reach : reach));
}

/* MPI may know nothing of device memory, so it works on a mirror of the block's span. */
static int move_with_gaps(const member *m, const side *s, direction d, block b, void *ours)
{
    uintptr_t first;
    const size_t span = find_span(&b, &first);
    if (member_probe(m, (void *)first, GCOLL_MEMORY_CUDA) != GCOLL_OK) {
        const int error = error_of(m->alone, member_probe(m, (void *)first, GCOLL_MEMORY_DETECT));
        return error ? error : move_on_host(m, s, d, &b, ours);
    }
    char *mirror = malloc(span);
    int error = mirror ? copy(m, PACK, first, mirror, span) : MPI_ERR_NO_MEM;
    b.address += (uintptr_t)mirror - first;
    if (!error)
        error = move_on_host(m, s, d, &b, ours);
    if (!error && d == UNPACK)
        error = copy(m, UNPACK, first, mirror, span);
    free(mirror);
    return error;
}

static size_t element_bytes(const side *s)
{
    return s->operand ? (size_t)s->layout.extent / s->operand->elements : 1;
}

static int move_blocks(const member *m, const side *s, direction d)
{
    char *ours = s->start;
    block b = {0};
    int error = MPI_SUCCESS;
    for (int i = 0; i < s->blocks && !error; i++) {
        block_next(m, s, i, &b);
        const size_t bytes = b.elements * element_bytes(s);
        if (!bytes)
            continue;
        error = b.layout.dense  ? copy(m, d, b.address, ours, bytes)
                : m->has_driver ? move_with_gaps(m, s, d, b, ours)
                                : move_on_host(m, s, d, &b, ours);
        ours += bytes;
    }
    return error;
}

int side_stage(const member *m, side *s, bool fill)
{
    size_t elements = 0;
    for (int i = 0; i < s->blocks; i++)
        if (__builtin_add_overflow(elements, s->counts ? s->counts[i] : s->own, &elements))
            elements = SIZE_MAX;
    size_t bytes;
    const bool too_long = __builtin_mul_overflow(elements, element_bytes(s), &bytes);
    s->displacements = NULL;
    s->start = too_long ? NULL : malloc(bytes ? bytes : 1);
    if (!s->start)
        return MPI_ERR_NO_MEM;
    return fill ? move_blocks(m, s, PACK) : MPI_SUCCESS;
}

int side_unstage(const member *m, const side *s)
{
    return move_blocks(m, s, UNPACK);
}
