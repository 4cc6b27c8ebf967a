// Finds data races between pipes, and missing `mem_bar`s within a vector scope, with a forward dataflow analysis over
// `HappensBefore`.
//
// It prefers false negatives to false positives: two accesses must provably overlap, an ordering on either path counts
// after a join, and different parameters are assumed not to alias. A loop body is visited in up to three ways:
//
//   - once, for the hazards within an iteration;
//   - a second time, for the loop-carried hazards between consecutive iterations;
//   - if it uses several pipes, once for each unrolled iteration, where the current buffer of a ring is known.

#include "HappensBefore.h"
#include "HazardReporter.h"
#include "vpto/Analysis/MemoryAccess.h"
#include "vpto/Transforms/Passes.h"

#include "llvm/Support/SaveAndRestore.h"

#include <bitset>
#include <deque>

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKHAZARDS
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// An access is compared with at most this many earlier accesses of each `AccessList`, to keep the analysis linear.
constexpr size_t maxLookBack = 32;

/// The control flow that encloses an op.
struct ControlContext {
  Operation *scope = nullptr;
  /// The innermost enclosing `scf.if` region.
  Region *branchRegion = nullptr;
  /// The innermost enclosing loop that contains synchronisation ops.
  Operation *syncLoop = nullptr;
  bool onEveryIteration = true;
  /// The one-based iteration number in an unrolled loop, and 0 elsewhere.
  unsigned iteration = 0;

  /// A conditional op may skip the first and last iterations of its loop. The synchronisation in those iterations may
  /// then order it with `other`, if that is outside the loop.
  bool mayBeOrderedWith(Operation *other) const {
    return !onEveryIteration && syncLoop && !syncLoop->isAncestor(other);
  }
};

struct RecordedAccess : MemoryAccess, ControlContext {
  Timestamp time;
};

/// The accesses visited so far, grouped so that those that can alias are together.
class AccessHistory {
public:
  /// Accesses with the same `pipe`, `writes` and `scalar`, oldest first.
  using AccessList = SmallVector<const RecordedAccess *>;

  /// Returns the lists for the address space and base object of `access`. The most recently extended list is last.
  SmallVectorImpl<AccessList> &getLists(const MemoryAccess &access) {
    const BaseObject &base = access.start.base;
    return lists[{unsigned(access.space), base.address ? Value() : base.value}];
  }

  void add(RecordedAccess access) {
    const RecordedAccess *recorded = &accesses.emplace_back(std::move(access));
    SmallVectorImpl<AccessList> &all = getLists(*recorded);
    auto kind = [](const RecordedAccess *entry) { return std::tuple(entry->pipe, entry->writes, entry->scalar); };
    AccessList *matching =
        llvm::find_if(all, [&](const AccessList &list) { return kind(list.back()) == kind(recorded); });
    if (matching == all.end())
      all.emplace_back();
    else
      std::rotate(matching, matching + 1, all.end());
    all.back().push_back(recorded);
  }

private:
  std::deque<RecordedAccess> accesses;
  DenseMap<std::pair<unsigned, Value>, SmallVector<AccessList, 2>> lists;
};

/// Returns true if executing one of the two `scf.if` regions implies executing the other. Null means unconditional.
bool haveCorrelatedConditions(Region *one, Region *other) {
  if (!one || !other || one->isAncestor(other) || other->isAncestor(one))
    return true;
  Operation *first = one->getParentOp(), *second = other->getParentOp();
  return first->getOperand(0) == second->getOperand(0) && one->getRegionNumber() == other->getRegionNumber() &&
         first->getBlock() == second->getBlock();
}

/// Returns the narrowest `mem_bar` kind that orders two accesses in a vector scope, and the `*_ALL` kind that also
/// does. Returns nullopt if they need no barrier.
std::optional<std::pair<MemBarKind, MemBarKind>> getRequiredFences(const MemoryAccess &first,
                                                                   const MemoryAccess &second) {
  using Kind = MemBarKind;
  if (!first.scalar && !second.scalar && first.writes && !second.writes)
    return {{Kind::VST_VLD, Kind::VV_ALL}};
  if (!first.scalar && second.scalar)
    return {{!first.writes ? Kind::VLD_ST : second.writes ? Kind::VST_ST : Kind::VST_LD, Kind::VS_ALL}};
  if (first.scalar && !second.scalar && first.writes)
    return {{second.writes ? Kind::ST_VST : Kind::ST_VLD, Kind::SV_ALL}};
  return std::nullopt;
}

