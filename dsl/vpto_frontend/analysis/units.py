"""Which ops may be called where: a kernel of one unit, or a section of a mixed kernel, has only that unit's ops."""

from vpto_frontend.analysis.frame import Analysis
from vpto_frontend.definitions import DECORATORS, UNKNOWN, Unit
from vpto_frontend.ops import Op

# Both units have these. Every core runs the code outside the sections, so there they would act three times.
_PER_CORE = frozenset(
    {"set_flag", "wait_flag", "get_buf", "rls_buf", "mem_bar", "set_intra_block", "wait_intra_core", "store_scalar"}
)


def is_available(op: Op, unit: Unit) -> bool:
    """Whether code for `unit` may call `op`. The unit "mixed" is the code outside a mixed kernel's sections."""
    return op.unit in (None, unit) and not (unit == "mixed" and op.name in _PER_CORE)


def wrong_unit(analysis: Analysis, op: Op) -> str | None:
    """The message for a call of `op` in the code that is being analysed, if it may not be called there."""
    kernel, section = analysis.definition.unit if analysis.definition else None, analysis.section
    unit = section or kernel
    if unit is None or unit is UNKNOWN or is_available(op, unit):
        return None
    if section and op.unit == "mixed":
        return f"sections cannot be nested, and this is inside the {section} section"
    if section:
        return f'`{op.name}` belongs in `with pto.section("{op.unit}"):`, and this is the {section} section'
    if kernel == "mixed":
        place = f'`with pto.section("{op.unit}"):`' if op.unit else "a section"
        return f"`{op.name}` belongs in {place}, because every core runs the code outside the sections"
    assert op.unit
    return f"`{op.name}` belongs in a {op.unit} kernel (`@pto.{DECORATORS[op.unit]}`), and this is a {kernel} kernel"
