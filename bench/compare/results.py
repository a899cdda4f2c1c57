"""From the times of batches to ratios, and their tables."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import geometric_mean, median

Cell = tuple[str, int]  # A collective, and bytes for each rank.
Batch = dict[str, float]  # Each contender's microseconds, at about one moment.
BARE = ("plain", "streaming")


def size_name(size: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size and size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


class Results:
    """All the batches for one number of ranks."""

    def __init__(self) -> None:
        self.cells: dict[Cell, dict[str, list[Batch]]] = defaultdict(lambda: defaultdict(list))

    def add(self, peer: str, output: str) -> None:
        times: dict[Cell, dict[str, list[str]]] = defaultdict(dict)
        for line in output.splitlines():
            collective, size, contender, *values = line.split(",")
            times[collective, int(size)][contender] = values
        for cell, rows in times.items():
            for column in zip(*rows.values()):
                batch = dict(zip(rows, map(float, column)))
                if BARE[0] in batch:
                    batch["bare"] = min(batch[kind] for kind in BARE)
                self.cells[cell][peer].append(batch)

    def batches(self, cell: Cell) -> list[Batch]:
        return [batch for batches in self.cells[cell].values() for batch in batches]

    def best(self, cell: Cell, under: str) -> tuple[float, str]:
        """The least of the peers' median ratios to a contender, and whose it is."""
        return min(
            (median(batch["mpi"] / batch[under] for batch in batches), peer)
            for peer, batches in self.cells[cell].items()
        )

    def mean(self, under: str, least: int = 0) -> float:
        cells = [cell for cell in self.cells if cell[1] >= least]
        return geometric_mean(self.best(cell, under)[0] for cell in cells)

    def contenders(self) -> list[str]:
        batch = self.batches(next(iter(self.cells)))[0]
        return [name for name in ("gcoll", "alloc", "bare") if name in batch]

    def table(self) -> str:
        names = {"gcoll": "Over gcoll", "alloc": "Over `gcoll_alloc`", "bare": "Over the bare loop"}
        unders = self.contenders()
        lines = [row(["Collective", "Size", "gcoll, µs", "Best peer", *map(names.get, unders)])]
        lines.append("|---" * (4 + len(unders)) + "|")
        for cell in self.cells:
            time = median(batch["gcoll"] for batch in self.batches(cell))
            start = [cell[0], size_name(cell[1]), f"{time:,.{2 if time < 100 else 0}f}"]
            ratios = [f"{self.best(cell, under)[0]:.2f}" for under in unders]
            lines.append(row([*start, self.best(cell, "gcoll")[1], *ratios]))
        lines.append(row(["geometric mean", "", "", "", *(f"{self.mean(u):.2f}" for u in unders)]))
        return "\n".join(lines)


def row(fields: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, fields)) + " |"


def summary(two: Results, six: Results) -> str:
    """The figures that have an aim."""
    floor = two.batches(("allreduce", 8))
    excess = median(batch["gcoll"] - batch["bare"] for batch in floor) * 1000
    rows = [
        ("2 ranks", f"{two.mean('gcoll'):.2f}", "1.3"),
        (
            "2 ranks, on `gcoll_alloc`'s memory, from 16 KiB",
            f"{two.mean('alloc', 16384):.2f}",
            "2.0",
        ),
        ("6 ranks, up to 4 MiB", f"{six.mean('gcoll'):.2f}", "1.7"),
    ]
    for ranks, results in ((2, two), (6, six)):
        ratio, (name, size) = min((results.best(cell, "gcoll")[0], cell) for cell in results.cells)
        rows.append(
            (f"The worst cell on {ranks} ranks: {name}, {size_name(size)}", f"{ratio:.2f}", "0.95")
        )
    rows.append(("An 8-byte allreduce beyond the bare loop's", f"{excess:.0f} ns", "60 ns"))
    return "\n".join([row(["Figure", "Measured", "Aim"]), "|---|---|---|", *map(row, rows)])
