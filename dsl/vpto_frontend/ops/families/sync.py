"""Synchronisation of pipes, and of cores."""

from collections.abc import Sequence

from vpto_frontend.dialect import ENUMS, INSTRUCTIONS, allowed_words
from vpto_frontend.hir import Operand, constant_value
from vpto_frontend.language import BarrierType, Event, Pipe
from vpto_frontend.ops.constructors import argument, define_op, overload, to
from vpto_frontend.ops.operands.events import FlagEvent
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.scalars import INDEX_, Immediate, OneOf
from vpto_frontend.ops.schema import Call, Op

_PIPE_BY_NUMBER = {number: pipe for pipe, number in ENUMS["pipe"].cases.items()}
_SECOND_CORE = "The cube core addresses the first vector core at `event`, and the second at `event + 16`."
_FLAG_EVENT = "an event or its number, which may be chosen at run time"
_BARRIER = overload({"pipe": EnumOption(Pipe)}, instruction="barrier")
_FLAG = overload(
    {
        "pipe_from": to("src_pipe", EnumOption(Pipe)),
        "pipe_to": to("dst_pipe", EnumOption(Pipe)),
        "event": to("event_id", argument(FlagEvent(allowed_words("set_flag", "event_id")), doc=_FLAG_EVENT)),
    },
    lower=lambda call: call.emit(call.op.name if isinstance(call["event"], str) else f"{call.op.name}_dyn"),
)
_LOCK = overload(
    {
        "pipe": to("op_type", EnumOption(Pipe, [pipe.value for pipe in Pipe if pipe is not Pipe.ALL])),
        "buf_id": Immediate(range(32)),
        "mode": argument(Immediate(range(1 << 31)), 0),
    }
)


def _pipe(call: Call) -> str | None:
    pipe = call["pipe"]
    return pipe if isinstance(pipe, str) else _PIPE_BY_NUMBER.get(pipe.known)


def _lower_signal(call: Call) -> Operand:
    event = call["event"]
    number = list(Event).index(Event(event)) if isinstance(event, str) else constant_value(event)
    if number is None:
        return call.emit(pipe=_pipe(call), event_id_dyn=event)
    return call.emit(pipe=_pipe(call), event_id=int(number))


def _between_cores(name: str, summary: str, instruction: str, words: Sequence[str] = ()) -> Op:
    pipes = EnumOption(Pipe, words or allowed_words(instruction, "pipe"))
    last_event = INSTRUCTIONS[instruction].ranges["event_id_dyn"].max

    def check(call: Call) -> None:
        call.require(_pipe(call) in pipes.words, "pipe", f"the pipe must be {pipes.expected(call)}")
        number = constant_value(call["event"])
        call.require(number is None or 0 <= number <= last_event, "event", f"events are 0 to {last_event}")

    params = {
        "pipe": argument(OneOf(pipes, Immediate()), doc="a pipe, or its hardware number", aliases=("block_id",)),
        "event": to("", argument(OneOf(EnumOption(Event), INDEX_), aliases=("event_id",))),
    }
    return define_op(name, summary, overload(params, rules=[check], instruction=instruction, lower=_lower_signal))


SYNC = (
    define_op("set_flag", "Set a flag once `pipe_from` has finished its earlier ops.", _FLAG),
    define_op("wait_flag", "Block `pipe_to` until the flag is set, then clear the flag.", _FLAG),
    define_op("pipe_barrier", "Wait until a pipe has finished its earlier ops.", _BARRIER),
    define_op("barrier", "Another name for `pipe_barrier`.", _BARRIER),
    define_op(
        "mem_bar",
        "Order earlier and later accesses to UB within the vector unit.",
        overload({"barrier_type": to("kind", EnumOption(BarrierType))}),
    ),
    define_op("get_buf", "Block a pipe until a numbered buffer is free, then acquire the buffer.", _LOCK),
    define_op("rls_buf", "Release a numbered buffer once a pipe has finished using it.", _LOCK),
    # ptoas 0.49 signals from these pipes only.
    _between_cores(
        "set_intra_block",
        f"Signal another core of the block once a pipe has finished its earlier ops. {_SECOND_CORE}",
        "sync.set",
        ("PIPE_FIX", "PIPE_MTE3"),
    ),
    _between_cores(
        "wait_intra_core", f"Block a pipe until another core of the block signals. {_SECOND_CORE}", "sync.wait"
    ),
)
