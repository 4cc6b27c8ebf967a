"""An in-memory project for testing constant evaluation."""

import ast
from textwrap import dedent

from vpto_frontend.definitions.model import KernelDefinition, Namespace, Procedure
from vpto_frontend.evaluation import FunctionValue, Project

IMPORT = "import tilelang_dsl as pto\n"


def kernel(name, body="pass", options=""):
    return f'@pto.vkernel(op="{name}"{options and ", "}{options})\ndef {name}(x: pto.Tile):\n    {body}\n'


def procedure(name, body="pass"):
    return f"@pto.inline_proc\ndef {name}(v):\n    {body}\n"


class Sources:
    """A project under /p. Files are named by their path there, without `.py`."""

    def __init__(self, main=None, roots=(), **others):
        self.texts = {}
        self.project = Project(self, lambda _: roots)
        for name, text in ({} if main is None else {"main": main} | others).items():
            self.write(name, dedent(text))

    def read(self, path):
        return self.texts.get(path)

    def write(self, name, text):
        self.texts[f"/p/{name}.py"] = text

    def replace(self, old, new, name="main"):
        assert old in self.texts[f"/p/{name}.py"]
        self.write(name, self.texts[f"/p/{name}.py"].replace(old, new, 1))

    def module(self, name="main"):
        return self.project.module(f"/p/{name}.py")

    def kernels(self, name="main"):
        definitions = (each.definition for each in self.module(name).declarations)
        return {each.name: each for each in definitions if isinstance(each, KernelDefinition)}

    def diagnostics(self, name="main"):
        """Return each diagnostic's code and the text that it underlines."""
        return [(diagnostic.code, self.text_at(diagnostic.span)) for diagnostic in self.module(name).diagnostics]

    def text_at(self, span):
        path, position = self.project.locate(span)
        lines = self.project.document(path).lines
        return lines.text[lines.offset(position.start) : lines.offset(position.end)]

    def snapshot(self, name):
        """Return a module's diagnostics, declarations and globals as plain values that can be compared."""
        module = self.module(name)
        return {
            "diagnostics": [(each.code, each.message, self.project.locate(each.span)) for each in module.diagnostics],
            "declarations": [
                (self.project.locate(each.span), each.in_uncalled_function, self.describe(each.definition))
                for each in module.declarations
            ],
            "globals": {name: self.describe(module.lookup(name)) for name in module.names()},
        }

    def describe(self, value, depth=3):
        """Describe a value and, recursively, the values that its code refers to."""
        if isinstance(value, KernelDefinition | Procedure | FunctionValue):
            source = value.source
            names = sorted({node.id for node in ast.walk(source.node) if isinstance(node, ast.Name)})
            reached = [self.describe(source.namespace.lookup(name), depth - 1) for name in names if depth > 0]
            fields = {key: each for key, each in vars(value).items() if key in ("name", "ops", "dtypes", "defaults")}
            return ast.dump(source.node, include_attributes=True), self.describe(fields, depth), reached
        if isinstance(value, Namespace):
            return [(name, self.describe(value.lookup(name), depth - 1)) for name in value.names() if depth > 0]
        if isinstance(value, dict):
            return "dict", self.describe(list(value.items()), depth)
        if isinstance(value, list | tuple):
            return [self.describe(member, depth) for member in value]
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)
