"""Findings: what is wrong with a profile's hot code, and what to do about it. `docs/findings.md` lists them."""

from heatline.advice.search import CODES, find
from heatline.advice.silence import is_silenced
from heatline.profiles.findings import Finding

__all__ = ["CODES", "Finding", "find", "is_silenced"]
