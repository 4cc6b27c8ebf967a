"""Selection ranges, from the tree-sitter tree, which also covers broken code."""

from vpto_lsp.ide.model import Cursor, Position, Range
from vpto_lsp.ide.state import Ide


def selection_ranges(ide: Ide, path: str, positions: list[Position]) -> list[list[Range]]:
    """Return, for each position, the ranges that enclose it, innermost first."""
    return [_selection(ide, Cursor(path, position)) for position in positions]


def _selection(ide: Ide, cursor: Cursor) -> list[Range]:
    function = ide.function_at(cursor)
    root = ide.buffers[cursor.path].root() if function else None
    ranges = [Range(cursor.position, cursor.position)]
    if function is None or root is None:
        return ranges
    node = root.named_descendant_for_point_range(cursor.position, cursor.position)
    while node and function.range.contains_range(range_ := Range.of(*node.start_point, *node.end_point)):
        if range_.contains_range(ranges[-1]):
            ranges.append(range_)
        node = node.parent
    if function.range.contains_range(ranges[-1]):
        ranges.append(function.range)
    return list(dict.fromkeys(ranges[1:])) or ranges
