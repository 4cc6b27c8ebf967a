"""What each option means. The reference page, hover and completion all show this text.

The checker never needs it, so `documentation.py` imports it on demand.
"""

from vpto_frontend.language import MaskPattern
from vpto_frontend.ops.families.writeback import QUANTIZATIONS


def _by_width(family: str, text: str, *widths: int) -> dict[str, str]:
    """Return the text of `FAMILY_B8` and so on. It may use `{bits}`, `{half}`, `{double}` and `{lanes}`."""
    return {
        f"{family}_B{bits}": text.format(bits=bits, half=bits // 2, double=bits * 2, lanes=2048 // bits)
        for bits in widths
    }


def _quantization(mode: str) -> str:
    source, target = QUANTIZATIONS[mode]
    scale = {
        "scalar": "Multiplies by the scale, which is one scalar for all columns.",
        "vec": "Multiplies each column by its own scale, from a table in SCALING with 8 bytes for each column.",
    }.get(mode.rpartition("_")[2], "The scale must be a scalar, and is ignored.")
    text = f"Converts {source} to {target}. {scale}"
    if any(part in mode for part in ("hybrid", "s4", "qf162", "deqs")):
        return f"{text} The manual does not specify its arithmetic, so it is not simulated."
    if mode in ("req8_scalar", "qf322b8_pre_scalar"):
        return f"{text} The result is clamped to 0..255, even for i8."
    if mode in ("req8_vec", "qf322b8_pre_vec"):
        return f"{text} Bits 37 to 45 of an entry are an offset to add, and bit 46 selects a signed result."
    return text


_UNSPECIFIED = "The manual does not specify its layout, so it is not simulated."
_ABSENT = "The hardware lacks it, so it is not simulated."
_STRIPS = "strips that are 32 bytes wide, each holding all the rows"
_ATOMIC_TYPES = {"f32": "f32", "f16": "f16", "bf16": "bf16", "s32": "i32", "s16": "i16", "s8": "i8"}

# By the name of the enum, and then by the member's value.
ENUM_MEANINGS: dict[str, dict[str, str]] = {
    "VLoadDist": {
        "NORM": "Reads 256 consecutive bytes, one element for each lane.",
        **_by_width("BRC", "Broadcast: reads one {bits}-bit element, and copies it to all {lanes} lanes.", 8, 16, 32),
        "BRC_BLK": "Broadcast: reads one 32-byte block, and copies it to all 8 blocks of the vector.",
        **_by_width("US", "Upsample: reads 128 bytes, and puts each {bits}-bit element in two adjacent lanes.", 8, 16),
        **_by_width("DS", "Downsample: reads 512 bytes, and keeps the even {bits}-bit elements.", 8, 16),
        **_by_width(
            "UNPK", "Unpack: reads 128 bytes, and zero-extends each {bits}-bit element to {double} bits.", 8, 16, 32
        ),
        "UNPK4": "Unpack: reads 64 bytes, and zero-extends each to 32 bits, where `VcvtPartMode.P0` reads it.",
        **_by_width("E2B", "Element to block: reads 8 elements of {bits} bits, and fills a block with each.", 16, 32),
        "SPLT4CHN": f"Splits four interleaved channels. {_UNSPECIFIED}",
        **_by_width("SPLT2CHN", f"Splits two interleaved channels of {{bits}}-bit elements. {_UNSPECIFIED}", 8, 16),
    },
    "VStoreDist": {
        **_by_width("NORM", "Writes each active {bits}-bit lane to the element with the same index.", 8, 16, 32),
        **_by_width("1PT", "Writes only the first {bits}-bit lane, whatever the mask.", 8, 16, 32),
        **_by_width(
            "PK", "Pack: writes the low {half} bits of each active {bits}-bit lane, into 128 bytes.", 16, 32, 64
        ),
        "PK4_B32": "Pack: writes the low 8 bits of each active 32-bit lane, into 64 bytes. Use it after a `vcvt` to "
        "8 bits with `VcvtPartMode.P0`.",
        "MRG4CHN_B8": f"Merges four channels of 8-bit elements. {_ABSENT}",
        **_by_width("MRG2CHN", f"Merges two channels of {{bits}}-bit elements. {_ABSENT}", 8, 16),
    },
    "DeinterleaveDist": {
        "DINTLV": "Reads 512 bytes. The first vector gets the even elements, and the second the odd ones.",
        "BDINTLV": "Reads 512 bytes. The first vector gets the even 32-byte blocks, and the second the odd ones.",
    },
    "InterleaveDist": {"INTLV": "Writes 512 bytes, taking lanes from the two vectors in turn, whatever the mask."},
    "PredicateDist": {
        "NORM": "Loads or stores 32 bytes: one bit for each byte of a vector, the lowest bit first.",
        "US": "Upsample, for loads: reads 16 bytes, and repeats each bit twice.",
        "DS": "Downsample, for loads: reads 64 bytes, and keeps the even bits.",
        "PK": "Pack, for stores: writes the even bits of the mask, into 16 bytes.",
    },
    "PredicatePart": {
        "LOWER": "The half with the lower lane numbers. A pack fills it, and zeroes the other; an unpack reads it.",
        "HIGHER": "The half with the higher lane numbers. A pack fills it, and zeroes the other; an unpack reads it.",
    },
    "MaskPattern": {
        "PAT_ALL": "Every lane.",
        "PAT_ALLF": "No lane.",
        "PAT_EVEN": "Lanes 0, 2, 4 and so on.",
        "PAT_ODD": "Lanes 1, 3, 5 and so on.",
        "PAT_VL1": "The first lane.",
        **{
            pattern.value: f"The first {pattern.name[2:]} lanes."
            for pattern in MaskPattern
            if pattern.name.startswith("VL") and pattern is not MaskPattern.VL1
        },
        "PAT_M3": "Lanes 0, 3, 6 and so on.",
        "PAT_M4": "Lanes 0, 4, 8 and so on.",
        "PAT_H": "The first half of the lanes.",
        "PAT_Q": "The first quarter of the lanes.",
    },
    "VcvtPartMode": {
        **{
            part: f"Between widths in a ratio of 2: widening reads the {part.lower()} narrow lanes, and narrowing "
            "writes them and zeroes the others."
            for part in ("EVEN", "ODD")
        },
        **{
            f"P{part}": f"Between widths in a ratio of 4: widening reads the narrow lanes {part}, {part + 4}, "
            f"{part + 8} and so on, and narrowing writes them and zeroes the others."
            for part in range(4)
        },
    },
    "VcvtRoundMode": {
        "R": "Rounds to nearest, with ties to even.",
        "A": "Rounds to nearest, with ties away from zero.",
        "F": "Rounds toward negative infinity.",
        "C": "Rounds toward positive infinity.",
        "Z": "Rounds toward zero.",
        "O": "Rounds to odd: an inexact result is truncated, and its lowest bit is set.",
    },
    "VcvtSatMode": {
        "SAT": "Clamps a value that does not fit to the range of the result. NaN becomes 0.",
        "NOSAT": "Does not clamp. A float that overflows an integer type gives an unspecified result.",
    },
    "PostUpdateMode": {
        "POST_UPDATE": "Advances the stream's position by the bytes stored, so that the next store appends.",
        "NO_POST_UPDATE": "Leaves the stream's position unchanged.",
    },
    "FractalMode": {
        "nd2nz": f"Loads a row-major matrix as {_STRIPS}. Rows are padded with zeros to whole strips.",
        "dn2nz": f"Loads a column-major matrix as {_STRIPS}. Rows are padded with zeros to whole strips.",
        "nz2nd": "Writes the accumulator row-major, with rows `dst_stride` elements apart. It is the default.",
        "nz2dn": "Writes the accumulator column-major, with columns `dst_stride` elements apart. The second member "
        "of `layout` is the step between the rows that are read, usually 1.",
        "nz2nz": "Writes the accumulator as strips of 16 columns, `dst_stride` elements apart. If the second member "
        "of `layout` is 1 rather than 0, the strips are 32 bytes wide.",
    },
    "BLayout": {
        "row_major": "The elements of a row are adjacent. In a boxed tile, the boxes of a row are.",
        "col_major": "The elements of a column are adjacent. In a boxed tile, the boxes of a column are.",
    },
    "SLayout": {
        "none_box": "The tile is not divided into boxes.",
        "row_major": "The tile is divided into boxes of `fractal_size` bytes, each of them row-major.",
        "col_major": "The tile is divided into boxes of `fractal_size` bytes, each of them column-major.",
    },
    "ViewLayout": {
        "nd": "Row-major.",
        "dn": "Column-major.",
        "nz": f"Fractal: {_STRIPS}.",
        "mx_a_zz": "The block scales of a left MX matrix: row-major boxes, in row-major order.",
        "mx_b_nn": "The block scales of a right MX matrix: column-major boxes, in column-major order.",
    },
}

# By the `topic` of an option that has no enum, and then by the string.
STRING_MEANINGS: dict[str, dict[str, str]] = {
    "pre_quant mode": {mode: _quantization(mode) for mode in QUANTIZATIONS},
    "pre_relu mode": {
        "no_relu": "No activation, for a clip alone. The slope is `None`.",
        "normal_relu": "Replaces negative values with 0. The slope is `None`.",
        "scalar_relu": "Leaky ReLU: multiplies negative values by the slope, which is one scalar for all columns.",
        "vector_relu": "Multiplies negative values by their column's slope, from a table of f32 in SCALING.",
    },
    "Writeback sat": {
        "sat": "A float that overflows becomes the largest number of its type, and NaN becomes 0.",
        "nosat": "Floats are not clamped: infinities and NaN pass through.",
        "sat_preserve_nan": "A float that overflows becomes the largest number of its type, and NaN stays NaN.",
    },
    "Writeback unit_flag": {
        "check_only": "Waits for the matmul through the accumulator's unit flags, and leaves them set.",
        "check_and_clear": "Waits for the matmul through the accumulator's unit flags, and clears them for the next.",
    },
    "Writeback dst_mode": {
        "split_m": "The first half of the rows goes to vector core 0, and the rest to core 1. `m` must be even.",
        "split_n": "The first half of the columns goes to vector core 0, and the rest to core 1. `n` must be a "
        "multiple of 32.",
    },
    "atomic type": {word: f"Combines the old and the new values as {name}." for word, name in _ATOMIC_TYPES.items()},
    "atomic op": {
        "add": "Adds the result to what GM holds.",
        "max": "Keeps the larger of the result and what GM holds.",
        "min": "Keeps the smaller of the result and what GM holds.",
    },
    "Matmul unit_flag": {
        "check_only": "Checks the accumulator's unit flags without setting them, for a sum that is not complete.",
        "check_and_set": "Checks the accumulator's unit flags and sets them, which releases a waiting writeback.",
    },
    "Matmul sat": {
        "sat": "Infinities become the largest number of their type, and NaN becomes 0.",
        "nosat": "Infinities and NaN pass through.",
    },
    "Matmul tf32_mode": {
        "round_even": "Rounds the f32 inputs to 10 fraction bits, to nearest with ties to even.",
        "round_away": "Rounds the f32 inputs to 10 fraction bits, to nearest with ties away from zero.",
    },
}
