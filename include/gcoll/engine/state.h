/* The engine's data: the teams on one transport, their requests, and each request's lanes.
 *
 * A request cuts its blocks into slices. A lane runs the whole plan on one slice, as a program,
 * then takes another; slice k belongs to lane k mod lanes. */
#ifndef GCOLL_ENGINE_STATE_H
#define GCOLL_ENGINE_STATE_H

#include "../args.h"
#include "../express.h"
#include "../links.h"
#include "../os/cache.h"
#include "../os/stopwatch.h"
#include "../transport.h"
#include "choose.h"
#include "program.h"
#include "spans.h"

typedef struct gcoll_engine_ gcoll_engine_;

/* A plan in a team's cache. */
typedef struct gcoll_schedule_ {
    struct gcoll_schedule_ *next;
    const gcoll_algorithm *algorithm;
    int radix; /* As it was asked for. */
    gcoll_plan plan;
    gcoll_needs_ needs;
} gcoll_schedule_;

typedef struct gcoll_message_ {
    gcoll_transfer transfer;
    const gcoll_instruction_ *instruction;
    bool cancelled;
} gcoll_message_;

typedef struct gcoll_lane_ {
    gcoll_program_ program;
    const gcoll_instruction_ *next;
    size_t offset;    /* Of the slice, in bytes from the start of each block. */
    uintptr_t *bases; /* Of the program's spots. */
    uint64_t tag;
    int round;
    int posted;               /* Messages of this round: the sends, */
    gcoll_message_ *messages; /* and then, */
    gcoll_message_ *receives; /* from here, the receives. */
    gcoll_queue_ *queue;
    bool queued;    /* The queue has work; */
    bool following; /* so far only to wait for the caller's stream. */

    /* For a trace. */
    bool waiting;
    int awaited;
    unsigned rests; /* The engine's, when it was last polled. */
    uint64_t round_start, wait_start, polled;
} gcoll_lane_;

/* Memory that a request keeps from call to call. */
typedef struct gcoll_area_ {
    char *start;
    size_t bytes;
} gcoll_area_;

typedef enum gcoll_source_ {
    GCOLL_ALLOCATOR_,
    GCOLL_PINNED_,
    GCOLL_DEVICE_,
    GCOLL_TRANSPORT_,
    GCOLL_REGISTERED_ /* The caller's own. */
} gcoll_source_;

/* The caller's input or output. */
typedef struct gcoll_buffer_ {
    char *start; /* Null if the call does not use it. */
    bool on_device;
    bool hidden;   /* It is on the device, where the transport cannot reach it. */
    size_t shadow; /* Where a lane keeps its copy of a slice; GCOLL_NO_SHADOW_ to work in place. */
} gcoll_buffer_;

#define GCOLL_NO_SHADOW_ SIZE_MAX

/* A v form's lists for one buffer. They are the caller's, and last only until the call starts. */
typedef struct gcoll_listing_ {
    const size_t *counts, *displacements;
} gcoll_listing_;

/* What follows from a call's arguments alone, in bytes. Arrays are of the input and the output. */
typedef struct gcoll_extent_ {
    size_t element;
    size_t misaligned; /* The bits that a buffer's address must not have. */
    size_t unit;       /* `count` elements, or a v form's longest block that this rank knows of. */
    size_t used[2];    /* On this rank, up to the end of the last block. */
    gcoll_portion_ portions[2];
    gcoll_listing_ listings[2];
    bool in_place;
} gcoll_extent_;

/* How a call's vectors are cut into blocks and slices, in bytes. */
typedef struct gcoll_layout_ {
    size_t element;
    size_t even, extra;    /* Blocks have `even` bytes, and the first `extra` one more element; */
    gcoll_span_ *spans[2]; /* or else these, in the input and in every other vector. */
    size_t shortest, longest; /* Of the blocks. */
    size_t slice;
    size_t slot; /* Holds a slice, in whole cache lines. */
} gcoll_layout_;

