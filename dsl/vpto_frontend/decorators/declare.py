"""Builds a definition from a decorator's arguments, for the library and the editor alike.

Any value, or any part of one, may be UNKNOWN, which skips its checks. An invalid value becomes unknown too, so that one
mistake gives one error.
"""

import ast
from collections.abc import Mapping
from typing import TypeVar

from vpto_frontend import definitions
from vpto_frontend.decorators.arguments import DiagnosticSink, Spanned
from vpto_frontend.decorators.parameters import check_procedure_parameters, has_regular_parameters, kernel_parameters
from vpto_frontend.decorators.schemas import check_schema, is_schema
from vpto_frontend.definitions import TARGETS, UNKNOWN, UNKNOWN_PATTERN, FunctionSource, Signature, TypePattern, Unit
from vpto_frontend.diagnostics import (
    Diagnostic,
    Located,
    RelatedInfo,
    closest_matches,
    show_value,
    span_of,
    unknown_name_error,
)
from vpto_frontend.ops import OPS

_OPTIONAL = dict.fromkeys(("op", "ops", "dtypes", "templates", "name"))
_SHARED = _OPTIONAL | {"target": TARGETS[0], "constraints": (), "priority": 0}
_VECTOR_ONLY = {"advanced": False, "verify": True}
# Each decorator's keywords, with their defaults.
KEYWORDS: Mapping[Unit, Mapping[str, object]] = {
    "vector": _SHARED | _VECTOR_ONLY,
    "cube": _SHARED,
    "mixed": _SHARED | _VECTOR_ONLY,
}

# These are part of a kernel's syntax, so a template slot cannot name them.
_NOT_IN_SLOTS = ("tpl", "vecscope", "strict_vecscope", "section")

_T = TypeVar("_T")
_Values = Mapping[str, object]


def declare_kernel(
    source: FunctionSource, unit: Unit, arguments: _Values, annotations: _Values, decorator: ast.Call | None
) -> tuple[definitions.KernelDefinition, list[Diagnostic]]:
    """Return a usable definition, however wrong the declaration is, with all its diagnostics."""
    declaration = _Declaration(source, unit, arguments, annotations, decorator)
    definition = declaration.definition()
    return definition, sorted(declaration.sink.diagnostics, key=lambda diagnostic: diagnostic.span)


def declare_procedure(
    source: FunctionSource, defaults: _Values, decorator: ast.Call | None = None
) -> tuple[definitions.Procedure, list[Diagnostic]]:
    sink = DiagnosticSink()
    for keyword in decorator.keywords if decorator else ():
        if keyword.arg not in (None, "py_fn"):
            sink.report("unknown-keyword", "`inline_proc` takes no options", Spanned(None, keyword, source.anchor))
    check_procedure_parameters(source, sink)
    return definitions.Procedure(source, defaults), sink.diagnostics


