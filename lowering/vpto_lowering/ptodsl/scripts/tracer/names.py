"""Records the user's variables while a kernel is traced, for the debugger. The result is JSON.

Time counts the ops that have been created. At each one, the user's frames are compared with their last snapshot.
A statement may change an object, or another frame's variable, before its first op, so each line has a snapshot too.
Reading a variable runs none of the user's code, and creates no op.
"""

from __future__ import annotations

import dataclasses
import enum
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import CodeType, FrameType
from typing import Any

_MAX_MEMBERS = 64
_MAX_DEPTH = 3
_MAX_LITERAL = 1000
# Lines that run without an op between them get no more snapshots than this, so that a long computation stays fast.
_MAX_LINES = 2000
_TERMINATORS = ("scf.yield", "scf.condition")
_LITERALS = (type(None), bool, int, float, str)


class VariableRecorder:
    """`value_type` is MLIR's class of SSA values. `time_of` reads an op's time from its location."""

    def __init__(self, value_type: type, time_of: Callable[[object], int | None]) -> None:
        self._value_type, self._time_of = value_type, time_of
        # By hash, which is the address. ptodsl erases some ops, and a later result may then reuse it.
        self._values: dict[int, int] = {}
        self._value_ids = itertools.count()
        # For each time, the ID and the line of each frame, innermost first.
        self._stacks: list[list[tuple[int, int]]] = []
        self._frames: list[dict[str, Any]] = []
        self._codes: list[CodeType] = []
        # The ID and the last snapshot of each frame on the stack.
        self._live: dict[FrameType, tuple[int, dict[str, Any]]] = {}
        # The variables of each frame when its current line began: each one's object, and its description.
        self._line_starts: dict[FrameType, dict[str, tuple[Any, Any]]] = {}
        self._lines_since_op = 0
        # Those that have changed since the last op. ptodsl may restore one before the next, between two branches.
        self._changed: set[tuple[FrameType, str]] = set()

    @contextmanager
    def following_lines(self, is_user_file: Callable[[str], bool]) -> Iterator[None]:
        def on_event(frame: FrameType, event: str, _argument: object) -> Any:
            if event == "call":
                return on_event if is_user_file(frame.f_code.co_filename) else None
            if event != "exception":
                self._line_starts.pop(frame, None)
            if event == "line" and self._lines_since_op < _MAX_LINES:
                self._on_line(frame)
            return on_event

        previous = sys.gettrace()
        sys.settrace(on_event)
        try:
            yield
        finally:
            sys.settrace(previous)

    @property
    def time(self) -> int:
        return len(self._stacks)

    def _on_line(self, frame: FrameType) -> None:
        self._lines_since_op += 1
        now = self._line_starts[frame] = {name: (it, self._describe(it)) for name, it in _variables(frame).items()}
        if frame in self._live:
            before = self._live[frame][1]
            self._changed.update((frame, name) for name, (_, described) in now.items() if described != before.get(name))

    def on_op(self, op: Any, frames: Sequence[FrameType]) -> None:
        """Call it when an op has been created. `frames` are those of its origin."""
        time, self._lines_since_op = self.time, 0
        if op.operation.name in _TERMINATORS:  # What the block has changed must be recorded inside it.
            self._line_starts.clear()
        for result in op.operation.results:
            self._values[hash(result)] = next(self._value_ids)
        for frame in frames:
            if frame not in self._live:
                self._live[frame] = len(self._frames), {}
                self._frames.append({"name": frame.f_code.co_name, "start": time, "history": {}})
                self._codes.append(frame.f_code)
        self._stacks.append([(self._live[frame][0], frame.f_lineno) for frame in frames])
        # A frame that has returned keeps its locals, so its final state is recorded too.
        for frame, (number, before) in list(self._live.items()):
            now = self._snapshot(frame)
            for name in {**before, **now}:
                if before.get(name) != now.get(name) or (frame, name) in self._changed:
                    self._frames[number]["history"].setdefault(name, []).append((time, now.get(name)))
            self._live[frame] = number, now
            if frame not in frames:
                del self._live[frame]
        self._changed.clear()

    def describe(self, module: Any) -> dict[str, Any]:
        """Return the finished module's ops, with what has been recorded."""
        self._live.clear()
        frames = list(map(_with_constants, self._frames, self._codes))
        return {"module": self._describe_op(module.operation), "stacks": self._stacks, "frames": frames}

    def _snapshot(self, frame: FrameType) -> dict[str, Any]:
        """Describe the variables as at the start of the line, except the locals that it has bound, as `with` does."""
        code, before, described = frame.f_code, self._line_starts.get(frame, {}), {}
        for name, value in _variables(frame).items():
            is_shared = name in code.co_cellvars or name in code.co_freevars or name in _global_names(code)
            is_kept = name in before and (before[name][0] is value or is_shared)
            described[name] = before[name][1] if is_kept else self._describe(value)
        return described

    def _describe_op(self, op: Any) -> dict[str, Any]:
        def typed(values: Any) -> list[tuple[int, str]]:
            return [(self._id_of(each), str(each.type)) for each in values]

        # Iterating over attributes gives their names in some versions of MLIR, but indexing is the same in all.
        attributes = (op.attributes[index] for index in range(len(op.attributes)))
        blocks = (block for region in op.regions for block in itertools.islice(region.blocks, 1))
        return {
            "name": op.name,
            "time": self._time_of(op.location),
            "operands": [self._id_of(each) for each in op.operands],
            "results": typed(op.results),
            "attributes": {each.name: str(each.attr) for each in attributes},
            "blocks": [
                {"arguments": typed(it.arguments), "ops": [self._describe_op(each.operation) for each in it.operations]}
                for it in blocks
            ],
        }

    def _id_of(self, value: Any) -> int:
        if hash(value) not in self._values:
            self._values[hash(value)] = next(self._value_ids)
        return self._values[hash(value)]

    def _describe(self, value: Any, depth: int = 0) -> list[Any]:
        """Return a kind and its data. Numbers are text, so that 1, 1.0 and True differ, and a NaN equals itself."""
        kind = type(value)
        if kind in _LITERALS:
            size = value.bit_length() if kind is int else len(value) if kind is str else 0
            return ["literal", repr(value)] if size <= _MAX_LITERAL else ["other", f"a large `{kind.__name__}`"]
        if issubclass(kind, enum.Enum):
            return ["enum", f"{kind.__name__}.{value.name}"]
        if (ssa := self._unwrap(value)) is not None:
            return ["value", self._id_of(ssa)]
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            form, members = "object", dict(zip(kind._fields, value))  # noqa: B905
        elif kind in (tuple, list) and len(value) <= _MAX_MEMBERS:
            form, members = kind.__name__, dict(enumerate(value))
        elif kind is dict and len(value) <= _MAX_MEMBERS and all(type(key) in (int, str) for key in value):
            form, members = "dict", value
        elif _is_record(value) and 0 < len(attributes := object.__getattribute__(value, "__dict__")) <= _MAX_MEMBERS:
            form, members = "object", {name: each for name, each in attributes.items() if type(name) is str}
        else:
            form, members = "", {}
        if not form or depth == _MAX_DEPTH:
            return ["other", f"an object of type `{kind.__name__}`"]
        return [form, [[key, self._describe(member, depth + 1)] for key, member in members.items()]]

    def _unwrap(self, value: Any) -> Any:
        """Return the SSA value that an object of ptodsl stands for, if it stands for one."""
        if issubclass(type(value), self._value_type):
            return value
        held = self._held_by(value)
        if len(held) != 1:
            return None
        # A slice holds both its tile and that tile's value, but is not the tile.
        is_part = any(hash(it) == hash(held[0]) for member in vars(value).values() for it in self._held_by(member))
        return None if is_part else held[0]

    def _held_by(self, value: Any) -> list[Any]:
        kind = type(value)
        if str(kind.__module__).partition(".")[0] != "ptodsl" or not kind.__dictoffset__ or not hasattr(kind, "value"):
            return []
        return [each for each in vars(value).values() if issubclass(type(each), self._value_type)]


