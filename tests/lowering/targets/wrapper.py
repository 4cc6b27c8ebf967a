"""Wraps a kernel so that all of the chip's memories are its inputs and its outputs.

Many kernels read and write nothing else. The wrapper fills each memory from the array `chip`, calls the kernel, and
copies each memory back. It does not go through ptoas.
"""

import re
from functools import cache
from itertools import count

from vpto_native import ir

_KIB = 1024
# Each memory's name in a pointer type, its address and its size.
_UB = "ub", 0, 248 * _KIB
_MEMORIES = {
    "vector": [_UB, ("l1", 0, 64 * _KIB)],
    "cube": [
        *(_UB, ("l1", 0, 512 * _KIB), ("l0a", 0, 64 * _KIB), ("l0b", 0, 64 * _KIB), ("l0c", 0, 256 * _KIB)),
        *(("bt", 0, 4 * _KIB), ("fb", 0, 4 * _KIB), ("fb", 64 * _KIB, 4 * _KIB)),
    ],
}
# Only a matmul reads the MX scales. The array `probes` gets such products from before the kernel, and then after it.
PROBE_BYTES = 128 * _KIB
_BARRIER = "pto.barrier <PIPE_ALL>"
# The cube core numbers the second vector core's signals from 16.
_SIGNAL = 15


def count_chip_bytes(unit):
    """A cube kernel can also write the UB of the second vector core, which comes last."""
    return sum(size for *_, size in _MEMORIES[unit]) + _UB[2] * (unit == "cube")


def wrap(function, unit):
    """Return a module of `@kernel`, its wrapper and, for a cube kernel, a wrapper for the vector cores."""
    types = re.findall(r"%arg\d+: ((?:[^,<{)]|<[^>]*>)+)", function.partition("\n")[0].partition(" attributes ")[0])
    names = [f"%argument{number}" for number in range(len(types))]
    parameters = "".join(f", {name}: {type_}" for name, type_ in zip(names, types, strict=True))
    call = f"func.call @kernel({', '.join(names)}) : ({', '.join(types)}) -> ()"
    bodies = [call.join(_around_kernel(unit)), *([_on_vector_cores()] if unit == "cube" else [])]
    header = f"(%chip: !pto.ptr<ui8, gm>, %probes: !pto.ptr<ui8, gm>{parameters})"
    wrappers = (f"func.func @wrapper{number}{header} {{{body}return }}" for number, body in enumerate(bodies))
    function = function.replace("func.func @", "func.func private @", 1).replace("{pto.kernel}", "{}", 1)
    return ir.Module.parse(function + "\n".join(wrappers), ir.Context())


class _Code:
    def __init__(self):
        self._lines, self._names = [], (f"%v{number}" for number in count())

    def take(self):
        text, self._lines = "\n".join(["", *self._lines, ""]), []
        return text

    def add(self, *lines):
        self._lines += lines

    def value(self, text):
        name = next(self._names)
        self.add(f"{name} = {text}")
        return name

    def pointer(self, type_, address):
        return self.value(
            f"pto.castptr {self.value(f'arith.constant {address} : i64')} : i64 -> !pto.ptr<{type_}>"
        ), type_

    def array(self, name, offset):
        offset = self.value(f"arith.constant {offset} : index")
        return self.value(f"pto.addptr %{name}, {offset} : <ui8, gm> -> <ui8, gm>"), "ui8, gm"

    def op(self, name, pointers, *integers):
        values = [value for value, _ in pointers] + [self.value(f"arith.constant {each} : i64") for each in integers]
        types = [f"!pto.ptr<{type_}>" for _, type_ in pointers] + ["i64"] * len(integers)
        self.add(f"pto.{name} {', '.join(values)} : {', '.join(types)}", _BARRIER)

    def copy(self, source, destination, size):
        # This is the one copy whose verifier takes any two memories.
        self.op("copy_cbuf_to_fbuf", [source, destination], 1, size // 64, 0, 0)

    def copy_memories(self, memories, *, inwards, offset=0):
        for space, address, size in memories:
            ends = self.array("chip", offset), self.pointer(f"ui8, {space}", address)
            self.copy(*(ends if inwards else reversed(ends)), size)
            offset += size

    def probe_scales(self, offset):
        matrices = [self.pointer(type_, 0) for type_ in ("f8E4M3FN, l0a", "f8E4M3FN, l0b", "f32, l0c")]
        for number, (m, n) in enumerate([(1024, 16), (16, 1024)]):
            self.op("mad_mx", matrices, m, n, 64)
            self.copy(matrices[2], self.array("probes", offset + number * PROBE_BYTES // 2), PROBE_BYTES // 2)


@cache
def _around_kernel(unit):
    code, memories = _Code(), _MEMORIES[unit]
    code.copy_memories(memories, inwards=True)
    if unit == "cube":
        for side in "ab":
            ends = code.pointer("f8E4M3FN, l1", 1 << 17), code.pointer(f"f8E4M3FN, l0{side}", 0)
            code.op(f"load_cbuf_to_c{side}_mx", ends, 0, 0, 1, 128, 128, 128)
        code.probe_scales(0)
        code.copy_memories(memories, inwards=True)
        code.add(f"pto.wait_intra_block <PIPE_FIX>, {16 + _SIGNAL}", _BARRIER)
    before = code.take()
    code.add(_BARRIER)
    code.copy_memories(memories, inwards=False)
    if unit == "cube":
        code.probe_scales(PROBE_BYTES)
        code.add(f"pto.set_intra_block <PIPE_FIX>, {16 + _SIGNAL}")
    return before, code.take()


@cache
def _on_vector_cores():
    code, offset = _Code(), count_chip_bytes("cube") - _UB[2]
    subblock, one = code.value("pto.get_subblock_idx"), code.value("arith.constant 1 : i64")
    code.add(f"scf.if {code.value(f'arith.cmpi eq, {subblock}, {one} : i64')} {{")
    code.copy_memories([_UB], inwards=True, offset=offset)
    code.add(f"pto.set_intra_block <PIPE_FIX>, {_SIGNAL}", f"pto.wait_intra_block <PIPE_FIX>, {_SIGNAL}", _BARRIER)
    code.copy_memories([_UB], inwards=False, offset=offset)
    code.add("}")
    return code.take()
