/* How the ranks agree on a job's number and a group, join it, and all learn how that went. */
#ifndef GCOLL_TRANSPORT_MULTICAST_CONNECT_H
#define GCOLL_TRANSPORT_MULTICAST_CONNECT_H

#include "state.h"

/* An IPv4 multicast address in host byte order, or 0 if the text is none. */
static inline uint32_t gcoll_mc_parse_group_(const char *text)
{
    uint32_t group = 0;
    for (int i = 0; i < 4; i++) {
        const char *start = text;
        uint32_t part = 0;
        while (*text >= '0' && *text <= '9' && text - start < 3)
            part = 10 * part + (uint32_t)(*text++ - '0');
        if (text == start || part > 255 || *text++ != (i < 3 ? '.' : 0))
            return 0;
        group = group << 8 | part;
    }
    return group >> 28 == 0xe ? group : 0;
}

static inline void gcoll_mc_leave_(gcoll_mc_ *m)
{
    if (m->datagrams.close)
        m->datagrams.close(m->datagrams.context);
    memset(&m->datagrams, 0, sizeof m->datagrams);
}

/* A rank's first report has its share of the job's number, and its settings. */
static inline void gcoll_mc_introduce_(gcoll_mc_ *m)
{
    const char *group = m->config.multicast_group;
    const uint64_t noise[] = {gcoll_now_(), (uintptr_t)m, (uintptr_t)&group};
    m->group = group ? gcoll_mc_parse_group_(group) : 0;
    m->report.words[0] = gcoll_hash_(1, noise, sizeof noise);
    m->report.words[1] = (uint64_t)(m->config.multicast == GCOLL_TRY) << 32 | m->group;
    if (group && !m->group)
        m->report.status = GCOLL_FAIL_(&m->report.why, GCOLL_ERR_ARGUMENT,
                                       "rank %d's multicast group '%.60s' is not an address from "
                                       "224.0.0.0 to 239.255.255.255",
                                       m->bootstrap.rank, group);
}

static inline gcoll_status gcoll_mc_confer_(gcoll_mc_ *m)
{
    return gcoll_gather_(&m->bootstrap, &m->report, m->reports, sizeof m->report, &m->error);
}

static inline gcoll_status gcoll_mc_connect_unicast_(gcoll_mc_ *m)
{
    const gcoll_transport *u = &m->unicast;
    m->error.text[0] = 0;
    return u->connect ? u->connect(u->context) : GCOLL_OK;
}

/* A join may take half of the timeout, which leaves time to do without it. */
static inline gcoll_status gcoll_mc_greet_(gcoll_mc_ *m)
{
    GCOLL_TRY_(gcoll_mc_confer_(m));
    GCOLL_TRY_(gcoll_first_failure_(m->reports, m->bootstrap.size, &m->error));
    for (int i = 0; i < m->bootstrap.size; i++) {
        if (m->reports[i].words[1] != m->reports[0].words[1])
            return GCOLL_FAIL_(&m->error, GCOLL_ERR_MISMATCH,
                               "ranks 0 and %d differ in their multicast or multicast_group, which "
                               "must be the same on all",
                               i);
        m->job = gcoll_hash_(m->job, m->reports[i].words, sizeof(uint64_t));
    }
    if (!m->group) /* In 239.192.0.0/14, which RFC 2365 leaves to an organisation. */
        m->group = 0xefc00000 | (uint32_t)(m->job >> 46);
    m->deadline = gcoll_deadline_(gcoll_mc_now_(m), m->config.timeout / 2);
    return GCOLL_OK;
}

static inline uint32_t gcoll_mc_stride_for_(size_t depth)
{
    const size_t window = gcoll_min_(depth / GCOLL_MC_WINDOWS_, GCOLL_MC_WINDOW_);
    return (uint32_t)gcoll_max_(window / GCOLL_MC_STRIDES_, 1);
}

