#include "HazardReporter.h"

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Support/Diagnostics.h"

namespace mlir::pto {
namespace {

/// Returns an op's own location, followed by the call sites it was inlined through.
SmallVector<Location> getCallStack(Location location) {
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
Location getLocationInCommonCaller(Operation *op, Operation *other) {
  SmallVector<Location> stack = getCallStack(op->getLoc()), otherStack = getCallStack(other->getLoc());
  while (stack.size() > 1 && !otherStack.empty() && stack.back() == otherStack.pop_back_val())
    stack.pop_back();
  return stack.back();
}

/// Returns the loop on whose different iterations two events lie, if there is one, and their distance in iterations.
std::pair<scf::ForOp, int64_t> getCarryingLoop(const Trace &trace, const TraceEvent &first, const TraceEvent &second) {
  for (unsigned one = first.iteration, other = second.iteration; one != other;) {
    const TracedIteration &earlier = trace.iterations[one], &later = trace.iterations[other];
    if (earlier.parent == later.parent && earlier.loop == later.loop)
      return {later.loop, later.number - earlier.number};
    if (one > other)
      one = earlier.parent;
    else
      other = later.parent;
  }
  return {};
}

/// Returns the op to insert the fix before. It is in the innermost block that contains both accesses, so that the fix
/// runs no more often than needed, and as late as possible there, so that it follows every access that it must order.
Operation *findInsertionPoint(const Hazard &hazard) {
  Operation *first = hazard.lastToOrder->op, *later = hazard.second->op;
  Operation *loop = getCarryingLoop(hazard.execution->trace, *hazard.lastToOrder, *hazard.second).first;
  while (!later->getBlock()->findAncestorOpInBlock(*first) || (loop && !later->getParentOp()->isAncestor(loop)))
    later = later->getParentOp();
  return later;
}

/// Returns the first of the consecutive ops on `pipe` that end at `op`, so that a flag does not split a group of
/// copies.
Operation *findStartOfGroup(Operation *op, Pipe pipe) {
  for (Operation *previous = op->getPrevNode(); previous && previous->getNumRegions() == 0;
       previous = previous->getPrevNode()) {
    if (auto pipeOp = dyn_cast<PipeOpInterface>(previous); pipeOp && getPipe(pipeOp) == pipe)
      op = previous;
    else if (!isMemoryEffectFree(previous))
      break;
  }
  return op;
}

} // namespace

void attachObject(InFlightDiagnostic &warning, const BaseObject &object) {
  if (auto argument = dyn_cast_if_present<BlockArgument>(object.value))
    attachSubject(warning, argument.getLoc(), attrs::getParameter(argument));
  else if (object.value)
    attachSubject(warning, object.value.getLoc(), std::nullopt);
}

void HazardReporter::add(const Hazard &hazard) {
  Operation *point = findInsertionPoint(hazard);
  unsigned source =
      hazard.fence ? getMaxEnumValForPipe() + 1 + unsigned(*hazard.fence) : unsigned(hazard.first->access->pipe);
  Warning fresh{hazard, point, hazard.lastToOrder->op};
  Warning &warning = warnings.insert({{hazard.second->op, source}, fresh}).first->second;
  // Every candidate encloses the second access, so the innermost one serves for all of its hazards.
  if (warning.insertionPoint->isProperAncestor(point))
    warning = {warning.hazard, point, fresh.insertAfter};
}

void HazardReporter::emitWarnings() {
  DenseSet<std::tuple<Operation *, unsigned, unsigned>> fixes;
  for (auto &[key, warning] : warnings) {
    Pipe to = warning.hazard.second->access->pipe;
    if (!warning.hazard.fence)
      warning.insertionPoint = findStartOfGroup(warning.insertionPoint, to);
    if (fixes.insert({warning.insertionPoint, key.second, unsigned(to)}).second)
      emit(warning);
  }
}

void HazardReporter::emit(const Warning &warning) {
  const Hazard &hazard = warning.hazard;
  const MemoryAccess &first = *hazard.first->access, &second = *hazard.second->access;
  InFlightDiagnostic diagnostic = reportWarning(second.op, hazard.fence ? "missing-mem-bar" : "pipe-hazard");
  diagnostic << quoteOpName(second.op) << (hazard.isCertain ? " " : " may ") << (second.writes ? "overwrite" : "read")
             << (hazard.isCertain ? "s" : "") << " what " << quoteOpName(first.op)
             << (first.writes ? " writes" : " reads");
  int64_t distance = getCarryingLoop(hazard.execution->trace, *hazard.first, *hazard.second).second;
  if (hazard.first->summary || hazard.second->summary)
    diagnostic << (distance ? " in an earlier iteration" : "");
  else if (distance == 1)
    diagnostic << " in the previous iteration";
  else if (distance > 1)
    diagnostic << " " << distance << " iterations earlier";

  SmallVector<std::string> calls;
  if (hazard.fence) {
    diagnostic << ", with no `mem_bar` of kind " << stringifyMemBarKind(*hazard.fence) << " between them";
    calls = {llvm::formatv("pto.mem_bar(pto.BarrierType.{0})", stringifyMemBarKind(*hazard.fence))};
  } else {
    diagnostic << ", with no flag from " << getPipeName(first.pipe) << " to " << getPipeName(second.pipe)
               << " between them";
    if (std::optional<Flag> flag = findFreeFlag(first.pipe, second.pipe))
      calls = {flag->formatCall("set_flag", second.op), flag->formatCall("wait_flag", second.op)};
    else
      calls = {isFromPtodsl(second.op) ? "pto.pipe_barrier(pto.Pipe.ALL)" : "pto.pipe_barrier(pto.PIPE.ALL)"};
  }
  if (!executions.attachInputs(diagnostic, *hazard.execution))
    diagnostic << " on some paths";
  diagnostic << "; add `" << llvm::join(calls, "` and `") << "`";

  diagnostic.attachNote(first.op->getLoc()) << "it is " << (first.writes ? "written" : "read") << " here";
  attachObject(diagnostic, *hazard.second->start.object);
  attachFixIt(diagnostic, getLocationInCommonCaller(warning.insertionPoint, warning.insertAfter), /*after=*/false,
              calls);
}

/// An event is free if it is unused. Failing that, one whose every set is followed at once by its wait will do.
std::optional<Flag> HazardReporter::findFreeFlag(Pipe from, Pipe to) {
  if (!flagUses) {
    flagUses.emplace();
    // Events that are chosen at run time are known from the traces, unless those have gaps.
    bool hasGaps = false;
    for (const Execution &execution : executions.all) {
      for (const TraceEvent &event : execution.trace.events) {
        hasGaps |= event.isGap();
        if (event.sync && event.sync->isFlag() && event.sync->dynamicId)
          (*flagUses)[event.sync->getFlag()] = true;
      }
    }
    executions.kernel->walk([&](Operation *op) {
      std::optional<SyncOp> sync = SyncOp::of(op);
      if (!sync || !sync->isFlag())
        return;
      Operation *neighbour = sync->kind == SyncOp::SetFlag ? op->getNextNode() : op->getPrevNode();
      std::optional<SyncOp> other = neighbour ? SyncOp::of(neighbour) : std::nullopt;
      bool isPair = other && other->isFlag() && other->kind != sync->kind && !other->dynamicId &&
                    other->getFlag() == sync->getFlag();
      if (!sync->dynamicId)
        (*flagUses)[sync->getFlag()] |= !isPair;
      else if (hasGaps)
        for (unsigned event = 0; event <= getMaxEnumValForEvent(); ++event)
          (*flagUses)[{sync->from, sync->to, Event(event)}] = true;
    });
  }
  std::optional<Flag> reusable;
  for (unsigned event = 0; event <= getMaxEnumValForEvent(); ++event) {
    Flag flag{from, to, Event(event)};
    auto use = flagUses->find(flag);
    if (use == flagUses->end())
      return flag;
    if (!use->second && !reusable)
      reusable = flag;
  }
  return reusable;
}

} // namespace mlir::pto
