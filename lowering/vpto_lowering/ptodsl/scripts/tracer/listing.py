"""Finds the location of each line of a module's text, by printing the module again with debug info."""

import re
from typing import Any

_ALIAS = re.compile(r"(#loc\d*) = (.*)")
_LOCATION = re.compile(r" loc\((#loc\d*|[^()]*)\)$")


def line_locations(module: Any, text: str) -> list[str]:
    """Return the location of each line of `text`, as MLIR prints it. It is empty if unknown."""
    count = len(text.splitlines())
    try:
        printed = module.operation.get_asm(enable_debug_info=True).splitlines()
    except (AttributeError, TypeError):
        return [""] * count
    aliases = {alias[1]: alias[2] for line in printed if (alias := _ALIAS.match(line))}
    lines = [line for line in printed if line and not _ALIAS.match(line)]
    # An op with regions has its location on its last line, which is indented like its other lines.
    by_indent: dict[int, str] = {}
    locations = []
    for line in reversed(lines):
        indent = len(line) - len(line.lstrip())
        if found := _LOCATION.search(line):
            by_indent[indent] = aliases.get(found[1], found[1])
        locations.append(by_indent.get(indent, ""))
    if len(locations) != sum(map(bool, text.splitlines())):
        return [""] * count
    return [locations.pop() if line else "" for line in text.splitlines()]
