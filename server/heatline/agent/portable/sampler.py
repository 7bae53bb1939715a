"""Look at every thread's stack, and charge it the time that the thread has used since the last look.

The sampler needs the GIL, so it finds each thread where that let go of it: in a call that blocks or runs without the
GIL, or, once the sampler has waited for the switch interval, after the next call or at the end of a loop. How long it
had to wait is what tells Python time from native time.
"""

from __future__ import annotations

import sys
from _thread import get_ident
from opcode import opname
from sys import getswitchinterval
from time import perf_counter_ns, process_time_ns

from ..journal import layout
from ..journal.layout import METRIC_NATIVE, METRIC_PREEMPTED, METRIC_PYTHON, METRIC_SYSTEM, METRIC_WAIT
from .clocks import ThreadClock, own_time_ns
from .frames import current_frames
from .journal import NO_STACK, JournalWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType

if sys.platform == "linux":
    from resource import RUSAGE_SELF, getrusage

_RUSAGE_THREAD = 1  # PyPy lacks the name
_PROMPT_NS = 1_000_000
_HANDOVER_NS = 17_000_000 if sys.platform == "win32" else 1_000_000  # how late a wait for the GIL can time out
_FAR_TOO_LATE = 4  # switch intervals
_MOST_FRAMES = 2048
_MOST_CODES = 20_000
_LEAST_LEFTOVER_NS = 20_000_000 + 2 * _HANDOVER_NS  # a process's clock and its threads' do not tick together
_CANNOT_BLOCK = {code for code, name in enumerate(opname) if "JUMP" in name or "RESUME" in name}
_CALLS = {code for code, name in enumerate(opname) if "CALL" in name}
_YIELDS_ANYWHERE = sys.implementation.name != "cpython" or sys.version_info[:2] < (3, 10)
_native_id = getattr(__import__("_thread"), "get_native_id", lambda: None)


class _Wakeup:
    """What the sampler can tell of the program from how it last got the GIL."""

    def __init__(self) -> None:
        self._blockings: tuple[int, int] | None = None
        self.pause_ns = self.late_ns = self.switch_interval_ns = 0
        self.found_gil_free = self.none_has_blocked = False

    def note(self, pause_ns: int, late_ns: int) -> None:
        """It slept for `pause_ns`, and then waited `late_ns` for the GIL or for a core."""
        self.pause_ns, self.late_ns, self.switch_interval_ns = pause_ns, late_ns, int(getswitchinterval() * 1e9)
        self.found_gil_free = late_ns < _PROMPT_NS
        if sys.platform == "linux":
            # Count how often this thread has blocked, and all others. Unlike lateness, that holds on a crowded core.
            own = getrusage(_RUSAGE_THREAD).ru_nvcsw
            others = getrusage(RUSAGE_SELF).ru_nvcsw - own
            before, self._blockings, self.none_has_blocked = self._blockings, (own, others), False
            if before and own > before[0]:  # some sandboxes do not count
                self.found_gil_free |= own - before[0] == 1  # which was the sleep
                self.none_has_blocked = others == before[1]


class _Thread:
    def __init__(self, number: int, ident: int, native_id: int | None) -> None:
        self.number = number
        self.name = ""
        self.cpu_ns = self.system_ns = 0  # as far as they have been charged
        self.overdrawn_ns = 0  # a coarse clock can run ahead of elapsed time
        self.used_ns = self.system_used_ns = 0  # since the last look
        self.stack = self.last_stack = NO_STACK
        self.instruction = -1
        self.has_moved = self.may_be_in_call = False
        self.is_runnable = False  # it is known not to have blocked since it last ran
        self.last_state = METRIC_PYTHON  # or METRIC_NATIVE, or METRIC_WAIT
        try:
            self.clock: ThreadClock | None = ThreadClock(ident, native_id)
            self.cpu_ns, self.system_ns = self.clock.read()
        except OSError:
            self.clock = None

    def read_clock(self) -> None:
        if self.clock:
            cpu_ns, system_ns = self.clock.read()
            self.used_ns = max(cpu_ns - self.cpu_ns, 0)
            self.system_used_ns = min(max(system_ns - self.system_ns, 0), self.used_ns)
            self.cpu_ns, self.system_ns = cpu_ns, self.system_ns + self.system_used_ns


