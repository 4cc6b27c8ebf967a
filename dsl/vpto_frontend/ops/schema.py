"""The classes of an op definition. Checking, lowering, editor features, stubs and the reference page all use them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from vpto_frontend.definitions import MISSING, Unit
from vpto_frontend.diagnostics import RelatedInfo, Span
from vpto_frontend.dialect import PipeName
from vpto_frontend.hir import Constant, Emitter, Operand, SemanticError, TileSlice, Type, Value, describe, describe_type
from vpto_frontend.language import UNKNOWN_DTYPE, Option, ScalarType
from vpto_frontend.ops.elements import ElementVar


class Host(Protocol):
    """The services that semantic analysis provides to a call."""

    emitter: Emitter

    def expand(self, name: str, arguments: Sequence[Operand], span: Span) -> Operand:
        """Inline the function `name` of `composed.py` at the call."""

    def context_attribute(self, name: str, default: Operand, span: Span) -> Operand: ...


class Call:
    """The state of one call while it is checked and lowered."""

    def __init__(self, op: "Op", overload: "Overload", span: Span, host: Host, section: object = None) -> None:
        self.op = op
        self.overload = overload
        self.span = span
        self.host = host
        # The unit of the enclosing section, in a mixed kernel.
        self.section = section
        self.emitter = host.emitter
        self.arguments: dict[str, Any] = {}
        # Each element variable's type, and the parameter and operand that bound it.
        self.elements: dict[str, tuple[ScalarType, str, Operand]] = {}
        # For each argument given: its operand before any conversion, and the nodes that compute it.
        self.source_arguments: dict[str, tuple[Operand, slice]] = {}
        # The parameter that is being checked or lowered.
        self.parameter = ""
        # The number of checks run so far. Instance search prefers the instance that passes more of them.
        self.checks = 0

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def dtype(self, element: ElementVar) -> ScalarType:
        if element.source is not None and element.derive is not None:
            source = self.dtype(element.source)
            return source if source is UNKNOWN_DTYPE else element.derive(source)
        return self.elements[element.name][0] if element.name in self.elements else UNKNOWN_DTYPE

    def element_of(self, parameter: str) -> ScalarType:
        """Return the element type of a vector, a pointer, a tile or a tile slice."""
        argument = self.arguments[parameter]
        if isinstance(argument, TileSlice):
            argument = argument.tile
        dtype: ScalarType = argument.type.element_dtype
        return dtype

    def bind(self, element: ElementVar, dtype: ScalarType, operand: Operand, noun: str) -> None:
        """Bind `element` to this argument's type, or check that it is already bound to that type."""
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
            found = describe(operand)
            raise self.expected("type-mismatch", wanted, found, related=related, expected=[bound], found=[dtype])

    def expected(self, code: str, wanted: str, found: str, /, **details: Any) -> SemanticError:
        message = f"`{self.op.name}`: expected {wanted} for `{self.parameter}`, found {found}"
        return SemanticError(code, message, parameter=self.parameter, **details)

    def require(
        self, condition: object, parameter: str, message: str, code: str = "instruction-rule", **details: Any
    ) -> None:
        self.checks += 1
        if not condition:
            raise SemanticError(code, f"`{self.op.name}`: {message}", parameter=parameter, **details)

    def broadcast(self, parameter: str, result_type: Type) -> Value:
        """Emit `vbr` for a scalar argument, in the position that it would have if the user had written it there."""
        value, (written, own) = self.arguments[parameter], self.source_arguments[parameter]
        result = self.emitter.single_result(self.span, "vbr", result_type, value=value)
        if value is written or isinstance(value, Constant):
            self.emitter.nodes.insert(own.stop, self.emitter.nodes.pop())
        return result

    def evaluate_first(self, parameter: str) -> None:
        """Move the nodes that compute one argument before those of the other arguments."""
        nodes, own = self.emitter.nodes, self.source_arguments[parameter][1]
        first = min(other.start for _, other in self.source_arguments.values())
        nodes[first : own.stop] = nodes[own] + nodes[first : own.start]

    def result_types(self) -> list[Type]:
        return [type_ for result in self.overload.returns if (type_ := result.type(self)) is not None]

    def emit(self, name: str | None = None, /, **overrides: object) -> Operand:
        """Emit the overload's instruction, or `name`, and return its result, its tuple of results, or None.

        Each argument becomes the operands and attributes that its parameter names. `overrides` adds or replaces some.
        """
        arguments: dict[str, object] = {}
        for param in self.overload.params:
            self.parameter, targets = param.name, param.targets
            if targets and (lowered := param.constraint.lower(self.arguments[param.name], self)):
                if len(targets) == 1:  # The common case, which is much faster without `zip`.
                    (arguments[targets[0]],) = lowered
                else:
                    arguments.update(zip(targets, lowered, strict=True))
        arguments.update(overrides)
        name = name or self.overload.instruction or self.op.name
        results = self.emitter.instruction(self.span, name, self.result_types(), arguments)
        return results[0] if len(results) == 1 else results or None


