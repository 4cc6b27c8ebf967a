"""Kernels that span several modules or cores, as hand-written VPTO may."""

import numpy as np
import pytest

from vpto_lowering.simulator import run_module

POINTER = "!pto.ptr<i32, gm>"
STORE = f"""%zero = arith.constant 0 : index
    %seven = arith.constant 7 : i32
    pto.store_scalar %seven, %out[%zero] : {POINTER}, i32"""


@pytest.mark.parametrize(("visibility", "codes", "stored"), [("public", [], 7), ("private", ["not-simulated"], 0)])
def test_a_call_resolves_to_a_public_function_of_a_sibling_module(visibility, codes, stored):
    text = f"""module {{
      module {{
        func.func private @fill({POINTER})
        func.func @main(%out: {POINTER}) attributes {{pto.kernel}} {{
          func.call @fill(%out) : ({POINTER}) -> ()
          return
        }}
      }}
      module {{ func.func {visibility} @fill(%out: {POINTER}) {{ {STORE} return }} }}
    }}"""
    run = run_module(text, [np.zeros(1, np.int32)], entry="main")
    assert [each.code for each in run.diagnostics] == codes
    assert run["out"].tolist() == [stored]


@pytest.mark.parametrize(("awaited", "codes"), [(3, []), (19, []), (20, ["endless-wait"])])
def test_the_second_vector_core_takes_either_number_of_its_signal(awaited, codes):
    text = f"""func.func @main() attributes {{pto.kernel}} {{
      pto.section.cube {{ pto.set_intra_block <PIPE_FIX>, 19 }}
      pto.section.vector {{
        %one = arith.constant 1 : i64
        %core = pto.get_subblock_idx
        %second = arith.cmpi eq, %core, %one : i64
        scf.if %second {{ pto.wait_intra_block <PIPE_V>, {awaited} }}
      }}
      return
    }}"""
    assert [each.code for each in run_module(text).diagnostics] == codes
