"""Moved: import `heatline.exchange.relocation`."""

from heatline.exchange.relocation import relocate as relocate
