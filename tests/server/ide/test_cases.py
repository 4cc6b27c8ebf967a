"""Runs the cases in `cases/`, which are only data.

`=== title` starts a case, and `--- name.py` another file of it. The first file is `kernel.py`. Text with no `def` is
the body of `example(x: Tile, y: Tile, n: i32)` on f32 tiles. Every file gets `import tilelang_dsl as pto` first,
unless it starts with `# Python`.

A line that starts with a caret is a marker, not source. It runs a feature at that column of the source line above:

    ^ definition = [...]            the whole result
    ^ complete starts "a", "b"      its first items
    ^ complete has "a", "b"         these items, in this order
    ^ hover says "a", "b"           these pieces of its text, in this order
    ^ complete lacks "a"            no such item; and `omits`, no such piece of text
    ^ rename("b") = [...]           a feature may take arguments

`FEATURES` formats each result as lines. A location is shown as its source line, with the range between « and ».
"""

import ast
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from vpto_frontend.rules import EXAMPLE_KERNEL, IMPORT
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, Location, Position, Range, RequestError, run_to_end
from vpto_lsp.ide.state import Ide

MARKER = re.compile(r"( *)\^ (\w+)(?:\((.*?)\))? (=|starts|has|says|lacks|omits) (.*)")


class Marker(NamedTuple):
    name: str
    position: Position
    feature: str
    arguments: tuple
    relation: str
    expected: list


def read_file(name, text):
    is_body = name == "kernel.py" and not re.search(r"^(def |@)", text, re.MULTILINE)
    head = (
        ""
        if not name.endswith(".py") or text.startswith("# Python")
        else IMPORT + EXAMPLE_KERNEL
        if is_body
        else IMPORT
    )
    lines, markers = head.splitlines(), []
    for line in text.rstrip("\n").split("\n"):
        line = "    " * is_body + line
        if match := MARKER.fullmatch(line):
            lines[-1] = lines[-1].ljust(len(match[1]))
            position = Position(len(lines) - 1, len(lines[-1][: len(match[1])].encode()))
            arguments = ast.literal_eval(f"({match[3]},)") if match[3] else ()
            expected = ast.literal_eval(match[5] if match[4] == "=" else f"[{match[5]}]")
            markers.append(Marker(name, position, match[2], arguments, match[4], expected))
        else:
            lines.append(line.rstrip())
    return [*lines, ""], markers


