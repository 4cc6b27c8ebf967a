"""The real ptodsl and ptoas 0.60, for the tests that need them. Without them those tests skip."""

import os

import pytest

from fake_ptoas import REAL_PTOAS_060

# An interpreter that imports ptodsl.
PTODSL_PYTHON = os.environ.get("PTODSL_PYTHON")
needs_ptodsl = pytest.mark.skipif(
    not PTODSL_PYTHON, reason="needs the real ptodsl, in the interpreter named by $PTODSL_PYTHON"
)
needs_ptodsl_and_ptoas = pytest.mark.skipif(
    not (PTODSL_PYTHON and REAL_PTOAS_060),
    reason="needs the real ptodsl and ptoas 0.60, named by $PTODSL_PYTHON and $PTOAS_060",
)
