import pytest

from small_kernels import check

IS_LATER = "%later = arith.cmpi sgt, %k, %c0 : index"
HAS_NEXT = "%next = arith.addi %k, %c1 : index\n%more = arith.cmpi slt, %next, %n : index"
AT = "%at{0} = arith.cmpi eq, %k, %c{0} : index\nscf.if %at{0} {{"
TURN = "%turn = arith.remsi %k, %c2 : index"
PRIMED, DRAINED = "set V S 0\nset V S 1\n", "wait V S 0\nwait V S 1"


def dynamic(kind, event):
    return f"pto.{kind}_flag_dyn[<PIPE_V>, <PIPE_S>, {event}]"


@pytest.mark.parametrize(
    "body",
    [
        "wait MTE2 V 0  // unset-flag",
        "set MTE2 V 0  // unawaited-flag",
        "set MTE2 V 1  // note\nwait MTE2 V 0  // unset-flag",
        "set V MTE2 0  // note\nwait MTE2 V 0  // unset-flag",
        "set V S 0  // note\nwait V S 0\nwait V S 0  // unset-flag",
        "set V S 0\nwait V S 0  // note\nset V S 0  // unawaited-flag",
        "for %k < %n {\nwait V MTE2 0  // unset-flag\nset V MTE2 0  // note\n}",
        "set V MTE2 0\nfor %k < %n {\nwait V MTE2 0\nset V MTE2 0  // unawaited-flag\n}",
        "set V S 0  // note\nfor %k < %n {\nwait V S 0  // unbalanced-flag\n}",
        "for %k < %c4 {\nset V S 0  // unbalanced-flag\n}\nwait V S 0  // note",
        "scf.if %p {\nset V S 0  // unbalanced-flag\n}\nwait V S 0  // note",
        "set V S 0  // note\nscf.if %p {\n} else {\nwait V S 0  // unbalanced-flag\n}",
        "set V S 0  // note\nset V S 0  // flag-set-twice\nwait V S 0\nwait V S 0",
        "for %k < %n {\nset V S 0  // flag-set-twice\n}\nfor %k < %n {\nwait V S 0\n}",
        "set V S 0  // note\nfor %k < %n {\nset V S 0  // flag-set-twice\nwait V S 0\n}\nwait V S 0",
        (
            "scf.if %p {\n} else {\nset V S 0\n}\nset V S 0  // flag-set-twice\nwait V S 0\n"
            "scf.if %p {\n} else {\nwait V S 0\n}"
        ),
        f"for %k < %c1000 {{\n{AT.format(700)}\nset V S 0\n}}\n{AT.format(300)}\nwait V S 0  // unset-flag\n}}\n}}",
        f"set V S 0\nfor %k < %n {{\n{TURN}\n{dynamic('wait', '%turn')}  // unset-flag\n{dynamic('set', '%turn')}\n}}\n"
        + DRAINED,
        # The first iteration waits, and only the later ones set.
        f"for %k < %n {{\nwait V S 0  // unset-flag\n{IS_LATER}\nscf.if %later {{\nset V S 0  // note\n}}\n}}",
    ],
)
def test_unbalanced_flags(body):
    result = check(body)
    assert result.ok
    assert [each.severity for each in result.diagnostics] == ["warning"]


@pytest.mark.parametrize(
    "body",
    [
        "set MTE2 V 0\nwait MTE2 V 0",
        "set V MTE2 0\nfor %k < %n {\nwait V MTE2 0\nset V MTE2 0\n}\nwait V MTE2 0",
        "set V S 0\nscf.if %p {\nwait V S 0\n} else {\nwait V S 0\n}",
        "scf.if %p {\nset V S 0\n}\nbarrier V\nscf.if %p {\nwait V S 0\n}",
        # A prologue that is too long for the shortest loops.
        f"set V S 0\nfor %k < %n {{\nwait V S 0\n{HAS_NEXT}\nscf.if %more {{\nset V S 0\n}}\n}}",
        f"for %k < %c1000 {{\n{AT.format(300)}\nset V S 0\n}}\n{AT.format(700)}\nwait V S 0\n}}\n}}",
        f"{PRIMED}for %k < %n {{\n{TURN}\n{dynamic('wait', '%turn')}\n{dynamic('set', '%turn')}\n}}\n{DRAINED}",
        f"set V S 0\n{dynamic('wait', '%n')}",
        "set V S 0\nfor %k < %c1 {\nwait V S 0\n}",
        f"for %k < %n {{\n{IS_LATER}\nscf.if %later {{\nwait V S 0\n}}\nset V S 0\n}}\nwait V S 0",
        "scf.if %false {\nwait V S 0\n}",
    ],
)
def test_flags_that_may_be_balanced(body):
    assert check(body).diagnostics == ()


def test_the_fix_inserts_the_missing_set_or_wait():
    (unset,) = check("wait MTE2 V 3  // unset-flag").diagnostics
    assert unset.insertion == (unset.range, False, ("pto.set_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID3)",))
    (unawaited,) = check("set MTE2 V 3  // unawaited-flag").diagnostics
    assert unawaited.insertion == (unawaited.range, True, ("pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID3)",))


def test_the_warnings_can_be_turned_off():
    assert check("wait MTE2 V 0", hazards=False).diagnostics == ()
