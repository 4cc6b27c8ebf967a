"""Splits a traced module into the units that ptoas compiles for the device, and links their outputs.

A traced module is a container with a child module for the kernel, and one for each `entry=False` function. ptoas's
object build compiles each child alone. When it prints IR it does not, and then silently inserts no synchronisation.
This works on MLIR's printed form, since our dialect cannot parse tile ops.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vpto_lowering.ptodsl.model import Listing, TracedKernel

_MODULE = re.compile(r"\s*module\b(?: @\S+)?(?: attributes \{(?P<attributes>.*)\})? \{$")
_BACKEND = re.compile(r'pto\.backend = "(\w+)"')
_INDENT = "  "


class Unit(NamedTuple):
    text: str
    # The index in the traced text of each of its lines.
    lines: tuple[int, ...]
    backend: str


def whole_module(traced: TracedKernel) -> Unit:
    text = traced.ir.text if traced.ir else ""
    return Unit(text, tuple(range(text.count("\n") + 1)), traced.backend)


def compile_flags(traced: TracedKernel) -> tuple[str, ...]:
    """Return the flags that ptodsl's own build derives from the decorator. They apply to all of the kernel's units."""
    level = ["--pto-level=level3"] if traced.mode == "explicit" else []
    return (f"--pto-arch={traced.target}", *level, *(["--enable-insert-sync"] if traced.insert_sync else []))


def split_units(text: str, default_backend: str) -> list[Unit]:
    lines = text.split("\n")
    outer = next((index for index, line in enumerate(lines) if _MODULE.match(line)), 0)
    members = [index for index, line in enumerate(lines) if re.match(rf"{_INDENT}\S", line)]
    children = list(zip(members[::2], members[1::2], strict=False))
    if not children or len(members) % 2 or not all(_MODULE.match(lines[start]) for start, _ in children):
        return [Unit(text, tuple(range(len(lines))), default_backend)]
    # Aliases of types and attributes come before the container.
    indices = [(*range(outer), *range(start, end + 1)) for start, end in children]
    backends = [_BACKEND.search(lines[start]) for start, _ in children]
    return [
        Unit(
            "".join(f"{lines[index].removeprefix(_INDENT)}\n" for index in each),
            each,
            found[1] if found else default_backend,
        )
        for each, found in zip(indices, backends, strict=True)
    ]


def link(outputs: Sequence[Listing]) -> Listing:
    """Put the child modules of all outputs in one container. The simulator resolves the calls between them."""
    if len(outputs) == 1:
        return outputs[0]
    rows = [list(zip(each.text.rstrip().split("\n"), each.origins, strict=False)) for each in outputs]
    children = (row for each in rows[1:] for row in each if row[0].startswith(_INDENT))
    linked = [*rows[0][:-1], *children, rows[0][-1]]
    return Listing(_join(line for line, _ in linked), tuple(origin for _, origin in linked))


def _join(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
