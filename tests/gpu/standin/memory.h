/* The stand-in's memory. A device address is mapped with no access, so that the host faults on it,
 * and its bytes lie elsewhere. */
#ifndef STANDIN_MEMORY_H
#define STANDIN_MEMORY_H

#include <sys/types.h>

#include "driver.h"

enum { GUARD = 1 << 16 }; /* Unusable bytes after an allocation; a multiple of any page size. */

typedef enum memory_kind { PAGEABLE, PINNED, MANAGED, DEVICE } memory_kind;
typedef enum origin { ALLOCATED, IMPORTED, POOLED, MAPPED, REGISTERED } origin;

typedef struct allocation {
    memory_kind kind;
    origin origin;
    CUcontext context; /* Null if pooled or mapped. */
    CUdevice device;
    CUdeviceptr address;
    char *data; /* Where the bytes really are. */
    size_t bytes;
    uint64_t id;
    int file; /* What holds the bytes if it is exported or imported, and otherwise -1. */
    struct {
        pid_t process;
        uint64_t id;
        size_t opens;
    } import;
    struct physical *physical; /* What is mapped. */
    bool closed;               /* It is mapped, but has not been given access. */
    bool sync_memops;          /* cuMemcpy to it has finished when it returns. */
    struct allocation *next;
} allocation;

typedef struct span {
    memory_kind kind;
    char *data;
    const allocation *in; /* Null if pageable. */
} span;

/* address.c */

extern allocation *allocations;

/* Device addresses. Those that were returned last are taken first. */
CUdeviceptr take_addresses(size_t bytes);
void return_addresses(CUdeviceptr address);

/* Host memory with a guard after it. */
char *map_data(size_t bytes, int protection);
void unmap_data(char *data, size_t bytes);

/* Makes what is new differ from zeros. */
void soil(char *data, size_t bytes);

allocation *add_allocation(allocation made);
void remove_allocation(allocation *a);

/* The allocation that holds an address, or null. */
allocation *find_allocation(CUdeviceptr address);

bool any_allocated(CUdeviceptr address, size_t bytes);

/* False unless the range is all pageable, all in one allocation, or all in adjoining mappings. */
bool find_span(CUdeviceptr address, size_t bytes, span *out);

/* memory.c */

CUresult check_size(size_t bytes);

/* Frees or closes anything but a mapping. */
void free_allocation(allocation *a);
void free_memory_of(CUcontext context);

/* ipc.c */

CUresult check_no_importer(const allocation *a);

#endif
