"""A program that sandboxes itself after it has started: it forbids reading other processes' memory."""

import ctypes
import struct
import threading

libc = ctypes.CDLL(None, use_errno=True)
LOAD_NUMBER, JUMP_IF, RETURN, PROCESS_VM_READV, KILL, ALLOW = 0x20, 0x15, 0x06, 310, 0x80000000, 0x7FFF0000
rules = [(LOAD_NUMBER, 0, 0, 0), (JUMP_IF, 0, 1, PROCESS_VM_READV), (RETURN, 0, 0, KILL), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
program = ctypes.create_string_buffer(struct.pack("HP", len(rules), ctypes.addressof(code)))
print(libc.prctl(38, 1, 0, 0, 0), libc.prctl(22, 2, program, 0, 0), flush=True)
worker = threading.Thread(target=lambda: print(sum(i for i in range(5_000_000))))
worker.start()
worker.join()
