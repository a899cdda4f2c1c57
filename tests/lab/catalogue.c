/* The built-in algorithms' names and costs. `gcoll-lab check` shows that they are right. */
#include "expect.h"

Test(catalogue, finds_each_by_name)
{
    for (const gcoll_algorithm *const *a = gcoll_algorithms(); *a; a++)
        cr_expect_eq(gcoll_algorithm_find((*a)->collective, (*a)->name), *a);
    cr_expect_null(gcoll_algorithm_find(GCOLL_BCAST, "ring"));
    cr_expect_null(gcoll_algorithm_find(GCOLL_BCAST, NULL));
}

/* The most that any rank needs. */
typedef struct cost {
    int rounds, sends, banks;
} cost;

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static void expect_cost(const gcoll_algorithm *a, int size, bool in_place, cost wanted)
{
    const gcoll_allocator heap = {0};
    cost most = {0, 0, 0};
    for (int rank = 0; rank < size; rank++) {
        const gcoll_case_ c = {.rank = rank, .size = size, .in_place = in_place};
        gcoll_plan p;
        cr_expect_eq(gcoll_plan_make_(a, &c, &heap, &p), GCOLL_OK);
        most.rounds = larger(most.rounds, p.rounds_.count);
        most.sends = larger(most.sends, p.sends_.count);
        most.banks = larger(most.banks, p.banks_);
        gcoll_plan_free_(&p);
    }
    cr_expect(!memcmp(&most, &wanted, sizeof most), "%s %s on %d: %d rounds, %d sends, %d banks",
              gcoll_collective_name(a->collective), a->name, size, most.rounds, most.sends,
              most.banks);
}

Test(catalogue, costs_on_separate_buffers)
{
    expect_cost(&gcoll_ring_allreduce, 8, false, (cost){14, 14, 0});
    expect_cost(&gcoll_recursive_doubling_allreduce, 2, false, (cost){1, 1, 0});
    expect_cost(&gcoll_recursive_doubling_allreduce, 8, false, (cost){3, 3, 1});
    expect_cost(&gcoll_recursive_doubling_allreduce, 11, false, (cost){5, 4, 1});
    expect_cost(&gcoll_one_shot_allreduce, 8, false, (cost){1, 1, 0});
    expect_cost(&gcoll_two_shot_allreduce, 8, false, (cost){2, 8, 0});
    expect_cost(&gcoll_knomial_reduce, 16, false, (cost){2, 1, 1});
    expect_cost(&gcoll_direct_reduce, 8, false, (cost){1, 1, 0});
    expect_cost(&gcoll_ring_reduce_scatter, 8, false, (cost){7, 7, 1});
    expect_cost(&gcoll_direct_reduce_scatter, 8, false, (cost){1, 7, 0});
    expect_cost(&gcoll_ring_allgather, 8, false, (cost){7, 7, 0});
    expect_cost(&gcoll_recursive_doubling_allgather, 8, false, (cost){3, 7, 0});
    expect_cost(&gcoll_bruck_allgather, 11, false, (cost){4, 10, 0});
    expect_cost(&gcoll_direct_allgather, 8, false, (cost){1, 1, 0});
    expect_cost(&gcoll_multicast_allgather, 9, false, (cost){3, 1, 0});
    expect_cost(&gcoll_bruck_alltoall, 8, false, (cost){3, 12, 1});
    expect_cost(&gcoll_pairwise_alltoall, 8, false, (cost){7, 7, 0});
    expect_cost(&gcoll_direct_alltoall, 8, false, (cost){1, 7, 0});
    expect_cost(&gcoll_dissemination_barrier, 11, false, (cost){4, 4, 0});
}

Test(catalogue, costs_in_place)
{
    expect_cost(&gcoll_ring_allreduce, 8, true, (cost){14, 14, 0});
    expect_cost(&gcoll_recursive_doubling_allreduce, 4, true, (cost){2, 2, 1});
    expect_cost(&gcoll_recursive_doubling_allreduce, 8, true, (cost){4, 3, 1});
    expect_cost(&gcoll_one_shot_allreduce, 1, true, (cost){0, 0, 0});
    expect_cost(&gcoll_one_shot_allreduce, 8, true, (cost){2, 1, 1});
    expect_cost(&gcoll_two_shot_allreduce, 8, true, (cost){2, 8, 0});
    expect_cost(&gcoll_knomial_bcast, 16, true, (cost){2, 6, 0});
    expect_cost(&gcoll_multicast_bcast, 8, true, (cost){1, 1, 0});
    expect_cost(&gcoll_bruck_alltoall, 8, true, (cost){4, 12, 2});
    expect_cost(&gcoll_pairwise_alltoall, 8, true, (cost){8, 7, 1});
    expect_cost(&gcoll_direct_alltoall, 8, true, (cost){2, 7, 1});
}
