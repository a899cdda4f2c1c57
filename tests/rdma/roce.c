/* What runs on Soft-RoCE: `conform`, with all ends in one process; or one rank of a job, which runs
 * the `collectives`, or those that `multicast`. Rank r uses the device rxe<r>. */
#include <gcoll/lab/conform.h>
#include <gcoll/world.h>

#include "../../bench/table.h"
#include "support/job.h"

enum { LARGE = 1 << 20 };

static gcoll_status open_ends(void *context, int size, gcoll_transport *ends)
{
    table_seat *table = context;
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, size);
        const gcoll_verbs_options options = {.register_bytes = 100000, .ack_timeout = 15};
        char name[16];
        snprintf(name, sizeof name, "rxe%d", r);
        GCOLL_TRY_(gcoll_verbs_open(&bootstrap, &options, &(gcoll_config){.verbs_device = name},
                                    &ends[r]));
    }
    return GCOLL_OK;
}

static int conform(void)
{
    static table_seat table[GCOLL_EXAM_RANKS_];
    const gcoll_conformance c = gcoll_conform(
        &(gcoll_candidate){.open = open_ends, .context = table, .timeout = 60, .flood = 512});
    puts(c.status == GCOLL_OK ? "it conforms" : c.text);
    return c.status != GCOLL_OK;
}

/* What this rank's interface has sent, once all ranks are here. */
static long sent(void)
{
    char interface[16];
    snprintf(interface, sizeof interface, "rdma%d", gcoll_team_rank(world));
    return job_traffic(interface, "tx_bytes");
}

static void multicast(void)
{
    const int size = gcoll_team_size(world);
    gcoll_args call = {.collective = GCOLL_BCAST, .algorithm = &gcoll_multicast_bcast};
    call.type = GCOLL_U8;
    for (call.count = 1; call.count < LARGE / 4; call.count = call.count * 4 + 1) {
        call.root = call.root + 1 < size ? call.root + 1 : 0;
        job_run(world, (trial){.seed = call.count, .call = call});
    }
    const long before = sent();
    call.root = 0;
    call.count = LARGE;
    job_run(world, (trial){.call = call});
    const long bytes = sent() - before;
    if (gcoll_team_rank(world) == 0)
        printf("the root sent %.2f times the message\n", (double)bytes / LARGE);
    call.collective = GCOLL_ALLGATHER;
    call.algorithm = gcoll_algorithm_find(GCOLL_ALLGATHER, "multicast");
    call.count = 50000;
    job_run(world, (trial){.call = call});
}

int main(int argc, char **argv)
{
    const char *what = argc == 2 ? argv[1] : "";
    if (!strcmp(what, "conform"))
        return conform();
    job_require(!gcoll_world_create(&(gcoll_config){.timeout = 120}, &world), "making the team");
    trial t;
    if (!strcmp(what, "multicast"))
        multicast();
    for (size_t i = 0;
         !strcmp(what, "collectives") && trial_next(&t, &i, gcoll_team_size(world), false);)
        job_run(world, t);
    printf("rank %d passed the %s\n", gcoll_team_rank(world), what);
    return gcoll_team_destroy(world) != GCOLL_OK;
}
