/* The verbs transport's frames, and what it keeps for each peer.
 *
 * A small message for which the sender has credit goes WHOLE. Any other is an OFFER. If both
 * buffers are registered, the receiver reads it by RDMA and says that it is DONE; otherwise it ASKs
 * for it, and gets it in PIECEs. So no peer ever writes to the caller's memory.
 *
 * Every frame takes one of the peer's receive slots, which are counted, so none finds its receiver
 * not ready. Slots and credit come back on any frame; on one that is just a RECEIPT if there is no
 * other. The last slot is kept for that. */
#ifndef GCOLL_TRANSPORT_VERBS_STATE_H
#define GCOLL_TRANSPORT_VERBS_STATE_H

#include "../../device.h"
#include "../early.h"
#include "../gather.h"
#include "../queue.h"
#include "path.h"
#include "ud.h"

/* What a transfer is to do next. The first are the kinds of frame. */
typedef enum gcoll_verbs_step_ {
    GCOLL_VERBS_WHOLE_,
    GCOLL_VERBS_OFFER_,
    GCOLL_VERBS_ASK_,
    GCOLL_VERBS_PIECE_,
    GCOLL_VERBS_DONE_,
    GCOLL_VERBS_RECEIPT_,
    GCOLL_VERBS_READ_,
    GCOLL_VERBS_FLUSH_,   /* Make what was read visible to the GPU. */
    GCOLL_VERBS_CONFIRM_, /* See that the offer still stood. */
    GCOLL_VERBS_OFFERED_, /* Wait for DONE or ASK. */
    GCOLL_VERBS_ASKED_    /* Wait for PIECEs. */
} gcoll_verbs_step_;

enum {
    GCOLL_VERBS_CREDIT_ = 256 << 10, /* For each peer. A whole message costs its length, */
    GCOLL_VERBS_TOLL_ = 64           /* and this. */
};

typedef struct gcoll_verbs_header_ {
    uint64_t name; /* A tag in WHOLE and OFFER; else an offer's number. */
    uint32_t credit;
    uint16_t slots, kind;
} gcoll_verbs_header_;

typedef struct gcoll_verbs_offer_ {
    uint64_t length, address; /* The latter is 0 unless it can be read. */
    uint32_t key;
    uint32_t on_device; /* Pieces would be slow. */
} gcoll_verbs_offer_;

/* A range and its registration: one that stays mapped until further notice, and is registered when
 * it is first used; or one transfer's own. */
typedef struct gcoll_verbs_pin_ {
    struct gcoll_verbs_pin_ *next;
    void *start;
    size_t bytes;
    struct ibv_mr *mr;
    size_t users; /* Jobs, and the list of pins. */
    bool tried;
} gcoll_verbs_pin_;

/* A transfer that is past its first frame. Its first `own` word points here, or else is 0. */
typedef struct gcoll_verbs_job_ {
    struct gcoll_verbs_job_ *next, *sibling; /* Among the spare, and among all. */
    gcoll_verbs_step_ step;
    uint64_t number;
    gcoll_verbs_offer_ offer; /* That a receive has taken. */
    size_t done, bytes;
    gcoll_verbs_pin_ *pin; /* Null unless the NIC reaches the buffer. */
    bool cancelled;
} gcoll_verbs_job_;

/* The connection to a peer, or to this rank. Its area has a cache line with the highest offer that
 * we have taken back, which the peer reads; the receive slots; the send slots; and a spare line. */
typedef struct gcoll_verbs_link_ {
    gcoll_verbs_qp_ qp;
    gcoll_port_area_ area;
    int rank;
    gcoll_status status; /* Once it is of no more use; see `why`. */
    bool joined, heard;  /* Our queue pair knows the peer's; and the peer's is ready. */

    unsigned room, owed;                /* The peer's free slots; and ours, untold. */
    unsigned posted, completed, needed; /* Work. Closing waits for the last that matters. */
    unsigned received;                  /* Frames. */
    gcoll_transfer *readers[GCOLL_VERBS_SENDS_]; /* Whose work each is; null for a frame. */
    gcoll_transfers_ ready, unmatched, waiting;  /* For a place in the queue, a send, a reply. */
    gcoll_earlies_ early;
    uint64_t our_offers, their_offers;
    size_t spent;              /* Of our credit. */
    size_t held, freed;        /* Of theirs; and how much of that the next frame returns. */
    gcoll_verbs_span_ revoked; /* The peer's highest offer that it took back. */

    struct ibv_ah *route;           /* For greetings. */
    struct gcoll_verbs_link_ *next; /* Among those that greet, */
    uint64_t due, pause;            /* when, and how long after the last. 0 if it does not. */
    gcoll_error_ why;
} gcoll_verbs_link_;

/* All that a peer needs to greet a rank. */
typedef struct gcoll_verbs_card_ {
    gcoll_port_address_ address;
    uint64_t secret; /* Tells this job's greetings, and gives the first packet's number. */
    uint32_t qp_number, reads;
} gcoll_verbs_card_;

