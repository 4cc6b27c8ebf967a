"""Explains which kernel ptoas would select for an op and its operands, and why the others are rejected."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from posixpath import dirname
from typing import TYPE_CHECKING

from vpto_frontend.definitions import (
    TARGETS,
    ExpansionRequest,
    KernelDefinition,
    match_op,
    op_name,
    rank_candidates,
    read_operand,
)
from vpto_frontend.diagnostics import closest_matches
from vpto_lsp.ide.model import Json, Location, RequestError, Search, SelectionCandidate
from vpto_lsp.index.files import is_within
from vpto_lsp.workspace.state import Workspace

if TYPE_CHECKING:
    from vpto_lsp.ide.state import Ide

_SHAPE = r"(?:\d+|\?)(?:x(?:\d+|\?))*"
_OPERAND = re.compile(rf"(\w+)(?:=(-?\d+)|:({_SHAPE})(?:/({_SHAPE}))?(?::(\w+))?)?", re.ASCII)
OPERAND_SYNTAX = (
    "f32 or i32=4 for a scalar; f32:16x64, f32:16x64/16x48 (with a valid shape) or f16:16x16:mat for a tile; "
    "f32:1x1x1x16x64:gm for a view; or one JSON object as ptoas writes it"
)
_SELECTED = "its types and constraints fit, and no other matching kernel has as high a priority"
_UNDECIDED = "it may apply, but that depends on something that cannot be known without running the file"


def select(
    ide: Ide, beside: str | None, op: str, operands: Sequence[str], attributes: object
) -> Search[list[SelectionCandidate]]:
    yield from ide.refresh_index(beside)
    paths = yield from ide.import_graph().kernel_files()
    if beside is None:
        paths = [path for path in paths if path in ide.buffers or is_within(path, ide.roots)]
    else:
        paths = [path for path in paths if dirname(path) == dirname(beside)]
    for path in paths:
        ide.module(path)  # Evaluation is the slow part, so it is done a file at a time.
        yield
    return explain_selection(ide.workspace, paths, op, operands, attributes)


def explain_selection(
    workspace: Workspace, paths: Iterable[str], op: str, operands: Sequence[str], attributes: object
) -> list[SelectionCandidate]:
    """Return a candidate for each kernel that implements the op, the selected one first."""
    kernels = _kernels(workspace, paths)
    declared = {op_name(name) for kernel in kernels for name in kernel.ops or ()}
    op = op if op in declared or f"pto.{op}" not in declared else f"pto.{op}"
    if op not in declared:
        nearest = closest_matches(op, declared)
        raise RequestError(f"no kernel implements `{op}`" + (f"; did you mean `{nearest[0]}`?" if nearest else ""))
    request = _request(op, operands, attributes)
    instances = {kernel: request.instance(kernel) for kernel in kernels if kernel.ops and match_op(kernel, op)}
    outcomes = {kernel: (False, _operand_mismatch(kernel)) for kernel in instances}
    for outcome in rank_candidates((kernel, instance) for kernel, instance in instances.items() if instance):
        undecided = outcome.constraint_result is not None and outcome.constraint_result.outcome == "unknown"
        reason = outcome.reason or (_UNDECIDED if undecided else _SELECTED)
        outcomes[outcome.definition] = outcome.status == "selected" and not undecided, reason
    candidates = [SelectionCandidate(one.name, kernels[one], one.priority, *outcomes[one]) for one in outcomes]
    return sorted(candidates, key=lambda one: (not one.selected, -one.priority, one.location))


def _operand_mismatch(kernel: KernelDefinition) -> str:
    return f"it takes ({', '.join(f'{one.name}: {one.kind}' for one in kernel.parameters)})"


def _kernels(workspace: Workspace, paths: Iterable[str]) -> dict[KernelDefinition, Location]:
    return {
        declaration.definition: location
        for path in paths
        for declaration in workspace.module(path).declarations
        if isinstance(declaration.definition, KernelDefinition) and not declaration.in_uncalled_function
        if (location := workspace.locate(declaration.span))
    }


def _request(op: str, operands: Sequence[str], attributes: object) -> ExpansionRequest:
    if not isinstance(attributes, dict | None):
        raise RequestError("the op's attributes must be a JSON object")
    read = []
    for text in operands:
        try:
            read.append(read_operand(_specification(text)))
        except (TypeError, ValueError, RecursionError) as error:
            raise RequestError(f"operand `{text[:80]}`: {error}") from None
    return ExpansionRequest(TARGETS[0], op, read, attributes or {})


def _specification(text: str) -> Json:
    if text.lstrip().startswith("{"):
        return dict(json.loads(text))
    match = _OPERAND.fullmatch(text)
    if match is None:
        raise ValueError(f"expected {OPERAND_SYNTAX}")
    dtype, value, shape, valid, space = match.groups()
    if shape is None:
        return {"kind": "scalar", "dtype": dtype, "value": value}
    space = (space or "ub").lower()
    extents = {"shape": _extents(shape), "valid_shape": _extents(valid or shape)}
    return {"kind": "view" if space == "gm" else "tile", "dtype": dtype, "memory_space": space, **extents}


def _extents(text: str) -> list[int | None]:
    return [None if extent == "?" else int(extent) for extent in text.split("x")]
