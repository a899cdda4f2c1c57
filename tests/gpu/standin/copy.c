/* The stand-in's copies and fills. Each returns as early as the real driver may. */
#include "memory.h"
#include "stream.h"

typedef struct copy {
    CUdeviceptr to, from;
    size_t bytes;
    bool staged; /* The source was pageable, and `snapshot` holds what it had. */
    char snapshot[];
} copy;

static CUresult find_ends(CUdeviceptr to, CUdeviceptr from, size_t bytes, span *target,
                          span *source)
{
    const bool fits = find_span(to, bytes, target);
    if (!find_span(from, bytes, source) || !fits)
        return refuse(CUDA_ERROR_INVALID_VALUE, "a copy of %zu bytes is out of bounds", bytes);
    if (to < from + bytes && from < to + bytes)
        return refuse(CUDA_ERROR_INVALID_VALUE, "a copy's ends overlap");
    return CUDA_SUCCESS;
}

static CUresult do_copy(const copy *c)
{
    span target, source;
    TRY(find_ends(c->to, c->staged ? (uintptr_t)c->snapshot : c->from, c->bytes, &target, &source));
    memcpy(target.data, source.data, c->bytes);
    if ((target.kind >= MANAGED) != (source.kind >= MANAGED))
        gcoll_standin.bus_bytes += c->bytes;
    else if (target.kind >= MANAGED)
        gcoll_standin.copied_bytes += c->bytes;
    return CUDA_SUCCESS;
}

static pace run_copy(void *argument)
{
    ruin(do_copy(argument));
    return FINISHED;
}

static CUresult start_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle,
                           bool asynchronous)
{
    CUstream stream;
    span target, source;
    TRY(use_stream(handle, &stream));
    TRY(find_ends(to, from, bytes, &target, &source));
    const bool to_host = target.kind < MANAGED;
    const bool staged = source.kind == PAGEABLE && !to_host && !stream->capture;
    const size_t size = sizeof(copy) + (staged ? bytes : 0);
    copy *c = zeroed(size);
    *c = (copy){to, from, bytes, staged};
    if (staged)
        memcpy(c->snapshot, source.data, bytes);
    enqueue(stream, (work){run_copy, c, size, CHORE});
    if (asynchronous)
        gcoll_standin.pageable_copies += target.kind == PAGEABLE || source.kind == PAGEABLE;
    const bool finishes = to_host || source.kind == PINNED || target.in->sync_memops;
    const bool waits = asynchronous ? target.kind == PAGEABLE : finishes;
    return waits && !stream->capture ? wait_for(end_of(stream)) : CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(NEED_CONTEXT);
    return start_copy(to, from, bytes, stream, true);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER(NEED_CONTEXT);
    return start_copy(to, from, bytes, NULL, false);
}

typedef struct fill {
    CUdeviceptr to;
    size_t bytes;
    unsigned char value;
} fill;

static CUresult find_target(const fill *f, span *target)
{
    if (!find_span(f->to, f->bytes, target) || (f->bytes && target->kind == PAGEABLE))
        return refuse(CUDA_ERROR_INVALID_VALUE, "a fill of %zu bytes is out of bounds", f->bytes);
    return CUDA_SUCCESS;
}

static pace run_fill(void *argument)
{
    const fill *f = argument;
    span target;
    ruin(find_target(f, &target));
    if (!ruined() && f->bytes)
        memset(target.data, f->value, f->bytes);
    return FINISHED;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    ENTER(NEED_CONTEXT);
    const fill f = {to, bytes, value};
    span target;
    TRY(use_stream(stream, &stream));
    TRY(find_target(&f, &target));
    enqueue(stream, (work){run_fill, duplicate(&f, sizeof f), sizeof f, CHORE});
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes)
{
    return cuMemsetD8Async(to, value, bytes, NULL);
}
