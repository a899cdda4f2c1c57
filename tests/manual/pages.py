"""The manual's pages, and what is in them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include" / "gcoll"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def read(path):
    return Path(path).read_text(encoding="utf-8")


def blocks(page):
    """The language, text and first line of each block of code."""
    text = read(page)
    return [(m[1], m[2], text.count("\n", 0, m.start(2)) + 1) for m in FENCED.finditer(text)]


def prose(page):
    return FENCED.sub("", read(page))


def table(page, heading):
    """The rows of the tables whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", read(page), re.M)
    assert tables, f"{page} has no table of {heading}"
    return [row.strip("| ").split(" | ") for row in "".join(tables).splitlines()]


def report(faults):
    """Ends the test."""
    raise SystemExit("\n".join(faults) or 0)
