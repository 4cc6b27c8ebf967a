// The warnings for accesses that nothing orders, and the statements that they propose.

#ifndef VPTO_LIB_CHECKS_HAZARDREPORTER_H
#define VPTO_LIB_CHECKS_HAZARDREPORTER_H

#include "Flag.h"
#include "vpto/Analysis/Accesses.h"

#include <set>

namespace mlir::pto {

struct Hazard {
  const Access &first, &second;
  /// The loop that goes on between the two, if any, and by how many trips.
  scf::ForOp crossedLoop;
  unsigned trips;
};

/// An op gets one warning for each pipe that it races with.
class HazardReporter {
public:
  explicit HazardReporter(Operation *kernel) : kernel(kernel) {}

  void warnUnordered(const Hazard &hazard);
  void warnUnfenced(const Hazard &hazard, MemBarKind kind);

private:
  bool isNew(const Hazard &hazard) { return warned.insert({hazard.second.op, unsigned(hazard.first.pipe)}).second; }
  std::optional<Flag> findUnusedFlag(Pipe from, Pipe to);

  Operation *kernel;
  /// Collected for the first warning.
  std::optional<std::set<Flag>> usedFlags;
  DenseSet<std::pair<Operation *, unsigned>> warned;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_HAZARDREPORTER_H
