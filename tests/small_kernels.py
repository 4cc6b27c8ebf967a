"""Small kernels in IR text, for the tests of the native passes.

A body may use the aliases in `_ALIASES`, constants without defining them (`%c64` is an index, `%i64` an i32 and `%l64`
an i64), the mask `%all`, and the shorthands in `_SHORTHANDS`. A line that ends in `// code` must get that diagnostic,
one that ends in `// note` must be named by a note, and there must be no other diagnostic.
"""

import re
import textwrap

from vpto_native import passmanager, pipeline

_ALIASES = """\
!ub = !pto.ptr<f32, ub>
!gm = !pto.ptr<f32, gm>
!v = !pto.vreg<64xf32>
!m = !pto.mask<b32>
!tile = !pto.tile_buf<vec, 4x64xf32>
!dynamic_tile = !pto.tile_buf<vec, 4x64xf32, valid=?x?>
!view = !pto.tensor_view<?x?x?x?x?xf32>
!whole = memref<4x64xf32, #pto.address_space<vec>>
!row = memref<?x?xf32, strided<[?, ?], offset: ?>, #pto.address_space<vec>>
"""
_TYPES = {"c": "index", "i": "i32", "l": "i64"}
_I64S = "i64, i64, i64, i64, i64"
_SHORTHANDS = {
    r"load (\S+)": r"pto.vlds \1 : !ub -> !v",
    r"store (\S+), (\S+), (\S+)": r"pto.vsts \1, \2, \3 : !v, !ub, !m",
    r"store (\S+), (\S+)": r"pto.vsts \1, \2, %all : !v, !ub, !m",
    r"(\S+) \+ (%\w+)": r"pto.addptr \1, \2 : !ub -> !ub",
    r"(%\w+) = tile (\d+x\d+)( addr = \S+)?": r"\1_tile = pto.alloc_tile\3 : !pto.tile_buf<vec, \2xf32> "
    r"\1 = pto.tile_buf_addr \1_tile : !pto.tile_buf<vec, \2xf32> -> !ub",
    # Each copy takes its rows, their bytes, and the bytes between their starts in UB.
    r"copy_in (\S+), (\S+), (\S+), (\S+)": r"pto.copy_gm_to_ubuf %gm, \1, %l0, \2, \3, %l0, %l0, %false, %l0, \3, \4"
    rf" : !gm, !ub, {_I64S}, i1, i64, i64, i64",
    r"copy_in (\S+)": r"pto.copy_gm_to_ubuf %gm, \1, %l0, %l1, %l256, %l0, %l0, %false, %l0, %l256, %l256"
    rf" : !gm, !ub, {_I64S}, i1, i64, i64, i64",
    r"copy_out (\S+)": rf"pto.copy_ubuf_to_gm \1, %out, %l0, %l1, %l256, %l0, %l256, %l256 : !ub, !gm, {_I64S}, i64",
    r"(set|wait) (\w+) (\w+) (\d)": r"pto.\1_flag[<PIPE_\2>, <PIPE_\3>, <EVENT_ID\4>]",
    r"barrier (\w+)": r"pto.barrier <PIPE_\1>",
    r"for (%\w+) < (%\w+)": r"scf.for \1 = %c0 to \2 step %c1",
}
PARAMETERS = "%x: !ub, %y: !ub, %gm: !gm, %out: !gm, %n: index, %p: i1"


def module_text(body, parameters=PARAMETERS, procedures="", attributes=""):
    text = textwrap.dedent(body).strip("\n") + "\nreturn\n}\n" + textwrap.dedent(procedures)
    for shorthand, op in _SHORTHANDS.items():
        text = re.sub(rf"(?<![\w.%]){shorthand}", op, text)
    given = [
        f"%{kind}{number} = arith.constant {number} : {_TYPES[kind]}"
        for kind, number in sorted(set(re.findall(r"%([cil])(-?\d+)\b", text)))
    ]
    given += ["%false = arith.constant false"] * ("%false" in text)
    given += ['%all = pto.pset_b32 "PAT_ALL" : !m'] * ("%all" in text)
    return f"{_ALIASES}func.func @kernel({parameters}) attributes {{{attributes}}} {{ {' '.join(given)}\n{text}"


def lowered(body, parameters=PARAMETERS, procedures="", attributes="", **options):
    """Lower a kernel and check its markers. Return the result, and the lowered text if there is any."""
    text = module_text(body, parameters, procedures, attributes)
    module = pipeline.parse(text)
    result = pipeline.lower(module, **options)

    marks = [(number, line.partition("// ")[2]) for number, line in enumerate(text.splitlines(), 1)]
    expected = [(number, word) for number, words in marks for word in words.split()]
    found = [(each.range.line, each.code) for each in result.diagnostics]
    assert sorted(found) == [mark for mark in expected if mark[1] != "note"], result.diagnostics
    noted = {note.range.line for each in result.diagnostics for note in each.notes}
    assert {number for number, word in expected if word == "note"} <= noted, result.diagnostics
    if not result.ok:
        return result, None
    printed = pipeline.render(module).text
    pipeline.parse(printed)
    return result, printed


def check(body, *arguments, **options):
    return lowered(body, *arguments, **options)[0]


def run_passes(passes, body, parameters=PARAMETERS, procedures=""):
    """A kernel's text after running some passes."""
    module = pipeline.parse(module_text(body, parameters, procedures))
    passmanager.PassManager.parse(f"builtin.module({passes})", module.context).run(module.operation)
    return pipeline.render(module).text


def assert_lines(text, pattern):
    """Each line of `pattern` must start a line of `text`, in order. `$name` is one SSA value throughout."""
    lines, names = iter(text.splitlines()), {}

    def expand(piece):
        if not piece.startswith("$"):
            return re.escape(piece)
        return re.escape(names[piece[1:]]) + r"\b" if piece[1:] in names else rf"(?P<{piece[1:]}>%[\w#-]+)"

    for wanted in textwrap.dedent(pattern).strip().splitlines():
        expression = re.compile(r"\s*" + "".join(map(expand, re.split(r"(\$\w+)", wanted.strip()))))
        match = next(filter(None, map(expression.match, lines)), None)
        assert match, f"no line {wanted.strip()!r}, with {names}, in\n{text}"
        names |= match.groupdict()


def outline(text):
    """The effects and vector ops of a text, with its regions: `vecscope { vlds vsts } barrier`."""
    words = []
    for line in text.strip().splitlines()[2:-2]:
        op = re.match(r"\s*(?:%[^=]*= )?(?:pto|scf)\.(?!yield|addptr|castptr)(\w+)", line)
        words += ["}"] * line.lstrip().startswith("}") + ([op[1]] if op else []) + ["{"] * line.endswith("{")
    return " ".join(words)
