"""Fails if a page links to, names or quotes something that does not exist, or is unlisted."""

import re

from pages import HEADERS, PAGES, ROOT, prose, read, report, table

NAME = re.compile(r"\b(?:gcoll|GCOLL)_\w*[^\W_]\b")


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {name + (f"-{i}" if i else "") for name in names for i in range(names.count(name))}


def broken_links():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page}: the link to {link} is broken"


def unlisted_pages():
    listed = str(table(ROOT / "README.md", "Page"))
    for page in (ROOT / "docs").glob("*.md"):
        if f"(docs/{page.name})" not in listed:
            yield f"{page}: the README's table of pages lacks it"


def unknown_names():
    """One that mixes the cases, such as gcoll_NAME_COLLECTIVE, is a pattern."""
    folders = [ROOT / folder for folder in ("include", "bench", "examples", "cmake")]
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    files += [ROOT / "CMakeLists.txt", *(ROOT / "tests").rglob("CMakeLists.txt")]
    # The headers paste these together, and a settings file may have them in any case.
    variables = NAME.findall(read(ROOT / "docs" / "settings-reference.md"))
    known = {name for file in files for name in NAME.findall(file.read_text(errors="replace"))}
    for page in PAGES:
        for name in set(NAME.findall(read(page))) - known:
            if (name.islower() or name.isupper()) and name.upper() not in variables:
                yield f"{page}: there is no {name}"


def misquotations():
    """The troubleshooting page has `...` for what varies in a sentence."""
    source = re.sub(r'"\s+"', "", "".join(read(header) for header in HEADERS.rglob("*.h")))
    sentences = "\n".join(re.findall(r'".*"', source))
    page = ROOT / "docs" / "troubleshooting.md"
    for row in table(page, "Message"):
        quotes = re.findall(r"`(.*?)`", row[0])
        assert quotes, f"{page}: {row[0]} is no quotation"
        for part in "...".join(quotes).split("..."):
            if part.strip() not in sentences:
                yield f"{page}: no header says '{part.strip()}'"


report([*broken_links(), *unlisted_pages(), *unknown_names(), *misquotations()])
