#include "vpto/Dialect/Types.h"

#include "Syntax/Syntax.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#define GET_TYPEDEF_CLASSES
#include "vpto/Dialect/Types.cpp.inc"

namespace mlir::pto {

void PTODialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "vpto/Dialect/Types.cpp.inc"
      >();
}

Type getElementType(Type type) {
  return TypeSwitch<Type, Type>(type)
      .Case<VRegType, PtrType, TensorViewType, PartitionViewType, TileBufType, BaseMemRefType>(
          [](auto container) { return container.getElementType(); })
      .Default(type);
}

static std::optional<AddressSpace> getStatedSpace(Type type) {
  if (auto pointer = dyn_cast<PtrType>(type))
    return pointer.getSpace();
  if (auto tile = dyn_cast<TileBufType>(type))
    return tile.getSpace();
  auto memref = dyn_cast<BaseMemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto named = dyn_cast_if_present<AddressSpaceAttr>(space))
    return named.getValue();
  if (auto numbered = dyn_cast_if_present<IntegerAttr>(space))
    return symbolizeAddressSpace(static_cast<uint32_t>(numbered.getValue().getLimitedValue(UINT32_MAX)));
  return std::nullopt;
}

std::optional<AddressSpace> getAddressSpace(Type type) {
  std::optional<AddressSpace> space = getStatedSpace(type);
  return space == AddressSpace::Zero ? AddressSpace::GM : space;
}

bool isOnChip(Type type) { return getAddressSpace(type).value_or(AddressSpace::GM) != AddressSpace::GM; }

/// Returns 0 for a type that is not one of the dialect's elements.
static unsigned getOwnElementWidth(Type type) {
  return TypeSwitch<Type, unsigned>(type)
      .Case<HiF8Type, F8E8M0Type, F4E1M2x2Type, F4E2M1x2Type>([](Type) { return 8; })
      .Case([](HiF8x2Type) { return 16; })
      .Case([](BF16x2Type) { return 32; })
      .Default([](Type) { return 0; });
}

unsigned getBitWidth(Type element) {
  return element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : getOwnElementWidth(element);
}

bool isLowPrecision(Type element) {
  return getOwnElementWidth(element) != 0 || (isa<FloatType>(element) && getBitWidth(element) <= 8);
}

LogicalResult VRegType::verify(function_ref<InFlightDiagnostic()> emitError, int64_t lanes, Type elementType) {
  constexpr int64_t bits = vectorBytes * 8;
  int64_t width = getBitWidth(elementType);
  if (width == 0 || bits % width != 0)
    return emitError() << "a vector cannot hold " << elementType;
  if (lanes != bits / width)
    return emitError() << "a vector of " << elementType << " has " << bits / width << " lanes, not " << lanes;
  return success();
}

LogicalResult MaskType::verify(function_ref<InFlightDiagnostic()> emitError, unsigned laneBits) {
  if (!llvm::is_contained({8u, 16u, 32u}, laneBits))
    return emitError() << "a mask is b8, b16 or b32";
  return success();
}

LogicalResult TileBufType::verify(function_ref<InFlightDiagnostic()> emitError, AddressSpace space, int64_t rows,
                                  int64_t cols, Type elementType, int64_t validRows, int64_t validCols, BlockLayout,
                                  BoxLayout, int64_t fractalBytes, PadValue, CompactMode) {
  if (space == AddressSpace::GM || space == AddressSpace::Zero)
    return emitError() << "a tile cannot lie in GM";
  if (getBitWidth(elementType) == 0)
    return emitError() << "a tile cannot hold " << elementType;
  for (auto [extent, valid] : {std::pair{rows, validRows}, {cols, validCols}}) {
    if (extent < 1 || extent > INT32_MAX)
      return emitError() << "a tile's extent must be from 1 to " << INT32_MAX << ", not " << extent;
    if (ShapedType::isStatic(valid) && (valid < 0 || valid > extent))
      return emitError() << "a tile's valid extent must be from 0 to " << extent << ", not " << valid;
  }
  if (!llvm::is_contained({32, 512, 1024}, fractalBytes))
    return emitError() << "a fractal has 32, 512 or 1024 bytes, not " << fractalBytes;
  return success();
}

} // namespace mlir::pto
