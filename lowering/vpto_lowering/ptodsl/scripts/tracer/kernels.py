"""Lists the file's entry kernels, and traces one instance of a kernel."""

import ast
import contextlib
import enum
import inspect
import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from types import ModuleType
from typing import Any

from .hooks import Decorated, Recorder
from .listing import line_locations
from .sources import Sources

_MAX_DEPTH, _MAX_ITEMS = 3, 1000
_JSON_SCALARS = (type(None), str, int, float, bool)
_OPTIONS = ("target", "backend", "mode", "insert_sync")


def own_kernels(decorated: list[Decorated], path: str) -> list[Decorated]:
    """Return the entry kernels that the file created, itself or through a factory, but not by importing a module."""

    def is_own(kernel: Decorated) -> bool:
        modules = (code.co_filename for code, _, _ in kernel.stack if code.co_name == "<module>")
        return next(modules, path) == path

    return [kernel for kernel in decorated if kernel.options.get("entry", True) and is_own(kernel)]


def describe_kernels(
    kernels: list[Decorated], module: ModuleType, statements: list[ast.stmt], sources: Sources
) -> list[dict[str, Any]]:
    expressions: dict[int, str] = {}
    # A variable that a loop leaves behind does not name its last kernel.
    loops = [each for statement in statements for each in ast.walk(statement) if isinstance(statement, ast.For)]
    loop_variables = {each.id for each in loops if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    loop_variables |= {each.name for each in loops if isinstance(each, ast.FunctionDef)}
    for expression, value in _reachable_values(module):
        if expression not in loop_variables:
            expressions.setdefault(id(value), expression)
    return [_describe(kernel, expressions.get(id(kernel.handle)), sources) for kernel in kernels]


def _describe(kernel: Decorated, expression: str | None, sources: Sources) -> dict[str, Any]:
    function = inspect.unwrap(kernel.function)
    code, symbol = getattr(function, "__code__", None), kernel.options.get("name")
    parameters = inspect.signature(kernel.function).parameters.values()
    constants = _constant_parameters(kernel)
    return {
        "expression": expression,
        "function": function.__name__,
        "symbol": symbol if symbol and isinstance(symbol, str) else kernel.function.__name__,
        "definition": {"path": code.co_filename, "line": code.co_firstlineno} if code else None,
        "stack": [sources.describe(frame) for frame in kernel.stack],
        "is_kernel": hasattr(kernel.handle, "compile"),
        "parameters": [each.name for each in parameters if each.name not in constants],
        "constants": list(constants),
        "defaults": {
            name: _to_json(value) for name, value in constants.items() if value is not inspect.Parameter.empty
        },
        "options": {name: _to_json(kernel.options[name]) for name in _OPTIONS if kernel.options.get(name) is not None},
    }


def _constant_parameters(kernel: Decorated) -> dict[str, Any]:
    parameters = inspect.signature(kernel.function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def _reachable_values(module: ModuleType) -> Iterator[tuple[str, object]]:
    """Yield the module's variables and what they hold, nearest first, each with an expression for it."""
    level = [(name, value) for name, value in vars(module).items() if not name.startswith("__")]
    # A table may hold one row many times, and the number of paths to its items would then explode.
    opened: set[int] = set()
    for _ in range(_MAX_DEPTH):
        yield from level
        holders, level = level, []
        for name, value in holders:
            if id(value) not in opened:
                opened.add(id(value))
                level += [(name + suffix, item) for suffix, item in _members(value, module)]
    yield from level


def _members(value: Any, module: ModuleType) -> list[tuple[str, object]]:
    kind = type(value)
    if issubclass(kind, (dict, list, tuple)) and len(value) > _MAX_ITEMS:
        return []
    if issubclass(kind, dict):
        return [(f"[{key}]", item) for key, item in value.items() if isinstance(key, (str, int))]
    if issubclass(kind, (list, tuple)):
        return [(f"[{index}]", item) for index, item in enumerate(value)]
    if issubclass(kind, staticmethod):
        return [("", value.__func__)]
    if (value if issubclass(kind, type) else kind).__module__ in (module.__name__, "types"):
        with contextlib.suppress(Exception):
            return [(f".{name}", item) for name, item in vars(value).items() if not name.startswith("__")]
    return []


def _to_json(value: object) -> object:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        pass
    if isinstance(value, tuple):
        return list(map(_to_json, value))
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    names = [name for name, each in vars(sys.modules["ptodsl.pto"]).items() if each is value and name[0] != "_"]
    # An address would make the same instance look different in each trace.
    return f"pto.{min(names, key=len)}" if names else re.sub(" at 0x[0-9a-f]+", "", repr(value))


def _from_json(value: object, default: object) -> object:
    """Convert a constant. The default's type says whether a string names an enum member, or a type like `pto.f16`."""
    if isinstance(value, list):  # Constants must be hashable.
        sample = default[0] if isinstance(default, tuple) and default else None
        return tuple(_from_json(item, sample) for item in value)
    if isinstance(value, str) and default is not inspect.Parameter.empty and type(default) not in _JSON_SCALARS:
        namespace = type(default) if isinstance(default, enum.Enum) else sys.modules["ptodsl.pto"]
        named = getattr(namespace, value.rpartition(".")[2], None)
        if type(named) is type(default):
            return named
    return value


def trace(kernel: Decorated, constants: Mapping[str, object], sources: Sources, recorder: Recorder) -> dict[str, Any]:
    defaults = _constant_parameters(kernel)
    values = {name: _from_json(value, defaults[name]) for name, value in constants.items()}
    with recorder.variables.following_lines(sources.is_user_file) if recorder.variables else nullcontext():
        compiled = kernel.handle.compile(**values)
    described = describe_module(compiled.mlir_module(), compiled.mlir_text(), sources, recorder)
    return {**described, "is_from_text": kernel.options.get("source") is not None}


def describe_module(module: Any, text: str, sources: Sources, recorder: Recorder) -> dict[str, Any]:
    indices = [recorder.stack_index(location) for location in line_locations(module, text)]
    stacks = {str(it): list(map(sources.describe, recorder.stacks[it])) for it in set(indices) if it is not None}
    debug_info = recorder.variables and recorder.variables.describe(module)
    return {"ir": text, "lines": indices, "stacks": stacks, "debug_info": debug_info}
