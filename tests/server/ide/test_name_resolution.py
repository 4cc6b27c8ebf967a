from vpto_lsp.ide.support.name_resolution import parse_expression


def test_parsing_an_expression_emits_no_syntax_warning(recwarn):
    assert parse_expression("1if x else 2") is not None
    assert not recwarn.list
