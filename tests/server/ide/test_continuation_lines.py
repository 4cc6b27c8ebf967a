"""Completion and signature help find the enclosing call however its continuation lines are laid out."""

import pytest

from vpto_frontend.rules import IMPORT
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, Position
from vpto_lsp.ide.state import Ide

HEAD = f"""{IMPORT}
@pto.vkernel(op="k", dtypes=[(pto.f32,)])
def k(x: pto.Tile):
    for row in range(0, 4, 1):
        v = pto.vlds(x[row, 0:])
        wide = pto.make_mask(pto.f32, pto.PAT.ALL)
        narrow = pto.make_mask(pto.f16, pto.PAT.ALL)
        total = pto.vadd("""
# `>` is the continuation indent, and `|` is the cursor, which is always at the third argument.
ARGUMENTS = {
    "one line": "v, v,\n>|",
    "one argument per line": "\n>v,\n>v,\n>|",
    "after another argument": "v,\n>v, |",
    "half-typed name": "v,\n>v,\n>wi|",
    "blank line": "v,\n\n>v,\n\n>|",
    "comments": "v,  # it's (not, code\n># nor ), this\n>v,\n>|",
    "string": 'v,\n>pto.vlds(x[0, 0:], dist="a, ) # ("),\n>|',
    "multi-line string": 'v,\n>pto.vlds(x[0, 0:], dist="""a, )\nb = ("""),\n>|',
    "operators": "v,\n>pto.vlds(x[row +\n>1\n>- (row == 0), 0:]),\n>|",
    "comparison": "v,\n>v if 1 == 1 else v,\n>|",
    "backslash": "v, \\\n>v, \\\n>|",
}
CLOSERS = {"unclosed": "", "closed": ")", "closed on the next line": "\n>)"}
TAILS = {
    "end of file": "",
    "more statements": "\n        pto.vsts(total, x[row, 0:], wide)\n",
    "another kernel": '\n\n\n@pto.vkernel(op="other")\ndef other(x: pto.Tile):\n    return\n',
}


@pytest.mark.parametrize("indent", [12, 8, 4, 2, 0])
@pytest.mark.parametrize("closer", CLOSERS)
@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_the_call_is_found(arguments, closer, indent, tmp_path):
    path = str(tmp_path / "kernel.py")
    for name, tail in TAILS.items():
        before, after = (HEAD + ARGUMENTS[arguments] + CLOSERS[closer] + tail).replace(">", " " * indent).split("|")
        cursor = Cursor(path, Position(before.count("\n"), len(before.rpartition("\n")[2])))
        ide = Ide()
        ide.open(path, (before + after).split("\n"))

        signatures = queries.signature_help(ide, cursor)
        assert signatures, name
        overload = signatures.overloads[signatures.active]
        assert overload.label.startswith("vadd("), name
        assert overload.parameters[overload.active][0] == "mask: mask_b32", name
        assert [item.label for item in queries.complete(ide, cursor).items[:2]] == ["wide", "narrow"], name
