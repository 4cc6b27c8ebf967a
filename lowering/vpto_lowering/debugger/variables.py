"""The scopes of a stack frame, and the expressions that are evaluated in it."""

from collections.abc import Mapping
from typing import Any

from vpto_lowering.debugger.model import ExpressionError, Place, Scope, Variable

__all__ = ["ExpressionError", "Inspector", "Place", "Scope", "Variable"]


class Inspector:
    """Reads the variables of a debuggee at any of its stops. `frame` indexes `debuggee.frames(core)`.

    `kernel` is the `for_debugger` kernel that runs. `expected` has the expected outputs of a comparison.
    """

    def __init__(
        self,
        debuggee: Any,
        kernel: Any,
        expected: Mapping[str, Any] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> None:
        self._debuggee, self._kernel = debuggee, kernel

    def scopes(self, core: Any, frame: int) -> list[Scope]:
        raise NotImplementedError

    def check(self, text: str) -> None:
        """Raise `ExpressionError` if the text is not an expression, such as when a breakpoint is set."""
        raise NotImplementedError

    def check_log_message(self, text: str) -> None:
        raise NotImplementedError

    def evaluate(self, text: str, core: Any, frame: int = 0) -> Variable:
        """Evaluate a watch, a hover or a line of the debug console. Raises `ExpressionError`."""
        raise NotImplementedError

    def test(self, text: str, core: Any, frame: int = 0) -> bool:
        """Evaluate a breakpoint's condition. Raises `ExpressionError`."""
        raise NotImplementedError

    def format_log_message(self, text: str, core: Any, frame: int = 0) -> str:
        """Replace each `{expression}` with its value, or with its error."""
        raise NotImplementedError

    def completions(self, text: str, core: Any, frame: int = 0) -> list[str]:
        """Return the names that can complete the last word of `text`, which ends at the cursor."""
        raise NotImplementedError
