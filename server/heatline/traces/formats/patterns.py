"""Regular expressions that read a long string without keeping a way back to each of its characters."""

import re
import sys
from typing import AnyStr


def possessive(pattern: AnyStr) -> re.Pattern[AnyStr]:
    """For repeats of the form `(?:[set]++|other)*+`, whose alternatives exclude each other.

    Python 3.10 has no possessive quantifiers. Without them such a repeat matches the same, but takes more memory.
    """
    if sys.version_info >= (3, 11):
        return re.compile(pattern)
    if isinstance(pattern, str):
        return re.compile(pattern.replace("]++", "]").replace(")*+", ")*"))
    return re.compile(pattern.replace(b"]++", b"]").replace(b")*+", b")*"))
