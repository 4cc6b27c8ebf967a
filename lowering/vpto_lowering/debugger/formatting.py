"""The one-line text of a value."""

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from itertools import islice

import numpy as np

from vpto_frontend.definitions import UNKNOWN, KernelDefinition, Procedure
from vpto_frontend.evaluation import RuntimeValue, Unknown
from vpto_frontend.ops import Op
from vpto_lowering.debugger.arguments import KernelName
from vpto_lowering.debugger.pointers import Pointer
from vpto_lowering.debugger.storage import INACTIVE, OUT_OF_BOUNDS, UNDEFINED, UNREADABLE, Contents, Values
from vpto_lowering.debugger.values import EVENTS, Members, Number, Opaque, RuntimeEvent, Tensor
from vpto_lowering.simulator.elements import format_elements
from vpto_lowering.simulator.formats import DTYPES, PAIRED, Array, decode, encode_float, is_integer

# How many elements a summary has in a list of variables, and how many when it is asked for.
BRIEF, FULL = 8, 64
# The marks of a larger array are left out of its summary, which must be quick.
_MAX_SCANNED = 1 << 16
_MAX_RANGES = 6
_MAX_TEXT = 2000


def format_value(value: object, limit: int = BRIEF) -> str:
    text = _format(value, limit)
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}..."


def _format(value: object, limit: int) -> str:
    match value:
        case RuntimeEvent():
            return _format(EVENTS[int(value.value)], limit)
        case Number():
            return _format_number(value)
        case Pointer():
            return value.describe()
        case Tensor():
            return _format_tensor(value, limit)
        case Opaque():
            return value.text
        case Members():
            return _format(value.members, limit)
        case KernelName():
            return f"the kernel `{value.name}`"
        case Enum() if value is not UNKNOWN:
            return f"{type(value).__name__}.{value.name}"
        case Op():
            return f"the op `pto.{value.name}`"
        case Procedure() | KernelDefinition():
            return f"the {'procedure' if isinstance(value, Procedure) else 'kernel'} `{value.source.node.name}`"
        case tuple() | list() | set() | frozenset() | dict():
            return _format_container(value, limit)
    if value is UNKNOWN or isinstance(value, Unknown):
        return "unavailable: it is known only when Python runs the file"
    # The evaluator's other objects have no text of their own.
    is_anonymous = type(value).__repr__ is object.__repr__ or isinstance(value, RuntimeValue)
    return "an object" if is_anonymous else repr(value)


def _format_container(value: Iterable[object], limit: int) -> str:
    # Each level shows fewer members, so that a deep value is short too.
    inner = limit // 4 if limit > BRIEF else limit // 2
    if isinstance(value, Mapping):
        texts = (f"{format_value(key, inner)}: {format_value(member, inner)}" for key, member in value.items())
    elif fields := getattr(value, "_fields", None):
        texts = (f"{name}={format_value(member, inner)}" for name, member in zip(fields, value, strict=True))
    else:
        texts = (format_value(member, inner) for member in value)
    count = len(value)  # type: ignore[arg-type]
    if isinstance(value, tuple):
        return f"({_join(texts, count, limit)}{',' * (count == 1)})"
    if isinstance(value, list):
        return f"[{_join(texts, count, limit)}]"
    return f"{{{_join(texts, count, limit)}}}" if count or isinstance(value, dict) else "set()"


def _join(texts: Iterable[str], count: int, limit: int) -> str:
    return ", ".join([*islice(texts, limit), *["..."] * (count > limit)])


def format_stored(data: Array, element: str) -> list[str]:
    """Return the text of each element."""
    if element == "i1":
        return list(map(str, data.ravel().tolist()))
    if element in PAIRED:
        return [f"{first:g}|{second:g}" for first, second in decode(data.reshape(-1, 1), element).tolist()]
    return format_elements(data, element)


def mark_element(text: str, marks: int, tensor: Tensor | None) -> str:
    """Return an element's text for a line of its own."""
    if marks & OUT_OF_BOUNDS:
        return "out of bounds"
    text = "undefined" if marks & UNDEFINED else text
    return f"{text} ({_inactive_noun(tensor)})" if marks & INACTIVE else text


def _inactive_noun(tensor: Tensor | None) -> str:
    is_tile = tensor is not None and tensor.axes[-1].valid_extent is not None
    return "outside the valid shape" if is_tile else "inactive"