def read_cases():
    for file in sorted(Path(__file__).with_name("cases").glob("*.txt")):
        _, *parts = re.split(r"^=== (.*)\n", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for title, text in zip(parts[::2], parts[1::2], strict=True):
            pieces = ["kernel.py", *re.split(r"^--- (.*)\n", text, flags=re.MULTILINE)]
            files = {name: read_file(name, text) for name, text in zip(pieces[::2], pieces[1::2], strict=True) if text}
            yield pytest.param(files, id=f"{file.stem}: {title}")


def format_location(ide, location):
    path, (start, end) = location
    lines = [line.encode() for line in ide.lines(path)]
    rest = lines[end.line][end.column :] if start.line == end.line else b""
    inside = (
        lines[start.line][start.column : end.column]
        if start.line == end.line
        else lines[start.line][start.column :] + b"..."
    )
    text = f"{lines[start.line][: start.column].decode()}«{inside.decode()}»{rest.decode()}".strip()
    return text if path.endswith("kernel.py") else f"{Path(path).name}: {text}"


def edited(ide, edits):
    """Return the new lines of each file that the edits change."""
    texts = {}
    for (path, (start, end)), new in sorted(edits, reverse=True):
        lines = texts.setdefault(path, list(ide.lines(path)))
        before, after = lines[start.line].encode()[: start.column], lines[end.line].encode()[end.column :]
        lines[start.line : end.line + 1] = (before.decode() + new + after.decode()).split("\n")
    return dict(sorted(texts.items()))


def changes(ide, edits):
    return [line.strip() for path, lines in edited(ide, edits).items() for line in lines if line not in ide.lines(path)]


def line_of(cursor):
    return Location(cursor.path, Range.of(cursor.position.line, 0, cursor.position.line, 1 << 20))


def completions(ide, cursor):
    found = queries.complete(ide, cursor)
    return found.items if found else []


def accept(ide, cursor, label):
    item = next(item for item in completions(ide, cursor) if item.label == label)
    return changes(
        ide, [(Location(cursor.path, queries.complete(ide, cursor).replaces), label), *item.additional_edits]
    )


def documentation(ide, cursor, label):
    item = next(item for item in completions(ide, cursor) if item.label == label)
    return [item.summary, item.diagram]


def signature(ide, cursor):
    if not (found := queries.signature_help(ide, cursor)):
        return []
    overload = found.overloads[found.active]
    if overload.active not in range(len(overload.parameters)):
        return [overload.label, overload.summary]
    text, explanation = overload.parameters[overload.active]
    return [
        re.sub(rf"(?<=[( ]){re.escape(text)}(?=[,)])", lambda at: f"«{at[0]}»", overload.label),
        overload.summary,
        explanation,
    ]


def hints(ide, cursor, *kinds):
    found = queries.inlay_hints(ide, line_of(cursor), kinds)
    line = ide.lines(cursor.path)[cursor.position.line].encode()
    for (_, column), label, _ in reversed(found):
        line = line[:column] + f"«{label}»".encode() + line[column:]
    return [line.decode().strip()] if found else []


def tokens(ide, cursor):
    line = ide.lines(cursor.path)[cursor.position.line].encode()
    found = queries.semantic_tokens(ide, line_of(cursor))
    return [" ".join((line[start:end].decode(), kind, *modifiers)) for _, start, end, kind, modifiers in found]


def fix(ide, cursor, title):
    """Apply the quick fix, and check that it removes its diagnostic and adds no other."""

    def diagnostics():
        return [(one.code, one.message) for one in ide.workspace.diagnostics(cursor.path)]

    before = diagnostics()
    actions = queries.code_actions(ide, Location(cursor.path, Range(cursor.position, cursor.position)))
    action = next((action for action in actions if title in action.title), None)
    assert action, (actions, before)
    changed, old = changes(ide, action.edits), ide.lines(cursor.path)
    ide.open(cursor.path, edited(ide, action.edits)[cursor.path])
    before.remove((action.diagnostic.code, action.diagnostic.message))
    after = diagnostics()
    assert [one for one in after if one not in before] == []
    ide.open(cursor.path, old)
    return changed


def symbols(found, indent=""):
    return [
        line
        for one in found
        for line in (f"{indent}{one.kind} {one.name}: {one.detail}", *symbols(one.children, indent + "  "))
    ]


def calls(query):
    def run(ide, cursor):
        start = queries.function_symbol(ide, cursor)
        found = query(ide, Cursor(start.location.path, start.name_range.start))
        return [f"{symbol.name} x{len(sites)}" for symbol, sites in found]

    return run


def preview(ide, cursor, stage="authoring", instance=None):
    found = queries.preview(ide, cursor, stage, instance, True)
    return [] if found is None else [f"stale: {found.stale_reason}"] if found.stale_reason else found.text.split("\n")


def ir_of_line(ide, cursor):
    found = queries.preview(ide, cursor, "authoring", None, True)
    lines = found.text.split("\n")
    sources = {at: Location(path, Range.of(*start, *end)) for at, (path, (start, end)) in found.sources.items()}
    mine = [(at, source) for at, source in sources.items() if source.range.start.line == cursor.position.line]
    return [f"{re.search(r'[a-z]+[.][a-z_0-9]+', lines[at])[0]} {format_location(ide, source)}" for at, source in mine]


def selections(ide, cursor):
    (ranges,) = queries.selection_ranges(ide, cursor.path, [cursor.position])
    return [re.search("«(.*)»", format_location(ide, Location(cursor.path, one)))[1] for one in ranges]


def folds(ide, cursor):
    lines = ide.lines(cursor.path)
    return [
        f"{lines[first].strip()} ... {lines[last].strip()}" for first, last in queries.folding_ranges(ide, cursor.path)
    ]


FEATURES = {
    "hover": lambda ide, at: [block.text for block in found.blocks] if (found := queries.hover(ide, at)) else [],
    "complete": lambda ide, at: [item.label for item in completions(ide, at)],
    "detail": lambda ide, at, label: [item.detail for item in completions(ide, at) if item.label == label],
    "accept": accept,
    "documentation": documentation,
    "signature": signature,
    "hints": hints,
    "tokens": tokens,
    "definition": lambda ide, at: [format_location(ide, one) for one in queries.definition(ide, at)],
    "references": lambda ide, at, *only: [
        format_location(ide, one) for one in run_to_end(queries.references(ide, at, not only))
    ],
    "highlights": lambda ide, at: [
        format_location(ide, one) + " (write)" * write for one, write in queries.highlights(ide, at)
    ],
    "rename": lambda ide, at, name: changes(ide, run_to_end(queries.rename(ide, at, name))),
    "fix": fix,
    "fixes": lambda ide, at: [action.title for action in queries.code_actions(ide, line_of(at))],
    "symbols": lambda ide, at: symbols(queries.document_symbols(ide, at.path)),
    "search": lambda ide, at, query: [one.name for one in run_to_end(queries.workspace_symbols(ide, query))],
    "callers": calls(lambda ide, at: run_to_end(queries.callers(ide, at))),
    "callees": calls(queries.callees),
    "folds": folds,
    "selections": selections,
    "lenses": lambda ide, at: [f"{kernel.name}: {shown.label}" for kernel, shown in queries.code_lenses(ide, at.path)],
    "instances": lambda ide, at: ["* " * one.shown + one.label for one in queries.instances(ide, at).choices],
    "ir": preview,
    "map": ir_of_line,
    "select": lambda ide, at, op, *operands: [
        f"{'+' if one.selected else '-'} {one.name}: {one.reason}"
        for one in run_to_end(queries.select(ide, None, op, operands, None))
    ],
    "diagnostics": lambda ide, at: [
        f"{one.severity} {one.code} {format_location(ide, one.location)}" for one in ide.diagnostics(at.path)
    ],
}

RELATIONS = {
    "=": lambda result, expected: result == expected,
    "starts": lambda result, expected: result[: len(expected)] == expected,
    "has": lambda result, expected: [item for item in result if item in expected] == expected,
    "lacks": lambda result, expected: result and not set(result) & set(expected),
    "says": lambda result, expected: re.search(".*".join(map(re.escape, expected)), "\n".join(result), re.DOTALL),
    "omits": lambda result, expected: result and not any(piece in "\n".join(result) for piece in expected),
}


@pytest.mark.parametrize("files", list(read_cases()))
def test_case(files, tmp_path):
    ide = Ide()
    ide.configure((str(tmp_path),), {}, {})
    for name, (lines, markers) in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        if markers:
            ide.open(str(tmp_path / name), lines, is_ir=name.endswith((".pto", ".mlir")))
    markers = [marker for _, in_file in files.values() for marker in in_file]
    assert markers
    for name, position, feature, arguments, relation, expected in markers:
        try:
            result = FEATURES[feature](ide, Cursor(str(tmp_path / name), position), *arguments)
        except RequestError as error:
            result = [f"rejected: {error}"]
        assert RELATIONS[relation](result, expected), (
            f"{feature} at {position} {relation} {expected}, but: {result[:40]}"
        )
