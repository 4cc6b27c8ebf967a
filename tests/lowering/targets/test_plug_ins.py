"""Targets from other packages, found by entry point."""

import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
BROKEN = """
from tilelang_dsl.targets import Memory, Target
from vpto_lowering.targets import A5

class Tiny(Target):
    summary, formats = "has 64 bytes of UB", {"text": ".txt"}
    machine = A5._replace(memories={"UB": Memory(64, 32)})
    def probe(self, options): return "1"
    def build(self, vpto, output, options): return 1 / 0

class Raising(Tiny):
    machine = A5
"""


@pytest.fixture(scope="module")
def vpto_lsp(tmp_path_factory):
    """Run the command with the example's wheel and some broken plug-ins installed."""
    site = tmp_path_factory.mktemp("site")
    build = f"from flit_core import buildapi; buildapi.build_wheel({str(site)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=EXAMPLES / "graph_target", check=True)
    with ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    (site / "broken.py").write_text(BROKEN)
    (information := site / "broken-1.dist-info").mkdir()
    (information / "METADATA").write_text("Name: broken\nVersion: 1\n")
    points = "[vpto_lsp.targets]\ntiny = broken:Tiny\nraising = broken:Raising\nlost = no_such_module:Target\n"
    (information / "entry_points.txt").write_text(points)
    environment = {**os.environ, "PYTHONPATH": str(site), "XDG_CACHE_HOME": str(site)}

    def run(*arguments):
        command = [sys.executable, "-m", "vpto_lsp", *arguments]
        return subprocess.run(command, env=environment, cwd=EXAMPLES, capture_output=True, text=True, check=False)

    return run


def test_the_example_builds(vpto_lsp):
    done = vpto_lsp("build", "softmax.py", "--target", "graph", "-o", "-")
    assert done.returncode == 0
    numbers = {line.split('"')[1]: line.split()[0] for line in done.stdout.splitlines() if "label" in line}
    assert f"  {numbers['pto.vdiv']} -> {numbers['pto.vsts']}\n" in done.stdout


def test_a_plug_in_that_fails_to_load_does_not_hide_the_others(vpto_lsp):
    targets = {each["name"]: each for each in json.loads(vpto_lsp("targets", "--format", "json").stdout)}
    assert targets["graph"]["formats"]["dot"]["usable"]
    assert "no_such_module" in targets["lost"]["summary"]


def test_tiles_are_planned_for_the_targets_machine(vpto_lsp):
    done = vpto_lsp("build", "double_buffer.py", "--target", "tiny", "-o", "-")
    assert done.returncode == 1
    assert "memory-capacity" in done.stderr


def test_an_exception_is_one_message(vpto_lsp):
    done = vpto_lsp("build", "softmax.py", "--target", "raising", "-o", "-")
    assert (done.returncode, done.stderr) == (
        2,
        "vpto-lsp: the target 'raising' failed: ZeroDivisionError: division by zero\n",
    )
