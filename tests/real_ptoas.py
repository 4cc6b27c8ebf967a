"""Asks the real ptoas what it makes of a text, before any of its passes."""

import re
import subprocess

from ptoas_stand_in import REAL_PTOAS


def _run(text, folder, *flags):
    source = folder / "input.mlir"
    source.write_text(text)
    command = [REAL_PTOAS, "--pto-arch=a5", "--emit-pto-ir", *flags, source, "-o", folder / "out"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False).stderr


def refusal(text, folder):
    """What it says if its parser or verifier refuses the text; else None."""
    said = _run(text, folder)
    return said if "Failed to parse MLIR" in said else None


def reprinted(text, folder, level):
    """Each function as it prints it, by name."""
    said = _run(text, folder, f"--pto-level={level}", "--mlir-print-ir-before=pto-assign-default-frontend-pipe-id")
    assert "IR Dump" in said, said
    return {found[1]: found[0] for found in re.finditer(r"(?ms)^func\.func [^@]*@(\w+).*?^\}$", said)}
