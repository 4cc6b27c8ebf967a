"""Carries source locations through ptoas, which prints none.

Two kinds of marker survive it. The attribute `vpto.origin` stays on an op that ptoas keeps. An op with side effects
stays in place: `vpto.before` in front of an op that ptoas expands, and `vpto.enter` and `vpto.leave` around a call that
it inlines. Markers block optimisations, so ptoas also compiles the kernel without them, and the lines of the two
outputs are matched by value numbering. This reads text, so it also works for ops that our dialect lacks.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

# An op's marker, followed by those of the calls that lead to it, innermost first. It is empty if unknown.
Marks = tuple[int, ...]

_MARKER = re.compile(r"vpto\.(origin|before|enter|leave) = (\d+)(?: : i64)?")
_STATEMENT = re.compile(r'( *)(?:(%[^=(]*) = )?"?([\w.]*)(.*)')
_VALUE = re.compile(r"%[\w$.-]+")
_RESULT_INDEX = re.compile(r"%#\d+")
_BLOCK_ARGUMENT = re.compile(r"(%[\w$.-]+)(?: =|:) ")
_PUNCTUATION = re.compile(r"attributes|[\s{},]+")
# ptoas hoists and shares these, so where they are says little.
_FLOATING = ("arith.", "builtin.", "unrealized_", "pto.addptr", "pto.castptr", "pto.pset", "pto.pge")
_TERMINATORS = ("return", "func.return", "scf.yield")
_WAITS = ("pto.wait_flag", "pto.get_buf")
_SYNC = (*_WAITS, "pto.set_flag", "pto.rls_buf")


@dataclass(eq=False)
class _Op:
    name: str
    # Its first line, and those that separate and close its regions.
    lines: list[int]
    parent: "_Op | None"
    # Equal for ops that apply the same operation to the same values; for those that also do so in the same branches;
    # for those that do so to any values, in the same branches; and for those that do so anywhere.
    value_number: int
    number: int
    guarded_shape: int
    shape: str
    # The value number of its first operand, which for `scf.if` is the condition.
    condition: str
    marker: tuple[str, int] | None = None
    children: list["_Op"] = field(default_factory=list)
    first_user: "_Op | None" = None
    marks: Marks = ()
    # Whether the op itself was in the input.
    is_kept: bool = False

    @property
    def keys(self) -> tuple[Hashable, ...]:
        """From the most exact to the least."""
        return self.number, self.guarded_shape, self.shape


def match_lines(output: str, marked: str) -> list[Marks]:
    """Return the markers of each line of `output`. An op that has no match takes those of a related op."""
    numbers: dict[Hashable, int] = {}
    ops, candidates = _read_ops(output, numbers), _read_ops(marked, numbers)
    _read_markers([op for op in candidates if op.parent is None], ())
    _match(ops, [op for op in candidates if not op.marker or op.marker[0] == "origin"])
    _infer_missing(ops)
    by_line = {line: op.marks for op in ops for line in op.lines}
    return [by_line.get(line, ()) for line in range(output.count("\n") + 1)]


def _read_ops(text: str, numbers: dict[Hashable, int]) -> list[_Op]:
    ops: list[_Op] = []
    enclosing: list[_Op] = []
    values: dict[str, tuple[_Op, str]] = {}
    for index, line in enumerate(text.split("\n")):
        match = _STATEMENT.match(_MARKER.sub("", line))
        _, results, name, rest = match.groups("") if match else ("", "", "", "")
        arguments = _BLOCK_ARGUMENT.findall(rest) if rest.endswith("{") or rest.startswith("^") else []
        if name:
            operands = [values[each] for each in _VALUE.findall(rest) if each in values and each not in arguments]
            shape = name + _PUNCTUATION.sub("", _VALUE.sub("%", rest))
            number = numbers.setdefault((shape, *(value for _, value in operands)), len(numbers))
            shape = _RESULT_INDEX.sub("%", shape)
            # ptoas merges branches that have the same condition, which reorders their ops.
            branches = frozenset((it.condition, len(it.lines)) for it in enclosing if it.name == "scf.if")
            is_guarded = branches and not name.startswith(_FLOATING)
            key = numbers.setdefault((number, branches), len(numbers)) if is_guarded else number
            guarded_shape = numbers.setdefault((branches, shape), len(numbers))
            parent, condition = enclosing[-1] if enclosing else None, operands[0][1] if operands else ""
            op = _Op(name, [index], parent, number, key, guarded_shape, shape, condition)
            ops.append(op)
            (op.parent.children if op.parent else []).append(op)
            for definition, _ in operands:
                definition.first_user = definition.first_user or op
        elif enclosing and rest:
            op = enclosing.pop() if rest.startswith("}") else enclosing[-1]
            op.lines.append(index)
        else:
            continue
        if rest.rstrip().endswith("{"):
            enclosing.append(op)
        if found := _MARKER.search(line):
            op.marker = found[1], int(found[2])
        for position, each in enumerate([*_VALUE.findall(results), *arguments]):
            values[each] = op, f"{op.value_number}.{position}"
    return ops


def _read_markers(ops: Sequence[_Op], calls: Marks, current: Marks = ()) -> tuple[Marks, Marks]:
    """Set the marks of the ops in a block. `current` is the op that is being expanded, and `calls` are open."""
    for op in ops:
        kind, mark = op.marker or ("", 0)
        if kind == "enter":
            calls = current = (mark, *calls)
        elif kind == "leave":
            calls, current = calls[1:], calls
        elif kind:
            # A call that is not inlined lies between its own markers.
            op.marks = calls if calls[:1] == (mark,) else (mark, *calls)
            op.is_kept, current = kind == "origin", op.marks if kind == "before" else calls
        elif not op.name.startswith((*_FLOATING, *_TERMINATORS)):
            op.marks = current
        if op.children:
            after = _read_markers(op.children, calls, current)
            # ptoas makes vector scopes around the markers in vector code.
            if op.name == "pto.vecscope" and not op.is_kept:
                (calls, current), op.marks = after, ()
    return calls, current


def _match(ops: Sequence[_Op], candidates: Sequence[_Op]) -> None:
    """Pair equal ops in order. If their counts differ, take the nearest after the last pair."""
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place, op in enumerate(candidates):
        for key in op.keys:
            places[key].append(place)
    counts = Counter(key for op in ops for key in op.keys)
    seen: Counter[Hashable] = Counter()
    cursor = 0
    for op in ops:
        is_floating = op.name.startswith(_FLOATING)
        key = next((each for each in op.keys if places[each] or is_floating), op.shape)
        if (found := places[key]) and not (op.name == "pto.vecscope" and len(found) != counts[key]):
            is_paired = len(found) == counts[key]
            place = found[seen[key] if is_paired else min(bisect_left(found, cursor), len(found) - 1)]
            op.marks, op.is_kept = candidates[place].marks, candidates[place].is_kept
            if not is_floating and (is_paired or place >= cursor):
                cursor = place + 1
        seen.update(op.keys)


def _infer_missing(ops: Sequence[_Op]) -> None:
    for op in reversed(ops):
        if not op.marks:
            related = [op.first_user] if op.first_user else op.children if op.name == "pto.vecscope" else []
            op.marks = next((each.marks for each in related if each.marks), ())
        _move_waits(op.children)
    for op in ops:
        if not op.marks and op.parent:
            op.marks = op.parent.marks


def _move_waits(block: Sequence[_Op]) -> None:
    """A wait that ptoas inserts belongs to the op that needs it, as a set belongs to the op before it."""
    needed_by: Marks = ()
    for op in reversed(block):
        if op.name.startswith(_WAITS) and not op.is_kept:
            op.marks = needed_by or op.marks
        elif not op.name.startswith((*_SYNC, *_FLOATING)):
            needed_by = () if op.name in _TERMINATORS else op.marks
