"""The few classes that the tracer uses. An op is just a line of text, and the verifier rejects the word `invalid`."""

from types import SimpleNamespace

_locations = ["unknown"]
# The ops whose regions are open, outermost first.
open_ops = []


class MLIRError(Exception):
    def __init__(self, op):
        super().__init__("Verification failed")
        report = SimpleNamespace(message=f"the stand-in rejects '{op.text}'", location=op.location, notes=[])
        self.error_diagnostics = [report]


class Location(str):
    @classmethod
    def file(cls, name, line, column):
        return cls(f'"{name}":{line}:{column}')

    def __enter__(self):
        _locations.append(self)

    def __exit__(self, *_):
        _locations.pop()


class Operation:
    operands = results = ()

    def __init__(self, text, has_region=False):
        self.text, self.location, self.operation, self.operations = text, _locations[-1], self, []
        self.regions = [SimpleNamespace(blocks=[self])] if has_region else []
        if open_ops:
            open_ops[-1].operations.append(self)

    @staticmethod
    def create(text, has_region=False):
        return Operation(text, has_region)

    def __enter__(self):
        open_ops.append(self)
        return self

    def __exit__(self, *_):
        open_ops.pop()

    def verify(self):
        if "invalid" in self.text:
            raise MLIRError(self)
        for op in self.operations:
            op.verify()

    def get_asm(self, enable_debug_info=False):
        location = f" loc({self.location})" if enable_debug_info else ""
        if not self.regions:
            return f"{self.text}{location}\n"
        lines = "".join(op.get_asm(enable_debug_info) for op in self.operations).splitlines(keepends=True)
        return f"{self.text} {{\n{''.join(f'  {line}' for line in lines)}}}{location}\n"


class Module:
    def __init__(self, operation):
        self.operation = operation
