#ifndef VPTO_DIALECT_TYPES_H
#define VPTO_DIALECT_TYPES_H

#include "vpto/Dialect/Attributes.h"

#include "mlir/IR/BuiltinTypes.h"

#define GET_TYPEDEF_CLASSES
#include "vpto/Dialect/Types.h.inc"

namespace mlir::pto {

constexpr int64_t vectorBytes = 256;
/// The unit in which the chip's memories are addressed.
constexpr int64_t blockBytes = 32;

/// The element type of a vector, pointer, view, tile or memref. Any other type is returned unchanged.
Type getElementType(Type type);

/// The memory of a pointer, tile or memref, where the type states it. Space zero is another name for GM.
std::optional<AddressSpace> getAddressSpace(Type type);

/// Whether the type states a memory other than GM.
bool isOnChip(Type type);

/// The width of an element in memory, or 0 for a type that is not numeric. A pair of 4-bit floats is one element.
unsigned getBitWidth(Type element);
inline unsigned getByteWidth(Type element) { return getBitWidth(element) / 8; }

/// Whether an element is a float of 8 bits or fewer.
bool isLowPrecision(Type element);

/// The A5 stores the left matrix only in column-major order, so ptoas ignores the layout that such a tile declares.
inline BlockLayout getEffectiveLayout(AddressSpace space, BlockLayout declared) {
  return space == AddressSpace::L0A ? BlockLayout::ColMajor : declared;
}

/// Whether values of the type live in the vector unit's registers.
inline bool isVectorUnitType(Type type) { return isa<VRegType, MaskType, AlignType>(type); }

} // namespace mlir::pto

#endif // VPTO_DIALECT_TYPES_H
