"""TileLang DSL: Python-embedded kernels for Ascend A5.

Names load on first use, since ptoas starts a new process for each tile op.
"""

import importlib as _importlib

from tilelang_dsl._exports import EXPORTS as _EXPORTS

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> object:
    """A public name, or else the op that `pto.NAME(...)` calls in a kernel."""
    if name in _EXPORTS:
        value = getattr(_importlib.import_module(_EXPORTS[name]), name)
    elif name.startswith("_") or (value := _importlib.import_module("tilelang_dsl._ops").OPS.get(name)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*_EXPORTS, *_importlib.import_module("tilelang_dsl._ops").OPS})
