/* Teams with multicast on a simulated network, all driven by one thread. */
#ifndef FABRIC_H
#define FABRIC_H

#include <gcoll/transport/multicast.h>
#include <gcoll/transport/sim.h>

#include "table.h"

/* One rank's transport. The config's clock is to be the network's. */
static inline gcoll_status fabric_open(gcoll_sim *sim, table_seat *table, int rank, int size,
                                       const gcoll_config *config, gcoll_transport *transport)
{
    const gcoll_bootstrap bootstrap = table_bootstrap(table, rank, size);
    const gcoll_datagrams datagrams = gcoll_sim_datagrams(sim, rank);
    *transport = gcoll_sim_transport(sim, rank);
    transport->between_nodes = true;
    return gcoll_multicast_open(&bootstrap, transport, &datagrams, config, transport);
}

#endif
