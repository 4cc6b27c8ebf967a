#include "BufferParts.h"

#include "vpto/Analysis/LoweringAttrs.h"

namespace mlir::pto {

// MLIR computes identity-layout strides through affine expressions, which is slow. Every tile has that layout.
static SmallVector<int64_t, 5> getStrides(MemRefType memref) {
  if (!memref.getLayout().isIdentity())
    return llvm::to_vector<5>(memref.getStridesAndOffset().first);
  SmallVector<int64_t, 5> strides;
  int64_t inner = 1;
  for (int64_t extent : llvm::reverse(memref.getShape())) {
    strides.insert(strides.begin(), inner);
    bool isDynamicStride = ShapedType::isDynamic(inner) || ShapedType::isDynamic(extent);
    inner = isDynamicStride ? ShapedType::kDynamic : saturatingMul(inner, extent);
  }
  return strides;
}

bool isLowerable(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? memref.getLayout().isIdentity() || memref.isStrided() : !isa<BaseMemRefType>(type);
}

BufferLayout getLayout(Type type) {
  BufferLayout layout{PtrType::get(getElementType(type), getAddressSpace(type).value_or(AddressSpace::GM)), {}, {}};
  TypeSwitch<Type>(type)
      .Case([&](TileBufType tile) { layout.extents = {tile.getValidRows(), tile.getValidCols()}; })
      .Case<TensorViewType, PartitionViewType>([&](auto view) {
        llvm::append_range(layout.extents, view.getShape());
        layout.strides.assign(layout.extents.size(), ShapedType::kDynamic);
      })
      .Case([&](MemRefType memref) {
        llvm::append_range(layout.extents, memref.getShape());
        layout.strides = getStrides(memref);
      });
  return layout;
}

SmallVector<BufferPart> getParts(Type type) {
  if (!isBuffer(type))
    return {{type, BufferPart::whole}};
  BufferLayout layout = getLayout(type);
  SmallVector<BufferPart> parts = {{layout.pointer, BufferPart::pointer}};
  auto addDynamic = [&](ArrayRef<int64_t> values, StringRef role) {
    for (auto [axis, value] : llvm::enumerate(values))
      if (ShapedType::isDynamic(value))
        parts.push_back({IndexType::get(type.getContext()), role, axis});
  };
  addDynamic(layout.extents, BufferPart::extent);
  addDynamic(layout.strides, BufferPart::stride);
  return parts;
}

SmallVector<Type> getPartTypes(TypeRange types) {
  SmallVector<Type> partTypes;
  for (Type type : types)
    for (const BufferPart &part : getParts(type))
      partTypes.push_back(part.type);
  return partTypes;
}

SmallVector<DictionaryAttr> getLoweredArgAttrs(func::FuncOp kernel) {
  Builder builder(kernel.getContext());
  SmallVector<DictionaryAttr> argAttrs;
  for (auto [parameter, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    for (const BufferPart &part : getParts(type)) {
      NamedAttrList attributes(kernel.getArgAttrDict(parameter));
      // Keep the attributes of a kernel that is already lowered.
      if (part.role != BufferPart::whole || !attributes.get(attrs::role)) {
        attributes.set(attrs::parameter, builder.getI64IntegerAttr(parameter));
        attributes.set(attrs::role, builder.getStringAttr(part.role));
      }
      if (part.axis) {
        attributes.set(attrs::axis, builder.getI64IntegerAttr(*part.axis));
      } else if (auto tile = dyn_cast<TileBufType>(type)) {
        attributes.set(attrs::bytes, builder.getI64IntegerAttr(getTileBytes(tile)));
        if (getPitchBytes(tile) % blockBytes != 0)
          attributes.set(attrs::ragged, builder.getUnitAttr());
      }
      argAttrs.push_back(attributes.getDictionary(kernel.getContext()));
    }
  }
  return argAttrs;
}

} // namespace mlir::pto
