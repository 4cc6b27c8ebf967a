"""Every overload compiles with both releases of the real ptoas and both emitters, and to the same instructions.

A new release that encodes something differently fails here, until the export pass or `DIFFERENCES` accounts for it.
"""

import os
import re
from functools import cache
from pathlib import Path

import pytest

from dsl.ops.test_table import LOWERED_OPS
from fake_ptoas import needs_ptoas, needs_ptoas_060
from lowering.targets.sweep import Rejected, compile_cases, listed_cases, overload_cases
from ptoas_llvm import EMITTERS, with_each_ptoas
from vpto_native.profiles import SUPPORTED

CONFORMANCE = os.environ.get("VPTO_CONFORMANCE")
needs_cases = pytest.mark.skipif(not CONFORMANCE, reason="needs conformance cases, in the folder $VPTO_CONFORMANCE")
with_each_emitter = pytest.mark.parametrize("emitter", EMITTERS)

# Why the intrinsics differ, and a substitution that removes the difference. It sees a kernel's calls, one on each line.
DIFFERENCES = {
    "0.60 names the integer lanes of a load or store without their sign": (
        r"^(v(?:ldsx|stsx|ldus)[\w.]*\.v\d+)[su](\d+)\(",
        r"\1i\2(",
    ),
    "0.60 adds the vector type to the names of these intrinsics": (r"^(vsldb|vsstb|vstus)\.v\w+\(", r"\1("),
    "0.60 adds a dynamic offset to the base, so that it is not truncated to 32 bits": (
        r"^(vldsx[12][\w.]*\(|vstsx1[\w.]*\(_, |vstsx2[\w.]*\(_, _, |plds\.b8\(|psts\.b8\(_, )(?:_, 0|[@\w]+, _),",
        r"\1_, _,",
    ),
    "A store of one element ignores its mask, so 0.60 passes none": (r"^(vstsx1.*, [345], 0, )undef", r"\1_"),
    "It then does not create that mask either": (r"^pset.*\n(?=(?:.*\n)*vstsx1.*, [345], 0, _)", ""),
    "0.60 takes `PK4_B32` and `PK_B64` for fewer lane types, so the export casts the vector": (
        r"^vstsx1\.v\w+(\(.*, 1[02], 0, _\))",
        r"vstsx1\1",
    ),
    "0.60 drops barriers of the vector pipe, which the A5 does not need": (r"^BARRIER\(1\)\n", ""),
}
# These have no side effects, and their order and number differ: only 0.60 hoists them out of loops, and only 0.49 reads
# the control register once for several `mad`s, each of which restores it.
MOVABLE = "pset.", "vbr.", "GET.CTRL", "SBITSET"


@cache
def overloads():
    by_overload = {
        f"{op.name} #{number}": overload_cases(op, overload)
        for op in LOWERED_OPS
        for number, overload in enumerate(op.overloads)
    }
    assert [name for name, cases in by_overload.items() if not cases] == []
    return [case for cases in by_overload.values() for case in cases]


@cache
def instances():
    return list(listed_cases(Path(CONFORMANCE, "valid")))


@cache
def compiled(cases, profile, emitter):
    return compile_cases([case for case in cases() if not case.is_warned_for(profile, emitter)], profile, emitter)


with_each_source = pytest.mark.parametrize("cases", [overloads, pytest.param(instances, marks=needs_cases)])


@with_each_source
@with_each_ptoas
@with_each_emitter
def test_a_kernel_reaches_llvm_ir_unless_a_warning_names_the_version(cases, profile, emitter):
    assert len(compiled(cases, profile, emitter)) > 0.8 * len(cases())


@with_each_source
@with_each_ptoas
@with_each_emitter
def test_a_kernel_with_a_warning_is_rejected(cases, profile, emitter):
    # ptoas stops at its first error, so each needs a run. One for each message will do.
    warned = {case.warnings[0].message: case for case in cases() if case.is_warned_for(profile, emitter)}
    for case in warned.values():
        with pytest.raises(Rejected):
            compile_cases([case], profile, emitter)


def explained(calls):
    text = "".join(f"{call}\n" for call in calls)
    for pattern, replacement in DIFFERENCES.values():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    calls = text.splitlines()
    return [call for call in calls if not call.startswith(MOVABLE)], {
        call for call in calls if call.startswith(MOVABLE)
    }


@needs_ptoas
@needs_ptoas_060
@with_each_source
@with_each_emitter
def test_both_releases_call_the_same_intrinsics(cases, emitter):
    old, new = (compiled(cases, profile, emitter) for profile in SUPPORTED)
    pairs = {name: (explained(old[name]), explained(new[name])) for name in old if name in new}
    assert {name: pair for name, pair in pairs.items() if pair[0] != pair[1]} == {}
