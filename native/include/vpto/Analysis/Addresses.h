// Integers and pointers of lowered IR, as sums of multiples of a few values.

#ifndef VPTO_ANALYSIS_ADDRESSES_H
#define VPTO_ANALYSIS_ADDRESSES_H

#include "vpto/Analysis/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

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

  static Linear ofUnknown(Value value) { return {0, {{value, scf::ForOp(), 1}}}; }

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

  static Address ofUnknown(Value value) { return {{Root::Unknown, value}, {}}; }
};

/// What it says holds on every trip of every loop, unless `forEachFirstTrip` made it for one trip of one loop.
class AddressAnalysis {
public:
  /// Enough for a ring of four buffers to come round.
  static constexpr int64_t firstTrips = 5;

  Linear getLinear(Value integer);
  Address getAddress(Value pointer);
  /// `pointer` advanced by `count` units of `unitBytes`.
  Address getAddress(Value pointer, Value count, int64_t unitBytes);
  /// The limit less the first value of the counter.
  std::optional<Linear> getSpan(scf::ForOp loop);
  std::optional<int64_t> getTripCount(scf::ForOp loop);

  /// Calls `visit` with an analysis for each of a loop's first trips. That knows the counter and the carried values,
  /// and so `i % 2`, `i > 0` and pointers that swap. A loop whose count is not known is taken to be a long one.
  void forEachFirstTrip(scf::ForOp loop, function_ref<void(AddressAnalysis &)> visit);
  bool isForOneTrip() const { return bool(steppedLoop); }
  /// The side of a branch that runs on this trip, or null if that is not known.
  Region *getSideTaken(scf::IfOp branch);

private:
  AddressAnalysis startTrip(scf::ForOp loop, ValueRange carried);
  Value getChosen(Value value);
  std::optional<Linear> evaluate(Value integer);
  std::optional<bool> compare(arith::CmpIOp comparison);

  std::optional<Linear> derive(Value integer);
  std::optional<Linear> deriveInLoop(BlockArgument argument, scf::ForOp loop);
  std::optional<Address> trace(Value pointer);
  std::optional<Address> traceCast(Operation *cast);

  DenseMap<Value, Linear> linears;
  DenseMap<Value, Address> addresses;
  unsigned depth = 0;
  scf::ForOp steppedLoop;
  /// That loop's span, if it is not known and so taken to be larger than any constant.
  std::optional<Linear> longSpan;
};

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_ADDRESSES_H
