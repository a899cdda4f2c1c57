/* Launching the fused kernels, in order, and learning why they gave up. */
#ifndef GCOLL_CUDA_FUSED_H
#define GCOLL_CUDA_FUSED_H

#include "context.h"
#include "phases.h"

enum {
    GCOLL_FUSED_BLOCKS_ = 128,    /* The most in a grid. */
    GCOLL_FUSED_SLOT_ = 64 << 10, /* The most in an inbox. */
    GCOLL_FUSED_ALIGN_ = 128,     /* Of tiles. */
    GCOLL_FUSED_HALT_ = 1 << 30,  /* The host's stop word. A kernel's is 1 + a rank. */
    GCOLL_FUSED_PAGE_ = 1 << 16   /* A multiple of every page size. */
};

typedef struct gcoll_fused_ {
    gcoll_ptx_call_ call; /* What is the same in every one. */
    size_t ranks, blocks;
    gcoll_cuda_kernels_ kernels;
    /* The fault words are registered, not allocated, so that they outlast a destroyed context. */
    void *pages;
    uint32_t *faults;
    bool halted;              /* The host stopped the kernels before any gave up. */
    gcoll_cu_event_ launched; /* After the last kernel that went on a stream, */
    gcoll_cu_event_ captured; /* and after the last that went in a graph, */
    uint64_t capture;         /* in this capture, */
    gcoll_cu_stream_ stream;  /* by this stream. */
} gcoll_fused_;

/* The most blocks for each of the ranks that share a GPU. Blocks wait for each other, so all must
 * be resident at once. While they wait for the last rank, they also leave some multiprocessors
 * empty, as the kernel ahead of its own may need whole ones. A rank that is alone is bound by its
 * links, and leaves most of its GPU. */
static inline size_t gcoll_fused_blocks_(size_t multiprocessors, size_t sharers)
{
    if (sharers == 1)
        return gcoll_max_(multiprocessors / 2, 1);
    const size_t waiting = gcoll_max_(multiprocessors * 15 / 16 / (sharers - 1), 1);
    return gcoll_min_(2 * multiprocessors / sharers, waiting);
}

/* Cuts about `bytes` into inboxes, and gives the size of the workspace. */
static inline size_t gcoll_fused_lay_out_(gcoll_fused_ *f, size_t bytes)
{
    const size_t lines = bytes / (f->blocks * 2 * f->ranks) / GCOLL_FUSED_ALIGN_;
    f->call.slot = gcoll_min_(gcoll_max_(lines, 1) * GCOLL_FUSED_ALIGN_, GCOLL_FUSED_SLOT_);
    return f->blocks * (GCOLL_PTX_INBOX_ + 2 * f->ranks * f->call.slot);
}

/* This and the next two need the context entered. */
static inline gcoll_status gcoll_fused_open_(gcoll_cuda_ *cuda, gcoll_fused_ *f)
{
    const gcoll_cu_ *cu = &cuda->cu;
    gcoll_cu_address_ address = 0;
    GCOLL_TRY_(
        gcoll_cuda_load_kernels_(cu, &cuda->device.error, cuda->allocator, true, &f->kernels));
    GCOLL_TRY_(gcoll_cuda_make_event_(cuda, &f->launched));
    GCOLL_TRY_(gcoll_cuda_make_event_(cuda, &f->captured));
    f->pages = gcoll_allocate_zeroed_(cuda->allocator, (size_t)2 * GCOLL_FUSED_PAGE_);
    if (!f->pages)
        return GCOLL_FAIL_(&cuda->device.error, GCOLL_ERR_MEMORY,
                           "no memory for the fused kernels");
    void *page = (void *)gcoll_round_up_((uintptr_t)f->pages, GCOLL_FUSED_PAGE_);
    GCOLL_TRY_(
        gcoll_cuda_check_(cuda, "pin memory",
                          cu->MemHostRegister(page, GCOLL_FUSED_PAGE_, GCOLL_CU_REGISTER_MAPPED_)));
    f->faults = (uint32_t *)page;
    GCOLL_TRY_(gcoll_cuda_check_(cuda, "map pinned memory",
                                 cu->MemHostGetDevicePointer(&address, page, 0)));
    f->call.faults = address;
    return GCOLL_OK;
}

/* Undoes as much of opening as was done, but for releasing `pages`. */
static inline void gcoll_fused_close_(const gcoll_cu_ *cu, const gcoll_fused_ *f)
{
    if (f->faults)
        cu->MemHostUnregister(f->faults);
    if (f->captured)
        cu->EventDestroy(f->captured);
    if (f->launched)
        cu->EventDestroy(f->launched);
    if (f->kernels.module)
        cu->ModuleUnload(f->kernels.module);
}

/* The grid follows only from what all ranks have alike. A thread moves four units at a time. */
static inline gcoll_cu_result_ gcoll_fused_start_(const gcoll_cu_ *cu, const gcoll_fused_ *f,
                                                  const gcoll_fused_call_ *c, gcoll_ptx_call_ *p,
                                                  gcoll_cu_stream_ stream)
{
    const size_t units = (p->block + 15) / 16 * f->ranks;
    const size_t threads = gcoll_min_(gcoll_round_up_(units, 32), GCOLL_PTX_FUSED_THREADS_);
    size_t blocks = gcoll_min_((units - 1) / (4 * threads) + 1, f->blocks);
    p->tile = gcoll_min_(gcoll_round_up_((p->block - 1) / blocks + 1, GCOLL_FUSED_ALIGN_), p->slot);
    blocks = gcoll_min_(blocks, (p->block - 1) / p->tile + 1);
    p->timeout = gcoll_min_(c->timeout, INT64_MAX);
    p->signature = gcoll_fused_signature_(c);
    gcoll_cuda_operator_ o = gcoll_cuda_translate_(c->type, c->op, (int)f->ranks, UINT64_MAX);
    void *parameters[] = {&o.op, &o.ranks, &o.scaled, &o.flip, &o.limit, p};
    return cu->LaunchKernel(f->kernels.of_type[c->type], (unsigned)blocks, 1, 1, (unsigned)threads,
                            1, 1, 0, stream, parameters, NULL);
}

