/* What the half of the program that has no C library offers to the half that has one. */
#ifndef RANKS_H
#define RANKS_H

#include <gcoll/config.h>
#include <gcoll/transport.h>

enum { RANKS = 3, COUNT = 1000 };

/* Allreduces each rank's row in place, driving all ranks from this thread. */
gcoll_status sum_rows(const gcoll_transport transports[RANKS], const gcoll_config *config,
                      float rows[RANKS][COUNT]);

#endif
