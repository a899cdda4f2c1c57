/* What all of the stand-in's files share. One lock covers it all, and every entry point takes it.
 */
#ifndef STANDIN_DRIVER_H
#define STANDIN_DRIVER_H

#pragma GCC visibility push(default)
#include <cuda.h>

#include "standin.h"

extern standin_state gcoll_standin;

/* Older versions, which cuda.h hides. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device);
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *count);
#pragma GCC visibility pop

/* CUDA 12's headers declare the second version of this, but mean the first. */
#undef cuDeviceGetUuid
#define cuDeviceGetUuid cuDeviceGetUuid_v2

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* entry.c */

/* What an entry point needs. Each includes those before it. */
typedef enum need {
    NEED_NOTHING,
    NEED_INIT,
    NEED_CONTEXT,
    NEED_NO_CAPTURE /* It is "potentially unsafe", so the thread's capture mode must allow it. */
} need;

CUresult enter(need needed, const char *function);
void leave(const CUresult *entered);
size_t entries(void); /* How many calls there have been. */
void lock_driver(void);
void unlock_driver(void);

/* Says on stderr what the caller did wrong, and gives `result`. */
__attribute__((format(printf, 2, 3))) CUresult refuse(CUresult result, const char *format, ...);

/* Work has faulted, unless this is success: every later call that needs a context fails so. */
void ruin(CUresult result);
CUresult ruined(void);

void *zeroed(size_t bytes);
void *duplicate(const void *from, size_t bytes);
void count_creation(void);
uint64_t nanoseconds(void);

/* The seed's next number below `limit`. */
unsigned draw(unsigned limit);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const CUresult tried = (call);                                                             \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Holds the lock until the function returns, except while it waits for work. */
#define ENTER(needed)                                                                              \
    __attribute__((cleanup(leave))) const CUresult entered = enter(needed, __func__);              \
    TRY(entered)

/* context.c */

enum { MOST_PEERS = 64 };

struct CUctx_st {
    CUdevice device;
    int references; /* 0 once it is destroyed. */
    unsigned
        resets; /* A primary context returns after it is destroyed, but what it had does not. */
    CUstream legacy;
    CUcontext peers[MOST_PEERS]; /* Those whose memory its kernels may reach. */
    size_t peer_count;
    CUcontext next;
};

/* The context that a stream, an event or a module was made in. */
typedef struct owner {
    CUcontext context;
    unsigned resets;
} owner;

CUcontext current_context(void);
owner current_owner(void);
CUresult check_owner(owner o);
bool has_peer(CUcontext context, CUcontext peer);

/* rdma.c */

bool locate_for_nic(uint64_t address, size_t bytes, standin_place *out);

/* device.c */

CUresult check_device(CUdevice device);

/* Takes room for a block on the emptiest multiprocessor and gives that, or -1. */
int occupy(CUdevice device, unsigned threads);
void vacate(CUdevice device, int multiprocessor, unsigned threads);

#endif
