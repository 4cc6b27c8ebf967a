"""Whatever the source says, evaluation reaches no file, process, import or special attribute."""

import sys
from contextlib import contextmanager, suppress

import pytest

from sources import IMPORT, Sources, kernel
from vpto_frontend.analysis import analyse
from vpto_frontend.definitions.constraints import check_constraints
from vpto_frontend.definitions.model import UNKNOWN, Instance
from vpto_frontend.evaluation import Project
from vpto_frontend.evaluation.attributes import attribute, attribute_names
from vpto_frontend.evaluation.stdlib import BUILTINS, MODULES
from vpto_frontend.evaluation.values import Callee
from vpto_frontend.prelude import is_language_value
from vpto_frontend.syntax import Files

ESCAPE_ATTEMPTS = [
    "open('written', 'w')",
    "__import__('wave')",
    "eval('1')",
    "exec('import wave')",
    "compile('1', '', 'eval')",
    "os.system('exit')",
    "wave.open",
    "vars(pto)",
    "globals()",
    "().__class__",
    "pto.__dict__",
    "pto._importlib",
    "pto.f32.__reduce__()",
    "pto.get_lanes.__globals__",
    "pto.Pipe._member_map_",
    "pto.Pipe.mro()",
    "pto.verify_environment()",
    "(lambda: 0).__code__",
    "(x for x in ()).gi_frame",
    "getattr(1, '__cl' + 'ass__')",
    "hasattr(1, '__class__')",
    "'{0.__class__}'.format(1)",
    "'{x.__class__}'.format_map({'x': 1})",
    "str.format('{0.__class__}', 1)",
    "pto.Pipe.V.format_map({})",
    "type('T', (), {})",
    "type(pto)",
    "operator.attrgetter('__class__')(1)",
    "__builtins__",
]


@contextmanager
def audited():
    """Collect audit events, except for parsing and `id`. A hook cannot be removed, so it is disabled afterwards."""
    events, quiet = [], ("compile", "builtins.id")
    listening = [events]
    sys.addaudithook(lambda event, arguments: listening and event not in quiet and events.append((event, arguments)))
    try:
        yield events
    finally:
        listening.clear()


def test_attempts_to_escape_the_sandbox_are_unknown():
    def evaluate(expression):
        constraint = kernel("k", options=f"constraints=[lambda: {expression}]")
        sources = Sources(f"{IMPORT}import operator, os, wave\nR = {expression}\n{constraint}")
        return sources.module().lookup("R"), check_constraints(sources.kernels()["k"], Instance()).outcome

    evaluate("pto.Pipe, pto.get_lanes, pto.vadd")  # The library loads its own parts on first use.
    with audited() as events:
        results = {expression: evaluate(expression) for expression in ESCAPE_ATTEMPTS}
    assert results == dict.fromkeys(ESCAPE_ATTEMPTS, (UNKNOWN, "unknown"))
    assert events == []


def read(owner, name):
    with suppress(ValueError):  # A property may raise.
        return attribute(owner, name)


def test_no_chain_of_attributes_leads_to_foreign_code():
    library = Sources(IMPORT).module().lookup("pto")
    level = [library, "", 1, 1.0, (), [], {}, set(), range(1), None, *BUILTINS.values()]
    level += [value for members in MODULES.values() for value in members.values()]
    reached = {}
    for _ in range(3):
        values = (read(owner, name) for owner in level for name in {*dir(owner), *attribute_names(owner)})
        level = [reached.setdefault(id(value), value) for value in values if id(value) not in reached]
    functions = [value for value in reached.values() if callable(value) and not isinstance(value, Callee)]
    assert len(functions) > 40
    # An op definition raises if it is called outside a kernel, and the evaluator never calls it.
    assert {type(each).__name__ for each in functions if not is_language_value(each)} <= {"Op"}


@pytest.mark.parametrize("effect", ["open({!r}, 'w').close()", "import pathlib; pathlib.Path({!r}).touch()"])
def test_a_file_with_side_effects_and_an_endless_loop_does_neither(tmp_path, capsys, effect):
    trace, file = tmp_path / "trace", tmp_path / "kernels.py"
    file.write_text(f"{IMPORT}{effect.format(str(trace))}\nprint('hello')\nwhile True:\n    pass\n{kernel('after')}")
    module = Project(Files()).module(str(file))
    assert [each.definition.name for each in module.declarations] == ["after"]
    assert [(diagnostic.code, diagnostic.severity) for diagnostic in module.diagnostics] == [("limit", "warning")]
    assert (trace.exists(), capsys.readouterr().out) == (False, "")


def test_kernel_analysis_stays_inside_the_sandbox():
    def checked(expression):
        sources = Sources(f"{IMPORT}import operator, os, wave\n{kernel('k', f'r = {expression}')}")
        return analyse(sources.kernels()["k"], Instance())

    expressions = [*ESCAPE_ATTEMPTS, "pto._importlib.import_module('wave')", "pto.__loader__.get_data('a')"]
    checked("pto.Pipe.V, pto.get_lanes, pto.verify_environment, pto.vadd()")
    with audited() as events:
        assert [expression for expression in expressions if checked(expression).complete] == []
    assert events == []
