"""An access that returns its updated pointer is at the base, and the next one is where the offset would have put it."""

import numpy as np
import pytest

from vpto_text import In, assert_same, bits, noise, run_text

V = "!pto.vreg<64xf32>"
STORE = f"pto.vsts %{{0}}, %y[#{{1}}:index], %all : {V}, $y, $all"
STORE_MASK = 'pto.psts %{0}, %y[#{1}:index], "NORM" : $all, $y, index'
# The text of each access, and an offset for it.
LOADS = {
    "vldsx2": (f'{{r}}, {{r}}_high{{next}} = pto.vldsx2 {{p}}[#{{at}}:index], "DINTLV_B32" : $x, index -> {V}, {V}', 8),
    "vsldb": (f"{{r}}{{next}} = pto.vsldb {{p}}, #2:i16, #{{at}}:i16, %all : $x, i16, i16, $all -> {V}", 3),
    "plds": ('{r}{next} = pto.plds {p}[#{at}:index], "NORM" : $x, index -> $all', 64),
    "pldi": ('{r}{next} = pto.pldi {p}[#{at}:index], "US" : $x, index -> $all', 3),
}
STORES = {
    "psts": ('pto.psts %m, {p}[#{at}:index], "NORM" : $m, $y, index', 64),
    "psti": ('pto.psti %m, {p}[#{at}:index], "PK" : $m, $y, index', 3),
    "vsstb": (f"pto.vsstb %v, {{p}}, #2:i16, #{{at}}:i16, %all : {V}, $y, i16, i16, $all", 3),
}


def output(*lines):
    body = "\n".join(["pto.vecscope {", *lines, "}"])
    arrays = {"x": In(noise(np.float32, 256)), "y": In(np.zeros(256, np.float32))}
    run = run_text(body, **arrays, all=np.ones(64, bool), m=bits(64))
    assert not run.diagnostics
    assert run["y"].view(np.uint32).any()
    return run["y"].view(np.uint32)


@pytest.mark.parametrize("name", LOADS)
def test_loads(name):
    load, offset = LOADS[name]
    store = STORE_MASK if name.startswith("p") else STORE
    stores = store.format("a", 0), store.format("b", 64)
    plain = load.format(r="%a", next="", p="%x", at=0), load.format(r="%b", next="", p="%x", at=offset)
    first = load.format(r="%a", next=", %next", p="%x", at=offset) + ", $x"
    assert_same(output(first, load.format(r="%b", next="", p="%next", at=0), *stores), output(*plain, *stores))


@pytest.mark.parametrize("name", STORES)
def test_stores(name):
    (store, offset), load = STORES[name], f"%v = pto.vlds %x[#0:index] : $x -> {V}"
    updating = f"%next = {store.format(p='%y', at=offset)} -> $y", store.format(p="%next", at=0)
    assert_same(output(load, *updating), output(load, store.format(p="%y", at=0), store.format(p="%y", at=offset)))


def test_unaligned_streams():
    copied = output(
        "%from = pto.addptr %x, #3:index : $x -> $x",
        "%0 = pto.vldas %from : $x -> !pto.align",
        f"%a, %1, %x1 = pto.vldus %from, %0, #10:index : $x, !pto.align, index -> {V}, !pto.align, $x",
        f"%b, %2 = pto.vldus %x1, %1 : $x, !pto.align -> {V}, !pto.align",
        "%3 = pto.init_align : !pto.align",
        f"%4, %y1 = pto.vstus %3, #10:i32, %a, %y : !pto.align, i32, {V}, $y -> !pto.align, $y",
        f"%5, %y2 = pto.vstus %4, #9:i32, %b, %y1 : !pto.align, i32, {V}, $y -> !pto.align, $y",
        "%y3 = pto.vstas %5, %y2, #5:i32 : !pto.align, $y, i32 -> $y",
        f"pto.vsts %a, %y3[#0:index], %all : {V}, $y, $all",
    )
    x = noise(np.float32, 256).view(np.uint32)
    assert_same(copied[:88], np.concatenate([x[3:22], np.zeros(5, np.uint32), x[3:67]]))
