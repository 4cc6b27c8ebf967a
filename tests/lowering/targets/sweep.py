"""Compiles many kernels in few runs of the real ptoas, and extracts the intrinsics that each kernel calls."""

import bisect
import itertools
import json
import re
from pathlib import Path
from typing import NamedTuple

from dsl.ops.samples import calls
from dsl.ops.test_table import analyse_calls, without_errors
from ptoas_llvm import CANN_BETA, assemble, intrinsic_calls
from vpto_lowering.authoring.pybind import SharedContext, build_module
from vpto_lowering.targets import A5
from vpto_lowering.targets.export import export_text
from vpto_lowering.targets.program import prepare
from vpto_lsp.workspace.state import Workspace
from vpto_native import ir, pipeline
from vpto_native.dialects import pto

_BATCH = 400
_GATHERED = "i8", "ui8", "hif8", "si16", "bf16", "f16", "i64"
_SHARED = SharedContext()


class Case(NamedTuple):
    name: str
    lowered: str
    warnings: tuple[pipeline.Diagnostic, ...]

    def is_warned_for(self, profile, emitter):
        return any(
            profile.is_affected(each.arguments)
            and str(profile) in each.message
            and (emitter == CANN_BETA or "beta of CANN" not in each.message)
            for each in self.warnings
        )


def make_case(name, text, diagnostics):
    return Case(name, text, tuple(each for each in diagnostics if each.code == "ptoas-lacks"))


def overload_cases(op, overload):
    """One kernel for each generated call that is valid, unless it differs from an earlier one only in its numbers."""
    return call_cases(op, overload_calls(op, overload))


def call_cases(op, lines):
    cases, seen = {}, set()
    for line in without_errors(op, list(dict.fromkeys(lines))):
        if (key := re.sub(r"\b\d+\b", "", line)) in seen:
            continue
        module = build_module(analyse_calls(op, [line]), shared=_SHARED)
        _store_unused_results(module)
        result = pipeline.lower(module, hazards=False)
        if result.ok:
            seen.add(key)
            text = pipeline.render(module, assume_verified=True).text
            cases.setdefault(text, make_case(line, text, result.diagnostics))
    return list(cases.values())


def overload_calls(op, overload):
    for line in calls(op, overload):
        # At address 0 a wrong unit would not show, and ptoas simplifies some ops with a full mask.
        line = re.sub(r"(pset_b\d+\(pto.PAT.)ALL", r"\1VL8", line.replace("castptr(0,", "castptr(1024,"))
        yield line
        # The samples have few types of offsets, which the releases restrict differently.
        if op.name in ("vgather2", "vscatter"):
            for data, offsets in itertools.product(_GATHERED, ("ui8", "i16", "si16", "ui16", "ui64")):
                yield re.sub(r"(offsets=.*?ptr\(pto\.)\w+", rf"\1{offsets}", line.replace("pto.f16", f"pto.{data}"))


def _store_unused_results(module):
    """Otherwise the op under test would be removed as dead code."""
    *ops, end = module.body.operations[0].regions[0].blocks[0].operations
    with module.context, end.location, ir.InsertionPoint(end):
        for value in [result for op in ops for result in op.results if not list(result.uses)]:
            if isinstance(value.type, pto.VRegType):
                _store_vector(value)
            elif isinstance(value.type, pto.MaskType):
                _create("pto.psts", [value, *_address(ir.Type.parse("ui32"))], dist=ir.StringAttr.get("NORM"))
            elif isinstance(value.type, pto.AlignType):
                _use_align_state(value)
            elif isinstance(value.type, ir.FloatType) or str(value.type) in ("i8", "i16", "i32", "i64"):
                _create("pto.store_scalar", [*_address(value.type), value])


