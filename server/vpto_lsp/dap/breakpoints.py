"""The breakpoints that the client has set. They outlive a run, and are bound anew to each."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from vpto_lowering.debugger.execution import Stop
from vpto_lowering.debugger.variables import ExpressionError, Inspector
from vpto_lsp.dap.arguments import Arguments
from vpto_lsp.dap.connection import Json, RequestError
from vpto_lsp.dap.exceptions import DEFAULT_FILTERS, FILTERS
from vpto_lsp.dap.hit_counts import parse_hit_condition
from vpto_lsp.dap.line_table import BreakpointLocation, NoCodeError
from vpto_lsp.dap.program import Program
from vpto_lsp.dap.sources import SourceKey, Sources
from vpto_lsp.workspace.values import Location
from vpto_native.debugger import Watchpoint

ACCESS_TYPES = ("write", "read", "readWrite")


class DataTarget(NamedTuple):
    """What a `dataId` stands for."""

    name: str
    # One for each contiguous range of its bytes.
    watchpoints: tuple[Watchpoint, ...]


@dataclass(frozen=True, eq=False)
class Breakpoint:
    """A source breakpoint, a log point or a data breakpoint. It is immutable, since the running kernel reads it."""

    id: int
    # As the client sent them. The line counts from 0, and the column as the client counts.
    condition: str
    hit_condition: str
    log_message: str = ""
    line: int | None = None
    column: int | None = None
    # Once it is bound, it has statements or a target.
    location: Location | None = None
    statements: frozenset[int] = frozenset()
    target: DataTarget | None = None
    accepts_count: Callable[[int], bool] | None = None
    # Why it is not bound.
    failure: Json = field(default_factory=dict)

    def matches(self, stop: Stop) -> bool:
        if self.target:
            return not set(stop.watchpoints).isdisjoint(self.target.watchpoints)
        return stop.statement in self.statements

    def unbound(self, message: str, reason: str = "failed") -> "Breakpoint":
        failure = {"message": message, "reason": reason}
        return replace(self, location=None, statements=frozenset(), target=None, failure=failure)


class Enabled(NamedTuple):
    """All that can stop the kernel. Each change makes a new one."""

    breakpoints: tuple[Breakpoint, ...] = ()
    filters: frozenset[str] = DEFAULT_FILTERS


class BreakpointManager:
    def __init__(self, sources: Sources) -> None:
        self.enabled = Enabled()
        self._sources, self._ids = sources, count(1)
        self._program: Program | None = None
        self._inspector: Inspector | None = None
        self._in_sources: dict[SourceKey, list[Breakpoint]] = {}
        self._on_data: list[Breakpoint] = []
        self._targets: dict[str, DataTarget] = {}

    def bind(self, program: Program, inspector: Inspector | None) -> Iterator[Json]:
        """Bind the breakpoints to a new run, and yield the body of a `breakpoint` event for each."""
        if not (self._program and program.has_memory_of(self._program)):
            self._targets.clear()
            message = "the kernel or its arrays have changed, so set this data breakpoint again"
            self._on_data = [each.unbound(message) for each in self._on_data]
        self._program, self._inspector = program, inspector
        for key in [key for key in self._in_sources if key.is_snapshot]:
            yield from ({"reason": "removed", "breakpoint": self._describe(it)} for it in self._in_sources.pop(key))
        self._in_sources = {key: [self._bind(key, it) for it in each] for key, each in self._in_sources.items()}
        self._publish()
        yield from ({"reason": "changed", "breakpoint": self._describe(each)} for each in self._all())

    # Requests.

    def set_in_source(self, arguments: Arguments) -> Json:
        key = self._sources.identify(arguments.child("source"))
        deprecated = [Arguments({"line": line}) for line in arguments.items("lines", int)]
        requested = [
            replace(
                self._read(each),
                line=each.require("line", int) - self._sources.conventions.first_line,
                column=each.get("column", int),
                log_message=each.get("logMessage", str, ""),
            )
            for each in (arguments.children("breakpoints") if "breakpoints" in arguments.fields else deprecated)
        ]
        self._in_sources[key] = [self._bind(key, each) for each in requested]
        self._publish()
        return {"breakpoints": list(map(self._describe, self._in_sources[key]))}

    def locations(self, arguments: Arguments) -> Json:
        key, first_line = self._sources.identify(arguments.child("source")), self._sources.conventions.first_line
        start = arguments.require("line", int), arguments.get("column", int, 0)
        end = arguments.get("endLine", int, start[0]), arguments.get("endColumn", int, 2**31)
        if self._program is None or self._program.config.no_debug or self._is_outdated(key):
            return {"breakpoints": []}
        found = self._program.lines.starting_on(key.path, start[0] - first_line, end[0] - first_line)
        positions = (self._sources.start(each.location) for each in found)
        return {"breakpoints": [each for each in positions if start <= (each["line"], each["column"]) <= end]}

    def set_filters(self, arguments: Arguments) -> Json:
        names = arguments.items("filters", str)
        names += [each.require("filterId", str) for each in arguments.children("filterOptions")]
        self.enabled = self.enabled._replace(filters=frozenset(names))
        unknown = {"verified": False, "message": f"the filters are {', '.join(FILTERS)}"}
        return {"breakpoints": [{"verified": True} if name in FILTERS else unknown for name in names]}

    def data_id(self, target: DataTarget) -> str:
        digest = hashlib.sha256(repr(target.watchpoints).encode()).hexdigest()[:16]
        self._targets[identifier := f"{target.name}@{digest}"] = target
        return identifier

    def set_on_data(self, arguments: Arguments) -> Json:
        self._on_data = [self._bind_data(each) for each in arguments.children("breakpoints")]
        self._publish()
        return {"breakpoints": list(map(self._describe, self._on_data))}

    # Binding.

    def _read(self, arguments: Arguments) -> Breakpoint:
        condition, hit_condition = (arguments.get(name, str, "").strip() for name in ("condition", "hitCondition"))
        return Breakpoint(next(self._ids), condition, hit_condition)

    def _bind(self, key: SourceKey, requested: Breakpoint) -> Breakpoint:
        if self._program is None:
            return requested.unbound("the kernel has not been launched yet", "pending")
        if self._program.config.no_debug:
            return requested.unbound("the kernel was launched without debugging")
        if self._is_outdated(key):
            return requested.unbound(f"{Path(key.path).name} has changed since the launch; restart to use the new text")
        try:
            location, statements = self._locate(self._program, key.path, requested)
        except NoCodeError as error:
            return requested.unbound(str(error))
        return self._with_conditions(replace(requested, location=location, statements=frozenset(statements)))

    def _locate(self, program: Program, path: str, requested: Breakpoint) -> BreakpointLocation:
        assert requested.line is not None
        if (column := requested.column) is not None:
            on_line = program.lines.starting_on(path, requested.line, requested.line)
            if before := [each for each in on_line if self._sources.start(each.location)["column"] <= column]:
                return before[-1]
        return program.lines.resolve(path, requested.line)

    def _bind_data(self, arguments: Arguments) -> Breakpoint:
        requested, access = self._read(arguments), arguments.get("accessType", str, "write")
        if access not in ACCESS_TYPES:
            raise RequestError(f"`accessType`: expected one of {', '.join(ACCESS_TYPES)}, found {access!r}")
        if (target := self._targets.get(arguments.require("dataId", str))) is None:
            return requested.unbound("this data is not from the kernel that is running, so set the breakpoint again")
        watchpoints = tuple(it._replace(reads=access != "write", writes=access != "read") for it in target.watchpoints)
        return self._with_conditions(replace(requested, target=target._replace(watchpoints=watchpoints)))

    def _with_conditions(self, bound: Breakpoint) -> Breakpoint:
        try:
            if bound.condition and self._inspector:
                self._inspector.check(bound.condition)
            if bound.log_message and self._inspector:
                self._inspector.check_log_message(bound.log_message)
            accepts_count = parse_hit_condition(bound.hit_condition) if bound.hit_condition else None
        except (ExpressionError, RequestError) as error:
            return bound.unbound(str(error))
        return replace(bound, accepts_count=accepts_count, failure={})

    def _is_outdated(self, key: SourceKey) -> bool:
        return not key.is_snapshot and self._sources.has_changed(key.path)

    def _all(self) -> list[Breakpoint]:
        return [*(each for in_source in self._in_sources.values() for each in in_source), *self._on_data]

    def _publish(self) -> None:
        self.enabled = self.enabled._replace(breakpoints=tuple(each for each in self._all() if not each.failure))

    def _describe(self, each: Breakpoint) -> Json:
        # nvim-dap finds an unverified breakpoint by its line.
        position = {} if each.line is None else {"line": each.line + self._sources.conventions.first_line}
        position |= self._sources.start(each.location) if each.location else {}
        if each.column is None:
            # With a column, VS Code would turn it into an inline breakpoint.
            position.pop("column", None)
        return {"id": each.id, "verified": not each.failure, **each.failure, **position}
