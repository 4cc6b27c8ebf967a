// A small forward data-flow analysis over the structured control flow of a lowered kernel.

#ifndef VPTO_LIB_CHECKS_FORWARDWALK_H
#define VPTO_LIB_CHECKS_FORWARDWALK_H

#include "vpto/Analysis/AddressAnalysis.h"

namespace mlir::pto {

/// Calls `visit(op, state)` on each op without regions, in execution order. Where paths meet, `state.join(other)`
/// merges their states. A loop's body is visited for its first two iterations, so `visit` may see an op again.
template <typename State, typename Visitor>
void walkForward(Region &region, State &state, AddressAnalysis &analysis, Visitor &&visit, bool isRevisit = false) {
  for (Operation &op : region.getOps()) {
    if (op.getNumRegions() == 0) {
      visit(&op, state);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      State otherwise = state;
      walkForward(branch.getThenRegion(), state, analysis, visit, isRevisit);
      walkForward(branch.getElseRegion(), otherwise, analysis, visit, isRevisit);
      state.join(otherwise);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      std::optional<int64_t> tripCount = analysis.getTripCount(loop);
      if (tripCount == 0)
        continue;
      State skipped = state;
      walkForward(loop.getRegion(), state, analysis, visit, isRevisit);
      // Revisiting the inner loops of a revisit would take exponential time.
      if (tripCount != 1 && !isRevisit)
        walkForward(loop.getRegion(), state, analysis, visit, true);
      if (!tripCount)
        state.join(skipped);
    } else {
      walkForward(op.getRegion(0), state, analysis, visit, isRevisit);
    }
  }
}

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_FORWARDWALK_H
