"""The public function `vpto_lowering.ptodsl.simulate`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fake_ptoas import REAL_PTOAS_060
from real_ptodsl import PTODSL_PYTHON, needs_ptodsl_and_ptoas
from vpto_lowering.ptodsl import simulate
from vpto_lowering.simulator import ArgumentError

# Runs pytest in another interpreter, with this one's packages after its own.
RUN_PYTEST = f"""
import site, sys
if sys.version_info[:2] != {sys.version_info[:2]}:
    sys.exit(77)
for folder in {[each for each in sys.path if each]}:
    site.addsitedir(folder)
import pytest
sys.exit(pytest.main(sys.argv[1:]))
"""


def test_importing_it_loads_neither_numpy_nor_mlir():
    code = "import sys, vpto_lowering.ptodsl; print(*{'numpy', 'vpto_native', 'ptodsl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_it_takes_only_a_ptodsl_kernel():
    with pytest.raises(ArgumentError, match="found a `function`"):
        simulate(lambda: None)


@needs_ptodsl_and_ptoas
def test_from_pytest_with_the_real_ptodsl():
    cases = Path(__file__).with_name("simulate_cases.py")
    done = subprocess.run(
        [PTODSL_PYTHON, "-c", RUN_PYTEST, "-q", "--noconftest", "-p", "no:cacheprovider", cases],
        env={**os.environ, "PTOAS": REAL_PTOAS_060},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 77:
        pytest.skip("$PTODSL_PYTHON is another version of Python, so it cannot load our native module")
    assert done.returncode == 0, done.stdout + done.stderr
