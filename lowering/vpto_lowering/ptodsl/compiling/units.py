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
_ATTRIBUTE = re.compile(r'([\w.]+)(?: = (?:"[^"]*"|<[^>]*>|\[[^]]*]|\{[^}]*}|[^,])*)?')
_DEFINITION = re.compile(r"    func\.func (?:\w+ )?@([\w$.]+)\(.*\{$")
_PEER = re.compile(r"peer_func = @([\w$.]+)")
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
    children = [range(start, end + 1) for start, end in zip(members[::2], members[1::2], strict=False)]
    if not children or len(members) % 2 or not all(_MODULE.match(lines[child[0]]) for child in children):
        return [Unit(text, tuple(range(len(lines))), default_backend)]
    units = []
    for child in children:
        attributes = {**_attributes(lines[outer]), **_attributes(lines[child[0]])}
        header = f"{_INDENT}module attributes {{{', '.join(attributes.values())}}} {{"
        # Aliases of types and attributes come before the container.
        rows = {index: lines[index] for index in (*range(outer), *child)} | {child[0]: header}
        closing = rows.pop(child[-1])
        rows = {**_with_peers(rows, lines), child[-1]: closing}
        backend = attributes.get("pto.backend", "").partition('"')[2].rstrip('"') or default_backend
        units.append(Unit(_join(line.removeprefix(_INDENT) for line in rows.values()), tuple(rows), backend))
    return units


def _attributes(header: str) -> dict[str, str]:
    """Return the text of each attribute of a module, by its name."""
    found = _MODULE.match(header)
    return {each[1]: each[0] for each in _ATTRIBUTE.finditer((found and found["attributes"]) or "")}


def _with_peers(rows: dict[int, str], lines: Sequence[str]) -> dict[int, str]:
    """A unit that imports a buffer from a function of another unit needs a private copy of that function."""
    rows = dict(rows)
    for index, peer in [(index, found[1]) for index, line in rows.items() if (found := _PEER.search(line))]:
        definitions = [
            (start not in rows, start, found[1])
            for start, line in enumerate(lines)
            if (found := _DEFINITION.match(line)) and (found[1] == peer or f'logical_name = "{peer}"' in line)
        ]
        if definitions:
            is_elsewhere, start, symbol = min(definitions)
            rows[index] = _PEER.sub(f"peer_func = @{symbol}", rows[index])
            if is_elsewhere:
                rows |= {at: lines[at] for at in range(start, lines.index(f"{_INDENT * 2}}}", start) + 1)}
                private = re.sub(r"func\.func (public )?@", "func.func private @", lines[start])
                rows[start] = private.replace(', pto.visibility = "external"', "")
    return rows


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
