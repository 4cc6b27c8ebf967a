"""Finds the search variables that an error depends on, and hints at better values for them."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search.hints import Hints, name_of, options_of
from vpto_frontend.search.runner import InstanceRunner, Steps
from vpto_frontend.search.runs import InstanceRun, key_of
from vpto_frontend.search.space import TILE_DOMAINS, Domains, SearchVariable, fields_of, with_unknown

# These errors depend on the branches that were taken earlier, and not on the values on their own line.
NAME_ERRORS = ("unbound-name", "undefined-name")
# The kinds of variable that a native error may depend on. The front end has already checked the others.
_NATIVE_KINDS = ("dtype", "shape", "attribute")
# The kinds of variable that are made unknown together.
_KIND_GROUPS = (("dtype",), TILE_DOMAINS, ("attribute",))


class ErrorCauses(NamedTuple):
    # The error disappears when these are unknown.
    variables: Set[SearchVariable]
    # What to vary next: those variables, or all if there are none.
    domains: Domains
    hints: Hints


def find_causes(runner: InstanceRunner, run: InstanceRun, error: Diagnostic, free: Domains) -> Steps[ErrorCauses]:
    if run.is_native(error):
        causes = {variable for variable in free if variable.kind in _NATIVE_KINDS}
    else:
        causes = yield from _isolate(runner, run, error, free)
    call = run.call_at(error)
    if call and call.source is runner.definition.source and error.code not in NAME_ERRORS:
        # Attributes can only be made unknown all at once, so use the source to see which of them the call reads.
        inputs = runner.dependences(call.source).hints_for(call.node)
        causes = {variable for variable in causes if variable.kind != "attribute" or inputs.mentions(variable.name)}
    hints = _hints(runner, run, error, {variable.kind for variable in causes})
    domains = {variable: values for variable, values in free.items() if variable in causes or not causes}
    # An error about a memory space lists the acceptable ones, so only those and the default are worth trying.
    for variable, values in domains.items():
        if variable.kind == "space":
            domains[variable] = [values[0], *filter(hints.mentions, values)]
    return ErrorCauses(causes, domains, hints)


def _isolate(runner: InstanceRunner, run: InstanceRun, error: Diagnostic, free: Domains) -> Steps[set[SearchVariable]]:
    """Analyse again with some variables unknown, first by group and then singly, and see if the error disappears."""

    def depends_on(variables: Iterable[SearchVariable]) -> Steps[bool]:
        fields = {field for variable in variables for field in fields_of(run.signature, variable)}
        partial = yield from runner.compile(with_unknown(run.signature, run.instance, fields))
        return key_of(error) not in map(key_of, partial.semantic.errors)

    causes: set[SearchVariable] = set()
    for kinds in _KIND_GROUPS:
        group = [variable for variable in free if variable.kind in kinds]
        if group and (yield from depends_on(group)):
            necessary = set()
            for variable in group:
                if (yield from depends_on([variable])):
                    necessary.add(variable)
            # If no single variable is necessary for the error, each of several is sufficient.
            causes.update(necessary or group)
    return causes


def _hints(runner: InstanceRunner, run: InstanceRun, error: Diagnostic, kinds: Set[str]) -> Hints:
    hints = Hints({name_of(fact) for fact in (*error.expected, *error.found)})
    if not run.is_native(error):
        if "attribute" in kinds and (call := run.call_at(error)):
            hints.add_all(options_of(call.call))
        # Constants in the failing expression, such as the keys of a table or the divisor of an extent.
        if kinds & {"attribute", "shape"} and (expression := run.expression_at(error)):
            source, node = expression
            hints.add_all(runner.dependences(source).hints_for(node).constants)
    # Another path through the branches may avoid the error.
    for branch in run.info.static_branches:
        hints.add_all(runner.dependences(branch.source).hints_for(branch.node.test).constants)
    return hints
