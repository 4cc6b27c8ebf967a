#include "Executions.h"

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Support/Diagnostics.h"

namespace mlir::pto {

Executions::Executions(Operation *op) : kernel(cast<func::FuncOp>(op)), slice(kernel) {
  // These checks run on every edit. The limits keep them linear in the size of the kernel.
  constexpr size_t maxExecutions = 48;
  size_t maxOps = 60'000 + 32 * slice.size(), executedOps = 0;
  if (slice.body.empty())
    return;
  auto execute = [&](const TestInput &input, UnknownBranches unknownBranches) {
    all.push_back({input, traceSlice(slice, input.values, unknownBranches)});
    executedOps += all.back().trace.executedOps;
  };
  for (const TestInput &input : chooseTestInputs(slice, maxExecutions)) {
    execute(input, UnknownBranches::Skip);
    // The unknown condition may be what excludes a short loop.
    if (all.back().trace.hasUnknownCondition && input.isTypical)
      execute(input, UnknownBranches::Isolate);
    if (executedOps > maxOps)
      break;
  }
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
