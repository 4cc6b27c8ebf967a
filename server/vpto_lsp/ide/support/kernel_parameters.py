"""Where a kernel's parameter is named outside the kernel: in pins, and as a keyword of `specialize`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from vpto_frontend.decorators import is_schema
from vpto_frontend.definitions import KernelDefinition
from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.model import Location, Range, RequestError
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.variables import Local, Use, outer_meaning, parameter_names, uses_in
from vpto_lsp.workspace.comments import pins_above

_JSON_TOKEN = re.compile(rb'"((?:[^"\\]|\\.)*)"(\s*:)?|[{}]')
# For each field of an instance, what follows a parameter's name in its keys.
_KEY_SUFFIXES = {"tiles": ("",), "context_attrs": ("_shape", "_value")}


def outside_mentions(ide: Ide, use: Use) -> list[Location]:
    """Empty for any other variable. Refuses if something may name the parameter that cannot be followed."""
    if not (isinstance(use.variable, Local) and use.name in parameter_names(use.variable.owner)):
        return []
    kernels = [one for one in _kernels(ide, use.location.path) if one.source.node is use.variable.owner]
    for kernel in kernels:
        if kernel.constraints or any(map(is_schema, kernel.ops or ())):
            reader = "constraints" if kernel.constraints else "operand schema"
            raise RequestError(f"the kernel's {reader} may depend on the name `{use.name}`")
    function = ide.function(kernels[0]) if kernels else None
    return [*_in_pins(function, use.name), *_in_specialize(ide, function, use.name)] if function else []


def _kernels(ide: Ide, path: str) -> list[KernelDefinition]:
    definitions = (declaration.definition for declaration in ide.module(path).declarations)
    return [one for one in definitions if isinstance(one, KernelDefinition)]


def _in_pins(function: Function, name: str) -> Iterator[Location]:
    place, first = function.place, function.range.start.line
    starts = [pin.line for pin in pins_above(first, place.lines.__getitem__)]
    for start, stop in zip(starts, [*starts[1:], first], strict=False):
        # The key that each open object has come to.
        keys: list[str] = []
        for line in range(start, stop):
            for token in _JSON_TOKEN.finditer(place.line(line)):
                if token[0] in (b"{", b"}"):
                    keys = [*keys, ""] if token[0] == b"{" else keys[:-1]
                elif token[2] and keys:
                    keys[-1] = token[1].decode(errors="replace")
                    if len(keys) == 2 and any(keys[1] == name + end for end in _KEY_SUFFIXES.get(keys[0], ())):
                        column = token.start(1)
                        yield Location(place.path, Range.of(line, column, line, column + len(name.encode())))


def _in_specialize(ide: Ide, function: Function, name: str) -> Iterator[Location]:
    for path in dict.fromkeys(ide.users_of(function.path, "specialize", function.path)):
        for use in uses_in(ide, path, {name}):
            receiver = _specialized(use.mention.call)
            if receiver is None:
                continue
            kernel = outer_meaning(ide.module(path), receiver, use.mention.scope)
            if isinstance(kernel, KernelDefinition):
                if kernel.source.node is function.node:
                    yield use.location
            elif _has_namesake(ide, function, name):
                raise RequestError(f"`specialize` at {use.where} may mean another kernel's `{name}`")
            else:
                yield use.location


def _specialized(call: ast.expr | None) -> ast.expr | None:
    """The `k` of `k.specialize(...)`, also at the start of a chain of them."""
    match call:
        case ast.Call(ast.Attribute(receiver, "specialize")):
            return _specialized(receiver) or receiver
    return None


def _has_namesake(ide: Ide, function: Function, name: str) -> bool:
    """Whether another kernel of the project has such a parameter."""
    return any(
        kernel.source.node is not function.node and name in parameter_names(kernel.source.node)
        for path in ide.files_with("tilelang_dsl", function.path)
        for kernel in _kernels(ide, path)
    )
