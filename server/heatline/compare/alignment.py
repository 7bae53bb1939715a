"""Moved: import `heatline.source.alignment`."""

from heatline.source.alignment import align as align
