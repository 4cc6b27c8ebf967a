"""The scope that says where a core is, what its pipes do, and which of its flags are set."""

from collections.abc import Iterator
from pathlib import PurePath

from vpto_frontend.diagnostics import Span
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.model import Variable
from vpto_lowering.simulator.reports import path_of, spans_of
from vpto_native.debugger import FlagState, PipeState

# The engine models a buffer lock as a flag that its release sets.
_RELEASE = "the release of "


def pipes_and_flags(debuggee: Debuggee, core: int) -> Iterator[Variable]:
    assert debuggee.stop is not None
    assert debuggee.stop.position is not None
    block, blocks = debuggee.stop.position.block, debuggee.replay.options.blocks
    yield Variable("block", f"{block} (of {blocks})", evaluate_name="pto.get_block_idx()")
    if name := debuggee.cores()[core]:
        yield Variable("core", name.removeprefix("the "))
    spans, running = [frame.span for frame in debuggee.frames(core)], debuggee.running_pipe(core)
    for pipe in debuggee.pipes(core):
        if text := _describe_pipe(debuggee, pipe, spans if pipe.name == running else []):
            yield Variable(f"pipe {pipe.name}", text)
    # Those that the kernel has used stay in the list when they are clear, so that the rows do not move.
    for flag in debuggee.flags(core):
        yield _describe_flag(flag)


def _describe_pipe(debuggee: Debuggee, pipe: PipeState, here: list[Span]) -> str:
    """`here` is the call stack, if the pipe is running it. Return nothing for a pipe that has had no work."""
    instructions = debuggee.replay.executable.kernel.instructions

    def line_of(instruction: int) -> str:
        return _describe_lines(debuggee, spans_of(instructions[instruction]))

    if pipe.wait is not None:
        # The wait itself is in the queue, unless it holds the scalar pipe.
        behind = f"; {pipe.queued - 1} more queued" * (pipe.queued > 1)
        return f"waiting for {pipe.waits_for}, on {line_of(pipe.wait)}{behind}"
    if here:
        return f"running {_describe_lines(debuggee, here)}"
    if pipe.name == "S":
        return "not waiting"
    parts = [f"{pipe.queued} queued"] if pipe.queued else []
    if pipe.last_op is not None:
        parts.append(f"last ran {instructions[pipe.last_op].name.removeprefix('pto.')} on {line_of(pipe.last_op)}")
    return "; ".join(parts)


def _describe_lines(debuggee: Debuggee, spans: list[Span]) -> str:
    """Return, for example, "line 27 of sync.py, called from line 95". The kernel's own file is not named."""

    def describe(span: Span) -> str:
        file = f" of {PurePath(path_of(span)).name}" * (path_of(span) != path_of(spans[-1]))
        return f"line {debuggee.replay.options.line_of(span)}{file}"

    return ", called from ".join(map(describe, (spans[0], spans[-1])[: len(spans)]))


def _describe_flag(flag: FlagState) -> Variable:
    if flag.name.startswith(_RELEASE):
        state = "free" if flag.set else "held; its release is queued" if flag.queued else "held"
        return Variable(f"lock of {flag.name.removeprefix(_RELEASE)}", state)
    state = "clear" if not flag.set else "set" if flag.set == 1 else f"set {flag.set} times"
    queued = "a set is" if flag.queued == 1 else f"{flag.queued} sets are"
    return Variable(flag.name.removeprefix("the "), f"{state}; {queued} queued" if flag.queued else state)
