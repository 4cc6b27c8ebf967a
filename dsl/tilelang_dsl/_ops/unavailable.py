"""Calls that have been documented for the language and that ptoas cannot express, with what to write instead."""

_RENAMED = {
    "cube_load": "mte_gm_l1",
    "cube_store": "mte_l1_ub",
    "cube_load_frac": "mte_gm_l1_frac",
    "bias_load": "mte_l1_bt",
    "left_load": "mte_l1_l0a",
    "right_load": "mte_l1_l0b",
    "left_load_mx": "mte_l1_l0a_mx",
    "right_load_mx": "mte_l1_l0b_mx",
    "acc_store": "mte_l0c_l1",
    "acc_store_gm": "mte_l0c_gm",
    "acc_store_ub": "mte_l0c_ub",
}

UNAVAILABLE = {
    **{old: f"use `pto.{new}`" for old, new in _RENAMED.items()},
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
