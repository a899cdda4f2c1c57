/* Matching messages with receives, and acting on frames and on reads that have ended. */
#ifndef GCOLL_TRANSPORT_VERBS_RECEIVE_H
#define GCOLL_TRANSPORT_VERBS_RECEIVE_H

#include "post.h"

static inline void gcoll_verbs_accept_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, gcoll_transfer *t,
                                       uint64_t number, const void *offer)
{
    const gcoll_status status = gcoll_verbs_hire_(v, t);
    if (status != GCOLL_OK) {
        t->status = status;
        return;
    }
    gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    memcpy(&job->offer, offer, sizeof job->offer);
    t->length = job->offer.length;
    job->number = number;
    job->bytes = gcoll_min_(t->length, t->bytes);
    job->pin = job->bytes && job->offer.address
                   ? gcoll_verbs_expose_(v, t, job->bytes, true, job->offer.on_device)
                   : NULL;
    gcoll_verbs_line_up_(v, l, t,
                         job->pin     ? GCOLL_VERBS_READ_
                         : job->bytes ? GCOLL_VERBS_ASK_
                                      : GCOLL_VERBS_DONE_);
}

/* Gives a receive the body of a frame: an offer with that number, or else the whole message. */
static inline void gcoll_verbs_deliver_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, gcoll_transfer *t,
                                        uint64_t offer, const void *body, size_t bytes)
{
    if (offer) {
        gcoll_verbs_accept_(v, l, t, offer, body);
        return;
    }
    l->freed += bytes + GCOLL_VERBS_TOLL_;
    t->length = bytes;
    t->status = gcoll_verbs_copy_(v, t, t->data, body, gcoll_min_(bytes, t->bytes), true);
}

static inline gcoll_status gcoll_verbs_recv_(void *context, gcoll_transfer *t)
{
    gcoll_verbs_ *v = (gcoll_verbs_ *)context;
    gcoll_verbs_link_ *l = gcoll_verbs_link_to_(v, t->peer);
    if (!l)
        return GCOLL_ERR_MEMORY;
    gcoll_early_ *early = gcoll_earlies_match_(&l->early, t->tag);
    t->own[0] = 0;
    if (early) {
        gcoll_verbs_deliver_(v, l, t, early->offer, early + 1, early->length);
        gcoll_early_spare_(&v->pool, early);
    } else if (l->status != GCOLL_OK) {
        return gcoll_verbs_blame_(v, l);
    } else {
        gcoll_transfers_add_(&l->unmatched, t);
    }
    return t->status;
}

/* Each of these takes a frame. GCOLL_ERR_MISMATCH means that no sound peer would have sent it. */

static inline gcoll_status gcoll_verbs_on_message_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                   const gcoll_verbs_header_ *h, size_t bytes)
{
    const uint64_t offer = h->kind == GCOLL_VERBS_OFFER_ ? ++l->their_offers : 0;
    l->held += offer ? 0 : bytes + GCOLL_VERBS_TOLL_;
    if (offer ? bytes != sizeof(gcoll_verbs_offer_) : l->held > GCOLL_VERBS_CREDIT_)
        return GCOLL_ERR_MISMATCH;
    gcoll_transfer *t = gcoll_transfers_match_(&l->unmatched, h->name);
    if (t) {
        gcoll_verbs_deliver_(v, l, t, offer, h + 1, bytes);
        return GCOLL_OK;
    }
    gcoll_early_ *early = gcoll_early_make_(&v->pool, &v->port.config.allocator, bytes);
    if (!early)
        return GCOLL_FAIL_(&v->port.error, GCOLL_ERR_MEMORY,
                           "no memory for a message that came early");
    early->tag = h->name;
    early->offer = offer;
    early->length = bytes;
    memcpy(early + 1, h + 1, bytes);
    gcoll_earlies_add_(&l->early, early);
    return GCOLL_OK;
}

/* The transfer that waits for a frame about an offer; null if it has been cancelled. */
static inline gcoll_transfer *gcoll_verbs_waiter_(const gcoll_verbs_link_ *l,
                                                  gcoll_verbs_step_ step, uint64_t number)
{
    gcoll_transfer *t = l->waiting.first;
    while (t && (gcoll_verbs_job_of_(t)->step != step || gcoll_verbs_job_of_(t)->number != number))
        t = t->next;
    return t;
}

