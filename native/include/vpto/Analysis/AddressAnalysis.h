// Models the integers and pointers of lowered IR as linear expressions, like a small scalar evolution analysis.

#ifndef VPTO_ANALYSIS_ADDRESSANALYSIS_H
#define VPTO_ANALYSIS_ADDRESSANALYSIS_H

#include "vpto/Analysis/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::pto {

/// `coefficient` times a variable. The variable is the zero-based iteration number of `loop` if that is set, and
/// `value` otherwise.
struct Term {
  Value value;
  scf::ForOp loop;
  int64_t coefficient;

  bool hasSameVariable(const Term &other) const { return value == other.value && loop == other.loop; }
};

struct LinearExpr {
  int64_t constant = 0;
  SmallVector<Term, 2> terms = {};

  static LinearExpr opaque(Value value) { return {0, {{value, scf::ForOp(), 1}}}; }

  std::optional<int64_t> getConstant() const { return terms.empty() ? std::optional(constant) : std::nullopt; }
  /// Returns `*this + scale * other`, or nullopt if the result exceeds the limits on magnitude or number of terms.
  std::optional<LinearExpr> plus(const LinearExpr &other, int64_t scale = 1) const;
};

/// The underlying object that a pointer is derived from.
struct BaseObject {
  enum Kind { LocalTile, ParameterTile, ParameterPointer, Absolute, Unknown };

  Kind kind = Unknown;
  /// Null if the address is absolute.
  Value value;
  /// The size of the object, if it is a tile.
  std::optional<int64_t> bytes = std::nullopt;
  /// The address of the object in its address space, if known.
  std::optional<int64_t> address = std::nullopt;
};

struct Address {
  BaseObject base;
  /// In bytes.
  LinearExpr offset;

  static Address opaque(Value value) { return {{BaseObject::Unknown, value}, {}}; }
};

/// Results hold on every iteration of every loop.
class AddressAnalysis {
public:
  LinearExpr getLinearExpr(Value integer);
  Address getAddress(Value pointer);
  /// Returns the address of `pointer + count * unitBytes`.
  Address getAddress(Value pointer, Value count, int64_t unitBytes);
  /// Returns the loop's upper bound minus its lower bound.
  std::optional<LinearExpr> getBoundsDifference(scf::ForOp loop);
  std::optional<int64_t> getTripCount(scf::ForOp loop);

private:
  std::optional<LinearExpr> computeLinearExpr(Value integer);
  std::optional<LinearExpr> computeForLoopArgument(BlockArgument argument, scf::ForOp loop);
  std::optional<Address> computeAddress(Value pointer);
  std::optional<Address> computeCastAddress(Operation *cast);

  DenseMap<Value, LinearExpr> linearExprs;
  DenseMap<Value, Address> addresses;
  unsigned depth = 0;
};

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_ADDRESSANALYSIS_H
