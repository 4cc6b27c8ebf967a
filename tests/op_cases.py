"""Reads native/dialect/ops.txt, and builds each of its cases through the generated op classes.

A line is `OP|OP OPERAND... -> RESULT... {ATTRIBUTES} ! WORDS`. With `!`, the op is rejected with those words. `!!` is
the same, but ptoas rejects it only in a later pass. An operand is a type, a constant such as `2:index`, `_` for none,
`[...]` for a list, or `loads` or `stores` for a fresh align state. `X*3` repeats. `_TYPES` shortens types.
A line that starts with `0.60` is compared with that version of ptoas, and the others with 0.49.
"""

import re
from pathlib import Path
from typing import NamedTuple

from vpto_native import ir
from vpto_native.dialects import arith, func, pto

_LINE = re.compile(r"(\S+)([^{]*?)(?: -> ([^{]*?))?(?: (\{.*\}))?(?: (!!?) (.*))?")
_TYPES = {
    r"v:(\S*?(\d+)\S*)": lambda m: f"!pto.vreg<{2048 // max(int(m[2]), 8)}x{m[1]}>",
    r"b\d+": lambda m: f"!pto.mask<{m[0]}>",
    r"align": lambda m: "!pto.align",
    r"(gm|ub|l1|l0[abc]|bt|fb):(\S+)": lambda m: f"!pto.ptr<{m[2]}, {m[1]}>",
    r"tile:(\S+)": lambda m: f"!pto.tile_buf<{m[1]}>",
    r"view:(\S+)": lambda m: f"!pto.tensor_view<{m[1]}>",
    r"part:(\S+)": lambda m: f"!pto.partition_tensor_view<{m[1]}>",
    r"\$row": lambda m: "memref<?xf32, strided<[?], offset: ?>, #pto.address_space<vec>>",
    r".*": lambda m: m[0],
}


class Case(NamedTuple):
    op: str
    operands: list[str]
    results: list[str]
    attributes: str
    error: str | None
    rejected_late: bool
    line: int
    version: str

    def build(self):
        """Return a module whose only function holds the op."""
        with ir.Context(), ir.Location.file("ops.txt", self.line, 1):
            module = ir.Module.create()
            module.operation.attributes["pto.target_arch"] = ir.StringAttr.get("a5")
            function = func.FuncOp("case", ([], []), ip=ir.InsertionPoint(module.body))
            if self.op in ("ld_dev", "st_dev"):  # ptoas allows these only in an entry function.
                function.attributes["pto.kernel"] = ir.UnitAttr.get()
            block = function.add_entry_block()
            with ir.InsertionPoint(block):
                pto.OPS[f"pto.{self.op}"].build_generic(
                    results=[parse_type(word) for word in self.results],
                    operands=[_operand(word, block) for word in self.operands],
                    attributes={each.name: each.attr for each in ir.Attribute.parse(self.attributes)},
                )
                func.ReturnOp([])
            signature = ir.FunctionType.get([argument.type for argument in block.arguments], [])
            function.attributes["function_type"] = ir.TypeAttr.get(signature)
        return module

    def __str__(self):
        return f"{self.op}-{self.line}"


def parse_type(word):
    return next(ir.Type.parse(expand(m)) for pattern, expand in _TYPES.items() if (m := re.fullmatch(pattern, word)))


def _operand(word, block):
    if word == "_":
        return None
    if word.startswith("["):
        return [_operand(each, block) for each in word[1:-1].split()]
    if word == "loads":
        return pto.vldas(_operand("ub:f32", block))
    if word.startswith("!pto.struct"):  # ptoas does not allow one as an argument.
        return pto.declare_struct(parse_type(word))
    if word == "stores":
        return pto.init_align()
    if constant := re.fullmatch(r"(-?\d+):(\w+)", word):
        return arith.constant(parse_type(constant[2]), int(constant[1]))
    return block.add_argument(parse_type(word), ir.Location.unknown())


def _words(text):
    found = re.findall(r"(\[.*?\]|[^\s*]+)(?:\*(\d+))?", text or "")
    return [word for word, times in found for _ in range(int(times or 1))]


def _read():
    lines = (Path(__file__).parent / "native/dialect/ops.txt").read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            ops, operands, results, attributes, mark, error = _LINE.fullmatch(line.removeprefix("0.60 ")).groups()
            version = "0.60" if line.startswith("0.60 ") else "0.49"
            for op in ops.split("|"):
                yield Case(
                    op, _words(operands), _words(results), attributes or "{}", error, mark == "!!", number, version
                )


CASES = list(_read())
ACCEPTED = [case for case in CASES if not case.error]
REJECTED = [case for case in CASES if case.error]
