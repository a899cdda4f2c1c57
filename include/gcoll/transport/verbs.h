/* The transport over InfiniBand and RoCE v2. It needs the headers of libibverbs, and loads the
 * library when it is opened. verbs/state.h describes the protocol. */
#ifndef GCOLL_TRANSPORT_VERBS_H
#define GCOLL_TRANSPORT_VERBS_H

#include "verbs/connect.h"

static inline const char *gcoll_verbs_error_(void *context)
{
    return ((gcoll_verbs_ *)context)->port.error.text;
}

/* With its tables, in one allocation. Null if memory ran out. */
static inline gcoll_verbs_ *gcoll_verbs_make_(const gcoll_bootstrap *b, const gcoll_config *c)
{
    const size_t size = (size_t)b->size;
    size_t seats = 2;
    while (seats < 2 * size)
        seats *= 2;
    gcoll_verbs_ *v = (gcoll_verbs_ *)gcoll_allocate_zeroed_(
        &c->allocator,
        sizeof *v + size * (sizeof v->card + sizeof v->report) + (size + seats) * sizeof(void *));
    if (!v)
        return NULL;
    v->bootstrap = *b;
    v->cards = (gcoll_verbs_card_ *)(v + 1);
    v->reports = (gcoll_report_ *)(v->cards + size);
    v->links = (gcoll_verbs_link_ **)(v->reports + size);
    v->by_qp = v->links + size;
    v->mask = (uint32_t)seats - 1;
    return v;
}

__attribute__((cold)) static inline gcoll_status
gcoll_verbs_open_with_(gcoll_verbs_path_maker_ direct, const gcoll_bootstrap *bootstrap,
                       const gcoll_verbs_options *options, const gcoll_config *config,
                       gcoll_transport *transport)
{
    const gcoll_config c = gcoll_config_complete_(config);
    gcoll_bootstrap b;
    GCOLL_TRY_(gcoll_adopt_bootstrap_(&b, bootstrap, &c, transport));
    gcoll_verbs_ *v = gcoll_verbs_make_(&b, &c);
    if (!v)
        return gcoll_log_(&c, "no memory for the verbs transport"), GCOLL_ERR_MEMORY;
    gcoll_port_init_(&v->port, options, &c);
    gcoll_verbs_report_(v, gcoll_verbs_start_(v, direct));
    memset(transport, 0, sizeof *transport);
    transport->struct_size = sizeof *transport;
    transport->context = v;
    transport->send = gcoll_verbs_send_;
    transport->recv = gcoll_verbs_recv_;
    transport->progress = gcoll_verbs_progress_;
    transport->close = gcoll_verbs_close_;
    transport->device_memory = c.gpudirect != GCOLL_OFF;
    transport->between_nodes = true;
    transport->connect = gcoll_verbs_connect_;
    transport->error = gcoll_verbs_error_;
    transport->cancel = gcoll_verbs_cancel_;
    transport->arm = gcoll_verbs_arm_;
    transport->pin = gcoll_verbs_pin_memory_;
    transport->unpin = gcoll_verbs_unpin_memory_;
    transport->peek = gcoll_verbs_peek_;
    transport->probe = gcoll_verbs_probe_;
    transport->device_ = &v->device;
    transport->reach_device_ = gcoll_verbs_reach_device_;
    return GCOLL_OK;
}

/** Opens this rank's end of a transport over verbs. The ranks meet while a team is made on it, so
 *  the bootstrap's context must last until then; that is also when all learn that one has no usable
 *  port. `options` and `config` may be null. Of the latter it uses the allocator, the log,
 *  the timeout, `gpudirect` and the fields that begin with `verbs_`. */
GCOLL_API gcoll_status gcoll_verbs_open(const gcoll_bootstrap *bootstrap,
                                        const gcoll_verbs_options *options,
                                        const gcoll_config *config, gcoll_transport *transport)
{
    return gcoll_verbs_open_with_(NULL, bootstrap, options, config, transport);
}

#endif