def _is_record(value: Any) -> bool:
    """Whether it is an object whose attributes mean something to the user."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    is_library = package in ("ptodsl", "ptoas", "builtins", "functools", "contextlib") or callable(value)
    return bool(kind.__dictoffset__) and (not is_library or dataclasses.is_dataclass(kind))


def _variables(frame: FrameType) -> dict[str, Any]:
    """Return the locals, and the globals that the function may read."""
    if frame.f_code.co_name == "<module>":
        return {}
    return {
        **frame.f_locals,
        **{it: frame.f_globals[it] for it in _global_names(frame.f_code) if it in frame.f_globals},
    }


def _with_constants(frame: dict[str, Any], code: CodeType) -> dict[str, Any]:
    """Move the globals that never changed from a frame's history to its constants."""
    history = frame["history"]
    fixed = [name for name in _global_names(code) if [time for time, _ in history.get(name, ())] == [frame["start"]]]
    constants = {name: binding for name in fixed if (binding := history[name][0][1])[0] != "other"}
    return {**frame, "constants": constants, "history": {name: history[name] for name in history if name not in fixed}}


@cache
def _global_names(code: CodeType) -> tuple[str, ...]:
    local = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    return tuple(name for name in dict.fromkeys(_names_in(code)) if name not in local)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
