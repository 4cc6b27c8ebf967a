// Keeps debug information from changing how a kernel is lowered.

#ifndef VPTO_LIB_TRANSFORMS_DEBUGINFO_H
#define VPTO_LIB_TRANSFORMS_DEBUGINFO_H

#include "vpto/Dialect/Ops/System.h"

namespace mlir::pto {

/// On a kernel with debug information, how much of it lowering keeps: "full", or "used", which leaves out the unused
/// values whose computation could fail.
constexpr StringLiteral debugInfoAttrName = "vpto.debug_info";

inline bool isDebugInfo(Operation *op) { return isa<DebugStatementOp, DebugValueOp>(op); }

/// The uses that exist only for debug information: those by a `debug.value`, and those that flow into a result of a
/// loop or a branch that the kernel would not otherwise have.
class DebugUses {
public:
  explicit DebugUses(Operation *kernel);

  bool empty() const { return !hasValues; }
  bool contains(OpOperand &use) const;
  bool isOnlyReasonFor(Value result) const { return results.contains(result); }

private:
  bool hasValues;
  DenseSet<Value> results;
};

/// Erases each `debug.value` of a value that the kernel does not need, unless it is scalar arithmetic that cannot fail.
void eraseUnusedDebugValues(Operation *kernel);

/// Once scopes exist, moves each `debug.value` to its value's definition, and so into that scope. Erases those of a
/// register that a loop or a branch would have to carry from one scope to another.
void placeDebugValues(Operation *kernel);

/// Moves the marker of the statement that `op` belongs to directly before it, and returns it. Returns null if there is
/// none, or if something observable is in between.
Operation *sinkStatementMarker(Operation *op);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_DEBUGINFO_H
