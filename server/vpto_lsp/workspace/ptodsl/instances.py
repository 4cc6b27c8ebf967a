"""The instance of a PTODSL kernel: the values of its `const_expr` parameters, as `{"constants": {...}}`."""

import json
from collections.abc import Mapping

from vpto_frontend.definitions import InstanceError
from vpto_lowering.ptodsl.model import Constants

_EXAMPLE = '`{"constants": {"BLOCK": 128}}`'


def read_constants(instance: object) -> Constants:
    """Read an instance from JSON text, or from its parsed form. Raises `InstanceError`."""
    try:
        data = json.loads(instance) if isinstance(instance, str) else instance
    except (ValueError, RecursionError) as error:
        raise InstanceError(f"it is not JSON: {error}") from None
    constants = data.get("constants", {}) if isinstance(data, Mapping) and data.keys() <= {"constants"} else None
    if not isinstance(constants, Mapping):
        raise InstanceError(f"the instance of a PTODSL kernel has only its `const_expr` values, as in {_EXAMPLE}")
    return dict(constants)


def format_constants(constants: Constants) -> str:
    return ", ".join(f"{name}={value}" for name, value in constants.items()) or "no constants"
