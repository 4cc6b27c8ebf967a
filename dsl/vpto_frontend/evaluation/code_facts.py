"""What the syntax of some code shows: the names that it binds, and the values that running it could mutate."""

import ast
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property

from vpto_frontend.prelude import DECORATOR_NAMES
from vpto_frontend.syntax import bound_name, nodes_in, walk_scope

# These built-ins keep no reference to an argument, though they may keep its members.
_READING_BUILTINS = frozenset((
    "all", "any", "bool", "dict", "enumerate", "frozenset", "isinstance", "len", "list", "max", "min", "print", "repr",
    "reversed", "set", "sorted", "str", "sum", "tuple", "zip",
))  # fmt: skip


class Access(Enum):
    """What code that is not evaluated may do to a value."""

    # Call it or consume it, or anything in it, but mutate nothing directly.
    RUN = auto()
    # Also mutate its members.
    READ = auto()
    # Also mutate the value itself.
    WRITE = auto()


class CodeFacts:
    """The facts of a function's body, or of some statements or expressions. Each is computed on first use."""

    def __init__(self, nodes: Sequence[ast.AST], parameters: Sequence[str] = ()) -> None:
        self._nodes, self._parameters = nodes, parameters

    @cached_property
    def _own_nodes(self) -> list[ast.AST]:
        return list(walk_scope(self._nodes))

    @cached_property
    def _all_nodes(self) -> list[ast.AST]:
        return nodes_in(*self._nodes)

    @cached_property
    def bindings(self) -> list[str]:
        """The name of each parameter and each binding in this scope, with repeats."""
        # `walk_scope` leaves out the conditions of comprehensions, where `:=` binds too.
        clauses = [test for node in self._own_nodes if isinstance(node, ast.comprehension) for test in node.ifs]
        return [
            *self._parameters,
            *filter(None, map(bound_name, (*self._own_nodes, *walk_scope(clauses)))),
            *(node.id for node in self._own_nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del)),
        ]

    @cached_property
    def declared(self) -> dict[str, bool]:
        """The names that this scope declares `global` (True) or `nonlocal` (False)."""
        return dict(_declarations(self._own_nodes))

    @cached_property
    def local_names(self) -> frozenset[str]:
        return frozenset(self.bindings).difference(self.declared)

    @cached_property
    def outer_bindings(self) -> set[tuple[str, bool]]:
        """Like `declared`, but including nested functions."""
        return set(_declarations(self._all_nodes))

    @cached_property
    def is_generator(self) -> bool:
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in self._own_nodes)

    @cached_property
    def has_loop(self) -> bool:
        return any(isinstance(node, ast.For | ast.While) for node in self._own_nodes)

    @cached_property
    def has_jump(self) -> bool:
        return any(isinstance(node, ast.Return | ast.Break | ast.Continue) for node in self._own_nodes)

    @cached_property
    def uses(self) -> dict[tuple[tuple[str, ...], Access], None]:
        """Each dotted name that the code reads, with what it may do to the value. This is an ordered set."""
        found: dict[tuple[tuple[str, ...], Access], None] = {}
        pending = [(node, Access.WRITE) for node in self._nodes]
        while pending:
            node, access = pending.pop()
            if (path := dotted_name(node)) and isinstance(getattr(node, "ctx", None), ast.Load):
                found[path, access] = None
            elif isinstance(node, ast.AugAssign) and (path := dotted_name(node.target)):
                found[path, Access.WRITE] = None
                pending += ((node.target, Access.WRITE), (node.value, Access.READ))
            # Python never runs the body of a kernel or a procedure.
            elif not (isinstance(node, ast.FunctionDef) and decorator_named(node, DECORATOR_NAMES)):
                pending += ((child, _access(node, child)) for child in ast.iter_child_nodes(node))
        return found


def _declarations(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, bool]]:
    for node in nodes:
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from ((name, isinstance(node, ast.Global)) for name in node.names)


def _access(parent: ast.AST, child: ast.AST) -> Access:
    match parent:
        case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.BinOp() | ast.UnaryOp() | ast.FormattedValue():
            return Access.READ
        case ast.For() | ast.comprehension() | ast.If() | ast.While() | ast.Starred():
            return Access.READ
        case ast.Call(func) if child is func or (isinstance(func, ast.Name) and func.id in _READING_BUILTINS):
            return Access.READ
    return Access.WRITE


def dotted_name(node: ast.AST) -> tuple[str, ...]:
    """Return the parts of `a.b.c`, or nothing for any other expression."""
    parts: list[str] = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return (node.id, *reversed(parts)) if isinstance(node, ast.Name) else ()


def decorator_named(function: ast.FunctionDef, names: Sequence[str]) -> ast.expr | None:
    """Return the function's first decorator that is written with one of these names, as in `@pto.NAME(...)`."""
    callees = (each.func if isinstance(each, ast.Call) else each for each in function.decorator_list)
    return next((callee for callee in callees if (path := dotted_name(callee)) and path[-1] in names), None)
