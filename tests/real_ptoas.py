"""Runs only the parser and verifier of the real ptoas on a text."""

import re
import subprocess

from fake_ptoas import REAL_PTOAS, REAL_PTOAS_060


def _run(text, folder, version, *flags):
    source = folder / "input.mlir"
    source.write_text(text)
    ptoas = REAL_PTOAS_060 if version == "0.60" else REAL_PTOAS
    command = [ptoas, "--pto-arch=a5", "--emit-pto-ir", *flags, source, "-o", folder / "out"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False).stderr


def parse_errors(text, folder, version="0.49"):
    """Return the errors of ptoas if its parser or verifier rejects the text, and None otherwise."""
    log = _run(text, folder, version)
    return log if "Failed to parse MLIR" in log else None


def reprinted(text, folder, level, version="0.49"):
    """Return each function as ptoas prints it, by name."""
    log = _run(
        text, folder, version, f"--pto-level={level}", "--mlir-print-ir-before=pto-assign-default-frontend-pipe-id"
    )
    assert "IR Dump" in log, log
    return {match[1]: match[0] for match in re.finditer(r"(?ms)^func\.func [^@]*@(\w+).*?^\}$", log)}
