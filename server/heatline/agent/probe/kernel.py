"""What Linux offers to keep a process, and all that it starts, from changing anything outside itself.

Landlock limits writing by path. A seccomp filter lets only known system calls through, which covers what Landlock does
not: modes, owners, times, sockets, signals and shared memory. Where there is no Landlock, it lets no write through.
"""

import contextlib
import ctypes
import errno
import glob
import os
import struct
import sys

assert sys.platform == "linux"

# Each system call's number on x86-64 and on AArch64, which lacks the older ones.
_Calls = dict[str, tuple[int, int | None]]
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# fmt: off
_HARMLESS: _Calls = {
    "read": (0, 63), "write": (1, 64), "close": (3, 57), "stat": (4, None), "fstat": (5, 80), "lstat": (6, None),
    "poll": (7, None), "lseek": (8, 62), "mmap": (9, 222), "mprotect": (10, 226), "munmap": (11, 215),
    "brk": (12, 214), "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "ioctl": (16, 29), "pread64": (17, 67), "pwrite64": (18, 68), "readv": (19, 65), "writev": (20, 66),
    "access": (21, None), "pipe": (22, None), "select": (23, None), "sched_yield": (24, 124), "mremap": (25, 216),
    "msync": (26, 227), "mincore": (27, 232), "madvise": (28, 233), "dup": (32, 23), "dup2": (33, None),
    "nanosleep": (35, 101), "getitimer": (36, 102), "alarm": (37, None), "setitimer": (38, 103), "getpid": (39, 172),
    "socketpair": (53, 199), "getsockname": (51, 204), "setsockopt": (54, 208), "getsockopt": (55, 209),
    "exit": (60, 93), "wait4": (61, 260), "uname": (63, 160), "fcntl": (72, 25), "fsync": (74, 82),
    "ftruncate": (77, 46), "getcwd": (79, 17), "chdir": (80, 49), "readlink": (89, None), "umask": (95, 166),
    "gettimeofday": (96, 169), "getrlimit": (97, 163), "getrusage": (98, 165), "sysinfo": (99, 179),
    "times": (100, 153), "getuid": (102, 174), "getgid": (104, 176), "geteuid": (107, 175), "getegid": (108, 177),
    "getppid": (110, 173), "getgroups": (115, 158), "getpgid": (121, 155), "capget": (125, 90),
    "sigaltstack": (131, 132), "statfs": (137, 43), "fstatfs": (138, 44), "getpriority": (140, 141),
    "sched_getparam": (143, 121), "sched_getscheduler": (145, 120), "sched_get_priority_max": (146, 125),
    "sched_get_priority_min": (147, 126), "mlock": (149, 228), "munlock": (150, 229), "prctl": (157, 167),
    "arch_prctl": (158, None), "gettid": (186, 178), "time": (201, None), "futex": (202, 98),
    "sched_setaffinity": (203, 122), "sched_getaffinity": (204, 123), "getdents64": (217, 61),
    "set_tid_address": (218, 96), "restart_syscall": (219, 128), "fadvise64": (221, 223),
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "clock_nanosleep": (230, 115), "exit_group": (231, 94),
    "epoll_wait": (232, None), "epoll_ctl": (233, 21), "mbind": (237, 235), "set_mempolicy": (238, 237),
    "get_mempolicy": (239, 236), "newfstatat": (262, 79), "readlinkat": (267, 78), "faccessat": (269, 48),
    "pselect6": (270, 72), "ppoll": (271, 73), "set_robust_list": (273, 99), "epoll_pwait": (281, 22),
    "eventfd2": (290, 19), "epoll_create1": (291, 20), "dup3": (292, 24), "pipe2": (293, 59), "getcpu": (309, 168),
    "seccomp": (317, 277), "getrandom": (318, 278), "memfd_create": (319, 279), "membarrier": (324, 283),
    "statx": (332, 291), "rseq": (334, 293), "faccessat2": (439, 439),
}
_LIMITED_BY_LANDLOCK: _Calls = {
    "open": (2, None), "rename": (82, None), "mkdir": (83, None), "rmdir": (84, None), "unlink": (87, None),
    "openat": (257, 56), "mkdirat": (258, 34), "unlinkat": (263, 35), "renameat": (264, 38),
}
_FOR_CUDA: _Calls = {"bind": (49, 200), "listen": (50, 201)}  # its driver listens on a socket of its own
# Their arguments are in memory, where a filter cannot look. The C library falls back to the older calls.
_TOO_NEW: _Calls = {"clone3": (435, 435), "openat2": (437, 437)}
_CHECKED: _Calls = {
    "open": (2, None), "openat": (257, 56), "clone": (56, 220), "socket": (41, 198), "tgkill": (234, 131),
    "prlimit64": (302, 261), "seccomp": (317, 277),
}
# fmt: on

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _FAIL, _TRAP = 0x7FFF0000, 0x00050000, 0x00030000
_CLONE_THREAD, _AF_UNIX = 0x10000, 1
_SET_NO_NEW_PRIVILEGES, _SET_FILTER, _ALL_THREADS = 38, 1, 1
_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446
_LEAST_LANDLOCK_VERSION = 3  # the first that covers truncating
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_ALL_WRITES = _WRITE_FILE | _TRUNCATE | sum(1 << bit for bit in range(4, 14))


