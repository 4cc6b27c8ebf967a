// Concolic evaluation of scalars and pointers: each value has a concrete number, and a symbolic part.
//
// The numbers decide the control flow, so every path that is executed is feasible. The symbolic parts decide which
// addresses can be compared: `x + n` and `x` are not reported to overlap merely because they do when `n` is 0.

#ifndef VPTO_LIB_CHECKS_SYNC_CONCOLIC_H
#define VPTO_LIB_CHECKS_SYNC_CONCOLIC_H

#include "Slice.h"

namespace mlir::pto {

struct ConcolicValue {
  /// For a pointer, the offset from `object` in bytes. An `i1` is 0 or 1.
  int64_t number = 0;
  /// The symbolic part is a linear combination of symbols, each represented by a pseudo-random number (random
  /// interpretation). Two values with the same sums therefore differ by a constant. `inputs` sums the kernel's inputs
  /// and the results of non-linear ops. `iterations` sums the iteration numbers of loops with run-time bounds.
  uint64_t inputs = 0, iterations = 0;
  const BaseObject *object = nullptr;
  /// If false, `number` is meaningful only relative to values with the same symbolic part.
  bool known = true;

  bool isConstant() const { return inputs == 0 && iterations == 0; }
  bool hasSameSymbols(const ConcolicValue &other) const {
    return inputs == other.inputs && iterations == other.iterations;
  }
  /// Returns `*this + scale * other`.
  ConcolicValue plus(const ConcolicValue &other, int64_t scale = 1) const;
};

/// A fact about an execution that must keep holding for a later loop iteration to take the same path, and for its
/// values to remain affine functions of the iteration number.
struct PathConstraint {
  enum Kind {
    /// `first` keeps its sign.
    Sign,
    /// `first` and `second` do not change.
    Constant,
    /// One of `first` and `second` does not change.
    Product,
    /// `first` changes by multiples of `second`, or keeps its quotient.
    Quotient
  };

  Kind kind;
  Operation *op;
  int64_t first, second = 0;
};

class ConcolicEvaluator {
public:
  ConcolicEvaluator(const Slice &slice, const InputValues &inputs, Core core = FirstVectorCore)
      : slice(slice), inputs(inputs), core(core) {}

  /// Computes the last result of `op`. `get` returns the value of an operand.
  ConcolicValue evaluate(const SliceOp &op, function_ref<ConcolicValue(Value)> get);
  ConcolicValue getInput(unsigned number) const;
  uint64_t createSymbol();
  ConcolicValue createUnknown() { return {0, createSymbol(), 0, nullptr, false}; }

  std::vector<PathConstraint> constraints;

private:
  ConcolicValue evaluateBinary(const SliceOp &op, ConcolicValue left, ConcolicValue right);
  ConcolicValue divide(const SliceOp &op, Opcode opcode, ConcolicValue dividend, ConcolicValue divisor);
  ConcolicValue compare(const SliceOp &op, ConcolicValue left, ConcolicValue right);
  bool isLess(const SliceOp &op, int64_t left, int64_t right);

  const Slice &slice;
  const InputValues &inputs;
  Core core;
  uint64_t symbolCount = 0;
};

/// Returns nullopt if a bound is unknown or the step is not positive.
std::optional<int64_t> getTripCount(ConcolicValue lower, ConcolicValue upper, ConcolicValue step);

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_CONCOLIC_H
