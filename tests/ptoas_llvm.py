"""Compiles IR to LLVM IR with each real ptoas, and extracts the intrinsics."""

import re
import subprocess

import pytest

from fake_ptoas import REAL_PTOAS, REAL_PTOAS_060, needs_ptoas, needs_ptoas_060
from vpto_lowering.targets.export import export_text
from vpto_native.profiles import NEWEST, OLDEST

PROGRAMS = {OLDEST: REAL_PTOAS, NEWEST: REAL_PTOAS_060}
# The version of CANN that selects each LLVM emitter.
EMITTERS = CANN_BETA, CANN_9 = "9.0.0-beta.1", "9.0.0"
with_each_ptoas = pytest.mark.parametrize(
    "profile", [pytest.param(OLDEST, marks=needs_ptoas), pytest.param(NEWEST, marks=needs_ptoas_060)], ids=str
)


def assemble(text, profile, emitter=CANN_9):
    """Run this release of ptoas on the text as it is. LLVM IR is in the result's `stdout`."""
    flags = "--pto-arch=a5", "--pto-backend=vpto", "--emit-vpto-llvm-ir", f"--cann-output-version={emitter}"
    command = [PROGRAMS[profile], *flags, "-", "-o", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def to_llvm(lowered, profile, emitter=CANN_9):
    """Export lowered text for this release of ptoas, which must compile it."""
    text = export_text(lowered, profile).text
    done = assemble(text, profile, emitter)
    assert done.returncode == 0, done.stderr + text
    return done.stdout


def intrinsic_calls(llvm):
    """Return each call as `NAME(OPERAND, ...)`, in order. An operand that is not a constant is `_`."""
    found = re.findall(r"call .*?@llvm\.hivm\.([\w.]+)\((.*)\)", llvm)
    return [f"{name}({', '.join(map(_operand, _split_operands(operands)))})" for name, operands in found]


def _split_operands(text):
    depth, start = 0, 0
    for at, character in enumerate(text + "," if text else ""):
        depth += (character in "(<{") - (character in ")>}")
        if character == "," and depth == 0:
            yield text[start:at].strip()
            start = at + 1


def _operand(text):
    if "%" in text:
        return "_"
    # A constant address is `null` or `inttoptr`, inside any number of `getelementptr`s.
    if text.startswith("ptr"):
        sizes = {"i8": 1, "i16": 2, "half": 2, "bfloat": 2, "i32": 4, "float": 4, "i64": 8}
        elements = reversed(re.findall(r"getelementptr[a-z ]*\((\w+),", text))
        steps = re.findall(r", i\d+ (-?\d+)\)", text)
        base = re.search(r"inttoptr \(i64 (-?\d+)", text)
        offset = sum(sizes[element] * int(step) for element, step in zip(elements, steps, strict=True))
        return f"@{offset + int(base[1] if base else 0)}"
    return text.rpartition(" ")[2]
