/* Times an allreduce over UCX, beside MPI's or beside the same exchange in bare UCP calls. */
#include <gcoll/join.h>

#include "../../examples/ucp_runtime.h"
#include "../cli.h"
#include "versus.h"

enum { SMALL = 1024, LARGE = 4 << 20 };

static const struct option flags[] = {{"bare", no_argument, NULL, 'b'},
                                      {"own", no_argument, NULL, 'o'},
                                      {"copy", no_argument, NULL, 'c'},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static const cli command = {
    "compare-ucx",
    "Usage: mpirun -n 2 compare-ucx [--bare] [--own] [--copy]\n"
    "Times an f32 allreduce from 8 B to 4 MiB on gcoll and on MPI, and checks every batch. gcoll "
    "has\n"
    "zero_copy, and borrows a worker whose endpoints have UCX's default error mode, as MPI's do.\n"
    "\n"
    "  --bare      in place of MPI: a send, a receive and a sum on that worker, up to 1 KiB\n"
    "  --own       gcoll makes its own worker, which has the peer error mode\n"
    "  --copy      without zero_copy\n"
    "  -h, --help  print this\n",
    ":h", flags};

static runtime rt;

static void bare(const gcoll_args *a)
{
    const float *in = a->in;
    float *out = a->out;
    const ucp_request_param_t plain = {0};
    const size_t bytes = a->count * sizeof *in;
    void *send = ucp_tag_send_nbx(rt.endpoints[!rt.rank], in, bytes, 0, &plain);
    runtime_wait(&rt, ucp_tag_recv_nbx(rt.worker, out, bytes, 0, UINT64_MAX, &plain));
    runtime_wait(&rt, send);
    for (size_t i = 0; i < a->count; i++)
        out[i] += in[i];
}

static gcoll_status borrow(const gcoll_config *config, gcoll_team **team)
{
    const gcoll_ucp_worker worker = {.rank = rt.rank,
                                     .size = rt.size,
                                     .worker = rt.worker,
                                     .endpoints = rt.endpoints,
                                     .first_tag = 1,
                                     .last_tag = UINT64_MAX};
    gcoll_transport transport;
    const gcoll_status status = gcoll_ucp_borrow(&worker, config, &transport);
    return status ? status : gcoll_team_create(&transport, rt.rank, rt.size, config, team);
}

/* A table of the powers of two from 8 bytes. */
static void time_sizes(size_t most)
{
    const contender *ours = &versus.contenders[0], *peer = &versus.contenders[1];
    double logs = 0, least = INFINITY;
    int sizes = 0;
    if (rt.rank == 0)
        printf("#    bytes   gcoll us    peer us   ratio\n");
    for (size_t bytes = 8; bytes <= most; bytes *= 2, sizes++) {
        versus_cell(GCOLL_ALLREDUCE, bytes / sizeof(float));
        const double ratio = versus_median(peer, ours);
        logs += log(ratio);
        least = fmin(least, ratio);
        if (rt.rank == 0)
            printf("%10zu %10.2f %10.2f %7.2f\n", bytes, versus_median(ours, NULL) * 1e6,
                   versus_median(peer, NULL) * 1e6, ratio);
    }
    if (rt.rank == 0)
        printf("# geometric mean %.2f, least %.2f\n", exp(logs / sizes), least);
}

int main(int argc, char **argv)
{
    gcoll_team *team;
    gcoll_config config = {.transports = "ucp", .zero_copy = true};
    bool own = false, by_hand = false;
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;) {
        own |= flag == 'o';
        config.zero_copy &= flag != 'c';
        by_hand |= flag == 'b';
    }
    cli_end(&command, argc, argv);
    MPI_Init(NULL, NULL);
    const gcoll_bootstrap bootstrap = gcoll_mpi_bootstrap(MPI_COMM_WORLD);
    if (bootstrap.size != 2)
        cli_refuse(&command, "it takes 2 ranks");
    runtime_start(&rt, bootstrap.rank, bootstrap.size);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, rt.addresses, RUNTIME_ADDRESS, MPI_BYTE,
                  MPI_COMM_WORLD);
    runtime_connect(&rt);
    if (own ? gcoll_world_join(&bootstrap, &config, &team) : borrow(&config, &team))
        return FAIL_ERROR;
    versus_start(team);
    versus_enter("gcoll", versus_gcoll, LARGE);
    versus_enter("the peer", by_hand ? bare : versus_mpi, LARGE);
    time_sizes(by_hand ? SMALL : LARGE);
    versus_stop();
    MPI_Barrier(MPI_COMM_WORLD);
    runtime_stop(&rt);
    MPI_Finalize();
    return 0;
}
