"""At every stop in a PTODSL kernel, each value that the debugger shows is the one that Python and NumPy have there."""

import base64

import numpy as np
import pytest

from fake_ptoas import REAL_PTOAS_060
from numpy_ptodsl import states_of
from real_ptodsl import PTODSL_PYTHON, needs_ptodsl_and_ptoas

pytestmark = needs_ptodsl_and_ptoas

SCALAR = """
@pto.func(returns=pto.i32)
def fold(n: pto.i32, limit: pto.i32):
    while n > limit:
        n = n - limit
    return n

def shifted(n, by):
    moved = n + by
    return moved

@pto.jit(target="a5", kernel_kind="vector")
def kernel(data: pto.ptr(pto.i32, "gm"), count: pto.i32):
    total = pto.const(0, dtype=pto.i32)
    odd = pto.const(0, dtype=pto.i32)
    unused = pto.const(0, dtype=pto.i32)
    last = total + 7
    for at in range(count):
        value = scalar.load(data, at)
        last = value * 2
        unused = unused + 3
        mode = 0
        if value > 10:
            mode = 1
            value = fold(value, pto.const(7, dtype=pto.i32))
        else:
            mode = 2
            value = shifted(value, 100)
        if (value & 1) == 1:
            odd = odd + 1
        for by in pto.static_range(2):
            total = shifted(total, by)
        total = total + fold(value, pto.const(50, dtype=pto.i32))
    for once in range(3, 4):
        scalar.store(total, data, once)
    scalar.store(odd, data, 0)
"""

PYTHON = """
LIMIT = 3
seen = 0
step = 100

class Counter:
    def __init__(self):
        self.count = 0

    def add(self, data, at):
        self.count += 1
        scalar.store(pto.i32(self.count), data, at)

def note(data, at):
    global seen
    scalar.store(pto.i32(seen), data, at)
    seen += 1
    scalar.store(pto.i32(seen + step), data, at + 1)

@pto.jit(target="a5", kernel_kind="vector")
def kernel(data: pto.ptr(pto.i32, "gm"), count: pto.i32):
    counter, sizes = Counter(), {"low": 1}
    step = 1
    first = scalar.load(data, 0)
    second = scalar.load(data, 1)

    def put(value, at):
        scalar.store(value + first, data, at + step)

    for turn in pto.static_range(LIMIT):
        counter.add(data, turn)
        sizes["low"] = sizes["low"] * 2
        first, second = second, first + second
        put(second, turn)
        step = step + 1
    note(data, 2)
    note(data, 4)
    again = scalar.load(data, 0)
    for outer in range(count):
        kept = first
        for inner in range(outer):
            if inner == 1:
                first = first - again
            kept = kept + scalar.index_cast(pto.i32, inner)
        if outer > 1:
            if kept > 20:
                second = second * 2
            else:
                second = second + 1
        scalar.store(kept, data, outer)
    quotient = first // (second - 100)
    rest = first % 7
    scalar.store(quotient + rest, data, 7)
    scalar.store(second, data, 6)
"""

# Python traces each branch and loop body once, whether or not the kernel then runs it.
BRANCHES = """
@pto.jit(target="a5", kernel_kind="vector")
def kernel(data: pto.ptr(pto.i32, "gm"), count: pto.i32):
    def read(at):
        return scalar.load(data, at) + bias

    bias, label, rounds, other = 2, 0, 0, 0
    low = read(5)
    high = read(0)
    if low > 0:
        scalar.store(low, data, 6)
        label = 1
    scalar.store(high, data, 6)
    if high < 0: other = 5
    scalar.store(high, data, 7)
    is_low = low < 0
    if high < 0:
        mark = 1
        if is_low:
            scalar.store(low, data, 7)
    spare = low + 1
    if high > 0:
        spare = high + 2
    else:
        scalar.store(low, data, 7)
    for never in range(count - 4):
        scalar.store(low, data, never)
        rounds = 9
    width = 1
    for at in range(count):
        scalar.store(low, data, 6)
        width = 2
        value = read(at)
        if value > 20:
            low, high = high, low
        elif value > 10:
            continue
        else:
            kind = 3
            high = high - value
        if value == 8:
            break
        scalar.store(high, data, 7)
    steps = pto.const(0, dtype=pto.i32)
    while high > low - 60:
        before = high
        high = high - 11
        steps = steps + 1
    if count > 2:
        for row in range(2):
            for column in range(1, count, 2):
                scalar.store(high, data, column)
            low = low + 1
    for row in range(2):
        low = low - 1
        last = 4
    same = low
    twin = low
    for at in range(1, count):
        same = same + 1
        twin = twin + 2
    scalar.store(same + twin + steps, data, 6)
    ratio = high // 7
    rest = high % 7
    scalar.store(ratio * rest, data, 7)
"""

