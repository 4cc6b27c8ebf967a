"""The scopes of a stack frame, and the expressions that are evaluated in it."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from vpto_frontend.analysis import members
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.evaluation import Expression, ExpressionError, RuntimeValue, builtin_names
from vpto_lowering.debugger.arguments import Arguments
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.formatting import FULL, format_value
from vpto_lowering.debugger.frames import Program, StackFrame
from vpto_lowering.debugger.log_messages import parse_log_message
from vpto_lowering.debugger.memories import SPACES
from vpto_lowering.debugger.model import Scope, Variable
from vpto_lowering.debugger.pipes import pipes_and_flags
from vpto_lowering.debugger.tree import present, truth
from vpto_lowering.debugger.values import Expected
from vpto_lowering.simulator.elements import tolerance_for
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.output import escape

__all__ = ["ExpressionError", "Inspector", "Scope", "Variable"]

_CACHED_EXPRESSIONS = 256
_LAST_WORD = re.compile(r"(?:([^\W\d][\w.]*)\.)?(\w*)")
# A subscript can follow these without parentheses.
_PRIMARIES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.ListComp, ast.Dict)


class Inspector:
    """Reads the variables of a debuggee at any of its stops. `frame` indexes `debuggee.frames(core)`.

    `kernel` is the function that runs. `expected` has the expected outputs of a comparison.
    """

    def __init__(
        self,
        debuggee: Debuggee,
        kernel: FunctionSource,
        expected: Mapping[str, Array] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        *,
        lists_memories: bool = False,
    ) -> None:
        self._lists_memories = lists_memories
        # The default tolerance depends on the whole array, and must be the same for each part of it.
        outputs = {
            name: Expected(array, tolerance_for(debuggee.replay.arrays[name].parameter.element, rtol, atol, array))
            for name, array in (expected or {}).items()
        }
        self._program = Program(debuggee, kernel, Arguments(debuggee, outputs))
        self._parse = lru_cache(_CACHED_EXPRESSIONS)(Expression)
        self._parse_log_message = lru_cache(_CACHED_EXPRESSIONS)(parse_log_message)

    def scopes(self, core: int, frame: int = 0) -> list[Scope]:
        """Return the scopes, without those that are always empty. Each reads its variables when it is asked to."""
        here, arrays = StackFrame(self._program, core, frame), self._program.arguments.arrays
        constants = here.function.constants

        def read_arrays() -> list[Variable]:
            labelled = {name: replace(array, name=f"{here.kernel_name}.{name}") for name, array in arrays.items()}
            return [present(name, array, array.name) for name, array in labelled.items()]

        def read_locals() -> list[Variable]:
            expressions = {name: here.expression_for(name) for name in here.locals}
            return [present(name, here.lookup(text), text) for name, text in expressions.items()]

        def read_constants() -> list[Variable]:
            return [present(name, value, name) for name, value in constants.items()]

        def read_memories() -> list[Variable]:
            hidden = {*here.function.locals, *here.locals, *here.function.nonlocals, *arrays}
            return [present(name, here.memory(name), None if name in hidden else name) for name in SPACES]

        scopes = [
            Scope("Locals", "locals", read_locals),
            Scope("Arrays", "arguments", read_arrays) if arrays else None,
            Scope("Constants", None, read_constants) if constants else None,
            Scope("Memory", None, read_memories) if self._lists_memories else None,
            Scope("Pipes and flags", "registers", lambda: list(pipes_and_flags(self._program.debuggee, core))),
        ]
        return [scope for scope in scopes if scope]

    def check(self, text: str) -> None:
        """Raise `ExpressionError` if the text is not an expression, such as when a breakpoint is set."""
        self._parse(text)

    def check_log_message(self, text: str) -> None:
        self._parse_log_message(text)

    def evaluate(self, text: str, core: int, frame: int = 0) -> Variable:
        """Evaluate a watch, a hover or a line of the debug console. Raises `ExpressionError`."""
        expression = self._parse(text)
        value = expression.evaluate(StackFrame(self._program, core, frame))
        primary = expression.text if isinstance(expression.node, _PRIMARIES) else f"({expression.text})"
        return present(expression.text, value, primary, FULL)

    def test(self, text: str, core: int, frame: int = 0) -> bool:
        """Evaluate a breakpoint's condition. Raises `ExpressionError`."""
        return truth(self._parse(text).evaluate(StackFrame(self._program, core, frame)))

    def format_log_message(self, text: str, core: int, frame: int = 0) -> str:
        """Replace each field with its value, or with its error in angle brackets."""
        try:
            parts, here = self._parse_log_message(text), StackFrame(self._program, core, frame)
        except ExpressionError as error:
            return f"<{error}>"
        return "".join(part if isinstance(part, str) else escape(_format_field(part, here)) for part in parts)

    def completions(self, text: str, core: int, frame: int = 0) -> list[str]:
        """Return the names that can complete the last word of `text`, which ends at the cursor."""
        word = _LAST_WORD.fullmatch(re.split(r"[^\w.]", text[-200:])[-1])
        if word is None:
            return []
        try:
            here = StackFrame(self._program, core, frame)
            names = _attributes(Expression(word[1]).evaluate(here)) if word[1] else [*here.names(), *builtin_names()]
        except ExpressionError:
            return []
        return [name for name in dict.fromkeys(names) if name.startswith(word[2])]


def _attributes(owner: object) -> Iterable[str]:
    return owner.attributes() if isinstance(owner, RuntimeValue) else members(owner)


def _format_field(field: Expression, frame: StackFrame) -> str:
    try:
        value = field.evaluate(frame)
        return value if type(value) is str else format_value(value, FULL)
    except ExpressionError as error:
        return f"<{error}>"
