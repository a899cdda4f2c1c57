/* Reliable multicast: it gives any transport the entry `broadcast`, over any lossy datagram
 * service. docs/multicast.md has the protocol. */
#ifndef GCOLL_TRANSPORT_MULTICAST_H
#define GCOLL_TRANSPORT_MULTICAST_H

#include "../settings/rows.h"
#include "multicast/casts.h"
#include "multicast/connect.h"
#include "multicast/forward.h"

static inline const char *gcoll_mc_error_(void *context)
{
    const gcoll_mc_ *m = (const gcoll_mc_ *)context;
    const gcoll_transport *u = &m->unicast;
    return m->error.text[0] || !u->error ? m->error.text : u->error(u->context);
}

static inline void gcoll_mc_free_casts_(const gcoll_allocator *allocator, gcoll_mc_cast_ *c)
{
    for (gcoll_mc_cast_ *next; c; c = next) {
        next = c->next;
        gcoll_release_(allocator, c);
    }
}

/* Frees all but the unicast transport. */
static inline void gcoll_mc_free_(gcoll_mc_ *m)
{
    const gcoll_allocator allocator = m->config.allocator;
    gcoll_mc_leave_(m);
    gcoll_unwatch_(m->both);
    gcoll_mc_free_casts_(&allocator, m->casts);
    gcoll_mc_free_casts_(&allocator, m->spare);
    gcoll_release_(&allocator, m->stash.memory);
    gcoll_release_(&allocator, m->reports);
    gcoll_release_(&allocator, m);
}

__attribute__((cold)) static inline gcoll_status gcoll_mc_close_(void *context)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    const gcoll_status status = m->unicast.close(m->unicast.context);
    if (status != GCOLL_IN_PROGRESS)
        gcoll_mc_free_(m);
    return status;
}

static inline gcoll_transport gcoll_mc_transport_(gcoll_mc_ *m)
{
    gcoll_transport t;
    memset(&t, 0, sizeof t);
    gcoll_mc_forward_(&m->unicast, &t);
    t.struct_size = sizeof t;
    t.context = m;
    t.progress = gcoll_mc_progress_;
    t.close = gcoll_mc_close_;
    t.tag_bits = m->tag_bits < GCOLL_MIN_TAG_BITS_ ? (int)GCOLL_MIN_TAG_BITS_ : m->tag_bits;
    t.error = gcoll_mc_error_;
    t.cancel = m->unicast.cancel ? gcoll_mc_cancel_ : NULL;
    t.arm = m->unicast.arm ? gcoll_mc_arm_ : NULL;
    return t;
}

/* To the layer itself, now with `broadcast`; or, if a rank could not join, to the bare unicast. */
__attribute__((cold)) static inline void gcoll_mc_give_way_(void *context, gcoll_transport *chosen,
                                                            int *nodes)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    (void)nodes;
    if (m->window) {
        *chosen = gcoll_mc_transport_(m);
        chosen->broadcast = gcoll_mc_broadcast_;
    } else {
        *chosen = m->unicast;
        chosen->connect = NULL;
        gcoll_mc_free_(m);
    }
}

static inline gcoll_mc_ *gcoll_mc_make_(const gcoll_bootstrap *b, const gcoll_transport *unicast,
                                        const gcoll_config *c)
{
    const size_t size = (size_t)b->size;
    gcoll_mc_ *m =
        (gcoll_mc_ *)gcoll_allocate_zeroed_(&c->allocator, sizeof *m + size * sizeof *m->roots);
    if (!m)
        return NULL;
    m->unicast = *unicast;
    m->bootstrap = *b;
    m->config = *c;
    m->roots = (gcoll_mc_root_ *)(m + 1);
    m->both = -1;
    m->outcome = GCOLL_IN_PROGRESS;
    while ((size - 1) >> m->root_bits)
        m->root_bits++;
    m->tag_bits = (unicast->tag_bits ? unicast->tag_bits : 64) - m->root_bits - GCOLL_MC_KIND_BITS_;
    m->reports = (gcoll_report_ *)gcoll_allocate_(&c->allocator, size * sizeof *m->reports);
    if (!m->reports)
        return gcoll_mc_free_(m), (gcoll_mc_ *)NULL;
    gcoll_mc_introduce_(m);
    return m;
}

/** Makes one transport of `unicast` and `datagrams`. Both are then its to close, but stay the
 *  caller's if this fails; the log says why. `transport` may be `unicast` itself.
 *
 *  The ranks join a group while a team is made on it, so the bootstrap's context must last until
 *  then. If any cannot, as one whose `datagrams` is null cannot, all fail alike; or, if the
 *  config's `multicast` is GCOLL_TRY, all go on with `unicast` alone. GCOLL_OFF gives that at once.
 *  Of `config`, which may be null, it also uses multicast_group, multicast_timer, the timeout, the
 *  clock, the allocator and the log. */
GCOLL_API gcoll_status gcoll_multicast_open(const gcoll_bootstrap *bootstrap,
                                            const gcoll_transport *unicast,
                                            const gcoll_datagrams *datagrams,
                                            const gcoll_config *config, gcoll_transport *transport)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_bootstrap b;
    gcoll_transport u;
    gcoll_datagrams d;
    gcoll_error_ why;
    GCOLL_TRY_(gcoll_adopt_bootstrap_(&b, bootstrap, &c, transport));
    gcoll_adopt_(&u, sizeof u, unicast);
    gcoll_adopt_(&d, sizeof d, datagrams);
    if (!u.send || !u.recv || !u.progress || !u.close || u.give_way_ || (unsigned)u.tag_bits > 64)
        return gcoll_log_(&c,
                          "multicast needs a whole unicast transport, which has none of its own"),
               GCOLL_ERR_ARGUMENT;
    if (gcoll_config_check_(&c, &why) != GCOLL_OK)
        return gcoll_log_(&c, why.text), GCOLL_ERR_ARGUMENT;
    if (c.multicast == GCOLL_OFF) {
        if (d.close)
            d.close(d.context);
        *transport = u;
        return GCOLL_OK;
    }
    gcoll_mc_ *m = gcoll_mc_make_(&b, &u, &c);
    if (!m)
        return gcoll_log_(&c, "no memory for multicast"), GCOLL_ERR_MEMORY;
    m->datagrams = d;
    *transport = gcoll_mc_transport_(m);
    transport->connect = gcoll_mc_connect_;
    transport->give_way_ = gcoll_mc_give_way_;
    return GCOLL_OK;
}

#endif
