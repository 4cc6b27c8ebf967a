"""Incremental analysis: reuses the results of the statements that an edit of a kernel has not affected.

Only the leaves of the kernel's own body are cached: simple statements, the test of an `if` and the range of a `for`.
Control flow is always analysed again, so loops, branches and scopes need no cached form. A leaf is reused if it is the
same syntax node, which the parser keeps while the leaf's text and position are unchanged, and if each name in it
refers to the same object as before. For that to hold inside and after a loop or a branch, the values that these define
are interned. A leaf with a diagnostic is never cached, because messages and fixes read the rest of the kernel.
"""

import ast
from collections.abc import Callable, Hashable, Sequence
from operator import is_
from typing import Any, NamedTuple, TypeVar, cast

from vpto_frontend.analysis.frame import Analysis, Frame, Locals, Specialization
from vpto_frontend.analysis.results import ExprInfo, ResolvedCall, StaticBranch
from vpto_frontend.definitions import FunctionSource, Instance, KernelDefinition
from vpto_frontend.hir import Constant, Value, values_in
from vpto_frontend.limits import ANALYSIS_STEPS
from vpto_frontend.syntax import nodes_in

_T = TypeVar("_T")
# A keystroke analyses the shown instance, and after an error also one or two with less specified.
_MAX_INSTANCES = 4
_UNASSIGNED = object()
_WITH_SOURCE = (ExprInfo, ResolvedCall, StaticBranch)


class _Inputs(NamedTuple):
    # What each name refers to. These are compared by identity.
    objects: list[object]
    # What may change while the objects stay the same, such as the bounds that a branch assumes.
    facts: list[object]


class _Names(NamedTuple):
    read: Sequence[str]
    only_assigned: Sequence[str]


class _Result(NamedTuple):
    """What analysing one leaf read, and what it added to the analysis."""

    names: _Names
    inputs: _Inputs
    was_complete: bool
    # For a leaf that calls a procedure, the latest specialization before it, on which its symbols depend. Else None.
    follows: tuple[Specialization | None] | None
    source: FunctionSource
    value: object
    bindings: Locals
    # The additions to each of `_logs`.
    logs: list[list[Any]]
    specializations: dict[Any, Specialization]
    steps: int
    is_complete: bool


class _Table(NamedTuple):
    """The results of one analysis. A leaf in a loop is analysed several times, so each key has a list."""

    results: dict[ast.AST, list[_Result | None]]
    values: dict[Hashable, list[Value]]


class StatementCache:
    """The results of the latest analyses of one kernel. Pass the same cache to `analyse` for each of its versions."""

    def __init__(self) -> None:
        self._tables: dict[Hashable, _Table] = {}

    def copy(self) -> "StatementCache":
        """Return a cache for a speculative analysis, whose results should not replace these."""
        other = StatementCache()
        other._tables = dict(self._tables)
        return other

    def start(self, definition: KernelDefinition, instance: Instance) -> "StatementReuse":
        options = definition.unit, definition.advanced, definition.ops, repr(definition.templates)
        key = options, instance.op, instance.dtypes, frozenset(instance.tiles.items()), repr(instance.context_attrs)
        return StatementReuse(key, self._tables.get(key) or _Table({}, {}))

    def store(self, finished: "StatementReuse") -> None:
        self._tables.pop(finished.key, None)
        self._tables[finished.key] = finished.table
        if len(self._tables) > _MAX_INSTANCES:
            del self._tables[next(iter(self._tables))]


class StatementReuse:
    """One analysis's use of a cache. It reads the previous table, and fills a new one."""

    def __init__(self, key: Hashable, previous: _Table) -> None:
        self.key, self.table = key, _Table({}, {})
        self._previous = previous
        self._globals: dict[str, object] = {}

    def intern(self, value: Value) -> Value:
        key = value.span, value.name, value.type, value.known, value.bounds
        used, previous = self.table.values.setdefault(key, []), self._previous.values.get(key, ())
        used.append(previous[len(used)] if len(used) < len(previous) else value)
        return used[-1]

    def analyse(self, frame: Frame, node: ast.AST, rule: Callable[[], _T]) -> _T:
        used, previous = self.table.results.setdefault(node, []), self._previous.results.get(node, ())
        result = previous[len(used)] if len(used) < len(previous) else None
        if result and self._is_valid(frame, result):
            used.append(_replay(frame, result))
            return cast(_T, result.value)
        used.append(None)
        names = result.names if result else _names_in(node)
        if names is None:
            return rule()
        value, used[-1] = _record(frame, names, self._inputs(frame, names), rule)
        return value

    def _is_valid(self, frame: Frame, result: _Result) -> bool:
        analysis, is_complete = frame.analysis, frame.emitter.complete
        if analysis.unknown_functions or analysis.steps + result.steps > ANALYSIS_STEPS.maximum:
            return False
        if is_complete != result.was_complete and (is_complete or result.follows):
            return False
        if result.follows and result.follows[0] is not _latest_specialization(analysis):
            return False
        objects, facts = self._inputs(frame, result.names)
        return all(map(is_, objects, result.inputs.objects)) and facts == result.inputs.facts

    def _inputs(self, frame: Frame, names: _Names) -> _Inputs:
        objects: list[object] = []
        facts: list[object] = [frame.analysis.section, frame.analysis.depth]
        for name in names.only_assigned:
            # An assignment keeps the span of an earlier one that has the same type.
            binding = frame.locals.get(name)
            facts.append(binding and (binding.typed_at, getattr(binding.operand, "type", None)))
        for name in names.read:
            if binding := frame.locals.get(name):
                objects.append(binding.operand)
                facts += name, binding.typed_at, [value.bounds for value in values_in(binding.operand)]
            elif name in frame.summary.locals:
                objects.append(_UNASSIGNED)
            else:
                # Evaluation rebuilds a global, such as a procedure, when anything that it can reach changes.
                if name not in self._globals:
                    self._globals[name] = frame.source.namespace.lookup(name)
                objects.append(self._globals[name])
        return _Inputs(objects, facts)


