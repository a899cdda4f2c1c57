/* The floor: f32 collectives between two processes, with no library, plan, check or deadline. */
#ifndef BARE_H
#define BARE_H

#include <gcoll/args.h>

/* Of the memory that the two share. */
size_t bare_bytes(void);

/* That memory is zeroed, and starts a cache line. */
void bare_start(void *shared, int rank);

/* With plain stores, which suit cores that share a cache; or with streaming ones. Not in place. */
void bare_plain(const gcoll_args *a);
void bare_streaming(const gcoll_args *a);

#endif
