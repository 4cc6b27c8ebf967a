"""The `pto` dialect: a generated class for each op and enumeration, and constructors for its types and attributes."""

from vpto_native._mlir_libs._vpto import AlignType as AlignType
from vpto_native._mlir_libs._vpto import F4E1M2x2Type as F4E1M2x2Type
from vpto_native._mlir_libs._vpto import F4E2M1x2Type as F4E2M1x2Type
from vpto_native._mlir_libs._vpto import HiF8Type as HiF8Type
from vpto_native._mlir_libs._vpto import MaskType as MaskType
from vpto_native._mlir_libs._vpto import PartitionViewType as PartitionViewType
from vpto_native._mlir_libs._vpto import PtrType as PtrType
from vpto_native._mlir_libs._vpto import TensorViewType as TensorViewType
from vpto_native._mlir_libs._vpto import TileBufType as TileBufType
from vpto_native._mlir_libs._vpto import VRegType as VRegType
from vpto_native._mlir_libs._vpto import enum_attr as enum_attr
from vpto_native.ir import OpView

from . import _pto_ops_gen
from ._pto_enum_gen import *  # noqa: F403
from ._pto_ops_gen import *  # noqa: F403

OPS: dict[str, type[OpView]] = {
    member.OPERATION_NAME: member for member in vars(_pto_ops_gen).values() if hasattr(member, "OPERATION_NAME")
}
"""Each op's class, by its name in the IR."""
