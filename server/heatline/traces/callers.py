"""What the host was in when it launched an operation: the framework's operation, the name scope, the function."""

import numpy as np

from heatline.profiles.findings import FunctionPlace
from heatline.source.syntax import Source
from heatline.traces.graphs import DEEPEST_SCOPE
from heatline.traces.model import NOWHERE, Indices, Kind, Moments, Op, Trace
from heatline.traces.nesting import Nesting, pick
from heatline.traces.user_code import UserCode


class Callers:
    def __init__(self, trace: Trace, user_code: UserCode) -> None:
        self.trace, self._user_code = trace, user_code
        self.operations, self._frames, self._scopes = (
            Nesting(trace.host[trace.of_kind(trace.host, kind)]) for kind in (Kind.OPERATION, Kind.FRAME, Kind.SCOPE)
        )
        self.launches: Moments = trace.launches.caller_track, trace.launches.called_at
        self.operation_middles = self.operations.events.middles
        self.operation_time = self.operations.own_time()
        self.has_frames = bool(self._frames.events)
        self.scope_paths, self._path_of_scope = self._number_scopes()
        self.places, self._place_of_frame = self._find_user_functions()

    def operation(self, moments: Moments) -> Indices:
        """The op of the innermost operation."""
        return pick(self.operations.events.op, self.operations.around(*moments))

    def frame(self, moments: Moments) -> Indices:
        """The op of the innermost Python frame."""
        return pick(self._frames.events.op, self._frames.around(*moments))

    def scope(self, moments: Moments) -> Indices:
        """An index into `scope_paths`."""
        return pick(self._path_of_scope, self._scopes.around(*moments))

    def place(self, moments: Moments) -> Indices:
        """An index into `places`: the innermost function of the user's."""
        if not self.places:
            return np.full(len(moments[0]), NOWHERE)
        found = pick(self._place_of_frame, self._frames.around(*moments))
        # PyTorch runs a device's backward pass on a thread without Python frames, while the caller waits.
        waits = np.flatnonzero(self.trace.where(self._frames.events, _is_backward))
        if len(waits):
            waits = waits[np.argsort(self._frames.events.start[waits])]
            wait = waits[np.maximum(np.searchsorted(self._frames.events.start[waits], moments[1]) - 1, 0)]
            events = self._frames.events[wait]
            is_waited_for = (found == NOWHERE) & (events.start <= moments[1]) & (moments[1] <= events.end)
            found[is_waited_for] = self._place_of_frame[wait[is_waited_for]]
        return found

    def programs(self) -> list[list[Source]]:
        """The code that ran or, if the frames do not show it, each script that may have recorded the trace."""
        code = self._user_code
        if self.places:
            return [code.program(place.file for place in self.places)]
        return [code.program([script]) for script in code.profiling_scripts]

    def _find_user_functions(self) -> tuple[list[FunctionPlace], Indices]:
        places: dict[FunctionPlace, int] = {}
        of_op = np.full(len(self.trace.ops), NOWHERE, np.int32)
        for index in np.flatnonzero(self.trace.kinds == Kind.FRAME).tolist():
            op = self.trace.ops[index]
            if place := self._user_code.find(op.file, op.line, op.type):
                of_op[index] = places.setdefault(place, len(places))
        own = of_op[self._frames.events.op]
        return list(places), pick(own, self._frames.nearest(own != NOWHERE)) if places else own

    def _number_scopes(self) -> tuple[list[str], Indices]:
        paths: list[str] = []
        numbers: dict[tuple[int, int], int] = {}
        of_event: list[int] = []
        for parent, op in zip(self._scopes.parent.tolist(), self._scopes.events.op.tolist(), strict=True):
            outer = NOWHERE if parent == NOWHERE else of_event[parent]
            if (outer, op) not in numbers:
                path = "" if outer == NOWHERE else paths[outer] + "/"
                if path.count("/") < DEEPEST_SCOPE:
                    numbers[outer, op] = len(paths)
                    paths.append(path + self.trace.ops[op].name)
                else:
                    numbers[outer, op] = outer
            of_event.append(numbers[outer, op])
        return paths, np.array(of_event, np.int32)


def _is_backward(frame: Op) -> bool:
    return frame.type in ("backward", "grad") and frame.path.endswith("torch/autograd/__init__.py")
