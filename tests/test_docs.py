"""The manual's links lead somewhere, and its tutorial works as it is written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

from support.running import REPOSITORY, TIMEOUT_S

DOCS = REPOSITORY / "docs"
PAGES = sorted([*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md"), REPOSITORY / "extension/README.md"])
SOURCE_FOLDERS = (".ci", "benchmarks", "extension/src", "extension/test", "native", "scripts", "server", "tests")
SOURCE_SUFFIXES = {"", ".c", ".h", ".js", ".mjs", ".py", ".sh", ".ts", ".txt"}


def parse(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page: Path) -> list[str]:
    inline = (child for token in parse(page) for child in token.children or ())
    return [str(each.attrs.get("href") or each.attrs["src"]) for each in inline if each.type in ("link_open", "image")]


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    tokens = parse(page)
    headings = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(link: str, origin: Path) -> bool:
    """`origin` is the file from which a relative link counts."""
    parts = urlsplit(link)
    if parts.scheme:
        return False
    target = origin.parent / unquote(parts.path) if parts.path else origin
    return not target.exists() or bool(parts.fragment and unquote(parts.fragment) not in anchors(target))


def test_a_missing_page_picture_or_heading_counts_as_broken(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `--json` option\n\n```sh\n# a comment\n```\n\n"
        "[a](#the---json-option) [b](page.md) [c](https://example.org/) [d](#a-comment) [e](gone.md) ![f](gone.png)\n"
    )
    assert [link for link in links(page) if is_broken(link, page)] == ["#a-comment", "gone.md", "gone.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_every_link_resolves(page):
    assert [link for link in links(page) if is_broken(link, page)] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / urlsplit(link).path for link in links(index)}
    assert set(DOCS.rglob("*.md")) - listed == {index}


def test_every_page_that_the_source_names_exists():
    files = (file for folder in SOURCE_FOLDERS for file in (REPOSITORY / folder).rglob("*"))
    named = {
        (file.relative_to(REPOSITORY).as_posix(), link)
        for file in files
        if file.suffix in SOURCE_SUFFIXES and file.is_file()
        for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8", errors="replace"))
    }
    assert named
    assert sorted((file, link) for file, link in named if is_broken(link, REPOSITORY / "README.md")) == []


def test_the_tutorial_ends_in_an_applied_fix(heatline):
    blocks = "".join(token.content for token in parse(DOCS / "tutorial.md") if token.info == "console")
    commands = re.findall(r"^\$ (.*)", blocks, re.MULTILINE)
    shutil.copytree(REPOSITORY / "examples", heatline.folder / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

    done = subprocess.run(
        ["bash", "-e", "-c", "\n".join(commands)],
        cwd=heatline.folder,
        env=heatline.environment | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT_S,
    )

    assert done.returncode == 0, done.stdout
    for shown in (
        "prices.py:8  elementwise-loop",
        "prices.py:16  list-search",
        "prices.py:7  Vectorise this loop",
        "prices.py:14  Search a set, not a list",
        "Found 2 checked rewrites",
        "Applied 2 checked rewrites",
    ):
        assert shown in blocks
        assert shown in done.stdout
    assert re.search(r"^squared_error .*( -\d+%|× less| gone)", done.stdout, re.MULTILINE), done.stdout
    runs = sum("prices.py" in command and not command.startswith("cp ") for command in commands)
    assert done.stdout.count("error 333232; 3000 in stock\n") == runs
    fixed = (heatline.folder.parent / "heatline-tutorial/prices.py").read_text()
    assert "if product in stock_set:" in fixed
    assert "np.cumsum(" in fixed
