"""Follows docs/tutorial.md: writes its files, applies its diffs, and runs its commands.

tutorial.py PAGE files FOLDER        leaves the files there as they are at the page's end
tutorial.py PAGE run BIN [PROGRAM]   PROGRAM is those files, already built; it stands in for `cc`
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import blocks


def write_file(code):
    """A file's first comment names it."""
    named = re.match(r"/\* (\w+\.c):", code)
    if named:
        Path(named[1]).write_text(code)


def apply_diff(diff):
    heading, *lines = diff.splitlines(keepends=True)
    file = Path(heading.split()[1])
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert file.read_text().count(old) == 1, f"{file} does not have, once:\n{old}"
    file.write_text(file.read_text().replace(old, new))


def plain(text):
    """Its lines, without what varies: the widths of columns, and how long a proof took."""
    return [" ".join(re.sub(r"in [\d.]+ s;", "", line).split()) for line in text.splitlines()]


def run(command, shown):
    """It must print the lines that the page shows, in order, and fail only if they say so."""
    done = subprocess.run(command, shell=True, text=True, capture_output=True)
    output = done.stdout + done.stderr
    printed = iter(plain(output))
    for line in plain(shown):
        assert line == "..." or line in printed, f"$ {command}\nlacks: {line}\n{output}"
    wanted = 1 if re.search("FAILED|refuted|no algorithm", shown) else 0
    assert done.returncode == wanted, f"$ {command}\nexited with {done.returncode}\n{output}"


def run_session(session, program):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        if command.startswith("cc ") and program:
            shutil.copy(program, re.search(r"-o (\S+)", command)[1])
        elif not program and (command.startswith("cc ") or " ./" in command):
            print(f"[SKIP] {command}: the tutorial's program is not built under sanitizers")
        else:
            run(command, shown)


def follow(page, folder, on_session):
    os.chdir(folder)
    actions = {"c": write_file, "diff": apply_diff, "console": on_session}
    steps = [(kind, text) for kind, text, _ in blocks(page) if kind in actions]
    assert {kind for kind, _ in steps} == set(actions), "the page lacks a kind of block"
    for kind, text in steps:
        actions[kind](text)


def main(path, mode, folder, program=None):
    page = Path(path).resolve()
    if mode == "files":
        follow(page, folder, lambda session: None)
        return
    os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]
    with tempfile.TemporaryDirectory() as work:
        follow(page, work, lambda session: run_session(session, program))


main(*sys.argv[1:])
