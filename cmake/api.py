"""Makes docs/api.md from the headers' doc comments. With --check, fails if that is stale.

Either way it fails if a public name has no comment. It relies on clang-format's layout.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "gcoll"
PAGE = ROOT / "docs" / "api.md"

# A title, what to include, and the headers that declare its names if that is not the one.
SECTIONS = [
    ("Statuses, types and operators", "gcoll.h", "types.h collective.h"),
    ("The config", "gcoll.h", "config.h rule.h event.h"),
    ("A team from a launcher", "world.h", "world.h launch/environment.h"),
    ("A team from a bootstrap", "join.h", ""),
    ("A team from a transport", "gcoll.h", "gcoll.h core.h"),
    ("Teams", "gcoll.h", "team.h subteam.h"),
    ("Blocking calls", "gcoll.h", "calls.h"),
    ("The general form", "gcoll.h", "args.h request.h"),
    ("CUDA streams and shared buffers", "gcoll.h", "enqueue.h sharing.h"),
    ("Shrinking", "shrink.h", ""),
    ("Settings", "settings.h", ""),
    ("A bootstrap from MPI", "launch/mpi.h", ""),
    ("A bootstrap from a store", "launch/store.h", ""),
    ("Writing a transport", "transport.h", ""),
    ("Writing a datagram service", "datagrams.h", ""),
    ("Peers", "peers.h", ""),
    ("Byte streams", "transport/stream.h", "transport/stream/state.h transport/stream.h"),
    ("shm", "transport/shm.h", ""),
    ("cuda_ipc", "transport/cuda_ipc.h", ""),
    ("ucp", "transport/ucp.h", ""),
    ("verbs", "transport/verbs.h", "transport/verbs/port.h transport/verbs.h"),
    ("mlx5", "transport/mlx5.h", ""),
    ("Reliable multicast", "transport/multicast.h", ""),
    ("Datagrams over UDP", "transport/udp.h", ""),
    ("Datagrams over verbs", "transport/verbs_group.h", ""),
    ("A simulated transport", "transport/sim.h", "transport/sim/state.h transport/sim.h"),
    ("Writing an algorithm", "own.h", "algorithm.h own.h plan.h nodes.h"),
    ("Built-in algorithms", "algo/catalogue.h", ""),
    ("The prover", "lab/prove.h", "lab/verdict.h lab/prove.h"),
    ("The simulator", "lab/sim.h", "lab/sim/model.h lab/sim.h"),
    ("Drawing", "lab/draw.h", "lab/draw.h lab/draw/scene.h"),
    ("Charts", "lab/chart.h", "lab/chart/panel.h lab/chart.h"),
    ("Conformance", "lab/conform.h", "lab/conform/breach.h lab/conform.h"),
]

OPENING = """<!-- cmake/api.py generates this page from the headers' comments. Do not edit it. -->
# API reference

