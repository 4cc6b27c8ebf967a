// Rules for tiles, views and pointers.

#include "Rules.h"

#include "vpto/Dialect/Ops/Buffer.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::pto::rules {

static std::optional<size_t> getRank(Type type) {
  return TypeSwitch<Type, std::optional<size_t>>(type)
      .Case<TensorViewType, PartitionViewType, MemRefType>([](auto shaped) { return shaped.getShape().size(); })
      .Case([](TileBufType) { return 2; })
      .Default([](Type) { return std::nullopt; });
}

LogicalResult sameRank(Operation *op, Named first, Named second) {
  std::optional<size_t> firstRank = getRank(first.type()), secondRank = getRank(second.type());
  if (firstRank && secondRank && firstRank != secondRank)
    return op->emitOpError() << "cannot change the rank from " << *firstRank << " to " << *secondRank;
  return success();
}

LogicalResult sameMemory(Operation *op, Named first, Named second) {
  std::optional<AddressSpace> from = getAddressSpace(first.type()), to = getAddressSpace(second.type());
  if (from && to && from != to)
    return op->emitOpError() << "cannot change the memory, as from " << first.type() << " to " << second.type();
  return success();
}

LogicalResult pointerCast(CastPtrOp op) {
  if (isa<IntegerType>(op.getType()) && !isa<PtrType>(op.getInput().getType()))
    return op.emitOpError("gives an address only for a pointer");
  return success();
}

LogicalResult fieldType(Operation *op, Type type, ArrayRef<int64_t> path, Named value) {
  for (int64_t index : path) {
    auto parent = dyn_cast<StructType>(type);
    if (!parent || uint64_t(index) >= parent.getFields().size())
      return op->emitOpError() << "names field " << index << ", which " << type << " does not have";
    type = parent.getFields()[index];
  }
  if (value.type() != type)
    return op->emitOpError() << "needs " << value.name << " of type " << type << ", not " << value.type();
  return success();
}

//===- Tiles --------------------------------------------------------------===//

/// The rows and columns of one box of a boxed tile.
static std::pair<int64_t, int64_t> getBoxShape(TileBufType tile) {
  constexpr int64_t side = 16;
  if (tile.getFractalBytes() != 512)
    return {side, tile.getFractalBytes() == 1024 ? side : 2};
  int64_t perBlock = blockBytes / getByteWidth(tile.getElementType());
  return tile.getBoxLayout() == BoxLayout::RowMajor ? std::pair{side, perBlock} : std::pair{perBlock, side};
}

LogicalResult tileLayout(AllocTileOp op) {
  TileBufType tile = op.getType();
  int64_t bytes = getByteWidth(tile.getElementType());
  if (bytes == 0 || blockBytes % bytes != 0)
    return op.emitOpError() << "cannot lay out elements of " << tile.getElementType();

  if (tile.getBoxLayout() == BoxLayout::NoneBox) {
    bool byRows = tile.getBlockLayout() == BlockLayout::RowMajor;
    int64_t lineBytes = bytes * (byRows ? tile.getCols() : tile.getRows());
    if (lineBytes % blockBytes != 0)
      return op.emitOpError() << "needs each " << (byRows ? "row" : "column") << " to take a multiple of " << blockBytes
                              << " bytes, not " << lineBytes;
    return success();
  }

  auto [boxRows, boxCols] = getBoxShape(tile);
  bool anyRows = tile.getSpace() == AddressSpace::UB || tile.getFractalBytes() == 32 || tile.getRows() == 1;
  if (tile.getCols() % boxCols != 0 || (!anyRows && tile.getRows() % boxRows != 0))
    return op.emitOpError() << "cannot divide " << tile.getRows() << "x" << tile.getCols() << " into whole boxes of "
                            << boxRows << "x" << boxCols;
  return success();
}

LogicalResult validExtents(AllocTileOp op) {
  auto check = [&](StringRef name, Value given, int64_t stated) -> LogicalResult {
    if (ShapedType::isDynamic(stated) == bool(given))
      return success();
    return op.emitOpError() << "takes " << name << " if, and only if, it is dynamic in the tile's type";
  };
  return failure(failed(check("valid_row", op.getValidRow(), op.getType().getValidRows())) ||
                 failed(check("valid_col", op.getValidCol(), op.getType().getValidCols())));
}

//===- Views --------------------------------------------------------------===//

LogicalResult viewRank(MakeTensorViewOp op) {
  size_t rank = op.getType().getShape().size();
  if (op.getShape().size() != rank || op.getStrides().size() != rank)
    return op.emitOpError() << "needs an extent and a stride for each of " << rank << " dimensions";
  return success();
}

LogicalResult partitionBounds(PartitionViewOp op) {
  ArrayRef<int64_t> whole = op.getSource().getType().getShape(), part = op.getType().getShape();
  if (op.getOffsets().size() != whole.size() || op.getSizes().size() != whole.size())
    return op.emitOpError() << "needs an offset and a size for each of " << whole.size() << " dimensions";

  for (auto [axis, extent] : llvm::enumerate(whole)) {
    int64_t offset = getConstant(op.getOffsets()[axis]).value_or(0);
    std::optional<int64_t> size = getConstant(op.getSizes()[axis]);
    auto error = [&, axis = axis] { return op.emitOpError() << "in dimension " << axis << " "; };
    if (offset < 0)
      return error() << "starts at " << offset << ", before the view";
    if (!size)
      continue;
    if (*size < 1)
      return error() << "needs a size of 1 or more, not " << *size;
    if (ShapedType::isStatic(extent) && *size > extent - offset)
      return error() << "takes " << *size << " from " << offset << ", past the view's end at " << extent;
    if (part.size() == whole.size() && ShapedType::isStatic(part[axis]) && part[axis] != *size)
      return error() << "takes " << *size << ", but its result type says " << part[axis];
  }
  return success();
}

} // namespace mlir::pto::rules
