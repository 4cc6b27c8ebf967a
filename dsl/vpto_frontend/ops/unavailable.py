"""Calls that upstream has documented but ptoas cannot express, each with its replacement."""

# The cube's copy ops used to be named after their data, and are now named after their source and destination.
_RENAMED_COPIES = {
    "cube_load": "gm_l1",
    "cube_load_frac": "gm_l1_frac",
    "cube_store": "l1_ub",
    "bias_load": "l1_bt",
    **{f"{side}_load{mx}": f"l1_l0{port}{mx}" for side, port in (("left", "a"), ("right", "b")) for mx in ("", "_mx")},
    **{f"acc_store{suffix}": f"l0c{suffix or '_l1'}" for suffix in ("", "_gm", "_ub")},
}

UNAVAILABLE = {
    **{old: f"use `pto.mte_{route}`" for old, route in _RENAMED_COPIES.items()},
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
