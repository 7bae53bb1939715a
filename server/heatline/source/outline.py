"""Find the functions and loops of a source text.

It reads tokens, not a syntax tree, because the program may use syntax that is newer than the server's Python.
"""

import contextlib
import functools
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

_SKIPPED = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


@dataclass
class Block:
    keyword: str  # "def", "for" or "while"
    first_line: int  # of the first decorator, if there is one
    header_line: int
    last_line: int


@functools.lru_cache(maxsize=256)  # live figures and filters ask about the same texts again
def find_blocks(source: str) -> list[Block]:
    blocks: list[Block] = []
    unfinished: list[tuple[int, Block]] = []
    decorated_from = None
    for depth, keyword, first, last in _statements(source):
        unfinished = [(its_depth, block) for its_depth, block in unfinished if its_depth < depth]
        if keyword in ("def", "for", "while"):
            blocks.append(Block(keyword, decorated_from or first, first, last))
            unfinished.append((depth, blocks[-1]))
        for _, block in unfinished:
            block.last_line = last
        decorated_from = (decorated_from or first) if keyword == "@" else None
    return blocks


def _statements(source: str) -> Iterator[tuple[int, str, int, int]]:
    """The depth, leading word, first line and last line of each logical line, up to the first broken one."""
    depth, keyword, first = 0, "", 0
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
            if token.type == tokenize.NEWLINE:
                if keyword:
                    yield depth, keyword, first, token.start[0]
                keyword = ""
            elif token.type not in _SKIPPED and keyword in ("", "async"):
                keyword, first = token.string, token.start[0]
