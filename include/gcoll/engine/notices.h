/* Notices, by which a team's failure on one rank becomes one on all.
 *
 * A rank tells its neighbours: those up to 8 places away, and those a power of two away. Each
 * passes on what is news to it. A notice is a plain message with a tag of the team's, and gets its
 * receive once the transport's `peek` has shown it; so a team that works pays nothing. */
#ifndef GCOLL_ENGINE_NOTICES_H
#define GCOLL_ENGINE_NOTICES_H

#include "failure.h"
#include "holdup.h"

enum { GCOLL_LINGER_NS_ = 100000000 }; /* A program may exit as soon as it has its error. */

/* Ranks are the transport's. */
typedef struct gcoll_notice_ {
    int32_t origin, status; /* Where the team failed, and how. */
    int32_t peer;           /* Whose fault it was, or -1; */
    int32_t gone;           /* and whether that one has died or left. */
} gcoll_notice_;

/* A notice on its way in or out. The engine keeps it until the transport has done with it. */
typedef struct gcoll_memo_ {
    struct gcoll_memo_ *next;
    gcoll_team *team; /* Null once that is destroyed. */
    int peer;         /* The transport's rank. */
    bool outgoing, posted, dropped;
    gcoll_notice_ notice;
    gcoll_transfer transfer;
} gcoll_memo_;

/* The k-th neighbour, or -1 after the last. In a team of over 17, a few come twice. */
static inline int gcoll_neighbour_(const gcoll_team *team, int k)
{
    const int step = k / 2 + 1, distance = step <= 8 ? step : 1 << (step - 5);
    if (distance >= team->size || k >= team->size - 1)
        return -1;
    return gcoll_wrap_(team->rank + (k % 2 ? -distance : distance), team->size);
}

static inline void gcoll_post_memo_(const gcoll_transport *t, gcoll_memo_ *m)
{
    const gcoll_status answer = (m->outgoing ? t->send : t->recv)(t->context, &m->transfer);
    m->posted = answer != GCOLL_AGAIN;
    if (m->posted)
        gcoll_note_answer_(&m->transfer, answer);
}

/* Ends a memo whose other end has gone, as far as that can be done. */
static inline void gcoll_drop_memo_(const gcoll_transport *t, gcoll_memo_ *m)
{
    if (m->dropped || m->transfer.status != GCOLL_IN_PROGRESS)
        return;
    m->dropped = true;
    m->team = NULL;
    if (!m->posted)
        m->transfer.status = GCOLL_ERR_PEER;
    else if (t->cancel)
        t->cancel(t->context, &m->transfer);
}

/* Sends a notice, or with none receives one. If memory has run out, that is left to deadlines. */
static inline void gcoll_open_memo_(gcoll_team *team, int rank, const gcoll_notice_ *notice)
{
    gcoll_engine_ *e = team->engine;
    const bool barred = notice && e->transport.ring_only && rank != (team->rank + 1) % team->size;
    gcoll_memo_ *m =
        barred ? NULL : (gcoll_memo_ *)gcoll_allocate_zeroed_(&e->config.allocator, sizeof *m);
    if (!m)
        return;
    m->team = team;
    m->outgoing = notice != NULL;
    if (notice)
        m->notice = *notice;
    m->transfer.struct_size = sizeof m->transfer;
    m->transfer.peer = m->peer = team->ranks[rank];
    m->transfer.memory = GCOLL_MEMORY_HOST;
    m->transfer.tag = gcoll_wire_tag_(team, GCOLL_UNASKED_, 0);
    m->transfer.data = &m->notice;
    m->transfer.bytes = sizeof m->notice;
    m->transfer.status = GCOLL_IN_PROGRESS;
    m->next = e->memos;
    e->memos = m;
    gcoll_post_memo_(&e->transport, m);
}

static inline bool gcoll_has_notices_(const gcoll_engine_ *e)
{
    return e->transport.peek && e->stage > GCOLL_CONNECT_;
}

/* It comes before the team stops, so that a peer which sees it give up can find out why. */
static inline void gcoll_tell_(gcoll_team *team, const gcoll_notice_ *notice)
{
    if (!gcoll_has_notices_(team->engine))
        return;
    for (int k = 0, rank; (rank = gcoll_neighbour_(team, k)) >= 0; k++)
        if (!team->failed[rank])
            gcoll_open_memo_(team, rank, notice);
    if (team->status >= 0)
        team->linger = gcoll_engine_now_(team->engine) + GCOLL_LINGER_NS_;
}

/* Whether a team's failure waits for notices to leave. */
static inline bool gcoll_lingers_(const gcoll_team *team)
{
    const gcoll_memo_ *m = team->engine->memos;
    while (m && !(m->team == team && m->outgoing && m->posted &&
                  m->transfer.status == GCOLL_IN_PROGRESS))
        m = m->next;
    return m && gcoll_has_notices_(team->engine) && gcoll_engine_now_(team->engine) < team->linger;
}

/* Ends a sentence on another rank's failure with where this one was. */
static inline void gcoll_say_whereabouts_(gcoll_team *team)
{
    const gcoll_request *r = gcoll_first_running_(team);
    if (!r)
        return;
    gcoll_say_(&team->error, "; here, ");
    gcoll_say_call_(&team->error, r);
    gcoll_say_(&team->error, " was ");
    gcoll_say_holdup_(&team->error, r);
}

