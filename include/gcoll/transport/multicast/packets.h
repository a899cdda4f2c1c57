/* The lossy half: a root sends packets within its window, and the others check them and put them in
 * their place, or in the stash. To this layer a failure of the service is one more kind of loss. */
#ifndef GCOLL_TRANSPORT_MULTICAST_PACKETS_H
#define GCOLL_TRANSPORT_MULTICAST_PACKETS_H

#include "state.h"

static inline uint64_t gcoll_mc_check_(uint64_t job, const gcoll_mc_head_ *h, size_t body)
{
    const uint64_t words[] = {
        h->key, h->length, h->serial, h->oldest, (uint64_t)h->root << 32 | h->index, body};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        job = (job ^ words[i]) * 0x9e3779b97f4a7c15;
        job ^= job >> 32;
    }
    return job;
}

static inline size_t gcoll_mc_body_(const gcoll_mc_ *m, const gcoll_mc_head_ *h)
{
    return gcoll_mc_span_(m, h->length, h->index, (uint64_t)h->index + 1);
}

/* ---- Sending ---- */

/* False if the packet is to be tried again. */
static inline bool gcoll_mc_emit_(gcoll_mc_ *m, const gcoll_mc_cast_ *c)
{
    const gcoll_datagrams *d = &m->datagrams;
    const gcoll_mc_cast_ *oldest = m->casts;
    while (oldest != c && !(oldest->leads && oldest->sent < oldest->packets))
        oldest = oldest->next;
    gcoll_mc_head_ h = {c->key, c->length, c->serial, oldest->serial, c->root, c->sent, 0};
    const size_t body = gcoll_mc_body_(m, &h);
    h.check = gcoll_mc_check_(m->job, &h, body);
    if (d->send(d->context, &h, sizeof h, gcoll_mc_bytes_(m, c, c->sent), body) == GCOLL_AGAIN)
        return gcoll_mc_rings_(m, &m->jam);
    m->jam = 0;
    return true;
}

/* The window ends on a stride, so a root that has to stop has told its children how far it got. */
static inline void gcoll_mc_transmit_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    const size_t base = gcoll_mc_acknowledged_(c);
    const size_t end = gcoll_min_(base - base % m->stride + m->window, c->packets);
    while (c->sent < end && gcoll_mc_emit_(m, c))
        c->sent++;
    if (c->sent == c->packets && !c->marked)
        c->marked = gcoll_mc_emit_(m, c);
}

/* ---- Receiving ---- */

/* Whether a root may have sent so many packets, since it keeps to its window. */
static inline bool gcoll_mc_may_be_sent_(const gcoll_mc_ *m, const gcoll_mc_cast_ *c, size_t count)
{
    return count <= gcoll_min_((size_t)c->have + m->window, c->packets);
}

static inline void gcoll_mc_tick_off_(gcoll_mc_cast_ *c, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        c->got[i % GCOLL_MC_WINDOW_] = true;
    for (; c->got[c->have % GCOLL_MC_WINDOW_]; c->have++)
        c->got[c->have % GCOLL_MC_WINDOW_] = false;
    gcoll_mc_raise_(&c->asked, c->have);
}

/* A tag comes round again, but a root starts no cast until all ranks have its last with that tag.
 * So of the casts with this root and tag, only this one can be later than all that have ended. */
static inline bool gcoll_mc_owns_(const gcoll_mc_cast_ *c, const gcoll_mc_head_ *h)
{
    return c->started && !c->failure && h->root == c->root && h->key == c->key &&
           (c->known ? h->serial == c->serial : gcoll_mc_after_(h->serial, c->serial));
}

