import copy

import pytest

import tilelang_dsl as pto

T = pto.TypeVar("T")


def kernel(name, **options):
    @pto.vkernel(name=name, **{"op": "pick", "dtypes": [(T, T)]} | options)
    def body(src: pto.Tile, dst: pto.Tile):
        return

    return body


def select(*kernels, op="pick", dtypes=(pto.f32, pto.f32), attributes=None, **options):
    return pto.select_kernel("a5", op, dtypes, attributes, pto.KernelRegistry(kernels), **options)


def tiles(**fields):
    return dict.fromkeys(("src", "dst"), {"shape": (8, 64), "memory_space": "ub"} | fields)


@pytest.mark.parametrize(
    ("signature", "accepted", "rejected"),
    [
        ((T, T), (pto.i8, pto.i8), (pto.i8, pto.ui8)),
        ((pto.AnyFloat, pto.AnyFloat), (pto.f16, pto.bf16), (pto.f16, pto.i16)),
        ((pto.AnyInt, pto.f32), (pto.ui64, pto.f32), (pto.f32, pto.f32)),
        ((pto.AnyType, pto.AnyType), (pto.hif8, pto.i32), (pto.mask_b8, pto.i32)),
    ],
    ids=str,
)
def test_signatures(signature, accepted, rejected):
    generic = kernel("generic", dtypes=[signature])
    assert select(generic, dtypes=accepted).dtype_signature == accepted
    with pytest.raises(LookupError, match="no dtype signature matched"):
        select(generic, dtypes=rejected)


def test_decorated_kernels_join_the_default_registry():
    declared = kernel("alone", op="selection.default", dtypes=[(pto.f32, pto.f32)])
    assert pto.select_kernel("a5", "selection.default", [pto.f32, pto.f32]) is declared
    with pytest.raises(LookupError):
        select(op="selection.default")


def test_a_schema_is_selected_whole_or_by_its_name():
    schema = "pto.tmov ins(src) -> outs(dst)"
    assert [select(kernel("move", op=schema), op=op).op for op in (schema, "pto.tmov")] == [schema, schema]


def test_the_report_says_why_each_candidate_lost():
    def long_enough(k):
        return k > 64

    report = select(
        kernel("other", op="elsewhere"),
        kernel("integers", dtypes=[(pto.i32, pto.i32)]),
        kernel("short", constraints=[lambda: True, long_enough], priority=9),
        kernel("broken", constraints=[lambda k: k / 0], priority=9),
        kernel("fallback"),
        kernel("best", priority=5).specialize(**tiles()),
        attributes={"k": 64},
        return_metadata=True,
    )
    integers, short, broken, fallback, best = report.candidates
    assert (report.ok, report.final_status, report.selected.name) == (True, "selected", "best")
    assert report.context_attrs == {"k": 64}
    assert (integers.status, integers.matched_dtype_signature) == ("dtype_mismatch", None)
    assert (short.status, short.failed_constraint_index) == ("constraint_failed", 1)
    assert short.failed_constraint_name.endswith("long_enough")
    assert short.failed_constraint_location == f"{__file__}:{long_enough.__code__.co_firstlineno}"
    assert (broken.status, broken.error_type) == ("constraint_error", "ZeroDivisionError")
    assert (fallback.status, fallback.mlir_text) == ("priority_shadowed", None)
    assert "specialize()" in fallback.mlir_error
    assert best.mlir_text == report.selected.mlir_text()


def test_a_tie_is_an_error():
    twins = kernel("first"), kernel("second")
    with pytest.raises(LookupError, match="first, second"):
        select(*twins)
    report = select(*twins, return_metadata=True, include_mlir=False)
    assert (report.ok, report.final_status) == (False, "priority_tie")
    assert [(each.status, each.mlir_error) for each in report.candidates] == [("priority_tie", None)] * 2


def test_a_constraint_that_raises_is_not_passed_over():
    with pytest.raises(TypeError, match="'k' is neither a parameter"):
        select(kernel("needs_k", constraints=[lambda k: k]), kernel("fallback"))