/* Launches behind the last kernel, whichever its stream. A capture cannot depend on what is outside
 * it, so there it is the last kernel of the same capture. */
static inline gcoll_status gcoll_fused_launch_(gcoll_cuda_ *cuda, gcoll_fused_ *f,
                                               const gcoll_fused_call_ *c, gcoll_ptx_call_ *p,
                                               gcoll_cu_stream_ stream)
{
    const gcoll_cu_ *cu = &cuda->cu;
    unsigned capturing = 0;
    uint64_t capture = 0;
    GCOLL_TRY_(gcoll_cuda_enter_(cuda));
    gcoll_cu_result_ result =
        cu->StreamGetCaptureInfo(stream, &capturing, &capture, NULL, NULL, NULL);
    gcoll_cu_event_ last = capturing ? f->captured : f->launched;
    if (result == GCOLL_CU_SUCCESS_ &&
        (!capturing || (f->stream && capture == f->capture && stream != f->stream)))
        result = cu->StreamWaitEvent(stream, last, 0);
    if (result == GCOLL_CU_SUCCESS_)
        result = gcoll_fused_start_(cu, f, c, p, stream);
    if (result == GCOLL_CU_SUCCESS_)
        result = GCOLL_CU_TWICE_(cu->EventRecord(last, stream));
    if (capturing && result == GCOLL_CU_SUCCESS_) {
        f->capture = capture;
        f->stream = stream;
    }
    return gcoll_cuda_leave_(
        cuda, gcoll_cuda_check_(cuda, "launch on the stream, which must be of the team's context",
                                result));
}

static inline bool gcoll_fused_busy_(gcoll_cuda_ *cuda, const gcoll_fused_ *f)
{
    if (!f->launched || gcoll_cuda_enter_(cuda) != GCOLL_OK)
        return false;
    gcoll_cu_result_ result = cuda->cu.EventQuery(f->launched);
    if (result != GCOLL_CU_SUCCESS_ && result != GCOLL_CU_NOT_READY_) /* As GCOLL_CU_TWICE_. */
        result = cuda->cu.EventQuery(f->launched);
    gcoll_cuda_leave_(cuda, GCOLL_OK);
    return result == GCOLL_CU_NOT_READY_;
}

/* Acquire: whoever stops the kernels writes the reason first. */
static inline uint32_t gcoll_fused_stop_word_(const gcoll_fused_ *f)
{
    return f->faults ? __atomic_load_n(&f->faults[GCOLL_PTX_STOP_], __ATOMIC_ACQUIRE) : 0;
}

static inline bool gcoll_fused_gave_up_(const gcoll_fused_ *f)
{
    const uint32_t stop = gcoll_fused_stop_word_(f);
    return stop && stop != GCOLL_FUSED_HALT_;
}

/* Any thread or signal handler may call it. */
static inline void gcoll_fused_halt_(gcoll_fused_ *f)
{
    uint32_t stop = gcoll_fused_stop_word_(f);
    if (stop)
        return;
    __atomic_store_n(&f->halted, true, __ATOMIC_RELAXED);
    __atomic_compare_exchange_n(&f->faults[GCOLL_PTX_STOP_], &stop, GCOLL_FUSED_HALT_, false,
                                __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static inline gcoll_status gcoll_fused_fault_(const gcoll_fused_ *f, gcoll_error_ *error, int *peer)
{
    static const struct {
        gcoll_status status;
        const char *before, *after; /* The rank. */
    } faults[] = {
        {GCOLL_ERR_MISMATCH, "found that rank",
         "is in another call; check that all ranks make the same calls in the same order"},
        {GCOLL_ERR_TIMEOUT, "timed out waiting for rank",
         "to launch its own; check that all ranks are alive, make the same calls and declare "
         "device memory alike, or raise the timeout"},
        {GCOLL_ERR_PEER, "found that rank", "had given up"}};
    if (!gcoll_fused_stop_word_(f))
        return GCOLL_OK;
    if (__atomic_load_n(&f->halted, __ATOMIC_RELAXED))
        return GCOLL_FAIL_(error, GCOLL_ERR_CANCELLED, "the team was aborted");
    for (int i = 0; i < GCOLL_PTX_OVERLAP_; i++) {
        *peer = (int)__atomic_load_n(&f->faults[i], __ATOMIC_RELAXED) - 1;
        if (*peer >= 0)
            return GCOLL_FAIL_(error, faults[i].status, "a fused kernel %s %d %s", faults[i].before,
                               *peer, faults[i].after);
    }
    return GCOLL_FAIL_(error, GCOLL_ERR_DEVICE,
                       "two fused kernels of one team ran at once; order the launch of a graph "
                       "with the team's other calls and graphs");
}

#endif
