/* What the stand-in's files share. One lock covers it all, and every entry point takes it. */
#ifndef STANDIN_DRIVER_H
#define STANDIN_DRIVER_H

#pragma GCC visibility push(default)
#include <cuda.h>

#include "standin.h"

extern standin_state gcoll_standin;
CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device);
#pragma GCC visibility pop

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* context.c */

struct CUctx_st {
    CUdevice device;
    int references; /* 0 once it is destroyed. */
    CUstream legacy;
    CUcontext next;
};

/* What an entry point needs. Each includes those before it. */
typedef enum need { NEED_NOTHING, NEED_INIT, NEED_CONTEXT } need;

CUresult enter(need needed);
void leave(const CUresult *entered);
CUcontext current_context(void);
void *zeroed(size_t bytes);

/* Says on stderr what the caller did wrong, and gives `result`. */
__attribute__((format(printf, 2, 3))) CUresult refuse(CUresult result, const char *format, ...);

/* A kernel has faulted: every later call that needs a context fails with `result`. */
void ruin(CUresult result);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const CUresult tried = (call);                                                             \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Holds the lock until the function returns. */
#define ENTER(needed)                                                                              \
    __attribute__((cleanup(leave))) const CUresult entered = enter(needed);                        \
    TRY(entered)

/* memory.c */

typedef enum memory_kind { PAGEABLE, PINNED, MANAGED, DEVICE } memory_kind;

typedef struct span {
    memory_kind kind;
    CUcontext context;
    char *data;  /* Where the bytes really are. */
    bool pooled; /* The driver names no context for it. */
} span;

/* False if the range starts in or just after an allocation, and does not end in it. */
bool find_span(CUdeviceptr address, size_t bytes, span *out);
void free_memory_of(CUcontext context);

/* stream.c */

/* Work gets a block from malloc, which is freed after it has run. */
typedef CUresult (*work)(void *argument);

/* Turns a handle into a stream of the current context. */
CUresult find_stream(CUstream handle, CUstream *out);
void enqueue(CUstream stream, work run, void *argument);
CUresult finish_stream(CUstream stream);
CUresult finish_context(CUcontext context);

#endif
