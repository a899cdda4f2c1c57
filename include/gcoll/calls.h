/* The blocking calls, each a thin wrapper over gcoll_run. */
#ifndef GCOLL_CALLS_H
#define GCOLL_CALLS_H

#include "request.h"

static inline gcoll_status gcoll_call_(gcoll_team *team, gcoll_collective collective,
                                       const void *in, void *out, size_t count, gcoll_type type,
                                       gcoll_op op, int root)
{
    gcoll_args args;
    memset(&args, 0, sizeof args);
    args.collective = collective;
    args.in = in;
    args.out = out;
    args.count = count;
    args.type = type;
    args.op = op;
    args.root = root;
    GCOLL_TRY_(gcoll_team_usable_(team));
    return gcoll_run_(team, &args);
}

/** Gives every rank the reduction of all ranks' inputs, in the same bits. */
GCOLL_API gcoll_status gcoll_allreduce(gcoll_team *team, const void *in, void *out, size_t count,
                                       gcoll_type type, gcoll_op op)
{
    return gcoll_call_(team, GCOLL_ALLREDUCE, in, out, count, type, op, 0);
}

/** Gives the root the reduction of all ranks' inputs. The others' `out` is ignored. */
GCOLL_API gcoll_status gcoll_reduce(gcoll_team *team, const void *in, void *out, size_t count,
                                    gcoll_type type, gcoll_op op, int root)
{
    return gcoll_call_(team, GCOLL_REDUCE, in, out, count, type, op, root);
}

/** Gives rank r block r of the reduction. In place, `out` holds the whole input, and the result
 *  comes to its front. */
GCOLL_API gcoll_status gcoll_reduce_scatter(gcoll_team *team, const void *in, void *out,
                                            size_t count_per_rank, gcoll_type type, gcoll_op op)
{
    return gcoll_call_(team, GCOLL_REDUCE_SCATTER, in, out, count_per_rank, type, op, 0);
}

/** Sets inout[i] = in[i] op inout[i] on this rank alone. Each may be host or device memory. */
GCOLL_API gcoll_status gcoll_reduce_local(gcoll_team *team, const void *in, void *inout,
                                          size_t count, gcoll_type type, gcoll_op op)
{
    return gcoll_call_(team, GCOLL_REDUCE_LOCAL, in, inout, count, type, op, 0);
}

/** Gives every rank the root's buffer. */
GCOLL_API gcoll_status gcoll_bcast(gcoll_team *team, void *buffer, size_t count, gcoll_type type,
                                   int root)
{
    return gcoll_call_(team, GCOLL_BCAST, NULL, buffer, count, type, GCOLL_SUM, root);
}

/** Gives every rank all inputs, in rank order. In place, rank r's input is block r of `out`. */
GCOLL_API gcoll_status gcoll_allgather(gcoll_team *team, const void *in, void *out,
                                       size_t count_per_rank, gcoll_type type)
{
    return gcoll_call_(team, GCOLL_ALLGATHER, in, out, count_per_rank, type, GCOLL_SUM, 0);
}

/** Makes block s of rank r's input block r of rank s's output. */
GCOLL_API gcoll_status gcoll_alltoall(gcoll_team *team, const void *in, void *out,
                                      size_t count_per_rank, gcoll_type type)
{
    return gcoll_call_(team, GCOLL_ALLTOALL, in, out, count_per_rank, type, GCOLL_SUM, 0);
}

/** Returns once every rank has called it. */
GCOLL_API gcoll_status gcoll_barrier(gcoll_team *team)
{
    return gcoll_call_(team, GCOLL_BARRIER, NULL, NULL, 0, GCOLL_U8, GCOLL_SUM, 0);
}

/** Memory that peers reach without a copy, where the transport has such, and else plain memory.
 *  All ranks call it. It lasts until gcoll_free, or the end of the transport's last team. */
GCOLL_API gcoll_status gcoll_alloc(gcoll_team *team, size_t bytes, gcoll_memory memory,
                                   void **pointer)
{
    GCOLL_TRY_(gcoll_team_accepts_(team, pointer, "pointer"));
    if ((unsigned)memory > GCOLL_MEMORY_CUDA)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT, "%d is not a gcoll_memory",
                           (int)memory);
    const gcoll_source_ source = memory == GCOLL_MEMORY_CUDA        ? GCOLL_DEVICE_
                                 : team->engine->transport.allocate ? GCOLL_TRANSPORT_
                                                                    : GCOLL_ALLOCATOR_;
    return gcoll_hold_(team, source, gcoll_max_(bytes, 1), pointer);
}

/** Frees what gcoll_alloc gave, once no call uses it. Null is fine. */
GCOLL_API gcoll_status gcoll_free(gcoll_team *team, void *pointer)
{
    if (!team)
        return GCOLL_ERR_ARGUMENT;
    if (pointer && !gcoll_let_go_(team->engine, pointer))
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT,
                           "%p did not come from gcoll_alloc, or is freed already", pointer);
    return GCOLL_OK;
}

#endif
