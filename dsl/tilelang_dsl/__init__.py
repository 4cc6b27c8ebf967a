"""TileLang DSL: Python-embedded kernels for Ascend A5.

This is the drop-in API over `vpto_frontend`. Names load on first use, since ptoas starts a process for each tile op.
"""

import importlib as _importlib
from types import ModuleType as _ModuleType

from tilelang_dsl._exports import EXPORTS as _EXPORTS

# Tells this package from upstream's, which has the same name.
__distribution__ = "vpto-lsp"


def __getattr__(name: str) -> object:
    """A public name, or else the op that `pto.NAME(...)` calls in a kernel."""
    if name in _EXPORTS:
        value = getattr(_importlib.import_module(_EXPORTS[name]), name)
    elif name == "__all__":
        value = [*_prelude().VALUES, *_EXPORTS]
    elif not name.startswith("_") and name in _prelude().pto_names():
        value = _prelude().pto_member(name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return list(_prelude().pto_names())


def _prelude() -> _ModuleType:
    return _importlib.import_module("vpto_frontend.prelude")