struct gcoll_request {
    gcoll_team *team;
    gcoll_request *next;    /* Among the running, the finished or the spare. */
    gcoll_request *sibling; /* Among all of the engine's. */
    int number;             /* Its place there. */
    int holders;
    bool handed_out; /* The caller is one of them. */
    gcoll_status status;
    gcoll_status outcome; /* What `status` becomes when the callback runs. */
    int peer;             /* Whose fault it was, or -1. */
    bool behind;          /* An earlier call with the same wire tag is still running. */
    bool passed;          /* Later ones need not wait for it. */
    bool stranded;        /* It failed with transfers that could not be cancelled. */
    bool fronted;         /* Its result has moved to the front. */
    bool traced;          /* Its rounds and waits are events. */
    bool compares;        /* It is the engine's own, and goes before a call; see compare.h. */
    bool plain;           /* Its last call was one of gcoll_call_'s, and went well. */
    bool brief;           /* Its program can be sprinted; see sprint.h. */
    unsigned looks;       /* The engine's, since it last moved; see vigil.h. */
    int channel; /* Tells sends and receives with one tag apart, by peer and direction; else 0. */
    uint64_t tag;
    uint64_t deadline; /* 0 until the clock is first read. */

    gcoll_args args;
    gcoll_reducer reducer;
    gcoll_request **home; /* The list that it goes to when it is spare. */
    bool shaped;          /* What follows is worked out for `args`. */
    size_t *lists;        /* A copy of a v form's, to know them again. */
    gcoll_extent_ extent;
    const gcoll_schedule_ *schedule;
    gcoll_layout_ layout;
    gcoll_buffer_ buffers[2];
    bool fused;          /* One kernel does it all. */
    bool direct;         /* The transport takes device memory. */
    bool on_device;      /* The steps run there. */
    bool moves_to_front; /* See gcoll_move_to_front_. */
    size_t staging;      /* Where it begins in a lane's memory; the scratch banks come first. */
    size_t spare;        /* Likewise, a slot for a custom reducer. */
    size_t lane_bytes;
    int lane_count;
    gcoll_lane_ lanes[GCOLL_LANES_];
    gcoll_pass_ pass;      /* The step that is running, */
    const void **operands; /* and its `in`. */
    gcoll_spot_ *arrivals; /* For the compiler: where each piece of a round is received, */
    bool *awaited;         /* and which of its receives have been waited for. */

    gcoll_area_ tables;
    gcoll_area_ ledger;                    /* If it compares. */
    gcoll_area_ scratch[GCOLL_TRANSPORT_]; /* One for each source. */

    /* For a profile. */
    gcoll_event event;
    uint64_t started, ended; /* The latter is 0 unless the last thing done was to end a round. */
};

/* A first-in, first-out list of requests. */
typedef struct gcoll_requests_ {
    gcoll_request *first, **end;
} gcoll_requests_;

enum { GCOLL_BUCKETS_ = 64, GCOLL_HOMES_ = 31, GCOLL_SPLIT_WORDS_ = 64 };

/* What ranks compare: the shared settings, and so many other things. See agree.h. */
#define GCOLL_IF_SHARED_(type, field, name, parser, otherwise, shared, help)                       \
    +(shared) /* NOLINT                                                                            \
               */
enum {
    GCOLL_TRAITS_AGREED_ = 7,
    GCOLL_AGREED_ = GCOLL_TRAITS_AGREED_ GCOLL_SETTINGS_(GCOLL_IF_SHARED_)
};

struct gcoll_team {
    gcoll_engine_ *engine;
    gcoll_team *next;
    int rank, size;
    int *ranks;  /* The transport's rank for each of the team's. */
    int *others; /* The same, from rank + 1 round to rank - 1. */
    int *nodes;
    bool *suspects; /* For each rank: the transport has said that it has gone, */
    bool *failed;   /* and a call has waited for it in vain, here or elsewhere; or it has died. */
    bool *marks;    /* All false between uses. */
    bool spans_nodes;
    uint64_t id;
    uint64_t calls;      /* Untagged ones so far. */
    gcoll_status status; /* GCOLL_IN_PROGRESS while it is made; an error sticks. */
    bool aborted;        /* Any thread may set it. */
    int peer;
    gcoll_error_ error;
    gcoll_error_ failure; /* The sentence for `status`. */
    uint64_t linger;      /* Until then, the failure waits for its notices to leave. */
    bool ended_well;      /* It is being destroyed, and has left no message on its way. */

