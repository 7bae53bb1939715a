"""What Heatline tells users when something is wrong. Code looks at a `code`, and never at the English."""

from typing import NamedTuple


class HeatlineError(Exception):
    """As text it is one line, which names the problem and then the remedy."""

    def __init__(self, code: str, problem: str, remedy: str = "") -> None:
        super().__init__(code, problem, remedy)
        self.code, self.problem, self.remedy = code, problem, remedy

    def __str__(self) -> str:
        return f"{self.problem}; {self.remedy}" if self.remedy else self.problem


class Notice(NamedTuple):
    """A warning: whole sentences for people, and a code for programs."""

    code: str
    message: str
