"""Find the memory that keeps growing. `docs/accuracy.md` explains the method."""

from heatline.profiles.leaks.search import FoundLeak, Leaks
from heatline.profiles.leaks.shape import find_growth

__all__ = ["FoundLeak", "Leaks", "find_growth"]
