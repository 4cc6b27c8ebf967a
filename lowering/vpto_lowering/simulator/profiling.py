"""Connects a run to the profiler, which a plain run does not import."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from vpto_lowering.simulator.arguments import Bindings, Inputs
from vpto_lowering.simulator.arrays import extents_of
from vpto_lowering.simulator.formats import is_integer
from vpto_lowering.simulator.launch import Launch, memory_ids
from vpto_lowering.simulator.modules import Executable
from vpto_lowering.simulator.options import Options
from vpto_lowering.simulator.parameters import ParameterSpec
from vpto_lowering.simulator.reports import spans_of
from vpto_lowering.simulator.search import Attempt
from vpto_native.timing import TimingOptions

if TYPE_CHECKING:
    from vpto_lowering.profiler import Profile

# An event takes 48 bytes.
_MAX_EVENTS = 2_000_000


def timing_options(options: Options) -> TimingOptions | None:
    if not options.profile:
        return None
    from vpto_lowering.profiler import load_parameters

    return TimingOptions({name: each.value for name, each in load_parameters(options.timing).items()}, _MAX_EVENTS)


def choose_for_profile(attempts: Sequence[Attempt], usual: Attempt) -> Attempt:
    """Return the passing run that does the most work, since a short one shows little but its start and its end."""
    if not usual.passed:
        return usual
    fit = (each for each in attempts if each.passed and not each.skip_reason and each.written >= usual.written)
    return max((usual, *fit), key=lambda each: each.steps)


def fitting_sizes(parameters: Sequence[ParameterSpec], options: Options) -> dict[str, object]:
    """Return those of `options.sizes` that suit their parameter. They may come from a run of another kernel."""

    def fits(parameter: ParameterSpec, size: object) -> bool:
        if parameter.kind == "view" and isinstance(size, tuple) and len(size) <= len(parameter.shape):
            axes = zip(extents_of(parameter, size), parameter.shape, strict=True)
            return all(static in (None, extent) for extent, static in axes)
        return parameter.kind == "scalar" and isinstance(size, int)

    sizes = options.sizes or {}
    return {each.name: sizes[each.name] for each in parameters if fits(each, sizes.get(each.name))}


def read_profile(executable: Executable, inputs: Inputs, ended: Launch, options: Options) -> "Profile | None":
    if ended.outcome.timings is None:
        return None
    from vpto_lowering.profiler.collect import SourceOp, collect_profile
    from vpto_lowering.profiler.parameters import load_parameters

    ops = []
    for instruction in executable.kernel.instructions:
        span, *calls = spans_of(instruction)
        ops.append(SourceOp(instruction.name, span, tuple(calls)))
    sizes = dict(_sizes(inputs, ended.bindings))
    # Parameters that alias share one memory.
    memories = {number: name for name, number in memory_ids(ended.bindings).items()}
    return collect_profile(
        ended.outcome.timings,
        ops,
        load_parameters(options.timing),
        blocks=options.blocks,
        only_block=options.block,
        sizes=sizes,
        drawn={name: sizes[name] for name in _drawn_sizes(inputs)},
        output_elements=sum(map(ended.count_written, memories.values())),
    )


def _sizes(inputs: Inputs, bindings: Bindings) -> Iterator[tuple[str, int | tuple[int, ...]]]:
    scalars = bindings.drawn | inputs.integers
    for each in inputs.parameters:
        if each.kind == "scalar" and is_integer(each.element):
            yield each.name, int(scalars[each.name])
        elif each.kind == "view":
            yield f"{each.name}.shape", tuple(bindings.arrays[each.name].shape)
        elif each.kind == "tile":
            yield f"{each.name}.valid_shape", tuple(bindings.arrays[each.name].extents)


def _drawn_sizes(inputs: Inputs) -> Iterator[str]:
    for each in inputs.parameters:
        if each.name in inputs.drawn and is_integer(each.element):
            yield each.name
        elif each in inputs.omitted and each.name not in inputs.declared:
            if each.kind == "view" and not all(each.shape):
                yield f"{each.name}.shape"
            elif each.kind == "tile" and None in each.valid_shape:
                yield f"{each.name}.valid_shape"
