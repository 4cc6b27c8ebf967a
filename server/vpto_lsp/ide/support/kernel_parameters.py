"""References to a kernel's parameter from outside the kernel: in comments, and as a keyword of `specialize`."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from vpto_frontend.decorators import is_schema
from vpto_frontend.definitions import KernelDefinition
from vpto_frontend.prelude import PACKAGE_NAME
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Location, Range, RequestError
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.variables import LocalVariable, Use, parameter_names, resolve_global, uses_in
from vpto_lsp.workspace.comments import directives_above

_JSON_TOKEN = re.compile(rb'"((?:[^"\\]|\\.)*)"(\s*:)?|[{}]')
_IN_INSTANCE = {("tiles",): ("",), ("context_attrs",): ("_shape", "_value")}
# For each directive, and the path of each JSON object in it, the suffixes that follow a parameter's name in its keys.
_KEY_SUFFIXES: dict[str, Mapping[Any, tuple[str, ...]]] = {
    "instance": _IN_INSTANCE,
    "run": {("scalars",): ("",)} | {("instance", *path): suffixes for path, suffixes in _IN_INSTANCE.items()},
}


def external_references(ide: Ide, use: Use) -> list[Location]:
    """Return the external references to a kernel parameter. Raise `RequestError` if some may be untraceable."""
    if not (isinstance(use.variable, LocalVariable) and use.name in parameter_names(use.variable.owner)):
        return []
    kernels = [one for one in _kernels(ide, use.location.path) if one.source.node is use.variable.owner]
    for kernel in kernels:
        if kernel.constraints or any(map(is_schema, kernel.ops or ())):
            reader = "constraints" if kernel.constraints else "operand schema"
            raise RequestError(f"the kernel's {reader} may depend on the name `{use.name}`")
    function = ide.function(kernels[0]) if kernels else None
    return [*_in_comments(function, use.name), *_in_specialize(ide, function, use.name)] if function else []


def _kernels(ide: Ide, path: str) -> list[KernelDefinition]:
    definitions = (declaration.definition for declaration in ide.module(path).declarations)
    return [one for one in definitions if isinstance(one, KernelDefinition)]


def _in_comments(function: SourceFunction, name: str) -> Iterator[Location]:
    locator, first = function.locator, function.range.start.line
    starts = {
        each.line: kind for kind in _KEY_SUFFIXES for each in directives_above(first, locator.lines.__getitem__, kind)
    }
    for start, stop in pairwise([*sorted(starts), first]):
        suffixes = _KEY_SUFFIXES[starts[start]]
        # The current key of each open JSON object. The `json` module cannot be used, since it reports no positions.
        keys: list[str] = []
        for line in range(start, stop):
            for token in _JSON_TOKEN.finditer(locator.line(line)):
                if token[0] in (b"{", b"}"):
                    keys = [*keys, ""] if token[0] == b"{" else keys[:-1]
                elif token[2] and keys:
                    keys[-1] = token[1].decode(errors="replace")
                    if any(keys[-1] == name + end for end in suffixes.get(tuple(keys[:-1]), ())):
                        column = token.start(1)
                        yield Location(locator.path, Range.of(line, column, line, column + len(name.encode())))


def _in_specialize(ide: Ide, function: SourceFunction, name: str) -> Iterator[Location]:
    for path in dict.fromkeys(ide.users_of(function.path, "specialize", function.path)):
        for use in uses_in(ide, path, {name}):
            receiver = _specialize_receiver(use.ref.call)
            if receiver is None:
                continue
            kernel = resolve_global(ide.module(path), receiver, use.ref.scope)
            if isinstance(kernel, KernelDefinition):
                if kernel.source.node is function.node:
                    yield use.location
            elif _is_ambiguous(ide, function, name):
                raise RequestError(f"`specialize` at {use.file_and_line} may mean another kernel's `{name}`")
            else:
                yield use.location


def _specialize_receiver(call: ast.expr | None) -> ast.expr | None:
    """Return the `k` of `k.specialize(...)`, or of a chain of such calls."""
    match call:
        case ast.Call(ast.Attribute(receiver, "specialize")):
            return _specialize_receiver(receiver) or receiver
    return None


def _is_ambiguous(ide: Ide, function: SourceFunction, name: str) -> bool:
    """Return whether another kernel in the project has a parameter with this name."""
    return any(
        kernel.source.node is not function.node and name in parameter_names(kernel.source.node)
        for path in ide.files_with(PACKAGE_NAME, function.path)
        for kernel in _kernels(ide, path)
    )
