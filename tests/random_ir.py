"""Random VPTO kernels for the fuzzer: the accepted cases of `op_cases`, with other types and attributes, in random
control flow. An operand is an earlier result, a constant or a new parameter.
"""

import random
import re
from collections.abc import Callable, Iterator

from op_cases import ACCEPTED, Case, parse_type
from vpto_frontend.dialect.generated import ENUMS, INSTRUCTIONS
from vpto_frontend.dialect.schema import AttributeDef
from vpto_native import ir, simulation
from vpto_native.dialects import arith, func, pto

SMALL_INTEGERS = (0, 0, 1, 1, 1, 2, 3, 4, 8, 16, 16, 32, 32, 64, 128, 256)
EXTREME_INTEGERS = tuple(
    value
    for bits in (0, 5, 8, 12, 15, 16, 21, 24, 31, 32, 40, 58, 62, 63)
    for value in (2**bits - 1, 2**bits, -(2**bits))
    if value < 2**63
)
_ELEMENTS = """i8 i16 i32 i64 ui8 ui16 ui32 ui64 si32 f16 f16 bf16 f32 f32 f64 f8E4M3FN f8E5M2 !pto.hif8 !pto.f8E8M0
    !pto.f4E2M1x2 !pto.f4E1M2x2""".split()  # noqa: SIM905
_MASKS = ("b8", "b16", "b32")
# The values of the string attributes for which ODS has no list.
_WORDS = {"rnd": tuple("RAFCZOH"), "sat": ("SAT", "NOSAT"), "part": ("EVEN", "ODD", "P0", "P1", "P2", "P3")}
# The first pattern that matches the name of an op of `arith`, `math` or `builtin` gives its operands and its result.
_SCALAR_SIGNATURES = {
    "cmpi": "i32 i32 i1",
    "cmpf": "f32 f32 i1",
    "select": "i1 i64 i64 i64",
    "index_cast(ui)?": "i32 index",
    "ext.i": "i16 i64",
    "trunci": "i64 i8",
    "extf": "f16 f32",
    "truncf": "f32 f16",
    ".itofp": "i64 f32",
    "fpto.i": "f32 i64",
    "bitcast": "f32 i32",
    "unrealized_conversion_cast": "i32 ui32",
    "negf|absf|exp|log|sqrt": "f32 f32",
    "absi": "i64 i64",
    ".*f": "f32 f32 f32",
    ".*": "i64 i64 i64",
}

# `op_cases` lacks these: ptoas has no debug ops, and the others are valid only in a `vecscope`.
_EXTRA_CASES = (
    ("debug.print", ["i32", "f32", "v:f16", "b32"], '{format = "{:#08x} {:.3} {} {}"}'),
    ("debug.print", ["ub:f32", *["index"] * 11], '{format = "{:>9}"}'),
    ("debug.assert", ["i1", "f16"], '{format = "{}"}'),
    ("debug.assert", ["b32", "v:i32"], '{format = "{:b}"}'),
    ("debug.statement", [], "{id = 0 : i64}"),
    ("debug.value", ["v:f32"], "{id = 0 : i64}"),
    ("debug.value", ["ub:f32"], "{id = 1 : i64}"),
    ("sprclr", [], '{spr = "AR"}'),
    ("sprsts", ["ub:ui32", "i32"], '{spr = "AR"}'),
    ("sprsti", ["ub:ui32", "2:i32"], '{spr = "AR"}'),
)
# The decoder turns these into moves.
STRUCT_OPS = {"pto.declare_struct", "pto.struct_get", "pto.struct_set"}


def _scalar_cases() -> Iterator[Case]:
    for name in sorted(simulation.simulated_ops() - {"arith.constant"}):
        dialect, mnemonic = name.split(".", 1)
        if dialect in ("arith", "math", "builtin"):
            *operands, result = next(v for k, v in _SCALAR_SIGNATURES.items() if re.fullmatch(k, mnemonic)).split()
            attributes = "{predicate = 1}" if mnemonic.startswith("cmp") else "{}"
            yield Case(name, operands, [result], attributes, None, False, 0, "")


def _group_cases() -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    extra = [Case(op, operands, [], attributes, None, False, 0, "") for op, operands, attributes in _EXTRA_CASES]
    for case in (*(case._replace(op=f"pto.{case.op}") for case in ACCEPTED + extra), *_scalar_cases()):
        if case.op in simulation.simulated_ops() - STRUCT_OPS:
            groups.setdefault(case.op, []).append(case)
    return groups


