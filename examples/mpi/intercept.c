/* libgcoll-mpi.so, a layer on MPI's profiling interface: see docs/mpi.md. Its entry points offer
 * each call to gcoll, and count what comes of it. The layer itself calls only PMPI_ functions. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "serve.h"

static bool reporting;
static atomic_ullong served, passed_on;

__attribute__((constructor)) static void read_report_setting(void)
{
    static const char *const answers[] = {"n",  "y",     "no",   "yes", "off",
                                          "on", "false", "true", "0",   "1"};
    const char *value = getenv("GCOLL_MPI_REPORT");
    if (!value || !*value)
        return;
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        if (!strcasecmp(value, answers[i])) {
            reporting = i % 2;
            return;
        }
    }
    fprintf(stderr, "gcoll-mpi: GCOLL_MPI_REPORT is '%s', not y or n, and is ignored\n", value);
}

static int tally(int outcome)
{
    if (reporting)
        atomic_fetch_add(outcome == PASS_ON ? &passed_on : &served, 1);
    return outcome;
}

/* Ends an entry point that has a call `c` on `comm`. */
#define SERVE_OR(otherwise)                                                                        \
    const int error = tally(serve(comm, &c));                                                      \
    return error != PASS_ON ? error : (otherwise)

#define NAME(name) name
#define COUNT int
#define OFFSET int
#include "entries.h"

/* One rank's large-count call may meet another's plain one, so both must be served. */
#if MPI_VERSION >= 4
#define NAME(name) name##_c
#define COUNT MPI_Count
#define OFFSET MPI_Aint
#include "entries.h"
#endif

int MPI_Barrier(MPI_Comm comm)
{
    static const mpi_call c = {.collective = GCOLL_BARRIER};
    SERVE_OR(PMPI_Barrier(comm));
}

static int begun(int error)
{
    if (error == MPI_SUCCESS)
        members_prepare();
    return error;
}

int MPI_Init(int *argc, char ***argv)
{
    return begun(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return begun(PMPI_Init_thread(argc, argv, required, provided));
}

int MPI_Comm_free(MPI_Comm *comm)
{
    return members_free(comm, PMPI_Comm_free);
}

int MPI_Comm_disconnect(MPI_Comm *comm)
{
    return members_free(comm, PMPI_Comm_disconnect);
}

int MPI_Finalize(void)
{
    int rank = -1;
    if (reporting)
        PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    members_finalize();
    const int error = PMPI_Finalize();
    if (rank == 0)
        fprintf(stderr, "gcoll-mpi: served %llu, passed on %llu\n", atomic_load(&served),
                atomic_load(&passed_on));
    return error;
}
