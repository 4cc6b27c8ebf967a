"""Machine-readable formats for diagnostics. Lines and columns count from 1, and columns count characters."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from vpto_lsp.cli import version
from vpto_lsp.cli.text import printable, short_path
from vpto_lsp.workspace.values import FileDiagnostic, Location, QuickFix, Range

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_ROOT = "SRCROOT"
_GITHUB_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_GITHUB_PROPERTY = _GITHUB_DATA | str.maketrans({":": "%3A", ",": "%2C"})
# In a SARIF message, brackets make a link and braces a placeholder.
_SARIF_TEXT = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def as_json(diagnostics: Sequence[FileDiagnostic]) -> str:
    items = [
        {
            "path": short_path(diagnostic.location.path),
            **_one_based(diagnostic.location.range, "line", "column", "end_line", "end_column"),
            "severity": diagnostic.severity,
            "code": diagnostic.code,
            "message": diagnostic.message,
        }
        for diagnostic in diagnostics
    ]
    return json.dumps(items, indent=2) + "\n"


def as_github(diagnostics: Sequence[FileDiagnostic]) -> str:
    return "".join(map(_annotation, diagnostics))


def as_sarif(diagnostics: Sequence[FileDiagnostic]) -> str:
    from vpto_frontend.rules import RULES

    rules = [
        {
            "id": rule.code,
            "shortDescription": _message(rule.summary),
            "fullDescription": _message(rule.reason),
            "help": {"text": f"Run `vpto-lsp explain {rule.code}` for examples."},
            "defaultConfiguration": {"level": _level(rule.severity, "note")},
        }
        for code in sorted({diagnostic.code for diagnostic in diagnostics})
        if (rule := RULES.get(code))
    ]
    run = {
        "tool": {"driver": {"name": "vpto-lsp", "version": version(), "rules": rules}},
        "originalUriBaseIds": {_SARIF_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(diagnostic) for diagnostic in diagnostics],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


FORMATS = {"json": as_json, "github": as_github, "sarif": as_sarif}


def _one_based(range_: Range, *keys: str) -> dict[str, int]:
    return {key: number + 1 for key, number in zip(keys, (*range_.start, *range_.end), strict=True)}


def _level(severity: str, fallback: str) -> str:
    return severity if severity in ("error", "warning") else fallback


def _annotation(diagnostic: FileDiagnostic) -> str:
    path, range_ = diagnostic.location
    position = _one_based(range_, "line", "col", "endLine", "endColumn")
    if range_.start.line != range_.end.line:  # GitHub takes columns only within one line.
        del position["col"], position["endColumn"]
    properties = {"title": diagnostic.code, "file": short_path(path), **position}
    notes = [f"{short_path(at.path)}:{at.range.start.line + 1}: {message}" for message, at in diagnostic.related]
    head = ",".join(f"{key}={printable(str(value)).translate(_GITHUB_PROPERTY)}" for key, value in properties.items())
    body = "\n".join(map(printable, [diagnostic.message, *notes])).translate(_GITHUB_DATA)
    return f"::{_level(diagnostic.severity, 'notice')} {head}::{body}\n"


def _result(diagnostic: FileDiagnostic) -> dict[str, object]:
    return {
        "ruleId": diagnostic.code,
        "level": _level(diagnostic.severity, "note"),
        "message": _message(diagnostic.message),
        "locations": [_physical_location(diagnostic.location)],
        "relatedLocations": [
            {"id": index, "message": _message(note.message), **_physical_location(note.location)}
            for index, note in enumerate(diagnostic.related)
        ],
        "fixes": [_fix(fix) for fix in dict.fromkeys(diagnostic.fixes)],
    }


def _fix(fix: QuickFix) -> dict[str, object]:
    by_file: dict[str, list[object]] = {}
    for (path, range_), text in fix.edits:
        inserted = text.replace("\n", _line_ending(path)) if "\n" in text else text
        by_file.setdefault(path, []).append({"deletedRegion": _region(range_), "insertedContent": {"text": inserted}})
    changes = [{"artifactLocation": _artifact(path), "replacements": edits} for path, edits in by_file.items()]
    return {"description": _message(fix.title), "artifactChanges": changes}


def _line_ending(path: str) -> str:
    """The line ending of a file's first line. Analysis sees only LF."""
    with suppress(OSError), Path(path).open(encoding="latin-1", newline="") as file:
        line = file.readline()
        return line[len(line.rstrip("\r\n")) :] or "\n"
    return "\n"


def _message(text: str) -> dict[str, str]:
    return {"text": text.translate(_SARIF_TEXT)}


def _physical_location(location: Location) -> dict[str, object]:
    return {"physicalLocation": {"artifactLocation": _artifact(location.path), "region": _region(location.range)}}


def _artifact(path: str) -> dict[str, str]:
    short = Path(short_path(path))
    return {"uri": short.as_uri()} if short.is_absolute() else {"uri": quote(bytes(short)), "uriBaseId": _SARIF_ROOT}


def _region(range_: Range) -> dict[str, int]:
    return _one_based(range_, "startLine", "startColumn", "endLine", "endColumn")
