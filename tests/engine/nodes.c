/* The algorithms that use nodes, on layouts that strain the engine. */
#include <gcoll/lab/layouts.h>

#include "support/trial.h"

TestSuite(nodes, .timeout = 120);

#define FOR_NODE_ALGORITHMS(a)                                                                     \
    for (const gcoll_algorithm *const *(a) = gcoll_algorithms(); *(a); (a)++)                      \
        if ((*(a))->traits & GCOLL_USES_NODES)

/* Ranks' plans differ in their needs, so slices that followed those would not match. */
Test(nodes, two_large_nodes_cut_their_slices_alike)
{
    int nodes[64];
    for (int r = 0; r < 64; r++)
        nodes[r] = r % 2;
    const gcoll_config config = {.nodes = nodes, .scratch_bytes = 1 << 20};
    cluster c = cluster_sim(64, NULL, &config);
    FOR_NODE_ALGORITHMS(a)
    trial_run(&c, (trial){.call = {.collective = (*a)->collective,
                                   .algorithm = *a,
                                   .type = GCOLL_I32,
                                   .count = 70,
                                   .root = 33},
                          .in_place = 0x5a5a5a5a5a5a5a5a});
    cluster_free(&c);
}

/* What a long call in place would take on a rank, with both its buffers shadowed. */
static size_t worst_scratch(gcoll_team *team, const gcoll_algorithm *a)
{
    const gcoll_args args = {.collective = a->collective,
                             .algorithm = a,
                             .count = (size_t)1 << 40,
                             .in = GCOLL_IN_PLACE};
    gcoll_request r = {.team = team};
    cr_assert_eq(gcoll_take_args_(&r, &args), GCOLL_OK);
    r.buffers[GCOLL_IN_].start = r.buffers[GCOLL_OUT_].start = (char *)&r;
    gcoll_arrange_(&r);
    return gcoll_scratch_bytes_(&r);
}

static void check_scratch(int size, const int *nodes)
{
    const gcoll_config config = {.nodes = nodes, .scratch_bytes = 3 << 19, .lanes = 4};
    cluster c = cluster_sim(size, NULL, &config); /* It cannot cancel, hence the shadows. */
    FOR_NODE_ALGORITHMS(a)
    for (int r = 0; r < size; r++)
        cr_assert_leq(worst_scratch(c.teams[r], *a), config.scratch_bytes, "%s %s, rank %d of %d",
                      gcoll_collective_name((*a)->collective), (*a)->name, r, size);
    cluster_free(&c);
}

Test(nodes, scratch_is_bounded_on_every_rank)
{
    int nodes[64];
    for (int size = 2; size <= 40; size += size < 5 ? 1 : 7)
        for (int i = 0; gcoll_next_layout_(nodes, size, i); i++)
            check_scratch(size, nodes);
    for (int large = 1; large <= 2; large++) { /* Nodes of 24 ranks, and the rest alone. */
        for (int r = 0; r < 64; r++)
            nodes[r] = r < 24 * large ? r / 24 : r;
        check_scratch(64, nodes);
    }
    for (int r = 0; r < 64; r++)
        nodes[r] = r / 32;
    check_scratch(64, nodes);
}

Test(nodes, a_broadcast_has_the_same_slices_in_a_large_team)
{
    const gcoll_config config = {.scratch_bytes = 1 << 20};
    cluster small = cluster_sim(2, NULL, &config), large = cluster_sim(64, NULL, &config);
    const size_t bytes = worst_scratch(large.teams[0], &gcoll_knomial_bcast);
    cr_assert_eq(bytes, worst_scratch(small.teams[0], &gcoll_knomial_bcast));
    cr_assert_leq(bytes, config.scratch_bytes);
    cluster_free(&small);
    cluster_free(&large);
}

static const int three_nodes[] = {5, 9, 5, 9, 9, -1};
static gcoll_post plain_send;
static int crossings;

static gcoll_status counting_send(void *context, gcoll_transfer *transfer)
{
    const gcoll_sim_port_ *port = context;
    crossings += three_nodes[port - port->sim->ports_] != three_nodes[transfer->peer];
    return plain_send(context, transfer);
}

Test(nodes, an_aggregated_alltoall_is_one_message_a_pair_up_to_pack_bytes)
{
    const gcoll_config config = {.nodes = three_nodes, .pack_bytes = 600};
    cluster c = {0};
    cr_assert_eq(gcoll_sim_create(6, NULL, &c.sim), GCOLL_OK);
    for (int r = 0; r < 6; r++) {
        gcoll_transport transport = gcoll_sim_transport(c.sim, r);
        plain_send = transport.send;
        transport.send = counting_send;
        cluster_add(&c, &transport, 6, &config);
    }
    cr_assert_eq(cluster_settle(&c), GCOLL_OK);
    for (size_t count = 100; count <= 101; count++) { /* The largest pair has 2 by 3 blocks. */
        crossings = 0;
        trial_run(&c, (trial){.call = {.collective = GCOLL_ALLTOALL,
                                       .algorithm = &gcoll_node_aggregated_alltoall,
                                       .type = GCOLL_U8,
                                       .count = count}});
        cr_assert_eq(crossings, count == 100 ? 6 : 8);
    }
    cluster_free(&c);
}

Test(nodes, a_team_that_spans_nodes_takes_their_plans_by_default)
{
    static char in[6 << 16], out[6 << 16];
    FOR_NODE_ALGORITHMS(a)
    for (size_t count = 8; count <= 1 << 16; count <<= 13) {
        cluster c = cluster_sim(6, NULL, &(gcoll_config){.nodes = three_nodes});
        const gcoll_args args = {
            .collective = (*a)->collective, .type = GCOLL_U8, .count = count, .in = in, .out = out};
        gcoll_request *request = NULL;
        cr_assert_eq(gcoll_start(c.teams[0], &args, &request), GCOLL_OK);
        cr_expect_eq(!!(gcoll_request_algorithm(request)->traits & GCOLL_USES_NODES),
                     args.collective != GCOLL_ALLTOALL || count == 8, "%s of %zu",
                     gcoll_collective_name(args.collective), count);
        cluster_free(&c);
    }
}
