"""Elementwise vector arithmetic, comparison and selection."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import UNSIGNED, Array
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, numeric_dtype, simulates
from vpto_lowering.simulator.registers import Mask, Vector, masked, merge_origins, select
from vpto_lowering.simulator.scalars import as_element

Compute = Callable[..., Array]


def _widened(compute: Compute) -> Compute:
    """Wrap `compute` to work in 64 bits and round once."""

    def rounded(first: Array, *others: Array) -> Array:
        wide = np.int64 if first.dtype.kind in "iu" else np.float64
        return compute(first.astype(wide), *[other.astype(wide) for other in others]).astype(first.dtype)

    return rounded


def _absolute(values: Array) -> Array:
    # The instruction that ptoas emits for a device has no unsigned variant.
    return np.abs(values.view(f"i{values.itemsize}")).view(values.dtype) if values.dtype.kind == "u" else np.abs(values)


def _leaky(values: Array, slope: Array) -> Array:
    return np.where(values >= 0, values, values * slope)


_ARITHMETIC: dict[str, Compute] = {
    "vabs": _absolute,
    "vneg": np.negative,
    "vrelu": lambda values: np.where(values > 0, values, values.dtype.type(0)),
    "vadd": np.add,
    "vadds": np.add,
    "vsub": np.subtract,
    "vmul": np.multiply,
    "vmuls": np.multiply,
    "vmax": np.maximum,
    "vmaxs": np.maximum,
    "vmin": np.minimum,
    "vmins": np.minimum,
    "vlrelu": _leaky,
    "vprelu": _leaky,
}
# Each with the position of the operand whose register the instruction overwrites.
_FUSED_OPS: dict[str, tuple[Compute, int]] = {
    "vmula": (_widened(lambda total, left, right: total + left * right), 0),
    "vmadd": (_widened(lambda total, factor, addend: total * factor + addend), 0),
    "vaxpy": (_widened(lambda scaled, addend, alpha: alpha * scaled + addend), 1),
}
_FLOAT_OPS: dict[str, Compute] = {"vexp": _widened(np.exp), "vln": _widened(np.log), "vsqrt": np.sqrt}
_BITWISE_OPS: dict[str, Compute] = {
    "vnot": np.invert,
    "vand": np.bitwise_and,
    "vor": np.bitwise_or,
    "vxor": np.bitwise_xor,
}
_COMPARISONS: dict[str, Compute] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def _masked_action(op: SimOp, compute: Compute) -> Action:
    """Return the action of a masked op whose other operands are vectors and, optionally, a final scalar."""
    dtype = op.operand_types[0].dtype

    def unary(value: Vector, mask: Mask) -> Vector:
        return masked(compute(value.data), value.origins, mask)

    def binary(left: Vector, right: Vector, mask: Mask) -> Vector:
        origins = left.origins if right.origins is None else merge_origins([left.origins, right.origins])
        return masked(compute(left.data, right.data), origins, mask)

    def with_scalar(value: Vector, scalar: Any, mask: Mask) -> Vector:
        return masked(compute(value.data, as_element(scalar, dtype)), value.origins, mask)

    def ternary(first: Vector, second: Vector, third: Any, mask: Mask) -> Vector:
        last = third if isinstance(third, Vector) else Vector(as_element(third, dtype))
        origins = merge_origins([first.origins, second.origins, last.origins])
        return masked(compute(first.data, second.data, last.data), origins, mask)

    if len(op.operands) == 3:
        return with_scalar if op.operand_types[1].kind == "scalar" else binary
    return unary if len(op.operands) == 2 else ternary


@simulates(*_ARITHMETIC)
def _arithmetic(op: SimOp, _: OpContext) -> Action:
    numeric_dtype(op)
    return _masked_action(op, _ARITHMETIC[op.mnemonic])


@simulates(*_FUSED_OPS)
def _fused(op: SimOp, ctx: OpContext) -> Action:
    numeric_dtype(op)
    compute, overwritten = _FUSED_OPS[op.mnemonic]
    fused = _masked_action(op, compute)

    def action(*operands: Any) -> Vector:
        result: Vector = fused(*operands)
        if (inactive := operands[-1].inactive(len(result.data))) is None:
            return result
        # ptoas emits the merging variant, which keeps these lanes, but the manual does not promise that.
        result.data[inactive] = operands[overwritten].data[inactive]
        return ctx.mark_unspecified(result, inactive, "does not specify its inactive lanes")

    return action


@simulates(*_FLOAT_OPS)
def _function(op: SimOp, _: OpContext) -> Action:
    if numeric_dtype(op).kind in "iu":
        raise not_simulated(f"`{op.name}` on integers, which the hardware lacks,")
    return _masked_action(op, _FLOAT_OPS[op.mnemonic])


def _truncated_quotient(dividend: Array, divisor: Array) -> Array:
    quotient: Array = np.sign(dividend) * np.sign(divisor) * (np.abs(dividend) // np.maximum(np.abs(divisor), 1))
    return quotient


@simulates("vdiv")
def _divide(op: SimOp, ctx: OpContext) -> Action:
    is_integer = numeric_dtype(op).kind in "iu"
    # ptoas 0.60 divides these integers in software.
    if is_integer and op.operand_types[0].element not in ("i16", "si16", "i32", "si32"):
        raise not_simulated(f"`{op.name}` on `{op.operand_types[0].element}`, which ptoas lacks,")
    divide = _widened(_truncated_quotient) if is_integer else np.divide

    def action(dividend: Vector, divisor: Vector, mask: Mask) -> Vector:
        result = masked(divide(dividend.data, divisor.data), merge_origins([dividend.origins, divisor.origins]), mask)
        if np.count_nonzero(divisor.data) == len(divisor.data):
            return result
        zeros = masked(divisor.data == 0, None, mask).data
        return ctx.mark_unspecified(result, zeros, "divides by zero", "zero-divisor")

    return action


@simulates(*_BITWISE_OPS)
def _bitwise(op: SimOp, _: OpContext) -> Action:
    dtype, compute = op.result_types[0].dtype, _BITWISE_OPS[op.mnemonic]
    if dtype.kind in "iu":
        return _masked_action(op, compute)
    bits = UNSIGNED[dtype.itemsize]
    return _masked_action(op, lambda *operands: compute(*(lanes.view(bits) for lanes in operands)).view(dtype))


@simulates("vshl", "vshr", "vshls", "vshrs")
def _shift(op: SimOp, ctx: OpContext) -> Action:
    dtype = op.result_types[0].dtype
    shift, width = np.left_shift if op.mnemonic.startswith("vshl") else np.right_shift, 8 * dtype.itemsize

    def by_lanes(value: Vector, counts: Vector, mask: Mask) -> Vector:
        result = Vector(shift(value.data, counts.data.astype(dtype)), merge_origins([value.origins, counts.origins]))
        out_of_range = counts.data.view(UNSIGNED[counts.data.itemsize]) >= width
        result = ctx.mark_unspecified(result, out_of_range, f"shifts by a count outside 0 to {width - 1}")
        return masked(result.data, result.origins, mask)

    def by_scalar(value: Vector, count: int, mask: Mask) -> Vector:
        if 0 <= count < width:
            return masked(shift(value.data, count), value.origins, mask)
        return by_lanes(value, Vector(np.full(len(value.data), count)), mask)

    return by_scalar if op.name.endswith("s") else by_lanes


@action_for("vmull")
def _widening_multiply(ctx: OpContext, left: Vector, right: Vector, mask: Mask) -> tuple[Vector, ...]:
    dtype = ctx.op.result_types[0].dtype
    product = left.data.astype(np.int64) * right.data.astype(np.int64)
    origins = merge_origins([left.origins, right.origins])
    return tuple(masked(half.astype(dtype), origins, mask) for half in (product, product >> 32))


@action_for("vaddc", "vsubc", "vaddcs", "vsubcs")
def _with_carry(ctx: OpContext, left: Vector, right: Vector, *masks: Mask) -> tuple[Vector, Mask]:
    dtype, subtracts = ctx.op.result_types[0].dtype, ctx.op.mnemonic.startswith("vsub")
    # Subtraction adds the complement, so a set carry means that there was no borrow.
    carry = masks[0].lanes(len(left.data)) if len(masks) == 2 else Vector(np.array(subtracts))
    addend = ~right.data if subtracts else right.data
    total = left.data.view(np.uint32).astype(np.int64) + addend.view(np.uint32) + carry.data
    origins = merge_origins([left.origins, right.origins, carry.origins])
    carry_out = Mask.from_lanes(masked(total >> 32 > 0, origins, masks[-1]))
    return masked(total.astype(dtype), origins, masks[-1]), carry_out


@simulates("vcmp", "vcmps")
def _compare(op: SimOp, _: OpContext) -> Action:
    numeric_dtype(op)
    compare = _masked_action(op, _COMPARISONS[op.attributes["cmp_mode"]])
    return lambda left, right, mask: Mask.from_lanes(compare(left, right, mask))


@simulates("vsel")
def _select(_op: SimOp, _: OpContext) -> Action:
    return select
