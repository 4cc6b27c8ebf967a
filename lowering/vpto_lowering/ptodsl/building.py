"""Builds a traced kernel with the user's ptoas."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.targets import Options, Refused
from vpto_lowering.ptodsl.compiling import locate_message
from vpto_lowering.ptodsl.model import TracedKernel
from vpto_lowering.ptodsl.units import Unit, compile_flags, split_units
from vpto_lowering.targets.builder import Builder
from vpto_lowering.targets.files import Cache
from vpto_lowering.targets.ptoas import Ptoas


class Built(NamedTuple):
    # None if ptoas has rejected the kernel, or if it has no IR.
    content: bytes | None
    suffix: str
    cached: bool
    diagnostics: tuple[Diagnostic, ...]


def build_kernel(traced: TracedKernel, options: Options, cache: Cache | None) -> Built:
    """Build `options.emit`. Raises `TargetError` if the tools are missing or fail."""
    builder = Builder("ptoas", options, cache)
    if traced.ir is None:
        return Built(None, builder.suffix, False, ())
    units = split_units(traced.ir.text, traced.backend)
    if builder.options.emit == "object":
        units = [Unit(traced.ir.text, tuple(range(len(traced.ir.origins))), traced.backend)]
    content = b""
    for unit in units:
        with tempfile.TemporaryDirectory(prefix="vpto-") as scratch:
            output = Path(scratch, "output")
            try:
                Ptoas().assemble(unit.text, output, builder.options, flags=compile_flags(traced))
            except Refused as refusal:
                errors = tuple(locate_message(each, traced, unit) for each in refusal.messages)
                return Built(None, builder.suffix, False, errors)
            content += output.read_bytes()
    return Built(content, builder.suffix, False, ())
