/* Memory that peers reach without a copy: allocating it, and registering the caller's own. */
#ifndef GCOLL_SHARING_H
#define GCOLL_SHARING_H

#include "request.h"

/** Makes progress once, after one of this header's `_start` calls. Gives GCOLL_IN_PROGRESS, or how
 *  that ended. Until then the team refuses fused calls, and another such start. If the team spans
 *  processes, a failure on one rank is one on all. */
GCOLL_API gcoll_status gcoll_sharing_test(gcoll_team *team)
{
    gcoll_team_progress(team);
    GCOLL_TRY_(gcoll_team_usable_(team));
    gcoll_meeting_ *m = &team->engine->meeting;
    if (m->team)
        return GCOLL_IN_PROGRESS;
    const gcoll_status status = m->status;
    if (status != GCOLL_OK)
        team->error = m->why;
    memset(m, 0, sizeof *m);
    return status;
}

static inline gcoll_status gcoll_meeting_wait_(gcoll_team *team)
{
    gcoll_status status;
    while ((status = gcoll_sharing_test(team)) == GCOLL_IN_PROGRESS)
        gcoll_doze_(&team->engine->config);
    return status;
}

static inline gcoll_status gcoll_may_meet_(gcoll_team *team)
{
    GCOLL_TRY_(gcoll_team_usable_(team));
    if (team->id)
        return GCOLL_FAIL_(
            &team->error, GCOLL_ERR_ARGUMENT,
            "register memory with the team of all ranks; that serves its subsets too");
    return gcoll_refuse_while_meeting_(team);
}

static inline gcoll_status gcoll_register_here_(gcoll_team *team, void *pointer, size_t bytes)
{
    gcoll_engine_ *e = team->engine;
    gcoll_links_ *links = e->transport.links_;
    gcoll_memory memory = GCOLL_MEMORY_HOST;
    if (bytes)
        GCOLL_TRY_(gcoll_find_kind_(team, pointer, &memory));
    GCOLL_TRY_(gcoll_hold_(team, GCOLL_REGISTERED_, bytes, &pointer));
    if (links && memory == GCOLL_MEMORY_CUDA)
        e->holdings->ticket = links->share(links, pointer, false);
    e->meeting.made = e->holdings;
    return GCOLL_OK;
}

/** Starts gcoll_register, without blocking. */
GCOLL_API gcoll_status gcoll_register_start(gcoll_team *team, void *pointer, size_t bytes)
{
    GCOLL_TRY_(gcoll_may_meet_(team));
    if (bytes)
        GCOLL_TRY_(gcoll_team_accepts_(team, pointer, "pointer"));
    const gcoll_status own = pointer ? gcoll_register_here_(team, pointer, bytes) : GCOLL_OK;
    return own == GCOLL_ERR_ARGUMENT ? own : gcoll_attend_(team, own);
}

/** Lets peers read a buffer where it lies, if it is device memory that they can map, or if a NIC
 *  can; any other goes on working as before. It must stay mapped until gcoll_deregister. All ranks
 *  call it, with null and 0 if they have nothing to register. It waits for them only if the team
 *  spans processes. */
GCOLL_API gcoll_status gcoll_register(gcoll_team *team, void *pointer, size_t bytes)
{
    GCOLL_TRY_(gcoll_register_start(team, pointer, bytes));
    return gcoll_meeting_wait_(team);
}

/** Starts gcoll_deregister, without blocking. */
GCOLL_API gcoll_status gcoll_deregister_start(gcoll_team *team, void *pointer)
{
    GCOLL_TRY_(gcoll_may_meet_(team));
    gcoll_holding_ **link = gcoll_find_holding_(team->engine, pointer, true);
    if (pointer && !*link)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT, "%p is not registered", pointer);
    if (pointer)
        gcoll_let_go_(team->engine, link);
    return gcoll_attend_(team, GCOLL_OK);
}

/** Undoes gcoll_register, once no call or graph uses the buffer. All ranks call it. Afterwards no
 *  peer has the buffer mapped, so it may be freed. */
GCOLL_API gcoll_status gcoll_deregister(gcoll_team *team, void *pointer)
{
    GCOLL_TRY_(gcoll_deregister_start(team, pointer));
    return gcoll_meeting_wait_(team);
}

/** Frees what gcoll_alloc gave, once no call or graph uses it. Null is fine. It waits for no peer:
 *  device memory that one still has mapped is freed by a later call of this header. */
GCOLL_API gcoll_status gcoll_free(gcoll_team *team, void *pointer)
{
    if (!team || !pointer)
        return team ? GCOLL_OK : GCOLL_ERR_ARGUMENT;
    gcoll_engine_ *e = team->engine;
    gcoll_holding_ **link = gcoll_find_holding_(e, pointer, false);
    if (!*link)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT,
                           "%p did not come from gcoll_alloc, or is freed already", pointer);
    gcoll_let_go_(e, link);
    if (e->transport.links_)
        e->transport.links_->tidy(e->transport.links_);
    return GCOLL_OK;
}

/** Starts gcoll_alloc, without blocking. `*pointer` is set by the time that it has ended. */
GCOLL_API gcoll_status gcoll_alloc_start(gcoll_team *team, size_t bytes, gcoll_memory memory,
                                         void **pointer)
{
    GCOLL_TRY_(gcoll_team_accepts_(team, pointer, "pointer"));
    gcoll_engine_ *e = team->engine;
    const gcoll_transport *t = &e->transport;
    bytes = gcoll_max_(bytes, 1);
    if ((unsigned)memory > GCOLL_MEMORY_CUDA)
        return GCOLL_FAIL_(&team->error, GCOLL_ERR_ARGUMENT, "%d is not a gcoll_memory",
                           (int)memory);
    if (memory != GCOLL_MEMORY_CUDA)
        return gcoll_hold_(team, t->allocate ? GCOLL_TRANSPORT_ : GCOLL_ALLOCATOR_, bytes, pointer);
    if (!gcoll_fuser_(team)) {
        if (t->links_)
            t->links_->tidy(t->links_);
        return gcoll_hold_(team, GCOLL_DEVICE_, bytes, pointer);
    }
    /* Fused kernels can use only what peers have mapped beforehand. At a first meeting they unmap
     * what has been freed, which makes room, and at a second they map the new. */
    GCOLL_TRY_(gcoll_may_meet_(team));
    e->meeting.wanted = bytes;
    e->meeting.given = pointer;
    return gcoll_attend_(team, GCOLL_OK);
}

/** Memory that peers reach without a copy, where the transport has such, and else plain memory.
 *  All ranks call it. On a team with fused kernels, all ask for device memory or none does, and
 *  that waits as gcoll_register does. It lasts until gcoll_free, or the end of the
 *  transport's last team. */
GCOLL_API gcoll_status gcoll_alloc(gcoll_team *team, size_t bytes, gcoll_memory memory,
                                   void **pointer)
{
    GCOLL_TRY_(gcoll_alloc_start(team, bytes, memory, pointer));
    return memory == GCOLL_MEMORY_CUDA && gcoll_fuser_(team) ? gcoll_meeting_wait_(team) : GCOLL_OK;
}

#endif
