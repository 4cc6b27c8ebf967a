"""The references to a parameter that name resolution misses: in comments, strings and calls of unknown values."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from vpto_frontend.decorators import is_schema
from vpto_frontend.definitions import KernelDefinition
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Cursor, Location, Range, RequestError, Search
from vpto_lsp.ide.support.scopes import NameRef, keyword_parameters, strings_in
from vpto_lsp.ide.support.source_files import SourceFile, Use
from vpto_lsp.ide.support.usages import Usages, find_usages
from vpto_lsp.ide.support.variables import KERNEL_METHODS, FunctionRef, ModuleRef, Resolver, Values, Variable
from vpto_lsp.index.words import has_word
from vpto_lsp.workspace.comments import directives_above
from vpto_lsp.workspace.run_config import RunConfigError, read_comment

_JSON_TOKEN = re.compile(rb'"((?:[^"\\]|\\.)*)"(\s*:)?|[{}]')
_IN_INSTANCE = {("tiles",): ("",), ("context_attrs",): ("_shape", "_value")}
# For each directive, and the path of each JSON object in it, the suffixes that follow a parameter's name in its keys.
_KEY_SUFFIXES: dict[str, Mapping[Any, tuple[str, ...]]] = {
    "instance": _IN_INSTANCE,
    "run": {("scalars",): ("",)} | {("instance", *path): suffixes for path, suffixes in _IN_INSTANCE.items()},
}


def parameter_references(resolver: Resolver, variable: Variable, usages: Usages, new: str) -> Search[list[Location]]:
    """Return these references, if the variable is a parameter. Raise `RequestError` if some may be untraceable."""
    name, node = variable.name, variable.owner
    if name not in keyword_parameters(node):
        return []
    parameter = next(use for use in resolver.bindings(variable) if isinstance(use.ref.node, ast.arg))
    function = resolver.ide.function_at(Cursor(variable.path, parameter.location.range.start))
    function = function if function and function.node is node else None
    kernels = [each for each in _kernels(parameter.file) if each.source.node is node]
    passed_on = yield from _uses_as_value(resolver, parameter)
    if passed_on and function is None:
        raise RequestError(
            f"the function is used as a value at {passed_on[0].file_and_line}, so its callers may depend on the name "
            f"`{name}`; the parameters of constraints, for example, are matched by name"
        )
    found = list(_in_kernel_declaration(kernels, function, name)) if function and kernels else []
    paths = usages.paths
    if passed_on:
        paths = [*paths, *(yield from resolver.graph.dependents(variable.path, None))]
        found += [use.location for use in (yield from find_usages(resolver, variable, within=paths)).uses]
        paths += yield from resolver.graph.with_dependencies([use.file.path for use in passed_on])
    calls = _Calls(resolver, variable, is_kernel=bool(kernels), is_passed_on=bool(passed_on))
    for path in dict.fromkeys(paths):
        text = resolver.graph.text(path)
        if "**" in text or has_word(text, name) or has_word(text, new):
            calls.check(resolver.file(path), new)
            found += yield from calls.references(resolver.file(path))
        yield
    return found


def _uses_as_value(resolver: Resolver, parameter: Use) -> Search[list[Use]]:
    """Return where the parameter's function is passed on, so that it may be called under a name that is not known."""
    node, scope = parameter.ref.parent, parameter.ref.scope
    if isinstance(node, ast.Lambda):
        keys = (use.ref.node.value for use in parameter.file.uses("key") if isinstance(use.ref.node, ast.keyword))
        return [] if node in keys else [parameter]
    if scope and scope.parent and isinstance(scope.parent.node, ast.ClassDef):
        raise RequestError(f"the calls of a method cannot be traced, and they may name `{parameter.name}`")
    pending = [use for use in parameter.file.uses(getattr(node, "name", "")) if use.ref.node is node]
    found: list[Use] = []
    seen: set[Variable] = set()
    for binding in pending:
        if (variable := resolver.variable(binding)) and variable not in seen:
            usages = yield from find_usages(resolver, variable)
            seen |= usages.variables
            for use in usages.uses:
                found += [use] if use.ref.is_passed_on else []
                if isinstance(use.ref.parent, ast.Assign | ast.AnnAssign) and use.ref.parent.value is use.ref.node:
                    pending += [each for each in use.file.uses_in(use.chunk) if each.ref.assigned_value is use.ref.node]
    return found


