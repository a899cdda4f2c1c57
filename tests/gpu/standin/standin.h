/* What tests may tell the stand-in driver and ask of it. It exports one such struct, named
 * `gcoll_standin`, which may be touched while no other thread is in the driver. */
#ifndef STANDIN_H
#define STANDIN_H

#include <stdbool.h>
#include <stddef.h>

enum { STANDIN_DEVICES = 2 };

typedef struct standin_state {
    /* Settings. */
    int version;          /* Of the driver, which limits the PTX that it takes. */
    int capability;       /* Of the devices: 90 for sm_90. */
    bool reject_ptx;      /* Acts as if all PTX were too new. */
    bool out_of_memory;   /* Every allocation fails. */
    bool capturing;       /* Every stream says that it is. */
    bool stuck;           /* Queries make no work run. */
    unsigned edge_blocks; /* If not 0, only so many blocks at each end of a grid run. */

    /* Counts. */
    size_t inits;
    size_t pointer_queries;
    size_t creations;       /* Of allocations, streams, events and modules. */
    size_t live;            /* Of those, and of references to primary contexts. */
    size_t launches;        /* Of kernels. */
    size_t bus_bytes;       /* Between host and device memory, by copies and by kernels. */
    size_t pageable_copies; /* By cuMemcpyAsync, where a real driver may block. */
    size_t accesses[17];    /* By kernels, for each width in bytes. */
} standin_state;

#endif
