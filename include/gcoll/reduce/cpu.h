/* What the host's kernels need of the processor: its instruction sets and its IEEE 754 mode. */
#ifndef GCOLL_REDUCE_CPU_H
#define GCOLL_REDUCE_CPU_H

#include "../types.h"

/* Instruction sets. Of those that a processor has, the last is the best. */
typedef enum gcoll_isa_ {
    GCOLL_ISA_SCALAR_,
    GCOLL_ISA_AVX2_,   /* With F16C. */
    GCOLL_ISA_AVX512_, /* F, DQ, BW and VL. */
    GCOLL_ISA_NEON_,
    GCOLL_ISA_COUNT_
} gcoll_isa_;

static inline const char *gcoll_isa_name_(gcoll_isa_ isa)
{
    static const char *const names[] = {"scalar", "avx2", "avx512", "neon"};
    return (unsigned)isa < GCOLL_ISA_COUNT_ ? names[isa] : "unknown";
}

/* Each architecture gives gcoll_cpu_has_ and the asm constraint for a float, and reads and writes
 * the thread's floating-point mode. With its GCOLL_MODE_CONTROL_ bits equal to GCOLL_MODE_IEEE_,
 * arithmetic rounds to nearest even, keeps subnormals and never traps. A write clobbers memory, so
 * that no load or store of a kernel, and thus none of its arithmetic, moves across it. */

#if defined(__x86_64__)

#define GCOLL_FLOAT_REGISTER_ "x"
enum { GCOLL_MODE_CONTROL_ = 0xffc0, GCOLL_MODE_IEEE_ = 0x1f80 };

static inline uint32_t gcoll_float_mode_(void)
{
    uint32_t mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode;
}

static inline void gcoll_set_float_mode_(uint32_t mode)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

typedef struct gcoll_registers_ {
    uint32_t a, b, c, d;
} gcoll_registers_;

static inline gcoll_registers_ gcoll_cpuid_(uint32_t leaf)
{
    gcoll_registers_ r;
    __asm__ volatile("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(0));
    return r;
}

static inline bool gcoll_cpu_has_(gcoll_isa_ isa)
{
    if (isa != GCOLL_ISA_AVX2_ && isa != GCOLL_ISA_AVX512_)
        return isa == GCOLL_ISA_SCALAR_;
    const uint32_t basics = 7U << 27; /* OSXSAVE, AVX and F16C. */
    if (gcoll_cpuid_(0).a < 7 || (gcoll_cpuid_(1).c & basics) != basics)
        return false;
    /* The operating system must also save the registers that these instructions use. */
    const uint32_t features = isa == GCOLL_ISA_AVX2_ ? 1U << 5 : 1U << 5 | 3U << 16 | 3U << 30;
    const uint32_t registers = isa == GCOLL_ISA_AVX2_ ? 0x06 : 0xe6;
    uint32_t saved;
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    return (gcoll_cpuid_(7).b & features) == features && (saved & registers) == registers;
}

#elif defined(__aarch64__)

#define GCOLL_FLOAT_REGISTER_ "w"
enum { GCOLL_MODE_CONTROL_ = 0x07ffffff, GCOLL_MODE_IEEE_ = 0 };

static inline uint32_t gcoll_float_mode_(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
}

static inline void gcoll_set_float_mode_(uint32_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
}

static inline bool gcoll_cpu_has_(gcoll_isa_ isa)
{
    return isa == GCOLL_ISA_SCALAR_ || isa == GCOLL_ISA_NEON_;
}

#else

/* The mode stays the caller's: <fenv.h> would need a library, and knows no flush-to-zero. */

#define GCOLL_FLOAT_REGISTER_ "m"
enum { GCOLL_MODE_CONTROL_ = 0, GCOLL_MODE_IEEE_ = 0 };

static inline uint32_t gcoll_float_mode_(void)
{
    return GCOLL_MODE_IEEE_;
}

static inline void gcoll_set_float_mode_(uint32_t mode)
{
    (void)mode;
}

static inline bool gcoll_cpu_has_(gcoll_isa_ isa)
{
    return isa == GCOLL_ISA_SCALAR_;
}

#endif

#endif
