/* Where requests are kept: the lists of those in use, and the spare ones. */
#ifndef GCOLL_ENGINE_POOL_H
#define GCOLL_ENGINE_POOL_H

#include "memory.h"

static inline void gcoll_enlist_(gcoll_requests_ *list, gcoll_request *r)
{
    r->next = NULL;
    *list->end = r;
    list->end = &r->next;
}

static inline gcoll_request *gcoll_delist_(gcoll_requests_ *list, gcoll_request **link)
{
    gcoll_request *r = *link;
    *link = r->next;
    if (!*link)
        list->end = link;
    return r;
}

/* Spare requests are kept in lists by shape, so that a short call is likely to find one that has
 * its program. Long calls gain nothing by that, and share a list and so their scratch. */
static inline gcoll_request **gcoll_home_of_(const gcoll_team *team, gcoll_collective collective,
                                             size_t count, gcoll_op op, uint32_t peers)
{
    const uint32_t mix = (uint32_t)count + 5 * (uint32_t)collective + 11 * peers +
                         3 * (uint32_t)op + 7 * (uint32_t)team->id + 17;
    return &team->engine->spare[count > 4096 ? 0 : mix % GCOLL_HOMES_];
}

/* A v form's length is not known before its lists are checked, so each form has one list. */
static inline gcoll_request **gcoll_home_(const gcoll_team *team, const gcoll_args *a)
{
    if ((unsigned)a->collective < GCOLL_COLLECTIVE_COUNT && gcoll_is_v_form_(a->collective))
        return &team->engine->spare_v[a->collective];
    const uint32_t peers = (uint32_t)a->root + 2 * (uint32_t)a->to + (uint32_t)a->from;
    return gcoll_home_of_(team, a->collective, a->reducer ? SIZE_MAX : a->count, a->op, peers);
}

/* A request with one holder. It keeps the memory that it had in an earlier life. */
static inline gcoll_status gcoll_request_take_(gcoll_team *team, gcoll_request **home,
                                               gcoll_request **out)
{
    gcoll_engine_ *e = team->engine;
    gcoll_request *r = *home;
    if (r) {
        *home = r->next;
    } else {
        r = (gcoll_request *)gcoll_allocate_zeroed_(&e->config.allocator, sizeof *r);
        if (!r)
            return gcoll_no_memory_(team, sizeof *r);
        r->home = home;
        r->number = e->all ? e->all->number + 1 : 0;
        r->sibling = e->all;
        e->all = r;
    }
    r->shaped &= r->team == team;
    r->team = team;
    r->holders = 1;
    r->handed_out = r->compares = r->plain = false;
    *out = r;
    return GCOLL_OK;
}

static inline void gcoll_request_drop_(gcoll_request *r)
{
    if (--r->holders || r->stranded)
        return;
    r->next = *r->home;
    *r->home = r;
}

#endif
