"""The machine's accelerators, as their drivers show them."""
