#include "vpto/Dialect/Types.h"
#include "vpto/Bridge.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir::pto;

namespace vpto {

MlirTypeID getTypeId(TypeKind kind) {
  const mlir::TypeID ids[] = {VRegType::getTypeID(),    MaskType::getTypeID(),       AlignType::getTypeID(),
                              PtrType::getTypeID(),     TensorViewType::getTypeID(), PartitionViewType::getTypeID(),
                              TileBufType::getTypeID(), HiF8Type::getTypeID(),       F4E1M2x2Type::getTypeID(),
                              F4E2M1x2Type::getTypeID()};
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
        fields.compact = static_cast<uint32_t>(tile.getCompact());
      });
  return fields;
}

static llvm::SmallVector<int64_t> toExtents(const TypeFields::Shape &shape) {
  llvm::SmallVector<int64_t> extents;
  for (std::optional<int64_t> extent : shape)
    extents.push_back(extent.value_or(mlir::ShapedType::kDynamic));
  return extents;
}

static mlir::Type buildType(mlir::MLIRContext *context, TypeKind kind, const TypeFields &fields) {
  auto emitError = [&] { return mlir::emitError(mlir::UnknownLoc::get(context)); };
  mlir::Type element = unwrap(fields.elementType);
  llvm::SmallVector<int64_t> shape = toExtents(fields.shape), valid = toExtents(fields.validShape);
  auto space = symbolizeAddressSpace(fields.space);
  auto blockLayout = symbolizeBlockLayout(fields.blockLayout);
  auto boxLayout = symbolizeBoxLayout(fields.boxLayout);
  auto pad = symbolizePadValue(fields.pad);
  auto compact = symbolizeCompactMode(fields.compact);
  if (!space || !blockLayout || !boxLayout || !pad || !compact) {
    emitError() << "an enum parameter is out of range";
    return {};
  }
  switch (kind) {
  case TypeKind::VReg:
    return VRegType::getChecked(emitError, context, fields.lanes, element);
  case TypeKind::Mask:
    return MaskType::getChecked(emitError, context, static_cast<unsigned>(fields.laneBits));
  case TypeKind::Align:
    return AlignType::get(context);
  case TypeKind::Ptr:
    return PtrType::get(element, *space);
  case TypeKind::TensorView:
    return TensorViewType::get(context, shape, element);
  case TypeKind::PartitionView:
    return PartitionViewType::get(context, shape, element);
  case TypeKind::TileBuf:
    if (shape.size() != 2 || valid.size() != 2) {
      emitError() << "a tile has two dimensions";
      return {};
    }
    return TileBufType::getChecked(emitError, context, *space, shape[0], shape[1], element, valid[0], valid[1],
                                   getEffectiveLayout(*space, *blockLayout), *boxLayout, fields.fractalBytes, *pad,
                                   *compact);
  case TypeKind::HiF8:
    return HiF8Type::get(context);
  case TypeKind::F4E1M2x2:
    return F4E1M2x2Type::get(context);
  case TypeKind::F4E2M1x2:
    return F4E2M1x2Type::get(context);
  }
  llvm_unreachable("unknown TypeKind");
}

MlirType getType(MlirContext context, TypeKind kind, const TypeFields &fields) {
  unwrap(context)->loadDialect<PTODialect>();
  return wrap(buildType(unwrap(context), kind, fields));
}

template <typename First, typename... Rest>
static mlir::Attribute buildEnumAttr(mlir::MLIRContext *context, llvm::StringRef mnemonic, llvm::StringRef keyword) {
  if (mnemonic == First::getMnemonic())
    if (auto value = symbolizeEnum<decltype(First().getValue())>(keyword))
      return First::get(context, *value);
  if constexpr (sizeof...(Rest) > 0)
    return buildEnumAttr<Rest...>(context, mnemonic, keyword);
  return {};
}

MlirAttribute getEnumAttr(MlirContext context, std::string_view mnemonic, std::string_view keyword) {
  unwrap(context)->loadDialect<PTODialect>();
  return wrap(buildEnumAttr<
#define GET_ATTRDEF_LIST
#include "vpto/Dialect/Attributes.cpp.inc"
              >(unwrap(context), mnemonic, keyword));
}

} // namespace vpto
