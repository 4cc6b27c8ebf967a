"""A kernel that is stopped in the debugger, at a line that a comment such as `# here` names."""

from kernels import analysed, kernel_text
from vpto_frontend.analysis import for_debugger
from vpto_lowering.debugger.execution import Breakpoints, Debuggee, Motion
from vpto_lowering.debugger.variables import ExpressionError, Inspector
from vpto_lowering.simulator import Options, run_kernel


class Inspected:
    def __init__(
        self, body, parameters="", arguments=None, *, before="", decorator="vkernel", tiles=None, dtypes=(), **options
    ):
        self._text = kernel_text(body, parameters, decorator, before)
        self.kernel = for_debugger(analysed(self._text, dtypes, **tiles or {}))
        assert not self.kernel.errors, self.kernel.errors
        expected = options.pop("expected", None)
        self.run = run_kernel(self.kernel, arguments or {}, Options(replayable=True, trials=0, **options))
        assert self.run.replay, self.run.diagnostics
        self.debuggee = Debuggee(self.run.replay, self.kernel.info.statements)
        self.inspector = Inspector(self.debuggee, self.kernel.definition.source, expected)

    def statements(self, label):
        lines = self._text.split("\n")
        # A span is relative to its definition, which starts at the decorator above the `def`.
        starts = {line[4:].partition("(")[0]: at - 1 for at, line in enumerate(lines) if line.startswith("def ")}
        return [
            number
            for number, each in enumerate(self.kernel.info.statements)
            if each.kind == "statement"
            and lines[starts[each.source.node.name] + each.span.line - 1].endswith(f"# {label}")
        ]

    def go(self, label="here", condition=None):
        accept = condition and (lambda stop: self.inspector.test(condition, stop.core))
        stop = self.debuggee.resume(Motion.CONTINUE, None, Breakpoints(self.statements(label), accept=accept))
        assert stop.reason == "breakpoint"
        return self

    def scope(self, name, frame=0, core=None):
        scopes = self.inspector.scopes(self.debuggee.stop.core if core is None else core, frame)
        return {each.name: each for scope in scopes if scope.name == name for each in scope.variables()}

    def texts(self, name="Locals", frame=0, core=None):
        return {name: each.value for name, each in self.scope(name, frame, core).items()}

    def watch(self, text, frame=0):
        return self.inspector.evaluate(text, self.debuggee.stop.core, frame)

    def show(self, text, frame=0):
        """The expression's text, or its error after `error: `."""
        try:
            return self.watch(text, frame).value
        except ExpressionError as error:
            return f"error: {error}"
