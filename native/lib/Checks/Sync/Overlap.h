// Decides whether two accesses of a trace touch a common byte.

#ifndef VPTO_LIB_CHECKS_SYNC_OVERLAP_H
#define VPTO_LIB_CHECKS_SYNC_OVERLAP_H

#include "Executions.h"

namespace mlir::pto {

class OverlapTest {
public:
  enum Result { No, Possible, Certain };

  explicit OverlapTest(const Executions &executions);

  /// The accesses must have the same object, or objects with known addresses. The result is `No` if their distance
  /// depends on the kernel's inputs, and `Possible` if it rests on the assumed extent of one of them.
  Result test(const TraceEvent &first, const TraceEvent &second) const;

private:
  /// For an access whose extent is not known, the number of bytes that it is assumed to reach.
  DenseMap<const MemoryAccess *, int64_t> assumedLengths;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_OVERLAP_H
