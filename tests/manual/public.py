"""Holds the headers to public.txt: the names, prototypes, values and layouts that programs rely on.

public.py [CC [FLAG...]]            fails unless they are the same
public.py --append [CC [FLAG...]]   takes additions into the list, and refuses any other change
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import ROOT, read, report

sys.path.append(str(ROOT / "cmake"))
import api  # noqa: E402

LIST = Path(__file__).with_name("public.txt")
PRIVATE_SIZES = {"gcoll_plan", "gcoll_sim", "gcoll_simulator"}
PARAMETER_NAME = re.compile(r"(?<=[\w*]) ?\b(?<=[ *])\w+(?=[,)])")
# These are pinned by name alone.
VARYING = re.compile(r"GCOLL_(API|VERSION\w*|\w+_COUNT)$")


def written(item):
    """What its text says, without the names of parameters."""
    code = " ".join(api.bare(item.code).replace("\\", "").split())
    if item.code.startswith("#define"):
        return "" if VARYING.match(item.name) else code.split(item.name, 1)[1].strip()
    if "(" not in code or "{" in code or "=" in code:
        return ""
    return PARAMETER_NAME.sub("", code.replace(item.name, "")).rstrip(";")


def probes(item):
    """A name, a format and the expressions for it, for what only a compiler knows."""
    for value in item.values:
        yield (value, "", []) if VARYING.match(value) else (value, "%d", [value])
    if item.fields and item.name not in PRIVATE_SIZES:
        grows = item.fields[0] == "struct_size" and "spare_" not in item.fields
        yield item.name, "%zu bytes" + (" or more" if grows else ""), [f"sizeof({item.name})"]
    for field in (field for field in item.fields if not field.endswith("_")):
        place = [f"offsetof({item.name}, {field})", f"sizeof(({item.name} *)0)->{field}"]
        yield f"{item.name}.{field}", "at %zu, %zu bytes", place


def measure(items, compiler):
    items = [item for item in items if item.values or item.fields]
    lines = ["#include <stdio.h>", *sorted({f"#include <gcoll/{item.header}>" for item in items})]
    lines.append("int main(void) {")
    for name, form, expressions in (probe for item in items for probe in probes(item)):
        lines.append("printf(" + ", ".join([f'"{name} {form}\\n"', *expressions]) + ");")
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, "-xc", "-O1", f"-I{ROOT}/include", "-", "-o", f"{folder}/probe"]
        subprocess.run(command, input="\n".join(lines) + "}\n", text=True, check=True)
        return parse(subprocess.check_output(f"{folder}/probe", text=True))


def parse(text):
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in text.splitlines()}


def number(fact):
    return int(re.search(r"\d+", fact)[0])


def breaks(old, new):
    for name, was in old.items():
        if name not in new:
            yield f"{name} has gone"
        elif new[name] != was and not (was.endswith("or more") and number(new[name]) > number(was)):
            yield f"{name} was '{was}', and is '{new[name]}'"
    for name in new.keys() - old.keys():
        size = old.get(name.split(".")[0], "")
        if size.endswith("or more") and number(new[name]) < number(size):
            yield f"{name} lies in what is padding to older programs, which they need not zero"


def unsized(items):
    for item in items:
        sized = not item.fields or item.fields[0] == "struct_size" or item.name in PRIVATE_SIZES
        if not sized and "never grows" not in item.comment:
            yield f"{item.name} neither begins with struct_size nor says that it never grows"


def main(arguments):
    append = arguments[:1] == ["--append"]
    items = api.public_items()
    old = parse(read(LIST))
    compiler = arguments[append:] or ["cc"]
    new = {item.name: written(item) for item in items} | measure(items, compiler)
    faults = [*breaks(old, new), *unsized(items)]
    if append and not faults:
        LIST.write_text("".join(f"{name} {new[name]}".strip() + "\n" for name in sorted(new)))
    elif not faults:
        advice = "if users need it, run python3 tests/manual/public.py --append"
        faults = [f"{name} is new or has grown; {advice}" for name, _ in new.items() - old.items()]
    report(faults)


main(sys.argv[1:])
