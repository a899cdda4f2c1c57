/* What tests may tell the stand-in driver and ask of it. It exports one such struct, named
 * `gcoll_standin`, which may be touched while no other thread is in the driver. */
#ifndef STANDIN_H
#define STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STANDIN_DEVICES = 2, /* By default. */
    STANDIN_MOST_DEVICES = 16,
    STANDIN_MOST_MULTIPROCESSORS = 256,
    STANDIN_MULTIPROCESSOR_THREADS = 1024,
};

/* Where a NIC finds the bytes of a range. */
typedef struct standin_place {
    char *data;
    bool on_device, managed;
    int device;
    uint64_t born, now; /* The ids, which rise, of its allocation and of the newest one. */
} standin_place;

/* What the file of a dmabuf holds. */
enum { STANDIN_DMABUF = 0x646d6162 };
typedef struct standin_dmabuf {
    uint64_t magic, address, bytes, now;
} standin_dmabuf;

typedef struct standin_state {
    /* For the model NIC, at any time. False if the range is freed or overruns its allocation. */
    bool (*locate)(uint64_t address, size_t bytes, standin_place *out);

    /* Settings. */
    int version;            /* Of the driver, which limits the PTX that it takes. */
    int capability;         /* Of the devices: 90 for sm_90. */
    int devices;            /* In this process. */
    int multiprocessors;    /* Of each device. Other processes have their own. */
    bool no_peer_access;    /* No device can reach another's memory. */
    bool broken_peers;      /* Access is granted, but kernels read all ones from other devices. */
    bool imports_own;       /* A process may open its own IPC handles, to act as several. */
    bool no_dmabuf;         /* Device memory cannot be exported as a dmabuf. */
    bool reject_ptx;        /* Acts as if all PTX were too new. */
    bool out_of_memory;     /* Every allocation fails. */
    size_t capacity;        /* If not 0, the most that `device_bytes` may be. */
    bool stuck;             /* No work runs, unless a call blocks until it has. */
    bool launch_blocking;   /* A launch waits. cuInit sets it if CUDA_LAUNCH_BLOCKING is 1. */
    unsigned edge_blocks;   /* If not 0, a kernel that cannot spin runs so many at each end. */
    uint64_t seed;          /* Of the scheduler, whose choices start afresh when it changes. */
    const char *replace[2]; /* In PTX that is loaded, each of the first becomes the second. */

    /* If it is set and answers true, a call gives CUDA_ERROR_UNKNOWN and does nothing. */
    bool (*fails)(const char *function);

    /* Counts. */
    size_t inits;
    size_t refusals; /* Misuses, each of which is reported on stderr. */
    size_t pointer_queries;
    size_t creations;       /* Of allocations, imports, streams, events, modules and graphs. */
    size_t live;            /* Of those, and of references to primary contexts. */
    size_t device_bytes;    /* In live allocations, managed ones too. */
    size_t imports;         /* Open IPC mappings, however often each was opened. */
    size_t context_syncs;   /* Calls that may wait for a whole context: to synchronise or free. */
    size_t loads;           /* Calls that load a module or get a function from one. */
    size_t replacements;    /* Made for `replace`. */
    size_t launches;        /* Of kernels. A captured one counts at each replay. */
    size_t bus_bytes;       /* Between host and device memory, by copies and by plain accesses. */
    size_t copied_bytes;    /* From device to device memory, by copies. */
    size_t stored_bytes;    /* By kernels to global memory. */
    size_t pageable_copies; /* By cuMemcpyAsync, where a real driver may block. */
    size_t accesses[17];    /* Plain ones by kernels to global memory, for each width in bytes. */
} standin_state;

#endif
