"""Whether the native module works here. It is part of the distribution, so only a broken install lacks it."""

from importlib import import_module
from types import ModuleType


def lowering() -> ModuleType:
    """The built-in backends. They are found by name, since this package depends only on the front end."""
    return import_module("vpto_lowering.backends")


def check_mlir_bindings_available() -> bool:
    """Whether MLIR's Python bindings load."""
    return _native_error("module {}") is None


def check_pto_dialect_available() -> bool:
    """Whether they load, and know the `pto` dialect."""
    return _native_error() is None


def verify_environment() -> bool:
    """Whether both backends can run. If they cannot, it prints why."""
    if not (available := check_pto_dialect_available()):
        print_environment_help()
    return available


def print_environment_help() -> None:
    """Say whether anything is missing, and what to do about it."""
    if error := _native_error():
        print(f"The native module does not work: {error}\nReinstall vpto-lsp. The text backend works without it.")
    else:
        print("MLIR's bindings and the pto dialect are built into vpto-lsp, and work. There is nothing to set up.")


def _native_error(text: str = "func.func private @probe(!pto.align)") -> str | None:
    try:
        lowering().parse_module(text)
    except (ValueError, ImportError) as error:
        return str(error)
    return None
