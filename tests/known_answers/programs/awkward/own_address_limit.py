"""A program that caps its own address space, as judges and sandboxes do, and stays far under the cap."""

import resource

resource.setrlimit(resource.RLIMIT_AS, (128 << 20, 128 << 20))
print(len(bytearray(64 << 20)))