def _names_in(leaf: ast.AST) -> _Names | None:
    """Return the names in a leaf, or None if the code around it has a say in its result."""
    nodes = nodes_in(leaf)
    # `a if b else c` reads the nodes before it, and `x = a and b` depends on how `x` is used later.
    excluded = (ast.IfExp, ast.BoolOp) if isinstance(leaf, ast.Assign) else (ast.IfExp,)
    if any(type(node) in excluded for node in nodes):
        return None
    names = [node for node in nodes if type(node) is ast.Name]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load) or isinstance(leaf, ast.AugAssign)}
    return _Names(tuple(read), tuple({name.id for name in names} - read))


def _logs(frame: Frame) -> list[list[Any]]:
    return [*vars(frame.info).values(), frame.emitter.nodes, frame.analysis.loops, frame.analysis.skipped]


def _latest_specialization(analysis: Analysis) -> Specialization | None:
    """It stands for all the earlier ones too, since it is reused only after the same ones."""
    return next(reversed(analysis.specializations.values()), None)


def _uncached_effects(frame: Frame) -> tuple[int, ...]:
    """Count the effects that keep a leaf out of the cache. They depend on more than its inputs."""
    info = frame.info
    return len(info.diagnostics), len(info.mask_mismatches), len(info.debug_statements), len(frame.partitions)


def _record(frame: Frame, names: _Names, inputs: _Inputs, rule: Callable[[], _T]) -> tuple[_T, _Result | None]:
    analysis, logs, was_complete = frame.analysis, _logs(frame), frame.emitter.complete
    lengths, effects, before = list(map(len, logs)), _uncached_effects(frame), dict(frame.locals)
    steps, calls, specialized = analysis.steps, analysis.procedure_calls, len(analysis.specializations)
    latest = _latest_specialization(analysis)
    value = rule()
    bindings = {name: binding for name, binding in frame.locals.items() if binding is not before.get(name)}
    # A later statement would name such a member of a tuple, and so change the cached value.
    members = (it for each in bindings.values() if isinstance(each.operand, tuple) for it in values_in(each.operand))
    has_unnamed = any(not (member.name or isinstance(member, Constant)) for member in members)
    is_irregular = analysis.unknown_functions or analysis.changing_events or frame.read_too_early
    if has_unnamed or is_irregular or effects != _uncached_effects(frame):
        return value, None
    has_call = analysis.procedure_calls > calls
    return value, _Result(
        names,
        inputs,
        was_complete,
        (latest,) if has_call else None,
        frame.source,
        value,
        bindings,
        [log[length:] for log, length in zip(logs, lengths, strict=True)],
        dict(list(analysis.specializations.items())[specialized:]) if has_call else {},
        analysis.steps - steps,
        frame.emitter.complete,
    )


def _replay(frame: Frame, result: _Result) -> _Result:
    """Add a cached result to the analysis. Return it for this version, so that it keeps no earlier version alive."""
    analysis, old, source = frame.analysis, result.source, frame.source
    # `_replace` would take most of this function's time.
    additions = [
        [tuple.__new__(type(it), (source, it[1], it[2])) if it.source is old else it for it in added]
        if added and type(added[0]) in _WITH_SOURCE
        else added
        for added in result.logs
    ]
    for log, added in zip(_logs(frame), additions, strict=True):
        log += added
    frame.locals.update(result.bindings)
    analysis.specializations.update(result.specializations)
    analysis.steps += result.steps
    frame.emitter.complete &= result.is_complete
    return result._replace(source=source, logs=additions)
