/* A task runtime lends gcoll its UCP worker. Each rank starts 100 tagged allreduces in an order of
 * its own, and passes its own messages round a ring meanwhile. One loop drives both.
 * Run it with: gcoll-run -n 4 example-task-runtime */
#include <gcoll/transport/ucp.h>
#include <gcoll/world.h>

#include "ucp_runtime.h"

enum { TASKS = 100, RING_TAG = 1 };

static runtime rt;
static int64_t values[TASKS];
static int ended;

static void require(gcoll_status status, const gcoll_team *team)
{
    if (status != GCOLL_OK) {
        fprintf(stderr, "%s\n", gcoll_team_error(team));
        exit(1);
    }
}

/* The runtime's loop. gcoll's blocking calls run it too, whenever they find nothing to do. */
static void progress(void *unused)
{
    (void)unused;
    if (!ucp_worker_progress(rt.worker))
        sched_yield();
}

/* The runtime keeps the lower half of the tags. */
static gcoll_team *lend_worker(void)
{
    const gcoll_ucp_worker worker = {.rank = rt.rank,
                                     .size = rt.size,
                                     .worker = rt.worker,
                                     .endpoints = rt.endpoints,
                                     .first_tag = (ucp_tag_t)1 << 63,
                                     .last_tag = UINT64_MAX,
                                     .owner_progresses = true};
    const gcoll_config config = {.idle = progress};
    gcoll_transport transport;
    gcoll_team *team = NULL;
    require(gcoll_ucp_borrow(&worker, &config, &transport), NULL);
    require(gcoll_team_create(&transport, rt.rank, rt.size, &config, &team), NULL);
    return team;
}

static void task_ended(gcoll_request *request, gcoll_status status, void *team)
{
    (void)request;
    require(status, team);
    ended++;
}

static void start_task(gcoll_team *team, int task)
{
    const gcoll_args args = {.collective = GCOLL_ALLREDUCE,
                             .in = GCOLL_IN_PLACE,
                             .out = &values[task],
                             .count = 1,
                             .type = GCOLL_I64,
                             .tag = (uint64_t)task + 1,
                             .callback = task_ended,
                             .context = team};
    values[task] = task + rt.rank;
    require(gcoll_start(team, &args, NULL), team);
}

/* Sends a number to the next rank, and gives the last one's. */
static int pass_on(int number)
{
    const ucp_request_param_t plain = {0};
    int got = -1;
    void *send = ucp_tag_send_nbx(rt.endpoints[(rt.rank + 1) % rt.size], &number, sizeof number,
                                  RING_TAG, &plain);
    runtime_wait(&rt, ucp_tag_recv_nbx(rt.worker, &got, sizeof got, RING_TAG, UINT64_MAX, &plain));
    runtime_wait(&rt, send);
    return got;
}

int main(void)
{
    gcoll_team *world = NULL; /* It stands in for the runtime's own way to swap addresses. */
    require(gcoll_world_create(NULL, &world), NULL);
    runtime_start(&rt, gcoll_team_rank(world), gcoll_team_size(world));
    require(gcoll_allgather(world, GCOLL_IN_PLACE, rt.addresses, RUNTIME_ADDRESS, GCOLL_U8), world);
    runtime_connect(&rt);

    gcoll_team *team = lend_worker();
    int right = 0, passed = 0;
    for (int i = 0; i < TASKS; i++) {
        start_task(team, ((rt.rank % 2 ? 7 : 93) * i + 13 * rt.rank) % TASKS);
        passed += pass_on(i) == i;
        require(gcoll_team_progress(team), team);
    }
    while (ended < TASKS) {
        progress(NULL);
        require(gcoll_team_progress(team), team);
    }
    for (int task = 0; task < TASKS; task++)
        right += values[task] == task * rt.size + rt.size * (rt.size - 1) / 2;
    if (rt.rank == 0)
        printf("%d right sums, beside %d messages of the runtime's own\n", right, passed);

    gcoll_team_destroy(team);
    require(gcoll_barrier(world), world);
    runtime_stop(&rt);
    gcoll_team_destroy(world);
    return right != TASKS || passed != TASKS;
}
