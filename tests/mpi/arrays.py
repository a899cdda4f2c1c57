"""Collectives on Python objects and NumPy arrays, through mpi4py."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, size = comm.rank, comm.size
ranks = list(range(size))

assert comm.bcast({"root": rank}, root=size - 1) == {"root": size - 1}
assert comm.allgather("x" * rank) == ["x" * r for r in ranks]
assert comm.alltoall([(rank, r) for r in ranks]) == [(r, rank) for r in ranks]
assert comm.scatter([[r] * r for r in ranks], root=0) == [rank] * rank
assert comm.gather(rank, root=0) == (ranks if rank == 0 else None)

# A product of a matrix and a vector, by rows and then by columns.
rows = 40
matrix = np.random.default_rng(1).random((rows * size, rows * size))
vector = matrix[0].copy()
mine = slice(rank * rows, (rank + 1) * rows)
product = np.empty_like(vector)
comm.Allgather(matrix[mine] @ vector, product)
assert np.allclose(product, matrix @ vector)
part = np.empty(rows)
comm.Reduce_scatter_block(matrix[:, mine] @ vector[mine], part)
assert np.allclose(part, product[mine])

# Rows become columns, with subarrays on one side only.
block = MPI.DOUBLE.Create_subarray([rows, rows * size], [rows, rows], [0, 0])
block = block.Create_resized(0, rows * matrix.itemsize).Commit()
columns = np.empty((rows * size, rows))
comm.Alltoall([matrix[mine], 1, block], columns)
assert np.array_equal(columns, matrix[:, mine])

half = comm.Split(rank % 2)
total = np.array([rank + 1j])
half.Allreduce(MPI.IN_PLACE, total)
assert total[0] == sum(r + 1j for r in ranks[rank % 2 :: 2])
half.Free()


def add(theirs, ours, _):
    np.frombuffer(ours)[:] += np.frombuffer(theirs)


ones = np.ones(3)
comm.Allreduce(MPI.IN_PLACE, ones, MPI.Op.Create(add, commute=True))  # This one is passed on.
assert (ones == size).all()
