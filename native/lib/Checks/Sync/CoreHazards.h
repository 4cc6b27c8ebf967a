// Finds data races between the cores of a mixed kernel, and warns of one for each buffer.

#ifndef VPTO_LIB_CHECKS_SYNC_COREHAZARDS_H
#define VPTO_LIB_CHECKS_SYNC_COREHAZARDS_H

#include "CoreOrder.h"
#include "Overlap.h"

#include <set>

namespace mlir::pto {

class CoreHazardChecker {
public:
  CoreHazardChecker(const Executions &executions, const OverlapTest &overlap)
      : executions(executions), overlap(overlap) {}

  void check(ArrayRef<Execution> block, const CoreOrder &order);

private:
  const Executions &executions;
  const OverlapTest &overlap;
  /// Each buffer with a warning, and whether the race is between the two vector cores.
  std::set<std::pair<const BaseObject *, bool>> reported;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_COREHAZARDS_H