    gcoll_request *confirmation; /* While it is made by shrinking; */
    uint64_t confirmed[2];       /* see gcoll_pair_. */
    gcoll_schedule_ *schedules[GCOLL_BUCKETS_];
};

/* Memory that the engine frees when it closes, unless gcoll_free has. */
typedef struct gcoll_holding_ {
    struct gcoll_holding_ *next;
    void *pointer;
    size_t bytes; /* 0 until it is there. */
    gcoll_source_ source;
    int ticket; /* If the links share it. */
} gcoll_holding_;

/* See meeting.h. */
typedef struct gcoll_meeting_ {
    gcoll_team *team;     /* Null once it has ended. */
    bool untested;        /* The caller has yet to learn of its end. */
    size_t wanted;        /* Device memory to allocate after it, and then to meet again about. */
    gcoll_holding_ *made; /* Undone if a rank fails; */
    void **given;         /* if none does, its pointer goes here, unless this is null. */
    gcoll_status status;  /* How it has gone so far, */
    gcoll_error_ why;     /* and why. */
} gcoll_meeting_;

/* A bit for each id that splits give. They go round, so that a message which no call received is
 * unlikely to meet a later team. */
typedef struct gcoll_split_ids_ {
    uint64_t taken[GCOLL_SPLIT_WORDS_]; /* By a team, or for good by one that failed. */
    uint64_t given[GCOLL_SPLIT_WORDS_]; /* In this turn. */
} gcoll_split_ids_;

/* See subteam.h. */
typedef struct gcoll_splitting_ {
    gcoll_team *parent; /* Null unless a split is under way. */
    gcoll_request *request;
    gcoll_area_ table;
    gcoll_split_ids_ ids;
} gcoll_splitting_;

/* Calls reach the engine's code through these, so only the file that makes a team compiles it. */
typedef struct gcoll_entries_ {
    gcoll_status (*begin)(gcoll_team *team, const gcoll_args *args, gcoll_request **out);
    gcoll_status (*run)(gcoll_team *team, const gcoll_args *args, bool plain);
    gcoll_status (*repeat)(gcoll_request *r, const void *in, void *out);
    gcoll_status (*enqueue)(gcoll_team *team, const gcoll_args *args);
    gcoll_status (*launch)(gcoll_request *r);
    gcoll_status (*await)(gcoll_request *r);
    void (*turn)(gcoll_engine_ *e);
    void (*fail)(gcoll_team *team, gcoll_status status, int peer);
    gcoll_status (*arm)(gcoll_engine_ *e, int *descriptor, uint64_t *nanoseconds);
    gcoll_status (*size_scratch)(gcoll_team *team, const gcoll_args *args, size_t *bytes);
} gcoll_entries_;

/* What gcoll.h adds to the core. */
typedef struct gcoll_builtins_ {
    gcoll_status (*fill_rulebook)(const gcoll_config *c, gcoll_rulebook_ *book, gcoll_error_ *why);
    gcoll_device_maker_ make_device;
} gcoll_builtins_;

/* The stages in which the first team is made. */
enum { GCOLL_CONNECT_, GCOLL_OPEN_, GCOLL_AGREE_, GCOLL_JOIN_, GCOLL_JUDGE_ };

struct gcoll_engine_ {
    gcoll_entries_ code;
    gcoll_transport transport;
    gcoll_config config;
    gcoll_rulebook_ rules;
    uint32_t thwarted; /* The collectives for which the log has told of a rule that cannot serve. */
    gcoll_host_reduce_ reduce;
    gcoll_device_ *device;
    gcoll_status barred;    /* What calls on device memory give, if they cannot work, */
    gcoll_error_ no_device; /* and why. */
    const char *unfused;    /* Why the first team has no fused kernels; null if it has. */
    bool crowded;
    bool spans_nodes; /* The first team does. */
    int call_bits;    /* Of a wire tag. */
    gcoll_team *teams;
    gcoll_team *retired; /* Destroyed subsets whose ids must not be given again. */
    struct gcoll_memo_ *memos;
    uint64_t next_look;
    gcoll_requests_ running, finished;
    gcoll_request *spare[GCOLL_HOMES_], *spare_v[GCOLL_COLLECTIVE_COUNT], *all;
    gcoll_holding_ *holdings;

