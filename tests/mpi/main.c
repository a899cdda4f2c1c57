/* test-mpi-NAME PART...: runs those parts, and prints what the layer must then report. */
#include <stdarg.h>
#include <stdio.h>

#include "suite.h"

int rank, size;
atomic_int served, passed_on;

void fail(const char *format, ...)
{
    char sentence[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    fprintf(stderr, "rank %d failed: %s\n", rank, sentence);
    exit(1);
}

/* For a run in which no team can be made. */
static void check_all_is_passed_on(void)
{
    int sum = 1;
    PASSED_ON(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    PASSED_ON(MPI_Barrier(MPI_COMM_WORLD));
    CHECK(sum == size);
}

static void run(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"host", compare_on_host},
                 {"device", compare_on_device},
                 {"communicators", check_communicators},
                 {"odd", check_odd_calls},
                 {"errors", check_errors},
                 {"teamless", check_all_is_passed_on}};
    int i = 0;
    while (strcmp(name, parts[i].name) != 0)
        if (++i == LENGTH(parts))
            fail("there is no part '%s'", name);
    parts[i].run();
}

int main(int argc, char **argv)
{
    int threads;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(threads == MPI_THREAD_MULTIPLE && size <= MOST_RANKS);
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    MPI_Finalize();
    if (rank == 0)
        printf("expected: served %d, passed on %d\n", served, passed_on);
    return 0;
}