def _format_number(number: Number) -> str:
    element = number.element
    if is_integer(element):
        return mark_element(str(number.value), number.marks, number.origin)
    if element in (*PAIRED, "f64"):
        stored = np.array([number.value], DTYPES[element])
    else:
        with np.errstate(all="ignore"):
            stored = encode_float(np.array([number.value], np.float64), element)
    return mark_element(format_stored(stored, element)[0], number.marks, number.origin)


def _format_tensor(tensor: Tensor, limit: int) -> str:
    shape = tensor.shape
    if tensor.element == "i1" and tensor.size and isinstance(tensor.storage, Values):
        return _format_mask(tensor)
    prefix = f"{'x'.join(map(str, shape))} " * (len(shape) > 1)
    notes = _describe_marks(tensor)
    return f"{prefix}{_format_rows(tensor, limit) if tensor.size else '[]'}{f' ({notes})' * bool(notes)}"


def _format_rows(tensor: Tensor, limit: int) -> str:
    count, *inner = tensor.shape
    # If one more pair of elements would complete it, show them all.
    limit = limit * 2 if tensor.size <= limit * 2 else limit
    if inner:
        shown = max(limit // (tensor.size // count), 1)
        return f"[{_join((_format_rows(tensor.select(at), limit) for at in range(count)), count, shown)}]"
    data, marks = tensor.select(slice(limit)).load()
    return f"[{_join(_brief_texts(Contents(data, marks), tensor.element), count, limit)}]"


def _brief_texts(contents: Contents, element: str) -> Iterator[str]:
    for text, marks in zip(format_stored(contents.data, element), contents.marks.tolist(), strict=True):
        shown = "?" if marks & UNREADABLE else text
        yield f"({shown})" if marks & INACTIVE else shown


def _format_mask(tensor: Tensor) -> str:
    data, marks = tensor.load()
    chosen = data & (marks & UNREADABLE == 0)
    text = f"{np.count_nonzero(chosen)} of {chosen.size} {'active' if tensor.kind == 'mask' else 'true'}"
    if chosen.any() and chosen.ndim > 1:
        text += f", first at [{', '.join(map(str, np.unravel_index(chosen.argmax(), chosen.shape)))}]"
    elif chosen.any() and not chosen.all():
        text += f": {_format_ranges(chosen, tensor)}"
    notes = _describe_marks(tensor, marks)
    return f"{text} ({notes})" if notes else text


def _describe_marks(tensor: Tensor, marks: Array | None = None) -> str:
    """Return, for example, "inactive: 36..63; undefined: 40..63". Of an array with rows, it gives counts."""
    notes, has_rows = [], len(tensor.shape) > 1
    valid = tensor.members.get("valid_shape", tensor.shape) if tensor.kind != "view" else tensor.shape
    if shows_valid_shape := has_rows and valid != tensor.shape:
        notes.append(f"valid: {'x'.join(map(str, valid))}" if isinstance(valid, tuple) else "valid shape unknown")
    if marks is None:
        marks = tensor.load().marks if tensor.cost <= _MAX_SCANNED else np.zeros(0, np.uint8)
    nouns = {INACTIVE: _inactive_noun(tensor), UNDEFINED: "undefined", OUT_OF_BOUNDS: "out of bounds"}
    for mark, noun in nouns.items():
        marked = marks & mark != 0
        if marked.any() and not (mark == INACTIVE and shows_valid_shape):
            some = f"{np.count_nonzero(marked)} {noun}" if has_rows else f"{noun}: {_format_ranges(marked, tensor)}"
            notes.append(f"all {noun}" if marked.all() else some)
    if others := tensor.overlapping():
        notes.append(f"shares memory with {', '.join(others)}")
    return "; ".join(notes)


def _format_ranges(chosen: Array, tensor: Tensor) -> str:
    """List the chosen indices of a 1-D array, as in "0..35, 40" or "0, 2, ..., 62"."""
    indices, positions = tensor.indices, np.flatnonzero(chosen)
    if len(positions) > 4 and positions[1] - positions[0] > 1 and not np.diff(positions, 2).any():
        return f"{indices[positions[0]]}, {indices[positions[1]]}, ..., {indices[positions[-1]]}"
    # Neighbours in a slice with a step are not neighbours in the array.
    breaks = np.flatnonzero((np.diff(positions) > 1) | (abs(indices.step) != 1))
    firsts, lasts = positions[np.r_[0, breaks + 1]], positions[np.r_[breaks, -1]]
    texts = (
        f"{indices[first]}..{indices[last]}" if last > first else str(indices[first])
        for first, last in zip(firsts, lasts, strict=True)
    )
    return _join(texts, len(firsts), _MAX_RANGES)
