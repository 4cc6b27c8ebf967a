"""The options of a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from os import PathLike

import numpy as np

from vpto_frontend.diagnostics import Span
from vpto_lowering.simulator.parameters import ArgumentError

# The engine counts in 64 bits, and a kernel may read its block's index as an `i32`.
_RANGES = {
    "blocks": (1, 2**31 - 1),
    "seed": (0, None),
    "step_limit": (1, None),
    "block": (0, None),
    "threads": (1, None),
    "trials": (0, None),
}
_OPTIONAL = ("block", "threads")


@dataclass(frozen=True)
class Options:
    # How many blocks run the kernel, on the same arguments.
    blocks: int = 1
    # Seeds the random values of omitted arguments.
    seed: int = 0
    # A step is one op, 1 KiB or 8 bursts of a copy, or 8,192 of a matmul's products.
    step_limit: int = 100_000_000
    # Report the first NaN or infinity.
    check_finite: bool = False
    # Run only this one of the blocks.
    block: int | None = None
    # By default, one for each CPU that the process may use.
    threads: int | None = None
    # The most further sizes to try for omitted arguments.
    trials: int = 32
    # Compile the kernel with ptoas, and run what that emits.
    via_ptoas: bool = False
    # The program for that, which implies `via_ptoas`. By default, $PTOAS or else the one on PATH.
    ptoas: str | None = None
    # The version of ptoas that printed the module, or "none". By default, the module's attributes decide.
    from_ptoas: str | None = None
    # Estimate the run's time, as `Run.profile`.
    profile: bool = False
    # Overrides of the timing model's parameters, by name.
    timing: Mapping[str, object] | None = None
    # Values for omitted scalars and shapes for omitted views, by parameter, so that none are drawn for them.
    sizes: Mapping[str, object] | None = field(default=None, kw_only=True)
    # The largest values to draw or try for omitted integer scalars, by parameter.
    maximums: Mapping[str, int] = field(default_factory=dict, kw_only=True)
    # The spans at which the instructions come from ptoas's templates, so that the user cannot change them.
    template_spans: frozenset[Span] = field(default=frozenset(), repr=False, kw_only=True)
    # Leave the caller's arrays unchanged, and keep what it takes to launch the run again, as `Run.replay`.
    replayable: bool = field(default=False, kw_only=True)
    # Gives the line of a span for messages. A caller whose spans are relative to a definition must replace it.
    line_of: Callable[[Span], int] = field(default=attrgetter("line"), repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        for name, (minimum, maximum) in _RANGES.items():
            value = getattr(self, name)
            if value is None and name in _OPTIONAL:
                continue
            if not isinstance(value, int | np.integer) or value < minimum:
                raise ArgumentError(f"`{name}`: expected an integer of at least {minimum}, found {value!r}")
            if maximum is not None and value > maximum:
                raise ArgumentError(f"`{name}`: expected an integer of at most {maximum}, found {value!r}")
            # NumPy's integers overflow, and their comparisons do not give a `bool`.
            object.__setattr__(self, name, int(value))
        if not isinstance(self.ptoas, str | PathLike | None):
            raise ArgumentError(f"`ptoas`: expected a path, found {self.ptoas!r}")
        if not isinstance(self.timing, Mapping | None):
            raise ArgumentError(f"`timing`: expected a dict such as {{'scalar.op': 2}}, found {self.timing!r}")
        if self.timing:
            from vpto_lowering.profiler import ParameterError, load_parameters

            try:
                load_parameters(self.timing)
            except ParameterError as error:
                raise ArgumentError(str(error)) from None
        if self.block is not None and self.block >= self.blocks:
            raise ArgumentError(f"`block`: expected an integer below `blocks`, {self.blocks}, found {self.block}")


# The options that a user sets by name, as keywords of `simulate` or on the command line.
SETTINGS = tuple(each.name for each in fields(Options) if not each.kw_only)
