// The memory that each op of lowered IR is sure to touch. It may well touch more.

#ifndef VPTO_ANALYSIS_ACCESSES_H
#define VPTO_ANALYSIS_ACCESSES_H

#include "vpto/Analysis/Addresses.h"
#include "vpto/Dialect/Interfaces.h"

namespace mlir::pto {

/// `count` copies of something, `stride` bytes apart.
struct Repeat {
  int64_t stride;
  std::optional<int64_t> count;
};

struct Access {
  Operation *op;
  Pipe pipe;
  AddressSpace space;
  bool writes, scalar;
  Address start;
  /// False if the op adds an offset that is not known, so that only the root is.
  bool exact = true;
  int64_t length = 1;
  SmallVector<Repeat, 1> repeats = {};
};

/// Within a vector scope, even scalar accesses are the vector unit's work.
inline Pipe getPipe(PipeOpInterface op) {
  Pipe pipe = op.getIssuePipe();
  return pipe == Pipe::S && getEnclosingVectorScope(op) ? Pipe::V : pipe;
}

/// Reads come before writes.
SmallVector<Access, 2> getAccesses(Operation *op, AddressAnalysis &analysis);

/// Whether the op is a copy that moves whole blocks of UB.
bool copiesBlocks(Operation *op);

/// Whether the op loads or stores vectors as they lie in UB, which it can do only from the start of a block.
bool movesWholeVectors(Operation *op);

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_ACCESSES_H