VECTORS = """
@pto.tileop
def blend(source: pto.Tile, target: pto.Tile, gain: pto.f32, rows: pto.index, cols: pto.index):
    every = pto.make_mask(pto.f32, pto.MaskPattern.ALL)
    total = pto.vdup(pto.f32(1.0), every)
    for row in range(rows):
        left = cols
        for col in range(0, cols, 64):
            live, left = pto.make_mask(pto.f32, left)
            value = pto.vlds(source[row, col:])
            shifted = pto.vsub(value, total, live)
            grown = pto.vexp(shifted, live)
            small = pto.vcmps(value, 0.0, live, pto.CmpMode.LT)
            if row == 1:
                value = pto.vmuls(value, gain, live)
            else:
                value = pto.vadds(value, gain, live)
            for power in pto.static_range(2):
                value = pto.vmul(value, value, live)
            pto.vsts(pto.vsel(value, grown, small), target[row, col:], live)
        total = pto.vadds(total, 0.25, every)

@pto.jit(target="a5")
def kernel(data: pto.ptr(pto.f32, "gm"), count: pto.i32):
    view = pto.make_tensor_view(data, shape=[count, 100], strides=[128, 1])
    gain = scalar.load(data, 127) * 0.5
    for top in range(0, count, 3):
        height = scalar.min(count - top, 3)
        part = pto.partition_view(view, offsets=[top, 0], sizes=[height, 100])
        before = pto.alloc_tile(shape=[3, 128], dtype=pto.f32, valid_shape=[height, 100])
        after = pto.alloc_tile(shape=[3, 128], dtype=pto.f32, valid_shape=[height, 100])
        pto.tile.load(part, before)
        blend(before, after, gain, height, pto.const(100))
        pto.tile.store(after, part)
"""

# ptoas merges the branches that have the same condition, which reorders the stores.
MERGED = """
@pto.tileop
def shuffle(tile: pto.Tile, count: pto.i32):
    every = pto.make_mask(pto.f32, pto.MaskPattern.ALL)
    a = pto.vlds(tile[0, 0:])
    b = pto.vlds(tile[1, 0:])
    if count > 2:
        for turn in range(2):
            a = pto.vadds(a, 1.0, every)
    if count < 2:
        pto.vsts(a, tile[1, 0:], every)
        b = pto.vmuls(a, 0.5, every)
    else:
        if count > 2:
            b = pto.vabs(b, every)
            pto.vsts(a, tile[0, 0:], every)
    if count < 2:
        a = pto.vadd(b, b, every)
    else:
        pto.vsts(b, tile[2, 0:], every)
        a = pto.vabs(a, every)
    if count > 2:
        pto.vsts(a, tile[0, 0:], every)
        if count > 2:
            pto.vsts(a, tile[1, 0:], every)
    if count > 2:
        pto.vsts(b, tile[0, 0:], every)
    pto.vsts(a, tile[2, 0:], every)

@pto.jit(target="a5")
def kernel(data: pto.ptr(pto.f32, "gm"), count: pto.i32):
    view = pto.make_tensor_view(data, shape=[3, 64], strides=[64, 1])
    tile = pto.alloc_tile(shape=[3, 64], dtype=pto.f32)
    pto.tile.load(view, tile)
    shuffle(tile, count)
    pto.tile.store(tile, view)
"""

# The tiles do not all fit, so ptoas gives the memory of one to another.
REUSED = """
def large():
    return pto.alloc_tile(shape=[96, 128], dtype=pto.f32, valid_shape=[2, 64])

@pto.jit(target="a5")
def kernel(data: pto.ptr(pto.f32, "gm"), count: pto.i32):
    view = pto.make_tensor_view(data, shape=[8, 64], strides=[64, 1])
    a, b, c, d = large(), large(), large(), large()
    pto.tile.load(view, a)
    pto.tile.adds(a, 1.0, b)
    pto.tile.muls(b, 3.0, c)
    pto.tile.mul(c, c, d)
    pto.tile.store(d, view)
    for top in range(0, count, 2):
        e, f = large(), large()
        pto.tile.load(view, e, offsets=[top, 0])
        if top == 2:
            g = large()
            pto.tile.adds(e, 5.0, g)
            pto.tile.mul(g, g, f)
        else:
            pto.tile.muls(e, 7.0, f)
        h = large()
        pto.tile.add(f, f, h)
        pto.tile.store(h, view, offsets=[top, 0])
    pto.tile.store(d, view, offsets=[6, 0])
"""