/* A packet that has been asked for is left to its repair, which may be landing. */
static inline void gcoll_mc_land_(gcoll_mc_ *m, gcoll_mc_cast_ *c, const gcoll_mc_head_ *h,
                                  const void *body)
{
    const size_t end = (size_t)h->index + (h->index != c->packets);
    if (h->length != c->length || !gcoll_mc_may_be_sent_(m, c, end))
        return;
    c->serial = h->serial;
    c->known = true;
    c->alarm = 0;
    gcoll_mc_raise_(&c->lost, (uint32_t)end);
    gcoll_mc_raise_(&c->sent, c->lost);
    if (h->index < c->asked || h->index == c->packets || c->got[h->index % GCOLL_MC_WINDOW_])
        return;
    memcpy(gcoll_mc_bytes_(m, c, h->index), body, gcoll_mc_body_(m, h));
    gcoll_mc_tick_off_(c, h->index, (uint32_t)end);
}

static inline void gcoll_mc_unstash_(gcoll_mc_stash_ *s, gcoll_mc_early_ **link)
{
    gcoll_mc_early_ *early = *link;
    *link = early->next;
    s->end = *link ? s->end : link;
    early->next = s->spare;
    s->spare = early;
}

/* A full stash drops its oldest, which is most likely for a team that this rank is not in. */
static inline void gcoll_mc_keep_(gcoll_mc_ *m, const gcoll_mc_head_ *h, const void *body)
{
    gcoll_mc_stash_ *s = &m->stash;
    if (!s->spare && !s->slots)
        gcoll_mc_unstash_(s, &s->first);
    gcoll_mc_early_ *early = s->spare;
    if (early)
        s->spare = early->next;
    else
        early = (gcoll_mc_early_ *)(void *)(s->memory + --s->slots * s->slot);
    early->next = NULL;
    early->head = *h;
    memcpy(early + 1, body, gcoll_mc_body_(m, h));
    *s->end = early;
    s->end = &early->next;
}

/* Gives a cast the packets that came before it could take them. */
static inline void gcoll_mc_catch_up_(gcoll_mc_ *m, gcoll_mc_cast_ *c)
{
    for (gcoll_mc_early_ **link = &m->stash.first; *link;) {
        if (gcoll_mc_owns_(c, &(*link)->head)) {
            gcoll_mc_land_(m, c, &(*link)->head, *link + 1);
            gcoll_mc_unstash_(&m->stash, link);
        } else {
            link = &(*link)->next;
        }
    }
}

static inline void gcoll_mc_take_(gcoll_mc_ *m, const void *data, size_t bytes)
{
    gcoll_mc_head_ h;
    if (bytes < sizeof h)
        return;
    memcpy(&h, data, sizeof h);
    bytes -= sizeof h;
    if (h.check != gcoll_mc_check_(m->job, &h, bytes) || bytes != gcoll_mc_body_(m, &h) ||
        h.root >= (uint32_t)m->bootstrap.size || h.root == (uint32_t)m->bootstrap.rank)
        return;
    gcoll_mc_root_ *root = &m->roots[h.root];
    gcoll_mc_cast_ *c = gcoll_mc_find_(m, h.root, h.key);
    root->silent = false;
    root->oldest = gcoll_mc_after_(h.oldest, root->oldest) ? h.oldest : root->oldest;
    if (c && gcoll_mc_owns_(c, &h))
        gcoll_mc_land_(m, c, &h, (const char *)data + sizeof h);
    else if (gcoll_mc_after_(h.serial, root->done))
        gcoll_mc_keep_(m, &h, (const char *)data + sizeof h);
}

/* Takes the datagrams that wait, but only so many, since a flood may never end. */
static inline void gcoll_mc_drain_(gcoll_mc_ *m)
{
    const gcoll_datagrams *d = &m->datagrams;
    const void *data;
    size_t bytes;
    for (int i = 0; i < GCOLL_MC_WINDOWS_ * GCOLL_MC_WINDOW_; i++) {
        if (!d->recv || d->recv(d->context, &data, &bytes) != GCOLL_OK)
            return;
        gcoll_mc_take_(m, data, bytes);
    }
}

#endif
