/* Runs a pass with a caller's own reducer. */
#ifndef GCOLL_REDUCE_CUSTOM_H
#define GCOLL_REDUCE_CUSTOM_H

#include "../os/libc.h"
#include "pass.h"

/* out = in[0] op (in[1] op (in[2] ...)), on host memory. `apply` takes the lower ranks on its left
 * and writes on its right, so folding from the right keeps rank order. `spare` has room for the
 * pass's elements, and is touched only if `out` is an operand other than the last. The pass's type
 * and operator are ignored. */
static inline void gcoll_reduce_custom_(const gcoll_reducer *reducer, const gcoll_pass_ *pass,
                                        void *spare)
{
    const size_t bytes = pass->count * reducer->element_size;
    const int last = pass->operands - 1;
    void *result = pass->out;
    for (int k = 0; k < last; k++)
        if (pass->in[k] == pass->out)
            result = spare;
    if (result != pass->in[last])
        memcpy(result, pass->in[last], bytes);
    for (int k = last - 1; k >= 0; k--)
        reducer->apply(pass->in[k], result, pass->count, reducer->context);
    if (result != pass->out)
        memcpy(pass->out, result, bytes);
}

#endif
