import re
from pathlib import Path


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs" / "native.md").read_text(encoding="utf-8")
    [example] = re.findall(r"(?s)```python\n(.*?)```", page)
    names = {}
    exec(example, names)
    assert "pto.pset_b32" in names["text"].splitlines()[2]
