/* Reductions on host memory: the kernels for each instruction set, and the choice among them.
 * Only a file that calls gcoll_host_reducer_ compiles the kernels. */
#ifndef GCOLL_REDUCE_HOST_H
#define GCOLL_REDUCE_HOST_H

#include "cpu.h"
#include "pass.h"

#define GCOLL_OWN_(name) gcoll_scalar_##name##_
#define GCOLL_WIDTH_ 1
#define GCOLL_TARGET_
#define GCOLL_REGISTER_ "r"
#include "kernels.h"

/* Runs a pass in IEEE mode: whole vectors of `width` bytes by `kernel`, the rest by elements. */
static inline void gcoll_run_kernel_(const gcoll_pass_ *pass, gcoll_kernel_ kernel, size_t width)
{
    const size_t bytes = pass->count * gcoll_type_size(pass->type), whole = bytes & ~(width - 1);
    const uint32_t mode = gcoll_float_mode_();
    const bool foreign = (mode & GCOLL_MODE_CONTROL_) != GCOLL_MODE_IEEE_;
    if (foreign)
        gcoll_set_float_mode_(GCOLL_MODE_IEEE_);
    if (whole > 0)
        kernel(pass, 0, whole);
    if (whole < bytes)
        gcoll_scalar_kernel_(pass)(pass, whole, bytes);
    if (foreign)
        gcoll_set_float_mode_(mode);
}

static inline void gcoll_reduce_scalar_(const gcoll_pass_ *pass)
{
    gcoll_run_kernel_(pass, gcoll_scalar_kernel_(pass), 1);
}

#if defined(__x86_64__)

#define GCOLL_OWN_(name) gcoll_avx2_##name##_
#define GCOLL_WIDTH_ 32
#define GCOLL_TARGET_ __attribute__((target("avx2,f16c")))
#define GCOLL_REGISTER_ "x"
#define GCOLL_FROM_F16_ "vcvtph2ps {%1, %0|%0, %1}"
#define GCOLL_TO_F16_ "vcvtps2ph {$0, %1, %0|%0, %1, 0}"
#include "kernels.h"

#define GCOLL_OWN_(name) gcoll_avx512_##name##_
#define GCOLL_WIDTH_ 64
#define GCOLL_TARGET_ __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))
#define GCOLL_REGISTER_ "v"
#define GCOLL_FROM_F16_ "vcvtph2ps {%1, %0|%0, %1}"
#define GCOLL_TO_F16_ "vcvtps2ph {$0, %1, %0|%0, %1, 0}"
#include "kernels.h"

static inline void gcoll_reduce_avx2_(const gcoll_pass_ *pass)
{
    gcoll_run_kernel_(pass, gcoll_avx2_kernel_(pass), sizeof(gcoll_avx2_words_));
}

static inline void gcoll_reduce_avx512_(const gcoll_pass_ *pass)
{
    gcoll_run_kernel_(pass, gcoll_avx512_kernel_(pass), sizeof(gcoll_avx512_words_));
}

#elif defined(__aarch64__)

#define GCOLL_OWN_(name) gcoll_neon_##name##_
#define GCOLL_WIDTH_ 16
#define GCOLL_TARGET_
#define GCOLL_REGISTER_ "w"
#define GCOLL_FROM_F16_ "fcvtl %0.4s, %1.4h"
#define GCOLL_TO_F16_ "fcvtn %0.4h, %1.4s"
#include "kernels.h"

static inline void gcoll_reduce_neon_(const gcoll_pass_ *pass)
{
    gcoll_run_kernel_(pass, gcoll_neon_kernel_(pass), sizeof(gcoll_neon_words_));
}

#endif

/* What runs passes with `isa`, or null if this processor lacks it. Asking is slow: keep the answer.
 */
static inline gcoll_host_reduce_ gcoll_host_reducer_(gcoll_isa_ isa)
{
    if (!gcoll_cpu_has_(isa))
        return NULL;
    switch (isa) {
#if defined(__x86_64__)
    case GCOLL_ISA_AVX2_:
        return gcoll_reduce_avx2_;
    case GCOLL_ISA_AVX512_:
        return gcoll_reduce_avx512_;
#elif defined(__aarch64__)
    case GCOLL_ISA_NEON_:
        return gcoll_reduce_neon_;
#endif
    default:
        return gcoll_reduce_scalar_;
    }
}

/* The fastest instruction set that this processor has. */
static inline gcoll_isa_ gcoll_best_isa_(void)
{
    int isa = GCOLL_ISA_COUNT_ - 1;
    while (!gcoll_cpu_has_((gcoll_isa_)isa))
        isa--;
    return (gcoll_isa_)isa;
}

#endif
