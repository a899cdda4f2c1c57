"""Fails if an include goes against the table of layers in docs/architecture.md."""

import re

from pages import HEADERS, ROOT, read, report, table

ROWS = table(ROOT / "docs" / "architecture.md", "Layer")
LAYERS = {place: name for name, places, _ in ROWS for place in re.findall(r"`(.*?)`", places)}
BELOW = {name: re.findall(r"\w+", below) for name, _, below in ROWS}


def layer_of(header):
    """That of its own name, or else of its folder."""
    name = str(header.resolve().relative_to(HEADERS))
    return LAYERS.get(name) or LAYERS.get(name.split("/")[0] + "/")


def reach(layer):
    """A cycle in the table overflows the stack."""
    return {layer}.union(*map(reach, BELOW[layer]))


def faults():
    for place in LAYERS:
        if not (HEADERS / place).exists():
            yield f"docs/architecture.md has {place}, which does not exist"
    for header in sorted(HEADERS.rglob("*.h")):
        layer = layer_of(header)
        if not layer:
            yield f"{header} is in none of the layers of docs/architecture.md"
            continue
        for own, name in re.findall(r'^# *include (?:"|<(gcoll/))(.*?)[">]', read(header), re.M):
            other = layer_of((HEADERS if own else header.parent) / name)
            if other and other not in reach(layer):
                yield f"{header}, of the layer {layer}, includes {name}, of the layer {other}"


report(faults())