def _use_align_state(state):
    if state.owner.name == "pto.vldas":
        source = state.owner.operands[0]
        element = source.type.element_type
        vector = pto.VRegType.get(2048 // getattr(element, "width", 8), element)
        _store_vector(_create("pto.vldus", [source, state], [vector, state.type]).results[0])
    elif state.owner.name not in ("pto.vldus", "pto.init_align"):
        _create("pto.vstar", [state, _address(ir.F32Type.get())[0]])


def _store_vector(vector):
    bits = min(2048 // vector.type.lanes, 32)
    mask = pto.OPS[f"pto.pset_b{bits}"](pto.MaskType.get(bits, vector.context), "PAT_ALL").result
    _create("pto.vsts", [vector, *_address(vector.type.element_type), mask])


def _address(element):
    def constant(text):
        value = ir.Attribute.parse(text)
        return _create("arith.constant", [], [value.type], value=value).result

    pointer = _create("pto.castptr", [constant("65536 : i64")], [pto.PtrType.get(element, pto.AddressSpace.UB)])
    return pointer.result, constant("0 : index")


def _create(name, operands, results=(), **attributes):
    return ir.Operation.create(name, list(results), operands, attributes)


def listed_instances(folder):
    """The name and the analysed kernel of each instance that the file NAME.json lists for a NAME.py."""
    workspace = Workspace()
    for listing in sorted(Path(folder).glob("*.json")):
        kernels = {kernel.name: kernel for kernel in workspace.kernels(str(listing.with_suffix(".py")))}
        for entry in json.loads(listing.read_text()):
            name, kernel = f"{listing.stem}/{entry.pop('name')}", kernels[entry.pop("kernel")]
            yield name, kernel.compile(json.dumps(entry)).semantic


def listed_cases(folder):
    """Those instances, as `build` prepares them."""
    for name, semantic in listed_instances(folder):
        # Tile parameters that cannot all be in UB at once get no entry.
        prepared = prepare(semantic, A5)
        prepared = prepared if prepared.printed else prepare(semantic, A5, entry=False)
        assert prepared.printed, (name, prepared.diagnostics)
        yield make_case(name, prepared.printed.text, prepared.diagnostics)


def compile_cases(cases, profile, emitter):
    """Return the intrinsic calls of each case by name. Fails on the first case that ptoas rejects."""
    found = {}
    for (head, _), group in itertools.groupby(sorted(cases, key=_batch_key), _batch_key):
        group = list(group)
        for start in range(0, len(group), _BATCH):
            found |= _compile_batch(head, group[start : start + _BATCH], profile, emitter)
    return found


def _batch_key(case):
    """A module is for the kind of core that its first line names, and can use some ops with only one element type."""
    lanes = re.search(r"pto\.(?:vsldb|vsstb|vstus|vstur) .*?vreg<(256|\d+x(?:b?f|(?=[su]?i)))", case.lowered)
    return case.lowered.partition("\n")[0], lanes[1] if lanes else ""


class Rejected(AssertionError):
    def __init__(self, case, log):
        super().__init__(f"ptoas rejects {case.name if case else 'a batch'}:\n{log[:2000]}")
        self.case, self.log = case, log


def _compile_batch(head, cases, profile, emitter):
    functions = [
        re.sub(r"@[^(]+", f"@case{number}_", "".join(case.lowered.splitlines(keepends=True)[1:-1]), count=1)
        for number, case in enumerate(cases)
    ]
    exported = export_text(f"{head}\n{''.join(functions)}}}\n", profile)
    done = assemble(exported.text, profile, emitter)
    if done.returncode != 0:
        ends = list(itertools.accumulate((each.count("\n") for each in functions), initial=1))
        line = re.search(r":(\d+):\d+[])]*: error", done.stderr)
        origin = line and exported.origins[int(line[1]) - 1]
        raise Rejected(cases[bisect.bisect_left(ends, origin) - 1] if origin else None, done.stderr)
    bodies = dict(re.findall(r"(?ms)^define [^@\n]*@case(\d+)_(.*?)^}", done.stdout))
    return {case.name: intrinsic_calls(bodies[str(number)]) for number, case in enumerate(cases)}
