"""Builds a traced kernel with the user's ptoas. Importing this does not load MLIR."""

from typing import NamedTuple

from vpto_frontend.diagnostics import Advice, Diagnostic
from vpto_frontend.targets import Options, Refused, TargetError
from vpto_lowering.ptodsl.compiling.messages import translate_messages
from vpto_lowering.ptodsl.compiling.target import TracedPtoas
from vpto_lowering.ptodsl.compiling.units import compile_flags, link, split_units, whole_module
from vpto_lowering.ptodsl.model import Listing, TracedKernel
from vpto_lowering.targets.builder import Builder
from vpto_lowering.targets.files import Cache


class Built(NamedTuple):
    # None if ptoas has rejected the kernel, or if it has no IR.
    content: bytes | None
    suffix: str
    cached: bool
    diagnostics: tuple[Diagnostic, ...]


def build_kernel(traced: TracedKernel, options: Options, cache: Cache | None) -> Built:
    """Build `options.emit`. Raises `TargetError` if the tools are missing or fail."""
    whole, is_object = whole_module(traced), options.emit in ("", "object")
    # The object build splits the module itself, and links the parts.
    units = [whole] if is_object else split_units(whole.text, traced.backend)
    if not is_object and any(unit.backend != "vpto" for unit in units):
        cause, hint = f"the EmitC backend cannot emit `{options.emit}`", "it builds only `--emit object`"
        raise TargetError(Advice(cause, hint, "set {setting} to `object`", "vpto.build.emit"))
    backend = (None if "pto.backend" in whole.text else traced.backend) if is_object else "vpto"
    builder = Builder("ptoas", options, cache, TracedPtoas(compile_flags(traced), backend))
    if traced.ir is None:
        return Built(None, builder.suffix, False, ())
    artifacts, diagnostics = [], []
    for unit in units:
        try:
            artifacts.append(builder.build(unit.text))
        except Refused as refusal:
            return Built(None, builder.suffix, False, tuple(translate_messages(refusal.messages, traced, unit)))
        diagnostics += translate_messages(artifacts[-1].warnings, traced, unit)
    # ptoas prints the LLVM modules of a mixed kernel one after the other too.
    content = b"".join(each.content for each in artifacts)
    if options.emit == "vpto":
        texts = (each.content.decode(errors="replace") for each in artifacts)
        content = link([Listing(text, ((),) * text.count("\n")) for text in texts]).text.encode()
    return Built(content, builder.suffix, all(each.cached for each in artifacts), tuple(diagnostics))
