"""Finds the folders that a file adds to `sys.path`, where it computes them from `__file__` and literals."""

# ruff: noqa: PTH117, PTH118
import ast
import os.path
import re
from typing import NamedTuple

from vpto_frontend.syntax import nodes_in, parse

_MENTION = re.compile(r"sys\.path(?:\.(?:insert|append|extend)|[^\n]{0,8}=)|addsitedir|syspath_prepend")
# Functions and methods that do not change which folder a path names.
_CONVERSIONS = {"str", "Path", "fspath", "abspath", "realpath", "normpath", "resolve", "absolute", "as_posix"}
_MAX_DEPTH = 24


class SysPath(NamedTuple):
    prepended: tuple[str, ...] = ()
    appended: tuple[str, ...] = ()
    # False if the file also adds a folder that is not known.
    is_complete: bool = True


def added_folders(path: str, text: str) -> SysPath:
    if not (any(word in text for word in ("sys.path", "addsitedir", "syspath_")) and _MENTION.search(text)):
        return SysPath()
    body = parse(text)
    if not isinstance(body, list):
        return SysPath(is_complete=False)
    nodes = sorted(nodes_in(*body), key=lambda node: getattr(node, "lineno", 0))
    values: dict[str, ast.expr | None] = {"__file__": ast.Constant(path)}
    prepended: list[ast.expr] = []
    appended: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                values[name] = None if name in values else value
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path"), method), [*_, folder]):
                if method == "insert":
                    prepended.insert(0, folder)
                elif method in ("append", "extend"):
                    appended.append(folder)
            case ast.Call(ast.Attribute(_, "addsitedir"), [folder]):
                appended.append(folder)
            case ast.Call(ast.Attribute(_, "syspath_prepend"), [folder]):
                prepended.insert(0, folder)
            case ast.Attribute(ast.Name("sys"), "path", ast.Store()) | ast.Subscript(
                ast.Attribute(ast.Name("sys"), "path"), _, ast.Store()
            ):
                appended.append(node)
    first, last = ([_evaluate(node, values, _MAX_DEPTH) for node in each] for each in (prepended, appended))
    # A relative path depends on the working directory.
    before, after = (tuple(os.path.normpath(it) for it in each if it and os.path.isabs(it)) for each in (first, last))
    return SysPath(before, after, len(before + after) == len(first + last))


def _evaluate(node: ast.expr | None, values: dict[str, ast.expr | None], depth: int) -> str | None:
    def join(*operands: ast.expr | None, up: int = 0) -> str | None:
        parts = [part for operand in operands if (part := _evaluate(operand, values, depth - 1)) is not None]
        return os.path.join(*parts, *[os.pardir] * up) if parts and len(parts) == len(operands) else None

    match node if depth else None:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name):
            return join(values.get(name))
        case ast.Attribute(ast.Name("os"), "pardir"):
            return os.pardir
        case ast.Attribute(inner, "parent") | ast.Call(ast.Attribute(_, "dirname") | ast.Name("dirname"), [inner]):
            return join(inner, up=1)
        case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(index))) if index < _MAX_DEPTH:
            return join(inner, up=index + 1)
        case ast.BinOp(left, ast.Div(), right):
            return join(left, right)
        case ast.Call(ast.Attribute(inner, "joinpath"), arguments):
            return join(inner, *arguments)
        case ast.Call(ast.Attribute(inner, name), []) if name in _CONVERSIONS:
            return join(inner)
        case ast.Call(ast.Attribute(_, name) | ast.Name(name), arguments) if name in _CONVERSIONS or name == "join":
            return join(*arguments)
    return None