class _Calls:
    """The calls that may pass one parameter by keyword."""

    def __init__(self, resolver: Resolver, parameter: Variable, *, is_kernel: bool, is_passed_on: bool) -> None:
        self._resolver, self._parameter, self._name = resolver, parameter, parameter.name
        self._is_kernel, self._is_passed_on = is_kernel, is_passed_on

    def check(self, file: SourceFile, new: str) -> None:
        for use in _keywords(file, new) if new != self._name else ():
            if self._includes_function(self._resolver.callees(use)):
                raise RequestError(f"`{new}` is already used, at {use.file_and_line}")
        for use in (use for chunk in file.chunks_with("**") for use in file.uses_in(chunk) if use.ref.is_called):
            if any(keyword.arg is None for keyword in getattr(use.ref.parent, "keywords", ())):
                callees = self._resolver.values(file, use.ref.node, use.ref.scope)
                if self._includes_function(callees) or (self._is_passed_on and self._may_call(use.ref.node, callees)):
                    raise RequestError(f"the `**` at {use.file_and_line} may pass `{self._name}`")

    def references(self, file: SourceFile) -> Search[list[Location]]:
        """Return the keywords of calls on a kernel that is chosen at run time, and the keys of a run's arrays."""
        found, name = [], self._name
        for use in _keywords(file, name):
            call = use.ref.parent
            assert isinstance(call, ast.Call)
            arguments = (self._resolver.values(file, argument, use.ref.scope) for argument in call.args)
            if self._may_call(call.func, self._resolver.callees(use)) and (self._is_kernel or self._is_passed_on):
                if not self._is_kernel:
                    raise RequestError(f"the call at {use.file_and_line} may pass this `{name}`")
                if (yield from self._is_ambiguous()):
                    method = getattr(call.func, "attr", "")
                    raise RequestError(f"`{method}` at {use.file_and_line} may mean another kernel's `{name}`")
                found.append(use.location)
            elif any(map(self._includes_function, arguments)) and self._resolver.variable(use) is None:
                raise RequestError(f"the call at {use.file_and_line} may pass this `{name}`")
        return [*found, *self._array_keys(file)] if self._is_kernel and "simulate" in file.document.text else found

    def _array_keys(self, file: SourceFile) -> Iterator[Location]:
        for chunk in file.chunks_with(self._name):
            scopes = {use.ref.node: use.ref.scope for use in file.uses_in(chunk)}
            for node, parent in strings_in(chunk):
                if node.value == self._name and isinstance(parent, ast.Subscript):
                    scope = next((scopes[each] for each in nodes_in(parent.value) if each in scopes), None)
                    use = Use(NameRef(self._name, node, parent, scope), file, chunk)
                    owners = self._resolver.values(file, parent.value, scope)
                    is_ours = self._includes_function(owners)
                    if None in owners or (is_ours and (len(owners) > 1 or not use.is_located)):
                        raise RequestError(f"a string may refer to `{self._name}`, at {use.file_and_line}")
                    yield from [use.location] if is_ours else ()

    def _includes_function(self, values: Values) -> bool:
        return any(isinstance(value, FunctionRef) and value.node is self._parameter.owner for value in values)

    def _may_call(self, callee: ast.expr, values: Values) -> bool:
        """Whether a callee that is not known could be the function."""
        is_known = all(
            isinstance(value, FunctionRef) or (isinstance(value, ModuleRef) and value.is_dsl) for value in values
        )
        return not is_known and (not self._is_kernel or getattr(callee, "attr", None) in KERNEL_METHODS)

    def _is_ambiguous(self) -> Search[bool]:
        """Return whether another kernel in the project has a parameter with this name."""
        for path in (yield from self._resolver.graph.kernel_files()):
            for kernel in _kernels(self._resolver.file(path)):
                node = kernel.source.node
                if node is not self._parameter.owner and self._name in keyword_parameters(node):
                    return True
            yield
        return False


def _keywords(file: SourceFile, name: str) -> list[Use]:
    return [use for use in file.uses(name) if isinstance(use.ref.node, ast.keyword)]


def _kernels(file: SourceFile) -> list[KernelDefinition]:
    definitions = (declaration.definition for declaration in (file.module.declarations if file.module else ()))
    return [one for one in definitions if isinstance(one, KernelDefinition)]


def _in_kernel_declaration(kernels: list[KernelDefinition], function: SourceFunction, name: str) -> Iterator[Location]:
    for kernel in kernels:
        if kernel.constraints or any(map(is_schema, kernel.ops or ())):
            reader = "constraints" if kernel.constraints else "operand schema"
            raise RequestError(f"the kernel's {reader} may depend on the name `{name}`")
    import zipfile  # It is slow to import, and rarely needed.

    comments = directives_above(function.range.start.line, function.locator.lines.__getitem__, "run")
    with suppress(RunConfigError):
        for path in read_comment(comments, function.path).files.values() if comments else ():
            with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as arrays:
                if f"{name}.npy" in arrays.namelist():
                    raise RequestError(f"{path.name}, which the kernel runs on, has an array named `{name}`")
    return _in_comments(function, name)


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
