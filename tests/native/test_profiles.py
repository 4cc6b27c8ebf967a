import re
from pathlib import Path

import pytest

from vpto_native.profiles import CHANGES, select_profile


@pytest.mark.parametrize(
    ("version", "profile", "note"),
    [
        ("0.49", "0.49", ""),
        ("0.60", "0.60", ""),
        ("0.60.dev3+g1a2b3c", "0.60", ""),
        ("ptoas 0.60", "0.60", ""),
        ("0.55", "0.55", "has not been tested"),
        ("0.61", "0.60", "is newer"),
        ("0.100", "0.60", "is newer"),
        ("1.0", "0.60", "is newer"),
        ("vmi 0.1.6", "0.60", ""),
        ("vmi 0.1.10", "0.60", "is newer"),
        ("vmi 0.49.0", "0.60", "is newer"),
        ("vmi 0.1.4", "0.55", "does not say"),
        ("vmi 0.1.2", "0.52", "does not say"),
    ],
)
def test_selection(version, profile, note):
    selection = select_profile(version)
    assert str(selection.profile) == profile
    assert note in selection.note
    assert bool(note) == bool(selection.note)


@pytest.mark.parametrize("version", ["", "latest", "60", "0.6", "0.48", "vmi", "0.60 0.49"])
def test_a_version_that_is_malformed_or_too_old_has_no_profile(version):
    with pytest.raises(ValueError, match=r"0\.49"):
        select_profile(version)


def test_the_passes_name_only_changes_that_exist():
    sources = "".join(path.read_text() for path in Path(__file__).parents[2].glob("native/lib/Transforms/*Ptoas*.cpp"))
    named = re.findall(r'(?:has\("|Adaptation::\w+, "|"since:|"before:)([\w-]+)"', sources)
    assert set(named) == CHANGES.keys() - {"no-tilelang"}
