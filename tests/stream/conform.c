/* The conformance test, on the shipped transports. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <gcoll/lab/conform.h>

#include "pipes.h"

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

static int sockets[PIPE_RANKS][PIPE_RANKS];

static ptrdiff_t tcp_read(void *mine, int peer, void *data, size_t bytes)
{
    const ssize_t got = recv(((int *)mine)[peer], data, bytes, MSG_DONTWAIT);
    return got > 0 ? got : got < 0 && errno == EAGAIN ? 0 : -1;
}

static ptrdiff_t tcp_write(void *mine, int peer, const void *data, size_t bytes)
{
    const ssize_t put = send(((int *)mine)[peer], data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    return put < 0 && errno == EAGAIN ? 0 : put;
}

static int tcp_descriptor(void *mine, int peer)
{
    return ((int *)mine)[peer];
}

static gcoll_status tcp_close(void *mine)
{
    for (int peer = 0; peer < PIPE_RANKS; peer++)
        if (tcp_descriptor(mine, peer))
            close(tcp_descriptor(mine, peer));
    return GCOLL_OK;
}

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
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    const int listener = tcp_socket();
    cr_assert(!bind(listener, (void *)&address, bytes) && !listen(listener, 1) &&
              !getsockname(listener, (void *)&address, &bytes));
    for (int a = 0; a < size; a++) {
        const gcoll_streams streams = {0,         size,      sockets[a],    tcp_read,
                                       tcp_write, tcp_close, tcp_descriptor};
        for (int b = 0; b < a; b++)
            cr_assert(!connect(sockets[a][b] = tcp_socket(), (void *)&address, bytes) &&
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
