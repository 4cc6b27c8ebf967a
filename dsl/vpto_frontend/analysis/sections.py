"""`with pto.section(...)`: the code of a mixed kernel that only the cube core, or only the vector cores, run."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from vpto_frontend.analysis.arguments import evaluate_arguments
from vpto_frontend.analysis.frame import Frame, SectionUnit
from vpto_frontend.analysis.op_calls import call_op
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.ops import OPS

_UNITS: tuple[SectionUnit, ...] = ("cube", "vector")


def section_unit(frame: Frame, call: ast.Call) -> SectionUnit:
    """Check the arguments of `pto.section(...)`, and return the unit that they name."""
    arguments = evaluate_arguments(frame, call)
    named = None if arguments is None else call_op(frame, OPS["section"], call, arguments)
    return next((unit for unit in _UNITS if unit == named), UNKNOWN)


def literal_unit(call: ast.Call) -> SectionUnit:
    """The unit of `pto.section(...)`, if it is written as a literal."""
    given = [it.value for it in (*call.args, *(each.value for each in call.keywords)) if isinstance(it, ast.Constant)]
    return next((unit for unit in _UNITS if given == [unit]), UNKNOWN)


@contextmanager
def inside(frame: Frame, unit: SectionUnit | None) -> Iterator[None]:
    """Analyse code as part of a section. UNKNOWN is for code that may be in any, if the kernel has sections."""
    analysis, outer = frame.analysis, frame.analysis.section
    if unit is not UNKNOWN or analysis.definition is None or analysis.definition.unit == "mixed":
        analysis.section = unit
    try:
        yield
    finally:
        analysis.section = outer
