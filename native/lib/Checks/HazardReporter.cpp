#include "HazardReporter.h"

#include "vpto/Support/Diagnostics.h"

namespace mlir::pto {

/// An op's own place, then the calls through which it was inlined.
static SmallVector<Location> unfoldCalls(Location location) {
  SmallVector<Location> places;
  while (auto site = dyn_cast<CallSiteLoc>(location)) {
    places.push_back(site.getCallee());
    location = site.getCaller();
  }
  places.push_back(location);
  return places;
}

/// Where `op` stands in the innermost procedure that holds `other` too.
static Location getPlaceBeside(Operation *op, Operation *other) {
  SmallVector<Location> own = unfoldCalls(op->getLoc()), others = unfoldCalls(other->getLoc());
  while (own.size() > 1 && !others.empty() && own.back() == others.pop_back_val())
    own.pop_back();
  return own.back();
}

/// Proposes `calls` in the innermost block that holds both accesses, so that they run no more often than needed.
static void propose(InFlightDiagnostic &warning, const Hazard &hazard, ArrayRef<std::string> calls) {
  Operation *first = hazard.first.op, *second = hazard.second.op, *loop = hazard.crossedLoop;
  Block *block = second->getBlock();
  while (!block->findAncestorOpInBlock(*first) || (loop && !block->getParentOp()->isAncestor(loop)))
    block = block->getParentOp()->getBlock();
  Operation *earlier = block->findAncestorOpInBlock(*first), *later = block->findAncestorOpInBlock(*second);
  // Vectors may be live all through a scope, and an inferred one has no statement of its own.
  if (!later->hasTrait<IsVectorScope>())
    proposeInsertion(warning, getPlaceBeside(later, first), /*after=*/false, calls);
  else if (!earlier->hasTrait<IsVectorScope>())
    proposeInsertion(warning, getPlaceBeside(earlier, second), /*after=*/true, calls);
}

static InFlightDiagnostic nameBoth(const Hazard &hazard, StringRef code) {
  const Access &first = hazard.first, &second = hazard.second;
  InFlightDiagnostic warning = reportWarning(second.op, code);
  warning << quoted(second.op) << (second.writes ? " overwrites" : " reads") << " what " << quoted(first.op)
          << (first.writes ? " writes" : " reads");
  if (hazard.trips == 1)
    warning << " on the trip before";
  else if (hazard.trips > 1)
    warning << " " << hazard.trips << " trips before";
  warning.attachNote(first.op->getLoc()) << "it is " << (first.writes ? "written" : "read") << " here";
  return warning;
}

void HazardReporter::warnUnfenced(const Hazard &hazard, MemBarKind kind) {
  if (!isNew(hazard))
    return;
  InFlightDiagnostic warning = nameBoth(hazard, "missing-mem-bar");
  warning << ", with no `mem_bar` of kind " << stringifyMemBarKind(kind) << " between them";
  propose(warning, hazard, {llvm::formatv("pto.mem_bar(pto.BarrierType.{0})", stringifyMemBarKind(kind))});
}

void HazardReporter::warnUnordered(const Hazard &hazard) {
  if (!isNew(hazard))
    return;
  Pipe from = hazard.first.pipe, to = hazard.second.pipe;
  InFlightDiagnostic warning = nameBoth(hazard, "pipe-hazard");
  warning << ", with no flag from " << getPipeName(from) << " to " << getPipeName(to) << " between them";
  if (std::optional<Flag> flag = findUnusedFlag(from, to))
    propose(warning, hazard, {flag->call("set_flag"), flag->call("wait_flag")});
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
