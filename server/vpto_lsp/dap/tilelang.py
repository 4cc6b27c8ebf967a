"""Launches a kernel in TileLang DSL. Its file is parsed, not executed."""

from functools import partial

from vpto_frontend.analysis import for_debugger
from vpto_frontend.definitions import InstanceError
from vpto_lsp.dap.configuration import LaunchConfig
from vpto_lsp.dap.connection import RequestError
from vpto_lsp.dap.launching import Launched, launch_error, run_settings
from vpto_lsp.dap.line_table import DebugInfo
from vpto_lsp.workspace.kernels import Kernel, definition_span
from vpto_lsp.workspace.native import narrow_to_headers
from vpto_lsp.workspace.runs import run_configured, with_comment
from vpto_lsp.workspace.selection import NoKernelError, kernels_accepting, kernels_named, names_of
from vpto_lsp.workspace.state import Workspace


def launch_tilelang(config: LaunchConfig, workspace: Workspace) -> Launched:
    """Raises `RequestError` or `RunError`."""
    kernel = _select_kernel(workspace, config)
    kernel.choose(config.default_instance)
    run_config = with_comment(workspace, kernel, config.run)
    transform = None if config.no_debug else for_debugger
    result = run_configured(workspace, kernel, run_config, run_settings(config), transform)
    definition, info = result.semantic.definition, result.semantic.info
    debug_info = DebugInfo(definition.name, definition.source, info.statements, info.static_branches)
    documents = (module.document for module in workspace.project.loaded.values())
    return Launched(
        kernel.name,
        definition.unit,
        result,
        run_config,
        None if config.no_debug else debug_info,
        workspace,
        {document.path: document.text for document in documents if document.is_fully_parsed},
        narrow=partial(narrow_to_headers, kernel=result.compilation.semantic),
    )


def _select_kernel(workspace: Workspace, config: LaunchConfig) -> Kernel:
    path, shown = config.program, config.short_path(config.program)
    try:
        kernels = kernels_named(workspace, path, config.kernel)
        if config.line is not None and len(kernels) > 1:
            kernels = _kernels_at(workspace, kernels, config.line) or kernels
        if config.run.instance is not None:
            kernels = kernels_accepting(kernels, config.run.instance)
    except NoKernelError as error:
        raise launch_error(config, f"{shown} {error}", error.diagnostics) from None
    except InstanceError as error:
        raise RequestError(f"`instance`: {error}") from None
    if len(kernels) > 1:
        raise RequestError(f"{shown} has several kernels; choose one with `kernel`: {names_of(kernels)}")
    return kernels[0]


def _kernels_at(workspace: Workspace, kernels: list[Kernel], line: int) -> list[Kernel]:
    """Return the kernels that a line is in, or else the first one that calls the procedure that it is in."""

    def includes(kernel: Kernel, *, procedures: bool) -> bool:
        expressions = kernel.active_compilation().semantic.info.expressions if procedures else ()
        sources = {kernel.definition.source, *(each.source for each in expressions)}
        found = filter(None, (workspace.locate(definition_span(source)) for source in sources))
        return any(path == kernel.path and start.line <= line <= end.line for path, (start, end) in found)

    if inside := [kernel for kernel in kernels if includes(kernel, procedures=False)]:
        return inside
    caller = next((kernel for kernel in kernels if includes(kernel, procedures=True)), None)
    return [caller] if caller else []
