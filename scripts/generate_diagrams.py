"""Generates the diagrams of the op reference, by running each mode on the simulator."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vpto_frontend.dialect import vcvt_options
from vpto_frontend.language import VLoadDist, VStoreDist
from vpto_lowering.simulator import Options, run_module

OUTPUT = Path(__file__).parents[1] / "dsl/vpto_frontend/ops/diagrams.py"

Array = NDArray[Any]
Diagrams = Iterator[tuple[str, str]]
_DTYPES = {"ui8": "u1", "ui16": "u2", "ui32": "u4", "si32": "i4", "f16": "f2", "f32": "f4"}
_ELEMENTS = {np.dtype(dtype): name for name, dtype in _DTYPES.items()}


def lanes(element: str) -> int:
    return 256 // np.dtype(_DTYPES[element]).itemsize


def vreg(element: str) -> str:
    return f"!pto.vreg<{lanes(element)}x{element}>"


def zeros(element: str, count: int = 0) -> Array:
    return np.zeros(count or lanes(element), _DTYPES[element])


def full_mask(element: str) -> Array:
    return np.ones(lanes(element), bool)


def simulate(body: str, spaces: Sequence[str] = ("ub", "ub"), **arrays: Array) -> Array:
    """Run `body` and return the array `y`. `$x` is the type of `%x`, `#5` an i64 constant, and `%at` the index 0.

    `spaces` are the memories of `x` and `y`. Other arrays are in UB, or are masks.
    """
    space = dict(zip("xy", spaces, strict=True))
    types = {
        name: f"!pto.mask<b{2048 // len(array)}>"
        if array.dtype == bool
        else f"!pto.ptr<{_ELEMENTS[array.dtype]}, {space.get(name, 'ub')}>"
        for name, array in arrays.items()
    }
    constants = [f"%c{number} = arith.constant {number} : i64" for number in set(re.findall(r" #(\d+)", body))]
    constants += ["%at = arith.constant 0 : index", "%one = arith.constant 1 : index", "%false = arith.constant false"]
    body = re.sub(r"\$(\w+)", lambda match: types[match[1]], body.replace(" #", " %c"))
    header = ", ".join(f"%{name}: {type_}" for name, type_ in types.items())
    run = run_module("\n".join([f"func.func @diagram({header}) {{", *constants, body, "return }"]), arrays, Options())
    if run.diagnostics:
        raise RuntimeError(f"{run.diagnostics[0].message}\n{body}")
    return run["y"]


def vector_scope(*ops: str, **arrays: Array) -> Array:
    return simulate("\n".join(["pto.vecscope {", *ops, "}"]), **arrays)


def load(element: str, dist: str = "NORM") -> str:
    return f'%v = pto.vlds %x[%at] {{dist = "{dist}"}} : $x -> {vreg(element)}'


def store(value: str, element: str, dist: str = "") -> str:
    attribute = f'{{dist = "{dist}"}}' if dist else ""
    return f"pto.vsts {value}, %y[%at], %m {attribute} : {vreg(element)}, $y, $m"


def trace(element: str, count: int, run: Callable[[Array], Array], base: int = 128) -> Array:
    """Return the index of the input that each output of `run` came from, or -1 if it is zero.

    A lane may be too narrow for an index, so each run moves one digit of it.
    """
    numbers, sources, weight = np.arange(1, count + 1), np.array(0), 1
    while weight <= count:
        sources = sources + weight * run((numbers // weight % base).astype(_DTYPES[element])).astype(int)
        weight *= base
    return sources - 1


def table(rows: dict[str, Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows.values(), strict=True)]
    margin = max(map(len, rows)) + 1
    return "\n".join(
        " ".join([label.ljust(margin), *(str(cell).rjust(width) for cell, width in zip(cells, widths, strict=True))])
        for label, cells in rows.items()
    )


def lane_table(heading: str, rows: dict[str, Array], head: int = 10) -> str:
    """Show the first and the last positions of each row, under their numbers."""
    count = len(next(iter(rows.values())))

    def abridge(row: Array) -> list[object]:
        cells = ["-" if cell < 0 else cell for cell in row.tolist()]
        return cells if count <= head + 2 else [*cells[:head], "...", *cells[-2:]]

    return table({label: abridge(row) for label, row in {heading: np.arange(count), **rows}.items()})


def written(sources: Array) -> Array:
    return sources[: np.flatnonzero(sources >= 0)[-1] + 1]


def width_of(dist: str) -> int:
    match = re.search(r"_B(\d+)", dist)
    return int(match[1]) if match else 8 if dist == "UNPK4" else 32


def load_diagram(dist: str) -> str:
    bits = width_of(dist)
    element = f"ui{bits}"
    ops = load(element, dist), store("%v", element)
    sources = trace(element, 512, lambda x: vector_scope(*ops, x=x, y=zeros(element), m=full_mask(element)))
    return lane_table(f"{bits}-bit lane", {"gets element": sources}, 18 if dist == "E2B_B16" else 10)


def store_diagram(dist: str) -> str:
    wide = width_of(dist)
    bits = wide // {"PK": 2, "PK4": 4}.get(dist.partition("_")[0], 1)
    element, mask = f"ui{bits}", full_mask(f"ui{min(wide, 32)}")
    ops = load(element), store("%v", element, dist)
    sources = trace(element, lanes(element), lambda x: vector_scope(*ops, x=x, y=zeros(element), m=mask))
    return lane_table("element", {f"gets {bits}-bit lane": written(sources)})


def distributions() -> Diagrams:
    # The simulator does not run the modes that split or merge channels.
    yield from ((f"VLoadDist.{it.value}", load_diagram(it.value)) for it in VLoadDist if "CHN" not in it.value)
    yield from ((f"VStoreDist.{it.value}", store_diagram(it.value)) for it in VStoreDist if "CHN" not in it.value)


def pair_distributions() -> Diagrams:
    vector, mask = vreg("ui32"), full_mask("ui32")

    def split(dist: str) -> str:
        return f'%a, %b = "pto.vldsx2"(%x, %at) {{dist = "{dist}"}} : ($x, index) -> ({vector}, {vector})'

    def loaded(dist: str, result: str) -> Array:
        ops = split(dist), store(result, "ui32")
        return trace("ui32", 128, lambda x: vector_scope(*ops, x=x, y=zeros("ui32"), m=mask))

    for name, dist in (("DINTLV", "DINTLV_B32"), ("BDINTLV", "BDINTLV")):
        rows = {"first gets element": loaded(dist, "%a"), "second gets element": loaded(dist, "%b")}
        yield f"DeinterleaveDist.{name}", lane_table("32-bit lane", rows)

    ops = (
        load("ui32"),
        f"%w = pto.vlds %z[%at] : $z -> {vector}",
        f'"pto.vstsx2"(%v, %w, %y, %at, %m) {{dist = "INTLV_B32"}} : ({vector}, {vector}, $y, index, $m) -> ()',
    )
    both = trace("ui32", 128, lambda x: vector_scope(*ops, x=x[:64], z=x[64:], y=zeros("ui32", 128), m=mask))
    rows = {"gets lane of low": np.where(both < 64, both, -1), "gets lane of high": both - 64}
    yield "InterleaveDist.INTLV", lane_table("32-bit element", rows)


def mask_distributions() -> Diagrams:
    def loaded(dist: str, bits: Array) -> Array:
        ops = (
            f'%m = "pto.plds"(%bits, %at) {{dist = "{dist}"}} : ($bits, index) -> !pto.mask<b8>',
            load("ui8"),
            store("%v", "ui8").replace("$m", "!pto.mask<b8>"),
        )
        return vector_scope(*ops, bits=np.packbits(bits, bitorder="little"), x=zeros("ui8") + 1, y=zeros("ui8"))

    def packed(bits: Array) -> Array:
        op = '"pto.psts"(%m, %y, %at) {dist = "PK"} : ($m, $y, index) -> ()'
        return np.unpackbits(vector_scope(op, m=bits.astype(bool), y=zeros("ui8", 32)), bitorder="little")

    for dist in ("NORM", "US", "DS"):
        sources = trace("ui8", 512, partial(loaded, dist), base=2)
        yield f"PredicateDist.{dist}", lane_table("mask bit", {"gets memory bit": sources})
    yield "PredicateDist.PK", lane_table("memory bit", {"gets mask bit": written(trace("ui8", 256, packed, base=2))})


def halves() -> Diagrams:
    def packed(part: str, x: Array) -> Array:
        op = f'%r = "pto.vpack"(%v) {{part = "{part}"}} : ({vreg("ui32")}) -> {vreg("ui16")}'
        return vector_scope(load("ui32"), op, store("%r", "ui16"), x=x, y=zeros("ui16"), m=full_mask("ui16"))

    for part in ("LOWER", "HIGHER"):
        sources = trace("ui32", 64, partial(packed, part))
        yield f"PredicatePart.{part}", lane_table("ui16 lane of vpack", {"gets ui32 lane": sources})


def convert(x: Array, target: str, **chosen: str) -> Array:
    source = _ELEMENTS[x.dtype]
    options = {name: words[0] for name, words in (vcvt_options(source, target) or {}).items()} | chosen
    attributes = ", ".join(f'{name} = "{word}"' for name, word in options.items())
    op = f'%r = "pto.vcvt"(%v, %all) {{{attributes}}} : ({vreg(source)}, $all) -> {vreg(target)}'
    masks = {"all": full_mask(source), "m": full_mask(target)}
    return vector_scope(load(source), op, store("%r", target), x=x, y=zeros(target), **masks)


def part_diagram(part: str, source: str, target: str) -> str:
    sources = trace(source, lanes(source), lambda x: convert(x, target, part=part))
    return lane_table(f"{target} lane", {f"gets {source} lane": sources})


def conversions() -> Diagrams:
    for part in ("EVEN", "ODD", "P0", "P1", "P2", "P3"):
        narrow, wide = ("ui8", "ui32") if part.startswith("P") else ("f16", "f32")
        yield f"VcvtPartMode.{part}", f"{part_diagram(part, narrow, wide)}\n\n{part_diagram(part, wide, narrow)}"
    values = [-2.5, -1.5, -0.75, 0.25, 0.5, 1.5, 2.5]
    for mode in "RAFCZ":
        rounded = convert(np.resize(np.array(values, "f4"), 64), "si32", rnd=mode)
        yield f"VcvtRoundMode.{mode}", table({"f32": values, "to si32": rounded[: len(values)].tolist()})


def matrix_table(caption: str, sources: Array, shape: tuple[int, int], columns: Sequence[int]) -> str:
    """Show where some columns of a matrix went. `sources` has the row-major index of each element written."""
    offsets = np.array([sources.tolist().index(at) for at in range(shape[0] * shape[1])]).reshape(shape)
    rows = {f"row {at}": row[list(columns)].tolist() for at, row in enumerate(offsets)}
    return f"Offset of each element in the destination, for {caption}:\n{table({'column': columns, **rows})}"


def fractal_load_diagram(mode: str) -> str:
    pitch = 64 if mode == "nd2nz" else 12
    op = f"""pto.mte_gm_l1_frac %x, %y, {mode}, shape( #3, #16), src_layout( #{pitch}), dst_group( #1, #1, #3, #0),
        ctrl( #0, %false) : $x, $y, {mode}, shape i64, i64, src_layout(i64), dst_group i64, i64, i64, i64, ctrl i64, i1
    """
    order = "C" if mode == "nd2nz" else "F"
    sources = trace("f32", 48, lambda x: simulate(op, ("gm", "l1"), x=x.reshape(3, 16).ravel(order), y=zeros("f32")))
    return matrix_table("3 x 16 f32 and dst_group=(1, 1, 3, 0)", sources, (3, 16), (0, 1, 2, 7, 8, 9, 15))


def writeback_diagram(mode: str, operand: int | None, stride: int) -> str:
    clause, more = (mode, "") if operand is None else (f"{mode}( #{operand})", ", i64")
    op = f"pto.mte_l0c_gm %x, %y, #3, #32, #16, #{stride}, #0, #0, {clause} : $x, $y{', i64' * 6}{more}"

    def run(x: Array) -> Array:
        # The accumulator holds strips of 16 columns, here with 16 rows each.
        strips = np.pad(x.reshape(3, 2, 16), ((0, 13), (0, 0), (0, 0))).swapaxes(0, 1).ravel()
        return simulate(op, ("l0c", "gm"), x=strips, y=zeros("f32", 96))

    caption = f"3 x 32 f32 and dst_stride={stride}"
    return matrix_table(caption, trace("f32", 96, run), (3, 32), (0, 1, 2, 15, 16, 17, 31))


def layouts() -> Diagrams:
    for mode in ("nd2nz", "dn2nz"):
        yield f"FractalMode.{mode}", fractal_load_diagram(mode)
    for mode, operand, stride in (("nz2nd", None, 32), ("nz2dn", 1, 3), ("nz2nz", 0, 48)):
        yield f"FractalMode.{mode}", writeback_diagram(mode, operand, stride)


def records(words: Array) -> list[str]:
    pairs = zip(words[::2].tolist(), words.view("u4")[1::2].tolist(), strict=True)
    return [f"({score}, {index})" for score, index in pairs]


def sorts() -> Diagrams:
    scores, indices = np.pad(np.array([2, 7, 1, 7, 5], "f4"), (0, 27)), np.arange(32, dtype="u4")
    op = '"pto.vbitsort"(%y, %x, %i, %one) : ($y, $x, $i, index) -> ()'
    result = simulate(op, x=scores, i=indices, y=zeros("f32"))
    rows = {"src": scores.tolist(), "indices": indices.tolist(), "dest": records(result)}
    yield "vbitsort", table({label: [*row[:6], "..."] for label, row in rows.items()})

    first, second = np.array([9, 0, 4, 0, 1, 0], "f4"), np.array([8, 0, 6, 0], "f4")
    first.view("u4")[1::2], second.view("u4")[1::2] = (0, 1, 2), (3, 4)
    count, lines = 3 | 2 << 16, {"src0": records(first), "src1": records(second)}
    for config in (0x0301, 0x1301):
        op = f'"pto.vmrgsort4"(%y, %x, %z, %x, %x, #{count}, #{config}) : ($y, $x, $z, $x, $x, i64, i64) -> ()'
        merged = simulate(op, x=first, z=second, y=zeros("f32"))
        lines[f"dest, config=0x{config:04x}"] = records(merged)[: np.count_nonzero(merged[::2])]
    listing = "\n".join(f"{label:<21}{' '.join(cells)}" for label, cells in lines.items())
    yield "vmrgsort4", f"With count=0x{count:x}:\n{listing}"


def generate() -> str:
    families = (distributions, pair_distributions, mask_distributions, halves, conversions, layouts, sorts)
    entries = "".join(f'    "{key}": """\\\n{text}""",\n' for family in families for key, text in family())
    header = '"""Diagrams of what the simulator does, by op or option. Generated by scripts/generate. Do not edit."""'
    return f"{header}\n\nDIAGRAMS = {{\n{entries}}}\n"


if __name__ == "__main__":
    OUTPUT.write_text(generate())
