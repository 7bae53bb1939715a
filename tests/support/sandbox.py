"""For programs that give themselves a seccomp filter."""

import subprocess

KILL, ALLOW, EPERM = 0x80000000, 0x7FFF0000, 0x50001
SANDBOX = """
    import ctypes, os, struct, subprocess, sys, threading, time
    libc = ctypes.CDLL(None)
    def confine(calls, answer, otherwise, all_threads=False):
        rules = [(0x20, 0, 0, 0), *(r for call in calls for r in [(0x15, 0, 1, call), (6, 0, 0, answer)])]
        rules.append((6, 0, 0, otherwise))
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
        program = struct.pack("HP", len(rules), ctypes.addressof(code))
        assert libc.prctl(38, 1, 0, 0, 0) == 0
        assert (libc.syscall(317, 1, 1, program) if all_threads else libc.prctl(22, 2, program, 0, 0)) == 0
    def work():
        for i in range(5_000_000): i & 3  # @work
        time.sleep(0.3)  # @wait
    def work_in_thread_and_child():
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        time.sleep(0.05)  # for the kernel to let go of the thread
        if not os.fork(): os._exit(len([bytes(1 << 20) for _ in range(9)]))
        print(os.wait()[1])
    for i in range(5_000_000): i & 3  # @before
"""


def numbers(*names):
    source = "#include <sys/syscall.h>\n" + " ".join(f"SYS_{name}" for name in names)
    expanded = subprocess.run(["cc", "-E", "-P", "-"], input=source, text=True, capture_output=True, check=True)
    return [int(word) for word in expanded.stdout.split() if word.isdecimal()]
