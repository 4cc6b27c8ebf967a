"""Lists a race once, however many of the static checks, a run and a profile have found it."""

from collections.abc import Sequence

from vpto_lsp.workspace.values import FileDiagnostic, Location, RelatedLocation

# The simulator's code for what each static check finds.
_RUN_CODES = {"pipe-hazard": "pipe-race", "core-hazard": "core-race", "missing-mem-bar": "missing-mem-bar"}
# Which of two cores or blocks comes first is chance. Pipes need a flag for each direction, so those are two races.
_UNORDERED = ("core-race", "block-race")
_RACES = {*_RUN_CODES.values(), *_UNORDERED}


def merge_races(checked: Sequence[FileDiagnostic], ran: Sequence[FileDiagnostic]) -> list[FileDiagnostic]:
    """Return both lists without repeats. A run proves its race, so it replaces the warning, which becomes its note."""
    remaining, merged = list(checked), []
    for diagnostic in {_identity(each): each for each in ran[::-1]}.values():
        if warning := _static_counterpart(diagnostic, remaining):
            remaining.remove(warning)
            note = RelatedLocation(f"{warning.code}: {warning.message}", warning.location)
            severity = "error" if warning.severity == "error" else diagnostic.severity
            merged.append(diagnostic._replace(severity=severity, related=(*diagnostic.related, note)))
        elif not any(_identity(each) == _identity(diagnostic) for each in remaining):
            merged.append(diagnostic)
    return remaining + merged[::-1]


def _identity(diagnostic: FileDiagnostic) -> object:
    if diagnostic.code in _RACES:
        return diagnostic.code, _accesses(diagnostic, diagnostic.code)
    return diagnostic.code, diagnostic.location, diagnostic.severity, diagnostic.message


def _accesses(race: FileDiagnostic, code: str) -> tuple[Location, ...]:
    """A race's first note is on the other access."""
    pair = race.location, *(note.location for note in race.related[:1])
    return tuple(sorted(pair)) if code in _UNORDERED else pair


def _static_counterpart(race: FileDiagnostic, checked: Sequence[FileDiagnostic]) -> FileDiagnostic | None:
    warnings = [each for each in checked if _RUN_CODES.get(each.code) == race.code]
    same_pair = (each for each in warnings if _accesses(each, race.code) == _accesses(race, race.code))
    # If an access conflicts with several earlier ones, the check and the run may each name a different one.
    same_access = (each for each in warnings if each.location == race.location)
    return next(same_pair, None) or next(same_access, None)
