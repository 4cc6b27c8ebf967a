"""Which knobs a fault rests on, and what hints there are at better values for them."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import NamedTuple

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search.hints import Clues, options_of, word_for
from vpto_frontend.search.runner import Runner, Steps
from vpto_frontend.search.runs import Trial, fault_of
from vpto_frontend.search.space import TILE_KNOBS, Knob, Knobs, fields_of, without

# These rest on the branches that were taken before the line, and not on what it holds.
ON_NAMES = ("unbound-name", "undefined-name")
# The front end has already judged the other knobs.
_NATIVE_KINDS = ("dtype", "shape", "attribute")
# The kinds of knob that can be made unknown together.
_FAMILIES = (("dtype",), TILE_KNOBS, ("attribute",))


class Suspects(NamedTuple):
    # The fault goes when what these set is unknown.
    blamed: Set[Knob]
    # What to turn: those, or all if none is blamed.
    knobs: Knobs
    clues: Clues


def suspects_of(runner: Runner, trial: Trial, doubt: Diagnostic, free: Knobs) -> Steps[Suspects]:
    if trial.is_native(doubt):
        blamed = {knob for knob in free if knob.kind in _NATIVE_KINDS}
    else:
        blamed = yield from _blame(runner, trial, doubt, free)
    call = trial.call_at(doubt)
    if call and call.source is runner.definition.source and doubt.code not in ON_NAMES:
        # Attributes are unknown only all at once, so the text must tell which of them the call takes.
        inputs = runner.origins(call.source).clues(call.node)
        blamed = {knob for knob in blamed if knob.kind != "attribute" or inputs.names(knob.name)}
    clues = _clues(runner, trial, doubt, {knob.kind for knob in blamed})
    knobs = {knob: values for knob, values in free.items() if knob in blamed or not blamed}
    # A complaint about a memory space names the ones that would do.
    knobs |= {knob: [values[0], *filter(clues.names, values)] for knob, values in knobs.items() if knob.kind == "space"}
    return Suspects(blamed, knobs, clues)


def _blame(runner: Runner, trial: Trial, doubt: Diagnostic, free: Knobs) -> Steps[set[Knob]]:
    def rests_on(knobs: Iterable[Knob]) -> Steps[bool]:
        fields = {field for knob in knobs for field in fields_of(trial.claim, knob)}
        vaguer = yield from runner.compile(without(trial.claim, trial.instance, fields))
        return fault_of(doubt) not in map(fault_of, vaguer.semantic.errors)

    blamed: set[Knob] = set()
    for kinds in _FAMILIES:
        family = [knob for knob in free if knob.kind in kinds]
        if family and (yield from rests_on(family)):
            alone = set()
            for knob in family:
                if (yield from rests_on([knob])):
                    alone.add(knob)
            # If no one matters alone, each of several is enough to cause it.
            blamed.update(alone or family)
    return blamed


def _clues(runner: Runner, trial: Trial, doubt: Diagnostic, kinds: Set[str]) -> Clues:
    clues = Clues({word_for(fact) for fact in (*doubt.expected, *doubt.found)})
    if not trial.is_native(doubt):
        if "attribute" in kinds and (call := trial.call_at(doubt)):
            clues.add_all(options_of(call.call))
        # The keys of a table, or what an extent is divided by.
        if kinds & {"attribute", "shape"} and (faulty := trial.expression_at(doubt)):
            clues.add_all(runner.origins(faulty[0]).clues(faulty[1]).constants)
    # Another way through the branches may lead around the fault.
    for choice in trial.info.static_branches:
        clues.add_all(runner.origins(choice.source).clues(choice.node.test).constants)
    return clues
