"""Instances as JSON, and what constraints make of one that is partly unspecified."""

import json
from dataclasses import replace
from itertools import product

import pytest

import tilelang_dsl as pto
from vpto_frontend.definitions.constraints import check_constraints
from vpto_frontend.definitions.instances import InstanceError, read_instance, write_instance
from vpto_frontend.definitions.model import UNKNOWN, Instance


@pto.vkernel(
    ops=["fill", "clear"],
    dtypes=[(pto.AnyFloat, pto.i32)],
    constraints=[lambda op: op == "fill", lambda dst: dst.valid_shape[1] % 8 == 0],
)
def kernel(dst: pto.Tile, count: pto.i32):
    return


WHOLE = {
    "op": "fill",
    "dtypes": ["f16", "i32"],
    "tiles": {
        "dst": {
            "shape": [8, 64],
            "memory_space": "ub",
            "config": {"b_layout": "col_major", "pad_value": "max"},
            "valid_shape": [None, 16],
        }
    },
    "context_attrs": {"mode": "fast"},
}


@pytest.mark.parametrize("data", [WHOLE, {}, {"dtypes": [None, "i32"]}], ids=str)
def test_what_is_read_is_written_back(data):
    assert write_instance(read_instance(kernel.definition, json.dumps(data))) == data


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("{", "not JSON"),
        ([], "a JSON object"),
        ({"dtype": []}, "did you mean `dtypes`"),
        ({"op": "fil"}, "did you mean `fill`"),
        ({"dtypes": ["f32"]}, "one type for each parameter"),
        ({"dtypes": ["i8", "i32"]}, "does not take"),
        ({"tiles": {"count": {"shape": [8]}}}, "not a tile parameter"),
        ({"tiles": {"dst": {"shape": [8], "valid": [4]}}}, "not a field of a tile"),
        ({"tiles": {"dst": {"shape": [8], "config": {"b_layuot": 1}}}}, "did you mean `b_layout`"),
    ],
    ids=str,
)
def test_a_wrong_instance_says_what_is_wrong(data, words):
    with pytest.raises(InstanceError, match=words):
        read_instance(kernel.definition, data)


def test_a_constraint_on_an_unspecified_field_is_unknown():
    def verdict(data):
        found = check_constraints(kernel.definition, read_instance(kernel.definition, data), partial=True)
        return found.outcome, found.index

    assert check_constraints(kernel.definition, Instance(), partial=True).read == {"op", "tiles.dst"}
    assert verdict({"op": "fill"}) == ("unknown", 1)
    assert verdict({"tiles": {"dst": {"shape": [8, 63]}}}) == ("failed", 1)
    assert verdict(WHOLE) == ("passed", None)


@pytest.mark.parametrize("outcomes", list(product(["passed", "unknown", "failed"], repeat=2)), ids="-".join)
def test_combinators_use_three_valued_logic_in_either_order(outcomes):
    constraints = {"failed": lambda: False, "unknown": UNKNOWN, "passed": lambda: True}
    rank = list(constraints).index
    for combinator, expected in ((pto.AllOf, min(outcomes, key=rank)), (pto.AnyOf, max(outcomes, key=rank))):
        definition = replace(kernel.definition, constraints=(combinator(*map(constraints.get, outcomes)),))
        assert check_constraints(definition, Instance()).outcome == expected
