"""Finds `constexpr` tests of a valid shape in a kernel that also accepts tiles whose valid shape is dynamic."""

from collections.abc import Iterator

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.hir import Extents
from vpto_frontend.search.runner import InstanceRunner, Steps
from vpto_frontend.search.runs import BranchArm, InstanceRun, key_of
from vpto_frontend.search.space import Assignment, SearchVariable, unspecified_tiles


def dynamic_shape_warnings(runner: InstanceRunner, run: InstanceRun) -> Steps[tuple[list[Diagnostic], set[BranchArm]]]:
    """Compile the run's instance with dynamic valid shapes, and warn of each `constexpr` that then fails.

    Also return the arms that were analysed.
    """
    if not _may_test_valid_shape(runner, run):
        return [], set()
    warnings, known = [], set(map(key_of, run.info.diagnostics))
    arms: set[BranchArm] = set()
    for assignment in _accepted_dynamic_shapes(runner, run):
        dynamic = yield from runner.run(run.signature, assignment)
        arms.update((span, truth) for span, taken in dynamic.arms if taken is None for truth in (True, False))
        for error in dynamic.compiled.semantic.errors:
            resolved = dynamic.call_at(error) if error.code == "not-constant" and key_of(error) not in known else None
            if resolved and resolved.call.op.name == "constexpr":
                message = (
                    "this test cannot be compiled for a tile whose valid shape is known only at run time; "
                    "use a plain `if`, or add `pto.static_shape` to the kernel's `constraints`"
                )
                warnings.append(Diagnostic("dynamic-valid-shape", message, error.span, "warning", error.related))
    return warnings, arms


def _may_test_valid_shape(runner: InstanceRunner, run: InstanceRun) -> bool:
    """A cheap filter, so that most kernels need no further instance."""
    tests = [each for each in run.info.resolved_calls if each.call.op.name == "constexpr"]
    operands = (each.operand for each in run.info.expressions) if tests else ()
    if not any(isinstance(operand, Extents) and operand.attribute == "valid_shape" for operand in operands):
        return False
    # Dependences are not followed through procedures.
    if any(each.source is not runner.definition.source for each in run.info.expressions):
        return True
    return any("valid_shape" in runner.dependences(each.source).hints_for(each.node).names for each in tests)


def _accepted_dynamic_shapes(runner: InstanceRunner, run: InstanceRun) -> Iterator[Assignment]:
    """Make all the guessed tiles dynamic or, if the constraints reject that, each one that they allow."""
    variables = [SearchVariable("valid", name) for name in unspecified_tiles(run.signature)]
    together = {**run.assignment, **dict.fromkeys(variables, "dynamic")}
    if variables and runner.meets_constraints(run.signature, together):
        yield together
        return
    singly = ({**run.assignment, variable: "dynamic"} for variable in variables)
    yield from (assignment for assignment in singly if runner.meets_constraints(run.signature, assignment))
