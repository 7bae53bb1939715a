"""Moved: import `heatline.exchange.relocation`."""

from heatline.exchange.relocation import relocate as relocate
from heatline.source.text import text_on_disk as text_on_disk
