// Emits the warnings and fix-its for the hazards that `pto-check-hazards` finds.

#ifndef VPTO_LIB_CHECKS_HAZARDREPORTER_H
#define VPTO_LIB_CHECKS_HAZARDREPORTER_H

#include "Flag.h"
#include "vpto/Analysis/MemoryAccess.h"

#include <set>

namespace mlir::pto {

struct Hazard {
  const MemoryAccess &first, &second;
  /// For a loop-carried hazard: the loop, and the dependence distance in iterations.
  scf::ForOp carryingLoop;
  unsigned distance;
};

/// Reports each op at most once for each pipe that it races with.
class HazardReporter {
public:
  explicit HazardReporter(Operation *kernel) : kernel(kernel) {}

  void warnMissingFlag(const Hazard &hazard);
  void warnMissingMemBar(const Hazard &hazard, MemBarKind kind);

private:
  bool isNew(const Hazard &hazard) { return warned.insert({hazard.second.op, unsigned(hazard.first.pipe)}).second; }
  std::optional<Flag> findUnusedFlag(Pipe from, Pipe to);

  Operation *kernel;
  /// Computed lazily, on the first warning.
  std::optional<std::set<Flag>> usedFlags;
  DenseSet<std::pair<Operation *, unsigned>> warned;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_HAZARDREPORTER_H
