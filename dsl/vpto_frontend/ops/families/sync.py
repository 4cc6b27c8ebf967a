"""Synchronisation of pipes, and of cores."""

from __future__ import annotations

from vpto_frontend.hir import Attribute, EnumAttr, Operand, Value, constant_value
from vpto_frontend.language import BarrierType, Event, Pipe
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.scalars import INDEX_, Immediate, OneOf
from vpto_frontend.ops.records import argument, overload
from vpto_frontend.ops.schema import Call, Op

_FLAGS = tuple(event.value for event in list(Event)[:8])
_PIPE_NUMBERS = {0: Pipe.S, 1: Pipe.V, 2: Pipe.M, 3: Pipe.MTE1, 4: Pipe.MTE2, 5: Pipe.MTE3, 6: Pipe.ALL, 10: Pipe.FIX}
_BARRIER = overload({"pipe": EnumOption(Pipe, keyword="pipe")}, instruction="barrier")
_FLAG = overload(
    {
        "pipe_from": EnumOption(Pipe, attribute="src_pipe", keyword="pipe"),
        "pipe_to": EnumOption(Pipe, attribute="dst_pipe", keyword="pipe"),
        "event": EnumOption(Event, _FLAGS, attribute="event_id", keyword="event"),
    }
)
_LOCK = overload(
    {
        "pipe": EnumOption(
            Pipe, [pipe.value for pipe in Pipe if pipe is not Pipe.ALL], attribute="op_type", keyword="pipe"
        ),
        "buf_id": Immediate(range(32), "buf_id"),
        "mode": argument(Immediate(range(1 << 31), "mode"), 0),
    }
)


def _between_cores(name: str, summary: str, instruction: str, *pipes: Pipe) -> Op:
    pipe_kind = EnumOption(Pipe, [pipe.value for pipe in pipes])

    def pipe_of(call: Call) -> str:
        pipe = call["pipe"]
        return pipe if isinstance(pipe, str) else _PIPE_NUMBERS.get(pipe.known, Pipe.ALL).value

    def check(call: Call) -> None:
        call.require(pipe_of(call) in pipe_kind.words, "pipe", f"the pipe must be {pipe_kind.expected(call)}")
        number = constant_value(call["event"])
        call.require(number is None or 0 <= number < len(Event), "event", f"events are 0 to {len(Event) - 1}")

    def lower(call: Call) -> Operand:
        event: str | Value = call["event"]
        attributes: dict[str, Attribute] = {"pipe": EnumAttr("pipe", pipe_of(call))}
        if isinstance(event, Value) and constant_value(event) is None:
            return call.emit([event], attributes, instruction)
        attributes["event_id"] = (
            list(Event).index(Event(event)) if isinstance(event, str) else int(constant_value(event) or 0)
        )
        return call.emit([None], attributes, instruction)

    params = {
        "pipe": argument(
            OneOf(pipe_kind, Immediate()), doc="a pipe, or the hardware's number for it", aliases=("block_id",)
        ),
        "event": argument(OneOf(EnumOption(Event), INDEX_), aliases=("event_id",)),
    }
    return Op(name, summary, (overload(params, rules=[check], lower=lower),))


SYNC = (
    Op("set_flag", "Raise a flag once `pipe_from` has done its work so far.", (_FLAG,)),
    Op("wait_flag", "Hold `pipe_to` until the flag is raised, and lower it.", (_FLAG,)),
    Op("pipe_barrier", "Let a pipe finish its work so far.", (_BARRIER,)),
    Op("barrier", "Another name for `pipe_barrier`.", (_BARRIER,)),
    Op(
        "mem_bar",
        "Order earlier and later accesses to UB within the vector unit.",
        (overload({"barrier_type": EnumOption(BarrierType, attribute="kind", keyword="membar")}),),
        pipe="V",
    ),
    Op("get_buf", "Hold a pipe until a numbered buffer is free, and take it.", (_LOCK,)),
    Op("rls_buf", "Free a numbered buffer once a pipe has done with it.", (_LOCK,)),
    _between_cores("set_intra_block", "Signal the block's other core.", "sync.set", Pipe.FIX, Pipe.MTE3),
    _between_cores(
        "wait_intra_core",
        "Hold a pipe until the block's other core signals.",
        "sync.wait",
        *(Pipe.FIX, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.V),
    ),
)
