// Finds dead code that folding leaves, such as the branch for a partial last tile when every tile is full.

#ifndef VPTO_LIB_CHECKS_REACHABILITY_H
#define VPTO_LIB_CHECKS_REACHABILITY_H

#include "vpto/Analysis/AddressAnalysis.h"

namespace mlir::pto {

/// Returns true if `op` is in an empty loop, or in a branch that no iteration of the enclosing loops takes.
bool isUnreachable(Operation *op, AddressAnalysis &analysis);

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_REACHABILITY_H
