/* The blocking calls, each a thin wrapper over gcoll_run. */
#ifndef GCOLL_CALLS_H
#define GCOLL_CALLS_H

#include "request.h"

static inline gcoll_args gcoll_args_of_(gcoll_collective collective, const void *in, void *out,
                                        size_t count, gcoll_type type, gcoll_op op, int root)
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
    return args;
}

static inline gcoll_status gcoll_call_with_(gcoll_team *team, const gcoll_args *args)
{
    GCOLL_TRY_(gcoll_team_usable_(team));
    return team->engine->code.run(team, args, false);
}

/* A plain call: one with no other arguments. A spare request whose last was like it is ready. */
static inline gcoll_status gcoll_call_(gcoll_team *team, gcoll_collective collective,
                                       const void *in, void *out, size_t count, gcoll_type type,
                                       gcoll_op op, int root)
{
    GCOLL_TRY_(gcoll_team_usable_(team));
    gcoll_request *r = *gcoll_home_of_(team, collective, count, op, (uint32_t)root);
    if (r && r->plain && r->team == team && r->args.collective == collective &&
        r->args.count == count && r->args.type == type && r->args.op == op &&
        r->args.root == root && (r->args.in == GCOLL_IN_PLACE) == (in == GCOLL_IN_PLACE))
        return team->engine->code.repeat(r, in, out);
    const gcoll_args args = gcoll_args_of_(collective, in, out, count, type, op, root);
    /* A scatter's request keeps its buffers the other way round. */
    return team->engine->code.run(team, &args, collective != GCOLL_SCATTER);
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

/** Gives the root all inputs, in rank order. The others' `out` is ignored. In place, the root's
 * input is its block of `out`. */
GCOLL_API gcoll_status gcoll_gather(gcoll_team *team, const void *in, void *out,
                                    size_t count_per_rank, gcoll_type type, int root)
{
    return gcoll_call_(team, GCOLL_GATHER, in, out, count_per_rank, type, GCOLL_SUM, root);
}

/** Gives rank r block r of the root's input. The others' `in` is ignored. With GCOLL_IN_PLACE as
 * the root's `out`, its block stays where it is. */
GCOLL_API gcoll_status gcoll_scatter(gcoll_team *team, const void *in, void *out,
                                     size_t count_per_rank, gcoll_type type, int root)
{
    return gcoll_call_(team, GCOLL_SCATTER, in, out, count_per_rank, type, GCOLL_SUM, root);
}

/** Gives rank r the reduction of the inputs of ranks 0 to r. */
GCOLL_API gcoll_status gcoll_scan(gcoll_team *team, const void *in, void *out, size_t count,
                                  gcoll_type type, gcoll_op op)
{
    return gcoll_call_(team, GCOLL_SCAN, in, out, count, type, op, 0);
}

/** Gives rank r the reduction of the inputs of ranks 0 to r - 1. Rank 0's `out` is not written. */
GCOLL_API gcoll_status gcoll_exscan(gcoll_team *team, const void *in, void *out, size_t count,
                                    gcoll_type type, gcoll_op op)
{
    return gcoll_call_(team, GCOLL_EXSCAN, in, out, count, type, op, 0);
}

/* ---- The v forms. Each rank's block has a count and a displacement, both in elements. Null
 * displacements put the blocks end to end. Blocks that are written must not overlap. ---- */

/** gcoll_allgather, with the same `counts` on all ranks. */
GCOLL_API gcoll_status gcoll_allgatherv(gcoll_team *team, const void *in, void *out,
                                        const size_t *counts, const size_t *displacements,
                                        gcoll_type type)
{
    gcoll_args args = gcoll_args_of_(GCOLL_ALLGATHERV, in, out, 0, type, GCOLL_SUM, 0);
    args.out_counts = counts;
    args.out_displacements = displacements;
    return gcoll_call_with_(team, &args);
}

/** gcoll_reduce_scatter, with the same `counts` on all ranks. */
GCOLL_API gcoll_status gcoll_reduce_scatterv(gcoll_team *team, const void *in, const size_t *counts,
                                             const size_t *displacements, void *out,
                                             gcoll_type type, gcoll_op op)
{
    gcoll_args args = gcoll_args_of_(GCOLL_REDUCE_SCATTERV, in, out, 0, type, op, 0);
    args.in_counts = counts;
    args.in_displacements = displacements;
    return gcoll_call_with_(team, &args);
}

/** gcoll_alltoall, in which rank r's in_counts[s] is rank s's out_counts[r]. In place, the output's
 *  counts and displacements serve for both. */
GCOLL_API gcoll_status gcoll_alltoallv(gcoll_team *team, const void *in, const size_t *in_counts,
                                       const size_t *in_displacements, void *out,
                                       const size_t *out_counts, const size_t *out_displacements,
                                       gcoll_type type)
{
    gcoll_args args = gcoll_args_of_(GCOLL_ALLTOALLV, in, out, 0, type, GCOLL_SUM, 0);
    args.in_counts = in_counts;
    args.in_displacements = in_displacements;
    args.out_counts = out_counts;
    args.out_displacements = out_displacements;
    return gcoll_call_with_(team, &args);
}

/** gcoll_gather of `count` elements from this rank. Only the root needs `counts`. */
GCOLL_API gcoll_status gcoll_gatherv(gcoll_team *team, const void *in, size_t count, void *out,
                                     const size_t *counts, const size_t *displacements,
                                     gcoll_type type, int root)
{
    gcoll_args args = gcoll_args_of_(GCOLL_GATHERV, in, out, count, type, GCOLL_SUM, root);
    args.out_counts = counts;
    args.out_displacements = displacements;
    return gcoll_call_with_(team, &args);
}

/** gcoll_scatter of `count` elements to this rank. Only the root needs `counts`. */
GCOLL_API gcoll_status gcoll_scatterv(gcoll_team *team, const void *in, const size_t *counts,
                                      const size_t *displacements, void *out, size_t count,
                                      gcoll_type type, int root)
{
    gcoll_args args = gcoll_args_of_(GCOLL_SCATTERV, in, out, count, type, GCOLL_SUM, root);
    args.in_counts = counts;
    args.in_displacements = displacements;
    return gcoll_call_with_(team, &args);
}

/* ---- Calls that name their peers. GCOLL_NO_RANK as a peer leaves that part out. ---- */

static inline gcoll_status gcoll_call_peers_(gcoll_team *team, gcoll_collective collective,
                                             const void *in, void *out, size_t count,
                                             gcoll_type type, int to, int from)
{
    gcoll_args args = gcoll_args_of_(collective, in, out, count, type, GCOLL_SUM, 0);
    args.to = to;
    args.from = from;
    return gcoll_call_with_(team, &args);
}

/** Sends to another rank, which receives the same count; no third rank takes part. It may wait for
 *  the receive. */
GCOLL_API gcoll_status gcoll_send_to(gcoll_team *team, const void *in, size_t count,
                                     gcoll_type type, int to)
{
    return gcoll_call_peers_(team, GCOLL_SEND, in, NULL, count, type, to, GCOLL_NO_RANK);
}

/** Receives what another rank sends, in the order in which it does. */
GCOLL_API gcoll_status gcoll_recv_from(gcoll_team *team, void *out, size_t count, gcoll_type type,
                                       int from)
{
    return gcoll_call_peers_(team, GCOLL_RECV, NULL, out, count, type, GCOLL_NO_RANK, from);
}

/** All ranks call it: each sends its input to `to`, and receives its output from `from`. */
GCOLL_API gcoll_status gcoll_permute(gcoll_team *team, const void *in, void *out, size_t count,
                                     gcoll_type type, int to, int from)
{
    return gcoll_call_peers_(team, GCOLL_PERMUTE, in, out, count, type, to, from);
}

#endif
