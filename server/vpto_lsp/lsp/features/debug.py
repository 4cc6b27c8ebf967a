"""The launch arguments with which `vpto-lsp debug` repeats the editor's Run."""

import json

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.features.instances import KernelParams
from vpto_lsp.lsp.handlers import RequestContext, feature, queries


@feature("vpto/debugConfiguration", KernelParams)
async def debug_configuration(context: RequestContext, params: KernelParams) -> Json | None:
    source = await context.query(queries.run_input, context.cursor(params))
    if source is None:
        return None
    program = source.program
    chosen = {} if program["chosen"] is None else {"instance": json.loads(program["chosen"])}
    return {"program": program["path"], "kernel": source.name, "defaultInstance": program["shown"], **chosen}
