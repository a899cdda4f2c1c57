/* One rank of a job that on-nodes.sh has laid out as '4 1,3 0,2,5'. */
#include <gcoll/world.h>

#include "support/trial.h"

enum { RANKS = 6, LARGE = 4 << 20 };
static const int layout[RANKS] = {2, 1, 2, 1, 0, 2};

static gcoll_team *world;
static int rank;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "FAILED on rank %d: %s: %s\n", rank, what, gcoll_team_error(world));
        exit(1);
    }
}

static void run_trial(gcoll_team *team, trial t)
{
    const int mine = gcoll_team_rank(team);
    trial_make(&t, gcoll_team_size(team));
    require(gcoll_run(team, &t.args[mine]) == GCOLL_OK && !trial_fault(&t, mine),
            t.call.algorithm ? t.call.algorithm->name : gcoll_collective_name(t.call.collective));
    trial_free(&t);
}

static void check_nodes(void)
{
    for (int a = 0; a < RANKS; a++)
        for (int b = 0; b < RANKS; b++)
            require((gcoll_team_node(world, a) == gcoll_team_node(world, b)) ==
                        (layout[a] == layout[b]),
                    "the nodes");
}

static void check_results(void)
{
    trial t;
    for (size_t i = 0; trial_next(&t, &i, RANKS, false);) {
        run_trial(world, t);
        t.call.algorithm = NULL;
        run_trial(world, t);
    }
}

/* What this node's interface has received, once all ranks are here. */
static long received(const char *interface)
{
    char text[64];
    snprintf(text, sizeof text, "/sys/class/net/%s/statistics/rx_bytes", interface);
    require(gcoll_barrier(world) == GCOLL_OK, "a barrier");
    FILE *file = fopen(text, "r");
    require(file && fgets(text, sizeof text, file) && !fclose(file), interface);
    require(gcoll_barrier(world) == GCOLL_OK, "a barrier");
    return strtol(text, NULL, 10);
}

/* A broadcast crosses to each other node once, and takes no socket inside one. */
static void check_traffic(void)
{
    const gcoll_ucp_ *u = ((gcoll_mixed_ *)world->engine->transport.context)->far.context;
    for (int peer = 0; peer < RANKS; peer++)
        require(!u->peers[peer].endpoint == (layout[peer] == layout[rank]), "the endpoints");
    const long wire = received("eth0"), loop = received("lo");
    run_trial(world, (trial){.call = {.collective = GCOLL_BCAST, .count = LARGE, .root = 3}});
    require((received("eth0") - wire) / LARGE == (layout[rank] != layout[3]), "bytes by UCP");
    require(received("lo") - loop < LARGE / 100, "bytes inside the node");
}

/* Rank 2 sleeps on one descriptor until a rank of its node wakes it, and then one of another. */
static void check_sleep(void)
{
    for (int waker = 0; waker < 2 && rank <= 2; waker++) {
        gcoll_team *pair = NULL;
        gcoll_request *request = NULL;
        int turns = 0;
        if (rank != 2 && rank != waker)
            continue;
        gcoll_team_subset(world, (uint64_t)waker + 1, (int[]){waker, 2}, 2, &pair);
        if (rank == waker)
            usleep(200000 * (1 + (unsigned)waker));
        gcoll_start(pair, &(gcoll_args){.collective = GCOLL_BARRIER}, &request);
        for (; gcoll_test(request) == GCOLL_IN_PROGRESS; turns++) {
            struct pollfd watched = {.fd = -1, .events = POLLIN};
            uint64_t nanoseconds;
            if (gcoll_team_arm(pair, &watched.fd, &nanoseconds) == GCOLL_OK)
                require(poll(&watched, 1, 30000) == 1, "the wake-up");
        }
        require(gcoll_test(request) == GCOLL_OK && turns < 1000, "the sleep");
        gcoll_team_destroy(pair);
    }
}

static void check_shared_memory(void)
{
    int32_t *data = NULL;
    require(gcoll_alloc(world, LARGE, GCOLL_MEMORY_HOST, (void **)&data) == GCOLL_OK,
            "gcoll_alloc");
    for (int i = 0; i < LARGE / 4; i++)
        data[i] = i + rank;
    require(!gcoll_allreduce(world, GCOLL_IN_PLACE, data, LARGE / 4, GCOLL_I32, GCOLL_SUM),
            "a sum");
    for (int i = 0; i < LARGE / 4; i++)
        require(data[i] == RANKS * i + RANKS * (RANKS - 1) / 2, "its result");
}

int main(void)
{
    for (int zero_copy = 0; zero_copy < 2; zero_copy++) {
        require(!gcoll_world_create(&(gcoll_config){.zero_copy = zero_copy, .timeout = 30}, &world),
                "making the team");
        rank = gcoll_team_rank(world);
        check_nodes();
        check_results();
        check_traffic();
        check_shared_memory();
        if (zero_copy)
            check_sleep();
        require(gcoll_team_destroy(world) == GCOLL_OK, "destroying it");
    }
    printf("rank %d passed\n", rank);
    return 0;
}
