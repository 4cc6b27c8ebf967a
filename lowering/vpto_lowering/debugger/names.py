"""What a function's text and module say about its names. None of it changes during a run."""

import ast
from functools import cache, cached_property

from vpto_frontend.analysis import Builtin, lookup_nonlocal, root_name
from vpto_frontend.definitions import MISSING, UNKNOWN, FunctionSource, Namespace, Procedure
from vpto_frontend.evaluation import ModuleValue
from vpto_frontend.prelude import PTO
from vpto_frontend.syntax import nodes_in


class FunctionNames:
    def __init__(self, source: FunctionSource) -> None:
        self.namespace = source.namespace
        nodes = [node for node in nodes_in(*source.node.body) if isinstance(node, ast.Name | ast.Attribute)]
        nodes.sort(key=lambda node: (node.lineno, node.col_offset))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        parameters = (node.arg for node in nodes_in(source.node.args) if isinstance(node, ast.arg))
        self.locals = {*parameters, *(node.id for node in names if isinstance(node.ctx, ast.Store))}
        # In order of their first use.
        self.nonlocals = dict.fromkeys(node.id for node in names if node.id not in self.locals)
        # Each look-up measures the value, which may be a large table.
        self.lookup = cache(self._lookup)
        self._reads = [node for node in nodes if root_name(node) in self.nonlocals]

    @cached_property
    def constants(self) -> dict[str, object]:
        """The constants that the function reads, by names such as `LANES` and `config.LANES`."""
        found = {ast.unparse(node): self._resolve(node) for node in self._reads}
        return {name: value for name, value in found.items() if _is_constant(value)}

    def _resolve(self, node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            owner = self._resolve(node.value)
            # An object is listed whole, but of a module or a class only what is read.
            return owner.lookup(node.attr) if isinstance(owner, Namespace) and not _is_constant(owner) else MISSING
        return self.lookup(node.id) if isinstance(node, ast.Name) else MISSING

    def _lookup(self, name: str) -> object:
        value = lookup_nonlocal(self.namespace, name)
        return MISSING if isinstance(value, Builtin) else value


def _is_constant(value: object) -> bool:
    is_code = value is PTO or callable(value) or isinstance(value, ModuleValue | Procedure)
    return not is_code and value is not MISSING and value is not UNKNOWN
