"""Scalar arithmetic and conversion in MLIR's `arith` dialect, whose integers are signless."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from vpto_frontend import language
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Binary, Constant, Convert, Function, Value
from vpto_frontend.language import INDEX, ScalarType, bit_width, f32, i1, i32, i64, is_float, signless, wrap
from vpto_lowering.authoring.plan import NumberAttr, Operands, PlannedOp, SsaValue
from vpto_lowering.authoring.signs import SignAnalysis

CAST = "builtin.unrealized_conversion_cast"
_FLOAT, _SIGNED, _UNSIGNED = range(3)
# For each operator: the op for floats, for signed integers and for unsigned integers.
_ARITHMETIC = {
    "+": ("addf", "addi", "addi"),
    "-": ("subf", "subi", "subi"),
    "*": ("mulf", "muli", "muli"),
    "/": ("divf", "", ""),
    "//": ("", "floordivsi", "divui"),
    "%": ("", "", "remui"),
    "min": ("minimumf", "minsi", "minui"),
    "max": ("maximumf", "maxsi", "maxui"),
    "&": ("", "andi", "andi"),
    "|": ("", "ori", "ori"),
    "^": ("", "xori", "xori"),
    "<<": ("", "shli", "shli"),
    ">>": ("", "shrsi", "shrui"),
}
_PREDICATES = {
    "==": ("oeq", "eq", "eq"),
    "!=": ("une", "ne", "ne"),
    "<": ("olt", "slt", "ult"),
    "<=": ("ole", "sle", "ule"),
    ">": ("ogt", "sgt", "ugt"),
    ">=": ("oge", "sge", "uge"),
}


def _dtype(value: Value) -> ScalarType:
    assert isinstance(value.type, ScalarType)
    return value.type


def _is_unsigned_or_bool(dtype: ScalarType) -> bool:
    return dtype is i1 or language.is_unsigned(dtype)


class ScalarPlanner:
    """Plans constants and scalar ops. The walk extends it with the other nodes."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self.functions = functions
        self.values: dict[Value, SsaValue] = {}
        # For a signed or unsigned result of arithmetic, the signless value that it was cast from.
        self.signless_values: dict[Value, SsaValue] = {}
        self.operations: list[PlannedOp] = []
        # The ops that are hoisted to the start of the current function or strict scope.
        self.preamble: list[PlannedOp] = []
        self.hoisted: dict[Hashable, SsaValue] = {}

    @cached_property
    def signs(self) -> SignAnalysis:
        return SignAnalysis(self.functions)

    def hoist(self, key: Hashable, operation: PlannedOp) -> SsaValue:
        self.preamble.append(operation)
        self.hoisted[key] = operation.results[0]
        return operation.results[0]

    def constant(self, number: float, dtype: ScalarType, span: Span) -> SsaValue:
        # A float's `repr` tells 0.0 from -0.0, and makes a NaN equal to itself.
        key = (dtype, repr(float(number)) if is_float(dtype) else number)
        if key in self.hoisted:
            return self.hoisted[key]
        plain = signless(dtype)
        if plain is not dtype:
            bits = self.constant(number, plain, span)
            return self.hoist(key, PlannedOp(span, CAST, {"inputs": (bits,)}, [SsaValue(dtype)]))
        stored = float(number) if is_float(dtype) else bool(number) if dtype is i1 else wrap(int(number), dtype)
        attributes = {"value": NumberAttr(stored, dtype)}
        return self.hoist(key, PlannedOp(span, "arith.constant", {}, [SsaValue(dtype)], attributes))

    def signless(self, value: Value, span: Span) -> SsaValue:
        assert isinstance(value.type, ScalarType)
        plain = signless(value.type)
        if isinstance(value, Constant):
            return self.constant(value.known, plain, span)
        if plain is value.type:
            return self.values[value]
        return self.signless_values.get(value) or self.emit(span, CAST, {"inputs": (self.values[value],)}, plain)

    def emit(self, span: Span, name: str, operands: Operands, type_: ScalarType, **attributes: str) -> SsaValue:
        result = SsaValue(type_)
        self.operations.append(PlannedOp(span, name, operands, [result], attributes))
        return result

    def arith(
        self, span: Span, name: str, dtype: ScalarType, lhs: SsaValue, rhs: SsaValue, **attributes: str
    ) -> SsaValue:
        return self.emit(span, f"arith.{name}", {"lhs": lhs, "rhs": rhs}, dtype, **attributes)

    def scalar(self, node: Binary | Convert) -> None:
        bits = self.compute(node) if isinstance(node, Binary) else self.convert(node)
        result, type_ = bits, node.result.type
        assert isinstance(type_, ScalarType)
        if bits.type is not type_:
            self.signless_values[node.result], result = bits, self.emit(node.span, CAST, {"inputs": (bits,)}, type_)
        result.hint = result.hint or node.result.name
        self.values[node.result] = result

    def compute(self, node: Binary) -> SsaValue:
        span, operator, dtype = node.span, node.operator, _dtype(node.left)
        left, right, plain = self.signless(node.left, span), self.signless(node.right, span), signless(dtype)
        column = _FLOAT if is_float(dtype) else _UNSIGNED if _is_unsigned_or_bool(dtype) else _SIGNED
        if operator in _PREDICATES:
            name = "cmpf" if column == _FLOAT else "cmpi"
            return self.arith(span, name, i1, left, right, predicate=_PREDICATES[operator][column])
        divides_indices = operator in ("//", "%") and dtype is INDEX
        if divides_indices and self.signs.is_non_negative(node.left) and self.signs.is_non_negative(node.right):
            column = _UNSIGNED
        if operator == "%" and column == _SIGNED:
            # `remsi` takes the dividend's sign, and Python the divisor's.
            multiple = self.arith(span, "muli", plain, self.arith(span, "floordivsi", plain, left, right), right)
            return self.arith(span, "subi", plain, left, multiple)
        return self.arith(span, _ARITHMETIC[operator][column], plain, left, right)

    def convert(self, node: Convert) -> SsaValue:
        span, source, target = node.span, _dtype(node.source), _dtype(node.result)
        value = self.signless(node.source, span)
        if target is i1:
            name, predicate = ("cmpf", "une") if is_float(source) else ("cmpi", "ne")
            return self.arith(span, name, i1, value, self.constant(0, signless(source), span), predicate=predicate)
        index_to_float = source is INDEX and is_float(target)
        unsigned = self.signs.is_non_negative(node.source) if index_to_float else _is_unsigned_or_bool(source)
        for name, dtype in _casts(signless(source), signless(target), unsigned, language.is_unsigned(target)):
            value = self.emit(span, f"arith.{name}", {"in_": value}, dtype)
        return value


