// What the vector unit's loads and stores share: addressing, distributions, and the layout of a mask in memory.

#ifndef VPTO_LIB_SIMULATOR_OPS_VECTORACCESS_H
#define VPTO_LIB_SIMULATOR_OPS_VECTORACCESS_H

#include "Context.h"
#include "Lanes.h"

#include <algorithm>

namespace vpto::sim {

/// An op with a base pointer and an offset. If its last result is a pointer, it accesses the base as it is, and returns
/// it advanced by the offset. Otherwise it accesses the sum.
class Addressing {
public:
  /// `base` is the position of the pointer, and `unit` the number of bytes that the offset counts.
  Addressing(const Instruction &op, unsigned base, int64_t unit = 1)
      : base(base), unit(unit),
        updatedBase(!op.results.empty() && op.results.back().kind == Kind::Pointer ? op.results.size() - 1 : -1) {}

  /// Returns the address of the access, and sets the updated base.
  Pointer resolve(Context &context, int64_t offset) const {
    Pointer pointer = context.pointer(base), advanced = pointer + toBytes(offset, unit);
    if (updatedBase < 0)
      return advanced;
    context.setPointer(updatedBase, advanced);
    return pointer;
  }
  /// For an op whose offset is the operand after the base.
  Pointer resolve(Context &context) const { return resolve(context, context.integer(base + 1)); }

private:
  unsigned base;
  int64_t unit;
  int updatedBase;
};

/// Returns the element size in bytes that a distribution such as `PK_B32` names, or `absent`.
inline int getElementSize(std::string_view distribution, int absent) {
  for (auto [suffix, size] : {std::pair("_B8", 1), {"_B16", 2}, {"_B32", 4}, {"_B64", 8}})
    if (endsWith(distribution, suffix))
      return size;
  return absent;
}

inline bool hasActiveLane(const Vector &mask, int block) {
  const uint64_t *words = mask.lanes<uint64_t>() + block * blockBytes / 8;
  return words[0] | words[1] | words[2] | words[3];
}

/// The eight blocks that `vsldb` and `vsstb` access. The instructions read both strides as unsigned.
struct StridedBlocks {
  StridedBlocks(Context &context, unsigned base)
      : first(Addressing(context.op(), base, blockBytes).resolve(context, context.integer(base + 2) & 0xFFFF)),
        stride((context.integer(base + 1) & 0xFFFF) * blockBytes), mask(context.vector(base + 3)) {
    context.requireAligned(context.pointer(base));
  }

  Pointer operator[](int block) const { return first + block * stride; }
  /// A block is accessed if any of its lanes is active.
  bool isAccessed(int block) const { return hasActiveLane(mask, block); }

  Pointer first;
  int64_t stride;
  const Vector &mask;
};

/// The memory that a load or a store of a mask accesses. An immediate offset counts units of the alignment.
struct MaskAccess {
  MaskAccess(const Instruction &op, unsigned base)
      : length(getLength(op.getText("dist"))), alignment(std::min(length, blockBytes)),
        addressing(op, base, endsWith(op.name, "i") ? alignment : 1) {}

  Pointer resolve(Context &context) const {
    Pointer pointer = addressing.resolve(context);
    context.requireAligned(pointer, alignment);
    return pointer;
  }

  static int getLength(std::string_view distribution) {
    return distribution == "NORM" ? blockBytes : distribution == "DS" ? 2 * blockBytes : blockBytes / 2;
  }

  int length, alignment;
  Addressing addressing;
};

/// Packs the bit of each lane of `mask` eight to a byte, as memory stores a mask. `packed` starts defined.
inline void packMask(const Vector &mask, int laneSize, Bytes &packed) {
  std::fill_n(packed.data(), blockBytes / laneSize, 0);
  for (int lane = 0; lane < vectorBytes / laneSize; ++lane) {
    packed.data()[lane / 8] |= isActive(mask, lane, laneSize) << lane % 8;
    if (!mask.isDefined())
      packed.addOrigin(lane / 8, 1, mask.getOrigins()[lane * laneSize]);
  }
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_VECTORACCESS_H
