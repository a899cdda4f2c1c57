/* Times an allreduce on one node, beside MPI's. */
#include <gcoll/join.h>

#include "cli.h"
#include "versus.h"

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

int main(int argc, char **argv)
{
    versus v = {
        .peer = versus_mpi, .most = 32 << 20, .fresh_from = VERSUS_FRESH_FROM, .overhead = 4096};
    while (cli_next(&command, argc, argv) != -1)
        v.fresh_from = SIZE_MAX;
    cli_end(&command, argc, argv);
    MPI_Init(NULL, NULL);
    const gcoll_bootstrap bootstrap = gcoll_mpi_bootstrap(MPI_COMM_WORLD);
    if (gcoll_world_join(&bootstrap, NULL, &v.team) != GCOLL_OK)
        return FAIL_ERROR;
    versus_run(v);
    gcoll_team_destroy(v.team);
    MPI_Finalize();
    return 0;
}