class Sampler:
    def __init__(self, journal: JournalWriter) -> None:
        """Made on one of the program's threads, and then used on its own."""
        self._journal = journal
        # Each code object is kept, so that its id stays its own.
        self._codes: dict[int, tuple[CodeType, bytes, dict[int, tuple[int, int]]]] = {}
        self._started_ns = self._looked_ns = perf_counter_ns()
        main = getattr(sys.modules.get("threading"), "_main_thread", None)
        self._main_ident = main.ident if main else get_ident()
        first = self._new_thread(get_ident(), _native_id())
        self._threads = {get_ident(): first}
        self._wakeup = _Wakeup()
        self._is_blind = False
        self._process_name = ""
        self._process_ns, self._leftover_ns = process_time_ns(), 0
        system = [METRIC_SYSTEM] if first.clock else []
        journal.set_measured(METRIC_PYTHON, METRIC_NATIVE, METRIC_WAIT, METRIC_PREEMPTED, *system)

    def sample(self, due_ns: int, pause_ns: int, is_paused: bool) -> int:
        """The sampler slept for `pause_ns`, and should have woken at `due_ns`. Returns the CPU time that this took."""
        now_ns, own_ns = perf_counter_ns(), own_time_ns()
        elapsed_ns, self._looked_ns = now_ns - self._looked_ns, now_ns
        self._wakeup.note(pause_ns, now_ns - due_ns)
        self._journal.advance(now_ns - self._started_ns)
        seen, was_blind = self._look(), self._is_blind
        self._is_blind = seen is None
        if seen is None:
            self._journal.note(layout.PROBLEM_SUBINTERPRETERS)
            return 0
        threads, ended = seen
        self._note_names()
        process_ns = process_time_ns() - own_time_ns()
        unclaimed_ns = process_ns - self._process_ns - sum(thread.used_ns for thread in threads if thread.clock)
        self._leftover_ns += unclaimed_ns
        self._process_ns = process_ns
        if is_paused or was_blind:
            self._leftover_ns = 0
        else:
            if all(thread.clock for thread in threads):
                self._charge_ended(ended, min(unclaimed_ns, elapsed_ns))
            self._share_among_clockless(threads, elapsed_ns)
            busy = sum(thread.used_ns > _PROMPT_NS for thread in threads)
            for thread in threads:
                thread.is_runnable = self._wakeup.none_has_blocked and (thread.is_runnable or thread.used_ns > 0)
                self._charge(thread, elapsed_ns, _state_of(thread, elapsed_ns, self._wakeup, busy))
            if self._leftover_ns >= _LEAST_LEFTOVER_NS:  # of threads without frames; the run's totals show it
                self._leftover_ns = 0
        # Each clock overstates it: one counts time off the core, and the other may tick coarsely.
        return min(perf_counter_ns() - now_ns, own_time_ns() - own_ns + _HANDOVER_NS - _PROMPT_NS)

    def close(self) -> None:
        self._threads.clear()
        self._codes.clear()

    def _look(self) -> tuple[list[_Thread], list[_Thread]] | None:
        """The threads that run, and those that have ended since the last look; None if they cannot be seen.

        No frame outlives this call: it would keep the program's variables alive.
        """
        frames, callers = current_frames()
        if frames is None:
            return None
        frames.pop(get_ident(), None)  # PyPy forgets this thread in the child of a fork
        known, self._threads = self._threads, {}
        for ident, frame in frames.items():
            thread = known.pop(ident, None)
            try:
                if thread:
                    thread.read_clock()
                if not thread or not thread.clock:
                    thread = self._identify(ident, thread)
            except OSError:  # it has ended, and a new thread has its ident
                known[-ident] = thread  # type: ignore[assignment]
                thread = self._identify(ident, None)
            self._threads[ident] = thread
            self._locate(thread, frame, callers)
        if self._main_ident in known:  # it has no frame before the script, nor between exit handlers
            self._threads[self._main_ident] = known.pop(self._main_ident)
        return [self._threads[ident] for ident in frames], list(known.values())

    def _note_names(self) -> None:
        for ident, thread in self._threads.items():
            name = _name_of(_thread_object(ident))
            if name and name != thread.name:
                thread.name = name
                self._journal.name_thread(thread.number, name)
        name = _name_of(_attribute(_item(sys.modules, "multiprocessing.process"), "_current_process"))
        if name != self._process_name:
            self._process_name = name
            self._journal.name_process(name)

    def _identify(self, ident: int, clockless: _Thread | None) -> _Thread:
        """`threading` learns a thread's native id only once it runs."""
        native_id = getattr(_thread_object(ident), "native_id", None)
        if clockless and (native_id is None or sys.platform != "linux"):
            return clockless
        thread = self._new_thread(ident, native_id)
        uncharged_ns = self._leftover_ns + process_time_ns() - own_time_ns() - self._process_ns
        if thread.cpu_ns <= uncharged_ns + _LEAST_LEFTOVER_NS:  # it is new, and not older than the recording
            thread.used_ns, thread.system_used_ns = thread.cpu_ns, min(thread.system_ns, thread.cpu_ns)
        return thread

    def _new_thread(self, ident: int, native_id: int | None) -> _Thread:
        role = layout.ROLE_MAIN if ident == self._main_ident else layout.ROLE_PYTHON
        return _Thread(self._journal.thread(native_id or ident, role), ident, native_id)

    def _locate(self, thread: _Thread, innermost: FrameType, callers: dict[FrameType, FrameType | None] | None) -> None:
        if len(self._codes) > _MOST_CODES:
            self._codes.clear()
        places: list[tuple[int, int]] = []
        frame: FrameType | None = innermost
        opcode = None
        while frame and len(places) < _MOST_FRAMES:
            code, instruction = frame.f_code, frame.f_lasti
            entry = self._codes.get(id(code)) or self._codes.setdefault(id(code), (code, code.co_code, {}))
            place = entry[2].get(instruction)
            if place is None:
                name = getattr(code, "co_qualname", code.co_name)
                first_line = 1 if name == "<module>" else code.co_firstlineno  # as it is since Python 3.10
                place = entry[2][instruction] = self._journal.frame(code.co_filename, name, first_line, _line_of(frame))
            if not places:
                opcode = entry[1][instruction] if instruction >= 0 else None
                thread.has_moved, thread.instruction = instruction != thread.instruction, instruction
            places.append(place)
            frame = callers[frame] if callers else frame.f_back
        if frame:
            self._journal.note(layout.PROBLEM_STACKS_SHORTENED)
        thread.last_stack, thread.stack = thread.stack, self._journal.stack(places)
        thread.has_moved |= thread.stack != thread.last_stack
        # An operator can call C too. Where the GIL changes hands at any instruction, only staying there shows it.
        is_passing = _YIELDS_ANYWHERE and thread.has_moved and opcode not in _CALLS
        thread.may_be_in_call = opcode is not None and opcode not in _CANNOT_BLOCK and not is_passing

    def _share_among_clockless(self, threads: list[_Thread], elapsed_ns: int) -> None:
        clockless = [thread for thread in threads if not thread.clock]
        running = [thread for thread in clockless if thread.has_moved or not thread.may_be_in_call]
        if len(clockless) == 1 and not any(thread.used_ns > _PROMPT_NS for thread in threads if thread.clock):
            running = clockless  # nothing else can have used it
        share_ns = min(max(self._leftover_ns, 0) // (len(running) or 1), elapsed_ns)
        for thread in clockless:
            thread.used_ns = share_ns if thread in running else 0
            self._leftover_ns -= thread.used_ns
            thread.cpu_ns += thread.used_ns
            if thread.cpu_ns > 5 * _LEAST_LEFTOVER_NS:
                self._journal.note(layout.PROBLEM_NO_THREAD_CLOCK)

    def _charge(self, thread: _Thread, elapsed_ns: int, state: int) -> None:
        """If the thread has begun or ceased to wait since the last look, each place gets its own kind of time."""
        idle_ns = elapsed_ns - thread.used_ns - thread.overdrawn_ns
        thread.overdrawn_ns = min(max(-idle_ns, 0), 2 * _HANDOVER_NS)
        worked_at = idled_at = thread.stack
        work, idleness = state, METRIC_PREEMPTED
        if state == METRIC_WAIT:
            work, idleness = METRIC_PYTHON if thread.has_moved else METRIC_NATIVE, METRIC_WAIT
            if thread.last_state != METRIC_WAIT and thread.last_stack != NO_STACK:
                work, worked_at = thread.last_state, thread.last_stack
        elif thread.last_state == METRIC_WAIT:
            idleness, idled_at = METRIC_WAIT, thread.last_stack
        thread.last_state = state
        if thread.last_stack != NO_STACK:  # else it is new, and there is no telling since when
            self._journal.add(idled_at, thread.number, idleness, idle_ns)
        self._journal.add(worked_at, thread.number, work, thread.used_ns - thread.system_used_ns)
        self._journal.add(worked_at, thread.number, METRIC_SYSTEM, thread.system_used_ns)

    def _charge_ended(self, ended: list[_Thread], unclaimed_ns: int) -> None:
        """A clock ends with its thread, and busy threads can keep the sampler from the GIL for long before that."""
        were_busy = [thread for thread in ended if thread.last_state != METRIC_WAIT and thread.stack != NO_STACK]
        if unclaimed_ns > _LEAST_LEFTOVER_NS:
            for thread in were_busy:
                share_ns = unclaimed_ns // len(were_busy)
                self._journal.add(thread.stack, thread.number, thread.last_state, share_ns)
                self._leftover_ns -= share_ns


def _attribute(owner: object, name: str) -> object:
    """It runs no property or `__getattribute__` of the program's, which could load a lazy module on this thread."""
    try:
        return None if owner is None or hasattr(type(owner), name) else object.__getattribute__(owner, name)
    except AttributeError:
        return None


def _item(dictionary: object, key: object) -> object:
    """Not `get`, with which Python 3.13t may let go of the GIL while it holds the lock of another thread's dictionary.
    If the program forked then, its child would wait for that lock for ever."""
    try:
        return dictionary[key] if type(dictionary) is dict else None
    except KeyError:
        return None


def _thread_object(ident: int) -> object:
    return _item(_attribute(_item(sys.modules, "threading"), "_active"), ident)


def _name_of(thread_or_process: object) -> str:
    name = _attribute(thread_or_process, "_name")
    return str.__str__(name) if isinstance(name, str) else ""


def _state_of(thread: _Thread, elapsed_ns: int, wakeup: _Wakeup, busy_threads: int) -> int:
    """METRIC_PYTHON, METRIC_NATIVE or METRIC_WAIT."""
    is_busy, interval_ns = thread.used_ns > _PROMPT_NS, wakeup.switch_interval_ns
    is_alone = busy_threads == is_busy
    overran_ns = min(wakeup.late_ns, thread.used_ns - wakeup.pause_ns) - _HANDOVER_NS
    if not thread.may_be_in_call:
        return METRIC_NATIVE if is_alone and overran_ns > _FAR_TOO_LATE * interval_ns else METRIC_PYTHON
    if is_alone and is_busy and not wakeup.found_gil_free and wakeup.late_ns >= interval_ns:
        # Either a long call kept the GIL, or the thread was made to let go of it.
        return METRIC_NATIVE if overran_ns > interval_ns else METRIC_PYTHON
    if thread.used_ns + thread.overdrawn_ns < elapsed_ns // 2 and not thread.is_runnable:
        return METRIC_WAIT
    return METRIC_NATIVE if wakeup.found_gil_free or not (is_alone or thread.has_moved) else METRIC_PYTHON


def _line_of(frame: FrameType) -> int:
    """A jump back to the top of a loop may have no line. It then gets that of the code before it."""
    line: int | None = frame.f_lineno
    if line is None:
        earlier = [number for start, _, number in frame.f_code.co_lines() if number and start <= frame.f_lasti]
        return earlier[-1] if earlier else frame.f_code.co_firstlineno
    return max(line, 0)
