"""The constraint for the event of a flag."""

from collections.abc import Iterable
from typing import Any

from vpto_frontend.hir import EventNumber, Operand, Value, constant_value
from vpto_frontend.language import Event
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.scalars import INDEX_
from vpto_frontend.ops.schema import Call


class FlagEvent(EnumOption):
    """An event or its number. `accept` returns the word if the event is known, and else an index."""

    def __init__(self, words: Iterable[str]) -> None:
        super().__init__(Event, words)

    def matches_category(self, operand: Operand) -> bool:
        return super().matches_category(operand) or INDEX_.matches_category(operand)

    def accept(self, operand: Any, call: Call) -> Operand:
        if not isinstance(operand, Value):
            return super().accept(operand, call)
        number, last = constant_value(operand), len(self.words) - 1
        if isinstance(operand, EventNumber) and max(operand.choices) > last:
            found = f"a choice that includes `Event.ID{max(operand.choices)}`"
            raise call.expected("invalid-option", self.expected(call), found, expected=self.words)
        if number is None:
            return INDEX_.accept(operand, call)
        if not 0 <= number <= last:
            raise call.expected("instruction-rule", f"0 to {last}", str(number), expected=[0, last], found=[number])
        return self.words[int(number)]
