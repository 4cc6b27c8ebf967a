#include "Executions.h"

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Support/Diagnostics.h"

namespace mlir::pto {

Executions::Executions(Operation *op, bool withAccesses) : kernel(cast<func::FuncOp>(op)), slice(kernel, withAccesses) {
  // These checks run on every edit. The limits keep them linear in the size of the kernel.
  constexpr size_t maxExecutions = 48;
  size_t maxOps = 60'000 + 32 * slice.size(), executedOps = 0;
  if (slice.body.empty())
    return;
  auto execute = [&](const TestInput &input, UnknownBranches unknownBranches) {
    bool hasUnknownCondition = false;
    for (Core core : allCores) {
      if (!slice.isMixed && core != FirstVectorCore)
        continue;
      all.push_back({input, unknownBranches, core, traceSlice(slice, input.values, unknownBranches, core)});
      executedOps += all.back().trace.executedOps;
      hasUnknownCondition |= all.back().trace.hasUnknownCondition;
    }
    return hasUnknownCondition;
  };
  for (const TestInput &input : chooseTestInputs(slice, maxExecutions)) {
    // Only the hazard checks look at short loops.
    if (!withAccesses && !input.isTypical)
      continue;
    // The unknown condition may be what excludes a short loop.
    if (execute(input, UnknownBranches::Skip) && input.isTypical)
      execute(input, UnknownBranches::Isolate);
    if (executedOps > maxOps)
      break;
  }
}

SmallVector<ArrayRef<Execution>> Executions::getBlocks() const {
  SmallVector<ArrayRef<Execution>> blocks;
  for (size_t first = 0; slice.isMixed && first < all.size(); first += coreCount)
    blocks.push_back(ArrayRef(all).slice(first, coreCount));
  return blocks;
}

bool Executions::attachInputs(InFlightDiagnostic &diagnostic, const Execution &execution) const {
  SmallVector<std::pair<int64_t, int64_t>> parameters;
  for (unsigned input : execution.input.changed) {
    auto argument = dyn_cast<BlockArgument>(slice.inputs[input].value);
    if (!argument || !argument.getType().isIntOrIndex() ||
        func::FuncOp(kernel).getArgAttr(argument.getArgNumber(), attrs::axis))
      return false;
    parameters.emplace_back(attrs::getParameter(argument), execution.input.values[input]);
  }
  for (auto [parameter, value] : parameters)
    attachParameterValue(diagnostic, parameter, value);
  return true;
}

} // namespace mlir::pto
