"""Escape analysis: what code that is not evaluated may change, given the values that it can reach."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from vpto_frontend.definitions import MISSING, Procedure
from vpto_frontend.evaluation import values
from vpto_frontend.evaluation.code_facts import Access, CodeFacts
from vpto_frontend.evaluation.unknown import ATOMS, MUTABLE, Unknown, members_of
from vpto_frontend.evaluation.values import ClassValue, Code, FunctionValue, InstanceValue, ModuleValue, Scope

_READING_METHODS = frozenset(("copy", "count", "get", "index", "items", "keys", "values"))
_REFLECTIVE_BUILTINS = frozenset(("eval", "exec", "globals"))

Reached = tuple[object, Access]
# Keys are the `id` of a container, or a module's key and a name, which is `*` for all of them. Values hold the cause,
# and the container, so that its `id` is not reused.
ForeignWrites = Mapping[object, tuple[Unknown, object]]


class Rebinding(NamedTuple):
    """A `global` or `nonlocal` name of some code."""

    code: Code
    name: str
    is_global: bool


class EscapeAnalysis:
    """Finds the containers, variables and modules that may change. `visited` counts the work."""

    def __init__(self, roots: Iterable[Reached]) -> None:
        self.targets: list[Any] = []
        self.visited = 0
        # Holds each value too, so that the `id` of a temporary one is not reused.
        seen: dict[tuple[int, Access], object] = {}
        pending = list(roots)
        while pending:
            value, access = pending.pop()
            self.visited += 1
            if type(value) not in ATOMS and (id(value), access) not in seen:
                seen[id(value), access] = value
                pending += self._visit(value, access)

    def _visit(self, value: object, access: Access) -> Iterator[Reached]:
        inner = Access.RUN if access is Access.RUN else Access.WRITE
        if isinstance(value, Code):
            yield from self._run(value, frozenset())
        elif isinstance(value, FunctionValue):
            yield value.defaults, Access.READ
            yield from self._run(Code(value.facts, value.scope), value.facts.local_names)
        elif isinstance(value, values.Partial):
            # Calling it may mutate its bound arguments, as `items.append` does.
            yield (value.callee, *value.arguments, *value.keywords.values()), Access.WRITE
        elif isinstance(value, values.CachedFunction):
            yield from ((value.function, inner), (value.results, inner))
        elif isinstance(value, values.LazyIterator):
            yield value.state, Access.WRITE
            # Its items are out of reach from now on, so whatever they contain may be mutated.
            yield from ((source, Access.READ) for source in value.sources)
        elif isinstance(value, values.DictView):
            yield value.table, Access.RUN if access is Access.RUN else Access.READ
        elif isinstance(value, InstanceValue):
            yield value.attributes, access
            if access is not Access.RUN:
                yield value.type, Access.WRITE if _may_mutate_class(value.type) else Access.READ
        elif isinstance(value, ClassValue):
            if access is not Access.RUN:
                yield value.attributes, access
                yield from ((base, Access.READ) for base in value.ancestors[1:])
        else:
            if access is Access.WRITE and isinstance(value, (*MUTABLE, ModuleValue, values.GlobalsValue)):
                self.targets.append(value)
            if isinstance(value, values.NamedTupleValue) and access is not Access.RUN:
                yield value.type, Access.READ
            yield from ((member, inner) for member in members_of(value))

    def _run(self, code: Code, local_names: frozenset[str]) -> Iterator[Reached]:
        facts, scope = code
        self.targets += (Rebinding(code, name, is_global) for name, is_global in sorted(facts.outer_bindings))
        for (name, *attributes), access in facts.uses:
            if name not in local_names:
                value = scope.module.get(name) if facts.declared.get(name) else scope.get(name)
                if value is MISSING and name in _REFLECTIVE_BUILTINS:
                    yield values.GlobalsValue(scope.module), Access.WRITE
                yield _follow(value, attributes, access)


def _follow(value: object, attributes: list[str], access: Access) -> Reached:
    """Return what a dotted name exposes: its value, or the object whose method it is."""
    for name in attributes:
        if name.startswith("__") or not isinstance(value, ModuleValue | ClassValue | InstanceValue):
            return value, Access.READ if name in _READING_METHODS else Access.WRITE
        member = value.get(name)
        if not isinstance(value, ModuleValue) and isinstance(member, values.Callee | Unknown):
            return value, Access.WRITE
        value = member
    return value, access


def _may_mutate_class(class_: ClassValue) -> bool:
    """Whether one of its methods refers to the class of an instance."""
    members = [member for owner in class_.ancestors for member in owner.attributes.values()]
    if any(isinstance(member, values.Descriptor) and not member.is_property for member in members):
        return True
    paths = (path for member in members if isinstance(member, FunctionValue) for path, _ in member.facts.uses)
    return any(path[0] == "type" or "__class__" in path for path in paths)


def overwritten_variable(writes: ForeignWrites, scope: Scope, name: str) -> Unknown | None:
    owner = scope.owner_of(name)
    keys = [id(owner.variables)] if owner else [(scope.module.path, name), (scope.module.path, "*")]
    return next((writes[key][0] for key in keys if key in writes), None)


def overwritten_attribute(writes: ForeignWrites, module: ModuleValue, name: str) -> Unknown | None:
    return next((writes[key][0] for key in ((module.key, name), (module.key, "*")) if key in writes), None)


def overwritten_part(
    writes: ForeignWrites, root: object, *, follow_code: bool = False, charge: Callable[[int], None] | None = None
) -> Unknown | None:
    """Return the cause of a write to any part of a value. With `follow_code`, include what its procedures read."""
    pending, seen = [root], set[int]()
    for value in pending:
        if type(value) in ATOMS or id(value) in seen:
            continue
        seen.add(id(value))
        if id(value) in writes:
            return writes[id(value)][0]
        if isinstance(value, InstanceValue):
            pending += (value.attributes, value.type)
        elif isinstance(value, ClassValue):
            pending += (owner.attributes for owner in value.ancestors)
        elif isinstance(value, values.DictView):
            pending.append(value.table)
        elif follow_code and isinstance(value, ModuleValue):
            for name in value.names():
                if cause := overwritten_attribute(writes, value, name):
                    return cause
                pending.append(value.get(name))
        elif follow_code and isinstance(value, Procedure) and isinstance(scope := value.source.namespace, Scope):
            for (name, *_), _ in CodeFacts(value.source.node.body).uses:
                if cause := overwritten_variable(writes, scope, name):
                    return cause
                pending.append(scope.get(name))
        elif not isinstance(value, Unknown):
            members = tuple(members_of(value))
            pending += members
            if charge:
                charge(len(members))
    return None