CASES_BY_OP = _group_cases()
_OPS = sorted(CASES_BY_OP)
# These have the most modes and operands, so they are chosen more often.
_COMPLEX_OPS = [name for name in _OPS if re.match(r"pto\.(mte_|mad|copy_|load_cbuf|vcvt|vld|vst)", name)]
# These do something only together.
_SYNC_OPS = [name for name in _OPS if re.search(r"flag|_buf$|sync|_block$|barrier", name)]


def random_kernel(rng: random.Random, op: str | None = None) -> ir.Module:
    """Return a module that is usually valid. Given `op`, its kernel holds one unchanged case of that op."""
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.create()
        module.operation.attributes["pto.target_arch"] = ir.StringAttr.get("a5")
        function = func.FuncOp("kernel", ([], []), ip=ir.InsertionPoint(module.body))
        function.attributes["pto.kernel"] = ir.UnitAttr.get()
        builder = _Builder(rng, function)
        with ir.InsertionPoint(builder.entry):
            if op:
                # A constant operand may be out of range.
                assert any(builder.add_case(rng.choice(CASES_BY_OP[op])) for _ in range(20))
            else:
                builder.add_statements(depth=0)
            func.ReturnOp([])
        function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(builder.entry.arguments.types, []))
    return module


class _Builder:
    def __init__(self, rng: random.Random, function: func.FuncOp) -> None:
        self.rng = rng
        self.function = function
        self.entry = function.add_entry_block()
        self.ops = rng.choice([_OPS, _OPS, _COMPLEX_OPS, _SYNC_OPS + rng.sample(_COMPLEX_OPS, 8)])
        self.visible: list[ir.Value] = []
        self.lines = 0

    def add_statements(self, depth: int) -> None:
        compound = (self._add_for, self._add_if, self._add_while, self._add_scope, self._add_sections, self._add_call)
        for _ in range(self.rng.choice([1, 1, 2, 4, 6])):
            # Only the first diagnostic of a location is kept.
            self.lines += 1
            with ir.Location.file("random", self.lines, 1):
                if depth < 2 and self.rng.random() < 0.2:
                    self.rng.choice(compound)(depth + 1)
                else:
                    case = self.rng.choice(CASES_BY_OP[self.rng.choice(self.ops)])
                    any(self.add_case(self._varied(case)) for _ in range(self.rng.choice([0, 8]))) or self.add_case(
                        case
                    )

    def add_case(self, case: Case) -> bool:
        """Add the op, unless the verifier rejects it."""
        results, operands = list(map(parse_type, case.results)), list(map(self._operand, case.operands))
        attributes = {each.name: each.attr for each in ir.Attribute.parse(case.attributes)}
        if case.op.startswith("pto.spr"):
            scope = self._create("pto.vecscope", [], [], regions=1).regions[0].blocks.append()
            op = ir.Operation.create(case.op, results, operands, attributes, ip=ir.InsertionPoint(scope))
        elif case.op in pto.OPS:
            op = pto.OPS[case.op].build_generic(results=results, operands=operands, attributes=attributes)
        else:
            op = ir.Operation.create(case.op, results, operands, attributes)
        try:
            op.verify()
        except ir.MLIRError:
            op.erase()
            return False
        # An align state may be used only once.
        self.visible += [value for value in op.results if not isinstance(value.type, pto.AlignType)]
        return True

    def _varied(self, case: Case) -> Case:
        rng, definition = self.rng, INSTRUCTIONS.get(case.op.removeprefix("pto."))
        attributes = {each.name: str(each.attr) for each in ir.Attribute.parse(case.attributes)}
        if "predicate" in attributes:
            attributes["predicate"] = str(rng.randrange(16))
        for name, attribute in definition.attributes.items() if definition else ():
            if rng.random() < 0.4 and name != "format":
                attributes[name] = self._attribute(name, attribute)
        replacements = {old: rng.choice(_ELEMENTS) for old in _ELEMENTS if rng.random() < 0.5}
        replacements |= dict.fromkeys(_MASKS, rng.choice(_MASKS))
        if definition:
            replacements.pop("i64", None)

        def retype(word: str) -> str:
            if word == "_":
                return rng.choice(["i64", "f32", "f16", "fb:f32"]) if rng.random() < 0.05 else word
            if word[0].isdigit():
                return word
            return re.sub(r"[!\w.]+$", lambda old: replacements.get(old[0], old[0]), word)

        text = ", ".join(f"{name} = {value}" for name, value in attributes.items() if value)
        operands, results = (list(map(retype, words)) for words in (case.operands, case.results))
        return case._replace(operands=operands, results=results, attributes=f"{{{text}}}")

    def _attribute(self, name: str, attribute: AttributeDef) -> str:
        """Return the text of a value, or nothing to omit the attribute."""
        rng = self.rng
        match attribute.kind:
            case "enum":
                case = rng.choice(attribute.words or list(ENUMS[attribute.enum].cases))
                return f"#pto<{attribute.enum} {f'<{case}>' if ENUMS[attribute.enum].angled else case}>"
            case "string" if words := attribute.words or _WORDS.get(name):
                return rng.choice([f'"{word}"' for word in words] + [""])
            case "integer":
                return f"{rng.choice([*SMALL_INTEGERS, -1, 2**31 - 1])} : i32"
            case "bool":
                return rng.choice(["true", "false"])
            case "unit":
                return rng.choice(["unit", ""])
        return ""

    def _operand(self, word: str) -> ir.Value | list[ir.Value] | None:
        if word == "_":
            return None
        if word.startswith("["):
            return [self._value(each) for each in word[1:-1].split()]
        return self._value(word)

    def _value(self, word: str) -> ir.Value:
        if word == "loads":
            return pto.vldas(self._value("ub:f32"))
        if word == "stores":
            return pto.init_align()
        if word.startswith("!pto.struct"):
            return pto.declare_struct(parse_type(word))
        if constant := re.fullmatch(r"(-?\d+):(\w+)", word):
            return arith.constant(parse_type(constant[2]), int(constant[1]))
        return self._value_of(parse_type(word))

    def _value_of(self, type_: ir.Type) -> ir.Value:
        earlier = [value for value in self.visible if value.type == type_]
        if earlier and self.rng.random() < 0.6:
            return self.rng.choice(earlier)
        if isinstance(type_, pto.VRegType):
            return pto.vlds(type_, None, self._value(f"ub:{type_.element_type}"), self._value("0:index"))
        if str(type_) in ("i64", "index") and self.rng.random() < 0.05:
            return arith.constant(type_, self.rng.choice(SMALL_INTEGERS + EXTREME_INTEGERS))
        parameter = self.entry.add_argument(type_, ir.Location.unknown())
        if isinstance(type_, pto.PtrType):
            self.visible.append(parameter)
        return parameter

    def _fill(self, region: ir.Region, types: list[ir.Type], depth: int, end: Callable[[], object]) -> None:
        block, outside = region.blocks.append(*types), self.visible
        self.visible = [*outside, *block.arguments]
        with ir.InsertionPoint(block):
            self.add_statements(depth)
            end()
        self.visible = outside

    def _some_types(self) -> list[ir.Type]:
        return [parse_type(word) for word in self.rng.choices(["i64", "index", "ub:f32", "gm:f32", "v:f32"], k=2)]

    def _create(self, name: str, types: list[ir.Type], results: list[ir.Type], regions: int = 0) -> ir.Operation:
        return ir.Operation.create(name, results, list(map(self._value_of, types)), regions=regions)

    def _add_for(self, depth: int) -> None:
        counter, carried = parse_type(self.rng.choice(["index", "i16", "i64"])), self._some_types()
        loop = self._create("scf.for", [counter] * 3 + carried, carried, regions=1)
        self._fill(loop.regions[0], [counter, *carried], depth, lambda: self._create("scf.yield", carried, []))
        self.visible += loop.results

    def _add_if(self, depth: int) -> None:
        results = self._some_types()
        branch = self._create("scf.if", [parse_type("i1")], results, regions=2)
        for region in branch.regions:
            self._fill(region, [], depth, lambda: self._create("scf.yield", results, []))
        self.visible += branch.results

    def _add_while(self, depth: int) -> None:
        carried = self._some_types()
        loop, tested = self._create("scf.while", carried, carried, regions=2), [parse_type("i1"), *carried]
        self._fill(loop.regions[0], carried, depth, lambda: self._create("scf.condition", tested, []))
        self._fill(loop.regions[1], carried, depth, lambda: self._create("scf.yield", carried, []))
        self.visible += loop.results

    def _add_scope(self, depth: int) -> None:
        self._fill(self._create("pto.vecscope", [], [], regions=1).regions[0], [], depth, lambda: None)

    def _add_sections(self, depth: int) -> None:
        for kind in ("cube", "vector"):
            self._fill(self._create(f"pto.section.{kind}", [], [], regions=1).regions[0], [], depth, lambda: None)

    def _add_call(self, _depth: int) -> None:
        types, name = self._some_types(), f"swap{self.lines}"
        callee = func.FuncOp(name, (types, types[::-1]), visibility="private", ip=ir.InsertionPoint(self.function))
        with ir.InsertionPoint(block := callee.add_entry_block()):
            func.ReturnOp(list(block.arguments)[::-1])
        self.visible += func.CallOp(callee, list(map(self._value_of, types))).results
