"""Hover, in Markdown or plain text."""

import re

from lsprotocol import types

from vpto_lsp.ide.model import Json, MarkupBlock
from vpto_lsp.lsp.handlers import RequestContext, feature, queries

_CODE_OR_MARKUP = re.compile(r"(?<!`)(`[^`\r\n]+`)(?!`)|[\\`*_\[\]<>#|~&!$@]|:(?=//)|^[-+=]|(?<=www)\.")


@feature("textDocument/hover", types.HoverParams, {"hoverProvider": True})
async def hover(context: RequestContext, params: types.HoverParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.query(queries.hover, cursor)
    if found is None:
        return None
    if "markdown" in context.client.get_list("textDocument.hover.contentFormat"):
        contents = {"kind": "markdown", "value": "\n\n".join(map(markdown, found.blocks))}
    else:
        contents = {"kind": "plaintext", "value": "\n\n".join(block.text for block in found.blocks)}
    return {"contents": contents, "range": context.range(cursor.path, found.range)}


def markdown(block: MarkupBlock) -> str:
    """Format a block, escaping any markup that comes from the user's source."""
    if block.language is None:
        return _CODE_OR_MARKUP.sub(lambda match: match[1] or "\\" + match[0], " ".join(block.text.split()))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
    return f"{fence}{block.language}\n{block.text}\n{fence}"
