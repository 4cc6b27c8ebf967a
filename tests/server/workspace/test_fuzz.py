"""Fuzzes instances and settings."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fuzzing import fuzz
from markers import PATH, workspace_of
from vpto_frontend.definitions import OPERAND_TYPES, InstanceError
from vpto_frontend.rules import RULES
from vpto_frontend.search import format_instance
from vpto_lsp.workspace.settings import Settings, overlay
from vpto_native.pipeline import parse

KERNEL = """
    @pto.vkernel(ops=["a", "b"], constraints=[lambda x, count=1: x.rank == 2 and count != 7], advanced=True)
    def demo(x: pto.Tile, y: pto.Tile):
        live = pto.make_mask(y.element_type, pto.PAT.ALL)
        scratch = pto.Tile(x.shape, x.element_type, x.memory_space)
        if pto.constexpr(y.pad_value != pto.PadValue.NULL):
            pto.vsts(pto.vbr(y.pad_value.eval()), scratch[0, 0:], live)
        for row in range(0, y.valid_shape[0] * x.shape[1], pto.get_op_attr("count", 1)):
            v = pto.vmuls(pto.vlds(x[row, 0:]), pto.get_op_attr("gain", 2), live)
            pto.vsts(v, y[row, 0:], pto.vcmp(v, v, live, pto.get_op_attr("test", "eq")))
"""

words = st.text(st.characters(codec=None), max_size=6)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)


def mostly(sensible):
    return st.integers(0, 11).flatmap(lambda roll: anything if roll == 11 else sensible)


def table(**fields):
    return mostly(st.fixed_dictionaries({}, optional={name: mostly(values) for name, values in fields.items()}))


extents = st.sampled_from([16, 128, 1, 3, 2**31 - 1])
config = table(
    b_layout=st.sampled_from(["row_major", "col_major"]),
    s_layout=st.sampled_from(["none_box", "row_major"]),
    s_fractal_size=st.integers(),
    pad_value=st.sampled_from(["zero", "max", "0x7FC0000100000000"]) | st.integers(0, 2**64),
    compact_mode=st.integers(0, 3),
)
tile = st.fixed_dictionaries(
    {"shape": mostly(st.lists(extents, min_size=2, max_size=2))},
    optional={
        "valid_shape": mostly(st.lists(st.none() | extents, min_size=2, max_size=2)),
        "memory_space": mostly(st.sampled_from(["ub", "mat"])),
        "config": config,
    },
)
instances = table(
    op=st.sampled_from(["a", "b"]),
    dtypes=st.sampled_from(list(OPERAND_TYPES)).flatmap(lambda name: st.sampled_from([[name, name], [name, None]])),
    tiles=table(x=tile, y=tile),
    context_attrs=table(
        count=st.integers(), gain=st.floats() | st.integers(), test=words, x_shape=anything, x=anything
    ),
)


@fuzz(60)
@given(instances)
def test_an_instance_is_rejected_or_has_errors_or_has_ir_that_parses(data):
    [kernel] = workspace_of(KERNEL).kernels(PATH)
    try:
        compilation = kernel.compile(data)
    except InstanceError as error:
        assert str(error)  # noqa: PT017
        return
    assert format_instance(compilation.instance)
    if not compilation.errors:
        for stage in ("authoring", "lowered"):
            parse(compilation.render(stage).text)


patterns = st.lists(mostly(st.text("ab*?[]!\\/-^#. \0\n", max_size=8)), max_size=3)
levels = mostly(st.sampled_from(["error", "hint", "off"]))


@fuzz(60)
@given(
    table(
        exclude=patterns,
        severity=st.dictionaries(st.sampled_from(list(RULES)) | words, levels, max_size=3),
        ptoas=words,
        **{"import-roots": patterns},
    )
)
def test_settings_are_applied_or_reported(options):
    assert overlay(Settings(Path("/nowhere")), options, "test").excludes(PATH) in (True, False)
    workspace = workspace_of("from sibling import fence\n@pto.vkernel(op='a')\ndef demo():\n    pto.vabss()\n")
    errors = workspace.configure(options)
    assert all("\n" not in error for error in errors)
    level = workspace.settings(PATH).severity.get("unknown-op", "error")
    assert [diagnostic.severity for diagnostic in workspace.diagnostics(PATH)] == [level] * (level != "off")
