#include "BufferParts.h"

#include "vpto/Analysis/Marks.h"

namespace mlir::pto {

// For the identity layout, which every tile has, MLIR goes through affine expressions. That was a tenth of lowering.
static SmallVector<int64_t, 5> getStrides(MemRefType memref) {
  if (!memref.getLayout().isIdentity())
    return llvm::to_vector<5>(memref.getStridesAndOffset().first);
  SmallVector<int64_t, 5> strides;
  int64_t inner = 1;
  for (int64_t extent : llvm::reverse(memref.getShape())) {
    strides.insert(strides.begin(), inner);
    bool open = ShapedType::isDynamic(inner) || ShapedType::isDynamic(extent);
    inner = open ? ShapedType::kDynamic : clampedProduct(inner, extent);
  }
  return strides;
}

bool isLowerable(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? memref.getLayout().isIdentity() || memref.isStrided() : !isa<BaseMemRefType>(type);
}

Layout getLayout(Type type) {
  Layout layout{PtrType::get(getElementType(type), getAddressSpace(type).value_or(AddressSpace::GM)), {}, {}};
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

SmallVector<Part> getParts(Type type) {
  if (!isBuffer(type))
    return {{type, Part::whole}};
  Layout layout = getLayout(type);
  SmallVector<Part> parts = {{layout.pointer, Part::pointer}};
  auto addOpen = [&](ArrayRef<int64_t> numbers, StringRef role) {
    for (auto [axis, number] : llvm::enumerate(numbers))
      if (ShapedType::isDynamic(number))
        parts.push_back({IndexType::get(type.getContext()), role, axis});
  };
  addOpen(layout.extents, Part::extent);
  addOpen(layout.strides, Part::stride);
  return parts;
}

SmallVector<Type> getPartTypes(TypeRange types) {
  SmallVector<Type> flat;
  for (Type type : types)
    for (const Part &part : getParts(type))
      flat.push_back(part.type);
  return flat;
}

SmallVector<DictionaryAttr> markArguments(func::FuncOp kernel) {
  Builder builder(kernel.getContext());
  SmallVector<DictionaryAttr> all;
  for (auto [parameter, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    for (const Part &part : getParts(type)) {
      NamedAttrList attributes(kernel.getArgAttrDict(parameter));
      // A kernel that is already lowered keeps its marks.
      if (part.role != Part::whole || !attributes.get(marks::role)) {
        attributes.set(marks::parameter, builder.getI64IntegerAttr(parameter));
        attributes.set(marks::role, builder.getStringAttr(part.role));
      }
      if (part.axis) {
        attributes.set(marks::axis, builder.getI64IntegerAttr(*part.axis));
      } else if (auto tile = dyn_cast<TileBufType>(type)) {
        attributes.set(marks::bytes, builder.getI64IntegerAttr(getTileBytes(tile)));
        if (getPitchBytes(tile) % blockBytes != 0)
          attributes.set(marks::ragged, builder.getUnitAttr());
      }
      all.push_back(attributes.getDictionary(kernel.getContext()));
    }
  }
  return all;
}

} // namespace mlir::pto
