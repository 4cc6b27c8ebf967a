"""A fix that adds lines uses the file's line ending."""

import json

import pytest

from vpto_lsp.cli.formats import as_sarif
from vpto_lsp.workspace.values import FileDiagnostic, QuickFix, TextEdit, start_of


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_sarif_fixes_use_the_line_ending_of_their_file(tmp_path, ending):
    path = tmp_path / "kernel.py"
    path.write_bytes(f"first = 1{ending}second = 2{ending}".encode())
    location = start_of(str(path))
    fix = QuickFix("Insert two lines", (TextEdit(location, "one()\ntwo()\n"),))
    report = json.loads(as_sarif([FileDiagnostic(location, "error", "syntax", "", fixes=(fix,))]))
    [replacement] = report["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"]
    assert replacement["insertedContent"]["text"] == f"one(){ending}two(){ending}"
