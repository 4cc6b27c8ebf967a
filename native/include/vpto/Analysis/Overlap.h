#ifndef VPTO_ANALYSIS_OVERLAP_H
#define VPTO_ANALYSIS_OVERLAP_H

#include "vpto/Analysis/Accesses.h"

namespace mlir::pto {

/// How the runs of two accesses are related. The loops around both are on the same trip, but for `crossedLoop`.
struct Pairing {
  /// The loop that has gone on between the first access and the second. Where their addresses count its trips, it has
  /// gone on by one.
  scf::ForOp crossedLoop;
  /// False if either access may be skipped on some trips, so that no trip can serve as an example.
  bool onEveryTrip = true;
};

/// True only if some run of the two is sure to touch a common byte. They must have one root, or roots whose addresses
/// are known.
bool surelyOverlap(const Access &first, const Access &second, Pairing pairing, AddressAnalysis &analysis);

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_OVERLAP_H
