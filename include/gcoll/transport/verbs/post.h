/* Posting the next step of each transfer, in the order in which they came to need it. */
#ifndef GCOLL_TRANSPORT_VERBS_POST_H
#define GCOLL_TRANSPORT_VERBS_POST_H

#include "link.h"
#include "memory.h"

/* `spare` of the peer's slots are not to be taken. */
static inline bool gcoll_verbs_can_post_(const gcoll_verbs_link_ *l, unsigned spare)
{
    return l->heard && l->posted - l->completed < GCOLL_VERBS_SENDS_ && l->room > spare;
}

/* Where the body of the next frame goes. */
static inline char *gcoll_verbs_body_(const gcoll_verbs_ *v, const gcoll_verbs_link_ *l)
{
    return gcoll_verbs_bytes_(gcoll_verbs_send_slot_(v, l, l->posted, 0)) +
           sizeof(gcoll_verbs_header_);
}

/* Follows a post, and breaks the link if that gave an error number. */
static inline gcoll_status gcoll_verbs_posted_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, int number)
{
    if (number)
        gcoll_verbs_break_(v, l, gcoll_port_fail_(&v->port, "post to a connection", number));
    else
        l->posted++;
    return l->status;
}

/* Sends a frame whose body is in place. */
static inline gcoll_status gcoll_verbs_frame_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                              gcoll_verbs_step_ kind, uint64_t name, size_t bytes)
{
    const gcoll_verbs_header_ header = {name, (uint32_t)l->freed, (uint16_t)l->owed,
                                        (uint16_t)kind};
    const gcoll_verbs_span_ slot = gcoll_verbs_send_slot_(v, l, l->posted, sizeof header + bytes);
    memcpy(gcoll_verbs_bytes_(slot), &header, sizeof header);
    l->held -= l->freed;
    l->freed = l->owed = 0;
    l->room--;
    if (kind != GCOLL_VERBS_RECEIPT_)
        l->needed = l->posted + 1;
    return gcoll_verbs_posted_(v, l, v->path.send(&v->path, &l->qp, slot));
}

/* Each of these takes a transfer that is in no list, and gives its status. */

static inline gcoll_status gcoll_verbs_await_(gcoll_verbs_link_ *l, gcoll_transfer *t,
                                              gcoll_verbs_step_ step)
{
    gcoll_verbs_job_of_(t)->step = step;
    gcoll_transfers_add_(&l->waiting, t);
    return GCOLL_IN_PROGRESS;
}

static inline gcoll_status gcoll_verbs_make_offer_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                   gcoll_transfer *t)
{
    GCOLL_TRY_(gcoll_verbs_hire_(v, t));
    gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    job->pin = t->bytes ? gcoll_verbs_expose_(v, t, t->bytes, false, false) : NULL;
    const struct ibv_mr *mr = job->pin ? job->pin->mr : NULL;
    const gcoll_verbs_offer_ offer = {t->bytes, mr ? (uintptr_t)t->data : 0, mr ? mr->rkey : 0,
                                      t->memory == GCOLL_MEMORY_CUDA};
    job->number = ++l->our_offers;
    memcpy(gcoll_verbs_body_(v, l), &offer, sizeof offer);
    GCOLL_TRY_(gcoll_verbs_frame_(v, l, GCOLL_VERBS_OFFER_, t->tag, sizeof offer));
    return gcoll_verbs_await_(l, t, GCOLL_VERBS_OFFERED_);
}

static inline bool gcoll_verbs_goes_whole_(const gcoll_verbs_ *v, const gcoll_verbs_link_ *l,
                                           const gcoll_transfer *t)
{
    return t->bytes <= v->port.options.eager_bytes &&
           l->spent + t->bytes + GCOLL_VERBS_TOLL_ <= GCOLL_VERBS_CREDIT_ &&
           (t->memory != GCOLL_MEMORY_CUDA || !t->bytes);
}

static inline gcoll_status gcoll_verbs_send_whole_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                   const gcoll_transfer *t)
{
    l->spent += t->bytes + GCOLL_VERBS_TOLL_;
    memcpy(gcoll_verbs_body_(v, l), t->data, t->bytes);
    return gcoll_verbs_frame_(v, l, GCOLL_VERBS_WHOLE_, t->tag, t->bytes);
}

/* A send with more to go joins the back of the line, so that it holds up no other. */
static inline gcoll_status gcoll_verbs_send_piece_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                   gcoll_transfer *t, gcoll_verbs_job_ *job)
{
    const size_t bytes = gcoll_min_(job->bytes - job->done, v->port.options.eager_bytes);
    GCOLL_TRY_(gcoll_verbs_copy_(v, t, gcoll_verbs_body_(v, l), (char *)t->data + job->done, bytes,
                                 false));
    GCOLL_TRY_(gcoll_verbs_frame_(v, l, GCOLL_VERBS_PIECE_, job->number, bytes));
    job->done += bytes;
    if (job->done == job->bytes)
        return GCOLL_OK;
    gcoll_transfers_add_(&l->ready, t);
    return GCOLL_IN_PROGRESS;
}

