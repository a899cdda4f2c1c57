/* The barriers between a CPU and a NIC. Those between threads do not order device memory. */
#ifndef GCOLL_TRANSPORT_MLX5_FENCE_H
#define GCOLL_TRANSPORT_MLX5_FENCE_H

#if defined(__x86_64__)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it must be a bare string */
#define GCOLL_MLX5_FENCE_(x86, arm) __asm__ volatile(x86 ::: "memory")
enum { GCOLL_MLX5_HAS_FENCES_ = 1 };
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define GCOLL_MLX5_FENCE_(x86, arm) __asm__ volatile(arm ::: "memory")
enum { GCOLL_MLX5_HAS_FENCES_ = 1 };
#else
#define GCOLL_MLX5_FENCE_(x86, arm) (void)0
enum { GCOLL_MLX5_HAS_FENCES_ = 0 }; /* The direct path is then refused. */
#endif

/* The NIC sees earlier stores to memory before later ones. */
static inline void gcoll_mlx5_publish_(void)
{
    GCOLL_MLX5_FENCE_("", "dmb oshst");
}

/* Later loads and stores come after earlier loads of what the NIC wrote. */
static inline void gcoll_mlx5_observe_(void)
{
    GCOLL_MLX5_FENCE_("lfence", "dmb oshld");
}

/* Earlier stores, those to a write-combining register too, leave before later ones. */
static inline void gcoll_mlx5_flush_(void)
{
    GCOLL_MLX5_FENCE_("sfence", "dsb st");
}

#undef GCOLL_MLX5_FENCE_

#endif
