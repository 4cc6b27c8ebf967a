#include "vpto/Dialect/Types.h"
#include "vpto/Bridge.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir::pto;

namespace vpto {

MlirTypeID getTypeId(TypeKind kind) {
  const mlir::TypeID ids[] = {VRegType::getTypeID(),   MaskType::getTypeID(),       AlignType::getTypeID(),
                              PtrType::getTypeID(),    TensorViewType::getTypeID(), PartitionViewType::getTypeID(),
                              TileBufType::getTypeID()};
  return wrap(ids[static_cast<size_t>(kind)]);
}

static TypeFields::Shape toShape(llvm::ArrayRef<int64_t> extents) {
  TypeFields::Shape shape;
  for (int64_t extent : extents)
    shape.push_back(mlir::ShapedType::isDynamic(extent) ? std::nullopt : std::optional(extent));
  return shape;
}

TypeFields getFields(MlirType type) {
  TypeFields fields;
  fields.elementType = wrap(getElementType(unwrap(type)));
  fields.space = static_cast<uint32_t>(getAddressSpace(unwrap(type)).value_or(AddressSpace::GM));
  llvm::TypeSwitch<mlir::Type>(unwrap(type))
      .Case([&](VRegType vector) { fields.lanes = vector.getLanes(); })
      .Case([&](MaskType mask) { fields.laneBits = mask.getLaneBits(); })
      .Case<TensorViewType, PartitionViewType>([&](auto view) { fields.shape = toShape(view.getShape()); })
      .Case([&](TileBufType tile) {
        fields.shape = toShape({tile.getRows(), tile.getCols()});
        fields.validShape = toShape({tile.getValidRows(), tile.getValidCols()});
        fields.blockLayout = static_cast<uint32_t>(tile.getBlockLayout());
        fields.boxLayout = static_cast<uint32_t>(tile.getBoxLayout());
        fields.fractalBytes = tile.getFractalBytes();
        fields.pad = static_cast<uint32_t>(tile.getPad());
      });
  return fields;
}

} // namespace vpto
