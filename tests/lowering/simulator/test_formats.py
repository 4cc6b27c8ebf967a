"""The table of float formats, against `ml_dtypes`."""

import ml_dtypes
import numpy as np
import pytest

from vpto_lowering.simulator.formats import array_dtype, decode, encode_float, largest


@pytest.mark.parametrize("element", ["f64", "f32", "f16", "bf16", "f8e4m3", "f8e5m2"])
def test_the_extreme_values_of_a_format_are_kept(element):
    info = ml_dtypes.finfo(array_dtype(element))
    assert largest(element) == float(info.max)
    values = np.array([float(info.max), float(info.smallest_subnormal), 1 + float(info.eps)])
    assert decode(encode_float(values, element), element).tolist() == values.tolist()
