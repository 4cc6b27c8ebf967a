"""Synchronisation of pipes, and of cores."""

from __future__ import annotations

from vpto_frontend.hir import Attribute, Keyword, Operand, Value, number_of
from vpto_frontend.language import BarrierType, Event, Pipe
from vpto_frontend.ops.operands.options import Choice
from vpto_frontend.ops.operands.scalars import INDEX_, Immediate, OneOf
from vpto_frontend.ops.records import argument, form
from vpto_frontend.ops.schema import Call, Op

_FLAGS = tuple(event.value for event in list(Event)[:8])
_PIPE_NUMBERS = {0: Pipe.S, 1: Pipe.V, 2: Pipe.M, 3: Pipe.MTE1, 4: Pipe.MTE2, 5: Pipe.MTE3, 6: Pipe.ALL, 10: Pipe.FIX}
_BARRIER = form({"pipe": Choice(Pipe, keyword="pipe")}, instruction="barrier")
_FLAG = form(
    {
        "pipe_from": Choice(Pipe, attribute="src_pipe", keyword="pipe"),
        "pipe_to": Choice(Pipe, attribute="dst_pipe", keyword="pipe"),
        "event": Choice(Event, _FLAGS, attribute="event_id", keyword="event"),
    }
)
_LOCK = form(
    {
        "pipe": Choice(
            Pipe, [pipe.value for pipe in Pipe if pipe is not Pipe.ALL], attribute="op_type", keyword="pipe"
        ),
        "buf_id": Immediate(range(32), "buf_id"),
        "mode": argument(Immediate(range(1 << 31), "mode"), 0),
    }
)


def _between_cores(name: str, summary: str, instruction: str, *pipes: Pipe) -> Op:
    pipe_kind = Choice(Pipe, [pipe.value for pipe in pipes])

    def pipe_of(call: Call) -> str:
        pipe = call["pipe"]
        return pipe if isinstance(pipe, str) else _PIPE_NUMBERS.get(pipe.known, Pipe.ALL).value

    def check(call: Call) -> None:
        call.require(pipe_of(call) in pipe_kind.words, "pipe", f"the pipe must be {pipe_kind.expected(call)}")
        number = number_of(call["event"])
        call.require(number is None or 0 <= number < len(Event), "event", f"events are 0 to {len(Event) - 1}")

    def lower(call: Call) -> Operand:
        event: str | Value = call["event"]
        attributes: dict[str, Attribute] = {"pipe": Keyword("pipe", pipe_of(call))}
        if isinstance(event, Value) and number_of(event) is None:
            return call.emit([event], attributes, instruction)
        attributes["event_id"] = (
            list(Event).index(Event(event)) if isinstance(event, str) else int(number_of(event) or 0)
        )
        return call.emit([None], attributes, instruction)

    params = {
        "pipe": argument(
            OneOf(pipe_kind, Immediate()), doc="a pipe, or the hardware's number for it", aliases=("block_id",)
        ),
        "event": argument(OneOf(Choice(Event), INDEX_), aliases=("event_id",)),
    }
    return Op(name, summary, (form(params, rules=[check], lower=lower),))


SYNC = (
    Op("set_flag", "Raise a flag once `pipe_from` has done its work so far.", (_FLAG,)),
    Op("wait_flag", "Hold `pipe_to` until the flag is raised, and lower it.", (_FLAG,)),
    Op("pipe_barrier", "Let a pipe finish its work so far.", (_BARRIER,)),
    Op("barrier", "Another name for `pipe_barrier`.", (_BARRIER,)),
    Op(
        "mem_bar",
        "Order earlier and later accesses to UB within the vector unit.",
        (form({"barrier_type": Choice(BarrierType, attribute="kind", keyword="membar")}),),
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
