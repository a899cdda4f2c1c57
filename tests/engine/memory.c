/* The caller's allocator and scratch. */
#include "support/heap.h"
#include "support/trial.h"

TestSuite(memory, .timeout = 120);

static void hush(const char *sentence, void *context)
{
    (void)sentence, (void)context;
}

static const gcoll_config counted = {.allocator = {allocate, release, NULL}, .log = hush};

Test(memory, a_repeated_call_allocates_nothing)
{
    cluster c = cluster_shm(4, &counted);
    long before = 0;
    for (int turn = 0; turn < 4; turn++) {
        before = turn == 1 ? heap.calls : before;
        for (const gcoll_algorithm *const *a = gcoll_algorithms(); *a; a++)
            for (size_t count = 1; count < 50000; count *= 200)
                trial_run(&c, (trial){.call = {.collective = (*a)->collective,
                                               .algorithm = *a,
                                               .count = count}});
    }
    cr_assert(before > 0 && heap.calls == before, "%ld more", heap.calls - before);
    cluster_free(&c);
    cr_assert_eq(heap.live, 0);
}

/* Whichever allocation fails, the call is refused whole and can be made again. */
Test(memory, a_call_survives_each_allocation_failing)
{
    for (long failing = 1, refused = 1; refused; failing++) {
        cluster c = cluster_shm(3, &counted);
        trial t = {.call = {.collective = GCOLL_ALLTOALL,
                            .algorithm = &gcoll_bruck_alltoall,
                            .count = 900},
                   .in_place = 1};
        gcoll_request *requests[3];
        trial_make(&t, 3);
        heap.failing = heap.calls + failing;
        refused = 0;
        for (int r = 0; r < 3; r++) {
            if (gcoll_start(c.teams[r], &t.args[r], &requests[r]) == GCOLL_OK)
                continue;
            refused++;
            cr_assert_eq(gcoll_start(c.teams[r], &t.args[r], &requests[r]), GCOLL_OK);
        }
        cr_assert(refused || failing > 10);
        heap.failing = 0;
        cr_assert_eq(cluster_finish(requests, 3), GCOLL_OK);
        trial_check(&t);
        trial_free(&t);
        cluster_free(&c);
        cr_assert_eq(heap.live, 0);
    }
}

Test(memory, scratch_of_the_queried_size_is_enough_and_less_is_refused)
{
    cluster c = cluster_shm(5, &(gcoll_config){.slice_bytes = 256});
    for (const gcoll_algorithm *const *a = gcoll_algorithms(); *a; a++) {
        trial t = {.call = {.collective = (*a)->collective, .algorithm = *a, .count = 3001},
                   .in_place = 5};
        char *blocks[5];
        trial_make(&t, 5);
        for (int r = 0; r < 5; r++) {
            gcoll_args *args = &t.args[r];
            size_t bytes = 0;
            cr_assert_eq(gcoll_scratch_size(c.teams[r], args, &bytes), GCOLL_OK);
            blocks[r] = memset(malloc(bytes + 2), 0x5a, bytes + 2);
            args->scratch = blocks[r] + 1;
            args->scratch_bytes = bytes - 1;
            if (bytes) {
                cr_assert_eq(gcoll_run(c.teams[r], args), GCOLL_ERR_ARGUMENT);
                assert_says(gcoll_team_error(c.teams[r]), "gcoll_scratch_size asks for");
            }
            args->scratch_bytes = bytes;
        }
        cluster_run(&c, t.args);
        trial_check(&t);
        for (int r = 0; r < 5; r++) {
            cr_assert(blocks[r][0] == 0x5a && blocks[r][t.args[r].scratch_bytes + 1] == 0x5a);
            free(blocks[r]);
        }
        trial_free(&t);
    }
    cluster_free(&c);
}

Test(memory, scratch_is_bounded_by_the_setting_and_not_by_the_message)
{
    const gcoll_config config = {.scratch_bytes = 1 << 20, .lanes = 4};
    cluster c = cluster_sim(24, &(gcoll_sim_config){.cancel = true, .multicast = true}, &config);
    size_t most = 0;
    for (const gcoll_algorithm *const *a = gcoll_algorithms(); *a; a++) {
        const gcoll_args args = {.collective = (*a)->collective,
                                 .algorithm = *a,
                                 .count = (size_t)1 << 40,
                                 .in = GCOLL_IN_PLACE};
        size_t bytes = 0;
        cr_assert_eq(gcoll_scratch_size(c.teams[0], &args, &bytes), GCOLL_OK);
        most = gcoll_max_(most, bytes);
    }
    cr_assert(most > 0 && most <= config.scratch_bytes, "%zu", most);
    cluster_free(&c);
}

Test(memory, alloc_is_plain_memory_where_the_transport_has_none)
{
    cluster c = cluster_sim(1, NULL, &counted);
    void *kept = NULL, *freed = NULL;
    cr_assert_eq(gcoll_alloc(c.teams[0], 100, GCOLL_MEMORY_HOST, &kept), GCOLL_OK);
    cr_assert_eq(gcoll_alloc(c.teams[0], 0, GCOLL_MEMORY_HOST, &freed), GCOLL_OK);
    cr_assert(kept && freed && kept != freed);
    cr_assert_eq(gcoll_free(c.teams[0], freed), GCOLL_OK);
    cr_assert_eq(gcoll_free(c.teams[0], (char *)kept + 1), GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_free(c.teams[0], NULL), GCOLL_OK);
    cluster_free(&c);
    cr_assert_eq(heap.live, 0);
}
