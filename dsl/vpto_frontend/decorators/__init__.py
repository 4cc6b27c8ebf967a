"""Checks the arguments of the kernel decorators and `inline_proc`, and builds the definition that they declare."""

from vpto_frontend.decorators.declare import KEYWORDS, declare_kernel, declare_procedure
from vpto_frontend.decorators.schemas import is_schema

__all__ = ["KEYWORDS", "declare_kernel", "declare_procedure", "is_schema"]
