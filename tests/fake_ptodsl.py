"""An interpreter whose `ptodsl` is the stand-in in tests/stand_in_ptodsl. Its kernels spell out their IR:

from ptodsl import pto

@pto.jit()
def fill(out: pto.ptr(pto.i32, "gm"), flag: pto.i1, *, VALUE: pto.const_expr = 7):
    pto.op(f"%value = arith.constant {VALUE} : i32")
    with pto.region(f"scf.if {flag}"):
        pto.op("invalid")  # The stand-in's verifier rejects this word.
"""

import shlex
import shutil
import sys
from pathlib import Path

STAND_IN = Path(__file__).with_name("stand_in_ptodsl") / "ptodsl"


class FakePtodsl:
    """`python` is the interpreter, which lacks our packages. `package` is its copy of the stand-in, free to change."""

    def __init__(self, folder, interpreter=sys.executable):
        base = folder / "stand-in"
        self.package, self.python = base / "ptodsl", str(base / "python")
        shutil.copytree(STAND_IN, self.package)
        command = f"PYTHONPATH={shlex.quote(str(base))} exec {shlex.quote(str(Path(interpreter).resolve()))} -S"
        Path(self.python).write_text(f'#!/bin/sh\n{command} "$@"\n')
        Path(self.python).chmod(0o755)
