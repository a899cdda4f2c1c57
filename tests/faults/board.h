/* What a job's ranks share with each other, and with the process that judges them. */
#ifndef GCOLL_TESTS_FAULTS_BOARD_H
#define GCOLL_TESTS_FAULTS_BOARD_H

#include <gcoll/util.h>

#include "job.h"

enum { LAST = JOB_RANKS - 1 }; /* Never the victim. */

extern struct board {
    int victim;
    int holdings; /* Before the job. */
    calls calls[JOB_RANKS];
    struct {
        gcoll_status status;
        bool created;
        gcoll_error_ sentence;
    } ends[JOB_RANKS];
    _Atomic bool unmade;   /* Some rank could not make the team, */
    _Atomic bool stranded; /* and since then another has tried to meet it. */
    _Atomic bool over;     /* Some rank has done with its team. */
    _Atomic int at_broadcast, at_shrink;
} * board;

/* Counts the process's descriptors, and its mappings of shared memory. */
int holdings(void);

/* Exits with 1 if it finds a fault. */
void rank_live(const job *j, int own);

#endif
