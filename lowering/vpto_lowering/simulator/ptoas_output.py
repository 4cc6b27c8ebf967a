"""Recognises the text that `ptoas --emit-vpto` prints, and decodes it with the meaning that it has on the hardware.

Lowered VPTO means what its source says. A few ops encode something else in ptoas, which the export compensates for.
"""

from collections.abc import Sequence
from typing import Any

from vpto_lowering.simulator.modules import operations_in
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.targets.ptoas_ops import is_expanded, restore_operand_order
from vpto_native import ir, simulation
from vpto_native.profiles import NEWEST, OLDEST, Profile, select_profile

_SATURATION_BIT = 48
_DEFAULT_FFTS_MODE = 2


def identify_ptoas(module: ir.Module, version: str | None) -> Profile | None:
    """Return the release that printed `module`, or None if ptoas has not. `version` is the option `from_ptoas`."""
    if version is None:
        return _detect(module)
    if version == "none":
        return None
    try:
        profile = select_profile(str(version)).profile
    except ValueError as error:
        raise ArgumentError(f"`from_ptoas`: {error}") from None
    if any(is_expanded(op.name) or _is_from_front_end(op) for op in operations_in(module.operation)):
        raise ArgumentError("`from_ptoas`: this is not the output of ptoas; to go through ptoas, use `via_ptoas`")
    return profile


def _is_from_front_end(op: Any) -> bool:
    return "pto.tilelang.instance" in op.attributes and "pto.kernel" not in op.attributes


def _detect(module: ir.Module) -> Profile | None:
    """The output of every release has the same attributes. Raises `ArgumentError` if it matters which it was."""
    if "pto.backend" not in module.operation.attributes:
        return None
    ops = operations_in(module.operation)
    if any(is_expanded(op.name) for op in ops):
        return None
    names = {op.name for op in ops}
    if names & {"pto.sync.set", "pto.sync.wait"} and not names & {"pto.set_intra_block", "pto.wait_intra_block"}:
        raise ArgumentError(
            f"`pto.sync.set` and `pto.sync.wait` mean different instructions in ptoas {OLDEST} and {NEWEST}; "
            "say which version printed this text with `--from-ptoas`, or `from_ptoas` in Python"
        )
    return NEWEST


def decode_output(*functions: Any, profile: Profile) -> simulation.Kernel:
    """Decode a kernel that this release printed. It rewrites the modules that hold `functions`."""
    ops = [op for function in functions for op in operations_in(function.parent)]
    signals = [op for op in ops if op.name == "pto.sync.set"]
    for op in ops:
        restore_operand_order(op)
        if op.name == "pto.set_ctrl" and _chooses_saturation(op.operands[0]):
            op.attributes["vpto.chooses_saturation"] = ir.UnitAttr.get(op.context)
        elif op.name == "pto.sync.wait":
            _take_mode(op, signals)
    return simulation.Kernel(*functions, from_ptoas="intra-block-ops" in profile.changes)


def _take_mode(wait: Any, signals: Sequence[Any]) -> None:
    """The instruction that waits has no FFTS mode: what it waits for depends on the mode of the signal."""
    event = _integer(wait, "event_id")
    matching = (op for op in signals if event is None or _integer(op, "event_id", event) == event)
    modes = {_integer(op, "ffts_mode", _DEFAULT_FFTS_MODE) for op in matching}
    if len(modes) > 1 and "ffts_mode" not in wait.attributes:
        raise ArgumentError("a `pto.sync.wait` for signals in several FFTS modes is not simulated")
    if len(modes) == 1:
        wait.attributes["ffts_mode"] = ir.Attribute.parse(f"{modes.pop()} : i32", wait.context)


def _integer(op: Any, attribute: str, absent: int | None = None) -> int | None:
    return int(op.attributes[attribute].value) if attribute in op.attributes else absent


def _chooses_saturation(word: Any) -> bool:
    """Whether a word for the control register has a saturation bit that does not come from reading the register.

    No source gives that bit's value at launch, so the simulator relies on it only where the kernel has chosen one.
    """
    while _constant(word) is None:
        if not isinstance(word, ir.OpResult) or len((op := word.owner.operation).operands) != 2:
            return False
        word, operand = op.operands[0], _constant(op.operands[1])
        if operand is None or op.name not in ("pto.sbitset0", "pto.sbitset1", "arith.andi", "arith.ori"):
            return False
        if op.name.startswith("pto.sbitset"):
            if operand == _SATURATION_BIT:
                return True
        elif operand >> _SATURATION_BIT & 1 == (op.name == "arith.ori"):
            return True
    return True


def _constant(value: Any) -> int | None:
    if isinstance(value, ir.OpResult) and (op := value.owner.operation).name == "arith.constant":
        return _integer(op, "value")
    return None
