"""Find the code in what a model wrote, among its reasoning, its prose and what it quotes."""

import ast
import re
import textwrap

from heatline.source.syntax import UNPARSABLE, parse

# Blocks of every language are matched, or the end of a diff would pass for the start of code.
# The lookaheads stop backtracking, as possessive quantifiers would, which Python 3.10 does not have.
_BLOCK = re.compile(
    r"""
    ^(?: [ \t]* | [^`\n]*(?=```py) )
    (?P<fence> (?P<mark>[`~]) (?P=mark){2,19} ) (?!(?P=mark)) [ \t]* (?![ \t]) (?P<language>\w*) (?!\w) [^`\n]* \n
    (?P<code>.*?)
    (?: ^[ \t]* (?P=fence) (?P=mark)* (?!\S) | (?P=fence)? \s{0,9} \Z )
    """,
    re.DOTALL | re.MULTILINE | re.IGNORECASE | re.VERBOSE,
)
_PYTHON = ("python", "python3", "py", "py3")
_REASONING_TAG = re.compile(r"<(/?)(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[(/?)THINK\]")


def code_in(answer: str, file_text: str) -> tuple[str, bool]:
    """The code, and whether it was in a fence. Without one, it is all that the model said after its reasoning.

    It is the first block that is new: before it, models quote the file, and after it they show how to use it.
    """
    answer = _without_reasoning(answer.replace("\r\n", "\n").replace("\r", "\n"))
    found = [(block["language"].lower(), _trimmed(block["code"])) for block in _BLOCK.finditer(answer)]
    blocks = [code for language, code in found if language in _PYTHON or (not language and _statements(code))]
    blocks = blocks or [code for language, code in found if not language]
    if not blocks:
        return _trimmed(answer), False
    known, imports = _essence(file_text), []
    for code in blocks:
        if (statements := _statements(code)) and all(isinstance(s, ast.Import | ast.ImportFrom) for s in statements):
            imports.append(code)
        elif _essence(code) not in known:
            return "\n".join([*imports, code]), True
    # A rewrite that only drops lines looks like a quotation.
    return blocks[-1], True


def _without_reasoning(answer: str) -> str:
    """Some chat templates write the opening tag themselves, so a closing tag alone ends reasoning too."""
    if _statements(answer):
        return answer
    # In valid code, a tag is part of a string.
    code = [range(*block.span("code")) for block in _BLOCK.finditer(answer) if _statements(block["code"])]
    kept, start, is_reasoning = "", 0, False
    for tag in _REASONING_TAG.finditer(answer):
        if any(tag.start() in span for span in code):
            continue
        is_closing = "/" in tag.groups()
        if not is_reasoning:
            kept = "" if is_closing else kept + answer[start : tag.start()]
        start, is_reasoning = tag.end(), not is_closing
    return kept if is_reasoning else kept + answer[start:]


def _trimmed(code: str) -> str:
    return textwrap.dedent(code).strip("\n")


def _statements(code: str) -> list[ast.stmt]:
    try:
        return parse(_trimmed(code)).body
    except UNPARSABLE:
        return []


def _essence(code: str) -> str:
    """Whole lines, without what a model changes when it quotes: comments, spaces and the kind of quotation marks."""
    lines = (re.sub(r"#.*|\s", "", line).replace("'", '"') for line in code.split("\n"))
    return "".join(f"\n{line}" for line in lines if line) + "\n"