/* A flush reads a byte of the buffer back, on the link to this rank: that read cannot pass the
 * NIC's writes on their way to the GPU. */
static inline gcoll_status gcoll_verbs_read_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                             gcoll_transfer *t, gcoll_verbs_job_ *job)
{
    gcoll_verbs_span_ from = l->revoked, to = gcoll_verbs_send_slot_(v, l, l->posted, from.bytes);
    if (job->step == GCOLL_VERBS_READ_) {
        to.bytes = from.bytes = (uint32_t)gcoll_min_(job->bytes - job->done, v->port.at.most_bytes);
        to.address = (uintptr_t)t->data + job->done;
        to.key = job->pin->mr->lkey;
        from.address = job->offer.address + job->done;
        from.key = job->offer.key;
        job->done += to.bytes;
    } else if (job->step == GCOLL_VERBS_FLUSH_) {
        to.bytes = from.bytes = 1;
        from.address = (uintptr_t)t->data + job->bytes - 1;
        from.key = job->pin->mr->rkey;
    }
    GCOLL_TRY_(gcoll_verbs_posted_(v, l, v->path.read(&v->path, &l->qp, to, from)));
    l->readers[(l->posted - 1) % GCOLL_VERBS_SENDS_] = t;
    return GCOLL_IN_PROGRESS;
}

static inline gcoll_status gcoll_verbs_take_step_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                  gcoll_transfer *t)
{
    gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    if (!job)
        return gcoll_verbs_goes_whole_(v, l, t) ? gcoll_verbs_send_whole_(v, l, t)
                                                : gcoll_verbs_make_offer_(v, l, t);
    const uint64_t asked = job->bytes;
    switch (job->step) {
    case GCOLL_VERBS_PIECE_:
        return gcoll_verbs_send_piece_(v, l, t, job);
    case GCOLL_VERBS_DONE_:
        return gcoll_verbs_frame_(v, l, GCOLL_VERBS_DONE_, job->number, 0);
    case GCOLL_VERBS_ASK_:
        job->done = 0;
        memcpy(gcoll_verbs_body_(v, l), &asked, sizeof asked);
        GCOLL_TRY_(gcoll_verbs_frame_(v, l, GCOLL_VERBS_ASK_, job->number, sizeof asked));
        return gcoll_verbs_await_(l, t, GCOLL_VERBS_ASKED_);
    default:
        return gcoll_verbs_read_(v, l, t, job);
    }
}

static inline bool gcoll_verbs_owes_receipt_(const gcoll_verbs_link_ *l)
{
    return l->owed >= GCOLL_VERBS_RECEIVES_ / 2;
}

/* Posts what a link has room for. */
static inline void gcoll_verbs_pump_(gcoll_verbs_ *v, gcoll_verbs_link_ *l)
{
    for (gcoll_transfer *t; (t = l->ready.first) && gcoll_verbs_can_post_(l, 1);) {
        l->ready.first = t->next;
        const gcoll_status status = gcoll_verbs_take_step_(v, l, t);
        if (status != GCOLL_IN_PROGRESS)
            gcoll_verbs_finish_(v, t, status);
    }
    if (gcoll_verbs_owes_receipt_(l) && gcoll_verbs_can_post_(l, 0))
        gcoll_verbs_frame_(v, l, GCOLL_VERBS_RECEIPT_, 0, 0);
}

/* Lines a transfer up for a step on a link, which is null if memory ran out. */
static inline void gcoll_verbs_line_up_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, gcoll_transfer *t,
                                        gcoll_verbs_step_ step)
{
    if (!l || l->status != GCOLL_OK) {
        gcoll_verbs_finish_(v, t, l ? gcoll_verbs_blame_(v, l) : GCOLL_ERR_MEMORY);
        return;
    }
    if (t->own[0])
        gcoll_verbs_job_of_(t)->step = step;
    gcoll_transfers_add_(&l->ready, t);
    if (l->heard)
        gcoll_verbs_pump_(v, l);
    else
        gcoll_verbs_call_(v, l);
}

static inline gcoll_status gcoll_verbs_send_(void *context, gcoll_transfer *t)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    gcoll_verbs_link_ *l = v->links[t->peer];
    if (l && !l->ready.first && gcoll_verbs_can_post_(l, 1) && gcoll_verbs_goes_whole_(v, l, t))
        return gcoll_verbs_send_whole_(v, l, t);
    t->own[0] = 0;
    gcoll_verbs_line_up_(v, gcoll_verbs_link_to_(v, t->peer), t, GCOLL_VERBS_WHOLE_);
    return t->status;
}

#endif
