// Checks that each signal between the cores of a mixed kernel is set as often as it is awaited, and in time.

#include "CoreOrder.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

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

struct CheckSignalsPass : impl::CheckSignalsBase<CheckSignalsPass> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (!hasSections(getOperation()))
      return;
    const Executions &executions = getAnalysis<SyncExecutions>();
    // One op may use several semaphores, and other inputs may show the same mistake at another op.
    std::set<Semaphore> reportedSemaphores;
    DenseSet<Operation *> reportedOps;
    for (ArrayRef<Execution> block : executions.getBlocks()) {
      if (!block.front().input.isTypical || block.front().unknownBranches != UnknownBranches::Skip)
        continue;
      CoreOrder order(executions.slice, block);
      for (const SignalError &error : order.errors) {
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
