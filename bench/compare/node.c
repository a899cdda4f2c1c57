/* Times the common collectives on one node: gcoll's, MPI's and a bare loop's. */
#include <gcoll/join.h>

#include "../cli.h"
#include "../pin.h"
#include "bare.h"
#include "versus.h"

enum { MOST_SIZES = 64, COLLECTIVES = 6 };

static const struct option flags[] = {{"collective", required_argument, NULL, 'c'},
                                      {"in-place", no_argument, NULL, 'i'},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static const cli command = {
    "compare-node",
    "Usage: mpirun -n N compare-node [-c NAME] [--in-place] SIZE...\n"
    "Times f32 collectives of SIZE bytes for each rank, and checks their results. It prints CSV, "
    "with\n"
    "the microseconds of a call in each batch: for gcoll, gcoll on gcoll_alloc's memory, MPI, and\n"
    "on 2 ranks a bare loop. It pins the ranks to the allowed CPUs in turn.\n"
    "\n"
    "  -c, --collective NAME  only this one\n"
    "      --in-place         with no bare loop\n"
    "  -h, --help             print this\n",
    ":hc:", flags};

static const gcoll_collective collectives[COLLECTIVES] = {GCOLL_ALLREDUCE,      GCOLL_BCAST,
                                                          GCOLL_ALLGATHER,      GCOLL_ALLTOALL,
                                                          GCOLL_REDUCE_SCATTER, GCOLL_BARRIER};

static void time_cell(gcoll_collective collective, size_t bytes)
{
    versus_cell(collective, bytes / sizeof(float));
    for (int i = 0; i < versus.count && versus.data.rank == 0; i++) {
        printf("%s,%zu,%s", gcoll_collective_name(collective), bytes, versus.contenders[i].name);
        for (int batch = 0; batch < VERSUS_BATCHES; batch++)
            printf(",%.4f", versus.contenders[i].seconds[batch] * 1e6);
        putchar('\n');
    }
}

static void enter_contenders(size_t bytes, MPI_Win *window)
{
    void *shared[2] = {0};
    for (int b = 0; b < 2; b++)
        must(versus.team, gcoll_alloc(versus.team, bytes, GCOLL_MEMORY_HOST, &shared[b]));
    versus_enter("gcoll", versus_gcoll, bytes);
    versus_enter_on("alloc", versus_gcoll, shared[0], shared[1]);
    versus_enter("mpi", versus_mpi, bytes);
    bare_start(versus_share(bare_bytes(), window), versus.data.rank % 2);
    if (versus.data.size != 2 || versus.in_place || versus.crowded)
        return;
    versus_enter("plain", bare_plain, bytes);
    versus_enter("streaming", bare_streaming, bytes);
}

int main(int argc, char **argv)
{
    const char *names[COLLECTIVES];
    size_t sizes[MOST_SIZES], most = 0;
    int only = -1, count = 0;
    for (int c = 0; c < COLLECTIVES; c++)
        names[c] = gcoll_collective_name(collectives[c]);
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;) {
        only = flag == 'c' ? cli_choice(&command, "-c", optarg, names, COLLECTIVES) : only;
        versus.in_place |= flag == 'i';
    }
    if (optind == argc || argc - optind > MOST_SIZES)
        cli_refuse(&command, "give from 1 to %d sizes", MOST_SIZES);
    for (; optind < argc; count++) {
        sizes[count] = cli_number(&command, "a size", argv[optind++], 4, 1 << 28) / 4 * 4;
        most = gcoll_max_(most, sizes[count]);
    }

    gcoll_team *team;
    MPI_Win window;
    MPI_Init(NULL, NULL);
    const gcoll_bootstrap bootstrap = gcoll_mpi_bootstrap(MPI_COMM_WORLD);
    pin(bootstrap.rank);
    if (gcoll_world_join(&bootstrap, NULL, &team) != GCOLL_OK)
        return FAIL_ERROR;
    versus_start(team);
    enter_contenders(most * (size_t)bootstrap.size, &window);
    for (int c = 0; c < COLLECTIVES; c++) {
        const bool moves = collectives[c] != GCOLL_BARRIER;
        for (int i = 0; i < (moves ? count : 1) && (only < 0 || c == only); i++)
            time_cell(collectives[c], moves ? sizes[i] : 0);
    }
    MPI_Win_free(&window);
    versus_stop();
    MPI_Finalize();
    return 0;
}