/// With unit flags, the hardware itself orders a matmul and its writeback.
bool usesUnitFlags(const MemoryAccess &access) {
  return access.space == AddressSpace::L0C && (access.op->hasAttr("unit_flag_mode") || access.op->hasAttr("unit_flag"));
}

class HazardChecker {
public:
  explicit HazardChecker(func::FuncOp kernel) : reporter(kernel) {
    summarize(kernel);
    visit(kernel.getBody());
  }

private:
  /// A summary of an op and the ops nested in it.
  struct RegionSummary {
    std::bitset<getMaxEnumValForPipe() + 1> pipes;
    bool hasSyncOps = false;
  };

  /// The loop whose body is being visited a second time, and the time at which its first visit began.
  struct LoopCarriedVisit {
    scf::ForOp loop;
    Timestamp start = 0;
  };

  /// The loop that is being unrolled, and the time at which its first visit began.
  struct UnrolledVisit {
    scf::ForOp loop;
    Timestamp start;
    AddressAnalysis *iteration = nullptr;
    /// The accesses of the unrolled iterations only.
    AccessHistory history = {};
  };

  RegionSummary summarize(Operation *op) {
    RegionSummary summary;
    summary.hasSyncOps = HappensBefore::isSyncOp(op);
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<PtrType>))
      if (auto pipeOp = dyn_cast<PipeOpInterface>(op))
        summary.pipes.set(unsigned(getPipe(pipeOp)));
    for (Region &region : op->getRegions()) {
      for (Operation &inner : region.getOps()) {
        RegionSummary nested = summarize(&inner);
        summary.pipes |= nested.pipes;
        summary.hasSyncOps |= nested.hasSyncOps;
      }
    }
    if (isa<scf::ForOp>(op))
      loopSummaries[op] = summary;
    return summary;
  }

  //===- Traversal --------------------------------------------------------===//

  AddressAnalysis &getCurrentAnalysis() { return unrolled ? *unrolled->iteration : analysis; }

  void visit(Region &region) {
    for (Operation &op : region.getOps()) {
      ++now;
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        visitLoop(loop);
      } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
        visitBranch(branch);
      } else if (op.getNumRegions() != 0) {
        llvm::SaveAndRestore scopeGuard(context.scope, op.hasTrait<IsVectorScope>() ? &op : context.scope);
        visit(op.getRegion(0));
      } else if (HappensBefore::isSyncOp(&op)) {
        order.applySyncOp(&op, now);
      } else {
        for (MemoryAccess &access : getMemoryAccesses(&op, getCurrentAnalysis()))
          visitAccess({std::move(access), context, now});
      }
    }
  }

  void visitLoop(scf::ForOp loop) {
    int64_t tripCount = getCurrentAnalysis().getTripCount(loop).value_or(2);
    if (tripCount == 0)
      return;
    RegionSummary summary = loopSummaries.at(loop);
    llvm::SaveAndRestore contextGuard(context);
    // A loop such as `range(i)` is empty on some iteration of the enclosing loop.
    if (std::optional<LinearExpr> difference = getCurrentAnalysis().getBoundsDifference(loop))
      context.onEveryIteration &= llvm::none_of(difference->terms, [](const Term &term) { return bool(term.loop); });
    if (summary.hasSyncOps)
      context.syncLoop = loop;
    if (loopCarried.loop || unrolled || tripCount == 1)
      return visit(loop.getRegion());

    Timestamp start = now;
    std::optional<HappensBefore> orderAtEntry = summary.pipes.count() > 1 ? std::optional(order) : std::nullopt;
    visit(loop.getRegion());
    // The last iteration has no successor, so orderings from the extra visits must not hold after the loop.
    llvm::SaveAndRestore orderGuard(order);
    {
      llvm::SaveAndRestore visitGuard(loopCarried, LoopCarriedVisit{loop, start});
      visit(loop.getRegion());
    }
    if (!orderAtEntry)
      return;
    order = std::move(*orderAtEntry);
    unrolled = UnrolledVisit{loop, start};
    analysis.forEachUnrolledIteration(loop, [&](AddressAnalysis &iteration) {
      unrolled->iteration = &iteration;
      ++context.iteration;
      visit(loop.getRegion());
    });
    unrolled.reset();
  }

  void visitBranch(scf::IfOp branch) {
    if (Region *region = getCurrentAnalysis().getTakenRegion(branch))
      return visit(*region);
    llvm::SaveAndRestore contextGuard(context);
    context.onEveryIteration &= !isDefinedInLoop(branch.getCondition());
    HappensBefore other = order;
    for (Region &region : branch->getRegions()) {
      std::swap(order, other);
      context.branchRegion = &region;
      visit(region);
    }
    order.join(other);
  }

  void visitAccess(RecordedAccess access) {
    if (unrolled) {
      compareWith(unrolled->history, now, access);
      compareWith(history, unrolled->start, access);
      unrolled->history.add(std::move(access));
    } else {
      compareWith(history, now, access);
      if (!loopCarried.loop)
        history.add(std::move(access));
    }
  }

  //===- Hazard detection -------------------------------------------------===//

  void compareWith(AccessHistory &earlier, Timestamp until, const RecordedAccess &second) {
    // Most recent first: the flag that orders the last access often orders the earlier ones too.
    for (ArrayRef<const RecordedAccess *> list : llvm::reverse(earlier.getLists(second))) {
      auto end = llvm::partition_point(list, [&](const RecordedAccess *entry) { return entry->time <= until; });
      for (const RecordedAccess *first : llvm::reverse(ArrayRef(list.begin(), end).take_back(maxLookBack)))
        if (checkPair(*first, second))
          break;
    }
  }

  /// Warns if the two accesses race. Returns true if they are now ordered, which implies that the accesses before
  /// `first` in its list are too.
  bool checkPair(const RecordedAccess &first, const RecordedAccess &second) {
    // A load on the scalar pipe completes before the next op is issued.
    if (!first.writes && (!second.writes || first.pipe == Pipe::S))
      return true;
    if (first.time <= std::max(loopCarried.start, order.getCompletedTime(first.pipe, second.pipe)))
      return true;

    Hazard hazard{first, second, loopCarried.loop, loopCarried.loop ? 1u : 0u};
    if (first.iteration != 0 && first.iteration != second.iteration) {
      hazard.carryingLoop = unrolled->loop;
      hazard.distance = second.iteration - first.iteration;
    }
    bool inSameLaunch = second.scope && first.scope == second.scope &&
                        (!hazard.carryingLoop || second.scope->isAncestor(hazard.carryingLoop));
    auto fences = inSameLaunch ? getRequiredFences(first, second) : std::nullopt;
    if (fences ? std::max(order.getLastFence(fences->first), order.getLastFence(fences->second)) > first.time
               : first.pipe == second.pipe)
      return true;
    if (!mustConflict(first, second, hazard.carryingLoop))
      return false;

    // Continue as if the fix-it had been applied, so that one missing statement gives one warning.
    if (fences) {
      reporter.warnMissingMemBar(hazard, fences->first);
      order.fence(fences->first, now);
    } else {
      reporter.warnMissingFlag(hazard);
      order.addEdge(first.pipe, second.pipe, now);
    }
    return true;
  }

  bool mustConflict(const RecordedAccess &first, const RecordedAccess &second, scf::ForOp carryingLoop) {
    bool onEveryIteration = first.onEveryIteration && second.onEveryIteration;
    if ((carryingLoop && !onEveryIteration) || first.mayBeOrderedWith(second.op) || second.mayBeOrderedWith(first.op))
      return false;
    return mustOverlap(first, second, {carryingLoop, onEveryIteration}, analysis) &&
           haveCorrelatedConditions(first.branchRegion, second.branchRegion) && !usesUnitFlags(first) &&
           !usesUnitFlags(second);
  }

  AddressAnalysis analysis;
  DenseMap<Operation *, RegionSummary> loopSummaries;
  HazardReporter reporter;

  Timestamp now = 0;
  ControlContext context;
  HappensBefore order;
  AccessHistory history;
  LoopCarriedVisit loopCarried;
  std::optional<UnrolledVisit> unrolled;
};

struct CheckHazardsPass : impl::CheckHazardsBase<CheckHazardsPass> {
  void runOnOperation() override {
    HazardChecker checker(getOperation());
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
