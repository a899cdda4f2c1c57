/* The bootstrap of a communicator whose ranks are the world's in reverse. */
#include <stdio.h>

#include <gcoll/launch/mpi.h>

enum { MOST = 16 };

int main(void)
{
    int rank, size, all[MOST];
    MPI_Comm reversed;
    bool good = !gcoll_mpi_bootstrap(MPI_COMM_WORLD).size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    const gcoll_bootstrap b = gcoll_mpi_bootstrap(reversed);
    good = good && size <= MOST && b.size == size && b.rank == size - 1 - rank &&
           b.allgather(b.context, &rank, all, sizeof rank) == GCOLL_OK &&
           !gcoll_mpi_bootstrap(MPI_COMM_NULL).size;
    for (int i = 0; good && i < size; i++)
        good = all[i] == size - 1 - i;
    MPI_Comm_free(&reversed);
    MPI_Finalize();
    if (!good || gcoll_mpi_bootstrap(MPI_COMM_WORLD).size)
        return 1;
    printf("gathered %d\n", size);
    return 0;
}
