"""The checks on what ptoas emits for PTODSL: machine instructions, in a child module for each core and each unit."""

import pytest

from vpto_native import pipeline

PRELUDE = """
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %0 = arith.constant 0 : i64
  %1 = arith.constant 1 : i64
  %256 = arith.constant 256 : i64
  %ub = pto.castptr %0 : i64 -> !pto.ptr<f32, ub>
  %acc = pto.castptr %0 : i64 -> !pto.ptr<f32, l0c>
  %left = pto.castptr %0 : i64 -> !pto.ptr<f16, l0a>
  %right = pto.castptr %0 : i64 -> !pto.ptr<f16, l0b>
"""
COPY_IN = (
    "pto.copy_gm_to_ubuf %gm, %ub, %0, %1, %256, %0, %0, %false, %0, %0, %0"
    " : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64\n"
)
LOAD = """%v = pto.vlds %ub[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
  %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
  %far = arith.constant 4096 : index
  pto.vsts %v, %ub[%far], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
"""
READ = f"pto.vecscope {{\n{LOAD}}}\n"
SET = "pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]\n"
WAIT = "pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]\n"
PARAMETERS = "%gm: !pto.ptr<f32, gm>, %n: i64"


def child(body, kind="vector", name="kernel", more=""):
    function = f"func.func @{name}({PARAMETERS}) {{{PRELUDE}{body}return\n}}\n"
    return f"module attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}} {{\n{function}{more}}}\n"


def check(*children):
    """Return whether the checks ran, and their diagnostics."""
    text = f"module {{\n{''.join(children)}}}"
    module = pipeline.parse(text)
    before = str(module)
    functions = [op.operation for each in module.body.operations for op in each.regions[0].blocks[0].operations]
    entries = [each for each in functions if each.attributes["sym_name"].value == "kernel"]
    diagnostics, ran = pipeline.check_ptoas_output(entries)
    assert str(module) == before
    return ran, diagnostics


def codes(*children):
    ran, diagnostics = check(*children)
    assert ran
    return [each.code for each in diagnostics]


def test_a_missing_flag_is_suggested_as_ptodsl_writes_it():
    assert codes(child(COPY_IN + SET + WAIT + READ)) == []
    _, [hazard] = check(child(COPY_IN + READ))
    assert (hazard.code, hazard.calls) == ("pipe-hazard", ())
    assert hazard.insertion.calls == (
        "pto.set_flag(pto.Pipe.MTE2, pto.Pipe.V, event_id=0)",
        "pto.wait_flag(pto.Pipe.MTE2, pto.Pipe.V, event_id=0)",
    )


def test_a_call_is_followed_into_another_unit():
    call = "func.call @helper(%gm, %n) : (!pto.ptr<f32, gm>, i64) -> ()\n"
    declaration = "func.func private @helper(!pto.ptr<f32, gm>, i64)\n"
    helper = child(READ, name="helper")
    assert codes(child(COPY_IN + SET + WAIT + call, more=declaration), helper) == []
    _, [hazard] = check(child(COPY_IN + call, more=declaration), helper)
    assert (hazard.code, len(hazard.calls)) == ("pipe-hazard", 1)
    ran, [reason] = check(child(COPY_IN + call, more=declaration))
    assert (ran, reason.code) == (False, "cannot-lower")


@pytest.mark.parametrize(
    ("body", "after", "expected"),
    [
        (COPY_IN + SET + WAIT + READ + "pto.barrier <PIPE_ALL>\n", "", []),
        (COPY_IN + READ + "pto.barrier <PIPE_ALL>\n", "", ["pipe-hazard"]),
        (SET, WAIT, ["unbalanced-flag"]),
    ],
)
def test_the_body_of_a_while_loop_is_checked(body, after, expected):
    loop = f"""scf.while (%i = %0) : (i64) -> i64 {{
      %more = arith.cmpi slt, %i, %n : i64
      scf.condition(%more) %i : i64
    }} do {{
    ^bb0(%i: i64):
      {body}%next = arith.addi %i, %1 : i64
      scf.yield %next : i64
    }}
    """
    assert codes(child(loop + after)) == expected


@pytest.mark.parametrize(("step", "expected"), [(64, []), (63, ["misaligned-access"])])
def test_a_narrowed_loop_counter_is_followed(step, expected):
    loop = f"""%first = arith.constant 0 : i16
    %last = arith.constant 256 : i16
    %step = arith.constant {step} : i16
    pto.vecscope {{
      scf.for %i = %first to %last step %step : i16 {{
        %offset = arith.index_cast %i : i16 to index
        {LOAD.replace("%c0", "%offset")}
      }}
    }}
    """
    assert codes(child(loop)) == expected


def matmul(modes=0, m=16):
    word = m | 16 << 12 | 256 << 24 | modes
    types = "!pto.ptr<f16, l0a>, !pto.ptr<f16, l0b>, !pto.ptr<f32, l0c>, i64"
    return f"%xt = arith.constant {word} : i64\npto.mad_raw %left, %right, %acc, %xt : {types}\n"


def writeback(modes=0):
    types = "!pto.ptr<f32, l0c>, !pto.ptr<f32, ub>, i64, i64"
    return f"""%fixed = arith.constant {modes | 1 << 43} : i64
    %modes = arith.ori %n, %fixed : i64
    pto.copy_matrix_cc_to_ub %acc, %ub, %0, %modes : {types}
    """


def test_a_raw_matmul_must_fit_its_memory():
    assert codes(child(matmul(m=256), "cube")) == []
    assert codes(child(matmul(m=272), "cube")) == ["outside-memory"]


def test_packed_unit_flags_order_a_matmul_and_its_writeback():
    assert codes(child(matmul() + writeback(), "cube")) == ["pipe-hazard"]
    assert codes(child(matmul(3 << 55) + writeback(3 << 32), "cube")) == []


@pytest.mark.parametrize(
    ("modes", "signalled", "expected"),
    [
        (0, 0, []),
        (0, 1, ["core-hazard"]),
        (1 << 18, 1, []),
        (1 << 18, 0, ["core-hazard"]),
        (1 << 16, 0, ["core-hazard"]),
    ],
)
def test_a_raw_writeback_reaches_the_vector_cores_that_its_word_selects(modes, signalled, expected):
    cube = writeback(modes) + f"pto.set_intra_block <PIPE_FIX>, {16 * signalled}\n"
    vector = f"""%core = pto.get_subblock_idx
    %chosen = arith.constant {signalled} : i64
    %waits = arith.cmpi eq, %core, %chosen : i64
    scf.if %waits {{
      pto.wait_intra_block <PIPE_V>, 0
    }}
    {READ}"""
    assert codes(child(vector), child(cube, "cube")) == expected
