// Op traits, resources and interfaces, and the headers that the generated op classes need.

#ifndef VPTO_DIALECT_INTERFACES_H
#define VPTO_DIALECT_INTERFACES_H

#include "vpto/Dialect/Types.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::pto {

/// Whether the op is a vector scope, or a loop that is marked as one.
bool isVectorScope(Operation *op);

/// The vector scope around an op, or null.
Operation *getEnclosingVectorScope(Operation *op);

namespace detail {
LogicalResult verifyOutsideVectorScope(Operation *op);
} // namespace detail

/// An op whose body is one launch of the vector unit. Launches do not nest.
template <typename ConcreteOp>
struct IsVectorScope : OpTrait::TraitBase<ConcreteOp, IsVectorScope> {
  static LogicalResult verifyTrait(Operation *op) { return detail::verifyOutsideVectorScope(op); }
};

/// An op that must lie in a vector scope once lowered. Authoring IR may leave the scope to be inferred.
template <typename ConcreteOp>
struct NeedsVectorScope : OpTrait::TraitBase<ConcreteOp, NeedsVectorScope> {};

/// An op that launches the vector unit by itself, and so may not lie in a vector scope.
template <typename ConcreteOp>
struct ForbiddenInVectorScope : OpTrait::TraitBase<ConcreteOp, ForbiddenInVectorScope> {
  static LogicalResult verifyTrait(Operation *op) { return detail::verifyOutsideVectorScope(op); }
};

template <Pipe value>
struct HasPipe {
  template <typename ConcreteOp>
  struct Impl : OpTrait::TraitBase<ConcreteOp, Impl> {
    static constexpr Pipe pipe = value;
  };
};

/// An integer operand, and the least and greatest values that the instruction can encode for it.
struct BoundedOperand {
  StringRef name;
  Value value;
  int64_t min, max;
};
using BoundedOperands = SmallVector<BoundedOperand>;

inline void addBounds(BoundedOperands &all, StringRef name, Value optional, int64_t min, int64_t max, size_t) {
  if (optional)
    all.push_back({name, optional, min, max});
}

inline void addBounds(BoundedOperands &all, StringRef name, OperandRange values, int64_t min, int64_t max,
                      size_t count) {
  for (Value value : count ? values.take_front(count) : values)
    all.push_back({name, value, min, max});
}

/// The settings and special registers that some ops write for later ones to read.
struct ControlRegisters : SideEffects::Resource::Base<ControlRegisters> {
  StringRef getName() final { return "ControlRegisters"; }
};

/// The registers that hold the state of unaligned streams.
struct AlignRegisters : SideEffects::Resource::Base<AlignRegisters> {
  StringRef getName() final { return "AlignRegisters"; }
};

} // namespace mlir::pto

#include "vpto/Dialect/Interfaces.h.inc"

#endif // VPTO_DIALECT_INTERFACES_H
