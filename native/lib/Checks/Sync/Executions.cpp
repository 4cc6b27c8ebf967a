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
  for (TestInput &input : chooseTestInputs(slice, maxExecutions)) {
    Trace trace = traceSlice(slice, input.values);
    executedOps += trace.executedOps;
    all.push_back({std::move(input), std::move(trace)});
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
