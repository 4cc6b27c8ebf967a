from vpto_lsp.ide.support.name_resolution import parse_expression


def test_an_expression_that_python_frowns_on_leaves_the_log_clean(recwarn):
    assert parse_expression("1if x else 2") is not None
    assert not recwarn.list
