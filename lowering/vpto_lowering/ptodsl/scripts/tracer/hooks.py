"""All that we rely on in ptodsl: the decorator `pto.jit`, and the two functions of MLIR's bindings that create ops."""

import functools
import inspect
import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from .names import VariableRecorder
from .sources import Frame, Sources

# An op's location is a line of this imaginary file, and the line's number is an index into `Recorder.stacks`.
# For the debugger, its column is the time at which the op was created.
_FILE = "vpto-origin"
_INDEX = re.compile(rf'"{_FILE}":(\d+):(\d*)')


class Decorated(NamedTuple):
    """One application of `pto.jit`."""

    handle: Any
    function: Any
    options: dict[str, Any]
    # The user's frames at that time, innermost first.
    stack: list[Frame]


class Recorder:
    """Records the user's stack for each op that is created, and given `pto`, the kernels that are defined."""

    def __init__(self, pto: Any, sources: Sources, *, debug: bool = False) -> None:
        self.variables: VariableRecorder | None = None
        self.decorated: list[Decorated] = []
        self.stacks: list[list[Frame]] = []
        self._indices: dict[tuple[tuple[int, int], ...], int] = {}
        self._sources = sources
        self._builders: list[tuple[Any, str, Any]] = []
        if pto is not None:
            self._wrap_jit(pto.jit)
        for name, module in list(sys.modules.items()):
            if f".{name}".endswith(".mlir.ir"):
                sources.exclude_package(name)
                self._wrap_builders(module)
                if debug:
                    self.variables = VariableRecorder(module.Value, _time_of)

    def restore_builders(self) -> None:
        while self._builders:
            setattr(*self._builders.pop())

    def stack_index(self, location: object) -> int | None:
        found = _INDEX.search(str(location))
        return int(found[1]) if found else None

    def user_frames(self) -> list[FrameType]:
        frames, is_user_file = [], self._sources.is_user_file
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if is_user_file(frame.f_code.co_filename):
                frames.append(frame)
            frame = frame.f_back
        return frames

    def _intern(self, frames: list[FrameType]) -> int:
        key = tuple((id(frame.f_code), frame.f_lasti) for frame in frames)
        if key not in self._indices:
            self._indices[key] = len(self.stacks)
            self.stacks.append(_freeze(frames))
        return self._indices[key]

    def _wrap_builders(self, ir: Any) -> None:
        def with_location(create: Callable[..., Any]) -> Callable[..., Any]:
            def wrapper(*arguments: Any, **keywords: Any) -> Any:
                frames = self.user_frames()
                try:
                    location = ir.Location.file(
                        _FILE, self._intern(frames), self.variables.time if self.variables else 0
                    )
                except (RuntimeError, ValueError, TypeError, AttributeError):  # For example, there is no context.
                    return create(*arguments, **keywords)
                with location:
                    op = create(*arguments, **keywords)
                if self.variables:
                    self.variables.on_op(op, frames)
                return op

            return wrapper

        for owner, name in (("OpView", "build_generic"), ("Operation", "create")):
            try:
                method = inspect.getattr_static(getattr(ir, owner), name)
                setattr(getattr(ir, owner), name, type(method)(with_location(method.__func__)))
                self._builders.append((getattr(ir, owner), name, method))
            except (AttributeError, TypeError):
                continue  # The client reports ops that have no location.

    def _wrap_jit(self, jit: Any) -> None:
        def record(handle: Any, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            options = inspect.signature(jit).bind(*arguments, **keywords)
            options.apply_defaults()
            stack = _freeze(self.user_frames())
            self.decorated.append(Decorated(handle, function, {**keywords, **options.arguments}, stack))
            return handle

        @functools.wraps(jit)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            decorator = jit(*arguments, **keywords)
            if arguments and inspect.isfunction(arguments[0]):  # `@pto.jit`, without a call.
                return record(decorator, arguments[0], arguments, keywords)
            return lambda function: record(decorator(function), function, arguments, keywords)

        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "ptodsl" and vars(module).get("jit") is jit:
                vars(module)["jit"] = wrapper


def _time_of(location: object) -> int | None:
    found = _INDEX.search(str(location))
    return int(found[2]) if found else None


def _freeze(frames: list[FrameType]) -> list[Frame]:
    return [(frame.f_code, frame.f_lasti, frame.f_lineno or frame.f_code.co_firstlineno) for frame in frames]
