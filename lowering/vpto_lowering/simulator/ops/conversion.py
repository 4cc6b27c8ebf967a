"""Conversions between element types."""

from collections.abc import Callable

import numpy as np

from vpto_frontend.dialect import allowed_words, vcvt_options
from vpto_lowering.simulator import formats
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import DTYPES, PAIRED, ROUNDINGS, decode, encode_float, encode_integer, is_integer
from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.registers import Mask, Vector, active_lanes, masked, merge_origins, spread

_CAST_BY_NUMPY = {"f32", "f16", "bf16", "i32", "si32", "i16", "si16"}


def _mode(op: SimOp, attribute: str, default: str) -> str:
    """Return a mode attribute without its optional prefix: `Z` for `ROUND_Z`, and `ODD` for `PART_ODD`."""
    return str(op.attributes.get(attribute, default)).rpartition("_")[2]


def _rounding(op: SimOp, attribute: str) -> str:
    if (mode := _mode(op, attribute, "R")) not in ROUNDINGS:
        raise not_simulated(f"rounding mode `{mode}`")
    return mode


def _converter(op: SimOp, ctx: OpContext) -> Callable[[Vector], Vector]:
    """Return a function that converts lane values. The caller selects the source lanes and places the results."""
    source, target = op.operand_types[0].element, op.result_types[0].element
    rounding, saturating = _rounding(op, "rnd"), _mode(op, "sat", "SAT") in ("SAT", "ENABLE")

    def between_integers(value: Vector) -> Vector:
        limits = np.iinfo(DTYPES[target])
        values = value.data.astype(np.int64).clip(limits.min, limits.max) if saturating else value.data
        return Vector(values.astype(DTYPES[target]), value.origins)

    def to_integer(value: Vector) -> Vector:
        data, overflowed = encode_integer(decode(value.data, source), target, rounding, saturating)
        result = Vector(data, value.origins)
        reason = f"overflows `{target}` without saturating"
        return result if saturating else ctx.mark_unspecified(result, overflowed, reason)

    def to_float(value: Vector) -> Vector:
        numbers, origins = decode(value.data, source), value.origins
        if saturating and "sat" in op.attributes:
            numbers = formats.saturate(numbers, target)
        if origins is not None and (source in PAIRED or target in PAIRED):
            origins = origins.repeat(2) if source in PAIRED else origins.reshape(-1, 2).max(1)
        return Vector(encode_float(numbers, target, rounding), origins)

    def to_nearest_float(value: Vector) -> Vector:
        data = value.data.astype(DTYPES[target])
        in_range = "sat" not in op.attributes or np.count_nonzero(np.isfinite(data)) == len(data)
        return Vector(data, value.origins) if in_range else to_float(value)

    if rounding == "R" and {source, target} <= _CAST_BY_NUMPY and not is_integer(target):
        return to_nearest_float
    if not is_integer(target):
        return to_float
    return between_integers if is_integer(source) else to_integer


@simulates("vcvt")
def _convert(op: SimOp, ctx: OpContext) -> Action:
    source, target = op.operand_types[0], op.result_types[0]
    convert, options = _converter(op, ctx), vcvt_options(source.element, target.element)
    if options is None:
        raise not_simulated(f"a conversion from `{source.element}` to `{target.element}`")
    if "part" not in options:
        return lambda value, mask: convert(active_lanes(value, mask))
    # There is one part for each of the narrow lanes that correspond to a wide lane.
    part, ratio = options["part"].index(_mode(op, "part", "EVEN")), len(options["part"])
    narrows = target.lanes > source.lanes

    def action(value: Vector, mask: Mask) -> Vector:
        active = active_lanes(value, mask)
        if narrows:
            return convert(active).rearrange(lambda lanes: spread(lanes, ratio, part))
        return convert(active.rearrange(lambda lanes: lanes[part::ratio]))

    return action


@action_for("vmulscvt")
def _scale_and_convert(ctx: OpContext, value: Vector, scale: float, mask: Mask) -> Vector:
    products = value.data.astype(np.float64) * np.float32(scale)
    result = masked(encode_float(products, "f16", _rounding(ctx.op, "rnd")), value.origins, mask)
    # It has no `sat`, and the manual does not say whether it saturates.
    overflowed = np.isinf(result.data) & np.isfinite(products)
    result = ctx.mark_unspecified(result, overflowed, "overflows `f16`")
    return result.rearrange(lambda lanes: spread(lanes, 2, int(_mode(ctx.op, "part", "EVEN") == "ODD")))


@simulates("vtrc")
def _round(op: SimOp, _: OpContext) -> Action:
    dtype, rounded = op.result_types[0].dtype, ROUNDINGS[_rounding(op, "round_mode")]
    return lambda value, mask: masked(rounded(value.data.astype(np.float32)).astype(dtype), value.origins, mask)


@simulates("vexpdif")
def _exponential_of_difference(op: SimOp, _: OpContext) -> Action:
    part = allowed_words("vexpdif", "part").index(_mode(op, "part", "EVEN"))
    chosen = slice(part, None, 2) if op.operand_types[0].element == "f16" else slice(None)

    def action(value: Vector, maximum: Vector, mask: Mask) -> Vector:
        difference = value.data.astype(np.float32) - maximum.data.astype(np.float32)
        powers = np.exp(difference, dtype=np.float64).astype(np.float32)
        result = masked(powers, merge_origins([value.origins, maximum.origins]), mask)
        return result.rearrange(lambda lanes: lanes[chosen].copy())

    return action


@simulates("vbitcast")
def _bitcast(op: SimOp, _: OpContext) -> Action:
    dtype = op.result_types[0].dtype
    return lambda value: value.bitcast(dtype)
