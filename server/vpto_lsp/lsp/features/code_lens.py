"""The code lenses above each kernel."""

from lsprotocol import types

from vpto_lsp.ide.model import Json, Range
from vpto_lsp.lsp.features.build import BUILD, build_lenses
from vpto_lsp.lsp.features.instances import CHOOSE_INSTANCE
from vpto_lsp.lsp.features.profile import profile_lenses
from vpto_lsp.lsp.features.run import RUN, run_lenses
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

# Commands that a client may implement.
_SHOW_IR = "vpto.showIr"
_PICK_INSTANCE = "vpto.pickInstance"
_DEBUG = "vpto.debug"


@feature("textDocument/codeLens", types.CodeLensParams, {"codeLensProvider": {"resolveProvider": False}})
async def code_lenses(context: RequestContext, params: types.CodeLensParams) -> list[Json]:
    if not context.session.settings["codeLens.enable"]:
        return []
    path = context.path(params.text_document)
    show_ir = [("Show IR", _SHOW_IR)] if context.client.implements(_SHOW_IR) else []
    debug = [("Debug", _DEBUG)] if context.client.implements(_DEBUG) else []
    picker = _PICK_INSTANCE if context.client.implements(_PICK_INSTANCE) else CHOOSE_INSTANCE
    lenses, ran, built = [], await run_lenses(context, path), await build_lenses(context, path)
    profiled, profile_command = await profile_lenses(context, path)
    for kernel, shown in await context.query(queries.code_lenses, path):
        instance = f"{'Pinned' if shown.pinned else 'Instance'}: {shown.label}"
        run, *result = ran.get(kernel.name, [("Run", RUN)])
        profile = profiled.get(kernel.name, "Profile"), profile_command
        build = built.get(kernel.name, [("Build", BUILD)])
        commands = [*show_ir, run, *debug, *result, profile, *build, (instance, picker)]
        range_ = context.range(path, Range(kernel.range.start, kernel.range.start))
        argument = {"textDocument": {"uri": context.uri(path)}, "position": range_["start"], "kernel": kernel.name}
        lenses += [
            {"range": range_, "command": {"title": title, "command": name, "arguments": [argument]}}
            for title, name in commands
        ]
    return lenses
