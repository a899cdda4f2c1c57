/* The engine's data: the teams on one transport, their requests, and each request's lanes.
 *
 * A request cuts its blocks into slices. A lane runs the whole plan on one slice, round by round,
 * then takes another; slice k belongs to lane k mod lanes. */
#ifndef GCOLL_ENGINE_STATE_H
#define GCOLL_ENGINE_STATE_H

#include "../args.h"
#include "../config.h"
#include "../os/time.h"
#include "../transport.h"
#include "device.h"

typedef struct gcoll_engine_ gcoll_engine_;

/* A plan in a team's cache, with the most that any of its rounds needs. */
typedef struct gcoll_schedule_ {
    struct gcoll_schedule_ *next;
    const gcoll_algorithm *algorithm;
    int radix; /* As it was asked for. */
    gcoll_plan plan;
    size_t messages, receives, operands;
    size_t rooms; /* Pieces that may have to lie in staging. */
} gcoll_schedule_;

/* GCOLL_MULTICAST_ is followed by a plain send for each further peer, in case it is refused. */
typedef enum gcoll_verb_ { GCOLL_SEND_, GCOLL_MULTICAST_, GCOLL_RECV_, GCOLL_LEND_ } gcoll_verb_;

typedef struct gcoll_message_ {
    gcoll_transfer transfer;
    gcoll_verb_ verb;
    int peer; /* In the team. */
    bool cancelled;
} gcoll_message_;

/* Where a received piece is. */
typedef struct gcoll_arrival_ {
    const gcoll_message_ *message;
    size_t offset;
} gcoll_arrival_;

typedef enum gcoll_phase_ {
    GCOLL_FOLLOW_, /* Wait for the caller's stream. */
    GCOLL_LOAD_,   /* Take a slice, and fill its shadow. */
    GCOLL_OPEN_,   /* Make the round's messages; after the last round, empty the shadow. */
    GCOLL_POST_,
    GCOLL_RUN_,    /* Run each step once its operands are here. */
    GCOLL_RETURN_, /* End the loans. */
    GCOLL_CLOSE_,  /* Wait for the messages. */
    GCOLL_DONE_
} gcoll_phase_;

typedef struct gcoll_lane_ {
    gcoll_phase_ phase;
    int round, step;
    int made, posted; /* Messages of this round. */
    size_t offset;    /* Of the slice, in bytes from the start of each block. */
    char *memory;     /* Its share of the request's scratch. */
    gcoll_message_ *messages;
    gcoll_arrival_ *arrivals;
    gcoll_queue_ *queue;
    bool queued; /* The queue has work, which the next phase waits for. */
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
    GCOLL_TRANSPORT_
} gcoll_source_;

/* The caller's input or output. */
typedef struct gcoll_buffer_ {
    char *start;   /* Null if the call does not use it. */
    size_t origin; /* The offset of the first block that it holds. */
    bool on_device;
    size_t shadow; /* Where a lane keeps its copy of a slice; GCOLL_NO_SHADOW_ to work in place. */
} gcoll_buffer_;

#define GCOLL_NO_SHADOW_ SIZE_MAX

/* How a call's vectors are cut into blocks and slices, in bytes. */
typedef struct gcoll_layout_ {
    size_t element;
    size_t even, extra;    /* Blocks have `even` bytes, and the first `extra` one more element; */
    const size_t *offsets; /* or else they begin at these, with the end as one more. */
    size_t longest;        /* Of the blocks. */
    size_t slice;
    size_t slot; /* Holds a slice, in whole cache lines. */
} gcoll_layout_;

struct gcoll_request {
    gcoll_team *team;
    gcoll_request *next;    /* Among the running, the finished or the spare. */
    gcoll_request *sibling; /* Among all of the engine's. */
    int holders;
    gcoll_status status;
    gcoll_status outcome; /* What `status` becomes when the callback runs. */
    int peer;             /* Whose fault it was, or -1. */
    bool behind;          /* An earlier call with the same wire tag is still running. */
    bool stranded;        /* It failed with transfers that could not be cancelled. */
    bool fronted;         /* See gcoll_move_to_front_. */
    uint64_t tag;
    uint64_t deadline; /* 0 until the clock is first read. */

    gcoll_args args;
    gcoll_reducer reducer;
    const gcoll_schedule_ *schedule;
    gcoll_layout_ layout;
    gcoll_buffer_ buffers[2];
    bool on_device; /* The steps run there. */
    size_t staging; /* Where it begins in a lane's memory; the scratch banks come first. */
    size_t spare;   /* Likewise, a slot for a custom reducer. */
    size_t lane_bytes;
    int lane_count;
    gcoll_lane_ lanes[GCOLL_LANES_];
    const void **operands;
    bool *raw;

    gcoll_area_ tables;
    gcoll_area_ scratch[GCOLL_TRANSPORT_]; /* One for each source. */
};

/* A first-in, first-out list of requests. */
typedef struct gcoll_requests_ {
    gcoll_request *first, **end;
} gcoll_requests_;

enum { GCOLL_BUCKETS_ = 64, GCOLL_AGREED_ = 10 };

struct gcoll_team {
    gcoll_engine_ *engine;
    gcoll_team *next;
    int rank, size;
    int *ranks;  /* The transport's rank for each of the team's. */
    int *others; /* The same, from rank + 1 round to rank - 1. */
    int *nodes;
    uint64_t id;
    uint64_t calls;      /* Untagged ones so far. */
    gcoll_status status; /* GCOLL_IN_PROGRESS while it is made; an error sticks. */
    int peer;
    gcoll_error_ error;
    gcoll_error_ failure; /* The sentence for `status`. */
    gcoll_schedule_ *schedules[GCOLL_BUCKETS_];
};

/* Memory that the engine frees when it closes, unless gcoll_free has. */
typedef struct gcoll_holding_ {
    struct gcoll_holding_ *next;
    void *pointer;
    gcoll_source_ source;
} gcoll_holding_;

struct gcoll_engine_ {
    gcoll_transport transport;
    gcoll_config config;
    const gcoll_rule *builtin_rules;
    gcoll_host_reduce_ reduce;
    gcoll_device_ *device;
    gcoll_error_ no_device; /* Why `device` is null. */
    bool crowded;
    int call_bits; /* Of a wire tag. */
    gcoll_team *teams;
    gcoll_requests_ running, finished;
    gcoll_request *spare, *all;
    gcoll_holding_ *holdings;

    /* While the first team is made. */
    uint64_t deadline;
    gcoll_request *agreement;
    uint64_t agreed[2][GCOLL_AGREED_];
};

static inline uint64_t gcoll_engine_now_(const gcoll_engine_ *e)
{
    return e->config.clock ? e->config.clock(e->config.context) : gcoll_now_();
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
