"""The combinations of op and element types that a kernel is declared to support."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice

from vpto_frontend import definitions
from vpto_frontend.definitions import Instance, KernelDefinition, OperandType, Origin, Parameter, Signature
from vpto_frontend.language import TypeVariable
from vpto_frontend.limits import INSTANCES

# Maps the positions of parameters that must have the same element type to the types that they may have.
TypeGroups = Mapping[tuple[int, ...], tuple[OperandType, ...]]


@dataclass(frozen=True, eq=False)
class DeclaredSignature:
    """One declared op with one entry of `dtypes`, or a pinned instance. The search guesses what it leaves out."""

    definition: KernelDefinition
    patterns: Signature
    # The op, and whatever else a pin or the caller specifies.
    given: Instance
    # The JSON of the comment that pins it.
    pin: str | None = None

    @cached_property
    def type_groups(self) -> TypeGroups:
        return _type_groups(self.definition.parameters, self.patterns, self.given.dtypes)

    @cached_property
    def stated(self) -> Instance:
        """The partial instance that holds only what the user stated, with nothing guessed."""
        parameters = self.definition.parameters
        fixed = {index: types[0] for group, types in self.type_groups.items() if len(types) == 1 for index in group}
        origins: dict[str, Origin] = {f"dtypes.{parameters[index].name}": "declared" for index in fixed}
        dtypes = tuple(map(fixed.get, range(len(parameters))))
        return replace(self.given, dtypes=dtypes, origins={"op": "declared", **origins, **self.given.origins})

    @property
    def is_generic(self) -> bool:
        return None in self.stated.dtypes

    def covers(self, instance: Instance) -> bool:
        return instance.op == self.given.op and definitions.signature_accepts(self.patterns, instance.dtypes)


def signatures_to_check(
    definition: KernelDefinition, pins: Iterable[str]
) -> tuple[list[DeclaredSignature], dict[str, str]]:
    """Return the pinned and then the declared signatures, and an error message for each pin that cannot be read.

    The list is cut off one past the limit on instances, so its length shows whether the limit is exceeded.
    """
    pinned: list[DeclaredSignature] = []
    errors = {}
    for pin in pins:
        try:
            pinned += islice(declared_signatures(definition, definitions.read_instance(definition, pin), pin), 1)
        except definitions.InstanceError as error:
            errors[pin] = str(error)
    return list(islice(chain(pinned, declared_signatures(definition, Instance())), INSTANCES.maximum + 1)), errors


def declared_signatures(
    definition: KernelDefinition, given: Instance, pin: str | None = None
) -> Iterator[DeclaredSignature]:
    """Yield each combination of a declared op and an entry of `dtypes` that is compatible with `given`."""
    # A cube kernel's `dtypes` may describe its op and not its parameters. Then only the annotations constrain them.
    usable = definitions.usable_signatures(definition)
    for patterns in dict.fromkeys(usable or [tuple(map(definitions.implied_pattern, definition.parameters))]):
        for op in (given.op,) if given.op else definition.ops or (None,):
            signature = DeclaredSignature(definition, patterns, replace(given, op=op), pin)
            if all(signature.type_groups.values()):
                yield signature


@lru_cache(maxsize=1024)  # A kernel's signatures are rebuilt on every keystroke in it.
def _type_groups(
    parameters: tuple[Parameter, ...], patterns: Signature, given: tuple[OperandType | None, ...]
) -> TypeGroups:
    members: dict[object, list[int]] = {}
    allowed = []
    for index, (pattern, parameter) in enumerate(zip(patterns, parameters, strict=True)):
        variables = [each for each in (pattern, parameter.annotation) if isinstance(each, TypeVariable)]
        members.setdefault(variables[0] if variables else index, []).append(index)
        allowed.append(definitions.matching_types((given[index] if given else None) or pattern, parameter))
    return {
        tuple(group): tuple(dtype for dtype in allowed[group[0]] if all(dtype in allowed[index] for index in group))
        for group in members.values()
    }
