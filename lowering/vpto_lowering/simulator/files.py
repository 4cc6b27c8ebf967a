"""Reads and writes arrays in .npz files."""

import io
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np

from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.parameters import ArgumentError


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
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    except Exception as error:  # zipfile, zlib and NumPy each raise their own errors for a corrupt file.
        raise ArgumentError(f"{path}: `{name.removesuffix('.npy')}` is not a plain array ({error})") from None
    return arrays


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """Return an .npz file. Unlike `numpy.savez`, this allows any name. Types that NumPy lacks become raw bytes."""
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            plain = array if array.dtype.type.__module__ == "numpy" else array.view(f"V{array.itemsize}")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, plain, allow_pickle=False)
    return content.getvalue()
