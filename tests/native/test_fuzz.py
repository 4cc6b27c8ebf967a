"""Malformed IR text and hostile launches never crash the process."""

import re
import subprocess
import sys

import pytest

import fuzz_ir
from vpto_native import pipeline


def test_mutated_text_and_random_kernels(tmp_path):
    command = [sys.executable, fuzz_ir.__file__, "--batch=200", f"--keep={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("200 trials, 0 failed\n"), done.stderr
    assert int(re.search(r"(\d+) modules simulated", done.stdout)[1]) > 80


@pytest.mark.parametrize(
    ("text", "line", "words", "crashed"),
    [
        ("module attributes {pto.a = array<index: 1>} {}", 1, "too malformed", True),
        ("module attributes {pto.a = " + "[" * 200_000, 1, "too deeply nested", True),
        ("module {\n" * 300 + "}" * 300, 257, "at most 256 deep", False),
    ],
    ids=["the parser asserts", "the stack overflows", "regions nest"],
)
def test_text_that_would_crash_mlir_is_an_error(text, line, words, crashed, capfd):
    with pytest.raises(pipeline.ParseError) as caught:
        pipeline.parse(text)
    [error] = caught.value.diagnostics
    assert (error.range.line, capfd.readouterr().err) == (line, "")
    assert words in error.message
    assert isinstance(caught.value, pipeline.ParserCrashError) == crashed
