"""The reference explains every option and gives every unit."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from vpto_frontend import language
from vpto_frontend.ops import OPS, EnumOption, diagram_of, meaning_of
from vpto_frontend.ops.diagrams import DIAGRAMS
from vpto_frontend.ops.meanings import ENUM_MEANINGS, STRING_MEANINGS

ROOT = Path(__file__).parents[3]
PARAMS = [(op.name, param) for op in OPS.values() for overload in op.overloads for param in overload.params]


def test_the_diagrams_are_what_the_simulator_does():
    generator = runpy.run_path(str(ROOT / "scripts/generate_diagrams.py"))
    assert generator["OUTPUT"].read_text() == generator["generate"](), "run scripts/generate"


def test_each_diagram_is_shown():
    shown = {meaning_of(topic, word).diagram for topic, words in ENUM_MEANINGS.items() for word in words}
    assert set(DIAGRAMS.values()) <= shown | set(map(diagram_of, OPS))


@pytest.mark.parametrize("name", ENUM_MEANINGS)
def test_each_member_has_a_meaning(name):
    assert ENUM_MEANINGS[name].keys() == {member.value for member in getattr(language, name)}


def test_each_string_option_has_a_meaning():
    parts = [part for name, param in PARAMS if name != "section" for part in param.constraint.parts()]
    options = {part.topic: set(part.words) for part in parts if isinstance(part, EnumOption) and not part.options}
    assert options == {topic: set(meanings) for topic, meanings in STRING_MEANINGS.items()}


def test_each_stride_gap_offset_and_length_has_a_unit():
    measured = [
        (name, param)
        for name, param in PARAMS
        if re.search("stride|gap|offset|len_|start_", param.name + param.constraint.text()) and param.name != "layout"
    ]
    unit = re.compile(r"\bin (bytes|(written )?elements|rows|fractals|(32-byte )?blocks|units of \d+ bytes)")
    assert len(measured) > 50
    assert [(name, param.name) for name, param in measured if not unit.search(param.doc)] == []


def test_the_meanings_are_not_loaded_at_start_up():
    script = "import sys, vpto_lsp.ide.features.hover, vpto_lsp.ide.features.completion; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "vpto_lsp.ide.support.option_docs" in loaded
    assert not {"vpto_frontend.ops.meanings", "vpto_frontend.ops.diagrams"} & set(loaded)
