"""Allreduces NumPy arrays through libgcoll.so. Run it with:

LD_LIBRARY_PATH=build/lib build/bin/gcoll-run -n 4 python3 examples/python/allreduce.py
"""

from ctypes import CDLL, POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

gcoll = CDLL("libgcoll.so.0")
IN_PLACE = c_void_p(1)
Array = np.ctypeslib.ndpointer(flags=("C_CONTIGUOUS", "ALIGNED", "WRITEABLE"))

# Without these, ctypes would cut pointers and counts down to ints.
for function, result, arguments in (
    (gcoll.gcoll_world_create, c_int, (c_void_p, POINTER(c_void_p))),
    (gcoll.gcoll_team_rank, c_int, (c_void_p,)),
    (gcoll.gcoll_team_size, c_int, (c_void_p,)),
    (gcoll.gcoll_team_error, c_char_p, (c_void_p,)),
    (gcoll.gcoll_team_destroy, c_int, (c_void_p,)),
    (gcoll.gcoll_allreduce, c_int, (c_void_p, c_void_p, Array, c_size_t, c_int, c_int)),
):
    function.restype, function.argtypes = result, arguments


def enum(kind: str) -> dict[str, int]:
    """The values of the enum gcoll_KIND by name, as the library itself gives them."""
    name_of = gcoll[f"gcoll_{kind}_name"]
    name_of.restype = c_char_p
    values: dict[str, int] = {}
    while (name := name_of(len(values)).decode()) != "unknown":
        values[name] = len(values)
    return values


TYPES, OPS = enum("type"), enum("op")
del OPS["minloc"], OPS["maxloc"]  # They take pairs, and would overrun an array of numbers.


class Team:
    """All the ranks that the launcher started."""

    def __enter__(self) -> "Team":
        self.handle = c_void_p()
        if gcoll.gcoll_world_create(None, byref(self.handle)):
            raise RuntimeError("gcoll made no team; its log says why")
        self.rank: int = gcoll.gcoll_team_rank(self.handle)
        self.size: int = gcoll.gcoll_team_size(self.handle)
        return self

    def __exit__(self, *_: object) -> None:
        gcoll.gcoll_team_destroy(self.handle)
        self.handle = c_void_p()

    def allreduce(self, array: NDArray[Any], op: str = "sum") -> None:
        """Replaces the array with the reduction of all ranks' arrays."""
        element = TYPES.get(f"{array.dtype.kind}{8 * array.itemsize}")
        if element is None or not array.dtype.isnative:
            raise TypeError(f"gcoll has no type for {array.dtype}")
        if op not in OPS:
            raise ValueError(f"{op} is not one of {', '.join(OPS)}")
        if gcoll.gcoll_allreduce(self.handle, IN_PLACE, array, array.size, element, OPS[op]):
            raise RuntimeError(gcoll.gcoll_team_error(self.handle).decode())


if __name__ == "__main__":
    with Team() as team:
        gradient = np.arange(4, dtype=np.float32) * (team.rank + 1)
        team.allreduce(gradient)
        if team.rank == 0:
            print(f"the sum over {team.size} ranks is {gradient}")