def forbid_effects(scratch: str) -> bool:
    """From now on such calls fail, except for writes in the scratch folder. False if this system cannot do that."""
    if os.uname().machine not in _ARCHITECTURES or sys.maxsize < 2**32:
        return False
    if _libc().prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        return False
    return _install(_filter(_FAIL | errno.EACCES, with_landlock=_restrict_paths(scratch)))


def signal_effects() -> bool:
    """From now on each such call raises SIGSYS, wherever it writes."""
    return _install(_filter(_TRAP, with_landlock=False))


def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _call(*arguments: int | bytes | None) -> int:
    return int(_libc().syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


def _restrict_paths(scratch: str) -> bool:
    if _call(_LANDLOCK_CREATE, None, 0, 1) < _LEAST_LANDLOCK_VERSION:
        return False
    rules = _call(_LANDLOCK_CREATE, struct.pack("Q", _ALL_WRITES), 8, 0)
    devices = (os.devnull, "/proc/self/task", "/dev/dxg", *glob.glob("/dev/nvidia*"))  # CUDA also names its threads
    for path, rights in ((scratch, _ALL_WRITES), *((device, _WRITE_FILE | _TRUNCATE) for device in devices)):
        with contextlib.suppress(OSError):
            _call(_LANDLOCK_ADD, rules, 1, struct.pack("=Qi", rights, place := os.open(path, os.O_PATH)), 0)
            os.close(place)
    return _call(_LANDLOCK_RESTRICT, rules, 0) == 0


def _filter(refusal: int, *, with_landlock: bool) -> list[tuple[int, int, int, int]]:
    """Classic BPF: an operation, how far to jump if its test holds and if not, and an operand."""
    column, architecture = _ARCHITECTURES[os.uname().machine]
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, refusal), (_LOAD, 0, 0, 0)]

    def on(numbers: tuple[int, int | None], *steps: tuple[int, int, int, int]) -> None:
        if (number := numbers[column]) is not None:
            program.extend([(_IF_EQUAL, 0, len(steps), number), *steps])

    def on_argument(name: str, position: int, test: int, operand: int, then: int, otherwise: int) -> None:
        steps = (_LOAD, 0, 0, 16 + 8 * position), (test, 0, 1, operand)
        on(_CHECKED[name], *steps, (_RETURN, 0, 0, then), (_RETURN, 0, 0, otherwise))

    for numbers in (_HARMLESS | (_LIMITED_BY_LANDLOCK | _FOR_CUDA if with_landlock else {})).values():
        on(numbers, (_RETURN, 0, 0, _ALLOW))
    for numbers in _TOO_NEW.values():
        on(numbers, (_RETURN, 0, 0, _FAIL | errno.ENOSYS))
    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
    on_argument("open", 1, _IF_ANY_BIT, writing, refusal, _ALLOW)
    on_argument("openat", 2, _IF_ANY_BIT, writing, refusal, _ALLOW)
    on_argument("clone", 0, _IF_ANY_BIT, _CLONE_THREAD, _ALLOW, refusal)
    on_argument("tgkill", 0, _IF_EQUAL, os.getpid(), _ALLOW, refusal)
    on_argument("prlimit64", 0, _IF_EQUAL, 0, _ALLOW, refusal)
    if with_landlock:
        on_argument("socket", 0, _IF_EQUAL, _AF_UNIX, _ALLOW, refusal)  # it cannot connect or send
    return [*program, (_RETURN, 0, 0, refusal)]


def _install(program: list[tuple[int, int, int, int]]) -> bool:
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    number = _CHECKED["seccomp"][_ARCHITECTURES[os.uname().machine][0]]
    return _call(number, _SET_FILTER, _ALL_THREADS, struct.pack("HP", len(program), ctypes.addressof(code))) == 0
