// The sections of a mixed kernel. A cube core and two vector cores each run the whole kernel, except for the sections
// of the other unit.

#ifndef VPTO_ANALYSIS_SECTIONS_H
#define VPTO_ANALYSIS_SECTIONS_H

#include "vpto/Dialect/Ops/Scope.h"

namespace mlir::pto {

inline bool isSection(Operation *op) { return isa<SectionCubeOp, SectionVectorOp>(op); }

/// Returns the unit of the section that is or contains `op`, if there is one.
inline std::optional<KernelKind> getSectionUnit(Operation *op) {
  while (op && !isSection(op))
    op = op->getParentOp();
  if (!op)
    return std::nullopt;
  return isa<SectionCubeOp>(op) ? KernelKind::Cube : KernelKind::Vector;
}

/// Returns true if the cores of `unit` run `op`.
inline bool runsOn(Operation *op, KernelKind unit) { return getSectionUnit(op).value_or(unit) == unit; }

inline bool hasSections(Operation *kernel) {
  auto visit = [](Operation *op) { return isSection(op) ? WalkResult::interrupt() : WalkResult::advance(); };
  return kernel->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

/// Returns the units for which a check of one core's code must run. Without sections, either unit runs every op.
inline SmallVector<KernelKind, 2> getUnitsToCheck(Operation *kernel) {
  if (hasSections(kernel))
    return {KernelKind::Cube, KernelKind::Vector};
  return {KernelKind::Vector};
}

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_SECTIONS_H
