/* The query for peers, and teams that have streams to only those. */
#include <gcoll/algo/catalogue.h>
#include <gcoll/peers.h>

#include "pipes.h"
#include "support/loss.h"
#include "support/trial.h"

TestSuite(peers, .fini = pipes_free, .timeout = 120);

static unsigned ask(gcoll_peer_query query, const gcoll_config *config)
{
    bool peers[PIPE_RANKS] = {0};
    unsigned set = 0;
    cr_assert_eq(gcoll_peers(&query, config, peers), GCOLL_OK);
    for (int r = 0; r < PIPE_RANKS; r++)
        set |= (unsigned)peers[r] << r;
    return set;
}

/* A team whose only streams are those that the queries name. */
static cluster sparse(gcoll_peer_query query, const gcoll_config *config)
{
    cluster c = {0};
    pipes_reset(3000, 0);
    for (int r = 0; r < query.size; r++) {
        bool peers[PIPE_RANKS] = {0};
        gcoll_peer_query making = query;
        query.rank = making.rank = r;
        making.algorithm = NULL;
        cr_assert(!gcoll_peers(&making, config, peers) && !gcoll_peers(&query, config, peers));
        for (int peer = 0; peer < query.size; peer++)
            pipes.ways[r][peer].absent = !peers[peer];
    }
    for (int r = 0; r < query.size; r++) {
        gcoll_transport transport = pipes_open(r, query.size, NULL);
        transport.ring_only = query.ring_only;
        transport.between_nodes = query.between_nodes;
        cluster_add(&c, &transport, query.size, config);
    }
    cr_assert_eq(cluster_settle(&c), GCOLL_OK, "%s", gcoll_team_error(c.teams[0]));
    return c;
}

/* No stream is missed, and none is named that the team does not use. */
static void run_sparse(gcoll_peer_query query, const gcoll_config *config)
{
    const gcoll_algorithm *a = query.algorithm;
    const bool all = query.root == GCOLL_ALL_ROOTS;
    while (!gcoll_algorithm_takes(a, query.size))
        query.size--;
    cluster c = sparse(query, config);
    for (int root = all ? 0 : query.root; root < (all ? query.size : query.root + 1); root++)
        trial_run(&c, (trial){.call = {.collective = a->collective,
                                       .algorithm = a,
                                       .radix = query.radix,
                                       .root = root,
                                       .count = a->collective == GCOLL_BARRIER ? 0 : 50,
                                       .type = GCOLL_I32}});
    cr_assert_eq(pipes.strays, 0);
    for (int i = 0; i < query.size * query.size; i++) {
        const int x = i / query.size, y = i % query.size;
        if (pipes.ways[x][y].absent != !(pipes.ways[x][y].written + pipes.ways[y][x].written))
            cr_assert_fail("%s %s: ranks %d and %d of %d", gcoll_collective_name(a->collective),
                           a->name, x, y, query.size);
    }
    cluster_free(&c);
}

Test(peers, every_algorithm_runs_on_just_those)
{
    static const int nodes[PIPE_RANKS] = {0, 1, 1, 2, 0, 2, 2, 3, 3, 3, 3, 1};
    for (const gcoll_algorithm *const *a = gcoll_algorithms(); *a; a++) {
        if ((*a)->traits & GCOLL_NEEDS_MULTICAST)
            continue;
        const bool rooted = gcoll_collective_has_root((*a)->collective);
        run_sparse((gcoll_peer_query){.algorithm = *a, .size = 1}, NULL);
        run_sparse((gcoll_peer_query){.algorithm = *a, .size = 13, .between_nodes = true}, NULL);
        run_sparse((gcoll_peer_query){.algorithm = *a, .size = 21, .root = 5 * rooted},
                   &(gcoll_config){.nodes = nodes});
        run_sparse((gcoll_peer_query){.algorithm = *a,
                                      .size = 14,
                                      .root = rooted ? GCOLL_ALL_ROOTS : 0,
                                      .radix = (*a)->radix ? 3 : 0},
                   NULL);
    }
}

