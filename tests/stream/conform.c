/* The conformance test, on the shipped transports. */
#include <gcoll/lab/conform.h>

#include "pipes.h"
#include "support/sockets.h"

TestSuite(conform, .fini = pipes_free, .timeout = 120);

static void assert_conforms(gcoll_candidate candidate)
{
    const gcoll_conformance result = gcoll_conform(&candidate);
    cr_assert_eq(result.status, GCOLL_OK, "%s", result.text);
}

static gcoll_sim *sim;

static gcoll_status open_sim(void *config, int size, gcoll_transport *ends)
{
    cr_assert_eq(gcoll_sim_create(size, config, &sim), GCOLL_OK);
    for (int r = 0; r < size; r++)
        ends[r] = gcoll_sim_transport(sim, r);
    return GCOLL_OK;
}

static void kill_sim(void *config, int rank)
{
    (void)config;
    gcoll_sim_kill(sim, rank);
}

Test(conform, sim)
{
    gcoll_sim_config configs[] = {{0},
                                  {.credits = 100, .tag_bits = 16, .multicast = true},
                                  {.seed = 1, .delay_percent = 70, .lend = true, .tag_bits = 37},
                                  cluster_awkward(2),
                                  cluster_awkward(3)};
    for (size_t i = 0; i < sizeof configs / sizeof *configs; i++) {
        configs[i].notices = i % 2;
        configs[i].find_dead = i >= 2;
        assert_conforms((gcoll_candidate){.open = open_sim,
                                          .context = &configs[i],
                                          .timeout = 0.1,
                                          .flood = 300,
                                          .kill = kill_sim});
        gcoll_sim_destroy(sim);
        sim = NULL;
    }
}

static gcoll_status open_shm(void *ipc, int size, gcoll_transport *ends)
{
    (ipc ? cluster_open_ipc : cluster_open_shm)(size, NULL, ends);
    return GCOLL_OK;
}

Test(conform, shm)
{
    assert_conforms((gcoll_candidate){.open = open_shm});
}

Test(conform, cuda_ipc)
{
    assert_conforms((gcoll_candidate){.open = open_shm, .context = &sim});
}

static gcoll_status open_pipes(void *context, int size, gcoll_transport *ends)
{
    (void)context;
    for (int r = 0; r < size; r++)
        ends[r] = pipes_open(r, size, NULL);
    return GCOLL_OK;
}

static void kill_pipes(void *context, int rank)
{
    (void)context;
    pipes.closed[rank] = true;
}

Test(conform, streams_that_are_roomy_or_narrow_or_stutter)
{
    const size_t shapes[][2] = {{8 << 20, 0}, {1000, 0}, {50000, 4097}};
    for (int i = 0; i < 3; i++) {
        pipes_reset(shapes[i][0], shapes[i][1]);
        pipes.stutter = i == 2;
        assert_conforms(
            (gcoll_candidate){.open = open_pipes, .timeout = 5, .flood = 500, .kill = kill_pipes});
    }
}

static link_set sockets[LINK_RANKS];

/* Small send buffers make the writers wait. Accepted sockets take the listener's options. */
static int tcp_socket(void)
{
    const int s = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(s >= 0 && !setsockopt(s, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) &&
              !setsockopt(s, SOL_SOCKET, SO_SNDBUF, &(int){100000}, sizeof(int)));
    return s;
}

static gcoll_status open_tcp(void *context, int size, gcoll_transport *ends)
{
    const int listener = tcp_socket();
    struct sockaddr_in address = bind_loopback(listener, 0);
    cr_assert(!listen(listener, 1));
    for (int a = 0; a < size; a++) {
        const gcoll_streams streams = links_streams(sockets[a], size);
        for (int b = 0; b < a; b++)
            cr_assert(!connect(sockets[a][b] = tcp_socket(), (void *)&address, sizeof address) &&
                      (sockets[b][a] = accept(listener, NULL, NULL)) >= 0);
        cr_assert_eq(gcoll_stream_open(&streams, context, &ends[a]), GCOLL_OK);
        cr_assert_not_null(ends[a].arm);
    }
    close(listener);
    return GCOLL_OK;
}

Test(conform, streams_over_tcp)
{
    assert_conforms((gcoll_candidate){.open = open_tcp});
}
