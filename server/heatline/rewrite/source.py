"""Moved: import `heatline.source.syntax`."""

from heatline.source.syntax import Source as Source
