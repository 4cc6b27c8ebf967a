import json
import textwrap

import pytest

TEMPLATE = """
import tilelang_dsl as pto
{head}
@pto.vkernel({options})
def {name}(src: pto.Tile, dst: pto.Tile):
    every = pto.make_mask(dst.element_type, pto.PAT.ALL)
    pto.vsts({call}(pto.vlds(src[0, 0:]), every), dst[0, 0:], every)
"""


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def write(self, name, text):
        (self.path / f"{name}.py").write_text(textwrap.dedent(text), encoding="utf-8")

    def template(self, name, options, call="pto.vabs", head=""):
        self.write(name, TEMPLATE.format(name=name, options=options, call=call, head=head))

    @staticmethod
    def flags(op, *operands):
        tile = {"kind": "tile", "dtype": "f32", "shape": [8, 64], "valid_shape": [8, None], "memory_space": "ub"}
        specs = [tile | operand if "kind" not in operand else operand for operand in operands or ({}, {})]
        return ["--target", "a5", "--op", op, "--operand-specs", json.dumps(specs)]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "Templates")
