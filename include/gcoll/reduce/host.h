/* Reductions on host memory: the kernels for each instruction set, and the choice among them.
 * Only a file that calls gcoll_host_reducer_ compiles the kernels. */
#ifndef GCOLL_REDUCE_HOST_H
#define GCOLL_REDUCE_HOST_H

#include "cpu.h"
#include "pass.h"

#define GCOLL_OWN_(name) gcoll_scalar_##name##_
#define GCOLL_WIDTH_ 1
#define GCOLL_TARGET_
#define GCOLL_REGISTER_ GCOLL_FLOAT_REGISTER_
#include "kernels.h"

#if defined(__x86_64__)

#define GCOLL_OWN_(name) gcoll_avx2_##name##_
#define GCOLL_WIDTH_ 32
#define GCOLL_TARGET_ __attribute__((target("avx2,f16c")))
#define GCOLL_REGISTER_ "x"
#define GCOLL_TAIL_ gcoll_scalar_kernel_
#define GCOLL_FROM_F16_ "vcvtph2ps {%1, %0|%0, %1}"
#define GCOLL_TO_F16_ "vcvtps2ph {$0, %1, %0|%0, %1, 0}"
#include "kernels.h"

#define GCOLL_OWN_(name) gcoll_avx512_##name##_
#define GCOLL_WIDTH_ 64
#define GCOLL_TARGET_ __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))
#define GCOLL_REGISTER_ "v"
#define GCOLL_TAIL_ gcoll_avx2_kernel_
#define GCOLL_FROM_F16_ "vcvtph2ps {%1, %0|%0, %1}"
#define GCOLL_TO_F16_ "vcvtps2ph {$0, %1, %0|%0, %1, 0}"
#include "kernels.h"

#elif defined(__aarch64__)

#define GCOLL_OWN_(name) gcoll_neon_##name##_
#define GCOLL_WIDTH_ 16
#define GCOLL_TARGET_
#define GCOLL_REGISTER_ "w"
#define GCOLL_TAIL_ gcoll_scalar_kernel_
#define GCOLL_FROM_F16_ "fcvtl %0.4s, %1.4h"
#define GCOLL_TO_F16_ "fcvtn %0.4h, %1.4s"
#include "kernels.h"

#endif

/* What runs passes with `isa`, or null if this processor lacks it. Slow: keep the answer. */
static inline gcoll_host_reduce_ gcoll_host_reducer_(gcoll_isa_ isa)
{
    if (!gcoll_cpu_has_(isa))
        return NULL;
    switch (isa) {
#if defined(__x86_64__)
    case GCOLL_ISA_AVX2_:
        return gcoll_avx2_reduce_;
    case GCOLL_ISA_AVX512_:
        return gcoll_avx512_reduce_;
#elif defined(__aarch64__)
    case GCOLL_ISA_NEON_:
        return gcoll_neon_reduce_;
#endif
    default:
        return gcoll_scalar_reduce_;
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