Every public name, but for the built-in algorithms, which are in [the catalogue](catalogue.md).
Private fields are left out. A field of the config that names a variable is described under that
name in [the settings](settings-reference.md). [Embedding](embedding.md#versions) says what a later
version may change.
"""

COMMENT = r"/\*(?:(?!\*/).)*\*/"
DECLARATION = re.compile(
    rf"^(?=/\*\*)(?P<comment>{COMMENT})\n(?:#if[^\n]*\n)?(?P<code>"
    r"#define (?:\\\n|[^\n])*|GCOLL_API [^{]*|[^;{=]*\{\n.*?^\}[^;]*;|[^;]*;)",
    re.M | re.S,
)
MEMBER = re.compile(rf"(?:\s|{COMMENT})*(?P<code>[^;]*);(?: +{COMMENT})?", re.S)


@dataclass
class Item:
    """A documented declaration. Only an enum has `values`, and only a struct `fields`."""

    header: str
    name: str
    comment: str
    code: str
    values: list[str]
    fields: list[str]


def bare(code: str) -> str:
    """Without comments and literals."""
    return re.sub(rf"""{COMMENT}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'""", "", code, flags=re.S)


def names_in(code: str) -> list[str]:
    return re.findall(r"\b(?:gcoll|GCOLL)_\w*[^\W_]\b", bare(code))


def with_settings(struct: str) -> str:
    table = (HEADERS / "settings" / "table.h").read_text()
    rows = re.findall(r"ROW\(([^,]+), (\w+), (\w+),", table)
    fields = [f"{kind} {field}; /**< GCOLL_{variable} */" for kind, field, variable in rows]
    return struct.replace("GCOLL_SETTINGS_(GCOLL_FIELD_)", "\n    ".join(fields).replace("* ", "*"))


def fields_of(member: str) -> list[str]:
    return re.findall(r"\(\*(\w+)\)", member) or re.findall(r"(\w+)(?:\[\w+\])?(?:,|$)", member)


def parse_struct(item: Item) -> None:
    """Lists its fields, and drops the private ones from its code."""
    head, body, tail = re.split(r"(?<=\{)(?=\n)|(?=\n\})", with_settings(item.code))
    item.code = head
    for member in MEMBER.finditer(body):
        fields = fields_of(member["code"])
        item.fields += fields
        if not fields[0].endswith("_"):
            if "/**" not in member[0]:
                sys.exit(f"{item.header}: the field {item.name}.{fields[0]} has no doc comment")
            item.code += member[0]
    opaque = f"typedef struct {item.name} {item.name};"
    item.code = opaque if item.code == head else item.code + tail


def parse(header: str, comment: str, code: str) -> Item:
    names = names_in(code)
    words = comment[3:-2].replace("\n *", "").split()
    item = Item(header, names[0], " ".join(words), code, [], [])
    if code.startswith("GCOLL_API"):
        item.name = names_in(code[: code.index("(")])[-1]
        item.code = code.replace("GCOLL_API ", "").replace("\n" + " " * 10, "\n").strip() + ";"
    elif re.match(r"(typedef )?enum", code):
        item.values = re.findall(r"[{,]\s*(\w+)", bare(code))
    elif re.match(r"typedef struct \w+ \{", code):
        parse_struct(item)
    elif re.match(r"typedef .*\(\*|static |extern ", code):
        item.name = names[1]  # After its type.
    return item


def public_items() -> list[Item]:
    texts = {str(path.relative_to(HEADERS)): path.read_text() for path in HEADERS.rglob("*.h")}
    items = [
        parse(header, found["comment"], found["code"])
        for header in sorted(texts)
        for found in DECLARATION.finditer(texts[header])
    ]
    documented = {name for item in items for name in [item.name, *item.values]}
    for header, text in texts.items():
        for name in set(names_in(text)) - documented:
            if not name.endswith("_H"):
                sys.exit(f"{header}: {name} has no doc comment, and no underscore at its end")
    return items


def page(items: list[Item]) -> Iterator[str]:
    left = {item.header for item in items if not item.header.startswith("algo/")}
    yield OPENING
    yield "| Include | For |\n|---|---|"
    for title, include, _ in SECTIONS:
        anchor = title.lower().replace(",", "").replace(" ", "-")
        yield f"| `gcoll/{include}` | [{title}](#{anchor}) |"
    for title, include, headers in SECTIONS:
        yield f"\n## {title}\n\nInclude `<gcoll/{include}>`."
        for header in headers.split() or [include]:
            left.discard(header)
            for item in (item for item in items if item.header == header):
                yield f"\n### `{item.name}`\n\n```c\n{item.code}\n```\n\n{item.comment}"
    if left:
        sys.exit(f"cmake/api.py has no section for {', '.join(sorted(left))}")


def main() -> None:
    text = "\n".join(page(public_items())) + "\n"
    if not sys.argv[1:]:
        PAGE.write_text(text)
    elif sys.argv[1:] != ["--check"]:
        sys.exit(__doc__)
    elif PAGE.read_text() != text:
        sys.exit("docs/api.md is stale; run python3 cmake/api.py")


if __name__ == "__main__":
    main()