/* This rank's own part. The agreed limits are no greater than its own, so the stash suits them. */
static inline gcoll_status gcoll_mc_enter_(gcoll_mc_ *m, gcoll_error_ *why)
{
    const gcoll_datagrams *d = &m->datagrams;
    gcoll_datagram_limits limits = {sizeof limits, 0, 0};
    if (!d->join || !d->send || !d->recv || !d->close)
        return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED, "it has no whole datagram service");
    if (m->unicast.ring_only || m->tag_bits < GCOLL_MIN_TAG_BITS_)
        return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED,
                           "repairs need a transport that reaches every rank and has %d tag bits",
                           GCOLL_MIN_TAG_BITS_ + m->root_bits + GCOLL_MC_KIND_BITS_);
    const gcoll_status status = d->join(d->context, m->group, &limits);
    if (status > 0 && gcoll_mc_now_(m) >= m->deadline)
        return GCOLL_FAIL_(why, GCOLL_ERR_TIMEOUT, "it had no answer in half of the timeout");
    if (status > 0)
        return GCOLL_IN_PROGRESS;
    if (status < 0)
        return GCOLL_FAIL_(why, status, "%s",
                           d->error ? d->error(d->context) : gcoll_status_name(status));
    if (limits.bytes < 2 * sizeof(gcoll_mc_head_))
        return GCOLL_FAIL_(why, GCOLL_ERR_UNSUPPORTED, "datagrams of %zu bytes are too small",
                           limits.bytes);
    m->report.words[0] = gcoll_min_(limits.bytes, (size_t)1 << 16) - sizeof(gcoll_mc_head_);
    m->report.words[1] = gcoll_mc_stride_for_(limits.depth);
    gcoll_mc_stash_ *s = &m->stash;
    s->slot = gcoll_round_up_(sizeof(gcoll_mc_early_) + m->report.words[0], GCOLL_LINE_);
    s->slots = m->report.words[1] * GCOLL_MC_STRIDES_ * GCOLL_MC_WINDOWS_;
    s->end = &s->first;
    s->memory = (char *)gcoll_allocate_(&m->config.allocator, s->slots * s->slot);
    return s->memory ? GCOLL_OK : GCOLL_FAIL_(why, GCOLL_ERR_MEMORY, "memory ran out");
}

static inline gcoll_status gcoll_mc_join_(gcoll_mc_ *m)
{
    gcoll_error_ why = {""};
    const gcoll_status status = gcoll_mc_enter_(m, &why);
    if (status == GCOLL_IN_PROGRESS)
        return GCOLL_FAIL_(&m->error, status, "the multicast group has not been joined");
    m->report.status = GCOLL_FAIL_(&m->report.why, status,
                                   "rank %d could not join the multicast group %u.%u.%u.%u: %.280s",
                                   m->bootstrap.rank, m->group >> 24, m->group >> 16 & 255,
                                   m->group >> 8 & 255, m->group & 255, why.text);
    return GCOLL_OK;
}

static inline gcoll_status gcoll_mc_judge_(gcoll_mc_ *m)
{
    GCOLL_TRY_(gcoll_mc_confer_(m));
    const gcoll_status verdict = gcoll_first_failure_(m->reports, m->bootstrap.size, &m->error);
    if (verdict != GCOLL_OK && m->config.multicast == GCOLL_TRY) {
        gcoll_write_error_(&m->report.why, "not using multicast, because %.360s", m->error.text);
        if (m->bootstrap.rank == 0)
            gcoll_warn_(&m->config, m->report.why.text);
        gcoll_mc_leave_(m);
        return GCOLL_OK;
    }
    GCOLL_TRY_(verdict);
    m->payload = SIZE_MAX;
    m->stride = UINT32_MAX;
    for (int i = 0; i < m->bootstrap.size; i++) {
        m->payload = gcoll_min_(m->payload, m->reports[i].words[0]);
        m->stride = (uint32_t)gcoll_min_(m->stride, m->reports[i].words[1]);
    }
    m->window = m->stride * GCOLL_MC_STRIDES_;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_mc_stages_(gcoll_mc_ *m)
{
    gcoll_status (*const stages[])(gcoll_mc_ *) = {gcoll_mc_connect_unicast_, gcoll_mc_greet_,
                                                   gcoll_mc_join_, gcoll_mc_judge_};
    for (; m->stage < (int)(sizeof stages / sizeof *stages); m->stage++)
        GCOLL_TRY_(stages[m->stage](m));
    gcoll_release_(&m->config.allocator, m->reports);
    m->reports = NULL;
    m->error.text[0] = 0;
    return GCOLL_OK;
}

/* The outcome sticks, so that a failure is never tried again. */
__attribute__((cold)) static inline gcoll_status gcoll_mc_connect_(void *context)
{
    gcoll_mc_ *m = (gcoll_mc_ *)context;
    if (m->outcome > 0)
        m->outcome = gcoll_mc_stages_(m);
    return m->outcome;
}

#endif
