#include "HazardReporter.h"

#include "vpto/Support/Diagnostics.h"

namespace mlir::pto {

/// Returns an op's own location, followed by the call sites it was inlined through.
static SmallVector<Location> getCallStack(Location location) {
  SmallVector<Location> stack;
  while (auto callSite = dyn_cast<CallSiteLoc>(location)) {
    stack.push_back(callSite.getCallee());
    location = callSite.getCaller();
  }
  stack.push_back(location);
  return stack;
}

/// Returns the location of `op`, or of the call that leads to it, in the innermost procedure that also contains
/// `other`.
static Location getLocationInCommonCaller(Operation *op, Operation *other) {
  SmallVector<Location> stack = getCallStack(op->getLoc()), otherStack = getCallStack(other->getLoc());
  while (stack.size() > 1 && !otherStack.empty() && stack.back() == otherStack.pop_back_val())
    stack.pop_back();
  return stack.back();
}

/// Inserts `calls` in the innermost block that contains both accesses, so that they run no more often than needed.
static void attachSyncFixIt(InFlightDiagnostic &warning, const Hazard &hazard, ArrayRef<std::string> calls) {
  Operation *first = hazard.first.op, *second = hazard.second.op, *loop = hazard.carryingLoop;
  Block *block = second->getBlock();
  while (!block->findAncestorOpInBlock(*first) || (loop && !block->getParentOp()->isAncestor(loop)))
    block = block->getParentOp()->getBlock();
  Operation *earlier = block->findAncestorOpInBlock(*first), *later = block->findAncestorOpInBlock(*second);
  // Never insert into a vector scope, where registers may be live. An inferred scope also has no source statement.
  if (!later->hasTrait<IsVectorScope>())
    attachFixIt(warning, getLocationInCommonCaller(later, first), /*after=*/false, calls);
  else if (!earlier->hasTrait<IsVectorScope>())
    attachFixIt(warning, getLocationInCommonCaller(earlier, second), /*after=*/true, calls);
}

static InFlightDiagnostic emitHazardWarning(const Hazard &hazard, StringRef code) {
  const MemoryAccess &first = hazard.first, &second = hazard.second;
  InFlightDiagnostic warning = reportWarning(second.op, code);
  warning << quoteOpName(second.op) << (second.writes ? " overwrites" : " reads") << " what " << quoteOpName(first.op)
          << (first.writes ? " writes" : " reads");
  if (hazard.distance == 1)
    warning << " in the previous iteration";
  else if (hazard.distance > 1)
    warning << " " << hazard.distance << " iterations earlier";
  warning.attachNote(first.op->getLoc()) << "it is " << (first.writes ? "written" : "read") << " here";
  return warning;
}

void HazardReporter::warnMissingMemBar(const Hazard &hazard, MemBarKind kind) {
  if (!isNew(hazard))
    return;
  InFlightDiagnostic warning = emitHazardWarning(hazard, "missing-mem-bar");
  warning << ", with no `mem_bar` of kind " << stringifyMemBarKind(kind) << " between them";
  attachSyncFixIt(warning, hazard, {llvm::formatv("pto.mem_bar(pto.BarrierType.{0})", stringifyMemBarKind(kind))});
}

void HazardReporter::warnMissingFlag(const Hazard &hazard) {
  if (!isNew(hazard))
    return;
  Pipe from = hazard.first.pipe, to = hazard.second.pipe;
  InFlightDiagnostic warning = emitHazardWarning(hazard, "pipe-hazard");
  warning << ", with no flag from " << getPipeName(from) << " to " << getPipeName(to) << " between them";
  if (std::optional<Flag> flag = findUnusedFlag(from, to))
    attachSyncFixIt(warning, hazard, {flag->formatCall("set_flag"), flag->formatCall("wait_flag")});
}

std::optional<Flag> HazardReporter::findUnusedFlag(Pipe from, Pipe to) {
  if (!usedFlags) {
    usedFlags.emplace();
    kernel->walk([&](SetFlagOp set) { usedFlags->insert(Flag::of(set)); });
    kernel->walk([&](WaitFlagOp wait) { usedFlags->insert(Flag::of(wait)); });
  }
  for (unsigned event = 0; event <= getMaxEnumValForEvent(); ++event)
    if (Flag flag{from, to, Event(event)}; !usedFlags->count(flag))
      return flag;
  return std::nullopt;
}

} // namespace mlir::pto
