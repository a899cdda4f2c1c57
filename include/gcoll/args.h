/* The arguments of the general form. */
#ifndef GCOLL_ARGS_H
#define GCOLL_ARGS_H

#include "algorithm.h"

/** The ranks that call collectives together. */
typedef struct gcoll_team gcoll_team;

/** One call, in flight or finished. */
typedef struct gcoll_request gcoll_request;

/** As `in`: the input lies in `out`, as in MPI. Or as a scatter's `out`: the root's block stays. */
#define GCOLL_IN_PLACE ((void *)1)

/** As `to` or `from`: nothing goes that way. */
#define GCOLL_NO_RANK (-1)

/** A call. Zero means the default in every field. */
typedef struct gcoll_args {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */

    /* These must be the same on all ranks. */
    gcoll_collective collective; /**< What to do. */
    gcoll_type type;             /**< Of the elements. */
    gcoll_op op;                 /**< For the collectives that reduce. */
    int root;                    /**< For the collectives that have one. */
    /** Elements, as in the call of the collective's name; so in a gatherv or a scatterv, those of
     *  this rank's own block. */
    size_t count;
    const gcoll_reducer *reducer;     /**< In place of `type` and `op`. */
    const gcoll_algorithm *algorithm; /**< Default: what the team's rules choose. */
    /** From 1 to gcoll_team_max_tag. Calls with one tag, or with none, match in starting order. */
    uint64_t tag;
    int radix; /**< Default: the rule's, or the algorithm's. */
    /** Of both buffers. GCOLL_MEMORY_CUDA lets a team that has fused kernels use them, and only
     *  there, or where a rule asks for it, must ranks agree on it. GCOLL_MEMORY_HOST saves asking
     *  the driver. */
    gcoll_memory memory;
    bool reproducible; /**< As the config's, for this call. */

    /* These are each rank's own. */
    const void *in; /**< A broadcast ignores it. */
    void *out;      /**< A broadcast's buffer; `inout` for GCOLL_REDUCE_LOCAL. */
    /** Of a v form's input, where it has a block for each rank: the elements of each, and where
     *  each begins, in elements. Without displacements the blocks lie end to end. */
    const size_t *in_counts, *in_displacements;
    const size_t *out_counts, *out_displacements; /**< Likewise, of its output. */
    int to, from; /**< The peers of a send, a receive or a permute; each may be GCOLL_NO_RANK. */
    /** A CUstream whose work comes first. Default: the legacy one, if a buffer is on the device. */
    void *stream;
    double timeout;       /**< Seconds from the start, or GCOLL_NO_TIMEOUT. Default: the team's. */
    void *scratch;        /**< Host memory to work in, in place of the team's. */
    size_t scratch_bytes; /**< At least what gcoll_scratch_size gives. */
    /** Called once the call has ended, from a test, a wait or gcoll_team_progress. It may start,
     *  restart and free requests, and may not destroy a team. */
    void (*callback)(gcoll_request *request, gcoll_status status, void *context);
    void *context;     /**< Passed to `callback`. */
    const char *label; /**< Names the call in a profile. It must last until the call has ended. */
} gcoll_args;

#endif