static inline gcoll_status gcoll_verbs_on_reply_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                 const gcoll_verbs_header_ *h, size_t bytes)
{
    gcoll_transfer *t = gcoll_verbs_waiter_(l, GCOLL_VERBS_OFFERED_, h->name);
    uint64_t asked = 0;
    if (!t)
        return GCOLL_OK;
    if (bytes == sizeof asked)
        memcpy(&asked, h + 1, sizeof asked);
    if (h->kind == GCOLL_VERBS_ASK_ && (!asked || asked > t->bytes))
        return GCOLL_ERR_MISMATCH;
    gcoll_transfers_remove_(&l->waiting, t);
    gcoll_verbs_job_of_(t)->bytes = asked;
    if (h->kind == GCOLL_VERBS_ASK_)
        gcoll_verbs_line_up_(v, l, t, GCOLL_VERBS_PIECE_);
    else
        gcoll_verbs_finish_(v, t, GCOLL_OK);
    return GCOLL_OK;
}

static inline gcoll_status gcoll_verbs_on_piece_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                 const gcoll_verbs_header_ *h, size_t bytes)
{
    gcoll_transfer *t = gcoll_verbs_waiter_(l, GCOLL_VERBS_ASKED_, h->name);
    if (!t)
        return GCOLL_OK;
    gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    if (bytes > job->bytes - job->done)
        return GCOLL_ERR_MISMATCH;
    const gcoll_status status =
        gcoll_verbs_copy_(v, t, (char *)t->data + job->done, h + 1, bytes, true);
    job->done += bytes;
    if (status != GCOLL_OK || job->done == job->bytes) {
        gcoll_transfers_remove_(&l->waiting, t);
        gcoll_verbs_finish_(v, t, status);
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_verbs_on_frame_(gcoll_verbs_ *v, gcoll_verbs_link_ *l,
                                                 const gcoll_verbs_header_ *h, size_t length)
{
    const size_t bytes = length - sizeof *h;
    if (bytes > v->port.options.eager_bytes || h->credit > l->spent ||
        h->slots > GCOLL_VERBS_RECEIVES_ - l->room)
        return GCOLL_ERR_MISMATCH;
    l->heard = true;
    l->spent -= h->credit;
    l->room += h->slots;
    switch (h->kind) {
    case GCOLL_VERBS_WHOLE_:
    case GCOLL_VERBS_OFFER_:
        return gcoll_verbs_on_message_(v, l, h, bytes);
    case GCOLL_VERBS_ASK_:
    case GCOLL_VERBS_DONE_:
        return gcoll_verbs_on_reply_(v, l, h, bytes);
    case GCOLL_VERBS_PIECE_:
        return gcoll_verbs_on_piece_(v, l, h, bytes);
    default:
        return h->kind == GCOLL_VERBS_RECEIPT_ ? GCOLL_OK : GCOLL_ERR_MISMATCH;
    }
}

/* Acts on the next slot, and posts it again. */
static inline void gcoll_verbs_on_receive_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, size_t length)
{
    const unsigned slot = l->received++ % GCOLL_VERBS_RECEIVES_;
    const void *frame = gcoll_verbs_bytes_(gcoll_verbs_slot_(v, l, slot, 0));
    gcoll_status status = gcoll_verbs_on_frame_(v, l, (const gcoll_verbs_header_ *)frame, length);
    if (status == GCOLL_ERR_MISMATCH)
        gcoll_write_error_(&v->port.error, "rank %d sent a frame that makes no sense", l->rank);
    if (status == GCOLL_OK)
        status = gcoll_verbs_expect_(v, l, slot);
    l->owed++;
    if (status != GCOLL_OK)
        gcoll_verbs_break_(v, l, status);
}

/* Moves a receive on whose read, with that slot, has ended on `l`. An offer that may have been
 * taken back is asked for, which its sender answers only if it stands. */
static inline void gcoll_verbs_on_read_(gcoll_verbs_ *v, gcoll_verbs_link_ *l, gcoll_transfer *t,
                                        gcoll_verbs_span_ slot)
{
    const gcoll_verbs_job_ *job = gcoll_verbs_job_of_(t);
    uint64_t revoked;
    memcpy(&revoked, gcoll_verbs_bytes_(slot), sizeof revoked);
    if (l->status != GCOLL_OK || job->cancelled)
        gcoll_verbs_finish_(v, t, job->cancelled ? GCOLL_ERR_CANCELLED : gcoll_verbs_blame_(v, l));
    else if (job->step == GCOLL_VERBS_CONFIRM_)
        gcoll_verbs_line_up_(v, l, t, revoked < job->number ? GCOLL_VERBS_DONE_ : GCOLL_VERBS_ASK_);
    else if (job->done < job->bytes)
        gcoll_verbs_line_up_(v, l, t, GCOLL_VERBS_READ_);
    else if (job->step == GCOLL_VERBS_READ_ && t->memory == GCOLL_MEMORY_CUDA)
        gcoll_verbs_line_up_(v, gcoll_verbs_link_to_(v, v->bootstrap.rank), t, GCOLL_VERBS_FLUSH_);
    else
        gcoll_verbs_line_up_(v, v->links[t->peer], t, GCOLL_VERBS_CONFIRM_);
}

#endif
