"""Formats blocks as Markdown or plain text. Text from the user's source is escaped."""

import re
from collections.abc import Iterable

from vpto_lsp.ide.model import Json, MarkupBlock
from vpto_lsp.lsp.client import ClientInfo

_CODE_OR_MARKUP = re.compile(r"(?<!`)(`[^`\r\n]+`)(?!`)|[\\`*_\[\]<>#|~&!$@]|:(?=//)|^[-+=]|(?<=www)\.")


def markup(blocks: Iterable[MarkupBlock], client: ClientInfo, capability: str) -> Json:
    """Return `MarkupContent` in the best format that the client lists under `capability`."""
    if "markdown" in client.get_list(capability):
        return {"kind": "markdown", "value": "\n\n".join(map(_markdown, blocks))}
    return {"kind": "plaintext", "value": "\n\n".join(block.text for block in blocks)}


def _markdown(block: MarkupBlock) -> str:
    if block.language is None:
        return _CODE_OR_MARKUP.sub(lambda match: match[1] or "\\" + match[0], " ".join(block.text.split()))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
    return f"{fence}{block.language}\n{block.text}\n{fence}"
