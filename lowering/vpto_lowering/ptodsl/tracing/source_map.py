"""Turns the stack frames that the tracer reports into spans of the user's files."""

import ast
import io
import os
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from vpto_frontend.diagnostics import Span, span_of
from vpto_frontend.syntax import Document, Files, LineIndex, UnreadableFileError, nodes_in, utf8_width
from vpto_lowering.ptodsl.model import Origin

# Has `path` and `line`. From Python 3.11 it has a `range`, and if ptodsl has rewritten the code, the name of the
# function that was `rewritten`.
Frame = Mapping[str, Any]
Function = ast.FunctionDef | ast.AsyncFunctionDef
Node = ast.expr | ast.stmt
_DEFINED_NAME = re.compile(r"(\s*(?:async\s+)?def\s+)(\w+)")


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text

    @cached_property
    def document(self) -> Document:
        return Document(self.path, self.text)

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    @cached_property
    def body(self) -> list[ast.stmt]:
        """The top-level statements, with syntax errors recovered, and lines counted from the start of the file."""
        document = Document(self.path, self.text)  # Its own, since the trees are changed.
        return [
            ast.increment_lineno(each, document.first_line(chunk)) for chunk in document.chunks for each in chunk.body
        ]

    @cached_property
    def nodes(self) -> list[Node]:
        """All statements and expressions. A node comes before those inside it."""
        return [node for node in nodes_in(*self.body) if isinstance(node, Node)]

    @cached_property
    def _by_range(self) -> dict[tuple[int, ...], Node]:
        return {self.span(node)[1:]: node for node in self.nodes}

    @cached_property
    def _statements_by_line(self) -> dict[int, list[ast.stmt]]:
        statements = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.stmt):
                for line in range(first_line(node), (node.end_lineno or 0) + 1):
                    statements[line].append(node)
        return statements

    def statements_on(self, line: int) -> list[ast.stmt]:
        """Return the statements that include this line, outermost first."""
        return self._statements_by_line.get(line, [])

    def node_at(self, frame: Frame) -> Node | None:
        """Return the expression that the frame is evaluating, or else its statement."""
        statements = self.statements_on(frame["line"])
        if "range" in frame:
            line, column, end_line, end_column = frame["range"]
            # ptodsl dedents a function before it rewrites it.
            rewritten = [
                each for each in statements if isinstance(each, Function) and each.name == frame.get("rewritten")
            ]
            for shift in (*(each.col_offset for each in reversed(rewritten)), 0):
                if node := self._by_range.get((line, column + shift, end_line, end_column + shift)):
                    return node
                # A method call that spans lines starts at the method's name, as CPython has it.
                calls = (each for each in nodes_in(*statements[-1:]) if isinstance(each, ast.Call))
                end = end_line, end_column + shift
                call = next((each for each in calls if self.span(each)[3:] == end), None)
                if call and call.lineno < line == call.func.end_lineno:
                    return call
                # That also puts a call that ptodsl has added for a loop or a branch on the statement's last line.
                compound = (each for each in reversed(statements) if isinstance(each, ast.For | ast.While | ast.If))
                if rewritten and (node := next((each for each in compound if self.span(each)[3:] == end), None)):
                    return node
        # Of `if x: y`, take the `if`.
        starting = (each for each in statements if each.lineno == frame["line"])
        return next(starting, statements[-1] if statements else None)

    def span(self, node: Node | ast.arg | ast.keyword) -> Span:
        return span_of(node, self.path)

    def head_span(self, node: Node) -> Span:
        """Return the node's span, but of a compound statement only its header, and of a function its name."""
        if isinstance(node, Function):
            return self.name_span(node)
        span, body = self.span(node), getattr(node, "body", None)
        if not isinstance(node, ast.stmt) or not (body or isinstance(node, ast.Match)):
            return span
        tokens = tokenize.generate_tokens(io.StringIO(self._text_from(span)).readline)
        depth = 0
        try:
            for token in (each for each in tokens if each.type == tokenize.OP):
                depth += (token.string in "([{") - (token.string in ")]}")
                if token.string == ":" and depth == 0:
                    width = utf8_width(token.line[: token.start[1]]) + (span.column if token.start[0] == 1 else 0)
                    return span._replace(end_line=span.line + token.start[0] - 1, end_column=width)
        except (tokenize.TokenError, SyntaxError):
            pass
        return self.line_span(span.line)

    def name_span(self, function: Function) -> Span:
        name = _DEFINED_NAME.match(self.lines.line(function.lineno - 1))
        if name is None:
            return self.line_span(function.lineno)
        return Span(self.path, function.lineno, utf8_width(name[1]), function.lineno, utf8_width(name[0]))

    def line_span(self, line: int) -> Span:
        text = self.lines.line(line - 1)
        return Span(self.path, line, len(text) - len(text.lstrip(" \t\f")), line, utf8_width(text.rstrip()))

    def _text_from(self, span: Span) -> str:
        lines = [self.lines.line(number) for number in range(span.line - 1, span.end_line)]
        return "\n".join(lines).encode(errors="replace")[span.column :].decode(errors="replace")


class SourceMap:
    """The user's files, as one trace has executed them."""

    def __init__(self, path: str, text: str) -> None:
        self.main = SourceFile(path, text)
        self.files = {path: self.main}
        self._spans: dict[object, Span] = {}

    def add(self, path: str, text: str) -> None:
        self.files.setdefault(path, SourceFile(path, text))

    def file(self, path: str) -> SourceFile:
        if (path := os.path.abspath(path)) not in self.files:  # noqa: PTH100
            try:  # It was run without being imported, or does not decode.
                self.add(path, Files().read(path) or "")
            except UnreadableFileError:
                self.add(path, "")
        return self.files[path]

    def span(self, frame: Frame) -> Span:
        key = (frame["path"], frame["line"], frame.get("rewritten"), *frame.get("range", ()))
        if key not in self._spans:
            file = self.file(frame["path"])
            node = file.node_at(frame)
            self._spans[key] = file.head_span(node) if node else file.line_span(frame["line"])
        return self._spans[key]

    def origin(self, stack: Iterable[Frame]) -> Origin:
        return tuple(self.origin_by_frame(stack).values())

    def origin_by_frame(self, stack: Iterable[Frame]) -> dict[int, Span]:
        """Return the origin's spans by their positions in the stack.

        Frames within one statement, such as a comprehension's, give one span: the innermost, at the outermost position.
        """
        spans: dict[int, Span] = {}
        previous = None
        for position, frame in enumerate(stack):
            file = self.file(frame["path"])
            statement = next(reversed(file.statements_on(frame["line"])), None)
            # Code that ptodsl adds without a position has that of the function.
            is_added = "rewritten" in frame and isinstance(statement, Function) and file.node_at(frame) is statement
            if not is_added:
                is_same_statement = bool(spans) and statement is not None and statement is previous
                spans[position] = spans.popitem()[1] if is_same_statement else self.span(frame)
            previous = statement
        return spans


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
