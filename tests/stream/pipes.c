#include "pipes.h"

struct pipes pipes;

static int rank_of(const void *context)
{
    return (int)((const bool *)context - pipes.closed);
}

/* How many bytes a call moves, from `position` in a circular buffer. */
static size_t portion(size_t bytes, size_t ready, size_t position, int calls)
{
    if (!bytes)
        cr_assert_fail("a call for no bytes");
    if (pipes.stutter && calls % 3 == 0)
        return 0;
    bytes = gcoll_min_(gcoll_min_(bytes, ready), pipes.capacity - position % pipes.capacity);
    return pipes.step ? gcoll_min_(bytes, pipes.step) : bytes;
}

static ptrdiff_t pipe_read(void *context, int peer, void *data, size_t bytes)
{
    one_way *way = &pipes.ways[peer][rank_of(context)];
    pipes.strays += way->absent;
    if (way->absent || (pipes.closed[peer] && way->read == way->written))
        return -1;
    bytes = portion(bytes, way->written - way->read, way->read, ++way->reads);
    if (bytes)
        memcpy(data, way->data + way->read % pipes.capacity, bytes);
    if ((uintptr_t)data - (uintptr_t)pipes.spot < 1 << 20)
        pipes.straight += bytes;
    way->read += bytes;
    return (ptrdiff_t)bytes;
}

static ptrdiff_t pipe_write(void *context, int peer, const void *data, size_t bytes)
{
    one_way *way = &pipes.ways[rank_of(context)][peer];
    pipes.strays += way->absent;
    if (way->absent || pipes.closed[peer])
        return -1;
    if (!way->data)
        way->data = malloc(pipes.capacity);
    bytes =
        portion(bytes, pipes.capacity - (way->written - way->read), way->written, ++way->writes);
    memcpy(way->data + way->written % pipes.capacity, data, bytes);
    way->written += bytes;
    return (ptrdiff_t)bytes;
}

static gcoll_status pipe_close(void *context)
{
    const bool again = *(bool *)context;
    *(bool *)context = true;
    return again || !pipes.stutter ? GCOLL_OK : GCOLL_IN_PROGRESS;
}

void pipes_free(void)
{
    for (int i = 0; i < PIPE_RANKS * PIPE_RANKS; i++)
        free(pipes.ways[i / PIPE_RANKS][i % PIPE_RANKS].data);
    memset(&pipes, 0, sizeof pipes);
}

void pipes_reset(size_t capacity, size_t step)
{
    pipes_free();
    pipes.capacity = capacity;
    pipes.step = step;
}

gcoll_streams pipes_streams(int rank, int size)
{
    return (gcoll_streams){.size = size,
                           .context = &pipes.closed[rank],
                           .read = pipe_read,
                           .write = pipe_write,
                           .close = pipe_close};
}

gcoll_transport pipes_open(int rank, int size, const gcoll_config *config)
{
    const gcoll_streams streams = pipes_streams(rank, size);
    gcoll_transport transport;
    cr_assert_eq(gcoll_stream_open(&streams, config, &transport), GCOLL_OK);
    return transport;
}
