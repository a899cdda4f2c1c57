/* The teams that stand behind communicators. */
#ifndef MEMBERS_H
#define MEMBERS_H

#include <mpi.h>

#include <gcoll/args.h>

/* This process's part in a communicator that is served. Each has a transport of its own, so threads
 * on different communicators share nothing, not even a cache line. */
typedef struct member {
    _Alignas(64) gcoll_team *team;
    gcoll_team *alone; /* Of this rank only. It copies to and from the team's device. */
    int rank, size;
    unsigned idle_polls; /* In this call. */
    unsigned calls;      /* So far. */
    MPI_Comm comm;       /* Null for the team that is borrowed. */
    MPI_Comm aside;      /* The layer's own, of this process alone, which returns its errors; */
    int tag;             /* and this member's tag there. */
    bool has_driver;     /* Buffers may be on a device. */
    size_t *lists;       /* Room for the counts and displacements of two buffers. */
} member;

/* Follows MPI_Init, or else the first use does it. */
void members_prepare(void);

/* Null if the communicator's calls are passed on. At its first use, this is collective. */
member *member_of(MPI_Comm comm);

/* A team of one that needs nothing of MPI, and is the caller's until it is given back. Null if
 * there is none. */
member *member_borrow(void);
void member_give_back(void);

/* Comes before each call on the team. */
void member_begin(member *m);

/* Copies between any two kinds of memory. */
gcoll_status member_copy(const member *m, const void *from, void *to, size_t bytes);

/* Fails the team on all ranks, which have no deadline and would otherwise wait for ever. */
void member_abort(const member *m);

/* The MPI error code for a status. Of a failure it prints the team's sentence. */
int error_of(const gcoll_team *team, gcoll_status status);

/* GCOLL_OK if the team can use a byte as that kind of memory. */
gcoll_status member_probe(const member *m, void *byte, gcoll_memory memory);

/* Destroys a communicator's team, and then calls `release`. That runs the program's attribute
 * callbacks, in an order that may differ between ranks, so their collective calls are passed on. */
int members_free(MPI_Comm *comm, int (*release)(MPI_Comm *comm));

/* Destroys all teams. Later calls are passed on. */
void members_finalize(void);

#endif
