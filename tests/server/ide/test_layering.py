"""The IDE's imports run one way: `queries`, then `features`, then `support`, then the state and the model."""

import re
from pathlib import Path

from vpto_lsp import ide

LAYERS = {"support": 1, "features": 2, "ptodsl": 2, "queries": 3}


def test_no_module_imports_a_higher_layer():
    root = Path(ide.__file__).parent
    imports = {
        (path.relative_to(root).with_suffix("").parts[0], imported)
        for path in root.rglob("*.py")
        for imported in re.findall(r"vpto_lsp\.ide(?:\.| import )(\w+)", path.read_text(encoding="utf-8"))
    }
    assert ("features", "support") in imports
    assert [(user, used) for user, used in imports if LAYERS.get(used, 0) > LAYERS.get(user, 0)] == []