INTEGERS = np.array([23, 4, 11, 5, 0, -9, 2, 1], np.int32)
FLOATS = np.random.default_rng(0).uniform(-1, 1, 512).astype(np.float32)
WINDOW = {"row": 0, "column": 0, "rows": 512, "columns": 512, "rowStep": 1, "columnStep": 1}


def shown_values(dap, variables, frame):
    """Yield the expression and the value of each number and array, in containers too."""
    for each in variables.values():
        expression, text = each.get("evaluateName"), each["value"]
        if text.startswith(("unavailable", "&")) or not expression:
            continue
        if each.get("__vscodeVariableMenuContext") == "vptoArray":
            window = dap.request("vpto/array", expression=expression, frameId=frame, window=WINDOW)["window"]
            values = np.frombuffer(base64.b64decode(window["values"]), "<f4")
            yield expression, values.reshape(window["rows"], window["columns"])
        elif each["variablesReference"]:
            yield from shown_values(dap, dap.children(each), frame)
        elif text.lstrip("-")[:1].isdigit():
            yield expression, float(text)


def agrees(shown, expected):
    expected = np.atleast_2d(expected).astype(float)
    shown = np.atleast_2d(shown)[: expected.shape[0], : expected.shape[1]]
    return bool((np.isclose(shown, expected, rtol=1e-5, atol=1e-6) | np.isnan(expected)).all())


def wrong_names(values, state):
    def is_right(expression):
        try:
            return agrees(values[expression], eval(expression, {}, state))
        except (NameError, LookupError, AttributeError):
            return False

    return [expression for expression in values if not is_right(expression)]


@pytest.mark.parametrize(
    ("text", "data", "names"),
    [
        pytest.param(SCALAR, INTEGERS, "total odd last at value mode by n limit once", id="scalars"),
        pytest.param(PYTHON, INTEGERS, "first second kept inner counter.count sizes['low'] seen step", id="python"),
        pytest.param(BRANCHES, INTEGERS, "low high row column value steps same twin ratio rest", id="branches"),
        pytest.param(VECTORS, FLOATS, "total live left value grown small gain part before after", id="vectors"),
        pytest.param(MERGED, FLOATS, "tile a b", id="merged"),
        pytest.param(REUSED, FLOATS, "view a b c d e f g h", id="reused"),
    ],
)
def test_every_stop_has_the_values_that_python_has(dap, write, tmp_path, text, data, names):
    file = write(text, header="from ptodsl import pto, scalar\n")
    np.savez(tmp_path / "in.npz", data=data)
    states = states_of(str(file), "\n" + text, "kernel", {"data": data, "count": 4})
    dap.break_at(file, *sorted({line for line, _ in states}))
    toolchain = {"execute": True, "python": PTODSL_PYTHON, "ptoas": REAL_PTOAS_060}
    stop = dap.start(file, input=str(tmp_path / "in.npz"), scalars={"count": 4}, **toolchain)
    position, shown, count = 0, set(), 0
    while stop["event"] == "stopped":
        assert stop["reason"] == "breakpoint", stop
        frame = dap.frames()[0]
        scopes = dap.request("scopes", frameId=frame["id"])["scopes"]
        listed = (dap.children(each) for each in scopes if each["name"] in ("Locals", "Constants"))
        values = {name: value for each in listed for name, value in shown_values(dap, each, frame["id"])}
        # The debugger has no stop for a statement that creates no op, so it may skip some of Python's.
        later = [at for at in range(position, len(states)) if states[at][0] == frame["line"]]
        assert later, f"Python does not reach line {frame['line']} again"
        position = later[0] + 1
        assert {name: values[name] for name in wrong_names(values, states[later[0]][1])} == {}, frame["line"]
        shown, count = shown | values.keys(), count + 1
        stop = dap.go("continue")
    assert shown >= set(names.split())
    assert count > len(states) * 0.6
