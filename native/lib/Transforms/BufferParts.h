// The 1:N type conversion of a buffer (a tile, view or memref) to a pointer, extents and strides.

#ifndef VPTO_LIB_TRANSFORMS_BUFFERPARTS_H
#define VPTO_LIB_TRANSFORMS_BUFFERPARTS_H

#include "vpto/Dialect/Types.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

inline bool isBuffer(Type type) { return isa<TileBufType, TensorViewType, PartitionViewType, BaseMemRefType>(type); }

/// Returns false for an unranked or non-strided memref.
bool isLowerable(Type type);

/// The static layout of a buffer type. A tile has its valid shape as extents, and no strides.
struct BufferLayout {
  PtrType pointer;
  SmallVector<int64_t, 5> extents, strides;
};

BufferLayout getLayout(Type type);

/// One of the values that a value is expanded into.
struct BufferPart {
  /// The values of the `vpto.role` argument attribute.
  static constexpr StringLiteral whole = "value", pointer = "pointer", extent = "extent", stride = "stride";

  Type type;
  StringRef role;
  std::optional<unsigned> axis = std::nullopt;
};

/// Expands a buffer type to its pointer, dynamic extents and dynamic strides. Any other type is a single part.
SmallVector<BufferPart> getParts(Type type);
SmallVector<Type> getPartTypes(TypeRange types);

/// Returns the argument attributes for the kernel's expanded signature.
SmallVector<DictionaryAttr> getLoweredArgAttrs(func::FuncOp kernel);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_BUFFERPARTS_H
