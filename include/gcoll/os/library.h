/* Filling a struct of function pointers from a vendor's library. */
#ifndef GCOLL_OS_LIBRARY_H
#define GCOLL_OS_LIBRARY_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* A list of these ends with a null name. */
typedef struct gcoll_symbol_ {
    const char *name;
    size_t offset; /* Of its pointer in the struct. */
} gcoll_symbol_;

/* Gives the name of the first symbol that `library` lacks, or null if it has them all. */
static inline const char *gcoll_bind_symbols_(void *library, const gcoll_symbol_ *symbol,
                                              void *table)
{
    for (; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address)
            break;
        memcpy((char *)table + symbol->offset, &address, sizeof address);
    }
    return symbol->name;
}

#endif
