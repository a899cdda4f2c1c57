"""Times gcoll beside Open MPI, UCC and MPICH on 2 cores. Run nothing else meanwhile."""

import argparse
import sys
from pathlib import Path

import peers
from chart import chart
from results import Results, summary

SIZES = ["8", "1K", "16K", "256K", "4M", "32M"]
PAGE = """# Beside Open MPI, UCC and MPICH

`make compare` wrote this page; [performance.md](performance.md#the-comparison) has its method. A ratio
is the best peer's time over gcoll's, so more is better.

Machine: 2 cores of {processor}. Peers: {versions}.

{summary}

![The ratios by collective and size](pictures/comparison.svg)

## 2 ranks

{two}

## 6 ranks on 2 cores

{six}
"""


def measure(rivals: list[peers.Peer], rounds: int, ranks: int, arguments: list[str]) -> Results:
    results = Results()
    for turn in range(rounds):
        for peer in rivals:
            print(f"{ranks} ranks, round {turn + 1} of {rounds}: {peer.name}", file=sys.stderr)
            results.add(peer.name, peer.run(ranks, arguments))
    return results


def processor() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in lines}
    if "model name" not in facts:
        return "an unnamed processor"
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the peers are installed")
    parser.add_argument(
        "--rounds", type=int, default=2, choices=range(1, 10), help="jobs of each peer (default: 2)"
    )
    parser.add_argument("--docs", type=Path, help="write the page and the chart here")
    parser.add_argument("--ranks", type=int, help="print only a table, for so many")
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="of that table")
    parser.add_argument("--in-place", action="store_true", help="for that table")
    given = parser.parse_args()
    if not given.ranks and (given.in_place or given.sizes != SIZES):
        parser.error("--sizes and --in-place need --ranks")
    rivals = peers.find(given.folder.resolve())
    if given.ranks:
        arguments = ["--in-place"] * given.in_place + given.sizes
        print(measure(rivals, given.rounds, given.ranks, arguments).table())
        return
    two, six = measure(rivals, given.rounds, 2, SIZES), measure(rivals, given.rounds, 6, SIZES[:-1])
    page = PAGE.format(
        processor=processor(),
        versions=peers.versions(given.folder) or rivals[0].name,
        summary=summary(two, six),
        two=two.table(),
        six=six.table(),
    )
    print(page)
    if given.docs:
        (given.docs / "comparison.md").write_text(page, encoding="utf-8")
        (given.docs / "pictures/comparison.svg").write_text(chart(two, six), encoding="utf-8")


if __name__ == "__main__":
    main()