Test(peers, a_ring_needs_two_streams)
{
    const gcoll_peer_query query = {
        .algorithm = &gcoll_ring_allreduce, .size = 20, .ring_only = true};
    cr_assert_eq(ask(query, NULL), 1u << 1 | 1u << 19);
    run_sparse(query, NULL);
}

Test(peers, a_call_beyond_them_fails_and_names_the_stream)
{
    cluster c = sparse((gcoll_peer_query){.size = 12}, NULL);
    gcoll_request *request = NULL;
    int data[12] = {0}, result[12];
    const gcoll_args args = {.collective = GCOLL_ALLTOALL,
                             .algorithm = &gcoll_direct_alltoall,
                             .in = data,
                             .out = result,
                             .count = 1,
                             .type = GCOLL_I32};
    cr_assert_eq(gcoll_start(c.teams[0], &args, &request), GCOLL_OK);
    cr_assert_eq(cluster_finish(&request, 1), GCOLL_ERR_PEER);
    assert_says(gcoll_team_error(c.teams[0]), "does not exist");
    gcoll_request_free(request);
    cluster_free(&c);
}

static void greet_own_node(gcoll_plan *p)
{
    for (int r = 0; r < p->size; r++)
        if (r != p->rank && p->nodes_[r] == p->nodes_[p->rank])
            gcoll_send(p, r, gcoll_token());
}

Test(peers, nodes_and_multicasts_count)
{
    const gcoll_algorithm a = {.name = "own", .collective = GCOLL_BARRIER, .write = greet_own_node};
    gcoll_peer_query query = {.algorithm = &a, .size = 4};
    cr_assert_eq(ask(query, NULL), 14);
    cr_assert_eq(ask(query, &(gcoll_config){.nodes = (int[]){7, 1, 7, 1}}), 4);
    query.algorithm = &gcoll_multicast_bcast;
    cr_assert_eq(ask(query, NULL), 14);
    query.root = 2;
    cr_assert_eq(ask(query, NULL), 4);
}

static void keep(gcoll_log_level level, const char *sentence, void *text)
{
    (void)level;
    snprintf(text, 400, "%s", sentence);
}

Test(peers, bad_queries_are_explained)
{
    char text[400];
    bool peers[4] = {0};
    const gcoll_config config = {.log = keep, .context = text};
    const gcoll_algorithm *tree = &gcoll_knomial_bcast, empty = {0};
    const gcoll_peer_query bad[] = {{.size = 0},
                                    {.rank = -1, .size = 4},
                                    {.algorithm = &empty, .size = 4},
                                    {.algorithm = tree, .size = 4, .root = 4},
                                    {.algorithm = tree, .size = 4, .root = -2}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        *text = 0;
        cr_assert_eq(gcoll_peers(&bad[i], &config, peers), GCOLL_ERR_ARGUMENT);
        assert_says(text, "a query needs");
    }
    gcoll_peer_query query = {.algorithm = tree, .size = 4};
    cr_assert_eq(gcoll_peers(&query, &config, NULL), GCOLL_ERR_ARGUMENT);
    query.radix = 1;
    cr_assert_eq(gcoll_peers(&query, &config, peers), GCOLL_ERR_ARGUMENT);
    assert_says(text, "knomial is given a radix below 2");
}

/* With so many ranks, some hear of it only at second hand. */
Test(peers, all_learn_of_a_lost_rank_and_go_on)
{
    cluster c = {0};
    pipes_reset(3000, 0);
    for (int r = 0; r < PIPE_RANKS; r++) {
        const gcoll_transport transport = pipes_open(r, PIPE_RANKS, NULL);
        cluster_add(&c, &transport, PIPE_RANKS, NULL);
    }
    cr_assert_eq(cluster_settle(&c), GCOLL_OK);
    loss_endure(c, true);
}
