"""The names of one stack frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from vpto_frontend import hir, language
from vpto_frontend.definitions import MISSING, FunctionSource
from vpto_frontend.evaluation import Environment, ExpressionError
from vpto_frontend.hir import TileType, Value
from vpto_frontend.language import ScalarType
from vpto_frontend.ops import Op
from vpto_lowering.debugger.arguments import Arguments, KernelName
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.memories import SPACES, find_memory
from vpto_lowering.debugger.names import FunctionNames
from vpto_lowering.debugger.operands import OperandReader
from vpto_lowering.debugger.pointers import Allocation, Pointer, tile_allocation
from vpto_lowering.debugger.storage import Buffer
from vpto_lowering.debugger.values import Number, Tensor
from vpto_native.debugger import RecordedValue

# The local that holds a procedure's result once it has returned.
_RETURN_VALUE = "return value"


class Program:
    """What the frames of a run have in common."""

    def __init__(self, debuggee: Debuggee, source: FunctionSource, arguments: Arguments) -> None:
        self.debuggee, self.statements, self.arguments = debuggee, debuggee.statements, arguments
        self.source = source
        self.names_of = cache(FunctionNames)


class CoreId(NamedTuple):
    """The results of the ops that these are named after."""

    get_block_idx: int
    get_block_num: int
    get_subblock_idx: int
    get_subblock_num: int


class StackFrame(Environment):
    """Valid until the debuggee moves."""

    def __init__(self, program: Program, core: int, depth: int) -> None:
        self.program, self._debuggee, self.core = program, program.debuggee, core
        if self._debuggee.stop is None or self._debuggee.stop.position is None:
            raise ExpressionError("the kernel is not stopped")
        self._block = self._debuggee.stop.position.block
        self._depth = depth
        stop = self._debuggee.stop
        # The stop names its own statement, which spares a condition the call stack.
        self._returned = None if depth else self._debuggee.returned(core)
        is_at_stop = (core, depth) == (stop.core, 0) and stop.statement is not None and not self._returned
        number = stop.statement if is_at_stop else next(iter(self._callers), None)
        self.statement = None if number is None else program.statements[number]
        self.function = program.names_of(self.statement.source if self.statement else program.source)
        self.namespace = self.function.namespace

    @cached_property
    def _callers(self) -> list[int | None]:
        """The statement of this frame, and those of the frames that called it."""
        if not 0 <= self.core < len(self._debuggee.cores()):
            raise ExpressionError("this core is not part of the block that has stopped")
        return [frame.statement for frame in self._debuggee.frames(self.core)[self._depth :]]

    @property
    def locals(self) -> Mapping[str, hir.Operand]:
        own = self.statement.locals if self.statement else {}
        if self._returned and _RETURN_VALUE in self._returned.locals:
            return {**own, _RETURN_VALUE: self._returned.locals[_RETURN_VALUE]}
        return own

    @cached_property
    def kernel_name(self) -> str:
        return self._unused_name(self.program.source.node.name)

    def _unused_name(self, name: str) -> str:
        while name in self.function.locals or name in self.function.nonlocals:
            name += "_"
        return name

    @property
    def core_id(self) -> CoreId:
        # A mixed kernel has a cube core, and then its two vector cores.
        blocks = self._debuggee.replay.options.blocks
        return CoreId(self._block, blocks, max(self.core - 1, 0), 2 if self.core else 1)

    def expression_for(self, local: str) -> str:
        """Return the name of a local in expressions."""
        return self._unused_name("return_value") if local == _RETURN_VALUE else local

    def _key_of(self, name: str) -> str:
        return _RETURN_VALUE if name.startswith("return_value") and name == self.expression_for(_RETURN_VALUE) else name

    def lookup(self, name: str) -> object:
        key = self._key_of(name)
        owner = self._returned if self._returned and key == _RETURN_VALUE else self.statement
        if owner and key in owner.locals:
            return OperandReader(self, self.program.arguments, owner).read(name, owner.locals[key])
        arguments = self.program.arguments
        if name in self.function.locals and (self.statement or name not in arguments.arrays):
            raise ExpressionError(f"`{name}` has no value at this point of the function")
        if name in arguments.arrays and name not in self.function.nonlocals:
            return arguments.value(name, name)
        if name == self.kernel_name:
            return KernelName(name, arguments)
        value = self.function.lookup(name)
        return self.memory(name) if value is MISSING and name in SPACES else value

    def memory(self, name: str) -> object:
        return find_memory(self._debuggee, self.core, name)

    def names(self) -> Iterable[str]:
        arrays = (name for name in self.program.arguments.arrays if name not in self.function.locals)
        own = map(self.expression_for, self.locals)
        names = (*own, *arrays, *self.function.nonlocals, *self.namespace.names(), self.kernel_name, "pto")
        return [name for name in dict.fromkeys(names) if name.isidentifier()]

    def call(self, callee: Op | ScalarType, arguments: Sequence[object]) -> object:
        match callee, [each.to_python() if isinstance(each, Number) else each for each in arguments]:
            case Op(name=name), [] if name in CoreId._fields:
                return Number(getattr(self.core_id, name), "i64")
            case Op(name="addptr"), [Pointer() as pointer, int(count)]:
                return pointer.moved(count)
            case ScalarType() as dtype, [int(number)] if language.is_integer(dtype):
                return Number(language.wrap(number, dtype), dtype.name)
            case ScalarType() as dtype, [int(number) | float(number)] if (
                language.is_float(dtype) and abs(number) < 2**53
            ):
                return Number(language.round_float(float(number), dtype), dtype.name)
        raise ExpressionError(f"the debugger cannot evaluate this call of `pto.{callee.name}`")

    def record(self, value_id: int) -> RecordedValue | None:
        return self._debuggee.value(self.core, value_id)

    def buffer(self, pointer: RecordedValue) -> Buffer:
        return Buffer(self._debuggee.read, pointer.memory, pointer.bits, pointer.start, pointer.stop)

    def overlapping_tiles(self, tile: RecordedValue) -> list[str]:
        """If the tiles do not all fit, a dead one's memory is reused, and it then shows the other's contents."""
        tiles = self._tiles(frame.statement for frame in self._debuggee.frames(self.core))
        others = ((other, it.name) for other, it in tiles if other != tile and other.memory == tile.memory)
        return list(
            {other: name for other, name in others if other.start < tile.stop and tile.start < other.stop}.values()
        )

    def find_allocation(self, pointer: RecordedValue, address: int) -> Allocation:
        """Prefer a tile that this frame or a caller names."""
        is_whole_memory = pointer.buffer == pointer.space
        for record, tile in self._tiles(self._callers) if pointer.space != "GM" else ():
            has_same_buffer = (record.start, record.stop, record.buffer) == (
                pointer.start,
                pointer.stop,
                pointer.buffer,
            )
            is_inside = record.start <= address < record.stop
            if record.memory == pointer.memory and (is_inside if is_whole_memory else has_same_buffer):
                return tile_allocation(tile)
        if pointer.memory >= 0:
            return self.program.arguments.allocation_at(pointer.memory, address)
        return Allocation(pointer.buffer.strip("`"), pointer.start, None if is_whole_memory else pointer.element)

    def _tiles(self, statements: Iterable[int | None]) -> Iterator[tuple[RecordedValue, Tensor]]:
        for statement in (self.program.statements[number] for number in statements if number is not None):
            reader = OperandReader(self, self.program.arguments, statement)
            for name, operand in statement.locals.items():
                for label, value in _tiles_in(name, operand):
                    if isinstance(tile := reader.read(label, value), Tensor):
                        record = self.record(statement.values[value][0])
                        yield from [(record, tile)] if record else ()


def _tiles_in(name: str, operand: hir.Operand) -> Iterator[tuple[str, Value]]:
    if isinstance(operand, Value) and isinstance(operand.type, TileType):
        yield name, operand
    elif isinstance(operand, tuple):
        for at, member in enumerate(operand):
            yield from _tiles_in(f"{name}[{at}]", member)