/* Fails every team that has a rank which has gone. `witness` has its sentence, or is null. */
__attribute__((cold)) static inline void gcoll_mourn_(gcoll_engine_ *e, int transport_rank,
                                                      const gcoll_team *witness)
{
    for (gcoll_memo_ *m = e->memos; m && gcoll_has_notices_(e); m = m->next)
        if (m->outgoing && m->peer == transport_rank)
            gcoll_drop_memo_(&e->transport, m);
    for (gcoll_team *team = e->teams; team; team = team->next) {
        const int rank = gcoll_team_place_(team, transport_rank);
        const gcoll_notice_ notice = {team->ranks[team->rank], GCOLL_ERR_PEER, transport_rank,
                                      true};
        if (rank < 0 || team->failed[rank])
            continue;
        team->failed[rank] = true;
        if (team->status >= 0 && team != witness) {
            gcoll_write_error_(&team->error, "rank %d has died or left", rank);
            gcoll_say_whereabouts_(team);
        }
        gcoll_tell_(team, &notice);
        gcoll_team_stop_(team, GCOLL_ERR_PEER, rank);
    }
}

/* Calls that wait for one late rank time out at about the same time, and all should say so. */
static inline bool gcoll_is_nearly_due_(const gcoll_team *team)
{
    const gcoll_request *r = gcoll_first_running_(team);
    return r && r->deadline &&
           r->deadline < gcoll_deadline_(gcoll_engine_now_(team->engine), gcoll_timeout_(r) / 2);
}

/* Acts on a notice. While a team is shrunk, the ranks in one may be strangers to it. */
__attribute__((cold)) static inline void gcoll_heed_(gcoll_team *team, const gcoll_memo_ *m)
{
    const gcoll_notice_ *n = &m->notice;
    if (n->gone)
        gcoll_mourn_(team->engine, n->peer, NULL);
    if (team->status < 0)
        return;
    const int known = gcoll_team_place_(team, n->origin), peer = gcoll_team_place_(team, n->peer);
    const int origin = known < 0 ? gcoll_team_place_(team, m->peer) : known;
    const bool late = n->status == GCOLL_ERR_TIMEOUT, odd = n->status == GCOLL_ERR_MISMATCH;
    gcoll_write_error_(&team->error, "rank %d %s", origin,
                       late                               ? "timed out"
                       : odd                              ? "found that the ranks' calls differ"
                       : n->status == GCOLL_ERR_CANCELLED ? "aborted or destroyed the team"
                                                          : "gave up");
    if (peer >= 0)
        gcoll_say_(&team->error, late ? " waiting for rank %d" : ", and blames rank %d", peer);
    if (!late && !odd && n->status != GCOLL_ERR_CANCELLED)
        gcoll_say_(&team->error, " (%s)", gcoll_status_name((gcoll_status)n->status));
    gcoll_say_whereabouts_(team);
    const bool shared = odd || (late && gcoll_is_nearly_due_(team));
    gcoll_tell_(team, n);
    gcoll_team_stop_(team, shared ? (gcoll_status)n->status : GCOLL_ERR_PEER,
                     peer >= 0 && peer != team->rank ? peer : origin);
}

/* Posts the memos that found the transport full, and ends those that have finished. */
__attribute__((cold)) static inline void gcoll_handle_memos_(gcoll_engine_ *e)
{
    for (gcoll_memo_ **link = &e->memos, *m; gcoll_has_notices_(e) && (m = *link) != NULL;) {
        if (!m->posted && m->transfer.status == GCOLL_IN_PROGRESS)
            gcoll_post_memo_(&e->transport, m);
        if (m->transfer.status == GCOLL_IN_PROGRESS) {
            link = &m->next;
            continue;
        }
        *link = m->next;
        if (m->team && !m->outgoing && m->transfer.status == GCOLL_OK &&
            m->transfer.length == sizeof m->notice)
            gcoll_heed_(m->team, m);
        gcoll_release_(&e->config.allocator, m);
    }
}

/* Whether a notice is on its way in from a rank of the transport's, or with -1 from any. */
static inline bool gcoll_expects_(const gcoll_team *team, int peer)
{
    const gcoll_memo_ *m = team->engine->memos;
    while (m && !(m->team == team && !m->outgoing && (peer < 0 || m->peer == peer)))
        m = m->next;
    return m != NULL;
}

/* Takes in the notices that have come for a team. */
__attribute__((cold)) static inline void gcoll_listen_to_team_(gcoll_team *team)
{
    const gcoll_transport *t = &team->engine->transport;
    const uint64_t tag = gcoll_wire_tag_(team, GCOLL_UNASKED_, 0);
    if (!gcoll_has_notices_(team->engine))
        return;
    for (int k = 0, rank; (rank = gcoll_neighbour_(team, k)) >= 0; k++)
        if (!gcoll_expects_(team, team->ranks[rank]) && t->peek(t->context, team->ranks[rank], tag))
            gcoll_open_memo_(team, rank, NULL);
    gcoll_handle_memos_(team->engine);
}

/* gcoll_team_fail_. A peer that has failed this rank may have said whose fault that was. */
__attribute__((cold)) static inline void gcoll_announce_(gcoll_team *team, gcoll_status status,
                                                         int peer)
{
    const gcoll_transport *t = &team->engine->transport;
    const gcoll_notice_ notice = {team->ranks[team->rank], status,
                                  peer < 0 ? -1 : team->ranks[peer], false};
    if (status == GCOLL_ERR_PEER)
        gcoll_listen_to_team_(team);
    if (status == GCOLL_ERR_PEER && peer >= 0 && team->status >= 0 && t->probe &&
        t->probe(t->context, notice.peer))
        gcoll_mourn_(team->engine, notice.peer, team);
    if (team->status >= 0)
        gcoll_tell_(team, &notice);
    gcoll_team_stop_(team, status, peer);
}

#endif
