"""Runs a VPTO module."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vpto_lowering.simulator.arguments import Inputs
from vpto_lowering.simulator.coverage import choose, demoted_diagnostics, expected_outputs, measure
from vpto_lowering.simulator.formats import DTYPES
from vpto_lowering.simulator.launch import Launch, launch
from vpto_lowering.simulator.modules import (
    Executable,
    LoweringFailed,
    find_kernel,
    load,
    parameter_names,
    parameter_types,
)
from vpto_lowering.simulator.options import Options
from vpto_lowering.simulator.output import output_lines
from vpto_lowering.simulator.parameters import ArgumentError, check_names, read_parameter, with_signedness
from vpto_lowering.simulator.profiling import choose_for_profile, fitting_sizes, read_profile, timing_options
from vpto_lowering.simulator.ptoas_output import decode_output, identify_ptoas
from vpto_lowering.simulator.replay import Replay
from vpto_lowering.simulator.reports import Reporter, spans_of
from vpto_lowering.simulator.results import Register, Run, SimOp
from vpto_lowering.simulator.search import Search, grow_to_fit
from vpto_lowering.simulator.sizes import find_sizes
from vpto_lowering.simulator.tensors import as_arrays
from vpto_native import ir, pipeline
from vpto_native.simulation import RegisterValue

Arguments = Mapping[str, object] | Sequence[object]


def run_module(
    module: ir.Module | str,
    arguments: Arguments = (),
    options: Options | None = None,
    *,
    entry: str | None = None,
    names: Sequence[str] | None = None,
    stated: Mapping[str, object] | None = None,
    pointer_shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> Run:
    """Run VPTO of either stage. Errors in the kernel are returned in the result; bad arguments raise `ArgumentError`.

    `names` names the parameters. The default is the names in the text, or else `arg0`, `arg1` and so on. `stated` gives
    shapes and values for omitted arguments. `pointer_shapes` is like it, but applies only to pointers.
    """
    options = options or Options()
    try:
        executable, inputs = prepare(module, arguments, options, entry, names, stated, pointer_shapes)
    except LoweringFailed as error:
        return Run({}, error.errors, finished=False)
    return execute(executable, inputs, options)


def misaligned_arrays(
    module: ir.Module, names: Sequence[str], arguments: Arguments, stated: Mapping[str, object], options: Options
) -> frozenset[str]:
    """Return the arrays that a run would access misaligned, without changing any."""
    try:
        executable, inputs = prepare(
            module, arguments, replace(options, via_ptoas=False, ptoas=None), None, names, stated
        )
    except LoweringFailed:
        return frozenset()
    return _misaligned(launch(executable, names, inputs.bind(executable.effects(names), dry=True), options))


def prepare(
    module: ir.Module | str,
    arguments: Arguments,
    options: Options,
    entry: str | None,
    names: Sequence[str] | None,
    stated: Mapping[str, object] | None,
    pointer_shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> tuple[Executable, Inputs]:
    """Check the arguments and load the kernel, as `run_module` describes. Raises `LoweringFailed`."""
    parsed, text = (pipeline.parse(module), module) if isinstance(module, str) else (module, "")
    if printed_by := identify_ptoas(parsed, options.from_ptoas):
        if options.via_ptoas or options.ptoas:
            raise ArgumentError("this is the output of ptoas already, so it cannot go through ptoas")
        parsed = pipeline.clone(parsed)  # Decoding rewrites it.
    functions = find_kernel(parsed, entry)
    names = names or parameter_names(functions[0], text)
    parameters = list(map(read_parameter, names, parameter_types(functions[0])))
    given = as_arrays(_by_name(arguments, names))
    if options.replayable:
        given = {name: _read_only(value) for name, value in given.items()}
    pointers = {each.name for each in parameters if each.kind == "pointer"}
    shapes = {name: shape for name, shape in (pointer_shapes or {}).items() if name in pointers}
    if printed_by:
        # PTODSL's launch passes only addresses, and PyTorch has little support for unsigned types.
        given = {**given, **{it.name: with_signedness(it, given[it.name]) for it in parameters if it.name in given}}
    declared = {**fitting_sizes(parameters, options), **(stated or {}), **shapes}
    inputs = Inputs(parameters, given, declared, options.seed, options.maximums)
    if printed_by:
        return load(parsed, functions, options.line_of, partial(decode_output, profile=printed_by)), inputs
    executable = load(parsed, functions, options.line_of)
    if options.via_ptoas or options.ptoas:
        from vpto_lowering.simulator.via_ptoas import compile_with_ptoas

        executable = compile_with_ptoas(executable, options.ptoas)
    return executable, inputs


def execute(executable: Executable, inputs: Inputs, options: Options) -> Run:
    names = [each.name for each in inputs.parameters]
    effects, reporter = executable.effects(names), Reporter(executable.kernel.instructions, options)
    sizes = find_sizes(executable, inputs) if options.trials else []
    writes_given = any(each.name in effects.writes for each in inputs.arrays)
    # The caller's arrays must not change until the search has chosen the sizes.
    dry = bool(sizes) and writes_given
    timing = timing_options(options)

    def launch_first() -> Launch:
        # Only the chosen run is profiled.
        return launch(executable, names, inputs.bind(effects, dry=dry), options, None if sizes else timing)

    ended = launch_first()
    # Real sizes may need more memory than is generated by default. A run that changed an array cannot be repeated.
    if (inputs.integers or timing) and (dry or options.replayable or not writes_given):
        ended = grow_to_fit(inputs, ended, launch_first)
    search = Search(executable, inputs, options, sizes)
    attempts = search.run(ended)
    chosen = choose(attempts, options.blocks)
    if timing:
        chosen = choose_for_profile(attempts, chosen)
    bind = partial(inputs.bind, effects) if chosen is attempts[0] else partial(search.bind, chosen.values, dry=False)
    if dry or chosen is not attempts[0] or (timing and sizes):
        ended = launch(executable, names, bind(), options, timing)
    outcome, outputs = ended.outcome, expected_outputs(list(ended.arrays), effects)
    given_shapes = [array.shape for array in inputs.arrays.values()]
    diagnostics = [*map(reporter.diagnostic, reporter.reports(ended)), *demoted_diagnostics(attempts, chosen, reporter)]
    has_errors = any(each.severity == "error" for each in diagnostics)
    return Run(
        {
            name: each.result(ended.arrays[name], given_shapes, is_output=name in effects.writes)
            for name, each in ended.bindings.arrays.items()
        },
        diagnostics,
        outcome.finished,
        outcome.steps,
        ended.bindings.drawn,
        _misaligned(ended),
        {(_op(executable, each.instruction), each.result): _register(each) for each in outcome.registers},
        measure(attempts, chosen, reporter, outputs, executable.span),
        output_lines(outcome, options.blocks),
        profile=None if has_errors else read_profile(executable, inputs, ended, options),
        replay=Replay(executable, names, options, bind, ended) if options.replayable else None,
    )


def _by_name(arguments: Arguments, names: Sequence[str]) -> Mapping[str, object]:
    if isinstance(arguments, Mapping):
        check_names(arguments, names)
        return arguments
    if len(arguments) > len(names):
        raise ArgumentError(f"expected at most {len(names)} arguments, found {len(arguments)}")
    return dict(zip(names, arguments, strict=False))


def _read_only(value: object) -> object:
    """The engine works on a copy of an output that is read-only."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _misaligned(ended: Launch) -> frozenset[str]:
    return frozenset(name for name, outcome in ended.arrays.items() if outcome.misaligned)


def _op(executable: Executable, number: int) -> SimOp:
    instruction = executable.kernel.instructions[number]
    span, *calls = spans_of(instruction)
    return SimOp(instruction.name, span, tuple(calls), number)


def _register(value: RegisterValue) -> Register:
    data = np.frombuffer(value.data, np.bool_ if value.is_mask else DTYPES[value.element])
    undefined = np.zeros(len(data), np.uint8)
    if value.undefined:
        undefined = np.frombuffer(value.undefined, np.uint8).reshape(len(data), -1).max(1)
    return Register(data, undefined, value.element, value.is_mask)
