/* Byte streams in memory between ranks that one thread drives, which count how they are used. */
#ifndef GCOLL_TESTS_PIPES_H
#define GCOLL_TESTS_PIPES_H

#include <gcoll/transport/stream.h>

#include "support/cluster.h"

enum { PIPE_RANKS = 24 };

typedef struct one_way {
    bool absent;
    char *data;
    size_t written, read; /* Since the start. */
    int writes, reads;    /* Calls. */
} one_way;

extern struct pipes {
    size_t capacity;                      /* Of each. */
    size_t step;                          /* The most that a call moves; 0 for no limit. */
    bool stutter;                         /* A third of the calls move nothing. */
    one_way ways[PIPE_RANKS][PIPE_RANKS]; /* From, to. */
    bool closed[PIPE_RANKS];
    int strays;       /* Calls for streams that are absent. */
    const char *spot; /* Bytes read straight into the 1 MiB from here are counted */
    size_t straight;  /* in this. */
} pipes;

/* Starts afresh, with all streams present. */
void pipes_reset(size_t capacity, size_t step);
void pipes_free(void);
gcoll_streams pipes_streams(int rank, int size);
gcoll_transport pipes_open(int rank, int size, const gcoll_config *config);

#endif