def _casts(
    source: ScalarType, target: ScalarType, from_unsigned: bool, to_unsigned: bool
) -> list[tuple[str, ScalarType]]:
    """Return the `arith` casts from one signless type to another, each with its result type."""

    def via(middle: ScalarType) -> list[tuple[str, ScalarType]]:
        return _casts(source, middle, from_unsigned, to_unsigned) + _casts(middle, target, from_unsigned, to_unsigned)

    if source is target:
        return []
    if source is INDEX:
        if is_float(target):
            widen = "index_castui" if from_unsigned else "index_cast"
            return [(widen, i64), *_casts(i64, target, from_unsigned, False)]
        return via(i32) if bit_width(target) < 32 else [("index_castui" if to_unsigned else "index_cast", target)]
    if target is INDEX:
        if is_float(source) or bit_width(source) < 32:
            return [*_casts(source, i64 if is_float(source) else i32, from_unsigned, False), ("index_cast", INDEX)]
        return [("index_castui" if from_unsigned and source is i32 else "index_cast", INDEX)]
    if is_float(source) and is_float(target):
        return [("extf", f32)] if target is f32 else [("truncf", target)] if source is f32 else via(f32)
    if is_float(source):
        return [("fptoui" if to_unsigned else "fptosi", target)]
    if is_float(target):
        return [("uitofp" if from_unsigned else "sitofp", target)]
    return [("trunci" if bit_width(source) > bit_width(target) else "extui" if from_unsigned else "extsi", target)]
