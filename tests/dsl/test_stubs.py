import ast
import os
import subprocess
import sys

import tilelang_dsl as pto
from tilelang_dsl import _stubs


def test_the_stub_is_current():
    assert _stubs.STUB.read_text(encoding="utf-8") == _stubs.stub(), "run scripts/generate"


def test_it_has_every_name_and_every_name_exists():
    nodes = ast.parse(_stubs.stub()).body
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    names |= {node.targets[0].id for node in nodes if isinstance(node, ast.Assign)}
    names |= {alias.asname for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}
    assert names - {None, "_v", "__all__"} == {name for name in dir(pto) if getattr(pto, name) is not None}


def test_a_type_checker_accepts_a_kernel_and_sees_its_errors(tmp_path):
    (tmp_path / "kernel.py").write_text("""import tilelang_dsl as pto
@pto.vkernel(op="a", dtypes=[(pto.f32, pto.AnyFloat, pto.i32)])
def kernel(x: pto.Tile, gain: pto.f32, count: pto.i32) -> None:
    rows, columns = x.valid_shape
    for row in range(0, count * 2 - rows, pto.get_lanes(x.element_type)):
        live, left = pto.make_mask(pto.f32, columns)
        lanes = pto.vmuls(pto.vlds(x[row, 0:]), gain + pto.f32("inf"), live)
        pto.vsts(lanes.astype(pto.f32), x[row, 0:], live)
        pto.vaddd(lanes, lanes, live)
        pto.vadd(lanes, live, lanes)
pto.select_kernel("a5", "a", (pto.f32, pto.f32, pto.i32)).specialize().mlir_text().upper()
""")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "kernel.py"]
    environment = os.environ | {"MYPYPATH": str(_stubs.STUB.parents[1])}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert {line.split(":")[1] for line in done.stdout.splitlines() if "error:" in line} == {"9", "10"}, done.stdout