class OperandConstraint:
    """A constraint on an argument or a result of an op."""

    # True if it depends on an element type that other arguments bind, so that it must be checked after them.
    checked_last = False
    # For the default `text`, `expected` and `matches_category`, in that order.
    label = ""
    description = ""
    accepted_types: tuple[type, ...] = ()

    def text(self, call: Call | None = None) -> str:
        """Return the text for a signature, with the types that `call` has bound."""
        return self.label

    def parts(self) -> Sequence["OperandConstraint"]:
        """Return the constraints on the alternatives of a union and the members of a tuple, or else only this one."""
        return (self,)

    def matches_category(self, operand: Operand) -> bool:
        """Return whether the operand is in the right category, for overload resolution. `accept` checks the details."""
        return isinstance(operand, Value) and isinstance(operand.type, self.accepted_types)

    def expected(self, call: Call) -> str:
        """Return the phrase for the "expected" part of a message."""
        wanted = self.type(call)
        return self.description if wanted is None else describe_type(wanted)

    def accept(self, operand: Any, call: Call) -> Operand:
        """Check an operand of the right category, and return it converted as `lower` needs it."""
        return operand

    def lower(self, accepted: Any, call: Call) -> Sequence[object]:
        """Return the operands or attributes for an accepted argument: one for each of `Param.targets`, or none."""
        return (accepted,)

    def type(self, call: Call) -> Type | None:
        """Return the only type that satisfies the constraint in `call`, if there is one. A result always has one."""
        return None

    def check(self, operand: Operand, call: Call) -> Operand:
        call.checks += 1
        if not self.matches_category(operand):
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
    # True if it takes all the remaining positional arguments, as a tuple.
    variadic: bool = False
    # The ODS names of the operands and attributes that it lowers to. `overload` defaults them to its own name.
    targets: tuple[str, ...] | None = None


Params = Mapping[str, OperandConstraint | Param]


class Overload(NamedTuple):
    """One signature of an op. By default, a call lowers to one instruction."""

    params: tuple[Param, ...]
    returns: tuple[OperandConstraint, ...] = ()
    # Checks across arguments. They run only when no argument is unknown.
    rules: tuple[Callable[[Call], None], ...] = ()
    # The instruction's name, if it differs from the op's.
    instruction: str | None = None
    # Replaces the default lowering.
    lower: Callable[[Call], Operand] | None = None
    # Evaluates the call at compile time. Unlike `lower`, it also runs when arguments are unknown.
    evaluate: Callable[[Call], Operand] | None = None
    # For completion: whether the element types that an incomplete call has bound so far can be used together.
    is_viable: Callable[[Call], bool] = lambda call: True


class Op(NamedTuple):
    name: str
    summary: str
    overloads: tuple[Overload, ...]
    # The kind of kernel that may call it, which a section of that unit counts as; None for all.
    unit: Unit | None = None
    # A vector kernel needs `advanced=True` to call it.
    advanced: bool = False
    # `define_op` takes these two from ODS. A pure op has no side effects and cannot trap.
    pipe: PipeName | None = None
    pure: bool = False

    def __call__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError(f"pto.{self.name} can only be called inside a kernel or an inline procedure")


def signature(op: Op, overload: Overload, call: Call | None = None) -> str:
    """Return an overload's signature as Python-like text."""
    parts = [parameter_text(param, call) for param in overload.params]
    first_keyword = next((at for at, param in enumerate(overload.params) if param.keyword_only), None)
    if first_keyword is not None:
        parts.insert(first_keyword, "*")
    results = ", ".join(result.text(call) for result in overload.returns)
    arrow = f" -> ({results})" if len(overload.returns) > 1 else results and f" -> {results}"
    return f"{op.name}({', '.join(parts)}){arrow}"


def parameter_text(param: Param, call: Call | None = None) -> str:
    text = f"{'*' * param.variadic}{param.name}: {param.constraint.text(call)}"
    if isinstance(param.default, Option):
        return f"{text} = {type(param.default).__name__}.{param.default.name}"
    return text if param.default is MISSING else f"{text} = {param.default!r}"
