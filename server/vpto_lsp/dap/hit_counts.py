"""The hit condition of a breakpoint, such as `3`, `>= 3` or `% 2`."""

import operator
import re
from collections.abc import Callable

from vpto_lsp.dap.connection import RequestError

_TESTS: dict[str, Callable[[int, int], bool]] = {
    "": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "%": lambda hits, period: hits % period == 0,
}
_SYNTAX = re.compile(r"\s*([=!<>%]*)\s*([0-9]{1,18})\s*")


def parse_hit_condition(text: str) -> Callable[[int], bool]:
    """Return a test of the number of hits, which counts from 1."""
    found = _SYNTAX.fullmatch(text)
    if not found or found[1] not in _TESTS or (found[1] == "%" and not int(found[2])):
        raise RequestError(f"the hit count `{text.strip()}` is not valid: write, for example, `3`, `>= 3` or `% 2`")
    test, number = _TESTS[found[1]], int(found[2])
    return lambda hits: test(hits, number)
