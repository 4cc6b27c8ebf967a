"""Analyses a small kernel to load what the first document will need, while the server is still loading pygls."""

import logging
from collections.abc import Callable

from vpto_frontend.prelude import PACKAGE_NAME
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, Position
from vpto_lsp.ide.state import Ide

_LOG = logging.getLogger(__name__)
_PATH = "warm-up:"
_LINES = [
    f"import {PACKAGE_NAME} as pto",
    '@pto.vkernel(op="copy")',
    "def copy(x: pto.Tile, y: pto.Tile):",
    "    for row in range(0, x.valid_shape[0], 1):",
    "        live, _ = pto.make_mask(x.element_type, 8)",
    "        pto.vsts(pto.vlds(x[row, 0:]), y[row, 0:], live)",
]


def warm_up(until: Callable[[], bool]) -> None:
    ide, cursor = Ide(), Cursor(_PATH, Position(5, 12))
    ide.open(_PATH, _LINES.copy())
    steps = (lambda: ide.diagnostics(_PATH), lambda: queries.hover(ide, cursor), lambda: queries.complete(ide, cursor))
    try:
        for step in steps:
            if until():
                return
            step()
    except (EOFError, ConnectionError):
        return
    except Exception:
        _LOG.exception("warming up failed")
