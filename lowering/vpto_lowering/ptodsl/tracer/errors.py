"""Describes an exception as JSON. If it comes from MLIR's verifier, it finds every invalid op."""

import re
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .hooks import Recorder
from .sources import Frame, Sources

_MAX_MESSAGE = 2000


def describe_exception(error: BaseException, sources: Sources, recorder: Recorder) -> list[dict[str, Any]]:
    # A context manager that finds its block unfinished raises in turn, and hides the cause.
    while error.__context__ and not error.__suppress_context__ and _is_raised_on_exit(error, sources):
        error = error.__context__
    stack = _user_stack(error, sources)
    if reports := getattr(error, "error_diagnostics", None):
        return _verifier_errors(error, reports, stack, sources, recorder)
    described: dict[str, Any] = {
        "type": type(error).__name__,
        "bases": [each.__name__ for each in type(error).__mro__],
        "message": _message(error),
        "stack": [sources.describe(frame) for frame in stack],
    }
    if isinstance(error, SyntaxError) and error.filename and error.lineno and sources.is_user_file(error.filename):
        described["message"] = error.msg
        described["stack"].insert(0, {"path": error.filename, "line": error.lineno})
        described["is_syntax"] = True
    elif name := _undefined_name(error):
        described["undefined"] = name
        if isinstance(error, NameError):
            frame = _frames(error)[-1]
            described["candidates"] = [*frame.f_locals, *frame.f_globals, *frame.f_builtins]
    elif isinstance(error, AttributeError) and error.name:
        described["attribute"] = error.name
        described["candidates"] = _public_names(error.obj)
    return [described]


def _undefined_name(error: BaseException | None) -> str | None:
    """Return the name whose absence caused the exception, if that is its cause."""
    while error is not None and not isinstance(error, NameError):
        error = error.__cause__
    quoted = re.search(r"'(\w+)'", str(error)) if error else None  # `UnboundLocalError` has no `name`.
    return quoted[1] if quoted else None


def _message(error: BaseException) -> str:
    try:
        return str(error)[:_MAX_MESSAGE]
    except Exception:
        return ""


def _public_names(value: object) -> list[str]:
    try:
        return [name for name in dir(value) if not name.startswith("_")]
    except Exception:
        return []


def _frames(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def _is_raised_on_exit(error: BaseException, sources: Sources) -> bool:
    assert error.__context__ is not None
    on_exit = any(frame.f_code.co_name == "__exit__" for frame in _frames(error))
    return on_exit and bool(_user_stack(error.__context__, sources))


def _user_stack(error: BaseException, sources: Sources) -> list[Frame]:
    stack, entry = [], error.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        if sources.is_user_file(code.co_filename):
            stack.append((code, entry.tb_lasti, entry.tb_lineno or code.co_firstlineno))
        entry = entry.tb_next
    return stack[::-1]


def _verifier_errors(
    error: BaseException, reports: Any, fallback: list[Frame], sources: Sources, recorder: Recorder
) -> list[dict[str, Any]]:
    def stack_at(location: object) -> list[dict[str, Any]]:
        index = recorder.stack_index(location)
        return [sources.describe(frame) for frame in (fallback if index is None else recorder.stacks[index])]

    def describe(report: Any) -> dict[str, Any]:
        notes = [each for each in report.notes if not each.message.startswith("see current operation")]
        return {
            "is_verifier": True,
            "message": report.message[:_MAX_MESSAGE],
            "stack": stack_at(report.location),
            "notes": [{"message": each.message[:_MAX_MESSAGE], "stack": stack_at(each.location)} for each in notes],
        }

    # The verifier stops at the first error in a function. The module was not returned, but the traceback holds it.
    values = (value for frame in reversed(_frames(error)) for value in frame.f_locals.values())
    module = next((each for each in values if type(each).__name__ == "Module" and hasattr(each, "operation")), None)
    try:
        found = list(_verify_each(module.operation, set())) if module is not None else []
    except (AttributeError, TypeError):
        found = []
    return [describe(report) for report in found or reports]


def _verify_each(op: Any, invalid_values: set[Any]) -> Iterator[Any]:
    """Yield the errors of the innermost invalid ops, but not of those that use an invalid op's result."""
    children = [child.operation for region in op.regions for block in region.blocks for child in block.operations]
    nested = [report for child in children for report in _verify_each(child, invalid_values)]
    yield from nested
    if nested or any(operand in invalid_values for operand in op.operands):
        invalid_values.update(op.results)
        return
    try:
        op.verify()
    except Exception as error:
        invalid_values.update(op.results)
        yield from getattr(error, "error_diagnostics", ())
