// The memory that each op of lowered IR must access. This is an under-approximation: the op may access more.

#ifndef VPTO_ANALYSIS_MEMORYACCESS_H
#define VPTO_ANALYSIS_MEMORYACCESS_H

#include "vpto/Analysis/AddressAnalysis.h"
#include "vpto/Dialect/Interfaces.h"

namespace mlir::pto {

/// One dimension of a strided access: `count` repetitions, `stride` bytes apart.
struct StridedDim {
  int64_t stride;
  std::optional<int64_t> count;
};

struct MemoryAccess {
  Operation *op;
  Pipe pipe;
  AddressSpace space;
  bool writes, scalar;
  Address start;
  /// False if the op adds an unknown offset, in which case only `start.base` is meaningful.
  bool exact = true;
  int64_t length = 1;
  SmallVector<StridedDim, 1> dims = {};
};

/// Returns the pipe that executes `op`. Scalar accesses inside a vector scope run on the vector pipe.
inline Pipe getPipe(PipeOpInterface op) {
  Pipe pipe = op.getIssuePipe();
  return pipe == Pipe::S && getEnclosingVectorScope(op) ? Pipe::V : pipe;
}

/// Returns the accesses of `op`, reads first.
SmallVector<MemoryAccess, 2> getMemoryAccesses(Operation *op, AddressAnalysis &analysis);

/// Returns true if `op` is a DMA copy whose UB addresses must be block-aligned.
bool isBlockCopy(Operation *op);

/// Returns true if `op` is a contiguous vector load or store, whose address must be block-aligned.
bool isAlignedVectorAccess(Operation *op);

/// Which executions of two accesses to compare. Their common loops are on the same iteration, except `carryingLoop`.
struct IterationRelation {
  /// The loop that carries the dependence, if any. Addresses that use its iteration number are compared at distance 1.
  scf::ForOp carryingLoop;
  /// False if either access may be skipped on some iterations, so that no iteration is guaranteed to run both.
  bool onEveryIteration = true;
};

/// Returns true only if some execution of the two accesses must touch a common byte. They must have the same base
/// object, or base objects with known addresses.
bool mustOverlap(const MemoryAccess &first, const MemoryAccess &second, IterationRelation relation,
                 AddressAnalysis &analysis);

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_MEMORYACCESS_H
