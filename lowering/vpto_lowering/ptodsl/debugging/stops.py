"""Decides where the debugger can stop in a traced kernel: once for each Python statement that created ops."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple, TypeGuard

from vpto_frontend.analysis import header_end
from vpto_frontend.definitions import MISSING, FunctionSource, Namespace
from vpto_frontend.diagnostics import Span, span_of
from vpto_lowering.ptodsl.debugging.trace import LOOPS, TRANSPARENT, Block, Frame, Node, Trace
from vpto_lowering.ptodsl.debugging.values import python_value


class Stop(NamedTuple):
    kind: Literal["statement", "return"]
    source: FunctionSource
    frame: Frame
    # The statement, and then the calls that lead to it.
    spans: tuple[Span, ...]


class _Place(NamedTuple):
    """Where one frame is. A lambda or a comprehension has no function, and no stops of its own."""

    frame: Frame
    source: FunctionSource | None
    statement: ast.stmt | None

    @property
    def key(self) -> object:
        return self.frame.id, self.statement


class _Constants(Namespace):
    def __init__(self, described: str) -> None:
        self._values = {name: python_value(name, each) for name, each in json.loads(described).items()}

    def lookup(self, name: str) -> object:
        return self._values.get(name, MISSING)

    def names(self) -> Iterable[str]:
        return self._values


class StopFinder:
    """`stops` has those that come just before each op."""

    def __init__(self, trace: Trace, texts: Mapping[str, str]) -> None:
        self._trace, self._texts = trace, texts
        self._functions_in, self._locate, self._source = cache(self._parse), cache(self._find), cache(self._make_source)
        self.stops: dict[Node, list[Stop]] = {}
        self._visit(trace.root.blocks[0], [], frozenset())

    def _visit(self, block: Block, current: list[_Place], headers: frozenset[object]) -> list[_Place]:
        """`headers` are the compound statements around the block. Return where the frames are at its end."""
        owner, depth = block.owner, len(current)
        for node in block.nodes:
            places = self._places(node)
            if node.name == "scf.yield" and owner.name not in LOOPS:
                continue
            if node.name == "scf.yield" and not self._is_written(places, header := self._places(owner)):
                # The loop's header is a stop after each iteration.
                places = [each._replace(frame=each.frame._replace(time=node.start, node=node)) for each in header]
                self.stops[node] = [*self._returns(current, len(places), node), *self._stop("statement", places)]
            elif node.name == "func.return":
                self.stops[node] = list(self._returns(current, len(owner.frames), node))
                current = current[: len(owner.frames)]
            elif places and not self._is_added(node, places[-1], headers):
                self.stops[node], current = list(self._advance(current, places, node, depth)), places
            for each in node.blocks[node.name == "scf.while" :]:
                is_compound = bool(places) and hasattr(places[-1].statement, "body")
                inner = self._visit(each, current, headers | {places[-1].key} if is_compound else headers)
                if node.name in TRANSPARENT:
                    current = inner if not is_compound else places
        return current

    def _places(self, node: Node) -> list[_Place]:
        places = [_Place(each, *self._locate(each.id, each.span)) for each in node.frames]
        if node.name in LOOPS and places and isinstance(outer := places[-1].statement, ast.If):
            places[-1] = places[-1]._replace(statement=self._loop_statement(node, outer) or outer)
        return places

    def _loop_statement(self, loop: Node, outer: ast.If) -> ast.stmt | None:
        """ptodsl gives a loop in a branch the line of the `if`, so find it from an op in its body."""
        frame = loop.frames[-1].id
        candidates = list(filter(_is_run_time_loop, ast.walk(outer)))
        for node in self._trace.nodes[loop.index + 1 :]:
            owners = [block.owner for block in node.blocks_around()]
            if loop not in owners:
                break
            nested = (each for each in owners[: owners.index(loop)] if each.name in LOOPS and each.frames)
            depth = sum(each.frames[-1].id == frame for each in nested)
            for span in (each.span for each in node.frames if each.id == frame and not node.blocks):
                around = [each for each in candidates if any(_has(statement, span) for statement in each.body)]
                if depth < len(around):
                    return around[-1 - depth]
        return None

    @staticmethod
    def _is_written(places: list[_Place], header: list[_Place]) -> bool:
        """Whether the end of an iteration is a statement of the user's, such as `loop.update(...)`."""
        is_rewritten = bool(header) and isinstance(header[-1].statement, ast.For | ast.While)
        return bool(places) and not is_rewritten and not hasattr(places[-1].statement, "body")

    @staticmethod
    def _is_added(node: Node, place: _Place, headers: frozenset[object]) -> bool:
        """Whether ptodsl has added the op for a loop or a branch. Its line may be that of another one nested there."""
        return place.key in headers or (node.name == "arith.constant" and hasattr(place.statement, "body"))

    def _returns(self, before: list[_Place], kept: int, node: Node) -> Iterator[Stop]:
        for index in reversed(range(kept, len(before))):
            ended = before[index]._replace(frame=before[index].frame._replace(time=node.start, node=node))
            yield from self._stop("return", [*before[:index], ended])

    def _advance(self, before: list[_Place], after: list[_Place], node: Node, depth: int) -> Iterator[Stop]:
        """Yield the returns and the statements between two ops. The first `depth` frames began outside this block."""
        kept = 0
        while kept < min(len(before), len(after)) and before[kept].frame.id == after[kept].frame.id:
            kept += 1
        yield from self._returns(before, max(kept, depth), node)
        same = next((index for index in range(kept) if before[index].key != after[index].key), kept)
        # A statement in a Python loop runs again with other variables.
        if same and same == kept and not hasattr((place := after[same - 1]).statement, "body"):
            same -= self._trace.version(place.frame) > before[same - 1].frame.time
        for index in range(same, len(after)):
            yield from self._stop("statement", after[: index + 1])

    def _stop(self, kind: Literal["statement", "return"], places: list[_Place]) -> Iterator[Stop]:
        frame, source, statement = places[-1] if places else (None, None, None)
        if frame and source and statement:
            shown = source.node.body[-1] if kind == "return" else statement
            span = Span(*span_of(shown, source.anchor)[:3], *span_of(header_end(shown), source.anchor)[3:])
            yield Stop(kind, source, frame, (span, *(each.frame.span for each in reversed(places[:-1]))))

    def _find(self, frame: int, span: Span) -> tuple[FunctionSource | None, ast.stmt | None]:
        recorded = self._trace.frames[frame]
        around = [
            each for each in self._functions_in(span.anchor) if each.name == recorded["name"] and _has(each, span)
        ]
        if not around:
            return None, None
        source = self._source(around[-1], span.anchor, json.dumps(recorded["constants"]))
        statements = [each for each in ast.walk(source.node) if isinstance(each, ast.stmt) and _has(each, span)][1:]
        # Several statements may share a line.
        starts = [each for each in statements if (each.lineno, each.col_offset) <= (span.line, span.column)]
        return source, next(reversed(starts or statements), None)

    def _parse(self, path: str) -> list[ast.FunctionDef]:
        try:
            tree = ast.parse(self._texts.get(path, ""))
        except (SyntaxError, ValueError):  # The user's Python may be newer than ours.
            return []
        return [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]

    def _make_source(self, node: ast.FunctionDef, path: str, constants: str) -> FunctionSource:
        return FunctionSource(node, path, _Constants(constants))


def _is_run_time_loop(node: ast.AST) -> TypeGuard[ast.For | ast.While]:
    match node:
        case ast.While() | ast.For(iter=ast.Call(func=ast.Name(id="range"))):
            return True
    return False


def _has(statement: ast.stmt, span: Span) -> bool:
    return statement.lineno <= span.line <= (statement.end_lineno or statement.lineno)
