"""The journal, as `native/journal/format.h` defines it."""
