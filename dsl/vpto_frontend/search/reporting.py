"""Which faults of the instances tried are the author's, and not our guesses'.

A fault that rests on no guess is reported as it is. One that does is an error only if no instance escapes it, that is,
comes to its line by the same way and has no fault there. If only other claims escape it, the author has declared more
than the kernel can do, which is a warning.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpto_frontend.diagnostics import Diagnostic, Severity
from vpto_frontend.search.formatting import label, name_claims
from vpto_frontend.search.goals import Outcome
from vpto_frontend.search.runs import Fault, Trial, fault_of
from vpto_frontend.search.signatures import DeclaredSignature

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info", "hint")


class _Verdict(NamedTuple):
    diagnostic: Diagnostic
    claim: DeclaredSignature
    # An instance that shows the fault, if it rests on a guess.
    example: Trial | None = None


def judge(outcomes: Sequence[Outcome], *, final: bool) -> list[Diagnostic]:
    """Until the search is `final`, only what no further instance could take back."""
    trials = [outcome.best for outcome in outcomes if outcome.best]
    by_fault: dict[Fault, list[_Verdict]] = {}
    for outcome in outcomes:
        for verdict in _verdicts(outcome, trials) if final else _certain(outcome):
            by_fault.setdefault(fault_of(verdict.diagnostic), []).append(verdict)
    claims = [outcome.claim for outcome in outcomes if outcome.arm is None and not outcome.excluded]
    for fault in {fault for outcome in outcomes for fault in outcome.blind if fault in by_fault}:
        affected = {verdict.claim for verdict in by_fault[fault] if not verdict.claim.is_generic}
        if not (final and affected.issuperset(claims)):
            del by_fault[fault]
    return [_merge(verdicts, claims, trials) for verdicts in by_fault.values()]


def _certain(outcome: Outcome) -> Iterator[_Verdict]:
    # The run with no guess comes first, since its words hold for every instance.
    found = outcome.stated.info.diagnostics if outcome.stated else []
    for diagnostic in found + (outcome.best.compilation.diagnostics if outcome.best else []):
        if fault_of(diagnostic) in outcome.certain or outcome.best is None:
            yield _Verdict(diagnostic, outcome.claim)


def _verdicts(outcome: Outcome, trials: list[Trial]) -> Iterator[_Verdict]:
    claim, best, stated = outcome.claim, outcome.best, outcome.stated
    own = [trial for trial in trials if claim.covers(trial.instance)]
    yield from _certain(outcome)
    if best is None:
        return
    for diagnostic in stated.info.diagnostics if stated else ():
        if stated and fault_of(diagnostic) not in outcome.certain and not stated.is_escaped(diagnostic, own):
            yield _Verdict(_soften(diagnostic) if stated.is_escaped(diagnostic, trials) else diagnostic, claim)
    for error in best.front_errors + best.native_errors:
        if fault_of(error) in outcome.certain:
            continue
        escaped = best.is_escaped(error, trials)
        if fault_of(error) in outcome.undecided or (escaped and (outcome.arm or best.is_escaped(error, own))):
            return  # The guess was bad, so what follows proves nothing.
        loose = claim.is_generic or fault_of(error) in outcome.on_defaults
        yield _Verdict(_soften(error) if escaped and loose else error, claim, best)
    for warning in best.compilation.native_diagnostics:
        if warning.severity != "error" and fault_of(warning) not in outcome.shaky:
            yield _Verdict(warning, claim, best if claim.is_generic else None)


def _soften(diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic._replace(severity="warning") if diagnostic.severity == "error" else diagnostic


def _merge(verdicts: list[_Verdict], claims: list[DeclaredSignature], trials: list[Trial]) -> Diagnostic:
    """One diagnostic for one fault, which names its instances unless it holds for all."""
    diagnostic, _, example = min(verdicts, key=lambda verdict: _SEVERITIES.index(verdict.diagnostic.severity))
    affected = list(dict.fromkeys(verdict.claim for verdict in verdicts))
    scope = [] if len(affected) >= len(claims) else [f"for {name_claims(affected, claims)}"]
    if example and (example.claim.is_generic or example.guess):
        scope.append(f"in every instance tried, such as {label(example.instance)}")
    if not scope:
        return diagnostic
    # A repair for some instances could break the others that come to the same line.
    others = (trial for trial in trials if trial.claim not in affected)
    shared = any(trial.reaches(diagnostic.span, native=False) for trial in others)
    message = f"{diagnostic.message} [{'; '.join(scope)}]"
    return diagnostic._replace(message=message, fixes=() if shared else diagnostic.fixes)
