/* The adapter for byte streams: its frames, and what it keeps for each peer.
 *
 * A small message for which the sender has credit goes WHOLE. Any other is an OFFER; its receive
 * ASKs for it, and the BODY follows. Credit comes back on frames that go that way in any case, at
 * the latest on an ASK. So no frame is ever owed once the transfers have finished, and none is sent
 * to a rank that has finished, which would reset a TCP connection and lose what it has in flight.
 */
#ifndef GCOLL_TRANSPORT_STREAM_STATE_H
#define GCOLL_TRANSPORT_STREAM_STATE_H

#include "../early.h"
#include "../queue.h"

/** One rank's streams: reliable, ordered and in both directions, at most one for each peer. */
typedef struct gcoll_streams {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    int size;           /**< Ranks in the team. */
    void *context;      /**< Passed to every function. */
    /** Reads up to `bytes`, which is not 0, without blocking. It gives how many it read, which is 0
     *  if none has come; or a negative number if the stream has ended, failed or does not exist. */
    ptrdiff_t (*read)(void *context, int peer, void *data, size_t bytes);
    /** Writes, and answers likewise. What it has taken must arrive with no further call. */
    ptrdiff_t (*write)(void *context, int peer, const void *data, size_t bytes);
    /** Optional: closes all the streams. It is called until it stops answering
     *  GCOLL_IN_PROGRESS. */
    gcoll_status (*close)(void *context);
    /** Optional: a descriptor that polls as readable and writable when the stream to `peer` is, or
     *  -1. On Linux, a long wait then sleeps until a stream moves. */
    int (*descriptor)(void *context, int peer);
} gcoll_streams;

/* A frame starts with three little-endian 64-bit words: this magic number plus its kind, below the
 * credit that it returns; a tag, or an offer's number; and a length. Offers count from 1. */
enum { GCOLL_STREAM_MAGIC_ = 0x31636700 };
enum { GCOLL_STREAM_WHOLE_ = 1, GCOLL_STREAM_OFFER_, GCOLL_STREAM_ASK_, GCOLL_STREAM_BODY_ };

enum {
    GCOLL_STREAM_HEADER_ = 24,
    GCOLL_STREAM_SMALL_ = 16 << 10,
    GCOLL_STREAM_CREDIT_ = 256 << 10, /* For each peer. A message costs its length, */
    GCOLL_STREAM_TOLL_ = 64           /* and this. */
};

/* A transfer's `own` words: the kind of frame that it is to write or to read next, which for a new
 * send is WHOLE; its offer's number; and how much of the message its receive has room for. */
enum { GCOLL_STREAM_NEXT_, GCOLL_STREAM_NUMBER_, GCOLL_STREAM_ASKED_ };

/* The frame being written: first from `head`, and then from the message's own buffer. */
typedef struct gcoll_stream_out_ {
    gcoll_transfer *send; /* That finishes with it, if any. */
    size_t done, head_bytes, bytes;
    const char *rest;
    void *orphan; /* A copy of the rest, if the send was cancelled. */
    unsigned char head[GCOLL_STREAM_HEADER_ + GCOLL_STREAM_SMALL_];
} gcoll_stream_out_;

/* The frame being read. */
typedef struct gcoll_stream_in_ {
    gcoll_transfer *receive; /* It is for this, */
    gcoll_early_ *early;     /* or this, or for nobody. */
    char *into;
    size_t left, room; /* Of the bytes that are left, the first `room` are kept. */
    size_t header_bytes;
    unsigned char header[GCOLL_STREAM_HEADER_];
} gcoll_stream_in_;

typedef struct gcoll_stream_peer_ {
    struct gcoll_stream_peer_ *next; /* Among the busy. */
    bool listed;
    int rank;
    gcoll_status status;                            /* Once the stream is of no more use, */
    const char *ending;                             /* and why. */
    gcoll_transfers_ unwritten, unmatched, waiting; /* The last, for an ASK or a BODY. */
    gcoll_earlies_ early;
    uint64_t our_offers, their_offers;
    size_t spent;       /* Of our credit. */
    size_t held, freed; /* Of theirs; and how much of that the next frame returns. */
    gcoll_stream_in_ in;
    gcoll_stream_out_ out;
} gcoll_stream_peer_;

typedef struct gcoll_stream_ {
    gcoll_streams streams;
    gcoll_allocator allocator;
    gcoll_stream_peer_ **peers; /* Null until used. */
    gcoll_stream_peer_ *busy;
    gcoll_early_pool_ pool;
    int poller;
    gcoll_error_ error;
} gcoll_stream_;

/* The words of a header. */
static inline void gcoll_stream_put_(unsigned char *header, int word, uint64_t value)
{
    for (int i = 0; i < 8; i++)
        header[8 * word + i] = (unsigned char)(value >> 8 * i);
}

static inline uint64_t gcoll_stream_get_(const unsigned char *header, int word)
{
    uint64_t value = 0;
    for (int i = 0; i < 8; i++)
        value |= (uint64_t)header[8 * word + i] << 8 * i;
    return value;
}

static inline bool gcoll_stream_reads_(const gcoll_stream_peer_ *p)
{
    return p->unmatched.first || p->waiting.first || p->in.receive;
}

static inline bool gcoll_stream_writes_(const gcoll_stream_peer_ *p)
{
    return p->unwritten.first || p->out.done < p->out.bytes;
}

static inline gcoll_status gcoll_stream_ended_(gcoll_stream_ *s, const gcoll_stream_peer_ *p)
{
    return GCOLL_FAIL_(&s->error, p->status, "the stream to rank %d %s", p->rank, p->ending);
}

/* Gives a stream up, and fails what waits for it. Whole messages that came early are still good. */
static inline void gcoll_stream_end_(gcoll_stream_ *s, gcoll_stream_peer_ *p, gcoll_status status,
                                     const char *ending)
{
    gcoll_transfers_ *lists[] = {&p->unwritten, &p->unmatched, &p->waiting};
    p->status = status;
    p->ending = ending;
    gcoll_stream_ended_(s, p);
    for (int i = 0; i < 3; i++)
        for (; lists[i]->first; lists[i]->first = lists[i]->first->next)
            lists[i]->first->status = status;
    if (p->in.receive)
        p->in.receive->status = status;
    if (p->out.send)
        p->out.send->status = status;
    p->in.receive = p->out.send = NULL;
    p->out.bytes = 0;
}

/* How many bytes a callback moved, given its answer. */
static inline size_t gcoll_stream_moved_(gcoll_stream_ *s, gcoll_stream_peer_ *p, ptrdiff_t answer,
                                         size_t most)
{
    if (answer < 0)
        gcoll_stream_end_(s, p, GCOLL_ERR_PEER, "has ended, has failed or does not exist");
    else if ((size_t)answer > most)
        gcoll_stream_end_(s, p, GCOLL_ERR_SYSTEM, "claims more bytes than it was asked to move");
    return p->status == GCOLL_OK ? (size_t)answer : 0;
}

#endif
