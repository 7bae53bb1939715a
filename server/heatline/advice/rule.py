"""What all the findings of one rule have in common."""

from dataclasses import dataclass

from heatline.advice.finding import Cost, Finding
from heatline.source.syntax import Span


@dataclass(frozen=True)
class Rule:
    code: str
    title: str

    def at(
        self, span: Span, cost: Cost, problem: str, advice: str, *, rewritable: bool = False, needs_model: bool = False
    ) -> Finding:
        return Finding(
            rule=self.code,
            title=self.title,
            file=span.file,
            line=span.first,
            last_line=span.last,
            cost=cost,
            problem=problem,
            advice=advice,
            rewritable=rewritable,
            needs_model=needs_model,
        )
