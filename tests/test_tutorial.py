"""The tutorial's code runs, and gets the diagnostics that the page says."""

import re
import runpy
from pathlib import Path

import pytest

from markers import diagnostics_in

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")
CODE = "\n\n".join(re.findall(r"(?s)```python\n(.*?)```", PAGE))


def test_the_kernels_are_clean_and_match_numpy(tmp_path):
    assert not diagnostics_in(CODE)
    # The page's own code compares each kernel with NumPy.
    assert CODE.count("np.testing.assert_") == CODE.count("kernel(op=") == 3
    (tmp_path / "tutorial.py").write_text(CODE, encoding="utf-8")
    assert not runpy.run_path(str(tmp_path / "tutorial.py"))["run"].diagnostics


@pytest.mark.parametrize("pipes", ["PIPE.MTE2, PIPE.V", "PIPE.V, PIPE.MTE3", "PIPE.MTE3, PIPE.MTE2"])
def test_deleting_a_hand_over_is_reported(pipes):
    assert {each.code for each in diagnostics_in(CODE.replace(f"hand_over({pipes})", "pass"))} == {"pipe-hazard"}
