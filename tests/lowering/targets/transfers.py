"""Kernels for the overloads of the cube and DMA ops, with operands that give each field a different value."""

import ast
import random
import re

from dsl.ops.test_table import LOWERED_OPS, without_errors
from lowering.targets.sweep import call_cases, overload_calls

_PREFIXES = "mte_", "mad", "copy_"
_BATCH = 400
_BLOCK_INDEX = "int(pto.get_block_idx())"


def _blocks(low, high):
    return range(32 * low, 32 * high, 32)


_COUNT, _GAP, _SIZE = range(2, 5), range(5), range(2, 70)
# No two iterations overlap, since their order is unspecified.
_LOOPS = [
    values
    for unit in (1, 4, 16, 64)
    for values in ((2, 3), _blocks(32 * unit, 40 * unit), _blocks(32 * unit, 40 * unit))
]
# For each keyword, the choices for each of its integers in turn. The others stay as they are.
_VALUES = {
    **dict.fromkeys(("m", "n", "k"), (_SIZE,)),
    **dict.fromkeys(("start_row", "start_col", "left_padding_count", "right_padding_count"), (_GAP,)),
    **dict.fromkeys(("gm_stride", "ub_stride"), (_blocks(5, 8),)),
    **dict.fromkeys(("l2_cache_ctl", "l2_cache_ctrl", "sid"), (range(4),)),
    "len_burst": (range(32, 97, 4),),
    "n_burst": (_COUNT,),
    "nburst": (_COUNT, _blocks(5, 8), _blocks(5, 8)),
    "loops": _LOOPS,
    "pad": (_GAP, _GAP),
    "shape": (range(2, 30), range(1, 40)),
    "src_layout": (range(160, 200, 4), range(8000, 9000, 4)),
    "dst_group": (_COUNT, (1, 2), range(64, 80), range(400, 500)),
    "src_stride": ((80, 96, 112),),
    "dst_stride": (_blocks(40, 48),),
    "loop3": (_COUNT, _blocks(8, 12), _blocks(3, 6)),
    "layout": ((0, 1),),
}
# For the ops that count blocks and gaps.
_GAPPED = {"len_burst": (_COUNT,), "nburst": (_COUNT, _GAP, _GAP), "src_stride": (_GAP,), "dst_stride": (_GAP,)}
_GAPPED_OPS = "mte_l1_ub", "mte_ub_ub", "mte_ub_l1", "mte_l1_bt", "mte_l1_fb", "copy_ubuf_to_ubuf"
# So that a table fits in its memory.
_SMALL_SPACES = "BIAS", "SCALING"


def transfer_cases():
    generator = random.Random(0)
    for op in LOWERED_OPS:
        if op.name.startswith(_PREFIXES):
            lines = [line for overload in op.overloads for line in overload_calls(op, overload)]
            # Calls that differ only in their numbers are the same once those are replaced.
            lines = list({re.sub(r"\b(0|32)\b", "1", line): None for line in lines})
            lines = [
                line
                for start in range(0, len(lines), _BATCH)
                for line in without_errors(op, lines[start : start + _BATCH])
            ]
            lines += [longer for line in lines for longer in _extended(op.name, line, generator)]
            lines = [_vary(op.name, line, generator) for line in lines]
            for start in range(0, len(lines), _BATCH):
                yield from map(_with_gm_argument, call_cases(op, lines[start : start + _BATCH]))


def _with_gm_argument(case):
    """The samples use a constant address in GM, where only an argument has memory."""
    if not (cast := re.search(r" *(%\d+) = pto.castptr %\w+ : i64 -> (!pto.ptr<[^>]*, gm>)\n", case.lowered)):
        return case
    text = re.sub(rf"{cast[1]}\b", "%arg0", case.lowered.replace(cast[0], ""))
    return case._replace(lowered=text.replace("()", f"(%arg0: {cast[2]})", 1))


def _extended(name, line, generator):
    """Yield the options, and the combinations of them, that the samples lack."""
    head = line[:-1]
    if "loops=[" in line:
        for levels in (1, 2):
            yield line.replace("loops=[", "loops=[" + "(1, 1, 1), " * levels)
    if name.startswith("mte_l0c") and "layout=" in line:
        yield f"{head}, loop3=(1, 1, 1))"
    if name == "mte_l0c_ub" and line.endswith("dst_mode=1)"):
        for split in ("split_m", "split_n"):
            yield re.sub(r"m=1, n=1(.*dst_mode=)1", rf'm=18, n=64\1"{split}"', line)
    if "pre_quant=" in line:
        slopes = "pto.castptr(1024, pto.ptr(pto.f32, pto.MemorySpace.SCALING))"
        activation = generator.choice(['"normal_relu", None', '"scalar_relu", pto.f32(1)', f'"vector_relu", {slopes}'])
        for clip in ("None", "pto.f16(1)", "pto.i8(1)"):
            yield f"{head}, pre_relu=({activation}, {clip}))"
        for mode in ("sat", "nosat", "sat(preserve_nan)"):
            yield f'{head}, sat="{mode}")'
    if name in ("copy_gm_to_ubuf", "copy_ubuf_to_gm") and _BLOCK_INDEX not in line:
        path = "outtoub" if name == "copy_gm_to_ubuf" else "ubtoout"
        strides = (f"pto.set_loop{level}_stride_{path}({1056 * 4**level}, {1184 * 4**level})" for level in (1, 2))
        padding = ["pto.set_mov_pad_val(pto.i16(-2))"] * (path == "outtoub")
        yield "; ".join([f"pto.set_loop_size_{path}(2, 3)", *strides, *padding, line])


def _vary(name, line, generator):
    values = _VALUES | (_GAPPED if name in _GAPPED_OPS else {})
    if name == "mte_l0c_ub":
        values["dst_stride"] = (_blocks(3, 11),)  # So that the rows fit in UB.
    tree = ast.parse(line)
    for keyword in tree.body[-1].value.keywords:
        keyword.value = ast.parse(_vary_argument(keyword, iter(values.get(keyword.arg, ())), generator)).body[0].value
    return "; ".join(map(ast.unparse, tree.body))


def _vary_argument(keyword, choices, generator):
    def replace(match):
        if match["space"]:
            bank = 1 << 16 if keyword.arg == "pre_relu" else 0
            address = bank + generator.randrange(1, 4 if match["space"] in _SMALL_SPACES else 16) * 512
            return match[0].replace("1024", str(address))
        if match["scalar"]:
            is_float = "f" in match["scalar"]
            return f"pto.{match['scalar']}({generator.choice((0.3, 1.7, 900.0) if is_float else (-3, 5, 90))})"
        number = generator.choice(next(choices, (1,)))
        # The block's index is 0, and keeps ptoas from folding the word.
        return f"{_BLOCK_INDEX} + {number}" if match[0] == _BLOCK_INDEX else str(number)

    pattern = (
        r"castptr\(1024, pto.ptr\(pto.\w+, pto.MemorySpace.(?P<space>\w+)|pto\.(?P<scalar>\w+)\(1\)"
        rf"|{re.escape(_BLOCK_INDEX)}|\b1\b"
    )
    return re.sub(pattern, replace, ast.unparse(keyword.value))
