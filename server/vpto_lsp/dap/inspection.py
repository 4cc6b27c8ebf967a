"""The requests that read a stopped kernel: stack frames, variables, expressions and arrays."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from vpto_lowering.debugger.variables import ExpressionError, Scope, Variable
from vpto_lowering.simulator import Grid
from vpto_lowering.simulator.reports import spans_of
from vpto_lsp.dap.arguments import Arguments
from vpto_lsp.dap.breakpoints import DataTarget
from vpto_lsp.dap.connection import Json, RequestError
from vpto_lsp.dap.session import Session, Stopped
from vpto_lsp.dap.sources import Sources, utf16_width
from vpto_native.debugger import Watchpoint

T = TypeVar("T")

# The most elements that "Copy Value" writes out.
_MAX_COPIED = 1 << 16
_LAST_WORD = re.compile(r"\w*\Z")


class _Frame(NamedTuple):
    core: int
    depth: int
    # It shows a pipe's wait. The core has run on since it issued that, so the locals of that time are gone.
    is_wait: bool = False


class Inspection:
    """Answers for one stop. `numbers` never repeats, so that an ID from an earlier stop is rejected, not misread."""

    def __init__(self, session: Session, stopped: Stopped, sources: Sources, numbers: Iterator[int]) -> None:
        self.session, self._stopped, self._sources, self._numbers = session, stopped, sources, numbers
        self._inspector = session.inspector
        self._objects: dict[int, _Frame | Scope | Variable] = {}
        self._stacks: dict[int, list[Json]] = {}
        # The last one, since a viewer asks for many windows of it.
        self._grid: tuple[object, Grid] | None = None

    def stack_trace(self, core: int, arguments: Arguments) -> Json:
        if core not in self._stacks:
            self._stacks[core] = list(self._stack(core))
        frames = self._stacks[core]
        return {"stackFrames": _page(frames, arguments, "startFrame", "levels"), "totalFrames": len(frames)}

    def scopes(self, arguments: Arguments) -> Json:
        arguments.require("frameId", int)
        core, depth, is_wait = self._frame(arguments)
        return {
            "scopes": [
                {"name": scope.name, "variablesReference": self._register(scope), "expensive": False}
                | ({"presentationHint": scope.hint} if scope.hint else {})
                for scope in self._inspector.scopes(core, depth)
                if not is_wait or scope.hint == "registers"
            ]
        }

    def variables(self, arguments: Arguments) -> Json:
        parent = self._container(arguments)
        is_indexed = isinstance(parent, Variable) and parent.indexed_count > 0
        if arguments.get("filter", str) == ("named" if is_indexed else "indexed"):
            children = []
        elif isinstance(parent, Scope):
            children = _page(parent.variables(), arguments, "start", "count")
        else:
            children = parent.children(arguments.count("start"), arguments.count("count"))
        return {
            "variables": [
                {"name": each.name, "value": each.value, **self._details(each)}
                | ({"evaluateName": each.evaluate_name} if each.evaluate_name else {})
                for each in children
            ]
        }

    def evaluate(self, arguments: Arguments) -> Json:
        found = self._evaluate(arguments.require("expression", str), arguments)
        text = _in_full(found, _MAX_COPIED) if arguments.get("context", str) == "clipboard" else found.value
        return {"result": text, **self._details(found)}

    def completions(self, arguments: Arguments) -> Json:
        first_line, first_column, _ = self._sources.conventions
        lines, column = arguments.require("text", str).split("\n"), arguments.require("column", int)
        line = lines[min(max(arguments.get("line", int, first_line) - first_line, 0), len(lines) - 1)]
        before = line.encode("utf-16-le", "replace")[: 2 * max(column - first_column, 0)].decode("utf-16-le", "ignore")
        length = utf16_width(_LAST_WORD.findall(before[-256:])[0])
        core, depth, _ = self._frame(arguments)
        names = self._inspector.completions(before, core, depth)
        # Clients disagree on whether `start` counts from 1. Without it, they replace `length` units before the cursor.
        return {"targets": [{"label": name, "type": "variable", "length": length} for name in names]}

    def exception_info(self, core: int) -> Json:
        if not self._stopped.diagnostics or core != self.session.stop.core:
            raise RequestError("this thread has not stopped on an exception")
        first, console = self._stopped.diagnostics[0], self.session.console
        message = "\n".join(each.message for each in self._stopped.diagnostics)
        notes = [
            console.quote(note.location, note.message) for each in self._stopped.diagnostics for note in each.related
        ]
        details = {"message": message, "typeName": first.code} | ({"stackTrace": "\n".join(notes)} if notes else {})
        return {"exceptionId": first.code, "description": message, "breakMode": "always", "details": details}

    def grid(self, arguments: Arguments) -> Grid:
        expression = arguments.require("expression", str)
        key = expression, self._frame(arguments)
        if self._grid is None or self._grid[0] != key:
            if (grid := self._evaluate(expression, arguments).grid()) is None:
                raise RequestError(f"`{expression}` is not an array")
            self._grid = key, grid
        return self._grid[1]

    def data_target(self, arguments: Arguments) -> DataTarget:
        """Return what `dataBreakpointInfo` names: a child of a variable, or an expression."""
        name = arguments.require("name", str)
        if not arguments.get("variablesReference", int):
            return self._target(self._evaluate(name, arguments), name)
        parent = self._container(arguments)
        if (child := _child_named(parent, name)) is None:
            raise RequestError(f"`{parent.name}` has no `{name}`")
        return self._target(child, child.evaluate_name or name)

    def element(self, arguments: Arguments) -> DataTarget:
        """Return the element that `vpto/goToWrite` names."""
        expression, index = arguments.require("expression", str), arguments.items("index", int)
        if index:
            expression = f"{expression if expression.isidentifier() else f'({expression})'}{index}"
        return self._target(self._evaluate(expression, arguments), expression)

    def _stack(self, core: int) -> Iterator[Json]:
        program, stop = self.session.program, self.session.stop
        frames = [(_Frame(core, depth), each.span) for depth, each in enumerate(self.session.debuggee.frames(core))]
        # In a deadlock, show the wait that never ends above the place that the core has reached.
        if core == stop.core and (wait := next((it for it in stop.reports if it.code == "endless-wait"), None)):
            spans = spans_of(program.replay.reporter.instructions[wait.position.instruction])
            if spans != [span for _, span in frames]:
                frames = [*((_Frame(core, 0, is_wait=True), span) for span in spans), *frames]
        for frame, span in frames:
            if location := program.files.locate(span):
                name = program.lines.function_name(location) + " (waiting)" * frame.is_wait
                position = self._sources.start(location) | self._sources.end(location)
                source = self._sources.source(location.path)
                yield {"id": self._register(frame), "name": name, "source": source, **position}

    def _target(self, variable: Variable, name: str) -> DataTarget:
        if not (ranges := variable.ranges()):
            raise ExpressionError(f"`{name}` is not in memory; watch elements of a tile or of an argument")
        # Each block has on-chip memories of its own.
        block = self.session.block if ranges[0].memory < 0 else None
        return DataTarget(name, tuple(Watchpoint(*each, block=block) for each in ranges))

    def _evaluate(self, expression: str, arguments: Arguments) -> Variable:
        core, depth, is_wait = self._frame(arguments)
        if is_wait:
            raise ExpressionError("the core has run on since this wait; choose one of the frames below it")
        return self._inspector.evaluate(expression, core, depth)

    def _details(self, variable: Variable) -> Json:
        optional = {
            "type": variable.type,
            "indexedVariables": variable.indexed_count,
            "namedVariables": variable.named_count,
            # VS Code offers the array viewer for these.
            "__vscodeVariableMenuContext": "vptoArray" if variable.has_grid else None,
        }
        reference = self._register(variable) if variable.has_children else 0
        return {"variablesReference": reference} | {key: value for key, value in optional.items() if value}

    def _register(self, item: _Frame | Scope | Variable) -> int:
        self._objects[number := next(self._numbers)] = item
        return number

    def _frame(self, arguments: Arguments) -> _Frame:
        """The default is the innermost frame of the core that stopped."""
        if (number := arguments.get("frameId", int)) is None:
            return _Frame(self.session.stop.core, 0)
        if not isinstance(frame := self._objects.get(number), _Frame):
            raise RequestError(f"there is no frame {number} at this stop")
        return frame

    def _container(self, arguments: Arguments) -> Scope | Variable:
        number = arguments.require("variablesReference", int)
        if not isinstance(found := self._objects.get(number), Scope | Variable):
            raise RequestError(f"there is no variable {number} at this stop")
        return found


def _page(items: list[T], arguments: Arguments, start: str, count: str) -> list[T]:
    return items[arguments.count(start) :][: arguments.count(count) or None]


def _child_named(parent: Scope | Variable, name: str) -> Variable | None:
    if isinstance(parent, Variable):
        return parent.child(name)
    return next((each for each in parent.variables() if each.name == name), None)


def _in_full(variable: Variable, budget: int) -> str:
    """Return a value with all its elements, which `value` abbreviates, unless there are more than `budget`."""
    count = variable.indexed_count
    if not 0 < count <= budget:
        return variable.value
    return f"[{', '.join(_in_full(each, budget // count) for each in variable.children(0, count))}]"
