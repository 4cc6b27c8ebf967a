"""The shape of an op's record. Checking, lowering, editor features, stubs and the reference page all read it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from vpto_frontend.definitions import MISSING, Unit
from vpto_frontend.diagnostics import RelatedInfo, Span
from vpto_frontend.hir import Attribute, Constant, Emitter, Operand, OperandGroup, SemanticError, Type, Value, describe
from vpto_frontend.language import UNKNOWN_DTYPE, Option, ScalarType
from vpto_frontend.ops.elements import Element

PipeName = Literal["S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"]


class OperandConstraint:
    """What an argument or a result may be."""

    # Checked after the others, since it follows the element type that they bind.
    follows = False

    def text(self, call: Call | None = None) -> str:
        """As a signature shows it, with the types that `call` has bound."""
        raise NotImplementedError

    def resembles(self, operand: Operand) -> bool:
        """Whether the operand is of the right sort. It chooses among forms; `accept` checks the details."""
        raise NotImplementedError

    def expected(self, call: Call) -> str:
        """For "expected ..., found ..."."""
        return f"`{self.text(call)}`"

    def accept(self, operand: Any, call: Call) -> Operand:
        """Check an operand that `resembles`, and give it as lowering takes it."""
        return operand

    def lower(self, accepted: Any, call: Call) -> Sequence[OperandGroup]:
        """The IR operands for an accepted argument. An attribute goes into `call.attributes` instead."""
        return (accepted,)

    def type(self, call: Call) -> Type | None:
        """The one type that fits in `call`, if there is one. Every kind of result has it."""
        return None

    def check(self, operand: Operand, call: Call) -> Operand:
        call.checks += 1
        if not self.resembles(operand):
            raise self.mismatch(operand, call)
        return self.accept(operand, call)

    def mismatch(self, operand: Operand, call: Call, code: str = "argument-type") -> SemanticError:
        related: tuple[RelatedInfo, ...] = ()
        if isinstance(operand, Value) and operand.name:
            related = (RelatedInfo(f"`{operand.name}` comes from here", operand.span),)
        wanted = self.type(call)
        return call.expected(code, self.expected(call), describe(operand), related=related, expected_type=wanted)


class Param(NamedTuple):
    name: str
    constraint: OperandConstraint
    default: object = MISSING
    doc: str = ""
    keyword_only: bool = False
    aliases: tuple[str, ...] = ()
    # It takes all the remaining positional arguments, as a tuple.
    variadic: bool = False


Params = Mapping[str, OperandConstraint | Param]


class Overload(NamedTuple):
    """One way to call an op.

    By default it becomes one instruction, whose operands and attributes are its arguments, in order.
    """

    params: tuple[Param, ...]
    returns: tuple[OperandConstraint, ...] = ()
    # Checks across arguments. They run only when no argument is unknown.
    rules: tuple[Callable[[Call], None], ...] = ()
    # The instruction, where its name is not the op's.
    instruction: str | None = None
    # What the call becomes instead.
    lower: Callable[[Call], Operand] | None = None
    # For a call that may be answered at compile time. It also runs when arguments are unknown.
    evaluate: Callable[[Call], Operand] | None = None


class Op(NamedTuple):
    name: str
    summary: str
    overloads: tuple[Overload, ...]
    # The kind of kernel that may call it; None for both.
    unit: Unit | None = None
    # A vector kernel needs `advanced=True` to call it.
    advanced: bool = False
    pipe: PipeName | None = None
    # It only computes its result: it touches no memory or state, and cannot trap.
    pure: bool = False

    def __call__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError(f"pto.{self.name} can only be called inside a kernel or an inline procedure")


class Host(Protocol):
    """What a call may ask of the analysis that it is part of."""

    emitter: Emitter

    def expand(self, name: str, arguments: Sequence[Operand], span: Span) -> Operand:
        """Analyse the function `name` of `composed.py` in place."""

    def context_attribute(self, name: str, default: Operand, span: Span) -> Operand: ...


class Call:
    """One call, while it is checked and lowered."""

    def __init__(self, op: Op, overload: Overload, span: Span, host: Host) -> None:
        self.op = op
        self.overload = overload
        self.span = span
        self.host = host
        self.emitter = host.emitter
        self.arguments: dict[str, Any] = {}
        self.attributes: dict[str, Attribute] = {}
        # Each element variable's type, and the parameter and operand that bound it.
        self.elements: dict[str, tuple[ScalarType, str, Operand]] = {}
        # For each argument given: its operand before any conversion, and the nodes that compute it.
        self.written: dict[str, tuple[Operand, slice]] = {}
        # The one that is being checked or lowered.
        self.parameter = ""
        # How many checks it has come to. The search for instances prefers the guess that gets further.
        self.checks = 0

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def dtype(self, element: Element) -> ScalarType:
        if element.source is not None and element.derive is not None:
            source = self.dtype(element.source)
            return source if source is UNKNOWN_DTYPE else element.derive(source)
        return self.elements[element.name][0] if element.name in self.elements else UNKNOWN_DTYPE

    def bind(self, element: Element, dtype: ScalarType, operand: Operand, noun: str) -> None:
        """Give `element` the type that this argument has, or check that it has it already."""
        if dtype is UNKNOWN_DTYPE:
            return
        if element.name not in self.elements:
            if dtype not in element.allowed.members:
                message = f"`{self.op.name}` does not take {dtype} in `{self.parameter}`; it takes {element.allowed}"
                raise SemanticError("element-type", message, parameter=self.parameter, expected=element.allowed.ordered)
            self.elements[element.name] = (dtype, self.parameter, operand)
            return
        bound, parameter, origin = self.elements[element.name]
        if bound is not dtype:
            related = (RelatedInfo(f"{bound} comes from here", origin.span),) if isinstance(origin, Value) else ()
            wanted = f"a {noun} of {bound} to match `{parameter}`"
            raise self.expected(
                "type-mismatch", wanted, describe(operand), related=related, expected=[bound], found=[dtype]
            )

    def expected(self, code: str, wanted: str, found: str, /, **details: Any) -> SemanticError:
        message = f"`{self.op.name}`: expected {wanted} for `{self.parameter}`, found {found}"
        return SemanticError(code, message, parameter=self.parameter, **details)

    def require(
        self, holds: object, parameter: str, message: str, code: str = "instruction-rule", **details: Any
    ) -> None:
        self.checks += 1
        if not holds:
            raise SemanticError(code, f"`{self.op.name}`: {message}", parameter=parameter, **details)

    def derive(self, parameter: str, name: str, result_type: Type) -> Value:
        """The instruction `name` on one argument, placed as if the author had written it there."""
        value, (written, own) = self.arguments[parameter], self.written[parameter]
        result = self.emitter.query(self.span, name, [value], result_type)
        if value is written or isinstance(value, Constant):
            self.emitter.nodes.insert(own.stop, self.emitter.nodes.pop())
        return result

    def evaluate_first(self, parameter: str) -> None:
        """Move what computes one argument ahead of what computes the others."""
        nodes, own = self.emitter.nodes, self.written[parameter][1]
        first = min(other.start for _, other in self.written.values())
        nodes[first : own.stop] = nodes[own] + nodes[first : own.start]

    def result_types(self) -> list[Type]:
        return [type_ for kind in self.overload.returns if (type_ := kind.type(self)) is not None]

    def operands(self, *names: str) -> list[OperandGroup]:
        """The IR operands of the named arguments, or of all."""
        groups: list[OperandGroup] = []
        params: Sequence[Param] = self.overload.params
        if names:
            by_name = {param.name: param for param in params}
            params = [by_name[name] for name in names]
        for param in params:
            self.parameter = param.name
            groups += param.constraint.lower(self.arguments[param.name], self)
        return groups

    def emit(
        self,
        operands: Sequence[OperandGroup],
        attributes: Mapping[str, Attribute] | None = None,
        name: str | None = None,
    ) -> Operand:
        """Emit the form's instruction, and give its result, its tuple of results, or None."""
        name = name or self.overload.instruction or self.op.name
        results = self.emitter.instruction(
            self.span, name, operands, self.attributes | dict(attributes or {}), self.result_types()
        )
        return results[0] if len(results) == 1 else results or None


def signature(op: Op, overload: Overload, call: Call | None = None) -> str:
    """One form as an author would write it."""
    parts = [parameter_text(param, call) for param in overload.params]
    first_keyword = next((at for at, param in enumerate(overload.params) if param.keyword_only), None)
    if first_keyword is not None:
        parts.insert(first_keyword, "*")
    results = ", ".join(kind.text(call) for kind in overload.returns)
    arrow = f" -> ({results})" if len(overload.returns) > 1 else results and f" -> {results}"
    return f"{op.name}({', '.join(parts)}){arrow}"


def parameter_text(param: Param, call: Call | None = None) -> str:
    text = f"{'*' * param.variadic}{param.name}: {param.constraint.text(call)}"
    if isinstance(param.default, Option):
        return f"{text} = {type(param.default).__name__}.{param.default.name}"
    return text if param.default is MISSING else f"{text} = {param.default!r}"