class _Declaration:
    def __init__(
        self, source: FunctionSource, unit: Unit, arguments: _Values, annotations: _Values, decorator: ast.Call | None
    ) -> None:
        self.source, self.unit, self.sink = source, unit, DiagnosticSink()
        self.parameters = kernel_parameters(source, annotations, self.sink)
        self.keywords = {keyword.arg: keyword for keyword in decorator.keywords} if decorator else {}
        # The node for a diagnostic that has none of its own.
        self.head = decorator.func if decorator else _head(source.node)
        self.arguments = self._complete(arguments, decorator.args if decorator else [])

    def definition(self) -> definitions.KernelDefinition:
        ops = self._ops()
        priority = self._scalar("priority", int, "an integer")
        return definitions.KernelDefinition(
            source=self.source,
            name=self._name(),
            unit=self.unit,
            parameters=self.parameters,
            ops=ops,
            dtypes=self._dtypes(),
            templates=self._templates(ops),
            advanced=self._scalar("advanced", bool, "True or False"),
            # With no priority to compare, it cannot be told whether the kernel wins.
            constraints=self._constraints() + ((UNKNOWN,) if priority is None else ()),
            priority=priority or 0,
            target=self._target(),
            verify=self._scalar("verify", bool, "True or False") is not False,
        )

    def _complete(self, given: _Values, positional: list[ast.expr]) -> dict[str, object]:
        """Every option's value. One that the user may have meant to give, but got wrong, is unknown."""
        known, decorator = KEYWORDS[self.unit], definitions.DECORATORS[self.unit]
        unsure = set(known) if "**" in given else set()
        for node in positional:
            if isinstance(node, ast.Constant) and node.value is not None:
                self.sink.report("decorator-argument", f"`{decorator}` takes its options by keyword", self._at(node))
                unsure.update(known)
        unused = [name for name in known if name not in given]
        for name in (name for name in given if name not in known and name not in ("**", "py_fn")):
            keyword, message = self.keywords.get(name), f"`{decorator}` has no option `{name}`"
            span = span_of(keyword or self.head, self.source.anchor)
            if keyword:
                span = span._replace(end_line=span.line, end_column=span.column + len(name.encode()))
            diagnostic = unknown_name_error("unknown-keyword", message, span, name, unused)
            self.sink.add(diagnostic if keyword else diagnostic._replace(fixes=()))
            unsure.update(closest_matches(name, unused) or ("op", "ops"))
        if "op" in given or "ops" in given:
            unsure -= {"op", "ops"}
        return _VECTOR_ONLY | {name: given.get(name, UNKNOWN if name in unsure else known[name]) for name in known}

    def _at(self, node: Located, value: object = None) -> Spanned:
        return Spanned(value, node, self.source.anchor)

    def _argument(self, name: str) -> Spanned:
        keyword = self.keywords.get(name) or self.keywords.get(None)
        return self._at(keyword.value if keyword else self.head, self.arguments[name])

    def _scalar(self, name: str, type_: type[_T], what: str) -> _T | None:
        argument = self._argument(name)
        if isinstance(argument.value, type_) and isinstance(argument.value, bool) == (type_ is bool):
            return argument.value
        self.sink.expected(f"{what} for `{name}`", argument)
        return None

    def _text(self, what: str, entry: Spanned, code: str = "decorator-argument") -> str | None:
        if isinstance(entry.value, str) and entry.value:
            return entry.value
        self.sink.expected(what, entry, code)
        return None

    def _list(self, what: str, entry: Spanned) -> list[Spanned] | None:
        items = entry.items()
        if not items:
            self.sink.expected(what, entry)
        return items or None

    def _name(self) -> str:
        name = self._argument("name")
        return (name.value is not None and self._text("the kernel's name", name)) or self.source.node.name

    def _target(self) -> str:
        argument = self._argument("target")
        target = self._text(f'a target, such as "{TARGETS[0]}"', argument)
        if target and target not in TARGETS:
            message = f"there is no target `{target}` (known: {', '.join(TARGETS)})"
            self.sink.unknown_name_error("unknown-target", message, argument, TARGETS)
        return target if target in TARGETS else TARGETS[0]

    def _ops(self) -> tuple[str, ...] | None:
        one, many = self._argument("op"), self._argument("ops")
        if (one.value is None) == (many.value is None):
            if UNKNOWN is not one.value and UNKNOWN is not many.value:
                message = "give the op that the kernel implements, with either `op=` or `ops=`"
                self.sink.report("decorator-argument", message + ("" if one.value is None else ", not both"), many)
            return None
        items = [one] if many.value is None else self._list("a list of one op or more", many)
        ops: list[str | None] = []
        for item in items or ():
            op = self._text('the name of an op, such as "pto.tadd"', item)
            if op and op in ops:
                self.sink.report("decorator-argument", f"`{op}` is listed twice", item)
                continue
            ops.append(op)
            if op and is_schema(op) and self.unit == "cube":
                message = f'a cube kernel takes no schema: write "{definitions.op_name(op)}"'
                self.sink.report("operand-schema", message, item)
            elif op and is_schema(op) and has_regular_parameters(self.source):
                check_schema(item, [parameter.name for parameter in self.parameters], self.sink)
        return tuple(filter(None, ops)) if ops and all(ops) else None

    def _dtypes(self) -> tuple[Signature, ...] | None:
        argument = self._argument("dtypes")
        if argument.value is None:
            return (tuple(map(definitions.implied_pattern, self.parameters)),)
        rows = self._list("a list of one signature or more, such as `[(pto.f32, pto.f32)]`", argument)
        if rows and all(isinstance(row.value, TypePattern) for row in rows):
            message = "`dtypes` is a list of signatures, each a tuple with one type for each parameter"
            self.sink.report("decorator-argument", f"{message}: `[(pto.f32,)]`, not `[pto.f32]`", argument)
            return None
        signatures = [self._signature(row, alone=len(rows) == 1) for row in rows] if rows else []
        # Invalid signatures are dropped. Keeping one with unknown types would make search guess instances for it.
        return tuple(signature for signature in signatures if signature is not None) or None

    def _signature(self, row: Spanned, *, alone: bool) -> Signature | None:
        items, count = row.items(), len(self.parameters)
        if items is None:
            self.sink.expected("a tuple with one type for each parameter", row)
            return (UNKNOWN_PATTERN,) * count if row.value is UNKNOWN else None
        patterns = [self._pattern(item) for item in items]
        if not has_regular_parameters(self.source):
            return None
        if len(patterns) != count:
            names = ", ".join(parameter.name for parameter in self.parameters)
            message = f"expected one type for each parameter ({names}), found {len(patterns)} for {count}"
            # A cube kernel's signature may describe its op instead of its parameters, though it then never matches.
            self.sink.report("dtype-count", message, row, "warning" if self.unit == "cube" else "error")
            return tuple(patterns) if self.unit == "cube" else None
        for index, item in enumerate(items):
            if not definitions.matching_types(patterns[index], self.parameters[index]):
                # If there are other signatures, the kernel is still usable, so this is only a warning.
                diagnostic = self._unmatchable(patterns[index], item, index)
                self.sink.add(diagnostic._replace(severity="error" if alone else "warning"))
                if alone:
                    patterns[index] = UNKNOWN_PATTERN
        return tuple(patterns)

    def _unmatchable(self, pattern: TypePattern, item: Spanned, index: int) -> Diagnostic:
        """Why no operand can match this entry of a signature."""
        parameter, span, name = self.parameters[index], span_of(item.node, item.anchor), repr(pattern)
        if not definitions.matching_types(pattern, definitions.Parameter(parameter.name, "unknown", UNKNOWN)):
            message = f"there is no type `{name}`, so no operand matches it"
            diagnostic = unknown_name_error("dtype-mismatch", message, span, name, definitions.OPERAND_TYPES)
            return diagnostic._replace(fixes=())
        node = definitions.positional_parameters(self.source)[index]
        message = f"`{parameter.name}` is annotated with {show_value(parameter.annotation)}, so it cannot be `{name}`"
        related = (RelatedInfo("the annotation", span_of(node.annotation or node, item.anchor)),)
        return Diagnostic("dtype-mismatch", message, span, related=related)

    def _pattern(self, item: Spanned) -> TypePattern:
        if isinstance(item.value, TypePattern):
            return item.value
        self.sink.expected("a type, such as `pto.f32`, `pto.mask_b32`, `pto.AnyInt` or a `pto.TypeVar`", item)
        return UNKNOWN_PATTERN

    def _constraints(self) -> tuple[object, ...]:
        argument = self._argument("constraints")
        items = argument.items()
        if items is None:
            self.sink.expected("a list of functions for `constraints`", argument)
            return (UNKNOWN,)
        return tuple(map(self._constraint, items))

    def _constraint(self, item: Spanned) -> object:
        if callable(item.value):
            return item.value
        self.sink.expected("a function that says whether the kernel applies", item)
        return UNKNOWN

    def _templates(self, ops: tuple[str, ...] | None) -> dict[str, dict[str, str | None]] | None:
        argument = self._argument("templates")
        entries = [] if argument.value is None else argument.entries()
        if entries is None:
            self.sink.expected('a dict of slots, such as `{"core": {"pto.tadd": "vadd"}}`', argument)
            return None
        slots = {self._text("a slot's name", key, "template-entry"): self._slot(slot, ops) for key, slot in entries}
        return None if None in slots else {name: calls for name, calls in slots.items() if name}

    def _slot(self, slot: Spanned, ops: tuple[str, ...] | None) -> dict[str, str | None]:
        entries = slot.entries()
        if not entries:
            self.sink.expected("a dict from the kernel's ops to names of calls", slot, "template-entry")
        ops_by_name = {name: op for op in ops or () for name in (definitions.op_name(op), op)}
        calls: dict[str, str | None] = {}
        complete = bool(entries)
        for key, value in entries or ():
            op, call = self._text("the name of an op", key, "template-entry"), self._call(value)
            if op and ops and op not in ops_by_name:
                message = f"the kernel does not declare the op `{op}`"
                self.sink.unknown_name_error("template-entry", message, key, ops_by_name)
                op = None
            if op:
                calls[ops_by_name.get(op, op)] = call
            complete &= op is not None
        return calls if complete else dict.fromkeys(ops or ()) | calls

    def _call(self, entry: Spanned) -> str | None:
        name = self._text('the name of a call, such as "vadd"', entry, "template-entry")
        if name is None or (name in OPS and name not in _NOT_IN_SLOTS):
            return name
        if name in OPS:
            self.sink.report("template-entry", f"a slot cannot name `{name}`", entry)
        else:
            self.sink.unknown_name_error("unknown-op", f"`pto` has no operation `{name}`", entry, OPS)
        return None


def _head(function: ast.FunctionDef) -> Located:
    if function.decorator_list:
        return function.decorator_list[0]
    line, column = function.lineno, function.col_offset
    return ast.Pass(lineno=line, col_offset=column, end_lineno=line, end_col_offset=column + len("def"))
