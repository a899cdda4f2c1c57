/* The lives of teams, and what goes on beside a wait. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "suite.h"

enum { SEATS = 64, LONG_MESSAGE = 1 << 22 };

static void sum_ranks(MPI_Comm comm, atomic_int *tally)
{
    int n, sum;
    MPI_Comm_size(comm, &n);
    MPI_Comm_rank(comm, &sum);
    ++*tally;
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
    CHECK(sum == n * (n - 1) / 2);
}

/* How many mappings of gcoll's shared memory this process has. Linux shows a nameless file as #N.
 */
static int count_mappings(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "/dev/shm/#") || strstr(line, "/dev/shm/gcoll");
    fclose(maps);
    return count;
}

/* A freed communicator's handle comes back for other ranks. The root leaves as soon as it can. */
static void check_freeing(void)
{
    int (*const releases[])(MPI_Comm *) = {MPI_Comm_free, MPI_Comm_disconnect, PMPI_Comm_free};
    const int before = count_mappings();
    for (int i = 0; i < 6; i++) {
        MPI_Comm comm;
        int first = rank;
        MPI_Comm_split(MPI_COMM_WORLD, i % 2 ? rank % 2 : 0, i % 2 ? rank : -rank, &comm);
        CHECK(count_mappings() == before);
        sum_ranks(comm, &served);
        CHECK(i % 2 || count_mappings() > before);
        SERVED(MPI_Bcast(&first, 1, MPI_INT, 0, comm));
        releases[i / 2](&comm);
        CHECK(first == (i % 2 ? rank % 2 : size - 1) && count_mappings() == before);
    }
}

/* Rank 0 alone runs out of seats, and yet all pass the call on. */
static void check_crowding(void)
{
    MPI_Comm own[SEATS - 1], late;
    for (int i = 0; rank == 0 && i < SEATS - 1; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &own[i]);
        sum_ranks(own[i], &served);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &late);
    sum_ranks(late, &passed_on);
    for (int i = 0; rank == 0 && i < SEATS - 1; i++)
        MPI_Comm_free(&own[i]);
    sum_ranks(late, &passed_on);
    MPI_Comm_free(&late);
}

static int sum_on_deletion(MPI_Comm comm, int key, void *attribute, void *extra)
{
    (void)key, (void)attribute, (void)extra;
    sum_ranks(comm == MPI_COMM_SELF ? MPI_COMM_WORLD : comm, &passed_on);
    return MPI_SUCCESS;
}

/* Rank 0 sets its attribute before the layer does, and the others after. */
static void check_callbacks(void)
{
    MPI_Comm comm;
    int key;
    const int before = count_mappings();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_on_deletion, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank == 0)
        MPI_Comm_set_attr(comm, key, NULL);
    sum_ranks(comm, &served);
    if (rank != 0)
        MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    CHECK(count_mappings() == before);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL); /* For MPI_Finalize. */
    MPI_Comm_free_keyval(&key);
}

static void check_intercommunicator(void)
{
    MPI_Comm half, both;
    int one = 1, others = 0;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0, 0, &both);
    PASSED_ON(MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, both));
    PASSED_ON(MPI_Barrier(both));
    CHECK(others == (rank ? 1 : size - 1));
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

/* Rank 1 cannot reach the barrier until rank 0, which waits in it, has taken a message. Before that
 * it dawdles for longer than the GCOLL_TIMEOUT that the script sets. */
static void check_progress(void)
{
    static char message[LONG_MESSAGE];
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(message, LONG_MESSAGE, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
        const int error = MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        SERVED(error);
        CHECK(message[LONG_MESSAGE - 1] == 7);
        return;
    }
    if (rank == 1) {
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        message[LONG_MESSAGE - 1] = 7;
        MPI_Ssend(message, LONG_MESSAGE, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    }
    SERVED(MPI_Barrier(MPI_COMM_WORLD));
}

/* MPI_Wait, which the analyzer refuses for requests of kinds that it does not know. */
static void finish(MPI_Request *request)
{
    for (int done = 0; !done;)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

/* Rank 0 is always the last to come, and its MPI must still take rank 1's message. */
static void check_progress_without_waiting(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0, message = 0;
    if (rank == 0)
        MPI_Recv_init(&message, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1)
        MPI_Ssend_init(&message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    for (int calls = 0; !done; calls++) {
        CHECK(calls < 2000);
        if (rank < 2 && calls == 10 * rank) /* By then rank 0 is sure to lag. */
            MPI_Start(&request);
        if (rank == 0)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        if (rank == 1 && calls >= 10)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        SERVED(MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD));
    }
    finish(&request);
    if (rank < 2)
        MPI_Request_free(&request);
}

/* A first use comes before another communicator's making on some ranks, and amid it on rank 0. */
static void check_first_use_amid_a_duplication(void)
{
    MPI_Comm fresh, copy;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    if (rank != 0)
        sum_ranks(fresh, &served);
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    if (rank == 0)
        sum_ranks(fresh, &served);
    finish(&request);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&fresh);
}

static void *sum_often(void *comm)
{
    for (int i = 0; i < 50; i++)
        sum_ranks(*(MPI_Comm *)comm, &served);
    MPI_Comm_free(comm);
    return NULL;
}

static void check_threads(void)
{
    MPI_Comm comms[2];
    pthread_t other;
    for (int i = 0; i < 2; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    CHECK(!pthread_create(&other, NULL, sum_often, &comms[1]));
    sum_often(&comms[0]);
    pthread_join(other, NULL);
}

void check_communicators(void)
{
    sum_ranks(MPI_COMM_WORLD, &served);
    check_freeing();
    check_crowding();
    check_callbacks();
    check_intercommunicator();
    check_progress();
    check_progress_without_waiting();
    check_first_use_amid_a_duplication();
    check_threads();
}
