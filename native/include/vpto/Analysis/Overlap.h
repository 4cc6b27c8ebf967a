#ifndef VPTO_ANALYSIS_OVERLAP_H
#define VPTO_ANALYSIS_OVERLAP_H

#include "vpto/Analysis/MemoryAccess.h"

namespace mlir::pto {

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

#endif // VPTO_ANALYSIS_OVERLAP_H
