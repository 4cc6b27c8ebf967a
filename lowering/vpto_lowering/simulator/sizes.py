"""Finds the sizes that the caller omitted, and the constants that the kernel divides them by or compares them with."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from vpto_lowering.simulator.arguments import Inputs, SizeKey
from vpto_lowering.simulator.formats import is_integer
from vpto_lowering.simulator.modules import Executable, operations_in
from vpto_lowering.simulator.scalars import integer_range
from vpto_native import ir

# A larger constant is a sentinel or an address, rather than a size.
LARGEST_SIZE = 1 << 16
_DIVISIONS = {f"arith.{name}" for name in ("divsi", "divui", "floordivsi", "ceildivsi", "ceildivui")}
_REMAINDERS = {"arith.remsi", "arith.remui"}
_RIGHT_SHIFTS = {"arith.shrsi", "arith.shrui"}
_COMPARISONS = {f"arith.{name}" for name in ("cmpi", "minsi", "minui", "maxsi", "maxui")}
_BRANCHES = {"scf.if", "scf.condition", "arith.select"}


@dataclass(eq=False)
class Size:
    """A search variable: an integer scalar, or an extent that several views or tiles share."""

    name: str
    keys: list[SizeKey]
    default: int
    minimum: int
    maximum: int
    # The loop steps and divisors that it meets, in its own units.
    divisors: set[int] = field(default_factory=set)
    # The values near which a condition changes.
    thresholds: set[int] = field(default_factory=set)
    bounds_loop: bool = False
    decides_branch: bool = False

    @property
    def unit(self) -> int:
        """The smallest size that is not ragged."""
        common = math.lcm(*self.divisors)
        return common if common <= LARGEST_SIZE else max(self.divisors)

    @property
    def affects_control(self) -> bool:
        return self.bounds_loop or self.decides_branch


class _Dependence(NamedTuple):
    """Says that a value is about `size / scale`, or counts up to that if it is an induction variable."""

    scale: Fraction
    is_induction: bool = False


def find_sizes(executable: Executable, inputs: Inputs) -> list[Size]:
    sizes = [*_scalars(inputs), *_extents(inputs)]
    by_key = {key: size for size in sizes for key in size.keys}
    for function in executable.functions if sizes else ():
        flow = _DataFlow()
        for value, (parameter, role, axis) in zip(_block_arguments(function, 0), executable.arguments, strict=True):
            if role != "stride" and (size := by_key.get((inputs.parameters[parameter].name, axis))):
                flow.dependences[value] = {size: _Dependence(Fraction(1))}
        for op in operations_in(function)[1:]:
            flow.visit(op)
    return sizes


def _scalars(inputs: Inputs) -> Iterator[Size]:
    for each in inputs.parameters:
        if each.name in inputs.drawn and is_integer(each.element):
            minimum, maximum = integer_range(each.element)
            maximum = min(maximum, inputs.maximums.get(each.name, maximum))
            yield Size(each.name, [(each.name, None)], inputs.drawn[each.name], minimum, maximum)


def _extents(inputs: Inputs) -> list[Size]:
    """Return the dynamic extents that nothing determines. Those that are equal by default stay equal."""
    kinds, given = {each.kind for each in inputs.parameters}, {each.kind for each in inputs.arrays}
    has_stated_view = any(each.kind == "view" and each.name in inputs.declared for each in inputs.parameters)
    sizes: dict[object, Size] = {}
    for parameter, (shape, extents) in inputs.omitted.items():
        if parameter.kind == "tile" and not given and shape == parameter.shape:
            attribute, static = "valid_shape", parameter.valid_shape
        elif parameter.kind == "view" and "view" not in given and "tile" not in kinds and not has_stated_view:
            attribute, static = "shape", parameter.shape
        else:
            continue
        for axis, extent in enumerate(extents):
            if static[axis] is None:
                maximum = extent if parameter.kind == "tile" else LARGEST_SIZE
                size = Size(f"{parameter.name}.{attribute}[{axis}]", [], extent, 0, maximum)
                sizes.setdefault((axis - len(extents), extent), size).keys.append((parameter.name, axis))
    return list(sizes.values())


class _DataFlow:
    """One forward pass, which follows each size through scalar arithmetic. Its results only guide a search."""

    def __init__(self) -> None:
        self.dependences: dict[Any, dict[Size, _Dependence]] = defaultdict(dict)
        self._constants: dict[Any, int] = {}
        # The constant factor of a product, such as the step `get_block_num() * 64`.
        self._factors: dict[Any, int] = {}

    def visit(self, op: Any) -> None:
        name = op.name
        if name == "arith.constant":
            if isinstance(attribute := op.attributes["value"], ir.IntegerAttr):
                self._constants[op.result] = attribute.value
            return
        is_scalar = name.startswith(("arith.", "builtin."))
        if not (is_scalar or name.startswith(("scf.", "func.")) or len(op.regions)):
            return
        operands = _as_list(op.operands)
        if name in _BRANCHES or name == "func.call":
            for value in operands if name == "func.call" else operands[:1]:
                for size in self.dependences[value]:
                    size.decides_branch = True
        if is_scalar:
            self._arithmetic(op, operands)
        elif name == "scf.for":
            self._loop(op, operands)
        elif name == "scf.yield":
            self._forward(operands, _as_list(op.parent.results))
        elif name != "scf.if":
            for region in range(len(op.regions)):
                self._forward(operands, _block_arguments(op, region))

    def _forward(self, sources: Sequence[Any], targets: Sequence[Any]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self.dependences[target] |= self.dependences[source]

    def _loop(self, op: Any, operands: list[Any]) -> None:
        (start, stop, step, *initial), (induction, *carried) = operands, _block_arguments(op, 0)
        for size, dependence in (self.dependences[start] | self.dependences[stop]).items():
            size.bounds_loop = True
            _add_divisor(size, dependence, self._factor(step))
            _add_threshold(size, dependence, self._constants.get(start, 0))
            self.dependences[induction][size] = dependence._replace(is_induction=True)
        self._forward(initial, carried)

    def _factor(self, value: Any) -> int:
        return self._constants.get(value, self._factors.get(value, 1))

    def _arithmetic(self, op: Any, operands: list[Any]) -> None:
        name, results = op.name, _as_list(op.results)
        found = {size: each for value in operands[::-1] for size, each in self.dependences[value].items()}
        if len(operands) == 1 and operands[0] in self._constants and len(results) == 1:
            self._constants[results[0]] = self._constants[operands[0]]
        if len(results) == 1 and (len(operands) == 1 or name == "arith.muli"):
            self._factors[results[0]] = math.prod(map(self._factor, operands)) % 2**64
        constants = [self._constants[value] for value in operands if value in self._constants]
        if len(operands) == 2 and constants:
            number, is_right = constants[0], operands[1] in self._constants
            if name in (*_RIGHT_SHIFTS, "arith.shli"):
                number = 1 << number % 64
            for size, dependence in found.items():
                if name in _COMPARISONS:
                    _add_threshold(size, dependence, number)
                elif name == "arith.andi":
                    _add_divisor(size, dependence, number + 1 if number > 0 and not number & number + 1 else -number)
                elif number > 0 and is_right and name in _DIVISIONS | _RIGHT_SHIFTS | _REMAINDERS:
                    _add_divisor(size, dependence, number)
                    if name not in _REMAINDERS:
                        found[size] = dependence._replace(scale=dependence.scale * number)
                elif number > 0 and name in ("arith.muli", "arith.shli"):
                    found[size] = dependence._replace(scale=dependence.scale / number)
        for result in results:
            self.dependences[result] = dict(found)


def _add_divisor(size: Size, dependence: _Dependence, number: int) -> None:
    if dependence.is_induction:
        _add_threshold(size, dependence, number)
    elif 1 < (divisor := (dependence.scale * number).numerator) <= LARGEST_SIZE:
        size.divisors.add(divisor)


def _add_threshold(size: Size, dependence: _Dependence, number: int) -> None:
    if abs(threshold := math.ceil(dependence.scale * number)) <= LARGEST_SIZE:
        size.thresholds.add(threshold)


def _block_arguments(op: Any, region: int) -> list[Any]:
    blocks = op.regions[region].blocks
    return _as_list(blocks[0].arguments) if len(blocks) else []


def _as_list(values: Any) -> list[Any]:
    return [values[index] for index in range(len(values))]
