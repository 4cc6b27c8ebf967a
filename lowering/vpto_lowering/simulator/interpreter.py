"""Runs a program: each op becomes one closure over a list of values, made when its block first runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.findings import Fault, not_simulated
from vpto_lowering.simulator.formats import DTYPES, ENCODED, is_integer
from vpto_lowering.simulator.ops import SEMANTICS
from vpto_lowering.simulator.ops.table import Action
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Block, Op, Program, Type
from vpto_lowering.simulator.registers import Vector
from vpto_lowering.simulator.tails import give_loads_their_masks

Values = list[Any]
Step = Callable[[Values], None]
Body = Callable[[Values, Sequence[Any]], Sequence[Any]]

_DEEPEST_CALL = 64
# These pass on a number that the author wrote, which may well be an infinity.
_MERE_COPIES = ("arith.constant", "arith.select", "builtin.unrealized_conversion_cast")


class Interpreter:
    def __init__(self, program: Program, core: Core, check_finite: bool) -> None:
        give_loads_their_masks(program)
        self.core = core
        # Afterwards, the last value of each result.
        self.values: Values = [None] * program.value_count
        self._check_finite = check_finite
        self._functions = {name: self._body(block) for name, block in program.functions.items()}
        self._depth = 0
        scopes = (op.regions[0] for op in program.walk() if op.name.endswith("vecscope"))
        # The vector unit runs all of a scope, its scalar loads and stores too.
        self._in_scopes = {op for scope in scopes for op in scope.walk()}

    def run(self, function: str, arguments: Sequence[Any]) -> None:
        with np.errstate(all="ignore"):
            self._functions[function](self.values, arguments)
            self.core.pipes.drain()

    def _body(self, block: Block) -> Body:
        steps: list[Step] = []
        spend, cost = self.core.spend, len(block.ops) + 1

        def run(values: Values, arguments: Sequence[Any]) -> Sequence[Any]:
            if not steps:
                steps.extend(map(self._step, block.ops))
            _assign(values, block.arguments, arguments)
            step = None
            try:
                for step in steps:
                    step(values)
                spend(cost)
            except Fault as fault:
                if fault.op is None and step is not None:
                    fault.op = block.ops[steps.index(step)]
                raise
            return [values[number] for number in block.yields]

        return run

    def _step(self, op: Op) -> Step:
        try:
            return CONTROL[op.name](self, op) if op.name in CONTROL else self._plain(op)
        except Fault as fault:
            # It stops the run only once the ops before it have run.
            return partial(_fail, fault)

    def _plain(self, op: Op) -> Step:
        if op.name not in SEMANTICS:
            raise not_simulated(f"`{op.name}`")
        for type_ in op.operand_types + op.result_types:
            if type_.kind not in ("mask", "align") and type_.element not in DTYPES:
                raise not_simulated(f"`{op.name}` on `{type_.element}`")
        build, pipe, queued = SEMANTICS[op.name]
        port = Port(self.core, op, "V" if pipe == "S" and op in self._in_scopes else pipe, self._check_finite)
        action = build(op, port)
        if "operandSegmentSizes" in op.attributes:
            action = _in_groups(action, op.attributes["operandSegmentSizes"])
        if self._check_finite and op.name not in _MERE_COPIES and any(map(_is_float, op.result_types)):
            action = _watched(action, port)
        return _bind(self._queued(action, op, pipe) if queued else action, op)

    def _queued(self, action: Action, op: Op, pipe: str) -> Action:
        """`action`, as work for its pipe. However late that is done, it sees the settings of when it was issued."""
        core = self.core

        def issue(*operands: Any) -> None:
            settings = core.settings

            def work() -> None:
                current, core.settings = core.settings, settings
                try:
                    action(*operands)
                except Fault as fault:
                    fault.op = fault.op or op
                    raise
                if core.settings is settings:  # Unless the op has set one itself.
                    core.settings = current

            core.pipes.issue(pipe, work)

        return issue

    def _for(self, op: Op) -> Step:
        body = self._body(op.regions[0])

        def step(values: Values) -> None:
            start, stop, stride, *carried = (values[number] for number in op.operands)
            if stride <= 0:
                raise Fault("invalid-operand", f"the step of this loop must be positive, and is {stride}")
            state: Sequence[Any] = carried
            for index in range(start, stop, stride):
                state = body(values, (index, *state))
            _assign(values, op.results, state)

        return step

    def _while(self, op: Op) -> Step:
        before, after = map(self._body, op.regions)

        def step(values: Values) -> None:
            goes_on, *state = before(values, [values[number] for number in op.operands])
            while goes_on:
                goes_on, *state = before(values, after(values, state))
            _assign(values, op.results, state)

        return step

    def _if(self, op: Op) -> Step:
        then, otherwise = map(self._body, op.regions)
        condition = op.operands[0]
        return lambda values: _assign(values, op.results, (then if values[condition] else otherwise)(values, ()))

    def _scope(self, op: Op) -> Step:
        body, pipes = self._body(op.regions[0]), self.core.pipes
        launch = self._queued(body, op, "V")

        def step(values: Values) -> None:
            # A scope that has to queue sees the values as they are now.
            launch(values.copy() if "V" in pipes.stalled else values, [values[number] for number in op.operands])

        return step

    def _section(self, op: Op) -> Step:
        body = self._body(op.regions[0])

        def step(values: Values) -> None:
            if op.name.endswith(self.core.place.unit):
                body(values, ())

        return step

    def _call(self, op: Op) -> Step:
        callee = op.attributes["callee"]
        if callee not in self._functions:
            raise not_simulated(f"the external function `{callee}`")

        def step(values: Values) -> None:
            if self._depth == _DEEPEST_CALL:
                raise not_simulated(f"a nest of more than {_DEEPEST_CALL} calls")
            self._depth += 1
            arguments = [values[number] for number in op.operands]
            _assign(values, op.results, self._functions[callee](values.copy(), arguments))
            self._depth -= 1

        return step


CONTROL: dict[str, Callable[[Interpreter, Op], Step]] = {
    "scf.for": Interpreter._for,
    "scf.while": Interpreter._while,
    "scf.if": Interpreter._if,
    "func.call": Interpreter._call,
    "pto.vecscope": Interpreter._scope,
    "pto.strict_vecscope": Interpreter._scope,
    "pto.section.cube": Interpreter._section,
    "pto.section.vector": Interpreter._section,
}
SIMULATED = frozenset(CONTROL) | frozenset(SEMANTICS)


def _fail(fault: Fault, _values: Values) -> None:
    raise fault


def _assign(values: Values, numbers: Sequence[int], new: Sequence[Any]) -> None:
    if numbers:
        values[numbers[0] : numbers[-1] + 1] = new


def _bind(action: Action, op: Op) -> Step:
    operands, results = op.operands, op.results
    fetch: Callable[[Values], Sequence[Any]]
    fetch = itemgetter(*operands) if len(operands) > 1 else lambda values: [values[number] for number in operands]
    if not results:
        return lambda values: action(*fetch(values))
    place = results[0] if len(results) == 1 else slice(results[0], results[-1] + 1)

    def step(values: Values) -> None:
        values[place] = action(*fetch(values))

    return step


def _in_groups(action: Action, sizes: list[int]) -> Action:
    """An op with optional or variadic operands takes each group as a tuple."""
    groups = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    return lambda *operands: action(*(operands[group] for group in groups))


def _is_float(type_: Type) -> bool:
    return type_.kind in ("scalar", "vector") and not is_integer(type_.element) and type_.element not in ENCODED


def _watched(action: Action, port: Port) -> Action:
    def floats(values: Sequence[Any], types: Sequence[Type]) -> list[Vector]:
        chosen = (value for value, type_ in zip(values, types, strict=True) if _is_float(type_))
        return [value if isinstance(value, Vector) else Vector(np.asarray(value)) for value in chosen]

    def watched(*operands: Any) -> Any:
        outcome = action(*operands)
        for result in floats(outcome if len(port.op.results) > 1 else [outcome], port.op.result_types):
            port.report_non_finite(result, *floats(operands, port.op.operand_types))
        return outcome

    return watched
