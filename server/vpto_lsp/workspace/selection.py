"""Finds the kernels of a file that a command or a launch configuration names."""

from collections.abc import Iterable

from vpto_frontend.definitions import InstanceError
from vpto_frontend.diagnostics import closest_matches
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic


class NoKernelError(Exception):
    """The message continues the file's name. If there are `diagnostics`, they explain why the kernel is missing."""

    def __init__(self, message: str, diagnostics: Iterable[FileDiagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


def kernels_named(workspace: Workspace, path: str, name: str | None) -> list[Kernel]:
    """Return the kernels that have this name, in their decorator or else as functions. None selects all."""
    kernels = workspace.kernels(path, in_uncalled_function=False)
    named = [kernel for kernel in kernels if name in (None, kernel.definition.name)]
    if named := named or [kernel for kernel in kernels if kernel.name == name]:
        return named
    # The kernel may be missing because the file cannot be read or parsed.
    errors = [each for each in workspace.module(path).diagnostics if each.severity == "error"]
    if any(each.code in ("syntax", "unreadable", "limit") for each in errors) or (errors and not kernels):
        raise NoKernelError("has errors", filter(None, map(workspace.resolve_unfiltered, errors)))
    if missing := workspace.missing_kernels(path, name):
        raise NoKernelError("has no such kernel", missing)
    if name is None or not kernels:
        raise NoKernelError("has no kernel")
    nearest = closest_matches(name, (each for kernel in kernels for each in (kernel.name, kernel.definition.name)))
    advice = f"did you mean `{nearest[0]}`?" if nearest else f"it has {names_of(kernels)}"
    raise NoKernelError(f"has no kernel {name!r}; {advice}")


def kernels_accepting(kernels: list[Kernel], instance: object) -> list[Kernel]:
    """Return the kernels that accept the instance. If none does, raise the first one's `InstanceError`."""
    accepting, errors = [], []
    for kernel in kernels:
        try:
            kernel.compile(instance)
            accepting.append(kernel)
        except InstanceError as error:
            errors.append(error)
    if not accepting:
        raise errors[0]
    return accepting


def names_of(kernels: list[Kernel]) -> str:
    return ", ".join(kernel.definition.name for kernel in kernels)
