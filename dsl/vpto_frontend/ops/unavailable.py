"""Calls that have been documented for the language and that ptoas cannot express, with what to write instead."""

# The cube's copies were once named for what they carry, and now for their route.
_ROUTES = {
    "cube_load": "gm_l1",
    "cube_load_frac": "gm_l1_frac",
    "cube_store": "l1_ub",
    "bias_load": "l1_bt",
    **{f"{side}_load{mx}": f"l1_l0{port}{mx}" for side, port in (("left", "a"), ("right", "b")) for mx in ("", "_mx")},
    **{f"acc_store{suffix}": f"l0c{suffix or '_l1'}" for suffix in ("", "_gm", "_ub")},
}

UNAVAILABLE = {
    **{old: f"use `pto.mte_{route}`" for old, route in _ROUTES.items()},
    "vshift": "shift bits with `pto.vshls` or `pto.vshrs`, or move lanes with `pto.vselr`",
    "vslide": "move lanes with `pto.vselr`, or load at an offset with `pto.vldas` and `pto.vldus`",
    "vsort32": "store the vector and sort it with `pto.vbitsort`",
    "vmrgsort": "store the lists and merge them with `pto.vmrgsort4`",
    "vsld": "load blocks at a stride with `pto.vsldb`, or elements with `pto.vgather2`",
    "vstu": "use `pto.vstus` or `pto.vstur`",
    "vtranspose": "gather each column with `pto.vgather2`",
    "vreduce": "use `pto.vcadd`, `pto.vcmax` or `pto.vcmin`",
    "set_cross_core": "on A5, signal with `pto.set_intra_block`",
    "set_intra_core": "on A5, signal with `pto.set_intra_block`",
    "wait_flag_dev": "on A5, wait with `pto.wait_intra_core`",
}
