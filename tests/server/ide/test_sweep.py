"""At every position of a kernel, whole or truncated there, no request raises or returns a range outside the text.

As a program, it sweeps the files that it is given: `python tests/server/ide/test_sweep.py [--stride N] FILE...`.
"""

import argparse
from contextlib import suppress
from pathlib import Path
from types import GeneratorType

import pytest

from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Calls, Cursor, LineChange, Location, Position, Range, RequestError, run_to_end
from vpto_lsp.ide.state import Ide

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.py"))
AT_CURSOR = (
    queries.hover,
    queries.complete,
    queries.signature_help,
    queries.definition,
    queries.highlights,
    queries.prepare_rename,
    queries.function_symbol,
    lambda ide, cursor: queries.references(ide, cursor, True),
    lambda ide, cursor: queries.rename(ide, cursor, "renamed"),
    lambda ide, cursor: queries.selection_ranges(ide, cursor.path, [cursor.position]),
    lambda ide, cursor: queries.code_actions(ide, Location(cursor.path, Range(cursor.position, cursor.position))),
)
# These depend on the line alone.
ON_LINE = (
    queries.callers,
    queries.callees,
    queries.instances,
    lambda ide, cursor: queries.preview(ide, cursor, "authoring", None, True),
    lambda ide, cursor: queries.preview(ide, cursor, "lowered", None, False),
    lambda ide, cursor: queries.inlay_hints(ide, line_of(cursor), {"type", "constant", "argument", "ir"}),
    lambda ide, cursor: queries.semantic_tokens(ide, line_of(cursor)),
    lambda ide, cursor: queries.document_symbols(ide, cursor.path),
    lambda ide, cursor: queries.folding_ranges(ide, cursor.path),
    lambda ide, cursor: queries.code_lenses(ide, cursor.path),
    lambda ide, cursor: ide.diagnostics(cursor.path),
)


def line_of(cursor):
    return Location(cursor.path, Range.of(cursor.position.line, 0, cursor.position.line + 1, 0))


def check_result(ide, path, result):
    if isinstance(result, Calls):
        result = result.symbol
    if isinstance(result, Location):
        path = result.path
    if isinstance(result, Range):
        assert Position(0, 0) <= result.start <= result.end
        assert result.end.line < len(ide.lines(path))
    elif isinstance(result, tuple | list):
        assert getattr(result, "code", None) != "internal-error", result
        path = getattr(getattr(result, "location", None), "path", path)
        for part in result[:30]:
            check_result(ide, path, part)


def run_requests(ide, cursor, requests):
    for request in requests:
        try:
            with suppress(RequestError):
                result = request(ide, cursor)
                check_result(ide, cursor.path, run_to_end(result) if isinstance(result, GeneratorType) else result)
        except Exception as error:
            error.add_note(f"at {cursor}, on {ide.lines(cursor.path)[cursor.position.line]!r}")
            raise
    return len(requests)


def sweep(file, stride):
    """Run the requests at every `stride`-th position, and return how many were run."""
    path, lines = str(file.resolve()), file.read_text(encoding="utf-8").split("\n")
    prefixes = [(line, text[:end]) for line, text in enumerate(lines) for end in range(len(text) + 1)][::stride]
    cursors = [Cursor(path, Position(line, len(before.encode()))) for line, before in prefixes]
    ide, count = Ide(), 0
    ide.open(path, lines.copy())
    for cursor in cursors:
        count += run_requests(ide, cursor, AT_CURSOR)
    for cursor in {cursor.position.line: cursor for cursor in cursors}.values():
        count += run_requests(ide, cursor, ON_LINE)
    for cursor, (line, before) in zip(cursors, prefixes, strict=True):
        ide.change(path, [LineChange(0, len(ide.lines(path)), [*lines[:line], before])])
        count += run_requests(ide, cursor, AT_CURSOR + ON_LINE)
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
