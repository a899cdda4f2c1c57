/* Times an f32 allreduce on gcoll and on MPI, in alternating batches inside the same processes.
 * How far apart two cores are can change from second to second, so only such ratios compare. */
#include <mpi.h>

#include <gcoll/join.h>
#include <gcoll/launch/mpi.h>

#include "cli.h"
#include "pattern.h"

enum { BATCHES = 21, FRESH_FROM = 16 << 10, MOST = 32 << 20 };

static const struct option flags[] = {
    {"unchanged", no_argument, NULL, 'u'}, {"help", no_argument, NULL, 'h'}, {0}};

static const cli command = {
    "versus-mpi",
    "Usage: mpirun -n N versus-mpi [--unchanged]\n"
    "Times an f32 allreduce from 8 B to 32 MiB on gcoll and on MPI, and checks every batch.\n"
    "\n"
    "  --unchanged  do not write the input again before each call from 16 KiB up\n"
    "  -h, --help   print this\n",
    ":h", flags};

static gcoll_team *team;
static pattern data;
static char *in, *out;
static size_t fresh_from = FRESH_FROM;

static void fail(const char *why)
{
    fprintf(stderr, "versus-mpi: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static double time_calls(bool mpi, size_t count, size_t calls)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = timing_now();
    for (size_t i = 0; i < calls; i++) {
        if (mpi)
            MPI_Allreduce(in, out, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        else if (gcoll_allreduce(team, in, out, count, GCOLL_F32, GCOLL_SUM) != GCOLL_OK)
            fail(gcoll_team_error(team));
    }
    return timing_now() - start;
}

/* Seconds for each call, on the slowest rank. */
static double time_batch(bool mpi, size_t count, size_t calls)
{
    const gcoll_args call = {.in = in, .out = out, .count = count};
    const bool fresh = count * sizeof(float) >= fresh_from;
    pattern_load(&data, &call, in);
    double seconds = fresh ? 0 : time_calls(mpi, count, calls);
    for (size_t i = 0; fresh && i < calls; i++) {
        pattern_apply(&data, false, data.rank, 0, count, in);
        seconds += time_calls(mpi, count, 1);
    }
    if (pattern_check(&data, &call))
        fail(mpi ? "MPI's result is wrong" : "gcoll's result is wrong");
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds / (double)calls;
}

/* MPI's time over gcoll's. */
static double compare(size_t bytes)
{
    const size_t count = bytes / sizeof(float), calls = ((size_t)16 << 20) / (bytes + 4096) + 1;
    double seconds[2][BATCHES], ratios[BATCHES];
    for (int batch = -1; batch < BATCHES; batch++) { /* The first warms up. */
        const int at = batch < 0 ? 0 : batch;
        for (int turn = 0, mpi = batch & 1; turn < 2; turn++, mpi = !mpi)
            seconds[mpi][at] = time_batch(mpi, count, calls);
        ratios[at] = seconds[1][at] / seconds[0][at];
    }
    const double ratio = timing_median(ratios, BATCHES);
    if (data.rank == 0)
        printf("%10zu %10.2f %10.2f %7.2f\n", bytes, timing_median(seconds[0], BATCHES) * 1e6,
               timing_median(seconds[1], BATCHES) * 1e6, ratio);
    return ratio;
}

int main(int argc, char **argv)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, sizes = 0;
    double logs = 0, least = INFINITY;
    while (cli_next(&command, argc, argv) != -1)
        fresh_from = SIZE_MAX;
    cli_end(&command, argc, argv);
    MPI_Init(NULL, NULL);
    const gcoll_bootstrap bootstrap = gcoll_mpi_bootstrap(MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    if (gcoll_world_join(&bootstrap, NULL, &team) != GCOLL_OK)
        fail("no team");
    data = pattern_make(GCOLL_F32, GCOLL_SUM, bootstrap.rank, bootstrap.size);
    in = timing_buffer(MOST);
    out = timing_buffer(MOST);
    if (data.rank == 0)
        printf(
            "# f32 allreduce on %d ranks, beside %.*s\n#    bytes   gcoll us     MPI us   ratio\n",
            data.size, (int)strcspn(version, ",\n"), version);
    for (size_t bytes = 8; bytes <= MOST; bytes *= 2, sizes++) {
        const double ratio = compare(bytes);
        logs += log(ratio);
        least = fmin(least, ratio);
    }
    if (data.rank == 0)
        printf("# geometric mean %.2f, least %.2f\n", exp(logs / sizes), least);
    gcoll_team_destroy(team);
    MPI_Finalize();
    return 0;
}
