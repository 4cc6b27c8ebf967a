// Emits the warnings and fix-its for the hazards that `pto-check-hazards` finds.

#ifndef VPTO_LIB_CHECKS_SYNC_HAZARDREPORTER_H
#define VPTO_LIB_CHECKS_SYNC_HAZARDREPORTER_H

#include "Executions.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace mlir::pto {

struct Hazard {
  const Execution *execution;
  const TraceEvent *first, *second;
  /// The last access that the fix must order before `second`: `first`, or a later one on its pipe.
  const TraceEvent *lastToOrder;
  /// False if the accesses overlap only if one of them extends as far as it is assumed to.
  bool isCertain;
  /// Set if a `mem_bar` is missing, and not a flag.
  std::optional<MemBarKind> fence = std::nullopt;
};

/// Names the buffer that `warning` is about.
void attachObject(InFlightDiagnostic &warning, const BaseObject &object);

/// Merges the hazards of all executions into one warning for each missing flag or `mem_bar`.
class HazardReporter {
public:
  explicit HazardReporter(const Executions &executions) : executions(executions) {}

  void add(const Hazard &hazard);
  void emitWarnings();

private:
  struct Warning {
    Hazard hazard;
    /// The fix goes directly before `insertionPoint`, and must run after `insertAfter`.
    Operation *insertionPoint, *insertAfter;
  };

  void emit(const Warning &warning);
  std::optional<Flag> findFreeFlag(Pipe from, Pipe to);

  const Executions &executions;
  /// Keyed by the second access, and by the pipe of the first or the kind of `mem_bar`.
  llvm::MapVector<std::pair<Operation *, unsigned>, Warning> warnings;
  /// For each flag in use, whether it can stay set across other ops. Computed on the first warning.
  std::optional<std::map<Flag, bool>> flagUses;
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_HAZARDREPORTER_H
