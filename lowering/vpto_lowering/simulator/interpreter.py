"""A closure-based interpreter: when a region first runs, each op is compiled to a closure over the value list."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from vpto_frontend.dialect import INSTRUCTIONS
from vpto_lowering.simulator.context import OpContext
from vpto_lowering.simulator.core import Core
from vpto_lowering.simulator.diagnostics import Trap, not_simulated
from vpto_lowering.simulator.formats import DTYPES, ENCODED, is_integer
from vpto_lowering.simulator.load_masks import attach_load_masks
from vpto_lowering.simulator.operands import with_named_operands, with_range_checks
from vpto_lowering.simulator.ops import SEMANTICS
from vpto_lowering.simulator.ops.table import REGISTER_WRITES, Action
from vpto_lowering.simulator.program import Program, SimOp, SimRegion, Type
from vpto_lowering.simulator.registers import Vector

Values = list[Any]
Step = Callable[[Values], None]
Body = Callable[[Values, Sequence[Any]], Sequence[Any]]

_MAX_CALL_DEPTH = 64
# These only forward a number that the user wrote, which may be an intentional infinity.
_FORWARDING_OPS = ("arith.constant", "arith.select", "builtin.unrealized_conversion_cast")
# The vector pipe's other ops are not issued one by one, but as part of a vector scope.
_STANDALONE_VECTOR_OPS = ("mte_ub_ub", "copy_ubuf_to_ubuf", "vbitsort", "vmrgsort4")


class VptoInterpreter:
    def __init__(self, program: Program, core: Core, check_finite: bool) -> None:
        attach_load_masks(program)
        self.core = core
        # Indexed by value number. After a run, it holds the last value of each result.
        self.values: Values = [None] * program.value_count
        self._check_finite = check_finite
        self._functions = {name: self._body(region) for name, region in program.functions.items()}
        self._depth = 0
        scopes = (op.regions[0] for op in program.walk() if op.name.endswith("vecscope"))
        # The vector unit runs everything in a vector scope, including scalar loads and stores.
        self._in_scopes = {op for scope in scopes for op in scope.walk()}

    def run(self, function: str, arguments: Sequence[Any]) -> None:
        with np.errstate(all="ignore"):
            self._functions[function](self.values, arguments)
            self.core.pipes.drain()

    def _body(self, region: SimRegion) -> Body:
        steps: list[Step] = []
        count_steps, cost = self.core.count_steps, len(region.ops) + 1

        def run(values: Values, arguments: Sequence[Any]) -> Sequence[Any]:
            if not steps:
                steps.extend(map(self._step, region.ops))
            _assign(values, region.arguments, arguments)
            step = None
            try:
                for step in steps:
                    step(values)
                count_steps(cost)
            except Trap as trap:
                if trap.op is None and step is not None:
                    trap.op = region.ops[steps.index(step)]
                raise
            return [values[number] for number in region.yields]

        return run

    def _step(self, op: SimOp) -> Step:
        try:
            return CONTROL[op.name](self, op) if op.name in CONTROL else self._instruction(op)
        except Trap as trap:
            # Defer the trap, so that the ops before this one still run.
            return partial(_raise, trap)

    def _instruction(self, op: SimOp) -> Step:
        if op.name not in SEMANTICS:
            raise not_simulated(f"`{op.name}`")
        for type_ in op.operand_types + op.result_types:
            if type_.kind != "align" and type_.element not in DTYPES:
                raise not_simulated(f"`{op.name}` on `{type_.element}`")
        definition = INSTRUCTIONS.get(op.mnemonic)
        pipe = (definition and definition.pipe) or "S"
        ctx = OpContext(self.core, op, "V" if pipe == "S" and op in self._in_scopes else pipe, self._check_finite)
        action = SEMANTICS[op.name](op, ctx)
        if definition and "operandSegmentSizes" in op.attributes:
            action = with_named_operands(action, definition, op)
        if self._check_finite and op.name not in _FORWARDING_OPS and any(map(_is_float, op.result_types)):
            action = _check_results_finite(action, ctx)
        queued = pipe not in ("S", "V") or op.mnemonic in _STANDALONE_VECTOR_OPS
        if queued:
            action = self._queued(action, op, pipe)
        if definition and op.name in REGISTER_WRITES:
            action = _in_sequence(action, with_named_operands(partial(REGISTER_WRITES[op.name], ctx), definition, op))
        if definition and definition.ranges:
            action = with_range_checks(action, definition, op)
        return _bind(action, op)

    def _queued(self, action: Action, op: SimOp, pipe: str) -> Action:
        """Wrap `action` to be issued to its pipe. It sees the configuration at issue time, however late it runs."""
        core = self.core

        def issue(*operands: Any) -> None:
            config = core.config

            def work() -> None:
                current, core.config = core.config, config
                try:
                    action(*operands)
                except Trap as trap:
                    trap.op = trap.op or op
                    raise
                if core.config is config:  # Otherwise the op itself wrote a register, and that write stays.
                    core.config = current

            core.pipes.issue(pipe, work)

        return issue

    def _for(self, op: SimOp) -> Step:
        body = self._body(op.regions[0])

        def step(values: Values) -> None:
            start, stop, stride, *carried = (values[number] for number in op.operands)
            if stride <= 0:
                raise Trap("invalid-operand", f"the step of this loop must be positive, but is {stride}")
            state: Sequence[Any] = carried
            for index in range(start, stop, stride):
                state = body(values, (index, *state))
            _assign(values, op.results, state)

        return step

    def _while(self, op: SimOp) -> Step:
        before, after = map(self._body, op.regions)

        def step(values: Values) -> None:
            condition, *state = before(values, [values[number] for number in op.operands])
            while condition:
                condition, *state = before(values, after(values, state))
            _assign(values, op.results, state)

        return step

    def _if(self, op: SimOp) -> Step:
        then, otherwise = map(self._body, op.regions)
        condition = op.operands[0]
        return lambda values: _assign(values, op.results, (then if values[condition] else otherwise)(values, ()))

    def _scope(self, op: SimOp) -> Step:
        body, pipes = self._body(op.regions[0]), self.core.pipes
        launch = self._queued(body, op, "V")

        def step(values: Values) -> None:
            # If the scope must wait for a stalled pipe, it needs a snapshot of the values.
            launch(values.copy() if "V" in pipes.stalled else values, [values[number] for number in op.operands])

        return step

    def _section(self, op: SimOp) -> Step:
        body = self._body(op.regions[0])

        def step(values: Values) -> None:
            if op.name.endswith(self.core.core_id.unit):
                body(values, ())

        return step

    def _call(self, op: SimOp) -> Step:
        callee = op.attributes["callee"]
        if callee not in self._functions:
            raise not_simulated(f"the external function `{callee}`")

        def step(values: Values) -> None:
            if self._depth == _MAX_CALL_DEPTH:
                raise not_simulated(f"a call depth of more than {_MAX_CALL_DEPTH}")
            self._depth += 1
            arguments = [values[number] for number in op.operands]
            _assign(values, op.results, self._functions[callee](values.copy(), arguments))
            self._depth -= 1

        return step


CONTROL: dict[str, Callable[[VptoInterpreter, SimOp], Step]] = {
    "scf.for": VptoInterpreter._for,
    "scf.while": VptoInterpreter._while,
    "scf.if": VptoInterpreter._if,
    "func.call": VptoInterpreter._call,
    "pto.vecscope": VptoInterpreter._scope,
    "pto.strict_vecscope": VptoInterpreter._scope,
    "pto.section.cube": VptoInterpreter._section,
    "pto.section.vector": VptoInterpreter._section,
}
SIMULATED = frozenset(CONTROL) | frozenset(SEMANTICS)


def _raise(trap: Trap, _values: Values) -> None:
    raise trap


def _in_sequence(first: Action, second: Action) -> Action:
    def both(*operands: Any) -> None:
        first(*operands)
        second(*operands)

    return both


def _assign(values: Values, numbers: Sequence[int], new: Sequence[Any]) -> None:
    if numbers:
        values[numbers[0] : numbers[-1] + 1] = new


def _bind(action: Action, op: SimOp) -> Step:
    operands, results = op.operands, op.results
    fetch: Callable[[Values], Sequence[Any]]
    fetch = itemgetter(*operands) if len(operands) > 1 else lambda values: [values[number] for number in operands]
    if not results:
        return lambda values: action(*fetch(values))
    slot = results[0] if len(results) == 1 else slice(results[0], results[-1] + 1)

    def step(values: Values) -> None:
        values[slot] = action(*fetch(values))

    return step


def _is_float(type_: Type) -> bool:
    return type_.kind in ("scalar", "vector") and not is_integer(type_.element) and type_.element not in ENCODED


def _check_results_finite(action: Action, ctx: OpContext) -> Action:
    def floats(values: Sequence[Any], types: Sequence[Type]) -> list[Vector]:
        chosen = (value for value, type_ in zip(values, types, strict=True) if _is_float(type_))
        return [value if isinstance(value, Vector) else Vector(np.asarray(value)) for value in chosen]

    def checked(*operands: Any) -> Any:
        outcome = action(*operands)
        for result in floats(outcome if len(ctx.op.results) > 1 else [outcome], ctx.op.result_types):
            ctx.report_non_finite(result, *floats(operands, ctx.op.operand_types))
        return outcome

    return checked
