/* Runs a pass on the host so that the thread's floating-point mode does not show in the result. */
#ifndef GCOLL_REDUCE_RUN_H
#define GCOLL_REDUCE_RUN_H

#include "cpu.h"
#include "pass.h"

/* Runs a pass on bytes [at, end) of its buffers, of which there is at least one. */
typedef void (*gcoll_kernel_)(const gcoll_pass_ *pass, size_t at, size_t end);

typedef float gcoll_any_float_ __attribute__((may_alias));
typedef uint32_t gcoll_any_word_ __attribute__((may_alias));

/* Whether an f32 is zero or within [2^-103, 2^127). The sum of two such is finite and not
 * subnormal, so of the whole mode only rounding bears on it. */
static inline bool gcoll_is_moderate_(const gcoll_any_float_ *number)
{
    const uint32_t magnitude = *(const gcoll_any_word_ *)number << 1;
    return magnitude - (24U << 24) < (230U << 24) || magnitude == 0;
}

/* Only rounding to nearest tells a quarter of the last place from three quarters. */
static inline bool gcoll_rounds_to_nearest_(void)
{
    const volatile float one = 1, down = one + 0x1p-25F, up = one + 0x3p-25F;
    return up > down;
}

/* Reading the mode takes longer than all the rest of the smallest sum, on which an allreduce's
 * latency is judged. This runs such a pass without it, or returns false. */
static inline bool gcoll_sum_few_(const gcoll_pass_ *pass)
{
    if (pass->count > 2 || pass->operands > 2 || pass->type != GCOLL_F32 || pass->op != GCOLL_SUM)
        return false;
    const gcoll_any_float_ *a = (const gcoll_any_float_ *)pass->in[0];
    const gcoll_any_float_ *b = (const gcoll_any_float_ *)pass->in[1];
    gcoll_any_float_ *out = (gcoll_any_float_ *)pass->out;
    const size_t last = pass->count - 1;
    if (!gcoll_is_moderate_(a) || !gcoll_is_moderate_(a + last) || !gcoll_is_moderate_(b) ||
        !gcoll_is_moderate_(b + last) || !gcoll_rounds_to_nearest_())
        return false;
    const float first_sum = a[0] + b[0], last_sum = a[last] + b[last];
    out[0] = first_sum;
    out[last] = last_sum;
    return true;
}

/* Runs all of a pass with `kernel`, and leaves the mode as it was. */
static inline void gcoll_run_pass_(const gcoll_pass_ *pass, gcoll_kernel_ kernel)
{
    if (__builtin_expect(gcoll_sum_few_(pass), 1))
        return;
    const uint32_t mode = gcoll_float_mode_();
    const bool foreign = (mode & GCOLL_MODE_CONTROL_) != GCOLL_MODE_IEEE_;
    if (foreign)
        gcoll_set_float_mode_(GCOLL_MODE_IEEE_);
    kernel(pass, 0, pass->count * gcoll_type_size(pass->type));
    if (foreign)
        gcoll_set_float_mode_(mode);
}

#endif
