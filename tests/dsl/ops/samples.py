"""Generates calls of an op's overloads from its definition, for each element type and with each option."""

from itertools import product

from vpto_frontend.definitions.model import MISSING
from vpto_frontend.dialect import vcvt_options
from vpto_frontend.language.dtypes import DTYPES, f16, f32, i8
from vpto_frontend.ops.elements import ElementVar
from vpto_frontend.ops.operands import memory, options, registers, scalars

MASKS = [f"pto.pset_b{bits}(pto.PAT.ALL)" for bits in (8, 16, 32)]
_FEW = {DTYPES[name] for name in ("f16", "f32", "i8", "i32", "si32", "ui32", "f8e4m3")}
# The types for which every option is tried.
_VARIED = {f16, f32, i8}


def pointer(dtype, space="UB"):
    return f"pto.castptr(0, pto.ptr(pto.{dtype}, pto.MemorySpace.{space}))"


def tile(dtype):
    return f"pto.Tile((4, 256), pto.{dtype}, UB)"


def calls(op, overload):
    """Yield calls as source text. Some break the op's rules; those that analysis accepts must lower to valid IR."""
    variables = {element.name: element for param in overload.params for element in _elements(param.constraint)}
    choices = [sorted(element.allowed.members, key=str) for element in variables.values()]
    if len(choices) > 1 and op.name != "vcvt":
        choices = [[dtype for dtype in dtypes if dtype in _FEW] or dtypes for dtypes in choices]
    for dtypes in product(*choices[:2]):
        bound = dict.fromkeys(variables, f32) | dict(zip(variables, dtypes, strict=False))
        texts = {param.name: _texts(param.constraint, bound, op) for param in overload.params}
        required = {param.name: texts[param.name][0] for param in overload.params if param.default is MISSING}
        if op.name == "vcvt":
            legal = {
                name: [f'"{word}"' for word in words] for name, words in (vcvt_options(*map(str, dtypes)) or {}).items()
            }
            required |= {name: words[0] for name, words in legal.items()}
            texts = {"mask": MASKS} | legal
        varied = op.name == "vcvt" or set(dtypes) <= _VARIED or not _VARIED.intersection(*choices[:1])
        for base in _with_masks(required, texts):
            yield _format_call(op, base)
            yield from (_format_call(op, base | {name: text}) for name in texts if varied for text in texts[name])


def _with_masks(required, texts):
    masks = [name for name in required if texts.get(name) is MASKS]
    return [required | dict.fromkeys(masks, mask) for mask in MASKS] if masks else [required]


def _format_call(op, arguments):
    return f"pto.{op.name}({', '.join(f'{name}={text}' for name, text in arguments.items())})"


def _elements(constraint):
    element = getattr(constraint, "element", None)
    if isinstance(element, ElementVar) and element.source is None:
        yield element


def _texts(constraint, bound, op):
    dtype = bound.get(getattr(getattr(constraint, "element", None), "name", ""), f32)
    match constraint:
        case registers.Vec():
            return [f"pto.vlds({pointer(dtype)}, 0)"]
        case registers.MaskOperand():
            return MASKS
        case registers.Align():
            return [f"pto.vldas({pointer('f32')})" if op.name == "vldus" else "pto.init_align()"]
        case memory.IndexedTile():
            return [tile(dtype)]
        case memory.BaseAddress():
            return [pointer(dtype), tile(dtype), f"{tile(dtype)}[1, 32:]"]
        case memory.Slice():
            return [f"{tile(dtype)}[1, 32:]"]
        case memory.Buffer():
            return [pointer(dtype), tile(dtype)]
        case memory.Ptr():
            return [pointer(dtype, constraint.space.name if constraint.space else "GM")]
        case scalars.Scalar():
            return [f"pto.{dtype}(1)", *(f"pto.{other}(1)" for other in ("f16", "i8", "i16"))]
        case scalars.Integer():
            return ["1", "0", "32", "int(pto.get_block_idx())"]
        case scalars.Bool() | options.BoolOption():
            return ["False", "True"]
        case options.EnumOption():
            return [f"pto.{word}" if word[0] != '"' else word for word in constraint.source_texts()]
        case options.DType():
            return [f"pto.{dtype}"]
        case scalars.OneOf():
            return [text for member in constraint.alternatives for text in _texts(member, bound, op)]
        case scalars.Repeated():
            (group, *_) = _texts(constraint.group, bound, op)
            return [group, f"[{group}, {group}]"]
        case scalars.Group():
            members = [_texts(member, bound, op) for member in constraint.members.values()]
            if all(isinstance(member, scalars.Integer) for member in constraint.members.values()):
                members = [texts[:1] for texts in members]
            return [f"({', '.join(it)},)" for length in constraint.lengths for it in product(*members[:length])]
    return {"mask type": ["pto.mask_b8", "pto.mask_b32"], "None": ["None"]}.get(
        constraint.text(), ["pto.ptr(pto.i8, GM)"]
    )
