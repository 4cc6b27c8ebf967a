"""What a profile needs from the worker, beyond what a run does."""

from vpto_lsp.ide.features.run import run_version
from vpto_lsp.ide.model import Position, RequestError
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.settings import Settings, overlay


def timing_overrides(ide: Ide, path: str) -> dict[str, object]:
    settings = ide.workspace.settings(path)
    # One bad parameter discards the whole table, and the estimate would then silently be of the default machine.
    if errors := (*settings.errors, *overlay(Settings(), ide.workspace.options or {}, "editor settings").errors):
        raise RequestError("; ".join(errors))
    return dict(settings.timing)


def profiled_kernel(ide: Ide, path: str, name: str) -> tuple[object, Position] | None:
    """Return a kernel's `RunInput.version` and where it is now, or None if it is gone."""
    for function in reversed(ide.functions(path)):
        kernel = ide.kernel_for(function)
        if kernel and kernel.name == name and kernel.definition is function.definition:
            return run_version(ide, kernel), function.name_range.start
    return None
