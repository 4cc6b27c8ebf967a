// Checks that each signal between the cores of a mixed kernel is set as often as it is awaited, and in time.

#include "CoreOrder.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "llvm/ADT/SetVector.h"

#include <set>

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKSIGNALS
#include "vpto/Transforms/Passes.h.inc"

namespace {

InFlightDiagnostic reportSignalError(const SignalError &error) {
  std::string signal = error.semaphore.describe();
  StringRef pipe = getPipeName(SyncOp::of(error.op)->to);
  switch (error.kind) {
  case SignalError::Unset:
    return reportWarning(error.op, "unset-signal")
           << signal << (error.related.empty() ? " is never set" : " is awaited more often than it is set") << ", so "
           << pipe << " waits here forever";
  case SignalError::Unawaited:
    return reportWarning(error.op, "unawaited-signal")
           << signal << (error.related.empty() ? " is never awaited" : " is set more often than it is awaited")
           << ", so it is still set when the kernel ends";
  case SignalError::Deadlock:
    return reportWarning(error.op, "signal-deadlock")
           << signal << " can be set only after this wait has ended, so " << pipe << " waits here forever";
  }
  llvm_unreachable("unknown kind of error");
}

/// Returns the arguments and the loaded buffers that decide how often the loops of `unit` signal.
std::set<unsigned> getTripCountInputs(const Slice &slice, KernelKind unit) {
  llvm::SetVector<Value> values;
  for (const SliceOp *op : slice.effects)
    if (isa<scf::ForOp>(op->op) && op->containsSignal && runsOn(op->op, unit))
      values.insert_range(op->op->getOperands().take_front(3));
  std::set<unsigned> inputs;
  for (size_t next = 0; next < values.size(); ++next) {
    const SliceOp *op = slice.lookup(values[next].getDefiningOp());
    if (op && op->opcode == Opcode::Load)
      inputs.insert(op->immediate);
    else if (op)
      op->op->walk([&](Operation *inner) { values.insert_range(inner->getOperands()); });
  }
  for (auto [argument, input] : slice.scalarArguments)
    if (values.contains(argument))
      inputs.insert(input);
  return inputs;
}

/// Returns true if each unit's loops depend on an input that the other's do not. The caller then keeps the two
/// consistent, which the test inputs do not.
bool hasUnrelatedTripCounts(const Slice &slice) {
  std::set<unsigned> cube = getTripCountInputs(slice, KernelKind::Cube);
  std::set<unsigned> vector = getTripCountInputs(slice, KernelKind::Vector);
  return !std::includes(cube.begin(), cube.end(), vector.begin(), vector.end()) &&
         !std::includes(vector.begin(), vector.end(), cube.begin(), cube.end());
}

struct CheckSignalsPass : impl::CheckSignalsBase<CheckSignalsPass> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (!hasSections(getOperation()))
      return;
    const Executions &executions = getAnalysis<SyncExecutions>();
    bool countsAreComparable = !hasUnrelatedTripCounts(executions.slice);
    // One op may use several semaphores, and other inputs may show the same mistake at another op.
    std::set<Semaphore> reportedSemaphores;
    DenseSet<Operation *> reportedOps;
    for (ArrayRef<Execution> block : executions.getBlocks()) {
      if (!block.front().input.isTypical || block.front().unknownBranches != UnknownBranches::Skip)
        continue;
      CoreOrder order(executions.slice, block);
      for (const SignalError &error : order.errors) {
        if (!countsAreComparable && error.kind != SignalError::Deadlock && !error.related.empty())
          continue;
        if (!reportedSemaphores.insert(error.semaphore).second || !reportedOps.insert(error.op).second)
          continue;
        InFlightDiagnostic warning = reportSignalError(error);
        if (!executions.attachInputs(warning, block.front()))
          warning << " on some paths";
        for (Operation *op : error.related) {
          bool sets = SyncOp::of(op)->kind == SyncOp::SetSignal;
          if (error.kind != SignalError::Deadlock || op == error.related.front())
            warning.attachNote(op->getLoc()) << "it is " << (sets ? "set" : "awaited") << " here";
          else
            warning.attachNote(op->getLoc()) << (sets ? "which needs this set" : "which comes after this wait");
        }
      }
    }
  }
};

} // namespace
} // namespace mlir::pto
