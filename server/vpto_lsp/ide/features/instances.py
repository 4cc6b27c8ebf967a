"""The code lens and the picker that choose which instance of a kernel the editor shows."""

from vpto_frontend.definitions import Instance, InstanceError, write_instance
from vpto_frontend.search import format_instance
from vpto_lsp.ide import model
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.kernels import Kernel


def code_lenses(ide: Ide, path: str) -> list[model.CodeLens]:
    kernels = filter(None, map(ide.kernel_for, ide.functions(path)))
    shown = {kernel: kernel.active_compilation().instance for kernel in kernels}
    return [model.CodeLens(name_of(ide, one), choice_of(ide, one, shown[one])) for one in shown]


def instances(ide: Ide, cursor: model.Cursor) -> model.Instances | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    checked, shown = kernel.instances(), kernel.active_compilation().instance
    listed = checked if shown in checked else [shown, *checked]
    # A comment may pin an instance that the search also finds.
    choices = [choice_of(ide, kernel, each) for index, each in enumerate(listed) if each not in listed[:index]]
    return model.Instances(name_of(ide, kernel), choices, ide.instance_comments(kernel))


def pin(ide: Ide, cursor: model.Cursor, instance: model.Json | None) -> model.Instances | None:
    if kernel := ide.kernel_at(cursor):
        try:
            ide.pin(kernel, instance)
        except InstanceError as error:
            raise model.RequestError(str(error)) from None
    return instances(ide, cursor)


def overridden_pins(ide: Ide) -> dict[tuple[str, str], model.Pin]:
    """Return the pins that have yielded to a comment."""
    overridden = {}
    for (path, name), pinned in ide.pins.items():
        named = [kernel for kernel in ide.kernels(path) if kernel.name == name] if path in ide.buffers else []
        if named and all(pinned.yields_to(ide.instance_comments(kernel)) for kernel in named):
            overridden[path, name] = pinned
    return overridden


def name_of(ide: Ide, kernel: Kernel) -> model.KernelName:
    extent, name = ide.locate(kernel.full_span), ide.locate(kernel.span)
    assert extent
    assert name
    return model.KernelName(kernel.name, extent.range, name.range)


def choice_of(ide: Ide, kernel: Kernel, instance: Instance) -> model.InstanceChoice:
    shown = instance == kernel.active_compilation().instance
    picked = shown and ide.picked_instance(kernel) is not None
    pinned = picked or (shown and "pinned" in instance.origins.values())
    return model.InstanceChoice(format_instance(instance), write_instance(instance), shown, pinned, picked)
