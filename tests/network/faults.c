/* Each call of UCX, and each allocation, fails in turn, from a team's making to its end. */
#include "failing.h"

#include "ends.h"

TestSuite(faults, .init = ends_confine, .timeout = 300);

static gcoll_config config;

static void life(void)
{
    wrap.live = 0;
    sweep_host_life(gcoll_ucp_open, &config);
    cr_assert_eq(wrap.live, !strcmp(sweep_failed, "ep_close_nbx"),
                 "call %zu, %s: %ld things are left", sweep_point, sweep_failed, wrap.live);
}

/* In short slices the broadcast runs out of credit, and whole messages need receipts. */
Test(faults, any_call_of_ucx_may_fail_and_nothing_is_left)
{
    for (int i = 0; i < 2; i++) {
        config = (gcoll_config){.slice_bytes = i ? GCOLL_UCP_SMALL_ : 0, .zero_copy = i};
        cr_assert_gt(sweep_run(&(sweep_subject){.life = life}), 20);
    }
}

Test(faults, any_allocation_may_fail_and_nothing_is_left)
{
    cr_assert_gt(sweep_run(&(sweep_subject){.life = life, .allocations = true}), 20);
}
