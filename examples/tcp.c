/* An allreduce between processes over their own TCP connections, through the stream adapter. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gcoll/gcoll.h>
#include <gcoll/transport/stream.h>

enum { RANKS = 4, COUNT = 100000 };

static ptrdiff_t tcp_read(void *sockets, int peer, void *data, size_t bytes)
{
    const ssize_t got = recv(((int *)sockets)[peer], data, bytes, MSG_DONTWAIT);
    return got > 0 ? got : got < 0 && errno == EAGAIN ? 0 : -1;
}

static ptrdiff_t tcp_write(void *sockets, int peer, const void *data, size_t bytes)
{
    const ssize_t put = send(((int *)sockets)[peer], data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    return put < 0 && errno == EAGAIN ? 0 : put;
}

static bool run_rank(int rank, int *sockets)
{
    const gcoll_streams streams = {
        .size = RANKS, .context = sockets, .read = tcp_read, .write = tcp_write};
    gcoll_transport transport;
    gcoll_team *team;
    if (gcoll_stream_open(&streams, NULL, &transport) != GCOLL_OK ||
        gcoll_team_create(&transport, rank, RANKS, NULL, &team) != GCOLL_OK)
        return false;
    static int32_t x[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = i + rank;
    bool right = gcoll_allreduce(team, GCOLL_IN_PLACE, x, COUNT, GCOLL_I32, GCOLL_SUM) == GCOLL_OK;
    for (int i = 0; i < COUNT; i++)
        right &= x[i] == RANKS * i + RANKS * (RANKS - 1) / 2;
    return gcoll_team_destroy(team) == GCOLL_OK && right;
}

/* A runtime has its connections already. These are made on loopback, before the ranks fork. */
static bool connect_pair(int *a, int *b)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t bytes = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    return listener >= 0 && !bind(listener, name, bytes) && !listen(listener, 1) &&
           !getsockname(listener, name, &bytes) && (*a = socket(AF_INET, SOCK_STREAM, 0)) >= 0 &&
           !connect(*a, name, bytes) && (*b = accept(listener, NULL, NULL)) >= 0 &&
           !setsockopt(*a, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) &&
           !setsockopt(*b, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) && !close(listener);
}

int main(void)
{
    int sockets[RANKS][RANKS], right = 0;
    for (int a = 0; a < RANKS; a++)
        for (int b = 0; b < a; b++)
            if (!connect_pair(&sockets[a][b], &sockets[b][a]))
                return perror("connecting"), 1;
    for (int rank = 0; rank < RANKS; rank++)
        if (fork() == 0)
            return !run_rank(rank, sockets[rank]);
    for (int status; wait(&status) > 0;)
        right += status == 0;
    printf("%d of %d ranks have the right sums\n", right, RANKS);
    return right != RANKS;
}
