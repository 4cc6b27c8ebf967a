// Integers and pointers of lowered IR, as sums of multiples of a few values.

#ifndef VPTO_ANALYSIS_ADDRESSES_H
#define VPTO_ANALYSIS_ADDRESSES_H

#include "vpto/Analysis/Kernel.h"

namespace mlir::pto {

/// `factor` times an unknown: the number of trips that `loop` has finished if there is a loop, else `value`.
struct Term {
  Value value;
  scf::ForOp loop;
  int64_t factor;

  bool hasUnknownOf(const Term &other) const { return value == other.value && loop == other.loop; }
};

struct Linear {
  int64_t constant = 0;
  SmallVector<Term, 2> terms = {};

  std::optional<int64_t> getConstant() const { return terms.empty() ? std::optional(constant) : std::nullopt; }
  /// This plus `factor` times `other`; nothing if that grows too large or too long to be worth knowing.
  std::optional<Linear> plus(const Linear &other, int64_t factor = 1) const;
};

/// What a pointer was derived from.
struct Root {
  enum Kind { LocalTile, ParameterTile, ParameterPointer, Absolute, Unknown };

  Kind kind = Unknown;
  /// Null if the address is absolute.
  Value value;
  /// The size of a tile.
  std::optional<int64_t> bytes = std::nullopt;
  /// Where the root lies in its memory.
  std::optional<int64_t> address = std::nullopt;
};

struct Address {
  Root root;
  /// In bytes.
  Linear offset;
};

class AddressAnalysis {
public:
  Linear getLinear(Value integer);
  Address getAddress(Value pointer);
  /// `pointer` advanced by `count` units of `unitBytes`.
  Address getAddress(Value pointer, Value count, int64_t unitBytes);
  std::optional<int64_t> getTripCount(scf::ForOp loop);

private:
  std::optional<Linear> derive(Value integer);
  std::optional<Linear> deriveInLoop(BlockArgument argument, scf::ForOp loop);
  std::optional<Address> trace(Value pointer);
  std::optional<Address> traceCast(Operation *cast);

  DenseMap<Value, Linear> linears;
  DenseMap<Value, Address> addresses;
  unsigned depth = 0;
};

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_ADDRESSES_H
