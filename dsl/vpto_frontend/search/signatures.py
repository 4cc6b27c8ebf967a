"""What the author says that a kernel is good for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from vpto_frontend.definitions import (
    Instance,
    KernelDefinition,
    OperandType,
    Origin,
    Parameter,
    Signature,
    implied_pattern,
    matching_types,
    signature_accepts,
    usable_signatures,
)
from vpto_frontend.language import TypeVariable

Groups = Mapping[tuple[int, ...], tuple[OperandType, ...]]


@dataclass(frozen=True, eq=False)
class DeclaredSignature:
    """One declared op with one declared signature, or a pinned instance. What it leaves open is ours to guess."""

    definition: KernelDefinition
    signature: Signature
    given: Instance
    # The text of the comment that pins it.
    pin: str | None = None

    @cached_property
    def groups(self) -> Groups:
        """The parameters that must share a type, by position, with the types that they may have."""
        return _groups(self.definition.parameters, self.signature, self.given.dtypes)

    @cached_property
    def stated(self) -> Instance:
        """The instance with no guess in it."""
        parameters = self.definition.parameters
        settled = {index: types[0] for group, types in self.groups.items() if len(types) == 1 for index in group}
        origins: dict[str, Origin] = {f"dtypes.{parameters[index].name}": "declared" for index in settled}
        dtypes = tuple(map(settled.get, range(len(parameters))))
        return replace(self.given, dtypes=dtypes, origins={"op": "declared", **origins, **self.given.origins})

    @property
    def is_generic(self) -> bool:
        return None in self.stated.dtypes

    def covers(self, instance: Instance) -> bool:
        return instance.op == self.given.op and signature_accepts(self.signature, instance.dtypes)


def declared_signatures(
    definition: KernelDefinition, given: Instance, pin: str | None = None
) -> Iterator[DeclaredSignature]:
    """Each declared op and signature that `given` leaves possible."""
    # A cube kernel's signatures may describe its op alone. Its parameters then say all that is known.
    signatures: Sequence[Signature] = usable_signatures(definition) or [
        tuple(map(implied_pattern, definition.parameters))
    ]
    for signature in dict.fromkeys(signatures):
        for op in (given.op,) if given.op else definition.ops or (None,):
            claim = DeclaredSignature(definition, signature, replace(given, op=op), pin)
            if all(claim.groups.values()):
                yield claim


@lru_cache(maxsize=1024)  # Each keystroke in a kernel makes its claims anew.
def _groups(parameters: tuple[Parameter, ...], signature: Signature, given: tuple[OperandType | None, ...]) -> Groups:
    members: dict[object, list[int]] = {}
    allowed = []
    for index, (pattern, parameter) in enumerate(zip(signature, parameters, strict=True)):
        variables = [each for each in (pattern, parameter.annotation) if isinstance(each, TypeVariable)]
        members.setdefault(variables[0] if variables else index, []).append(index)
        allowed.append(matching_types((given[index] if given else None) or pattern, parameter))
    return {
        tuple(group): tuple(dtype for dtype in allowed[group[0]] if all(dtype in allowed[index] for index in group))
        for group in members.values()
    }
