#include "loss.h"

#include <gcoll/algo/chain.h>
#include <gcoll/shrink.h>

#include "trial.h"

enum { LOST = 2, SLOW = LOST + 1 };

static int words[CLUSTER_RANKS];

static gcoll_request *broadcast(const cluster *c, int rank, double timeout)
{
    const gcoll_args args = {.collective = GCOLL_BCAST,
                             .algorithm = &gcoll_chain_bcast,
                             .out = &words[rank],
                             .count = 1,
                             .type = GCOLL_I32,
                             .root = LOST,
                             .timeout = timeout};
    gcoll_request *request = NULL;
    words[rank] = rank;
    cr_assert_eq(gcoll_start(c->teams[rank], &args, &request), GCOLL_OK, "rank %d: %s", rank,
                 gcoll_team_error(c->teams[rank]));
    return request;
}

static void turn(const cluster *c)
{
    for (int r = 0; r < c->size; r++)
        if (c->teams[r])
            gcoll_team_progress(c->teams[r]);
}

/* The slow rank is idle, and the rest are stalled, for as long as it takes to find a failure. */
static void leave_early(cluster *c)
{
    gcoll_request *requests[CLUSTER_RANKS] = {0};
    for (int r = 0; r < c->size; r++)
        requests[r] = r == SLOW ? NULL : broadcast(c, r, 10);
    while (gcoll_test(requests[LOST]) == GCOLL_IN_PROGRESS)
        turn(c);
    cr_assert_eq(gcoll_test(requests[LOST]), GCOLL_OK);
    gcoll_team *leaver = c->teams[LOST];
    requests[LOST] = NULL;
    c->teams[LOST] = NULL;
    while (gcoll_team_destroy_test(leaver) == GCOLL_IN_PROGRESS)
        turn(c);
    for (const uint64_t end = gcoll_now_() + (uint64_t)4 * GCOLL_LOOK_NS_; gcoll_now_() < end;)
        turn(c), usleep(1000);
    requests[SLOW] = broadcast(c, SLOW, 10);
    cluster_finish(requests, c->size);
    for (int r = 0; r < c->size; r++) {
        if (r != LOST && (gcoll_test(requests[r]) != GCOLL_OK || words[r] != LOST))
            cr_assert_fail("rank %d got %d: %s", r, words[r], gcoll_team_error(c->teams[r]));
        gcoll_request_free(requests[r]);
    }
}

static void wait_in_vain(const cluster *c, bool found)
{
    gcoll_request *requests[CLUSTER_RANKS] = {0};
    for (int r = 0; r < c->size; r++)
        requests[r] = r == LOST ? NULL : broadcast(c, r, found ? 10 : 0.2);
    cluster_finish(requests, c->size);
    for (int r = 0, failed = -1; r < c->size; r++, failed = -1) {
        if (r == LOST)
            continue;
        const char *error = gcoll_team_error(c->teams[r]);
        const int count = gcoll_team_failed(c->teams[r], &failed, 1);
        const gcoll_status status = gcoll_test(requests[r]);
        if (found ? status != GCOLL_ERR_PEER || gcoll_request_peer(requests[r]) != LOST ||
                        !strstr(error, "rank 2 ") || count != 1 || failed != LOST
                  : status != GCOLL_ERR_TIMEOUT || count)
            cr_assert_fail("rank %d lists %d as failed, and says: %s", r, count, error);
        gcoll_request_free(requests[r]);
    }
}

static cluster shrink(const cluster *c)
{
    cluster rest = {0};
    int ranks[CLUSTER_RANKS] = {0};
    for (int r = 0; r < c->size; r++)
        if (r != LOST)
            ranks[rest.size++] = r;
    for (int i = 0; i < rest.size; i++)
        cr_assert(
            !gcoll_team_shrink_start(c->teams[ranks[i]], 1, ranks, rest.size, &rest.teams[i]));
    for (int i = 0, ready = 0; ready < rest.size; i = (i + 1) % rest.size) {
        const gcoll_status status = gcoll_team_shrink_test(rest.teams[i]);
        if (status < 0)
            cr_assert_fail("rank %d: %s", ranks[i], gcoll_team_error(rest.teams[i]));
        ready = status == GCOLL_OK ? ready + 1 : 0;
    }
    return rest;
}

void loss_endure(cluster c, bool found)
{
    leave_early(&c);
    wait_in_vain(&c, found);
    cluster rest = shrink(&c);
    cluster_free(&c);
    trial_run(&rest,
              (trial){.call = {.collective = GCOLL_ALLREDUCE, .count = 9000, .type = GCOLL_I32}});
    cluster_free(&rest);
}
