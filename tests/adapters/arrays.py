"""One rank's checks of the ctypes example against NumPy's own arithmetic."""

import ctypes
import unittest

import numpy as np
from allreduce import Team

INTEGERS = "i1 u1 i2 u2 i4 u4 i8 u8".split()
FLOATS = "f2 f4 f8".split()
ANY = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
BITWISE = {"band": np.bitwise_and, "bor": np.bitwise_or, "bxor": np.bitwise_xor}


class Arrays(unittest.TestCase):
    def check(self, dtype, op, ufunc, shape):
        """The values are small, so floats are exact in any order. Unsigned ones wrap around."""
        inputs = np.random.default_rng(1).integers(-5, 6, (team.size, *shape)).astype(dtype)
        array = inputs[team.rank].copy()
        team.allreduce(array, op)
        np.testing.assert_array_equal(array, ufunc.reduce(inputs, dtype=dtype), f"{dtype} {op}")

    def test_types_and_operators(self):
        for dtype in INTEGERS + FLOATS:
            for op, ufunc in (ANY | BITWISE if dtype in INTEGERS else ANY).items():
                self.check(dtype, op, ufunc, (7, 11))

    def test_sizes(self):
        for count in 0, 1, 300_001:
            self.check("f4", "sum", np.add, (count,))

    def test_refusals_leave_the_team_usable(self):
        for error, message, array, op in (
            (TypeError, "no type for complex", np.zeros(4, "c8"), "sum"),
            (TypeError, "no type for", np.zeros(4, np.dtype("f4").newbyteorder()), "sum"),
            (ValueError, "minloc is not one of sum", np.zeros(4), "minloc"),
            (RuntimeError, "band", np.zeros(4), "band"),
            (ctypes.ArgumentError, "CONTIGUOUS", np.zeros(4)[::2], "sum"),
            (ctypes.ArgumentError, "WRITEABLE", np.frombuffer(bytes(32)), "sum"),
        ):
            with self.assertRaisesRegex(error, message):
                team.allreduce(array, op)
        self.check("i4", "sum", np.add, (4,))


with Team() as team:
    unittest.main()
