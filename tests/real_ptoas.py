"""Runs only the parser and verifier of the real ptoas on a text."""

import re
import subprocess

from fake_ptoas import REAL_PTOAS


def _run(text, folder, *flags):
    source = folder / "input.mlir"
    source.write_text(text)
    command = [REAL_PTOAS, "--pto-arch=a5", "--emit-pto-ir", *flags, source, "-o", folder / "out"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False).stderr


def parse_errors(text, folder):
    """Return the errors of ptoas if its parser or verifier rejects the text, and None otherwise."""
    log = _run(text, folder)
    return log if "Failed to parse MLIR" in log else None


def reprinted(text, folder, level):
    """Return each function as ptoas prints it, by name."""
    log = _run(text, folder, f"--pto-level={level}", "--mlir-print-ir-before=pto-assign-default-frontend-pipe-id")
    assert "IR Dump" in log, log
    return {match[1]: match[0] for match in re.finditer(r"(?ms)^func\.func [^@]*@(\w+).*?^\}$", log)}