def test_constraints_are_tried_again_with_the_tiles():
    selected = select(kernel("wide", constraints=[lambda src: src.shape[1] >= 64]))
    assert "@wide" in selected.specialize(**tiles()).mlir_text()
    with pytest.raises(LookupError, match="constraint 0 for kernel 'wide'"):
        selected.specialize(**tiles(shape=(8, 32))).mlir_text()


@pytest.mark.parametrize(
    ("constraint", "accepted", "rejected"),
    [
        (pto.static_shape, {}, {"valid_shape": (None, 64)}),
        (pto.requires_ub_memory, {}, {"memory_space": "mat"}),
        (pto.tensor_rank(1), {"shape": (64,)}, {}),
        (pto.k_dim_aligned_64, {}, {"valid_shape": (8, 40)}),
        (pto.continuous_memory, {"valid_shape": (3, 64)}, {"valid_shape": (8, 40)}),
        (pto.Not(pto.tensor_rank(1)), {}, {"shape": (64,)}),
        (pto.AnyOf(pto.tensor_rank(1), lambda src_rows: src_rows == 8), {}, {"shape": (4, 64)}),
        (pto.AllOf(pto.static_shape, lambda dst: dst.shape[0] == 8), {}, {"shape": (4, 64)}),
    ],
    ids=str,
)
def test_predefined_constraints(constraint, accepted, rejected):
    guarded = kernel("guarded", constraints=[constraint])
    assert select(guarded).name == select(guarded.specialize(**tiles(**accepted))).name == "guarded"
    with pytest.raises(LookupError):
        select(guarded.specialize(**tiles(**rejected)))


def test_binding_changes_no_descriptor():
    generic = kernel("generic")
    bound = select(generic).specialize(**tiles())
    assert (generic.specializations, generic.instance.dtypes) == ((), ())
    assert bound == bound.specialize() != generic
    assert len({bound, bound.specialize(), generic}) == 2


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("a3", "pick", ()), ValueError),
        ((5, "pick", ()), TypeError),
        (("a5", "", ()), TypeError),
        (("a5", "pick", pto.f32), TypeError),
        (("a5", "pick", (pto.AnyFloat,)), TypeError),
        (("a5", "pick", (), 3), TypeError),
        (("a5", "pick", (), None, []), TypeError),
    ],
    ids=str,
)
def test_bad_requests(arguments, error):
    with pytest.raises(error):
        pto.select_kernel(*arguments)


@pytest.mark.parametrize(
    "constraint",
    [
        lambda src: src.shape == (8, 64),
        lambda src: src.shape[-2:] == (8, 64),
        lambda src, dst: src.shape == dst.valid_shape,
    ],
)
def test_a_whole_shape_is_compared_once_it_is_known(constraint):
    selected = select(kernel("whole", constraints=[constraint]))
    assert "func.func" in selected.specialize(**tiles()).mlir_text()
    with pytest.raises(LookupError):
        selected.specialize(**tiles(shape=(8, 128), valid_shape=(8, 100))).mlir_text()


def test_constraint_arguments_are_the_languages_constants_or_plain_values():
    def constraint(src, src_memory_space):
        return src.config.pad_value is pto.PadValue.MAX and f"{src_memory_space}" == "ub"

    specialized = kernel("padded", constraints=[constraint]).specialize(**tiles(config={"pad": "max"}))
    assert select(specialized).name == "padded"


def test_what_holds_kernels_or_their_ir_can_be_copied():
    specialized = select(kernel("copied")).specialize(**tiles())
    table = {"kernel": specialized, "ir": specialized.mlir_module()}
    copied = copy.deepcopy(table)
    assert copied == table
    assert "@copied" in str(copied["ir"].module)


def test_a_tie_says_where_each_kernel_is():
    with pytest.raises(LookupError, match=r"first, second(\n  .*test_selection.py:\d+: body){2}$"):
        select(kernel("first"), kernel("second"))
