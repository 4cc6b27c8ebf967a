"""Ops that read the core's ID, and access its control register."""

from vpto_lowering.simulator.ops.table import Action, OpContext, SimOp, action_for, simulates
from vpto_lowering.simulator.scalars import wrapping

# Two fields of the control register, and the settings that they hold by number.
ATOMIC_TYPE_SHIFT, ATOMIC_TYPES = 6, ("none", "f32", "f16", "s16", "s32", "s8", "bf16")
ATOMIC_KIND_SHIFT, ATOMIC_KINDS = 9, ("add", "max", "min")
_ID_FIELDS = {
    "get_block_idx": "block",
    "get_block_num": "blocks",
    "get_subblock_idx": "subblock",
    "get_subblock_num": "subblocks",
}


@simulates(*_ID_FIELDS)
def _core_id(op: SimOp, ctx: OpContext) -> Action:
    return lambda: getattr(ctx.core.core_id, _ID_FIELDS[op.mnemonic])


@simulates("get_ctrl")
def _get_control(_: SimOp, ctx: OpContext) -> Action:
    return lambda: ctx.core.config.control


@action_for("set_ctrl")
def _set_control(ctx: OpContext, control: int) -> None:
    ctx.core.config = ctx.core.config._replace(control=control)


@simulates(*(f"set_atomic_{setting}" for setting in (*ATOMIC_KINDS, *ATOMIC_TYPES)))
def _set_atomic(op: SimOp, ctx: OpContext) -> Action:
    setting = op.mnemonic.removeprefix("set_atomic_")
    if setting in ATOMIC_KINDS:
        field, value = 3 << ATOMIC_KIND_SHIFT, ATOMIC_KINDS.index(setting) << ATOMIC_KIND_SHIFT
    else:
        field, value = 7 << ATOMIC_TYPE_SHIFT, ATOMIC_TYPES.index(setting) << ATOMIC_TYPE_SHIFT
    return lambda: _set_control(ctx, ctx.core.config.control & ~field | value)


@simulates("sbitset0", "sbitset1")
def _change_bit(op: SimOp, _: OpContext) -> Action:
    wrap = wrapping(op.result_types[0])
    if op.mnemonic == "sbitset1":
        return lambda word, bit: wrap(word | 1 << bit % 64)
    return lambda word, bit: wrap(word & ~(1 << bit % 64))
