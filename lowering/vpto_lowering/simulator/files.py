"""Reads and writes arrays in .npz files."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

import numpy as np

from vpto_lowering.simulator.formats import Array, array_dtype
from vpto_lowering.simulator.parameters import ArgumentError

# NumPy saves `float8_e5m2` as a one-byte float, a type that it cannot read back.
_E5M2_HEADER = re.compile(rb"\x93NUMPY.{4,6}\{'descr': '[<>|]f1'", re.DOTALL)
_HEADER_START = 32


def read_arrays(path: Path) -> dict[str, Array]:
    """Read the arrays of an .npz file, without ever unpickling. Raises `OSError` or `ArgumentError`."""
    content = io.BytesIO(path.read_bytes())
    if not is_zipfile(content):
        raise ArgumentError(f"{path} is not an .npz file, as `numpy.savez` writes")
    arrays, name = {}, ""
    try:
        with ZipFile(content) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = _read_member(member)
    except Exception as error:  # zipfile, zlib and NumPy each raise their own errors for a corrupt file.
        raise ArgumentError(f"{path}: `{name.removesuffix('.npy')}` is not a plain array ({error})") from None
    return arrays


def _read_member(member: IO[bytes]) -> Array:
    is_e5m2 = _E5M2_HEADER.match(member.read(_HEADER_START))
    member.seek(0)
    if not is_e5m2:
        return np.lib.format.read_array(member, allow_pickle=False)
    as_bytes = io.BytesIO(member.read().replace(b"f1'", b"u1'", 1))
    return np.lib.format.read_array(as_bytes, allow_pickle=False).view(array_dtype("f8e5m2"))


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """Return an .npz file. Unlike `numpy.savez`, this allows any name. Types that NumPy lacks become raw bytes."""
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            plain = array if array.dtype.type.__module__ == "numpy" else array.view(f"V{array.itemsize}")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, plain, allow_pickle=False)
    return content.getvalue()
