// The program slice that the synchronisation checks execute: the synchronisation ops, the accesses that can conflict,
// and the control flow and scalar ops that those depend on. It is empty for most kernels that use only one pipe.

#ifndef VPTO_LIB_CHECKS_SYNC_SLICE_H
#define VPTO_LIB_CHECKS_SYNC_SLICE_H

#include "Core.h"
#include "SyncOp.h"
#include "vpto/Analysis/MemoryAccess.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <deque>

namespace mlir::pto {

/// A scalar that the kernel does not determine: an argument, a core's number, or the contents of a buffer.
struct KernelInput {
  /// The argument, or the first op result that reads the input.
  Value value;
  int64_t initial, minimum, maximum;
  /// For a number of cores: the input that holds this core's index, which it must exceed.
  std::optional<unsigned> exceeds = std::nullopt;
};

/// A number for each `KernelInput`.
using InputValues = SmallVector<int64_t>;

// clang-format off
enum class Opcode {
  None, Unknown, Constant, Input, CoreIndex, CoreCount, Load, Object, AddPtr, UpdatedPtr, Cast, ZeroExtend, Compare,
  Select, RemainingCount, Add, Sub, Mul, Div, FloorDiv, CeilDiv, Rem, FloorRem, Min, Max, And, Or, Xor, ShiftLeft, ShiftRight
};
// clang-format on

/// One op of the slice.
struct SliceOp {
  Operation *op;

  /// How to compute the op's last result. `None` if the slice uses no result.
  Opcode opcode = Opcode::None;
  /// The constant, input or operand number, predicate, element size or lane count that the opcode needs.
  int64_t immediate = 0;
  bool isUnsigned = false;
  /// The result's bit width.
  unsigned width = 64;
  /// For `Object`: what the pointer points to.
  const BaseObject *object = nullptr;

  std::optional<SyncOp> sync = std::nullopt;
  SmallVector<MemoryAccess, 0> accesses = {};

  SmallVector<const SliceOp *, 0> regions[2] = {};
  /// For a loop or a branch: the numbers of the results that the slice uses.
  SmallVector<unsigned, 2> results = {};
  /// For each of a loop's `results`: whether it accumulates, as an offset does, instead of cycling, as a ring's slot
  /// does.
  SmallVector<bool, 2> accumulates = {};
  bool containsSync = false;
  /// True for a signal, and for the ops around one.
  bool containsSignal = false;
};

class Slice {
public:
  Slice(func::FuncOp kernel, bool withAccesses);
  Slice(const Slice &) = delete;

  const SliceOp *lookup(Operation *op) const { return byOp.lookup(op); }
  size_t size() const { return storage.size(); }
  /// Returns true if different objects that have addresses in `space` may share bytes.
  bool hasAliases(AddressSpace space) const { return aliasedSpaces.contains(space); }

  bool isMixed;
  SmallVector<const SliceOp *, 0> body;
  /// The ops that have accesses or regions, in program order.
  SmallVector<const SliceOp *> effects;
  SmallVector<KernelInput> inputs;
  /// The kernel arguments that the slice uses, each with its input number or its object.
  SmallVector<std::pair<Value, unsigned>> scalarArguments;
  SmallVector<std::pair<Value, const BaseObject *>> pointerArguments;

private:
  friend class SliceBuilder;

  std::deque<SliceOp> storage;
  std::deque<BaseObject> objects;
  DenseMap<Operation *, SliceOp *> byOp;
  DenseSet<AddressSpace> aliasedSpaces;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_SLICE_H
