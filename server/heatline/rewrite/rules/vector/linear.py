"""Sums such as `len(x) - 1`, for loop bounds, shapes and indices."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Linear:
    constant: int = 0
    terms: tuple[tuple[str, int], ...] = ()  # code that gives an integer, and its factor

    @classmethod
    def of(cls, code: str) -> "Linear":
        return cls(0, ((code, 1),))

    def __add__(self, other: "Linear | int") -> "Linear":
        other = Linear(other) if isinstance(other, int) else other
        factors = dict(self.terms)
        for code, factor in other.terms:
            factors[code] = factors.get(code, 0) + factor
        return Linear(self.constant + other.constant, tuple(sorted(item for item in factors.items() if item[1])))

    def __sub__(self, other: "Linear | int") -> "Linear":
        return self + other * -1

    def __mul__(self, factor: int) -> "Linear":
        return Linear(self.constant * factor, tuple((code, own * factor) for code, own in self.terms if factor))

    def substituted(self, equals: Mapping[str, "Linear"]) -> "Linear":
        result = Linear(self.constant)
        for code, factor in self.terms:
            result += (equals[code].substituted(equals) if code in equals else Linear.of(code)) * factor
        return result

    def __str__(self) -> str:
        parts = [(factor, code if abs(factor) == 1 else f"{abs(factor)} * {code}") for code, factor in self.terms]
        parts.sort(key=lambda part: part[0] < 0)
        parts += [(self.constant, str(abs(self.constant)))] if self.constant else []
        return "".join(f" {'-' if sign < 0 else '+'} {code}" for sign, code in parts).removeprefix(" + ").strip() or "0"
