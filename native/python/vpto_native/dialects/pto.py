"""The `pto` dialect: a generated class for each op and enumeration, and the classes of its types."""

from vpto_native._mlir_libs._vpto import AlignType as AlignType
from vpto_native._mlir_libs._vpto import MaskType as MaskType
from vpto_native._mlir_libs._vpto import PartitionViewType as PartitionViewType
from vpto_native._mlir_libs._vpto import PtrType as PtrType
from vpto_native._mlir_libs._vpto import TensorViewType as TensorViewType
from vpto_native._mlir_libs._vpto import TileBufType as TileBufType
from vpto_native._mlir_libs._vpto import VRegType as VRegType
from vpto_native.ir import OpView

from . import _pto_ops_gen
from ._pto_enum_gen import *  # noqa: F403
from ._pto_ops_gen import *  # noqa: F403

OPS: dict[str, type[OpView]] = {
    member.OPERATION_NAME: member for member in vars(_pto_ops_gen).values() if hasattr(member, "OPERATION_NAME")
}
"""Each op's class, by its name in the IR."""
