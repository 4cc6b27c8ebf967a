"""Describes an exception as JSON. If it comes from MLIR's verifier, it finds every invalid op."""

import ast
import inspect
import re
import traceback
from collections.abc import Iterator
from types import FrameType, FunctionType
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
    if statement := _statement_being_rewritten(error, sources):
        described["stack"].insert(0, statement)
        described["is_from_rewriting"] = True
    if (frames := _frames(error)) and not sources.is_user_file(frames[-1].f_code.co_filename):
        described["raised_in"] = f"{frames[-1].f_globals.get('__name__')}.{frames[-1].f_code.co_name}"
    described["is_raised_on_exit"] = any(frame.f_code.co_name == "__exit__" for frame in _frames(error))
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


def _statement_being_rewritten(error: BaseException, sources: Sources) -> dict[str, Any] | None:
    """ptodsl's errors about a function's syntax tree have no position, but their frames hold the statement."""
    line = None
    for frame in reversed(_frames(error)):
        if sources.is_user_file(frame.f_code.co_filename):
            break
        values = list(frame.f_locals.values())
        lines = (getattr(each, "lineno", None) for each in values if issubclass(type(each), ast.stmt))
        line = line or next(filter(None, lines), None)
        for function in (each for each in values if line and type(each) is FunctionType):
            code = inspect.unwrap(function).__code__
            if line and sources.is_user_file(code.co_filename):
                return {"path": code.co_filename, "line": code.co_firstlineno + line - 1}
    return None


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

    def describe(report: Any, cause: object) -> dict[str, Any]:
        notes = [each for each in report.notes if not each.message.startswith("see current operation")]
        return {
            "is_verifier": True,
            "message": report.message[:_MAX_MESSAGE],
            "stack": stack_at(report.location),
            "cause": [] if recorder.stack_index(cause) is None else stack_at(cause),
            "notes": [{"message": each.message[:_MAX_MESSAGE], "stack": stack_at(each.location)} for each in notes],
        }

    # The verifier stops at the first error in a function. The module was not returned, but the traceback holds it.
    values = (value for frame in reversed(_frames(error)) for value in frame.f_locals.values())
    module = next((each for each in values if type(each).__name__ == "Module" and hasattr(each, "operation")), None)
    try:
        found = list(_verify_each(module.operation, set())) if module is not None else []
    except (AttributeError, TypeError):
        found = []
    return [describe(*each) for each in found or [(report, None) for report in reports]]


def _verify_each(op: Any, invalid_values: set[Any]) -> Iterator[tuple[Any, object]]:
    """Yield the errors of the innermost invalid ops, but not of those that use an invalid op's result.

    Each comes with the location of the op that has caused it, if that is another.
    """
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
        yield from ((report, _mistyped_result(op)) for report in getattr(error, "error_diagnostics", ()))


def _mistyped_result(op: Any) -> object:
    """Return the location of a value that a region of the op yields, and that lacks the type of its result."""
    blocks = [list(block.operations) for region in op.regions for block in region.blocks]
    for yielded in (block[-1].operands for block in blocks if block and len(block[-1].operands) == len(op.results)):
        for value, result in zip(yielded, op.results, strict=True):
            if value.type != result.type:
                return getattr(value.owner, "location", None)
    return None
