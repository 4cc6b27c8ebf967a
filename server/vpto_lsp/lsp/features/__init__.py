"""The table of what the server handles. To add a request or a command, write its module and list it here."""

from vpto_lsp.lsp.feature import Feature
from vpto_lsp.lsp.features import (
    assistance,
    build,
    decorations,
    diagnostics,
    instances,
    ir,
    jobs,
    lenses,
    navigation,
    outline,
    run,
    synchronisation,
)

# Several may hear one notification, in this order. Each must find the documents up to date.
_MODULES = (
    synchronisation,
    diagnostics,
    assistance,
    decorations,
    navigation,
    outline,
    instances,
    lenses,
    ir,
    jobs,
    build,
    run,
)

FEATURES = tuple(value for module in _MODULES for value in vars(module).values() if isinstance(value, Feature))
