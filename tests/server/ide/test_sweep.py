"""Every request at every position of kernels, and of their truncations, raises nothing and stays inside the text.

As a program, it sweeps the files that it is given: `python tests/server/ide/test_sweep.py [--stride N] FILE...`.
"""

import argparse
from contextlib import suppress
from pathlib import Path

import pytest

from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Calls, Cursor, LineChange, Location, Position, Range, RequestError
from vpto_lsp.ide.state import Ide

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.py"))
AT_CURSOR = (
    queries.hover,
    queries.complete,
    queries.signatures,
    queries.definition,
    queries.highlights,
    queries.renamable,
    queries.function_symbol,
    lambda ide, cursor: queries.references(ide, cursor, True),
    lambda ide, cursor: queries.rename(ide, cursor, "renamed"),
    lambda ide, cursor: queries.selections(ide, cursor.path, [cursor.position]),
    lambda ide, cursor: queries.quick_fixes(ide, Location(cursor.path, Range(cursor.position, cursor.position))),
)
# These depend on the line alone.
ON_LINE = (
    queries.callers,
    queries.callees,
    queries.instances,
    lambda ide, cursor: queries.preview(ide, cursor, "authoring", None, True),
    lambda ide, cursor: queries.preview(ide, cursor, "lowered", None, False),
    lambda ide, cursor: queries.hints(ide, line_of(cursor), {"type", "constant", "argument", "ir"}),
    lambda ide, cursor: queries.tokens(ide, line_of(cursor)),
    lambda ide, cursor: queries.document_symbols(ide, cursor.path),
    lambda ide, cursor: queries.folds(ide, cursor.path),
    lambda ide, cursor: queries.lenses(ide, cursor.path),
    lambda ide, cursor: ide.diagnostics(cursor.path),
)


def line_of(cursor):
    return Location(cursor.path, Range.of(cursor.position.line, 0, cursor.position.line + 1, 0))


def check_answer(ide, path, answer):
    if isinstance(answer, Calls):
        answer = answer.symbol
    if isinstance(answer, Location):
        path = answer.path
    if isinstance(answer, Range):
        assert Position(0, 0) <= answer.start <= answer.end
        assert answer.end.line < len(ide.lines(path))
    elif isinstance(answer, tuple | list):
        assert getattr(answer, "code", None) != "internal-error", answer
        path = getattr(getattr(answer, "location", None), "path", path)
        for part in answer[:30]:
            check_answer(ide, path, part)


def ask(ide, cursor, questions):
    for question in questions:
        try:
            with suppress(RequestError):
                check_answer(ide, cursor.path, question(ide, cursor))
        except Exception as error:
            error.add_note(f"at {cursor}, on {ide.lines(cursor.path)[cursor.position.line]!r}")
            raise
    return len(questions)


def sweep(file, stride):
    """Gives the number of requests. With a stride, it takes every so many positions."""
    path, lines = str(file.resolve()), file.read_text(encoding="utf-8").split("\n")
    places = [(line, text[:end]) for line, text in enumerate(lines) for end in range(len(text) + 1)][::stride]
    cursors = [Cursor(path, Position(line, len(before.encode()))) for line, before in places]
    ide, count = Ide(), 0
    ide.open(path, lines.copy())
    for cursor in cursors:
        count += ask(ide, cursor, AT_CURSOR)
    for cursor in {cursor.position.line: cursor for cursor in cursors}.values():
        count += ask(ide, cursor, ON_LINE)
    for cursor, (line, before) in zip(cursors, places, strict=True):
        ide.change(path, [LineChange(0, len(ide.lines(path)), [*lines[:line], before])])
        count += ask(ide, cursor, AT_CURSOR + ON_LINE)
    return count


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_sweep(file):
    assert sweep(file, stride=max(1, len(file.read_text(encoding="utf-8")) // 20)) > 500


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--stride", type=int, default=1)
    options = parser.parse_args()
    for each in options.files:
        print(f"{each}: {sweep(each, options.stride)} requests", flush=True)
