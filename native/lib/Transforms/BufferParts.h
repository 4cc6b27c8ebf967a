// The values that stand for a tile, a view or a memref once it is lowered.

#ifndef VPTO_LIB_TRANSFORMS_BUFFERPARTS_H
#define VPTO_LIB_TRANSFORMS_BUFFERPARTS_H

#include "vpto/Dialect/Types.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

inline bool isBuffer(Type type) { return isa<TileBufType, TensorViewType, PartitionViewType, BaseMemRefType>(type); }

/// False for a memref that strides cannot describe.
bool isLowerable(Type type);

/// What a buffer's type says of it. A tile has its valid shape as extents, and no strides.
struct Layout {
  PtrType pointer;
  SmallVector<int64_t, 5> extents, strides;
};

Layout getLayout(Type type);

/// One of the values that stand for another.
struct Part {
  /// The roles, as the lowered signature states them.
  static constexpr StringLiteral whole = "value", pointer = "pointer", extent = "extent", stride = "stride";

  Type type;
  StringRef role;
  std::optional<unsigned> axis = std::nullopt;
};

/// For a buffer: its pointer, then the extents and strides that its type leaves open.
SmallVector<Part> getParts(Type type);
SmallVector<Type> getPartTypes(TypeRange types);

/// The attributes of each part of each argument, which say what it is.
SmallVector<DictionaryAttr> markArguments(func::FuncOp kernel);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_BUFFERPARTS_H
