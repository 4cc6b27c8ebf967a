import random

from vpto_lsp.ide.line_map import LineMap
from vpto_lsp.ide.model import LineChange, Range

KERNEL = ["@pto.jit", "def old():", "    body(1,", "         2)", ""]


def test_a_pasted_kernel_does_not_take_the_decorator_of_the_next():
    lines = LineMap.of(KERNEL).edited([LineChange(0, 1, ["@pto.jit", "def new():", "    pass", "@pto.jit"])])
    assert lines.move(Range.of(0, 0, 3, 11)) == Range.of(3, 0, 6, 11)


def test_a_range_with_an_edited_or_inserted_line_is_dropped_but_still_enclosed():
    call = Range.of(2, 4, 3, 11)
    edited = LineMap.of(KERNEL).edited([LineChange(3, 4, ["         3)"])])
    inserted = LineMap.of(KERNEL).edited([LineChange(2, 3, ["    body(1,", "         0,"])])
    assert (edited.move(call), inserted.move(call)) == (None, None)
    assert inserted.enclose(call) == Range.of(2, 0, 4, 11)
    assert LineMap.of(KERNEL).replaced([""]).enclose(call) is None


def test_replacing_the_whole_text_keeps_the_lines_between_two_edits():
    lines = LineMap.of(KERNEL).replaced(["# first", *KERNEL[:3], "# second", ""])
    assert lines.origins == [None, 0, 1, 2, None, 4]


def test_undoing_every_edit_restores_the_map():
    lines = LineMap.of(KERNEL).edited([LineChange(1, 2, ["def other():"])])
    assert lines.is_edited
    assert not lines.edited([LineChange(1, 2, ["def old():"])]).is_edited


def test_lines_keep_their_text_and_order_through_any_edits():
    generator = random.Random(21)
    for _ in range(200):
        lines = LineMap.of(generator.choices("abcd", k=12))
        for _ in range(5):
            start, stop = sorted(generator.choices(range(len(lines.lines) + 1), k=2))
            lines = lines.edited([LineChange(start, stop, generator.choices("abcde", k=generator.randrange(5)))])
            kept = [
                (origin, text) for origin, text in zip(lines.origins, lines.lines, strict=True) if origin is not None
            ]
            assert kept == [(origin, lines.original[origin]) for origin in sorted(dict(kept))]
