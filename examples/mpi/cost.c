/* Times what libgcoll-mpi.so adds to direct calls of gcoll. Run it under the layer, on bound ranks.
 * Where a team's memory lies affects its speed, so both teams are made anew many times. */
#include <gcoll/join.h>
#include <gcoll/launch/mpi.h>

#include "../../bench/timing.h"

enum { TEAMS = 25, BATCHES = 20, SAMPLES = TEAMS * BATCHES, CALLS = 1000, MOST_RANKS = 256 };

static double in[MOST_RANKS], out[MOST_RANKS];
static int ones[MOST_RANKS], steps[MOST_RANKS];
static size_t wide_ones[MOST_RANKS], wide_steps[MOST_RANKS];

static int direct(gcoll_team *team, gcoll_collective collective)
{
    switch (collective) {
    case GCOLL_ALLREDUCE:
        return gcoll_allreduce(team, in, out, 1, GCOLL_F64, GCOLL_SUM);
    case GCOLL_BCAST:
        return gcoll_bcast(team, out, 1, GCOLL_F64, 0);
    case GCOLL_ALLGATHER:
        return gcoll_allgather(team, in, out, 1, GCOLL_F64);
    case GCOLL_ALLGATHERV:
        return gcoll_allgatherv(team, in, out, wide_ones, wide_steps, GCOLL_F64);
    case GCOLL_REDUCE_LOCAL:
        return gcoll_reduce_local(team, in, out, 1, GCOLL_F64, GCOLL_SUM);
    default:
        return gcoll_barrier(team);
    }
}

static int layered(MPI_Comm comm, gcoll_collective collective)
{
    switch (collective) {
    case GCOLL_ALLREDUCE:
        return MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, comm);
    case GCOLL_BCAST:
        return MPI_Bcast(out, 1, MPI_DOUBLE, 0, comm);
    case GCOLL_ALLGATHER:
        return MPI_Allgather(in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, comm);
    case GCOLL_ALLGATHERV:
        return MPI_Allgatherv(in, 1, MPI_DOUBLE, out, ones, steps, MPI_DOUBLE, comm);
    case GCOLL_REDUCE_LOCAL:
        return MPI_Reduce_local(in, out, 1, MPI_DOUBLE, MPI_SUM);
    default:
        return MPI_Barrier(comm);
    }
}

static void require(bool condition, const char *complaint)
{
    if (condition)
        return;
    fprintf(stderr, "mpi-cost: %s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Nanoseconds for each call on the slowest rank: on the team, or on `comm` if that is null. */
static double time_batch(gcoll_team *team, MPI_Comm comm, gcoll_collective collective)
{
    int failures = MPI_Barrier(comm);
    const double start = timing_now();
    for (int i = 0; i < CALLS; i++)
        failures |= team ? direct(team, collective) : layered(comm, collective);
    double time = (timing_now() - start) * 1e9 / (double)CALLS;
    require(!failures, "a call failed");
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, comm);
    return time;
}

static void compare(gcoll_collective collective)
{
    static double times[2][SAMPLES], added[SAMPLES];
    const gcoll_bootstrap bootstrap = gcoll_mpi_bootstrap(MPI_COMM_WORLD);
    require(bootstrap.size <= MOST_RANKS, "there are too many ranks");
    for (int first = 0; first < SAMPLES; first += BATCHES) {
        gcoll_team *team;
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        require(gcoll_world_join(&bootstrap, NULL, &team) == GCOLL_OK, "there is no team");
        for (int i = first; i < first + BATCHES; i++) {
            for (int turn = i; turn < i + 2; turn++)
                times[turn % 2][i] = time_batch(turn % 2 ? NULL : team, comm, collective);
            added[i] = times[1][i] - times[0][i];
        }
        gcoll_team_destroy(team);
        MPI_Comm_free(&comm);
    }
    if (bootstrap.rank == 0)
        printf("%-12s gcoll %4.0f ns, MPI %4.0f ns, added %+4.0f ns\n",
               gcoll_collective_name(collective), timing_median(times[0], SAMPLES),
               timing_median(times[1], SAMPLES), timing_median(added, SAMPLES));
}

int main(int argc, char **argv)
{
    static const gcoll_collective timed[] = {GCOLL_ALLREDUCE,  GCOLL_BCAST,   GCOLL_ALLGATHER,
                                             GCOLL_ALLGATHERV, GCOLL_BARRIER, GCOLL_REDUCE_LOCAL};
    MPI_Init(&argc, &argv);
    for (int i = 0; i < MOST_RANKS; i++) {
        wide_ones[i] = (size_t)(ones[i] = 1);
        wide_steps[i] = (size_t)(steps[i] = i);
    }
    for (size_t i = 0; i < sizeof timed / sizeof *timed; i++)
        compare(timed[i]);
    return MPI_Finalize();
}
