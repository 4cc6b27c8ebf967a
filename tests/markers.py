"""Kernels with their expected diagnostics written beside them.

    total = pto.vaddd(v, v, every)
    #           ^^^^^ error[unknown-op] fix: vadd
    pto.vsts(total, y[0, 0:], 3)  # error[type-mismatch] expected a mask

Carets fix the range, and a marker at the end of a line only the line. Words after the code must occur in the message,
and the text after `fix:` in some quick fix. Markers and diagnostics must match one to one, except that hints and unused
values need no marker unless their code is marked somewhere.
"""

import re
import textwrap
from typing import NamedTuple

from vpto_frontend.rules import EXAMPLE_KERNEL, IMPORT, example_file
from vpto_lsp.cli.snippets import with_source
from vpto_lsp.cli.text import render
from vpto_lsp.workspace.state import Workspace

KERNEL = EXAMPLE_KERNEL
FOLDER = "/nowhere"
PATH = f"{FOLDER}/example.py"

_MARKER = re.compile(r"(?:^\s*#\s*(\^+) |# )(error|warning|info|hint)\[([\w-]+)\] ?(.*?)(?: ?fix: (.*?))?(?= +# |$)")


class Marker(NamedTuple):
    path: str
    line: int
    columns: tuple[int, int] | None
    severity: str
    code: str
    words: str
    fix: str | None

    def matches(self, diagnostic):
        path, (start, end) = diagnostic.location
        texts = [each.text for fix in diagnostic.fixes for each in fix.edits]
        return (
            (path, start.line, diagnostic.severity, diagnostic.code) == (self.path, self.line, self.severity, self.code)
            and self.columns in (None, (start.column, end.column))
            and self.words in diagnostic.message
            and (self.fix is None or any(self.fix in text for text in texts))
        )


def source(text):
    """The whole file that a fixture stands for."""
    text = textwrap.dedent(text).lstrip("\n")
    return text if "tilelang_dsl" in text else example_file(text)


def workspace_of(text, **siblings):
    """A workspace with the fixture at `PATH`, and a module beside it for each keyword."""
    workspace = Workspace()
    for path, content in _files(text, siblings).items():
        workspace.edit(path, content)
    return workspace


def diagnostics_in(text, **siblings):
    workspace = workspace_of(text, **siblings)
    return [diagnostic for path in _files(text, siblings) for diagnostic in workspace.diagnostics(path)]


def check(text, **siblings):
    __tracebackhide__ = True
    files, workspace = _files(text, siblings), workspace_of(text, **siblings)
    missing = [marker for path, content in files.items() for marker in _markers(path, content)]
    marked = {marker.code for marker in missing}
    diagnostics = [diagnostic for path in files for diagnostic in workspace.diagnostics(path)]
    errors = []
    for report in (with_source(diagnostic, workspace) for diagnostic in diagnostics):
        diagnostic = report.diagnostic
        if marker := next((marker for marker in missing if marker.matches(diagnostic)), None):
            missing.remove(marker)
        elif diagnostic.code in marked or not (diagnostic.severity == "hint" or diagnostic.code.startswith("unused-")):
            errors.append(f"unexpected {render(report)}")
    errors += [f"missing {marker._replace(line=marker.line + 1)}" for marker in missing]
    if errors:
        raise AssertionError("\n".join(errors))
    return diagnostics


def _files(text, siblings):
    others = {f"{FOLDER}/{name}.py": textwrap.dedent(content) for name, content in siblings.items()}
    return {PATH: source(text)} | {
        path: text if "tilelang_dsl" in text else IMPORT + text for path, text in others.items()
    }


def _markers(path, text):
    code_line = 0
    for number, line in enumerate(text.split("\n")):
        matches = list(_MARKER.finditer(line))
        if not (matches and matches[0][1]):
            code_line = number
        for match in matches:
            yield Marker(path, code_line, match.span(1) if match[1] else None, *match.groups()[1:])
