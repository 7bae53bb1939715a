"""Which part of a model's answer is taken for its code."""

import pytest

from heatline.rewrite.llm.blocks import code_in

FILE = """\
def f(x):
    total = 0
    for v in x:  # slow
        total += v['n']
    return total
"""
CODE = "total = sum(x)"
ANSWER = f"```python\n{CODE}\n```"
DRAFT = "```python\ntotal = 1\n```"

ANSWERS = {
    "reasoning": f"<think>\n{DRAFT}\n</think>\n{ANSWER}",
    "only a closing tag": f"Let me try.\n{DRAFT}\nNo.\n</think>\n\n{ANSWER}",
    "thought": f"<thought>\n{DRAFT}\n</thought>{ANSWER}",
    "bracketed tags": f"[THINK]\n{DRAFT}\n[/THINK]{ANSWER}",
    "an open fence in the reasoning": f"<think>\n```python\ntotal =\n</think>\n{ANSWER}",
    "reasoning afterwards": f"{ANSWER}\n<think>\n{DRAFT}\n</think>",
    "text first": f"```text\nslow\n```\nUse this:\n{ANSWER}",
    "a diff first": f"```diff\n-a\n+b\n```\nUse this:\n{ANSWER}",
    "a command first": f"```\npip install numpy\n```\nThen:\n```\n{CODE}\n```",
    "tildes": f"~~~python\n{CODE}\n~~~",
    "a longer fence": f"````Python\n{CODE}\n````",
    "a fence inside a longer one": f"````markdown\n{DRAFT}\n````\n{ANSWER}",
    "a title": f'```py title="f.py"\n{CODE}\n```',
    "in a list": f"1. Use:\n\n     ```python\n     {CODE}\n     ```\n",
    "fences that share lines": f"Use this: ```python\n{CODE}```\n",
    "no closing fence": f"```python\n{CODE}\n",
    "Windows line ends": ANSWER.replace("\n", "\r\n"),
    "the original first": f'```python\n# Before\nfor v in x:\n  total += v["n"]\n```\nbecomes\n{ANSWER}',
    "the whole function first": f"```python\n{FILE}```\nbecomes\n{ANSWER}",
    "an example afterwards": f"{ANSWER}\nTry it:\n```python\nprint(f([]))\n```",
}


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_the_right_block_is_taken(answer):
    assert code_in(answer, FILE) == (CODE, True)


def test_imports_in_a_block_of_their_own_are_kept():
    assert code_in(f"Add\n```python\nimport math\n```\nand use\n{ANSWER}", FILE) == (f"import math\n{CODE}", True)


def test_a_rewrite_that_only_drops_lines_is_taken():
    assert code_in(f"```python\n{FILE}```\nbecomes\n```python\ntotal = 0\n```", FILE) == ("total = 0", True)


def test_broken_code_is_not_passed_over_for_an_example():
    assert code_in(f"```python\ntotal = (\n```\n{DRAFT}", FILE) == ("total = (", True)


@pytest.mark.parametrize("form", ["{}", "```python\n{}\n```", "Hm.</think>\n```python\n{}\n```"])
def test_tags_in_strings_are_code(form):
    code = 'x = x.replace("<think>", "").split("</think>")'
    assert code_in(form.format(code), FILE)[0] == code


@pytest.mark.parametrize(
    ("answer", "text"), [(f"Hm.</think>\n{CODE}\n", CODE), ("Use NumPy.", "Use NumPy."), (f"<think>\n{DRAFT}", "")]
)
def test_without_a_block_what_follows_the_reasoning_is_taken(answer, text):
    assert code_in(answer, FILE) == (text, False)