    gcoll_observer_ observer;
    gcoll_stopwatch_ stopwatch;
    uint64_t tracks; /* Those that running calls have. */
    unsigned rests;  /* Counts the times that a wait has given up the core. */
    bool saved_failure;

    gcoll_splitting_ splitting;
    gcoll_meeting_ meeting;
    uint64_t deadline; /* For making the first team, and later for a meeting. */

    /* While the first team is made. */
    int stage;
    size_t cache_bytes;
    bool own_slices;           /* The config did not set their size. */
    const char *found_unfused; /* What `unfused` becomes if no rank fails. */
    gcoll_request *agreement;
    uint64_t agreed[GCOLL_AGREED_ + 1][2];
    uint64_t verdict[1 + sizeof(gcoll_error_) / 4];
};

static inline uint64_t gcoll_engine_now_(const gcoll_engine_ *e)
{
    return gcoll_config_now_(&e->config);
}

static inline double gcoll_timeout_(const gcoll_request *r)
{
    return r->args.timeout != 0 ? r->args.timeout : r->team->engine->config.timeout;
}

/* A team's rank for one of the transport's, or -1. */
static inline int gcoll_team_place_(const gcoll_team *team, int transport_rank)
{
    int rank = team->size - 1;
    while (rank >= 0 && team->ranks[rank] != transport_rank)
        rank--;
    return rank;
}

/* Follows the setting of a team's nodes. */
static inline void gcoll_team_survey_(gcoll_team *team)
{
    for (int i = 1; i < team->size; i++)
        team->spans_nodes |= team->nodes[i] != team->nodes[0];
}

/* The radix that a call's plan has; 0 if the algorithm has none. */
static inline int gcoll_request_radix_(const gcoll_request *r)
{
    return r->schedule->algorithm->radix ? r->schedule->plan.radix : 0;
}

static inline bool gcoll_uses_device_(const gcoll_request *r)
{
    return r->buffers[GCOLL_IN_].on_device || r->buffers[GCOLL_OUT_].on_device;
}

/* Whether the built-in kernels, which the device has too, can do a call's reductions. */
static inline bool gcoll_uses_kernels_(const gcoll_request *r)
{
    return !r->args.reducer &&
           !(gcoll_op_takes_pairs(r->args.op) && gcoll_collective_reduces(r->args.collective));
}

/* Whether a call uses the transport's `broadcast`. */
static inline bool gcoll_broadcasts_(const gcoll_request *r)
{
    return r->schedule->plan.broadcasts_ && r->team->engine->transport.broadcast;
}

/* Whether a call comes after the work on a stream. */
static inline bool gcoll_follows_(const gcoll_request *r)
{
    return gcoll_uses_device_(r) || r->args.stream;
}

/* The links, if a team has fused kernels. Only the first has: they match by order, not by tag. */
static inline gcoll_links_ *gcoll_fuser_(const gcoll_team *team)
{
    /* Acquire: gcoll_team_abort may come from another thread while the team is made. */
    return team->id || __atomic_load_n(&team->engine->unfused, __ATOMIC_ACQUIRE)
               ? NULL
               : team->engine->transport.links_;
}

static inline const char *gcoll_transport_error_(const gcoll_engine_ *e, gcoll_status status)
{
    const char *text = e->transport.error ? e->transport.error(e->transport.context) : NULL;
    return text && *text ? text : gcoll_status_name(status);
}

/* Gives a device's status, and passes its sentence on to the team. */
static inline gcoll_status gcoll_from_device_(gcoll_team *team, gcoll_status status)
{
    if (status < 0)
        team->error = team->engine->device->error;
    return status;
}

#endif
