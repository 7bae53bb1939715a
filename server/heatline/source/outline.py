"""Find the functions, classes and loops of a source text.

It reads tokens, not a syntax tree, because the program may use syntax that is newer than Heatline's own Python.
"""

import contextlib
import functools
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field

MODULE = "<module>"

_SKIPPED = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
_DEFINING = ("def", "class")
_LOOPING = ("for", "while")


@dataclass
class Block:
    """Blocks of one kind on the same lines are equal."""

    keyword: str  # "def", "class", "for" or "while"; "module" for the whole text
    first_line: int  # of the first decorator, if there is one, as in a code object
    header_line: int
    last_line: int
    body_line: int = field(default=0, compare=False)
    name: str = field(default="", compare=False)  # qualified; empty for a loop

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


def find_blocks(text: str) -> list[Block]:
    """The functions and loops, from the top down."""
    return [block for block in outline(text) if block.keyword == "def" or block.keyword in _LOOPING]


def definitions_around(text: str, line: int) -> list[Block]:
    """The functions and classes that hold this line, the innermost first."""
    definitions = (block for block in reversed(outline(text)) if block.keyword in _DEFINING)
    return [block for block in definitions if block.first_line <= line <= block.last_line]


@functools.lru_cache(maxsize=256)  # live figures and filters ask about the same texts again
def outline(text: str) -> list[Block]:
    """The module, and then its blocks from the top down."""
    blocks = [Block("module", 1, 1, 1, 1, MODULE)]
    unfinished = [(-1, blocks[0])]
    decorated_from = just_opened = None
    for depth, words, first, last in _statements(text):
        unfinished = [(its_depth, block) for its_depth, block in unfinished if its_depth < depth]
        if unfinished[-1][1] is just_opened:
            unfinished[-1][1].body_line = first
        keyword, just_opened = words[0], None
        if keyword in _DEFINING or keyword in _LOOPING:
            name = _prefix([block for _, block in unfinished]) + words[-1] if keyword in _DEFINING else ""
            just_opened = Block(keyword, decorated_from or first, first, last, last, name)
            blocks.append(just_opened)
            unfinished.append((depth, just_opened))
        for _, block in unfinished:
            block.last_line = last
        decorated_from = (decorated_from or first) if keyword == "@" else None
    return blocks


def _prefix(around: list[Block]) -> str:
    """What the qualified name of a definition starts with, inside these blocks."""
    outer = next(block for block in reversed(around) if block.name)
    return {"module": "", "class": f"{outer.name}.", "def": f"{outer.name}.<locals>."}[outer.keyword]


def _statements(text: str) -> Iterator[tuple[int, list[str], int, int]]:
    """The depth, first two words, first line and last line of each logical line, up to the first broken one."""
    depth, first = 0, 0
    words: list[str] = []
    with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
            if token.type == tokenize.NEWLINE:
                if words:
                    yield depth, words, first, token.start[0]
                words = []
            elif token.type not in _SKIPPED and token.string != "async" and len(words) < 2:
                first = first if words else token.start[0]
                words.append(token.string)