typedef struct gcoll_verbs_ {
    gcoll_verbs_path_ path;
    gcoll_port_ port;
    gcoll_bootstrap bootstrap;
    size_t stride;               /* Of slots. */
    gcoll_verbs_link_ **links;   /* By rank; null until used. */
    gcoll_verbs_link_ **by_qp;   /* A hash table by queue pair number, */
    uint32_t mask;               /* of this size less one. */
    gcoll_verbs_link_ *greeting; /* Those that wait to hear of their peer. */
    gcoll_ud_ greeter;
    unsigned turns;
    gcoll_verbs_card_ card, *cards;
    gcoll_verbs_job_ *spare_jobs, *jobs;
    gcoll_early_pool_ pool;
    gcoll_verbs_pin_ *pins;

    gcoll_device_ *device; /* The engine sets it. */
    gcoll_queue_ *queue;   /* For copies to and from its memory, */
    void *staging;         /* by way of this. */
    void *sample;          /* Device memory on which registration was tried, */
    gcoll_status reach;    /* how that went, */
    gcoll_error_ no_reach; /* and why. */

    bool closing; /* Completions are then only counted. */
    int stage;    /* Of connecting. */
    gcoll_report_ report, *reports;
} gcoll_verbs_;

static inline gcoll_verbs_job_ *gcoll_verbs_job_of_(const gcoll_transfer *t)
{
    return (gcoll_verbs_job_ *)(uintptr_t)t->own[0];
}

static inline gcoll_status gcoll_verbs_hire_(gcoll_verbs_ *v, gcoll_transfer *t)
{
    gcoll_verbs_job_ *job = v->spare_jobs;
    if (job) {
        v->spare_jobs = job->next;
    } else {
        job = (gcoll_verbs_job_ *)gcoll_allocate_zeroed_(&v->port.config.allocator, sizeof *job);
        if (!job)
            return GCOLL_FAIL_(&v->port.error, GCOLL_ERR_MEMORY, "no memory for a transfer");
        job->sibling = v->jobs;
        v->jobs = job;
    }
    job->done = 0;
    job->cancelled = false;
    t->own[0] = (uintptr_t)job;
    return GCOLL_OK;
}

static inline void gcoll_verbs_drop_pin_(gcoll_verbs_ *v, gcoll_verbs_pin_ *pin)
{
    if (!pin || --pin->users)
        return;
    if (pin->mr)
        v->port.ibv.dereg_mr(pin->mr);
    gcoll_release_(&v->port.config.allocator, pin);
}

/* Ends a transfer that is in no list. */
static inline void gcoll_verbs_finish_(gcoll_verbs_ *v, gcoll_transfer *t, gcoll_status status)
{
    gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    t->status = status;
    if (!job)
        return;
    gcoll_verbs_drop_pin_(v, job->pin);
    job->pin = NULL;
    job->next = v->spare_jobs;
    v->spare_jobs = job;
}

/* Slots count from the first receive slot. */
static inline gcoll_verbs_span_ gcoll_verbs_slot_(const gcoll_verbs_ *v, const gcoll_verbs_link_ *l,
                                                  unsigned slot, size_t bytes)
{
    const gcoll_verbs_span_ span = {(uintptr_t)l->area.start + GCOLL_LINE_ + slot * v->stride,
                                    (uint32_t)bytes, l->area.mr->lkey};
    return span;
}

/* The one that goes with a work's number. */
static inline gcoll_verbs_span_ gcoll_verbs_send_slot_(const gcoll_verbs_ *v,
                                                       const gcoll_verbs_link_ *l, unsigned work,
                                                       size_t bytes)
{
    return gcoll_verbs_slot_(v, l, GCOLL_VERBS_RECEIVES_ + work % GCOLL_VERBS_SENDS_, bytes);
}

static inline char *gcoll_verbs_bytes_(gcoll_verbs_span_ span)
{
    return (char *)(uintptr_t)span.address;
}

/* The status of a link that has failed, with its sentence. */
static inline gcoll_status gcoll_verbs_blame_(gcoll_verbs_ *v, const gcoll_verbs_link_ *l)
{
    v->port.error = l->why;
    return l->status;
}

/* Gives a link up, for the reason that the port has, and fails what waits for it. Reads that are
 * under way end when the NIC has flushed them. Whole messages that came early are still good. */
__attribute__((cold)) static inline void gcoll_verbs_break_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                            gcoll_status status)
{
    gcoll_transfers_ *lists[] = {&l->ready, &l->unmatched, &l->waiting};
    struct ibv_qp_attr a;
    memset(&a, 0, sizeof a);
    a.qp_state = IBV_QPS_ERR;
    if (l->heard)
        v->port.ibv.modify_qp(l->qp.qp, &a, IBV_QP_STATE);
    l->status = status;
    l->why = v->port.error;
    l->heard = false;
    for (int i = 0; i < 3; i++)
        for (; lists[i]->first; lists[i]->first = lists[i]->first->next)
            gcoll_verbs_finish_(v, lists[i]->first, status);
}

#endif
