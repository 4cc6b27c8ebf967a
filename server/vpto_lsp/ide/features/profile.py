"""What a profile needs from the worker, beyond what a run does."""

from vpto_lsp.ide.features.run import run_version
from vpto_lsp.ide.model import Position
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.notices import Action, Notice, open_setting
from vpto_lsp.workspace.settings import PROJECT_FILE, Settings, overlay
from vpto_lsp.workspace.values import start_of


def timing_overrides(ide: Ide, path: str) -> dict[str, object] | Notice:
    settings = ide.workspace.settings(path)
    # One bad parameter discards the whole table, and the estimate would then silently be of the default machine.
    if errors := overlay(Settings(), ide.workspace.options or {}, "editor settings").errors:
        return Notice("; ".join(errors), "fix the setting `vpto.project`", (open_setting("vpto.project"),))
    if settings.errors:
        files = [str(settings.root / PROJECT_FILE)] if settings.root else []
        actions = (Action("Open File", "showLine", location=start_of(file)) for file in files)
        return Notice("; ".join(settings.errors), "fix the project's settings", tuple(actions))
    return dict(settings.timing)


def profiled_kernel(ide: Ide, path: str, name: str) -> tuple[object, Position] | None:
    """Return a kernel's `RunInput.version` and where it is now, or None if it is gone."""
    for function in reversed(ide.functions(path)):
        kernel = ide.kernel_for(function)
        if kernel and kernel.name == name and kernel.definition is function.definition:
            return run_version(ide, kernel), function.name_range.start
    return None
