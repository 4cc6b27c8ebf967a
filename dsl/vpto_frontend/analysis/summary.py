"""What a function's syntax alone shows: the names that it binds, those that it never reads, and where it returns."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Located, span_of
from vpto_frontend.syntax import nodes_in

COUNTING_CALLS = ("make_mask", "plt_b8", "plt_b16", "plt_b32")


class FunctionSummary:
    def __init__(self, function: ast.FunctionDef) -> None:
        # The names that each loop binds, in order.
        self.bound: dict[ast.stmt, tuple[str, ...]] = {}
        # The statements that are or contain a `return`.
        self.returning: set[ast.stmt] = set()
        # The statements that follow a `return` in the same block.
        self.unreachable: list[ast.stmt] = []
        # The names that receive the remaining count from a tail mask op.
        self.counts: set[str] = set()
        self.locals = {*self._scan(function.body), *(node.arg for node in parameters_of(function))}
        self._body = function.body

    @cached_property
    def tested(self) -> set[ast.expr]:
        """The expressions of which only the truth is used, either directly or through a local."""
        return self._tested(with_debugging=False)

    @cached_property
    def tested_on_simulator(self) -> set[ast.expr]:
        """The same where `print` and `assert` count as uses."""
        return self._tested(with_debugging=True)

    @cached_property
    def tested_directly(self) -> set[ast.expr]:
        """The same where every local counts as used, because the debugger shows it."""
        return self._tested(with_debugging=True, through_locals=False)

    def _tested(self, *, with_debugging: bool, through_locals: bool = True) -> set[ast.expr]:
        nodes = nodes_in(*self._body)
        ignored = set() if with_debugging else set(nodes_in(*filter(_is_debugging, nodes)))
        found: set[ast.expr] = set()
        reads: dict[str, list[ast.Name]] = {}
        assigned: dict[str, list[ast.expr]] = {}
        for node in nodes:
            match node:
                case ast.If(test) | ast.IfExp(test) | ast.UnaryOp(ast.Not(), test) | ast.Call(ast.Name("bool"), [test]):
                    found.update(_truth_operands(test))
                case ast.Assert(test):
                    found.update(_truth_operands(test))
                case (ast.Name(name, ast.Load()) as read) | ast.AugAssign(ast.Name(name) as read) if (
                    read not in ignored
                ):
                    reads.setdefault(name, []).append(read)
                case ast.Assign([ast.Name(name)], value) if through_locals:
                    assigned.setdefault(name, []).append(value)
        while names := [name for name in assigned if found.issuperset(reads.get(name, ()))]:
            found.update(part for name in names for value in assigned.pop(name) for part in _truth_operands(value))
        return found

    def _scan(self, statements: Sequence[ast.stmt]) -> dict[str, None]:
        names: dict[str, None] = {}
        for at, statement in enumerate(statements):
            own = dict.fromkeys(name.id for target in _targets(statement) for name in names_in(target))
            if isinstance(statement, ast.Assign):
                self._note_count(statement)
            elif isinstance(statement, ast.Return):
                self.returning.add(statement)
                self.unreachable += statements[at + 1 :]
            elif not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                inner = _children(statement)
                own |= self._scan(inner)
                self.bound[statement] = tuple(own)
                if not self.returning.isdisjoint(inner):
                    self.returning.add(statement)
            names |= own
        return names

    def _note_count(self, statement: ast.Assign) -> None:
        match statement:
            case ast.Assign([ast.Tuple([_, ast.Name(name)])], ast.Call(ast.Attribute(attr=op) | ast.Name(op))):
                if op in COUNTING_CALLS:
                    self.counts.add(name)


_SUMMARIES: WeakKeyDictionary[ast.FunctionDef, FunctionSummary] = WeakKeyDictionary()


def summarize(source: FunctionSource) -> FunctionSummary:
    if source.node not in _SUMMARIES:
        _SUMMARIES[source.node] = FunctionSummary(source.node)
    return _SUMMARIES[source.node]


def parameters_of(function: ast.FunctionDef) -> list[ast.arg]:
    signature = function.args
    irregular = [node for node in (signature.vararg, signature.kwarg) if node]
    return [*signature.posonlyargs, *signature.args, *irregular, *signature.kwonlyargs]


def _is_debugging(node: ast.AST) -> bool:
    match node:
        case ast.Assert() | ast.Call(ast.Name("print")):
            return True
    return False


def _truth_operands(test: ast.expr) -> Iterator[ast.expr]:
    """Yield a condition, and those parts of it whose value it passes on."""
    yield test
    match test:
        case ast.BoolOp(_, parts) | ast.Call(ast.Attribute(attr="constexpr") | ast.Name("constexpr"), parts):
            for part in parts:
                yield from _truth_operands(part)
        case ast.IfExp(_, first, second):
            yield from (*_truth_operands(first), *_truth_operands(second))


def _children(statement: ast.stmt) -> list[ast.stmt]:
    """Return the statements that are directly nested in a compound statement."""
    nodes = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    return [child for node in nodes for block in ("body", "orelse", "finalbody") for child in getattr(node, block, ())]


def names_in(target: ast.expr) -> Iterator[ast.Name]:
    if isinstance(target, ast.Name):
        yield target
    elif isinstance(target, ast.Tuple | ast.List):
        for member in target.elts:
            yield from names_in(member)
    elif isinstance(target, ast.Starred):
        yield from names_in(target.value)


def contains(outer: Located, inner: Located) -> bool:
    """Whether one node's text includes another's. Both must be in the same function."""
    return span_of(outer, "").contains(span_of(inner, ""))


def root_name(node: ast.expr) -> str | None:
    """The `a` of `a.b.c`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _targets(statement: ast.stmt) -> Sequence[ast.expr]:
    if isinstance(statement, ast.Assign):
        return statement.targets
    if isinstance(statement, ast.AugAssign | ast.AnnAssign | ast.For | ast.AsyncFor):
        return (statement.target,)
    if isinstance(statement, ast.With | ast.AsyncWith):
        return [item.optional_vars for item in statement.items if item.optional_vars]
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return (ast.Name(statement.name),)
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [ast.Name(alias.asname or alias.name.partition(".")[0]) for alias in statement.names]
    return ()


def bound_by(statement: ast.stmt, summary: FunctionSummary) -> Sequence[str]:
    return summary.bound.get(statement) or [name.id for target in _targets(statement) for name in names_in(target)]


def unused_names(source: FunctionSource) -> list[Diagnostic]:
    """Warn of locals that are never read, except members of an unpacked tuple and names that start with `_`."""
    read: set[str] = set()
    assigned: list[ast.expr] = []
    for node in nodes_in(source.node):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.Assign):
            assigned += node.targets
        elif isinstance(node, ast.AnnAssign) and node.value:
            assigned.append(node.target)
    return [
        Diagnostic("unused-value", f"`{target.id}` is never used", span_of(target, source.anchor), "warning")
        for target in assigned
        if isinstance(target, ast.Name) and target.id not in read and not target.id.startswith("_")
    ]
