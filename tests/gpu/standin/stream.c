/* The stand-in's streams and events. Work runs as late as it may: when something that is ordered
 * after it is synchronised, or has been queried several times. */
#include "driver.h"

enum { QUERIES_FOR_A_STEP = 3 };

/* The point in a stream after its first `count` tasks. */
typedef struct mark {
    CUstream stream;
    size_t count;
} mark;

typedef struct task {
    mark after;
    work run; /* May be null. */
    void *argument;
    struct task *next;
} task;

struct CUstream_st {
    CUcontext context;
    bool blocking; /* Ordered with the legacy stream. */
    bool destroyed;
    size_t issued, done, queries;
    task *first, *last;
    CUstream next;
};

struct CUevent_st {
    CUcontext context;
    mark recorded;
};

static CUstream streams; /* Never freed, since marks outlive them. */

static CUstream make_stream(bool blocking)
{
    CUstream stream = zeroed(sizeof *stream);
    *stream =
        (struct CUstream_st){.context = current_context(), .blocking = blocking, .next = streams};
    return streams = stream;
}

static mark end_of(CUstream stream)
{
    return (mark){stream, stream->issued};
}

static void append(CUstream stream, mark after, work run, void *argument)
{
    task *t = zeroed(sizeof *t);
    *t = (task){after, run, argument, NULL};
    *(stream->first ? &stream->last->next : &stream->first) = t;
    stream->last = t;
    stream->issued++;
}

/* The legacy stream waits for the blocking streams of its context, and they wait for it. */
static void order_implicitly(CUstream stream)
{
    CUstream legacy = stream->context->legacy;
    for (CUstream other = streams; other; other = other->next)
        if (other->context == stream->context && other->first &&
            (stream == legacy ? other->blocking : stream->blocking && other == legacy))
            append(stream, end_of(other), NULL, NULL);
}

void enqueue(CUstream stream, work run, void *argument)
{
    order_implicitly(stream);
    append(stream, (mark){NULL, 0}, run, argument);
}

static CUresult reach(mark m)
{
    CUresult result = CUDA_SUCCESS;
    while (m.stream && m.stream->done < m.count) {
        task *t = m.stream->first;
        if (result == CUDA_SUCCESS)
            result = reach(t->after);
        if (result == CUDA_SUCCESS && t->run)
            result = t->run(t->argument);
        m.stream->first = t->next;
        m.stream->done++;
        free(t->argument);
        free(t);
    }
    if (result != CUDA_SUCCESS)
        ruin(result);
    return result;
}

CUresult finish_stream(CUstream stream)
{
    return reach(end_of(stream));
}

CUresult finish_context(CUcontext context)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            TRY(finish_stream(stream));
    return CUDA_SUCCESS;
}

CUresult find_stream(CUstream handle, CUstream *out)
{
    CUcontext context = current_context();
    if (!context->legacy)
        context->legacy = make_stream(false);
    if (!handle || handle == CU_STREAM_LEGACY)
        handle = context->legacy;
    *out = handle;
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream == handle && !stream->destroyed && stream->context == context)
            return CUDA_SUCCESS;
    return refuse(CUDA_ERROR_INVALID_HANDLE, "that is no stream of the current context");
}

CUresult cuStreamCreate(CUstream *out, unsigned flags)
{
    ENTER(NEED_CONTEXT);
    *out = make_stream(!(flags & CU_STREAM_NON_BLOCKING));
    gcoll_standin.creations++;
    gcoll_standin.live++;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    stream->destroyed = true;
    gcoll_standin.live--;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    *status =
        gcoll_standin.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    if (stream->first && !gcoll_standin.stuck && ++stream->queries % QUERIES_FOR_A_STEP == 0)
        TRY(reach((mark){stream, stream->done + 1}));
    return stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    return finish_stream(stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    order_implicitly(stream);
    append(stream, event->recorded, NULL, NULL);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *out, unsigned flags)
{
    (void)flags;
    ENTER(NEED_CONTEXT);
    *out = zeroed(sizeof **out);
    (*out)->context = current_context();
    gcoll_standin.creations++;
    gcoll_standin.live++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER(NEED_INIT);
    free(event);
    gcoll_standin.live--;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    if (event->context != stream->context)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "an event and a stream of two contexts");
    enqueue(stream, NULL, NULL);
    event->recorded = end_of(stream);
    return CUDA_SUCCESS;
}
