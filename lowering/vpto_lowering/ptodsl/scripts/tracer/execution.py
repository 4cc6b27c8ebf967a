"""Runs a file as an imported module, one top-level statement at a time, so that an error does not hide the rest."""

import __future__

import ast
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from types import ModuleType

from .sources import Sources, set_lines

# Called with an exception, and the first line of the statement that raised it.
OnError = Callable[[BaseException, int], None]


def parse(path: str, text: str, chunks: Sequence[Sequence[int]]) -> tuple[list[ast.stmt], dict[int, BaseException]]:
    """Return the statements, and the error of each chunk that does not parse. A chunk is its first and last line."""
    errors: dict[int, BaseException] = {}
    statements, lines = [], text.split("\n")
    try:
        statements = ast.parse(text, path).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        for first, last in chunks:
            try:
                statements += ast.parse("\n" * (first - 1) + "\n".join(lines[first - 1 : last]), path).body
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                errors[first] = error
                # `inspect` tokenizes beyond the end of a function.
                lines[first - 1 : last] = [""] * (last - first + 1)
    set_lines(path, "\n".join(lines))
    return statements, errors


def locate_module(path: str, statements: list[ast.stmt]) -> tuple[str, list[str]]:
    """Return the package in which the file must run, if any, and the folders to search for its imports."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    levels = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)
    root = folder = os.path.dirname(path)
    parts: list[str] = []
    while os.path.basename(root) and (len(parts) < levels or os.path.isfile(os.path.join(root, "__init__.py"))):
        root, name = os.path.split(root)
        parts.insert(0, name)
    # A file without relative imports may be a script, which never runs the `__init__.py` beside it.
    return ".".join(parts) if levels else "", [folder, os.path.dirname(os.path.realpath(path)), root]


def import_package(package: str, path: str, sources: Sources, on_error: OnError) -> None:
    """Import the packages around the file. One whose `__init__.py` fails keeps the names that it had bound by then."""
    parts = package.split(".") if package else []
    for depth in range(1, len(parts) + (os.path.basename(path) != "__init__.py")):
        name, bound = ".".join(parts[:depth]), {}
        folder = os.path.normpath(os.path.join(os.path.dirname(path), *[os.pardir] * (len(parts) - depth)))
        try:
            if folder in map(os.path.abspath, getattr(importlib.import_module(name), "__path__", ())):
                continue
        except BaseException as error:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            bound = next((each.f_globals for each in frames if each.f_globals.get("__name__") == name), {})
            files = [*(each.f_code.co_filename for each in frames), getattr(error, "filename", None)]
            # Running the file itself will report an error that is in it.
            if not any(isinstance(each, str) and sources.is_main_file(each) for each in files):
                on_error(error, 1)
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [folder]
        sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(sys.modules[name]).update(bound)


def create_module(path: str, package: str) -> ModuleType:
    stem = os.path.splitext(os.path.basename(path))[0].replace(".", "_")
    if stem == "__main__" or (not package and (stem in sys.modules or stem in sys.stdlib_module_names)):
        stem += "_traced"
    name = package if package and stem == "__init__" else f"{package}.{stem}".lstrip(".")
    spec = importlib.util.spec_from_file_location(name, path, loader=importlib.machinery.SourceFileLoader(name, path))
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    return module


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def execute(
    statements: list[ast.stmt],
    module: ModuleType,
    sources: Sources,
    should_run: Callable[[int], bool],
    on_error: OnError,
) -> None:
    flags, path = 0, str(module.__file__)
    for index, statement in enumerate(statements):
        is_string = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if (is_string and index) or not should_run(first_line(statement)):  # Only the first string is a docstring.
            continue
        try:
            code = sources.compile(ast.Module([statement], []), path, flags)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            exec(code, vars(module))
        except BaseException as error:
            on_error(error, first_line(statement))
