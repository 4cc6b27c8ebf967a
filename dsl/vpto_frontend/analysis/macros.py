"""The services that op definitions get from analysis: the instance's attributes, and macro expansion."""

import ast
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from vpto_frontend.analysis.frame import RESULT, Binding, Frame
from vpto_frontend.analysis.python_values import from_python
from vpto_frontend.definitions import MISSING, UNKNOWN, FunctionSource, Namespace
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Operand, SemanticError
from vpto_frontend.ops import COMPOSED_SOURCE


@dataclass(frozen=True, eq=False)
class Macro:
    """A function of `composed.py`, which is expanded in place of a call."""

    source: FunctionSource


class _Macros(Namespace):
    def __init__(self) -> None:
        text = COMPOSED_SOURCE.read_text(encoding="utf-8")
        functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
        self.by_name = {node.name: Macro(FunctionSource(node, "", self)) for node in functions}

    def lookup(self, name: str) -> object:
        return self.by_name.get(name, MISSING)

    def names(self) -> Iterable[str]:
        return self.by_name


@cache
def _macros() -> dict[str, Macro]:
    return _Macros().by_name


def expand(caller: Frame, macro: Macro, arguments: Sequence[Operand], span: Span) -> Operand:
    frame, function = Frame(caller.analysis, macro.source, span), macro.source.node
    frame.locals = {node.arg: Binding(it, span) for node, it in zip(function.args.args, arguments, strict=True)}
    diagnostics = frame.info.diagnostics
    earlier = len(diagnostics)
    result = frame.locals[RESULT].operand if frame.run(function.body) else None
    # The user cannot act on a warning about code that they did not write.
    diagnostics[earlier:] = [it for it in diagnostics[earlier:] if it.severity == "error"]
    return result


class CallHost:
    def __init__(self, frame: Frame) -> None:
        # The frame owns the semantic info, which owns this call. A weak reference avoids a reference cycle.
        self.frame: Frame = weakref.proxy(frame)
        self.emitter = frame.emitter

    def expand(self, name: str, arguments: Sequence[Operand], span: Span) -> Operand:
        return expand(self.frame, _macros()[name], arguments, span)

    def context_attribute(self, name: str, default: Operand, span: Span) -> Operand:
        self.frame.info.attributes.append((name, default))
        attributes = self.frame.analysis.instance.context_attrs
        if attributes is None:
            return UNKNOWN
        if name in attributes:
            return from_python(attributes[name], span)
        if default is MISSING:
            message = f"this instance has no attribute {name[:40]!r}, and the call gives no default"
            raise SemanticError("missing-attribute", message, parameter="name")
        return default
