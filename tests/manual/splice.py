"""Puts the manual's C code into the programs that run it.

splice.py NAME.c.in NAME.c   writes a program
splice.py                    fails if a block of C is in no program

In a NAME.c.in, `#include "calls.md: gcoll_restart"` stands for the one block of that page that has those
words. The block's own includes go to the top of the file.
"""

import re
import sys
from pathlib import Path

from pages import PAGES, blocks, read, report

TEMPLATES = sorted(Path(__file__).resolve().parent.glob("*.c.in"))
REFERENCE = re.compile(r'#include "([\w-]+\.md): (.+)"')
INCLUDE = re.compile(r"^#include <.*", re.M)
# Other tests run the first two, and the last has the headers' own declarations.
ELSEWHERE = "tutorial.md", "languages.md", "api.md"
CODE = [
    (page, line, text)
    for page in PAGES
    for language, text, line in blocks(page)
    if language == "c" and page.name not in ELSEWHERE
]


def matches(name, words):
    return [(page, line, text) for page, line, text in CODE if page.name == name and words in text]


def splice(template):
    includes, lines = [], [f'#line 1 "{template}"']
    for number, line in enumerate(read(template).splitlines(), 1):
        reference = REFERENCE.fullmatch(line)
        if not reference:
            lines.append(line)
        elif len(found := matches(*reference.groups())) != 1:
            lines.append(f"#error {len(found)} blocks of {reference[1]} have {reference[2]}")
        else:
            page, first, text = found[0]
            includes += INCLUDE.findall(text)
            lines += [f'#line {first} "{page}"', INCLUDE.sub("", text)]
            lines.append(f'#line {number + 1} "{template}"')
    return "\n".join(includes + lines) + "\n"


def unused():
    references = [found for template in TEMPLATES for found in REFERENCE.findall(read(template))]
    used = [block for reference in references for block in matches(*reference)]
    for page, line, _ in sorted(set(CODE) - set(used)):
        yield f"{page}:{line}: nothing runs this code; include it in a tests/manual/*.c.in"


if len(sys.argv) == 1:
    report(unused())
Path(sys.argv[2]).write_text(splice(sys.argv[1]), encoding="utf-8")
