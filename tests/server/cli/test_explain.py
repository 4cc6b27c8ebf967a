from pathlib import Path

from vpto_frontend.rules import RULES

PAGE = Path(__file__).parents[3] / "docs" / "diagnostics.md"


def test_a_code_is_explained_with_examples(vpto):
    text = vpto("explain", "unknown-target").out
    assert text.startswith("error[unknown-target]: ")
    assert text.index("Wrong:") < text.index('"A5"') < text.index("Right:") < text.index('"a5"')


def test_every_code_is_listed(vpto):
    assert [line.split()[0] for line in vpto("explain").out.splitlines()] == list(RULES)


def test_a_misspelt_code_gets_the_nearest(vpto):
    assert vpto("explain", "sintax") == (2, "", "vpto-lsp: there is no code 'sintax'; did you mean `syntax`?\n")


def test_the_page_is_current(vpto):
    """To renew it: vpto-lsp explain --markdown > docs/diagnostics.md"""
    assert vpto("explain", "--markdown").out == PAGE.read_text(encoding="utf-8")
