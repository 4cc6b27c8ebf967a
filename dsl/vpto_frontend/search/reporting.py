"""Decides which diagnostics are caused by the user's code, and not by a guess.

A diagnostic that depends on no guess is reported as it is. Any other is an error only if no instance avoids it, that
is, reaches its line and reports nothing there. If only instances of other signatures avoid it, the kernel declares more
than it supports, which is a warning.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from vpto_frontend.definitions import Instance, format_signature, op_name
from vpto_frontend.diagnostics import Diagnostic, Severity
from vpto_frontend.hir import format_shape
from vpto_frontend.language import MemorySpace, TileConfig, TileSpecialization
from vpto_frontend.search.goals import Goal
from vpto_frontend.search.runs import DiagnosticKey, InstanceRun, key_of
from vpto_frontend.search.signatures import DeclaredSignature

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info", "hint")
# How many signatures a message names.
_MAX_LISTED = 3


class _SignatureDiagnostic(NamedTuple):
    diagnostic: Diagnostic
    signature: DeclaredSignature
    # A run that has the diagnostic, if it depends on a guess.
    example: InstanceRun | None = None


def reportable_diagnostics(goals: Sequence[Goal], *, final: bool) -> list[Diagnostic]:
    """Return the diagnostics to report. Until the search is `final`, omit any that a later instance could retract."""
    runs = [goal.best for goal in goals if goal.best]
    by_key: dict[DiagnosticKey, list[_SignatureDiagnostic]] = {}
    for goal in goals:
        for each in _unavoidable(goal, runs) if final else _definite(goal):
            by_key.setdefault(key_of(each.diagnostic), []).append(each)
    signatures = [goal.signature for goal in goals if goal.arm is None and not goal.excluded]
    # It is unknown which signatures take an unresolved branch, so a diagnostic under one must hold for all of them.
    for key in {key for goal in goals for key in goal.under_unresolved_branch if key in by_key}:
        affected = {each.signature for each in by_key[key] if not each.signature.is_generic}
        if not (final and affected.issuperset(signatures)):
            del by_key[key]
    return [_merge(duplicates, signatures, runs) for duplicates in by_key.values()]


def _definite(goal: Goal) -> Iterator[_SignatureDiagnostic]:
    # The run with nothing guessed comes first, since its messages are true of every instance.
    stated = goal.stated.info.diagnostics if goal.stated else []
    for diagnostic in stated + (goal.best.compiled.diagnostics if goal.best else []):
        if key_of(diagnostic) in goal.definite or goal.best is None:
            yield _SignatureDiagnostic(diagnostic, goal.signature)


def _unavoidable(goal: Goal, runs: list[InstanceRun]) -> Iterator[_SignatureDiagnostic]:
    signature, best, stated = goal.signature, goal.best, goal.stated
    own = [run for run in runs if signature.covers(run.instance)]
    yield from _definite(goal)
    if best is None:
        return
    for each in stated.info.diagnostics if stated else ():
        if stated and key_of(each) not in goal.definite and not stated.is_avoided_by(each, own):
            yield _SignatureDiagnostic(_downgrade(each) if stated.is_avoided_by(each, runs) else each, signature)
    for error in best.semantic_errors + best.native_errors:
        if key_of(error) in goal.definite:
            continue
        avoided = best.is_avoided_by(error, runs)
        if key_of(error) in goal.inconclusive or (avoided and (goal.arm or best.is_avoided_by(error, own))):
            return  # The guess was bad, so the later diagnostics prove nothing.
        underspecified = signature.is_generic or key_of(error) in goal.attribute_dependent
        yield _SignatureDiagnostic(_downgrade(error) if avoided and underspecified else error, signature, best)
    for warning in best.compiled.native_diagnostics:
        if warning.severity != "error" and key_of(warning) not in goal.avoidable_warnings:
            yield _SignatureDiagnostic(warning, signature, best if signature.is_generic else None)


def _downgrade(diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic._replace(severity="warning") if diagnostic.severity == "error" else diagnostic


def _merge(
    duplicates: list[_SignatureDiagnostic], signatures: list[DeclaredSignature], runs: list[InstanceRun]
) -> Diagnostic:
    """Merge the copies of one diagnostic. Unless it holds for every instance, its message says for which it does."""
    diagnostic, _, example = min(duplicates, key=lambda each: _SEVERITIES.index(each.diagnostic.severity))
    affected = list(dict.fromkeys(each.signature for each in duplicates))
    scope = [] if len(affected) >= len(signatures) else [f"for {format_signatures(affected, signatures)}"]
    if example and (example.signature.is_generic or example.assignment):
        scope.append(f"in every instance tried, such as {format_instance(example.instance)}")
    if not scope:
        return diagnostic
    # A fix for some instances could break the others that reach the same line.
    others = (run for run in runs if run.signature not in affected)
    shared = any(run.reaches(diagnostic.span, native=False) for run in others)
    message = f"{diagnostic.message} [{'; '.join(scope)}]"
    return diagnostic._replace(message=message, fixes=() if shared else diagnostic.fixes)


def format_instance(instance: Instance) -> str:
    """Describe an instance, as in `pto.tadd (f32, f32, f32) 16x128`."""
    tiles = {name: _format_tile(tile) for name, tile in instance.tiles.items()}
    all_equal = len(set(tiles.values())) == 1
    details = list(tiles.values())[:1] if all_equal else [f"{name}: {tile}" for name, tile in tiles.items()]
    details += [f"{name}={value!r}" for name, value in (instance.context_attrs or {}).items()]
    types = format_signature(instance.dtypes) if instance.dtypes else ""
    parts = op_name(instance.op or ""), types, ", ".join(details)
    return " ".join(filter(None, parts)) or "any instance"


def format_signatures(subset: Sequence[DeclaredSignature], signatures: Sequence[DeclaredSignature]) -> str:
    """Describe a subset of a kernel's signatures. The op, or the types, are omitted where that is unambiguous."""
    ops, patterns = {signature.given.op for signature in subset}, {signature.patterns for signature in subset}
    declared = [signature for signature in signatures if not signature.pin]
    by_op = sum(signature.given.op in ops for signature in declared) == len(subset)
    by_types = sum(signature.patterns in patterns for signature in declared) == len(subset)

    def name(signature: DeclaredSignature) -> str:
        op, types = op_name(signature.given.op or ""), format_signature(signature.patterns)
        if signature.pin:
            return f"the pinned {format_instance(signature.stated)}"
        return types if by_types else op if by_op else f"{op} {types}"

    names = list(dict.fromkeys(map(name, subset)))
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more


@lru_cache(maxsize=256)  # Each preview and code lens names its instance.
def _format_tile(tile: TileSpecialization) -> str:
    parts = [format_shape(tile.shape)]
    if tile.valid_shape not in (None, tile.shape):
        parts.append(f"valid {format_shape(tile.valid_shape or ())}")
    if tile.memory_space is not MemorySpace.UB:
        parts.append(tile.memory_space.name)
    for name, default in TileConfig.for_memory_space(tile.memory_space).fields:
        value = getattr(tile.config or TileConfig(), name)
        if value != default:
            parts.append(f"{name}={getattr(value, 'name', value)}")
    return " ".join(parts)
