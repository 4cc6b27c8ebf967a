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

  /// How far beyond `length` and `dims` the access may reach.
  enum Extent {
    /// At most one vector.
    Known,
    /// Any distance forward from its start, as a copy with a run-time length does.
    Unbounded,
    /// Any bytes after its pointer, as a gather does.
    Indexed
  } extent = Known;
  /// The operands behind `start`, which is `pointer + offset * offsetUnitBytes`. `offset` may be null.
  Value pointer = {}, offset = {};
  int64_t offsetUnitBytes = 0;
  /// The lengths and counts that are not constant. The access is empty unless all of them are positive.
  SmallVector<Value, 1> runTimeSizes = {};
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

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_MEMORYACCESS_H
