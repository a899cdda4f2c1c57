/* The stand-in's start-up, lock, errors and chance. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "stream.h"

standin_state gcoll_standin = {.locate = locate_for_nic,
                               .version = 13000,
                               .capability = 90,
                               .devices = STANDIN_DEVICES,
                               .multiprocessors = 4};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUresult fault;
static size_t calls;
static uint64_t seed, chance;

CUresult refuse(CUresult result, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "stand-in libcuda: %s\n", text);
    gcoll_standin.refusals++;
    return result;
}

void ruin(CUresult result)
{
    if (fault == CUDA_SUCCESS)
        fault = result;
}

CUresult ruined(void)
{
    return fault;
}

void *zeroed(size_t bytes)
{
    void *pointer = calloc(1, bytes ? bytes : 1);
    if (!pointer)
        abort();
    return pointer;
}

void *duplicate(const void *from, size_t bytes)
{
    return bytes ? memcpy(zeroed(bytes), from, bytes) : NULL;
}

void count_creation(void)
{
    gcoll_standin.creations++;
    gcoll_standin.live++;
}

uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A counter, scrambled so that neighbouring seeds have nothing in common. */
unsigned draw(unsigned limit)
{
    uint64_t x = chance += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (unsigned)((x >> 32) * limit >> 32);
}

void lock_driver(void)
{
    pthread_mutex_lock(&lock);
}

void unlock_driver(void)
{
    pthread_mutex_unlock(&lock);
}

size_t entries(void)
{
    return calls;
}

CUresult enter(need needed, const char *function)
{
    lock_driver();
    calls++;
    if (seed != gcoll_standin.seed) {
        chance = seed = gcoll_standin.seed;
        restart_scheduler();
    }
    if (gcoll_standin.fails && gcoll_standin.fails(function))
        return CUDA_ERROR_UNKNOWN;
    if (needed >= NEED_INIT && !gcoll_standin.inits)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (needed < NEED_CONTEXT)
        return CUDA_SUCCESS;
    if (!current_context())
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
    TRY(check_owner(current_owner()));
    TRY(fault);
    return needed == NEED_NO_CAPTURE ? check_capture_mode() : CUDA_SUCCESS;
}

void leave(const CUresult *entered)
{
    (void)entered;
    unlock_driver();
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEED_NOTHING);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (!gcoll_standin.inits++ && blocking && !strcmp(blocking, "1"))
        gcoll_standin.launch_blocking = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(NEED_NOTHING);
    *version = gcoll_standin.version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAME(result)                                                                               \
    case result:                                                                                   \
        *name = #result;                                                                           \
        return CUDA_SUCCESS
    switch (error) {
        NAME(CUDA_SUCCESS);
        NAME(CUDA_ERROR_INVALID_VALUE);
        NAME(CUDA_ERROR_OUT_OF_MEMORY);
        NAME(CUDA_ERROR_NOT_INITIALIZED);
        NAME(CUDA_ERROR_INVALID_DEVICE);
        NAME(CUDA_ERROR_INVALID_CONTEXT);
        NAME(CUDA_ERROR_MAP_FAILED);
        NAME(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        NAME(CUDA_ERROR_INVALID_PTX);
        NAME(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
        NAME(CUDA_ERROR_INVALID_HANDLE);
        NAME(CUDA_ERROR_ILLEGAL_STATE);
        NAME(CUDA_ERROR_NOT_FOUND);
        NAME(CUDA_ERROR_NOT_READY);
        NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
        NAME(CUDA_ERROR_CONTEXT_IS_DESTROYED);
        NAME(CUDA_ERROR_TOO_MANY_PEERS);
        NAME(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
        NAME(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
        NAME(CUDA_ERROR_ILLEGAL_INSTRUCTION);
        NAME(CUDA_ERROR_MISALIGNED_ADDRESS);
        NAME(CUDA_ERROR_NOT_SUPPORTED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_MERGE);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        NAME(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        NAME(CUDA_ERROR_CAPTURED_EVENT);
        NAME(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
        NAME(CUDA_ERROR_UNKNOWN);
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}
