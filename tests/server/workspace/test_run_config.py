"""The diagnostics of `# vpto: run` comments."""

import os
import subprocess
import sys

import pytest

from vpto_lsp.workspace.state import Workspace

KERNEL = """\
import tilelang_dsl as pto

{}
@pto.vkernel(op="k", dtypes=[(pto.f32, pto.i32)])
def k(x: pto.Tile, rows: pto.i32):
    pto.pipe_barrier(pto.PIPE.V)
"""


@pytest.fixture
def check(tmp_path):
    def check(comment, path=tmp_path / "k.py"):
        workspace = Workspace()
        workspace.edit(str(path), KERNEL.format(comment))
        return [(each.location.range.start.line, each.code, each.message) for each in workspace.diagnostics(str(path))]

    (tmp_path / "in.npz").touch()
    return check


@pytest.mark.parametrize(
    "comment",
    [
        "# vpto: run {}",
        '#vpto:run{"input": "in.npz", "expected": null, "scalars": {"rows": -Infinity}, "rtol": 0}  # A remark.',
        '# vpto: run\n#   {"blocks": 2,\n#    "instance": {"dtypes": ["f32", "i32"]}}\n# A remark.',
        '# vpto: instance {"dtypes":\n# ["f32", "i32"]}\n# vpto: run {"seed":\n# 1}\n# vpto: instance {}',
    ],
)
def test_a_valid_comment(check, comment):
    assert check(comment) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a JSON object, as in"),
        ("input=in.npz", "expected a JSON object, as in"),
        ("{'input': 'in.npz'}", "not JSON at `'input': 'in.npz'}`: expecting property name enclosed in double quotes"),
        ('{"blocks": 2', "not JSON at its end"),
        ('{"blocks": 2, }', "not JSON at `}`: remove the comma before it"),
        ('{"blocks": 2} 3', "unexpected `3` after the JSON object"),
        ('{"blocks": 2, "blocks": 3}', "`blocks` is given twice"),
        ('{"seed": ' + "[" * 5000 + "}", "nested too deeply"),
        ('{"seed": ' + "1" * 5000 + "}", "a number that is too long"),
        ('{"inputs": "in.npz"}', "there is no key `inputs`; did you mean `input`?"),
        ('{"ptoas": "/bin/sh"}', "there is no key `ptoas`; the keys are instance, input, scalars"),
        ('{"blocks": 0}', "`blocks`: expected an integer from 1"),
        ('{"blocks": true}', "found true"),
        ('{"rtol": NaN}', "`rtol`: expected a number of at least 0, found NaN"),
        ('{"input": ["in.npz"]}', "`input`: expected the path of an .npz file, found an array"),
        ('{"input": "\\u0000"}', "`input`: expected the path"),
        ('{"scalars": {"rows": "4"}}', 'the scalar `rows`: expected a number, found "4"'),
        ('{"scalars": {"row": 4}}', "`k` has no parameter `row`; did you mean `rows`?"),
        ('{"scalars": {"x": 4}}', "`x` is not a scalar"),
        ('{"instance": {"tiles": {"z": {"shape": [1, 8]}}}}', "`instance`: "),
    ],
    ids=lambda value: value[:30],
)
def test_an_invalid_comment(check, text, message):
    [(line, code, found)] = check(f"# vpto: run {text}")
    assert (line, code) == (2, "invalid-run-comment")
    assert message in found


def test_a_kernel_takes_one_comment_directly_above_it(check):
    assert [each[:2] for each in check("# vpto: run {}\n# vpto: run {}")] == [(3, "invalid-run-comment")]
    assert [each[:2] for each in check("# vpto: run {}\n")] == [(2, "ineffective-comment")]
    assert "did you mean `run`?" in check("# vpto: runs {}")[0][2]


def test_a_path_must_be_a_regular_file(check, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    message = f"`input`: {tmp_path}/pipe is not a regular file; `expected`: {tmp_path}/no.npz does not exist"
    assert check('# vpto: run {"input": "pipe", "expected": "no.npz"}') == [(2, "missing-run-file", message)]
    assert "save it, or give an absolute path" in check('# vpto: run {"input": "in.npz"}', "untitled:1")[0][2]


def test_checking_a_comment_loads_no_numpy(tmp_path):
    (tmp_path / "k.py").write_text(KERNEL.format('# vpto: run {"input": "in.npz"}'))
    program = "import sys; from vpto_lsp.cli import main; main(['check', 'k.py']); print('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ("missing-run-file" in done.stdout, done.stdout.split()[-1]) == (True, "False")
