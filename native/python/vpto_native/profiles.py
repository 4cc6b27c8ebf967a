"""What differs between the releases of ptoas. Importing this module does not load MLIR."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# The first release with each change. The passes `pto-prepare-emission` and `pto-export` refer to these names.
CHANGES = {
    # A `select` of pointers or registers compiles.
    "register-selects": (0, 50),
    # `PK4_B32` and `PK_B64` stores take a b32 mask, not one as wide as the stored lanes.
    "b32-packed-masks": (0, 50),
    # `vgather2` widens 8-bit elements, and checks the types of its operands.
    "widening-gather": (0, 50),
    # A writeback's destination must have the element type of its quantisation mode.
    "typed-quantisation": (0, 51),
    # `vcvt` from f32 to an 8-bit float has other rounding modes than `R`.
    "f8-rounding-modes": (0, 51),
    # `vscatter` takes 8- and 16-bit lanes.
    "narrow-scatter": (0, 55),
    # ptoas converts the destination of an MX scale load to the hardware's unit of 16 bytes.
    "scaled-mx-address": (0, 55),
    # Tile ops are no longer expanded by `tilelang_dsl`, and the `--tilelang-*` flags are gone.
    "no-tilelang": (0, 55),
    # The offset of `vsts` counts the destination's elements, not the vector's lanes.
    "element-store-offsets": (0, 56),
    # A load of 4-bit floats into L0 includes a partial last fractal.
    "partial-fp4-fractals": (0, 58),
    # `vbitcast` takes `hif8` and 4-bit floats.
    "packed-bitcasts": (0, 58),
    # Flags, barriers and buffer locks are rejected inside a vector scope.
    "no-sync-in-scopes": (0, 59),
    # A sum, maximum or minimum of reductions is reassociated into one reduction.
    "merged-reductions": (0, 59),
    # `sync.set` and `sync.wait` are the cross-core instructions, and the intra-block ones have ops of their own.
    "intra-block-ops": (0, 60),
    # The counts of `vshl` and `vshr` must be signed.
    "signed-shift-counts": (0, 60),
}


class Profile(NamedTuple):
    """The behaviour of one release of ptoas."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def changes(self) -> list[str]:
        return [change for change, first in CHANGES.items() if self >= first]

    def is_affected(self, facts: Iterable[object]) -> bool:
        """Whether a `ptoas-lacks` warning holds for this release, given its `arguments`."""
        conditions = (str(fact).partition(":") for fact in facts)
        return all(
            (self >= CHANGES[change]) == (relation == "since")
            for relation, _, change in conditions
            if relation in ("since", "before")
        )


# The releases that are tested with the real program. Those in between are described from upstream's history.
SUPPORTED = OLDEST, NEWEST = Profile(0, 49), Profile(0, 60)

# The wheel `ptoas-vmi` is built from the same sources, and numbered on its own. Its earlier numbers each span several
# releases, so their profiles are estimates.
_VMI_RELEASES = {(0, 1, 5): NEWEST, (0, 1, 6): NEWEST}
_VMI_ESTIMATES = {(0, 0, 0): Profile(0, 52), (0, 1, 4): Profile(0, 55)}
_VERSION = re.compile(r"(?:ptoas[ -])?(?P<vmi>vmi[ -])?v?(\d{1,6})\.(\d{1,6})(?!\d)(?:\.(\d{1,6}))?[\w.+-]*", re.ASCII)


class Selection(NamedTuple):
    profile: Profile
    # Empty for a supported release. Otherwise it says why the profile may not fit.
    note: str = ""


def select_profile(version: str) -> Selection:
    """Choose the profile for a version such as `0.60` or `vmi 0.1.6`. Raises `ValueError` if there is none."""
    match = _VERSION.fullmatch(version.strip())
    if not match:
        raise ValueError(f"expected a version such as {OLDEST}, {NEWEST} or `vmi 0.1.6`, found {version!r}")
    major, minor, patch = (int(number or 0) for number in match.groups()[1:])
    name, release = f"ptoas {version.strip().removeprefix('ptoas ')}", Profile(major, minor)
    newer = Selection(NEWEST, f"{name} is newer than any tested version, and is treated as {NEWEST}")
    if match["vmi"]:
        if (number := (major, minor, patch)) in _VMI_RELEASES:
            return Selection(_VMI_RELEASES[number])
        if number > max(_VMI_RELEASES):
            return newer
        estimate = max(profile for first, profile in _VMI_ESTIMATES.items() if number >= first)
        return Selection(estimate, f"{name} does not say which release it was built from, and is treated as {estimate}")
    if release < OLDEST:
        raise ValueError(f"{name} is older than {OLDEST}, the oldest supported version")
    if release in SUPPORTED:
        return Selection(release)
    if release > NEWEST:
        return newer
    return Selection(release, f"{name} has not been tested; {OLDEST} and {NEWEST} have")
