"""Presents a value as a `Variable`, with its type and its children."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from vpto_frontend.definitions import UNKNOWN, Namespace
from vpto_frontend.evaluation import ExpressionError, Unknown
from vpto_frontend.language import Option, TileConfig
from vpto_lowering.debugger.arguments import KernelName
from vpto_lowering.debugger.formatting import BRIEF, format_stored, format_value, mark_element
from vpto_lowering.debugger.model import Variable
from vpto_lowering.debugger.pointers import Pointer
from vpto_lowering.debugger.storage import INACTIVE, UNREADABLE, Contents, select
from vpto_lowering.debugger.values import Members, Number, Opaque, Record, RuntimeEvent, Tensor
from vpto_lowering.simulator.elements import find_mismatches, format_elements
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.grids import Grid

# DAP's counts are 32-bit integers.
_MAX_CHILDREN = (1 << 31) - 1
_CONFIG_FIELDS = ("b_layout", "s_layout", "s_fractal_size", "pad_value", "compact_mode")
_NAMED_TYPES = (bool, int, float, str, tuple, list, dict, set, frozenset, range)


def present(name: str, value: object, expression: str | None, limit: int = BRIEF) -> Variable:
    """`expression` evaluates to the value, and can be followed by a subscript."""
    if isinstance(value, Number) and value.origin is not None:
        text = format_value(value) + _expectations(value.origin, value.origin.load())[0]
        return Variable(name, text, value.element, expression, ranges=value.origin.ranges, truth=partial(bool, value))
    common = partial(
        Variable, name, format_value(value, limit), _type_name(value), expression, truth=partial(truth, value)
    )
    if isinstance(value, Tensor):
        return common(
            indexed_count=min(value.shape[0], _MAX_CHILDREN) if value.size else 0,
            # A data breakpoint on a pointer watches the element that it points to.
            ranges=(value.select(slice(1)) if isinstance(value, Pointer) else value).ranges,
            has_grid=True,
            load_children=partial(_tensor_children, value),
            grid=lambda: _grid(name, _as_array(value)),
            indices=value.indices,
        )
    members = value.members if isinstance(value, Members) else value
    if fields := _fields_of(members):
        return common(named_count=len(fields), load_children=partial(_named_children, fields, expression))
    if isinstance(members, tuple | list):
        return common(indexed_count=len(members), load_children=partial(_indexed_children, members, expression))
    if isinstance(members, dict):
        return common(indexed_count=len(members), load_children=partial(_entries, members, expression))
    return common()


def truth(value: object) -> bool:
    if value is UNKNOWN or isinstance(value, Unknown):
        raise ExpressionError(f"the value is {format_value(value)}")
    return bool(value)


def _type_name(value: object) -> str:
    match value:
        case RuntimeEvent():
            return "Event"
        case Number():
            return value.element
        case Tensor():
            return value.type_name or f"{value.element}[{', '.join(map(str, value.shape))}]"
        case Opaque():
            return value.type_name
        case Members():
            return "tuple"
        case Option():
            return type(value).__name__
    return next((each.__name__ for each in _NAMED_TYPES if type(value) is each), "")


def _fields_of(value: object) -> Mapping[str, Callable[[], object]]:
    if isinstance(value, KernelName):
        return {name: partial(value.attributes().get, name) for name in value.arguments.arrays}
    if isinstance(value, Record):
        return {name: partial(value.fields.get, name) for name in value.fields}
    if isinstance(value, Namespace):
        return {name: partial(value.lookup, name) for name in value.names() if not name.startswith("_")}
    if isinstance(value, TileConfig):
        return {name: partial(getattr, value, name) for name in _CONFIG_FIELDS}
    if isinstance(value, tuple) and not callable(value):
        return {name: partial(value.__getitem__, at) for at, name in enumerate(getattr(value, "_fields", ()))}
    return {}


def _named_children(fields: Mapping[str, Callable[[], object]], owner: str | None, page: range) -> Iterator[Variable]:
    for name, read in islice(fields.items(), page.start, page.stop):
        yield present(name, read(), owner and f"{owner}.{name}")


def _indexed_children(members: Sequence[object], owner: str | None, page: range) -> Iterator[Variable]:
    return (present(f"[{at}]", members[at], owner and f"{owner}[{at}]") for at in page)


def _entries(table: Mapping[object, object], owner: str | None, page: range) -> Iterator[Variable]:
    for key, member in islice(table.items(), page.start, page.stop):
        is_literal = type(key) in (int, str)
        yield present(f"[{format_value(key)}]", member, f"{owner}[{key!r}]" if owner and is_literal else None)


def _tensor_children(tensor: Tensor, page: range) -> Iterator[Variable]:
    """A child is named by its index in the whole array, so the first of `v[8:16]` is `[8]`."""
    if not page:
        return
    part = tensor.select(slice(page.start, page.stop))
    indices = part.indices
    if len(part.shape) > 1:
        rows = map(part.select, range(len(indices)))
        yield from (present(f"[{index}]", row, row.label) for index, row in zip(indices, rows, strict=True))
        return
    contents = part.load()
    texts, notes = format_stored(contents.data, part.element), _expectations(part, contents)
    for at, (index, marks) in enumerate(zip(indices, contents.marks.tolist(), strict=True)):
        one, text = part.select(at), mark_element(texts[at], marks, part) + notes[at]
        yield Variable(
            f"[{index}]", text, part.element, one.label, ranges=one.ranges, truth=partial(_element_truth, one)
        )


def _element_truth(selection: Tensor) -> bool:
    return bool(selection.item())


def _expected_array(tensor: Tensor) -> Array | None:
    if tensor.expected is None or not tensor.size:
        return None
    # A pointer's selection may reach outside the array.
    if not all(min(it.indices[0], it.indices[-1]) >= 0 for it in tensor.axes):
        return None
    selected = select(tensor.expected.array, tensor.axes)
    return selected.reshape(tensor.shape) if selected.size == tensor.size else None


def _expectations(tensor: Tensor, contents: Contents) -> list[str]:
    """Return a note for each element, which is empty unless it differs from the expected one."""
    if tensor.expected is None or (expected := _expected_array(tensor)) is None:
        return [""] * tensor.size
    differs = find_mismatches(contents.data, expected, tensor.element, tensor.expected.tolerance)
    differs |= contents.marks & UNREADABLE != 0
    texts = format_elements(expected, tensor.element)
    return [f" (expected {text})" * is_wrong for text, is_wrong in zip(texts, differs.ravel().tolist(), strict=True)]


def _as_array(tensor: Tensor) -> Tensor:
    return tensor.as_array() if isinstance(tensor, Pointer) else tensor


def _grid(name: str, tensor: Tensor) -> Grid:
    data, marks = tensor.load()
    undefined, inactive = (marks & mark != 0 for mark in (UNREADABLE, INACTIVE)) if marks.any() else (None, None)
    rtol, atol = tensor.expected.tolerance if tensor.expected else (None, None)
    return Grid(name, data, tensor.element, undefined, _expected_array(tensor), rtol, atol, inactive)
