"""The classes of types are public, so a user can make a type that the language does not have."""

import pytest

from markers import check

TYPES = [
    'pto.ScalarType("zz")',
    'pto.MaskType("b7")',
    'pto.ptr(pto.ScalarType("zz"), pto.MemorySpace.UB)',
    "pto.PointerType(pto.f32, 5)",
    'pto.VectorType(pto.f32, "zz")',
]


@pytest.mark.parametrize("type_", TYPES)
def test_no_parameter_has_one(type_):
    check(f"""
        @pto.vkernel(op="a", advanced=True)
        def k(x: {type_}):  # error[parameter-annotation]
            pass
    """)


def test_no_value_has_one():
    check("""
        SCALAR, POINTER = pto.ScalarType("zz"), pto.PointerType(5, None)
        @pto.vkernel(op="a", advanced=True)
        def k(x: pto.Tile):
            a = SCALAR(1)  # error[element-type]
            b = pto.castptr(pto.i64(0), POINTER)  # error[type-mismatch]
    """)


@pytest.mark.parametrize("call", ['ScalarType("")', "ScalarType(5)", "WildcardType(5)", "TypeVariable([1])"])
def test_a_name_is_text(call):
    check(f"""
        @pto.vkernel(op="a", dtypes=[(pto.{call},)])  # error[evaluation] expected a name
        def k(x: pto.Tile):
            pass
    """)
