/* The stand-in's copies. Each returns as early as the real driver may. */
#include "driver.h"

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

static CUresult run_copy(void *argument)
{
    const copy *c = argument;
    span target, source;
    TRY(find_ends(c->to, c->staged ? (uintptr_t)c->snapshot : c->from, c->bytes, &target, &source));
    memcpy(target.data, source.data, c->bytes);
    if ((target.kind >= MANAGED) != (source.kind >= MANAGED))
        gcoll_standin.bus_bytes += c->bytes;
    return CUDA_SUCCESS;
}

static CUresult start_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle,
                           bool asynchronous)
{
    CUstream stream;
    span target, source;
    TRY(find_stream(handle, &stream));
    TRY(find_ends(to, from, bytes, &target, &source));
    const bool to_host = target.kind < MANAGED, staged = source.kind == PAGEABLE && !to_host;
    copy *c = zeroed(sizeof *c + (staged ? bytes : 0));
    *c = (copy){to, from, bytes, staged};
    if (staged)
        memcpy(c->snapshot, source.data, bytes);
    enqueue(stream, run_copy, c);
    if (asynchronous)
        gcoll_standin.pageable_copies += target.kind == PAGEABLE || source.kind == PAGEABLE;
    const bool waits = asynchronous ? target.kind == PAGEABLE : to_host || source.kind == PINNED;
    return waits ? finish_stream(stream) : CUDA_SUCCESS;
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

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return cuMemcpy(to, from, bytes);
}
