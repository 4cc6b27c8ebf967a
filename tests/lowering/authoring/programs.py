"""Random well-typed kernels: nested loops and branches that carry and merge scalars and vectors.

Each is also plain Python. `PythonMachine` stands in for `pto`, so that running the text gives the right numbers.
"""

from types import SimpleNamespace

import numpy as np
from hypothesis import strategies as st

ROWS, LANES = 4, 64
INTEGERS, INDICES, FLOATS, VECTORS = ("a", "b"), ("m", "n"), ("f", "g"), ("u", "v")
PARAMETERS = "x: pto.Tile, y: pto.Tile, out: pto.ptr(pto.i32, UB), a: pto.i32, b: pto.i32, f: pto.f32"
PROCEDURE = """
@pto.inline_proc
def first_above(limit, step=3):
    for k in range(-2, 6):
        if k * step > limit:
            return k
    if limit > 40:
        return 7
    return -9
"""
_PROLOGUE = [
    "every = pto.make_mask(pto.f32, pto.PAT.ALL)",
    "m, n, g = 3, int(a), 0.5",
    "u, v = pto.vlds(x[0, 0:]), pto.vlds(x[1, 0:])",
]
_STORES = [
    *(f"pto.store_scalar(out, {at}, pto.i32({name}))" for at, name in enumerate(INTEGERS + INDICES)),
    *(f"pto.vsts({it}, y[{row}, 0:], every)" for row, it in enumerate((*VECTORS, "pto.vbr(f)", "pto.vbr(g)"))),
]


def _fill(template, *parts):
    return st.tuples(*parts).map(lambda texts: template.format(*texts))


def _one(*texts):
    return st.sampled_from(texts)


def _whole(names, other):
    small = st.integers(-7, 7)
    divisor = small.filter(bool)
    leaves = st.one_of(_one(*names), _one(*other))
    return st.recursive(
        leaves,
        lambda inner: st.one_of(
            _fill("({} {} {})", inner, _one("+", "-", "&", "|", "^"), inner),
            _fill("({} {} {})", inner, _one("+", "*", "//", "%"), divisor),
            _fill("({} {} ({} | 1))", inner, _one("//", "%"), inner),
            _fill("({} >> {})", inner, st.integers(0, 3)),
            _fill("{}({}, {})", _one("min", "max"), inner, inner),
            _fill("{}({})", _one("-", "~", "abs"), inner),
        ),
        max_leaves=4,
    )


integers = _whole(INTEGERS, ("pto.i32(m)", "pto.i32(n)", "pto.i32(first_above(b))"))
indices = _whole(INDICES, ("int(b)", "x.shape[0]", "x.valid_shape[1]"))
floats = st.one_of(
    _fill("({} {} {})", _one(*FLOATS), _one("+", "-"), _one(*FLOATS, "0.25", "2")),
    _fill("(pto.f32({}) / 4)", _one(*INTEGERS, *INDICES)),
)
vectors = st.one_of(
    _fill("pto.{}({}, {}, every)", _one("vadd", "vsub", "vmax"), _one(*VECTORS), _one(*VECTORS)),
    _fill("pto.{}({}, {}, every)", _one("vadds", "vsubs", "vmins"), _one(*VECTORS), floats),
    _fill(f"pto.vlds(x[{{}} % {ROWS}, 0:])", indices),
)
_ORDER = _one("<", "<=", "==", "!=", ">", ">=")
conditions = st.recursive(
    st.one_of(
        _fill("{} {} {}", integers, _ORDER, integers),
        _fill("-3 < {} <= 5", indices),
        _fill("{} {} {}", floats, _ORDER, floats),
        _one("b != 0 and a // b > 1", "n in (1, 2, -3)", "a"),
    ),
    lambda inner: st.one_of(_fill("({}) {} ({})", inner, _one("and", "or"), inner), _fill("not ({})", inner)),
    max_leaves=3,
)
# The remainders keep every number small, so that none overflows or rounds.
assignments = st.one_of(
    _fill("{} = {} % 101 - 50", _one(*INTEGERS), integers),
    _fill("{} = {} % 37 - 18", _one(*INDICES), indices),
    _fill("{} {} 1", _one(*INTEGERS, *INDICES), _one("+=", "-=")),
    _fill("a = ({} if {} else {}) % 50", integers, conditions, integers),
    _fill("{} = max(-64.0, min({}, 64.0))", _one(*FLOATS), floats),
    _fill("{} = pto.vmaxs(pto.vmins({}, 99.0, every), -99.0, every)", _one(*VECTORS), vectors),
    _one("a, b = b, a", "u, v = v, u"),
)
ranges = st.one_of(
    _fill("{} % 4", indices),
    _fill("{} % 3, {} % 5", integers, indices),
    _fill("{}, {}, {}", st.integers(-4, 4), _fill("{} % 9 - 4", indices), _one(-3, -1, 2)),
)


@st.composite
def _block(draw, depth):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        shape = draw(_one("assign", "assign", *("if", "if-else", "for", "return") * (depth < 3)))
        if shape == "assign":
            lines.append(draw(assignments))
        elif shape == "return":
            lines += [f"if {draw(conditions)}:", *_indented([*_STORES, "return"])]
        elif shape == "for":
            lines += [f"for i{depth} in range({draw(ranges)}):", f"    m = (m + i{depth}) % 11"]
            lines += _indented(draw(_block(depth + 1)))
        else:
            lines += [f"if {draw(conditions)}:", *_indented(draw(_block(depth + 1)))]
            lines += ["else:", *_indented(draw(_block(depth + 1)))] if shape == "if-else" else []
    return lines


def _indented(lines):
    return ["    " + line for line in lines]


bodies = _block(0).map(lambda lines: "\n".join([*_PROLOGUE, *lines, *_STORES]))


class PythonTile:
    def __init__(self, array):
        self.array = array
        self.shape = self.valid_shape = array.shape

    def __getitem__(self, place):
        return self.array[place]


def _store(value, place, mask):
    place[:] = value


PythonMachine = SimpleNamespace(
    PAT=SimpleNamespace(ALL=None),
    i32=int,
    f32=float,
    inline_proc=lambda function: function,
    make_mask=lambda dtype, pattern: None,
    vlds=np.copy,
    vsts=_store,
    vbr=lambda value: value,
    store_scalar=lambda array, at, value: array.__setitem__(at, value),
    **{
        name: lambda lhs, rhs, mask, function=function: function(lhs, rhs)
        for stem, function in {"vadd": np.add, "vsub": np.subtract, "vmax": np.maximum, "vmin": np.minimum}.items()
        for name in (stem, stem + "s")
    },
)
