/* Blocking calls. One that repeats an earlier one skips what has been done for that. */
#ifndef GCOLL_ENGINE_BLOCKING_H
#define GCOLL_ENGINE_BLOCKING_H

#include "sprint.h"
#include "wait.h"

/* Starts a prepared request, waits for it, and lets go of it. */
static inline gcoll_status gcoll_request_see_through_(gcoll_request *r, bool plain)
{
    gcoll_status status = GCOLL_OK;
    if (!r->brief || r->team->engine->running.first || r->args.callback) {
        status = gcoll_request_launch_(r);
        status = status == GCOLL_OK ? gcoll_request_await_(r) : status;
        r->brief = status == GCOLL_OK && gcoll_is_brief_(r);
    } else if (!gcoll_sprint_(r)) {
        status = gcoll_request_await_(r);
    }
    r->plain = plain && r->shaped && status == GCOLL_OK;
    gcoll_request_drop_(r);
    return status;
}

/* The arguments have this header's size. */
static inline gcoll_status gcoll_request_run_(gcoll_team *team, const gcoll_args *args, bool plain)
{
    gcoll_request *r = NULL;
    GCOLL_TRY_(gcoll_request_make_(team, args, &r));
    return gcoll_request_see_through_(r, plain);
}

/* Makes the last call of a plain request again, on these buffers. It is first in its home. */
static inline gcoll_status gcoll_request_repeat_(gcoll_request *r, const void *in, void *out)
{
    if (in != r->args.in || out != r->args.out || r->team->engine->device) {
        r->plain = false;
        r->args.in = in;
        r->args.out = out;
        GCOLL_TRY_(gcoll_prepare_(r));
    }
    *r->home = r->next;
    r->holders = 1;
    return gcoll_request_see_through_(r, true);
}

#endif
